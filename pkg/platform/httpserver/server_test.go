package httpserver

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"net/http"
	"strings"
	"testing"

	"github.com/valyala/fasthttp"
)

type handlerFunc func(*fasthttp.RequestCtx)

func (h handlerFunc) Handle(ctx *fasthttp.RequestCtx) { h(ctx) }

func (handlerFunc) WriteError(ctx *fasthttp.RequestCtx, status int, reason string) {
	ctx.Error(reason, status)
}

// startServer returns the server's URL, and a function that stops it and returns its log.
func startServer(t *testing.T, h handlerFunc) (url string, stop func() string) {
	return startServerWithConfig(t, Config{}, listenOnLoopback(t), h)
}

func listenOnLoopback(t *testing.T) net.Listener {
	ln, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	return ln
}

func startServerWithConfig(t *testing.T, cfg Config, ln net.Listener, h handlerFunc) (url string, stop func() string) {
	var log strings.Builder
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- Serve(ctx, cfg, ln, h, slog.New(slog.NewTextHandler(&log, nil))) }()
	return "http://" + ln.Addr().String(), func() string {
		cancel()
		if err := <-done; err != nil {
			t.Error(err)
		}
		return log.String()
	}
}

func sendPost(url string, body io.Reader) string {
	response, err := http.Post(url, "text/plain", body)
	if err != nil {
		return err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return fmt.Sprint(response.StatusCode, " ", string(text))
}

func TestPanicFailsOneRequestAndItsValueIsNotLogged(t *testing.T) {
	url, stop := startServer(t, func(ctx *fasthttp.RequestCtx) {
		ctx.Response.Header.Set("Location", "private")
		panic("private")
	})
	for range 2 {
		if actual, expected := sendPost(url, nil), "500 the server failed"; actual != expected {
			t.Errorf("the response is %q, expected %q", actual, expected)
		}
	}
	if log := stop(); !strings.Contains(log, "panicked") || strings.Contains(log, "private") {
		t.Errorf("the log is %q; expected the panic without its value", log)
	}
}

func TestBodyLimitAppliesWithAndWithoutContentLength(t *testing.T) {
	const maxBytes = 100_000
	url, stop := startServer(t, func(ctx *fasthttp.RequestCtx) {
		if body, err := ReadBody(ctx, maxBytes, func(int) error { return nil }); err != nil {
			ctx.Error(err.Error(), 413)
		} else {
			fmt.Fprint(ctx, len(body))
		}
	})
	defer stop()
	for size, expected := range map[int]string{0: "200 0", maxBytes: "200 100000", maxBytes + 1: "413 the body is too large", 20 << 20: "413 the body is too large"} {
		text := strings.Repeat("x", size)
		if withLength, chunked := sendPost(url, strings.NewReader(text)), sendPost(url, io.MultiReader(strings.NewReader(text))); withLength != expected || chunked != expected {
			t.Errorf("a body of %d bytes returned %q with Content-Length and %q chunked; expected %q", size, withLength, chunked, expected)
		}
	}
}

func TestShutdownWaitsForRequestInFlight(t *testing.T) {
	requestStarted, responses := make(chan struct{}), make(chan string)
	url, stop := startServer(t, func(ctx *fasthttp.RequestCtx) {
		close(requestStarted)
		<-ctx.Done()
		ctx.SetBodyString("finished")
	})
	go func() { responses <- sendPost(url, nil) }()
	<-requestStarted
	stop()
	if actual, expected := <-responses, "200 finished"; actual != expected {
		t.Errorf("the response is %q, expected %q", actual, expected)
	}
}
