package webhook

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"
)

const (
	// attemptTimeout covers an attempt from the DNS lookup to the response's headers.
	attemptTimeout         = 15 * time.Second
	maxResponseHeaderBytes = 16 << 10
	maxIdleConnections     = 64
	idleConnectionTimeout  = 30 * time.Second
)

// newTransport returns a transport that connects only to the addresses that guard allows. resolver is nil for the system's.
// It uses no proxy, which would dial on its behalf, and no HTTP/2, in which the webhooks of one host would share a connection.
func newTransport(guard addressGuard, resolver *net.Resolver) *http.Transport {
	dialer := &net.Dialer{Control: guard.checkDial, Resolver: resolver, Timeout: attemptTimeout}
	return &http.Transport{
		DialContext: dialer.DialContext, TLSHandshakeTimeout: attemptTimeout, DisableCompression: true, MaxResponseHeaderBytes: maxResponseHeaderBytes,
		MaxIdleConns: maxIdleConnections, MaxIdleConnsPerHost: maxIdleConnections, IdleConnTimeout: idleConnectionTimeout,
	}
}

// attemptResult is the result of one request to a receiver.
type attemptResult struct {
	// status is 0 if there was no response.
	status int
	// failure is empty after a 2xx response. It contains no text of the receiver, and no URL or address.
	failure    string
	retryAfter time.Duration
	// needsSmallerBatch is set if fewer events might succeed.
	needsSmallerBatch bool
}

// postBody sends one request. It follows no redirect, and does not read the response's body.
func postBody(ctx context.Context, transport http.RoundTripper, receiverURL string, header http.Header, body []byte) attemptResult {
	ctx, cancel := context.WithTimeout(ctx, attemptTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, receiverURL, bytes.NewReader(body))
	if err != nil {
		return attemptResult{failure: "the URL is invalid"}
	}
	request.Header = header
	header.Set("Content-Type", "application/json")
	header.Set("User-Agent", "shortfleet-webhook")
	// This sends no header. It lets the transport repeat the request if the receiver has closed an idle connection.
	header["Idempotency-Key"] = nil
	response, err := transport.RoundTrip(request)
	if err != nil {
		return describeTransportError(err)
	}
	_ = response.Body.Close()
	result := attemptResult{status: response.StatusCode, needsSmallerBatch: response.StatusCode == http.StatusRequestEntityTooLarge}
	switch response.StatusCode / 100 {
	case 2:
	case 3:
		result.failure = fmt.Sprintf("the receiver responded with status %d; redirects are not followed", response.StatusCode)
	default:
		result.failure = fmt.Sprintf("the receiver responded with status %d; expected 2xx", response.StatusCode)
	}
	if seconds, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31); err == nil {
		result.retryAfter = time.Duration(seconds) * time.Second
	}
	return result
}

// describeTransportError never uses the text of err, which can quote the response or name the server's DNS resolver.
func describeTransportError(err error) (result attemptResult) {
	_, isDNSError := errors.AsType[*net.DNSError](err)
	_, isCertificateError := errors.AsType[*tls.CertificateVerificationError](err)
	netErr, isNetError := errors.AsType[net.Error](err)
	switch {
	case errors.Is(err, errAddressNotAllowed):
		result.failure = errAddressNotAllowed.Error()
	case isDNSError:
		result.failure = "the DNS lookup of the host failed"
	case isCertificateError:
		result.failure = "the receiver's TLS certificate is expired, untrusted or for another host"
	case isNetError && netErr.Timeout():
		result.failure, result.needsSmallerBatch = fmt.Sprintf("the receiver did not respond within %v", attemptTimeout), true
	case errors.Is(err, syscall.ECONNREFUSED):
		result.failure = "the connection was refused"
	case isNetError || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		result.failure = "the connection failed or was closed before a response"
	default:
		result.failure = fmt.Sprintf("the response is not valid HTTP or TLS, or its headers exceed %d KiB", maxResponseHeaderBytes>>10)
	}
	return result
}
