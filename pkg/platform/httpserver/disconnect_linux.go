package httpserver

import (
	"net"

	"golang.org/x/sys/unix"
)

// pollPeerState does not block, and sees an EOF behind unread input.
func pollPeerState(c net.Conn) peerState {
	descriptors := []unix.PollFd{{Events: unix.POLLRDHUP}}
	useDescriptor(c, func(fd int) {
		descriptors[0].Fd = int32(fd)
		// After an error, such as EINTR, Revents is 0 and the next poll tries again.
		_, _ = unix.Poll(descriptors, 0)
	})
	switch events := descriptors[0].Revents; {
	case events&(unix.POLLERR|unix.POLLHUP) != 0:
		return peerDisconnected
	case events&unix.POLLRDHUP != 0:
		return peerSentEOF
	}
	return peerOpen
}

// trySendByte does not block.
func trySendByte(c net.Conn, value byte) (isSent bool) {
	useDescriptor(c, func(fd int) { isSent = unix.Send(fd, []byte{value}, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL) == nil })
	return isSent
}

// useDescriptor calls use unless c is closed or is not a TCP connection.
func useDescriptor(c net.Conn, use func(fd int)) {
	if tcp, ok := c.(*net.TCPConn); ok {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { use(int(fd)) })
		}
	}
}
