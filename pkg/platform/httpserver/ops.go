package httpserver

import (
	"context"
	"net"
	"net/http"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const maxOpsConnections = 32

// StartOpsServer serves the ops port with net/http, within a connection limit of its own. The result stops the server.
func StartOpsServer(ln net.Listener, handler http.Handler, metrics prometheus.Registerer) (stopServer func() error) {
	limited := opsListener{newLimiter(ln, maxOpsConnections, "ops", metrics)}
	server := &http.Server{
		Handler: handler, ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 5 * time.Minute, MaxHeaderBytes: MaxHeaderBytes, ConnState: limited.trackState,
	}
	clockCtx, stopClock := context.WithCancel(context.Background())
	go limited.clock.run(clockCtx)
	go func() { _ = server.Serve(limited) }()
	return func() error {
		defer stopClock()
		return server.Close()
	}
}

type opsListener struct{ *limiter }

type opsConn struct {
	net.Conn
	slot connSlot
}

func (l opsListener) Accept() (net.Conn, error) {
	accepted, err := l.acceptWithinLimit()
	if err != nil {
		return nil, err
	}
	c := &opsConn{Conn: accepted}
	c.slot.abort = func() { _ = accepted.Close() }
	l.addSlot(&c.slot)
	return c, nil
}

// trackState treats every request in progress as slow, because net/http does not tell whether it waits for its client.
func (l opsListener) trackState(netConn net.Conn, state http.ConnState) {
	c, _ := netConn.(*opsConn)
	switch state {
	case http.StateNew, http.StateIdle:
		c.slot.beginWait(waitingIdle, l.clock.readTicks())
	case http.StateActive:
		c.slot.beginWait(waitingSlow, l.clock.readTicks())
	case http.StateHijacked, http.StateClosed:
		l.removeSlot(&c.slot)
	}
}
