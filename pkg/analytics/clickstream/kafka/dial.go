package kafka

import (
	"context"
	"net"
	"time"
)

// dialBroker returns a connection that always has a deadline. kafka-go runs the SASL exchange without one, in its transport
// and in its consumer group, so a broker that hung during it would block the metadata refresh or the join indefinitely.
func dialBroker(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return deadlineConn{conn}, nil
}

// deadlineConn replaces the zero deadline with one after requestTimeout. That deadline may pass
// while the connection is idle, which is harmless: kafka-go sets a new one for each request.
type deadlineConn struct{ net.Conn }

func (c deadlineConn) SetDeadline(deadline time.Time) error {
	return c.Conn.SetDeadline(ensureDeadline(deadline))
}

func (c deadlineConn) SetReadDeadline(deadline time.Time) error {
	return c.Conn.SetReadDeadline(ensureDeadline(deadline))
}

func (c deadlineConn) SetWriteDeadline(deadline time.Time) error {
	return c.Conn.SetWriteDeadline(ensureDeadline(deadline))
}

func ensureDeadline(deadline time.Time) time.Time {
	if deadline.IsZero() {
		return time.Now().Add(requestTimeout)
	}
	return deadline
}
