//go:build unix

package httpserver

import (
	"math"
	"syscall"
)

// getMaxOpenFiles returns the soft limit, which Go raises to the hard limit at startup.
func getMaxOpenFiles() int64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int64(min(limit.Cur, math.MaxInt32))
}
