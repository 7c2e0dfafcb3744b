package pebble

import (
	"bytes"
	"log/slog"
	"runtime/debug"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	corruptCompactionDelay = time.Hour
	corruptStatsDelay      = 10 * time.Second
	// A failed read is remembered for corruptRowTTL, for up to maxCorruptRows rows.
	corruptRowTTL  = time.Minute
	maxCorruptRows = 4096
)

// corruptionHandler replaces Pebble's reaction to a corrupt block, which is to terminate the process.
// It changes nothing on disk, so the rows are readable again if the cause was transient.
type corruptionHandler struct {
	log        *slog.Logger
	logLimiter rate.Sometimes
	// closed ends every delay.
	closed         chan struct{}
	readCount      atomic.Int64
	suspendedCount atomic.Int64
	// isOpening is set during pebble.Open, which waits for the compactions that it has started.
	isOpening atomic.Bool

	mu sync.Mutex
	// errorsByRow saves the 10 ms of CPU that Pebble spends to search for a flipped bit on each read of a corrupt block.
	errorsByRow map[table.Key]error
	validUntil  time.Time
}

// handleCorruption runs in the goroutine that read the block, which holds none of Pebble's locks.
//
// Pebble retries a failed background job with no delay, and would pick the same compaction of level 0 forever.
// So the job is suspended before it fails: its files stay marked as compacting, and the other files are compacted
// without them. info does not say who read the block, so the stack does.
func (h *corruptionHandler) handleCorruption(info pebble.DataCorruptionInfo) {
	h.readCount.Add(1)
	// info.Bounds holds keys, which must not be logged.
	h.logLimiter.Do(func() { h.log.Error("a block on disk is corrupt", "path", info.Path, "error", info.Details.Error()) })
	switch stack := debug.Stack(); {
	case bytes.Contains(stack, []byte("(*DB).compactAndWrite(")) && !h.isOpening.Load():
		h.suspendedCount.Add(1)
		defer h.suspendedCount.Add(-1)
		h.sleepUnlessClosed(corruptCompactionDelay)
	case bytes.Contains(stack, []byte("(*DB).collectTableStats(")):
		h.sleepUnlessClosed(corruptStatsDelay)
	}
}

func (h *corruptionHandler) sleepUnlessClosed(delay time.Duration) {
	select {
	case <-h.closed:
	case <-time.After(delay):
	}
}

// getCompactionConcurrency allows one compaction besides those that are suspended.
func (h *corruptionHandler) getCompactionConcurrency() (lower, upper int) {
	count := 1 + int(h.suspendedCount.Load())
	return count, count
}

// getRecentError returns the error of a recent read of a corrupt row, or nil.
func (h *corruptionHandler) getRecentError(key table.Key) error {
	if h.readCount.Load() == 0 {
		return nil
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Now().After(h.validUntil) {
		return nil
	}
	return h.errorsByRow[key]
}

func (h *corruptionHandler) recordError(key table.Key, err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if now := time.Now(); now.After(h.validUntil) || len(h.errorsByRow) == maxCorruptRows {
		h.errorsByRow, h.validUntil = map[table.Key]error{}, now.Add(corruptRowTTL)
	}
	h.errorsByRow[key] = err
}

// CorruptReadCount returns how many times a corrupt block has been read since Open.
func (d *Driver) CorruptReadCount() int64 { return d.corruption.readCount.Load() }

// openPebble is pebble.Open, during which a compaction that reads a corrupt block fails instead of being suspended.
func (d *Driver) openPebble(options *pebble.Options) (*pebble.DB, error) {
	d.corruption.isOpening.Store(true)
	defer d.corruption.isOpening.Store(false)
	return pebble.Open(d.fs.dir, options)
}
