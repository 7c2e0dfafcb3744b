// Package pebble implements table.Driver for a single process, on an embedded Pebble database.
package pebble

import (
	"cmp"
	"errors"
	"log/slog"
	"runtime"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/sync/semaphore"
	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/platform/batcher"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// ErrLocked reports that another process has the directory open.
var ErrLocked = errors.New("another process is using it")

// maxCoalescedCalls bounds the size of a batch of calls, and so the number of uncached reads that one caller waits for.
const maxCoalescedCalls = 64

// Config is the location and the resource limits of the database.
type Config struct {
	Dir string
	// CacheBytes bounds the block cache, the memtables, the write batches and the exports together.
	CacheBytes int64
	// MaxOpenFiles bounds the open sstables. Pebble raises it to at least 64, and 0 selects 1,000.
	MaxOpenFiles int
	// IsRemoval selects the operations that are applied when the disk is too full for others of their table. It may be nil.
	IsRemoval func(table.CAS) bool
	// OnDiskWait, unless nil, is called repeatedly while a file operation waits for space. Until it ends, new writes
	// are rejected, and Open, Close and the writes in progress may block. The process can exit safely in that state.
	OnDiskWait func(elapsed time.Duration)
	// FS and Now default to the operating system's file system and time.Now.
	FS  vfs.FS
	Now func() time.Time
	// disableWAL is for an Importer, which flushes once at its end.
	disableWAL bool
}

// Driver implements table.Driver.
type Driver struct {
	// dbMutex is held for reading while db or snapshots is used, because they are replaced when isReadOnly
	// becomes false. A write does not need it: it is rejected until then.
	dbMutex    sync.RWMutex
	db         *pebble.DB
	snapshots  *snapshotSet
	isReadOnly atomic.Bool

	options    *pebble.Options
	cache      *pebble.Cache
	fs         *guardedFS
	corruption corruptionHandler
	isRemoval  func(table.CAS) bool
	now        func() time.Time
	log        *slog.Logger

	budget                   budget
	batchMemory, exportSlots *semaphore.Weighted
	// hasFlushed is set by each flush, and cleared by waitForCompactions.
	hasFlushed atomic.Bool
	// hasCompactionFailed is the result of the latest compaction.
	hasCompactionFailed atomic.Bool
	// writeMutex is held for reading by puts, and exclusively from a read to the write that depends on it.
	// It is released before waiting for the sync, so that concurrent writes share one.
	writeMutex sync.RWMutex
	// Concurrent small calls are coalesced. They share an iterator or a write batch, and the CPU
	// runs one kind of work at a time, which keeps its caches warm. With 64 concurrent callers, that gives 2.2 times the
	// rate of gets. With serve on one core, it gives 3.5 times the rate of single creates (puts) and 1.9 times that of aliases (CAS).
	getBatcher *batcher.Batcher[table.Key, getResult]
	putBatcher *batcher.Batcher[[]table.Put, error]
	casBatcher *batcher.Batcher[table.CAS, table.CASResult]
}

// Open opens the database in cfg.Dir, and creates it if it does not exist. On a full disk it opens
// the database read-only: writes return table.ErrDiskFull until Run finds that space has returned.
func Open(cfg Config, log *slog.Logger) (*Driver, error) {
	d := &Driver{
		snapshots:  new(snapshotSet),
		fs:         &guardedFS{FS: cmp.Or(cfg.FS, vfs.Default), dir: cfg.Dir, onWait: cfg.OnDiskWait},
		corruption: corruptionHandler{log: log, logLimiter: rate.Sometimes{Interval: time.Minute}, closed: make(chan struct{})},
		isRemoval:  cfg.IsRemoval, now: cfg.Now, log: log,
	}
	if d.now == nil {
		d.now = time.Now
	}
	d.budget = newBudget(cmp.Or(cfg.CacheBytes, defaultCacheBytes), measureDiskSpace(d.fs, cfg.Dir))
	d.cache = pebble.NewCache(d.budget.cacheBytes)
	d.batchMemory, d.exportSlots = semaphore.NewWeighted(d.budget.batchBytes), semaphore.NewWeighted(d.budget.exportCount)
	d.options = d.newOptions(cfg.disableWAL)
	d.options.MaxOpenFiles = cfg.MaxOpenFiles
	if err := d.openDatabase(); err != nil {
		if errors.Is(err, syscall.EAGAIN) {
			err = ErrLocked
		}
		d.cache.Unref()
		return nil, errors.Join(err, d.fs.releaseLock())
	}
	d.getBatcher = batcher.New(maxCoalescedCalls, runtime.Gosched, d.getCoalescedValues)
	d.putBatcher = batcher.New(maxCoalescedCalls, runtime.Gosched, d.writeSmallPuts)
	d.casBatcher = batcher.New(maxCoalescedCalls, runtime.Gosched, d.applyCAS)
	return d, nil
}

// Close must be called after every other call has returned, except Export, which then fails.
func (d *Driver) Close() error {
	defer d.cache.Unref()
	close(d.corruption.closed)
	return errors.Join(d.snapshots.closeAll(), d.db.Close(), d.fs.releaseLock())
}
