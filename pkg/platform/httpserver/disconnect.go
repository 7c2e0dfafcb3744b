package httpserver

import (
	"sync"
	"time"

	"github.com/valyala/fasthttp"
)

const (
	disconnectPollInterval = 50 * time.Millisecond

	// Every response starts with "HTTP/1.1", and every TLS record that carries one with the type application_data.
	firstResponseByte  = 'H'
	firstTLSRecordByte = 23
)

// peerState is what is known of the other end of a connection.
type peerState int

const (
	peerOpen peerState = iota
	// peerSentEOF means that the peer has either closed the connection, or half-closed it and still reads.
	peerSentEOF
	peerDisconnected
)

// DisconnectWatcher polls the connection of a request in progress. A request that ends before the first poll costs one timer.
type DisconnectWatcher struct {
	conn         *conn
	isTLS        bool
	onDisconnect func()

	mu sync.Mutex
	// timer is nil after Stop.
	timer *time.Timer
}

// WatchDisconnect calls onDisconnect, in another goroutine, if the client disconnects. A half-close is not a disconnect.
// The handler must not read the body after this call, and must call Stop before it returns.
func WatchDisconnect(ctx *fasthttp.RequestCtx, onDisconnect func()) *DisconnectWatcher {
	w := &DisconnectWatcher{conn: unwrapConn(ctx), isTLS: ctx.IsTLS(), onDisconnect: onDisconnect}
	if w.conn != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.timer = time.AfterFunc(disconnectPollInterval, w.pollConnection)
	}
	return w
}

// Stop ends the polling. onDisconnect is not called after it returns. w may be nil.
func (w *DisconnectWatcher) Stop() {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer != nil {
		w.timer.Stop()
		w.timer = nil
	}
}

func (w *DisconnectWatcher) pollConnection() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.timer == nil {
		return
	}
	switch pollPeerState(w.conn.Conn) {
	case peerDisconnected:
		w.onDisconnect()
		return
	case peerSentEOF:
		w.sendFirstByte()
	case peerOpen:
	}
	w.timer.Reset(disconnectPollInterval)
}

// sendFirstByte tells a close from a half-close, which look the same until the server writes: a closed socket replies with a reset.
// It sends the byte that the next Write would start with, so a client that still reads receives an unchanged response.
func (w *DisconnectWatcher) sendFirstByte() {
	switch c := w.conn; {
	case c.isFirstByteSent:
	case w.isTLS:
		c.isFirstByteSent = trySendByte(c.Conn, firstTLSRecordByte)
	case !c.isMidResponse.Load():
		c.isFirstByteSent = trySendByte(c.Conn, firstResponseByte)
	}
}
