package pebble

import (
	"fmt"
	"log/slog"
	"math"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"golang.org/x/time/rate"
)

const (
	defaultCacheBytes = 256 << 20
	minMemTableBytes  = 512 << 10
	maxMemTableBytes  = 32 << 20
	maxMemTableCount  = 4
	// exportBytes covers one export's chunk, its iterators and the compressor of its caller.
	exportBytes = 4 << 20
)

// budget divides Config.CacheBytes. What is left is for exports, the overhead of the cache's entries,
// and large batches that Pebble still references after their flush.
type budget struct {
	// cacheBytes includes the memtables: Pebble shrinks the block cache by their size.
	cacheBytes, memTableBytes, batchBytes, exportCount int64
}

// newBudget also bounds the WAL, which is up to nine files of a memtable's size, to 8% of the volume.
func newBudget(totalBytes int64, space DiskSpace) budget {
	return budget{
		cacheBytes:    max(totalBytes/2, totalBytes/4*3-exportBytes),
		memTableBytes: max(minMemTableBytes, min(maxMemTableBytes, totalBytes/10, space.TotalBytes/128)),
		batchBytes:    totalBytes / 8,
		exportCount:   max(2, totalBytes/16/exportBytes),
	}
}

func (d *Driver) newOptions(disableWAL bool) *pebble.Options {
	options := &pebble.Options{
		FS:                          d.fs,
		Cache:                       d.cache,
		DisableWAL:                  disableWAL,
		MemTableSize:                uint64(d.budget.memTableBytes),
		MemTableStopWritesThreshold: maxMemTableCount,
		// Pebble would stall writes forever if compactions cannot succeed, so waitForCompactions replaces its limit.
		L0StopWritesThreshold:      math.MaxInt32,
		LBaseMaxBytes:              256 << 20,
		CompactionConcurrencyRange: d.corruption.getCompactionConcurrency,
		// The version is explicit, so that a library upgrade does not change the stored format.
		FormatMajorVersion: pebble.FormatTableFormatV6,
		Merger:             newMerger(),
		Logger:             logger{d.log},
	}
	errorLogLimiter := &rate.Sometimes{Interval: time.Minute}
	options.EventListener = &pebble.EventListener{
		DataCorruption: d.corruption.handleCorruption,
		FlushEnd:       func(pebble.FlushInfo) { d.hasFlushed.Store(true) },
		CompactionEnd:  func(info pebble.CompactionInfo) { d.hasCompactionFailed.Store(info.Err != nil) },
		BackgroundError: func(err error) {
			errorLogLimiter.Do(func() { d.log.Error("a background job of the tables failed", "error", err.Error()) })
		},
	}
	options.TargetFileSizes[0] = 8 << 20
	options.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionFastest })
	// Disable read-triggered compactions, which do not speed up point lookups.
	options.Experimental.ReadSamplingMultiplier = -1
	// No sstable spans two tables. Otherwise each flush of rollups would overlap the links, and compaction would rewrite them all.
	options.Experimental.SpanPolicyFunc = func(start []byte) (pebble.SpanPolicy, []byte, error) {
		return pebble.SpanPolicy{}, []byte{start[0] + 1}, nil
	}
	return options
}

type logger struct{ log *slog.Logger }

func (l logger) Infof(format string, args ...any)  { l.log.Debug(fmt.Sprintf(format, args...)) }
func (l logger) Errorf(format string, args ...any) { l.log.Error(fmt.Sprintf(format, args...)) }

// Fatalf must terminate the process: Pebble calls it when the state on disk is unknown.
// It panics in a new goroutine, so that no HTTP handler can recover the panic.
func (l logger) Fatalf(format string, args ...any) {
	go panic(fmt.Sprintf(format, args...))
	select {}
}
