package httpserver

import (
	"bufio"
	"crypto/tls"
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"sync/atomic"
	"testing"
	"time"

	"github.com/valyala/fasthttp"
)

// runWithAndWithoutTLS starts a server for each, and calls test with a client that has sent one request.
func runWithAndWithoutTLS(t *testing.T, handler handlerFunc, test func(t *testing.T, c rawClient)) {
	certificateSource := httptest.NewTLSServer(nil)
	defer certificateSource.Close()
	clientConfig := certificateSource.Client().Transport.(*http.Transport).TLSClientConfig.Clone()
	clientConfig.ServerName = "example.com"
	for name, serverConfig := range map[string]*tls.Config{"plain": nil, "TLS": certificateSource.TLS} {
		t.Run(name, func(t *testing.T) {
			url, stop := startServerWithConfig(t, Config{TLS: serverConfig}, listenOnLoopback(t), handler)
			defer stop()
			c := dialServer(t, url)
			if serverConfig == nil {
				fmt.Fprint(c, formatRequest(1))
			} else {
				encrypted := tls.Client(c, clientConfig)
				c.responses = bufio.NewReader(encrypted)
				fmt.Fprint(encrypted, formatRequest(1))
			}
			test(t, c)
		})
	}
}

func TestClosedConnectionIsReportedToHandler(t *testing.T) {
	started, results := make(chan struct{}), make(chan bool)
	runWithAndWithoutTLS(t, func(ctx *fasthttp.RequestCtx) {
		disconnected := make(chan struct{})
		defer WatchDisconnect(ctx, func() { close(disconnected) }).Stop()
		started <- struct{}{}
		select {
		case <-disconnected:
			results <- true
		case <-time.After(time.Minute):
			results <- false
		}
	}, func(t *testing.T, c rawClient) {
		<-started
		_ = c.Close()
		if !<-results {
			t.Error("onDisconnect was not called")
		}
	})
}

func TestHalfClosedClientReceivesUnchangedResponse(t *testing.T) {
	runWithAndWithoutTLS(t, func(ctx *fasthttp.RequestCtx) {
		var isDisconnected atomic.Bool
		watcher := WatchDisconnect(ctx, func() { isDisconnected.Store(true) })
		for pollPeerState(watcher.conn.Conn) == peerOpen {
			runtime.Gosched()
		}
		watcher.pollConnection()
		watcher.pollConnection()
		watcher.Stop()
		fmt.Fprintf(ctx, "probed=%v disconnected=%v", watcher.conn.isFirstByteSent, isDisconnected.Load())
	}, func(_ *testing.T, c rawClient) {
		_ = c.CloseWrite()
		c.assertResponse("200 probed=true disconnected=false")
	})
}

func TestProbeDoesNotCorruptPartlyWrittenPipelinedResponse(t *testing.T) {
	body := fmt.Sprintf("%05000d", 0)
	url, stop := startServer(t, func(ctx *fasthttp.RequestCtx) {
		if ctx.IsGet() {
			ctx.SetBodyString(body)
			return
		}
		watcher := WatchDisconnect(ctx, func() {})
		defer watcher.Stop()
		for pollPeerState(watcher.conn.Conn) == peerOpen {
			runtime.Gosched()
		}
		watcher.pollConnection()
	})
	defer stop()
	c := dialServer(t, url)
	fmt.Fprint(c, "GET / HTTP/1.1\r\nHost: x\r\n\r\n"+formatRequest(1))
	_ = c.CloseWrite()
	c.assertResponse("200 " + body)
	c.assertResponse("200 ")
}
