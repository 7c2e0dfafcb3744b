package httpserver

import (
	"time"

	"github.com/valyala/fasthttp"
)

// FlushResponse sends the response as soon as the handler returns. By default, fasthttp buffers it
// if a pipelined request follows, even while it waits for that request's body.
func FlushResponse(ctx *fasthttp.RequestCtx) {
	if c := unwrapConn(ctx); c != nil && !c.shouldFlush {
		// fasthttp flushes the response of a handler that has set a write deadline. conn ignores this one.
		c.shouldFlush = ctx.SetWriteDeadline(time.Time{}) == nil
	}
}

// AfterResponse calls callback once the response has been written to the socket, or the connection has failed.
// A request can have one such callback.
func AfterResponse(ctx *fasthttp.RequestCtx, callback func()) {
	FlushResponse(ctx)
	ctx.SetUserValue(afterResponseKey{}, closerFunc(callback))
}

type afterResponseKey struct{}

// closerFunc is a user value that fasthttp closes when it resets the request.
type closerFunc func()

func (f closerFunc) Close() error {
	f()
	return nil
}
