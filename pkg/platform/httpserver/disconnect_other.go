//go:build !linux

package httpserver

import "net"

// pollPeerState detects nothing without Linux's POLLRDHUP, so a request runs until it completes or times out.
func pollPeerState(net.Conn) peerState { return peerOpen }

func trySendByte(net.Conn, byte) bool { return false }
