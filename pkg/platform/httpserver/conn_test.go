package httpserver

import (
	"bufio"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
)

func writeBodyLength(ctx *fasthttp.RequestCtx) {
	body, err := ReadBody(ctx, 1<<17, func(int) error { return nil })
	if err != nil {
		ctx.SetStatusCode(413)
	}
	fmt.Fprint(ctx, len(body))
}

func formatRequest(bodyBytes int) string {
	return fmt.Sprintf("POST / HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n%s", bodyBytes, strings.Repeat("x", bodyBytes))
}

type rawClient struct {
	*net.TCPConn
	t         *testing.T
	responses *bufio.Reader
}

func dialServer(t *testing.T, url string) rawClient {
	conn, err := net.Dial("tcp", strings.TrimPrefix(url, "http://"))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	_ = conn.SetDeadline(time.Now().Add(time.Minute))
	return rawClient{conn.(*net.TCPConn), t, bufio.NewReader(conn)}
}

// dialReusedConn returns a connection that has completed enough requests for rawSocket to start its coroutine.
func dialReusedConn(t *testing.T, url string) rawClient {
	c := dialServer(t, url)
	for range 4 {
		fmt.Fprint(c, formatRequest(1))
		c.assertResponse("200 1")
	}
	return c
}

func (c rawClient) assertResponse(expected string) {
	response, err := http.ReadResponse(c.responses, nil)
	if err != nil {
		c.t.Errorf("reading the response failed: %v; expected %s", err, expected)
		return
	}
	defer response.Body.Close()
	if body, _ := io.ReadAll(response.Body); fmt.Sprintf("%d %s", response.StatusCode, body) != expected {
		c.t.Errorf("the response is %d %s, expected %s", response.StatusCode, body, expected)
	}
}

func (c rawClient) assertEOF() {
	if rest, err := io.ReadAll(c.responses); err != nil || len(rest) > 0 {
		c.t.Errorf("read %q, %v; expected EOF", rest, err)
	}
}

func TestPipelinedRequestsAreReadAtAnyFragmentation(t *testing.T) {
	url, stop := startServer(t, writeBodyLength)
	defer stop()
	var group sync.WaitGroup
	for seed := range uint64(8) {
		c, random := dialReusedConn(t, url), rand.New(rand.NewPCG(seed, 0))
		sizes, text := make([]int, 100), ""
		for i := range sizes {
			sizes[i] = random.IntN(1 << random.IntN(17))
			text += formatRequest(sizes[i])
		}
		group.Go(func() {
			for text != "" {
				n := min(len(text), 1+random.IntN(1<<random.IntN(17)))
				fmt.Fprint(c, text[:n])
				text = text[n:]
			}
			_ = c.CloseWrite()
		})
		group.Go(func() {
			for _, bodyBytes := range sizes {
				c.assertResponse(fmt.Sprint("200 ", bodyBytes))
			}
			c.assertEOF()
		})
	}
	group.Wait()
}

func TestReusedConnectionReceivesErrorResponseBeforeClose(t *testing.T) {
	url, stop := startServer(t, writeBodyLength)
	defer stop()
	c := dialReusedConn(t, url)
	fmt.Fprint(c, formatRequest(8<<20))
	c.assertResponse("413 0")
	c.assertEOF()
	_ = c.Close()
}

func TestShutdownClosesReusedConnection(t *testing.T) {
	url, stop := startServer(t, writeBodyLength)
	c := dialReusedConn(t, url)
	stop()
	c.assertEOF()
}

func TestBodyThatTimesOutGets408(t *testing.T) {
	url, stop := startServer(t, func(ctx *fasthttp.RequestCtx) {
		unwrapConn(ctx).requestDeadline = -1
		writeBodyLength(ctx)
	})
	defer stop()
	const chunked = "POST / HTTP/1.1\r\nHost: x\r\nTransfer-Encoding: chunked\r\n\r\n"
	for _, prefix := range []string{formatRequest(100_000)[:10_000], chunked, chunked + "5", chunked + "5\r\nab", chunked + "2\r\nab", chunked + "0\r\nTrailer"} {
		c := dialServer(t, url)
		fmt.Fprint(c, prefix)
		c.assertResponse("408 the request was not received within the timeout of 20 s")
		c.assertEOF()
		_ = c.Close()
	}
}

func TestResponseToPostDoesNotWaitForNextRequestsBody(t *testing.T) {
	url, stop := startServer(t, writeBodyLength)
	defer stop()
	for _, bodyBytes := range []int{100, 20_000} {
		c, next := dialServer(t, url), formatRequest(bodyBytes)
		fmt.Fprint(c, formatRequest(1)+next[:len(next)-1])
		c.assertResponse("200 1")
		fmt.Fprint(c, "x")
		c.assertResponse(fmt.Sprint("200 ", bodyBytes))
	}
}

func TestReadTimeoutAppliesAfter100Continue(t *testing.T) {
	url, stop := startServer(t, func(ctx *fasthttp.RequestCtx) { fmt.Fprint(ctx, unwrapConn(ctx).requestDeadline != 0) })
	defer stop()
	c := dialServer(t, url)
	fmt.Fprint(c, "POST / HTTP/1.1\r\nHost: x\r\nExpect: 100-continue\r\nTransfer-Encoding: chunked\r\n\r\n")
	c.assertResponse("100 ")
	c.assertResponse("200 true")
	_ = c.Close()
}

func TestAfterResponseRunsOnlyOnceUnreadResponseIsAborted(t *testing.T) {
	released := make(chan struct{})
	url, stop := startServer(t, func(ctx *fasthttp.RequestCtx) {
		ctx.SetBodyStream(rand.NewChaCha8([32]byte{}), -1)
		AfterResponse(ctx, func() { close(released) })
	})
	defer stop()
	c := dialServer(t, url)
	fmt.Fprint(c, formatRequest(0))
	if _, err := c.responses.Discard(1 << 20); err != nil {
		t.Fatal(err)
	}
	select {
	case <-released:
		t.Error("the callback ran while the response was being written")
	default:
	}
	_ = c.Close()
	<-released
}
