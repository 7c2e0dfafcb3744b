// Package httpserver runs a fasthttp server with the limits, recovery and shutdown that every public port shares.
package httpserver

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"runtime"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"
)

const (
	// MaxHeaderBytes is the maximum size of the request line and headers.
	MaxHeaderBytes = 32 << 10

	// A body of up to maxPrefetchedBodyBytes is read together with the headers.
	maxPrefetchedBodyBytes = 8 << 10

	// MaxReusedBodyBytes is the largest response buffer that a connection keeps for its next request.
	MaxReusedBodyBytes = 16 << 10

	writeBufferBytes = 4 << 10
	shutdownTimeout  = 20 * time.Second
)

// Handler responds to requests.
type Handler interface {
	Handle(ctx *fasthttp.RequestCtx)
	// WriteError writes the response to a request that could not be read, or whose handler panicked.
	WriteError(ctx *fasthttp.RequestCtx, status int, reason string)
}

// Config is the configuration of a server.
type Config struct {
	// TLS is nil for plain HTTP.
	TLS *tls.Config
	// DrainDelay is how long the server keeps serving after shutdown is requested, so that load balancers can deregister it.
	DrainDelay time.Duration
	// MemoryBytes bounds the memory of all open connections. If it is 0, only the open-file limit bounds their number.
	MemoryBytes int64
	// Metrics may be nil.
	Metrics prometheus.Registerer
}

type server struct {
	handler    Handler
	log        *slog.Logger
	limiter    *limiter
	isDraining atomic.Bool
}

// Serve handles requests until ctx ends, and returns after those in flight have completed.
func Serve(ctx context.Context, cfg Config, ln net.Listener, handler Handler, log *slog.Logger) error {
	s := &server{handler: handler, log: log, limiter: newLimiter(ln, computeConnectionLimit(cfg, getMaxOpenFiles()), "public", cfg.Metrics)}
	// By default, an idle connection keeps the buffer of its largest response. append rounds a capacity up, hence the factor.
	fasthttp.SetBodySizePoolLimit(2*maxPrefetchedBodyBytes, 2*MaxReusedBodyBytes)
	fastServer := &fasthttp.Server{
		Handler: s.handleRequest, ErrorHandler: s.handleReadError, Logger: slog.NewLogLogger(log.Handler(), slog.LevelDebug),
		ConnState: trackState, ReadBufferSize: MaxHeaderBytes, WriteBufferSize: writeBufferBytes, LazyRequestTime: true,
		// A body is read only when its handler calls ReadBody, and only up to that handler's limit.
		StreamRequestBody: true, MaxRequestBodySize: maxPrefetchedBodyBytes, DisablePreParseMultipartForm: true,
		NoDefaultServerHeader: true, NoDefaultContentType: true, SecureErrorLogMessage: true, CloseOnShutdown: true,
	}
	clockCtx, stopClock := context.WithCancel(context.WithoutCancel(ctx))
	defer stopClock()
	go s.limiter.clock.run(clockCtx)
	ln = listener{s.limiter}
	if cfg.TLS != nil {
		ln = tls.NewListener(ln, cfg.TLS)
	}
	serveResult := make(chan error, 1)
	go func() { serveResult <- fastServer.Serve(ln) }()
	select {
	case err := <-serveResult:
		return err
	case <-ctx.Done():
	}
	s.isDraining.Store(true)
	time.Sleep(cfg.DrainDelay)
	shutdownCtx, cancel := context.WithTimeout(context.WithoutCancel(ctx), shutdownTimeout)
	defer cancel()
	shutdownErr := fastServer.ShutdownWithContext(shutdownCtx)
	// Shutdown has no effect if fastServer.Serve has not started yet.
	_ = ln.Close()
	serveErr := <-serveResult
	return cmp.Or(shutdownErr, serveErr)
}

func (s *server) handleRequest(ctx *fasthttp.RequestCtx) {
	defer func() {
		if cause := recover(); cause != nil {
			// A panic value could contain a target URL, so log only its type. A runtime.Error cannot contain one.
			if _, ok := cause.(runtime.Error); !ok {
				cause = fmt.Sprintf("%T", cause)
			}
			s.log.Error("a handler panicked", "cause", cause, "stack", string(debug.Stack()))
			ctx.Response.Reset()
			s.handler.WriteError(ctx, fasthttp.StatusInternalServerError, "the server failed")
		}
	}()
	s.handler.Handle(ctx)
	// The length is -1 for a chunked body, and -2 without a body.
	if contentLength := ctx.Request.Header.ContentLength(); contentLength > 0 || contentLength == -1 {
		s.finishRequestWithBody(ctx)
	}
	// At the connection limit, busy connections take turns with new ones.
	if s.isDraining.Load() || s.limiter.isSaturated.Load() {
		ctx.SetConnectionClose()
	}
}

func (s *server) finishRequestWithBody(ctx *fasthttp.RequestCtx) {
	FlushResponse(ctx)
	if isBodyConsumed(ctx) {
		return
	}
	c := unwrapConn(ctx)
	if c.hasReadTimedOut {
		ctx.Response.Reset()
		s.writeTimeoutError(ctx)
	}
	c.shouldLinger.Store(true)
	ctx.SetConnectionClose()
}

func (s *server) writeTimeoutError(ctx *fasthttp.RequestCtx) {
	s.handler.WriteError(ctx, fasthttp.StatusRequestTimeout, fmt.Sprintf("the request was not received within the timeout of %d s", readTimeoutSeconds))
}

func (s *server) handleReadError(ctx *fasthttp.RequestCtx, err error) {
	c := unwrapConn(ctx)
	c.shouldLinger.Store(true)
	_, isHeaderTooLarge := errors.AsType[*fasthttp.ErrSmallBuffer](err)
	switch {
	case isHeaderTooLarge:
		s.handler.WriteError(ctx, fasthttp.StatusRequestHeaderFieldsTooLarge, fmt.Sprintf("the request line and headers exceed the limit of %d KiB", MaxHeaderBytes>>10))
	case c.hasReadTimedOut:
		s.writeTimeoutError(ctx)
	default:
		s.handler.WriteError(ctx, fasthttp.StatusBadRequest, "the request is not valid HTTP")
	}
}
