package webhook

import (
	"context"
	"encoding/binary"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/net/dns/dnsmessage"
)

// newLoopbackResolver returns a resolver that opens no connection, and gives every name only the address 127.0.0.1.
func newLoopbackResolver() *net.Resolver {
	return &net.Resolver{PreferGo: true, Dial: func(context.Context, string, string) (net.Conn, error) {
		clientEnd, serverEnd := net.Pipe()
		go serveDNSQuery(serverEnd)
		return clientEnd, nil
	}}
}

func serveDNSQuery(conn net.Conn) {
	defer conn.Close()
	// A message on a stream starts with its length, and the resolver writes both at once.
	query := make([]byte, 512)
	byteCount, err := conn.Read(query)
	var dnsMessage dnsmessage.Message
	if err != nil || dnsMessage.Unpack(query[2:byteCount]) != nil {
		return
	}
	dnsMessage.Response, dnsMessage.Authoritative = true, true
	if question := dnsMessage.Questions[0]; question.Type == dnsmessage.TypeA {
		dnsMessage.Answers = []dnsmessage.Resource{{
			Header: dnsmessage.ResourceHeader{Name: question.Name, Class: question.Class}, Body: &dnsmessage.AResource{A: [4]byte{127, 0, 0, 1}},
		}}
	}
	response, _ := dnsMessage.Pack()
	_, _ = conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(response))), response...))
}

func postToURL(t *testing.T, receiverURL string, allowedNetworks ...netip.Prefix) attemptResult {
	t.Helper()
	transport := newTransport(newAddressGuard(allowedNetworks), newLoopbackResolver())
	defer transport.CloseIdleConnections()
	assertEqual(t, "whether the transport uses a proxy", transport.Proxy != nil, false)
	return postBody(t.Context(), transport, receiverURL, http.Header{}, []byte("{}"))
}

func getLoopbackNetwork() netip.Prefix { return netip.MustParsePrefix("127.0.0.1/32") }

func TestLoopbackReceiverIsRejectedAtDialTimeUnlessListed(t *testing.T) {
	var connectionCount atomic.Int32
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	receiver.Config.ConnState = func(_ net.Conn, state http.ConnState) {
		if state == http.StateNew {
			connectionCount.Add(1)
		}
	}
	receiver.Start()
	defer receiver.Close()
	for _, host := range []string{"127.0.0.1", "[::ffff:127.0.0.1]", "receiver.test"} {
		receiverURL := strings.Replace(receiver.URL, "127.0.0.1", host, 1)
		assertEqual(t, "the result for "+host, postToURL(t, receiverURL), attemptResult{failure: errAddressNotAllowed.Error()})
		assertEqual(t, "the result for the listed "+host, postToURL(t, receiverURL, getLoopbackNetwork()), attemptResult{status: 200})
		assertEqual(t, "the connection count", connectionCount.Swap(0), 1)
	}
}

func TestResponseIsNeitherFollowedNorShownNorReadToItsEnd(t *testing.T) {
	const privateText = "private-text"
	writeRawResponse := func(text string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				_, _ = io.WriteString(conn, text)
				_ = conn.Close()
			}
		}
	}
	writeEndlessBody := func(status int) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			for err := error(nil); err == nil; {
				_, err = io.WriteString(w, privateText)
			}
		}
	}
	for name, testCase := range map[string]struct {
		handler         http.HandlerFunc
		expectedFailure string
	}{
		"redirect":        {writeRawResponse("HTTP/1.1 307 " + privateText + "\r\nLocation: /" + privateText + "\r\n\r\n"), "redirects are not followed"},
		"endless success": {writeEndlessBody(200), ""},
		"endless error":   {writeEndlessBody(500), "status 500"},
		"large headers":   {writeRawResponse("HTTP/1.1 200 OK\r\n" + strings.Repeat("A: "+privateText+"\r\n", 2000)), "headers exceed 16 KiB"},
		"other protocol":  {writeRawResponse(privateText + "\r\n"), "not valid HTTP"},
		"no response":     {writeRawResponse(""), "closed before a response"},
	} {
		t.Run(name, func(t *testing.T) {
			var requestCount atomic.Int32
			receiver := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
				requestCount.Add(1)
				_, _ = io.Copy(io.Discard, request.Body)
				testCase.handler(w, request)
			}))
			defer receiver.Close()
			failure := postToURL(t, receiver.URL, getLoopbackNetwork()).failure
			if !strings.Contains(failure, testCase.expectedFailure) || (failure == "") != (testCase.expectedFailure == "") || strings.Contains(failure, privateText) {
				t.Errorf("the failure is %q, expected %q", failure, testCase.expectedFailure)
			}
			assertEqual(t, "the request count", requestCount.Load(), 1)
		})
	}
}

func TestUntrustedCertificateIsRejected(t *testing.T) {
	receiver := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	receiver.Config.ErrorLog = log.New(io.Discard, "", 0)
	receiver.StartTLS()
	defer receiver.Close()
	if failure := postToURL(t, receiver.URL, getLoopbackNetwork()).failure; !strings.Contains(failure, "TLS certificate") {
		t.Errorf("the failure is %q, expected one about the certificate", failure)
	}
}
