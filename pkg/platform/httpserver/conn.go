package httpserver

import (
	"cmp"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"net/netip"
	"os"
	"sync/atomic"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	// readTimeoutSeconds bounds the time from the first byte of a request to its last.
	readTimeoutSeconds = 20
	// writeTimeoutSeconds bounds each write.
	writeTimeoutSeconds = 60
	// idleTimeoutSeconds exceeds the idle timeouts of common load balancers, so that they close the connection first.
	idleTimeoutSeconds = 11 * 60
	// A read that has waited eofProbeSeconds is retried once, because a socket can miss an EOF that arrives with the last bytes.
	eofProbeSeconds = 2

	lingerTimeout  = 2 * time.Second
	maxLingerBytes = 64 << 20
)

// socket reads and writes the bytes of a connection.
type socket interface {
	io.ReadWriter
	// release must be called before the connection is closed or read in any other way.
	release()
}

// standardSocket uses the connection's own Read and Write.
type standardSocket struct{ io.ReadWriter }

func (standardSocket) release() {}

// conn enforces its own timeouts with a coarseClock, to a resolution of one second. fasthttp's timeouts
// would read the clock and reset a timer three times for each request, which costs a redirect 11% more CPU.
type conn struct {
	net.Conn
	socket   socket
	peerAddr netip.Addr
	limiter  *limiter
	slot     connSlot
	// waitKind and waitStartTick are the waitState of a Read: idle since the last response, or slow since the request's first byte.
	waitKind      waitState
	waitStartTick int64
	// requestDeadline is when the current request must have been read completely, or zero between requests.
	requestDeadline int64
	// readDeadline and writeDeadline are the deadlines that were last set on Conn. All three are in seconds of the limiter's clock.
	readDeadline, writeDeadline int64
	hasReadTimedOut             bool
	// shouldFlush is set by FlushResponse, for the current response.
	shouldFlush bool
	// isMidResponse is set if fasthttp's write buffer may hold the rest of a response whose start has been written.
	// It is atomic because a shutdown writes TLS's close_notify from another goroutine.
	isMidResponse atomic.Bool
	// isFirstByteSent is set if a DisconnectWatcher has sent the first byte of the next Write.
	isFirstByteSent bool
	// shouldLinger is set if the client may still be sending a request that will not be read.
	shouldLinger atomic.Bool
}

// trackState is fasthttp's ConnState hook. Writes do not delimit requests: "100 Continue" precedes a body, and pipelined requests share a read.
func trackState(netConn net.Conn, state fasthttp.ConnState) {
	switch c := unwrapNetConn(netConn); state {
	case fasthttp.StateActive:
		c.waitKind = waitingSlow
		c.beginRequest()
	case fasthttp.StateIdle:
		c.requestDeadline, c.waitKind, c.waitStartTick = 0, waitingIdle, c.limiter.clock.readTicks()
		if c.shouldFlush {
			c.shouldFlush = false
			c.isMidResponse.Store(false)
		}
	default:
	}
}

// beginRequest starts the read timeout, unless it has started.
func (c *conn) beginRequest() {
	if c.requestDeadline == 0 {
		c.waitStartTick = c.limiter.clock.readTicks()
		c.requestDeadline = c.waitStartTick/ticksPerSecond + readTimeoutSeconds
	}
}

func (c *conn) Read(p []byte) (int, error) {
	now := c.limiter.clock.readSeconds()
	deadline := cmp.Or(c.requestDeadline, now+idleTimeoutSeconds)
	c.slot.beginWait(c.waitKind, c.waitStartTick)
	n, err := c.readWithDeadline(p, min(deadline, now+eofProbeSeconds))
	if err != nil && errors.Is(err, os.ErrDeadlineExceeded) {
		n, err = c.readWithDeadline(p, deadline)
		c.hasReadTimedOut = errors.Is(err, os.ErrDeadlineExceeded)
	}
	if c.slot.endWait() {
		return 0, net.ErrClosed
	}
	c.waitKind = waitingSlow
	c.beginRequest()
	return n, err
}

func (c *conn) readWithDeadline(p []byte, deadline int64) (int, error) {
	if deadline != c.readDeadline {
		c.readDeadline = deadline
		if c.SetReadDeadline(c.limiter.clock.convertToTime(deadline)) != nil {
			return 0, net.ErrClosed
		}
	}
	return c.socket.Read(p)
}

func (c *conn) Write(p []byte) (int, error) {
	nowTicks := c.limiter.clock.readTicks()
	if deadline := nowTicks/ticksPerSecond + writeTimeoutSeconds; deadline != c.writeDeadline {
		c.writeDeadline = deadline
		if c.Conn.SetWriteDeadline(c.limiter.clock.convertToTime(deadline)) != nil {
			return 0, net.ErrClosed
		}
	}
	// A shorter write is an explicit flush, which ends with a complete response.
	if isMidResponse := len(p) >= writeBufferBytes; isMidResponse != c.isMidResponse.Load() {
		c.isMidResponse.Store(isMidResponse)
	}
	sentCount := 0
	if c.isFirstByteSent && len(p) > 0 {
		c.isFirstByteSent, sentCount = false, 1
	}
	c.slot.beginWait(waitingSlow, nowTicks)
	n, err := c.socket.Write(p[sentCount:])
	c.slot.endWait()
	return sentCount + n, err
}

// SetWriteDeadline ignores the zero time, which FlushResponse and fasthttp set, because it would remove the write timeout.
func (c *conn) SetWriteDeadline(deadline time.Time) error {
	if deadline.IsZero() {
		return nil
	}
	return c.Conn.SetWriteDeadline(deadline)
}

// Close discards remaining input first if shouldLinger is set. Closing a socket that has unread bytes resets
// the connection, and the client would get a broken pipe instead of the error response.
func (c *conn) Close() error {
	defer c.limiter.removeSlot(&c.slot)
	c.socket.release()
	if tcp, ok := c.Conn.(*net.TCPConn); ok && c.shouldLinger.Load() && tcp.CloseWrite() == nil && tcp.SetReadDeadline(time.Now().Add(lingerTimeout)) == nil {
		c.slot.beginWait(waitingSlow, c.limiter.clock.readTicks())
		_, _ = io.CopyN(io.Discard, tcp, maxLingerBytes)
	}
	return c.Conn.Close()
}

// abortConnection frees the file descriptor without lingering, and makes a blocked Read or Write fail.
func (c *conn) abortConnection() {
	c.socket.release()
	_ = c.Conn.Close()
}

func unwrapConn(ctx *fasthttp.RequestCtx) *conn { return unwrapNetConn(ctx.Conn()) }

func unwrapNetConn(netConn net.Conn) *conn {
	switch c := netConn.(type) {
	case *conn:
		return c
	case *tls.Conn:
		if inner, ok := c.NetConn().(*conn); ok {
			return inner
		}
	}
	return nil
}

// GetPeerAddr returns the IP address of the connection's remote end.
func GetPeerAddr(ctx *fasthttp.RequestCtx) netip.Addr {
	if c := unwrapConn(ctx); c != nil {
		return c.peerAddr
	}
	return extractIP(ctx.RemoteAddr())
}

func extractIP(addr net.Addr) netip.Addr {
	tcp, _ := addr.(*net.TCPAddr)
	return tcp.AddrPort().Addr().Unmap().WithZone("")
}
