package httpserver

import (
	"bytes"
	"errors"
	"io"
	"unsafe"

	"github.com/valyala/fasthttp"
)

// UnsafeString returns b as a string without copying. The string must not outlive b: fasthttp reuses a request's memory.
// Copying instead costs a redirect 3 to 6 allocations, and 15 to 40% more time in its handler.
func UnsafeString(b []byte) string { return unsafe.String(unsafe.SliceData(b), len(b)) }

// GetHostName returns the request's host without its port and trailing dot. The result is valid only until the handler returns.
func GetHostName(ctx *fasthttp.RequestCtx) string {
	host := ctx.Host()
	if colon := bytes.LastIndexByte(host, ':'); colon > bytes.LastIndexByte(host, ']') {
		host = host[:colon]
	}
	return UnsafeString(bytes.TrimSuffix(host, []byte(".")))
}

// ErrBodyTooLarge reports a body that exceeds ReadBody's maxBytes.
var ErrBodyTooLarge = errors.New("the body is too large")

// ErrBodyTimeout reports a body that did not arrive within the read timeout. The server replaces the handler's response with a 408.
var ErrBodyTimeout = errors.New("the body was not received within the timeout")

// ReadBody returns the request's body. It calls reserveMemory before each allocation, and stops if that returns an error.
func ReadBody(ctx *fasthttp.RequestCtx, maxBytes int, reserveMemory func(byteCount int) error) ([]byte, error) {
	contentLength, stream := ctx.Request.Header.ContentLength(), ctx.RequestBodyStream()
	if contentLength > maxBytes {
		return nil, ErrBodyTooLarge
	}
	if stream == nil {
		return ctx.PostBody(), nil
	}
	maxReadBytes := contentLength
	if contentLength < 0 {
		maxReadBytes = maxBytes + 1
	}
	// The buffer grows as bytes arrive, so a client cannot reserve memory merely by declaring a large Content-Length.
	var body []byte
	for len(body) < maxReadBytes {
		if len(body) == cap(body) {
			capacity := min(maxReadBytes, max(maxPrefetchedBodyBytes, 2*len(body)))
			if err := reserveMemory(capacity - len(body)); err != nil {
				return nil, err
			}
			body = append(make([]byte, 0, capacity), body...)
		}
		n, err := stream.Read(body[len(body):cap(body)])
		if body = body[:len(body)+n]; errors.Is(err, io.EOF) && (contentLength < 0 || len(body) == contentLength) {
			break
		} else if err != nil {
			// fasthttp does not wrap the cause of every error in a chunked body.
			if c := unwrapConn(ctx); c != nil && c.hasReadTimedOut {
				return nil, ErrBodyTimeout
			}
			return nil, err
		}
	}
	if len(body) > maxBytes {
		return nil, ErrBodyTooLarge
	}
	if maxReadBytes > maxPrefetchedBodyBytes {
		ctx.SetUserValue(bodyConsumedKey{}, true)
	}
	return body, nil
}

// isBodyConsumed reports whether the request's whole body has been read from the connection.
func isBodyConsumed(ctx *fasthttp.RequestCtx) bool {
	if contentLength := ctx.Request.Header.ContentLength(); contentLength != -1 && contentLength <= maxPrefetchedBodyBytes {
		return true
	}
	return ctx.UserValue(bodyConsumedKey{}) != nil
}

// bodyConsumedKey is the user value key that ReadBody sets after it has read a streamed body to its end.
type bodyConsumedKey struct{}
