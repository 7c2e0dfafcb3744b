package httpserver

import (
	"context"
	"net"
	"sync/atomic"
	"time"
)

// listener wraps each accepted connection in a conn.
type listener struct{ *limiter }

func (l listener) Accept() (net.Conn, error) {
	accepted, err := l.acceptWithinLimit()
	if err != nil {
		return nil, err
	}
	c := &conn{Conn: accepted, socket: newSocket(accepted), peerAddr: extractIP(accepted.RemoteAddr()), limiter: l.limiter, waitKind: waitingIdle}
	c.beginRequest()
	c.slot.abort = c.abortConnection
	l.addSlot(&c.slot)
	return c, nil
}

const ticksPerSecond = 10

// coarseClock counts ticks since run started. Reading it is one atomic load.
type coarseClock struct{ ticks atomic.Int64 }

func (c *coarseClock) run(ctx context.Context) {
	const tickDuration = time.Second / ticksPerSecond
	for startTime, ticker := time.Now(), time.Tick(tickDuration); ctx.Err() == nil; {
		select {
		case now := <-ticker:
			c.ticks.Store(int64(now.Sub(startTime) / tickDuration))
		case <-ctx.Done():
		}
	}
}

func (c *coarseClock) readTicks() int64 { return c.ticks.Load() }

func (c *coarseClock) readSeconds() int64 { return c.readTicks() / ticksPerSecond }

// convertToTime returns the time at which c will read seconds.
func (c *coarseClock) convertToTime(seconds int64) time.Time {
	return time.Now().Add(time.Duration(seconds-c.readSeconds()) * time.Second)
}
