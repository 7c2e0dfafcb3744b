//go:build !unix

package httpserver

import "math"

func getMaxOpenFiles() int64 { return math.MaxInt32 }
