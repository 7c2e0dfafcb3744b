package table

import (
	"context"
	"errors"
	"sync/atomic"
)

// ErrReadLimit reports that the values of a Get exceed the limit of its context.
var ErrReadLimit = errors.New("the values exceed the read limit")

// ReadLimit counts the bytes that a Get may still read. A nil ReadLimit is unlimited.
type ReadLimit struct{ remainingBytes atomic.Int64 }

type readLimitKey struct{}

// WithReadLimit returns a context for one Get. If that has more than one key, it stops with ErrReadLimit once its values exceed maxBytes.
func WithReadLimit(ctx context.Context, maxBytes int) context.Context {
	limit := new(ReadLimit)
	limit.remainingBytes.Store(int64(maxBytes))
	return context.WithValue(ctx, readLimitKey{}, limit)
}

// GetReadLimit returns the limit of a Get of keyCount keys. A single key has none, so that a caller can always make progress.
func GetReadLimit(ctx context.Context, keyCount int) *ReadLimit {
	if keyCount == 1 {
		return nil
	}
	limit, _ := ctx.Value(readLimitKey{}).(*ReadLimit)
	return limit
}

// CountValue subtracts the size of value, and returns ErrReadLimit if it does not fit. It is safe for concurrent use.
func (l *ReadLimit) CountValue(value []byte) error {
	if l != nil && l.remainingBytes.Add(-int64(len(value))) < 0 {
		return ErrReadLimit
	}
	return nil
}
