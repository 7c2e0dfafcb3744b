package pebble

import (
	"context"
	"errors"
	"log/slog"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// limitedFS reports the space that a test sets. While isFailing is set, a write stores one byte and fails with ENOSPC.
type limitedFS struct {
	vfs.FS
	totalBytes     uint64
	availableBytes atomic.Uint64
	isFailing      atomic.Bool
}

func newLimitedFS(totalBytes uint64) *limitedFS {
	disk := &limitedFS{FS: vfs.NewMem(), totalBytes: totalBytes}
	disk.availableBytes.Store(totalBytes)
	return disk
}

func (l *limitedFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	return vfs.DiskUsage{AvailBytes: l.availableBytes.Load(), TotalBytes: l.totalBytes}, nil
}

func (l *limitedFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := l.FS.Create(name, category)
	return limitedFile{file, l}, err
}

type limitedFile struct {
	vfs.File
	disk *limitedFS
}

func (f limitedFile) Write(data []byte) (int, error) {
	if f.disk.isFailing.Load() && len(data) > 1 {
		n, _ := f.File.Write(data[:1])
		return n, syscall.ENOSPC
	}
	return f.File.Write(data)
}

func newSmallPut(tableID table.ID, partition string) table.Put {
	return table.Put{Table: tableID, Partition: partition, Value: []byte("value"), WriteTimestamp: 1}
}

func requireStored(t *testing.T, driver *Driver, put table.Put) {
	t.Helper()
	if values, err := driver.Get(t.Context(), put.Key); err != nil || string(values[0]) != string(put.Value) {
		t.Fatalf("Get of %v returned %q, %v; expected %q", put.Key, values, err, put.Value)
	}
}

func TestReserveAdmitsWritesByTheirImportance(t *testing.T) {
	disk := newLimitedFS(1 << 40)
	driver := openUntilCleanup(t, Config{FS: disk, IsRemoval: func(operation table.CAS) bool { return string(operation.NewValue) == "tombstone" }})
	// Each is ordered from the first to be rejected to the last.
	tableIDs := []table.ID{
		table.Links, table.Listings, table.ClickLog, table.Rollups, table.RollupDays, table.Meta, table.ClickCounters, table.PurgeQueue, table.Metadata,
	}
	operations := []table.CAS{
		{Table: table.Links, Partition: "a", NewValue: []byte("edit")},
		{Table: table.Links, Partition: "b", NewValue: []byte("tombstone")},
		{Table: table.Reports, Partition: "c"},
		{Table: table.Metadata, Partition: "d", NewValue: []byte("block")},
	}
	for availableMiB, expected := range map[uint64]struct{ rejectedPuts, rejectedOperations int }{
		300: {0, 0}, 200: {2, 1}, 50: {6, 1}, 10: {8, 3}, 1: {9, 4},
	} {
		disk.availableBytes.Store(availableMiB << 20)
		var calls [][]table.Put
		for _, tableID := range tableIDs {
			calls = append(calls, []table.Put{newSmallPut(tableID, "coalesced")})
		}
		errs, err := driver.writeSmallPuts(t.Context(), calls)
		requireSuccess(t, err)
		for i, tableID := range tableIDs {
			largeErr := driver.Put(t.Context(), newRandomPuts(tableID, maxSmallPutRows+1, 1)...)
			if isRejected := i < expected.rejectedPuts; errors.Is(errs[i], table.ErrDiskFull) != isRejected || !errors.Is(largeErr, errs[i]) {
				t.Errorf("%d MiB free: puts to %s returned %v and %v, expected rejection: %v", availableMiB, tableID, errs[i], largeErr, isRejected)
			}
		}
		for i, result := range driver.CompareAndSwap(t.Context(), operations...) {
			if isRejected := i < expected.rejectedOperations; errors.Is(result.Err, table.ErrDiskFull) != isRejected {
				t.Errorf("%d MiB free: CAS %d returned %v, expected rejection: %v", availableMiB, i, result.Err, isRejected)
			}
		}
	}
}

func TestOpenOnAFullDiskServesReadsAndAcceptsWritesWhenSpaceReturns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, before, after := newLimitedFS(1<<30), newSmallPut(table.Metadata, "before"), newSmallPut(table.Links, "after")
		driver, err := Open(Config{FS: disk}, slog.New(slog.DiscardHandler))
		requireSuccess(t, err)
		requireSuccess(t, errors.Join(driver.Put(t.Context(), before), driver.Close()))
		disk.availableBytes.Store(0)
		disk.isFailing.Store(true)

		driver = openUntilCleanup(t, Config{FS: disk})
		ctx, cancel := context.WithCancel(t.Context())
		var group sync.WaitGroup
		defer group.Wait()
		defer cancel()
		group.Go(func() { _ = driver.Run(ctx) })
		time.Sleep(2 * reopenInterval)
		requireStored(t, driver, before)
		if err := driver.Put(t.Context(), before); !errors.Is(err, table.ErrDiskFull) {
			t.Errorf("Put returned %v, expected ErrDiskFull", err)
		}
		if _, err := Open(Config{FS: disk}, slog.New(slog.DiscardHandler)); err == nil {
			t.Error("a second Open succeeded, expected the directory to be locked")
		}

		disk.isFailing.Store(false)
		disk.availableBytes.Store(1 << 30)
		time.Sleep(2 * reopenInterval)
		requireSuccess(t, driver.Put(t.Context(), after))
		requireStored(t, driver, before)
		requireStored(t, driver, after)
	})
}

func TestCreatingTablesOnAFullDiskFailsWithTheCause(t *testing.T) {
	disk := newLimitedFS(1 << 30)
	disk.availableBytes.Store(0)
	if _, err := Open(Config{FS: disk}, slog.New(slog.DiscardHandler)); !errors.Is(err, table.ErrDiskFull) {
		t.Errorf("Open returned %v, expected ErrDiskFull", err)
	}
}

func TestWriteThatMeetsAFullDiskCompletesWhenSpaceReturns(t *testing.T) {
	disk, isWaiting := newLimitedFS(1<<30), make(chan struct{})
	signalWaiting := sync.OnceFunc(func() { close(isWaiting) })
	driver, err := Open(Config{FS: disk, OnDiskWait: func(time.Duration) { signalWaiting() }}, slog.New(slog.DiscardHandler))
	requireSuccess(t, err)
	earlier, blocked := newSmallPut(table.Links, "earlier"), newSmallPut(table.Links, strings.Repeat("blocked", 1000))
	requireSuccess(t, driver.Put(t.Context(), earlier))
	disk.isFailing.Store(true)
	blockedErr := make(chan error)
	go func() { blockedErr <- driver.Put(t.Context(), blocked) }()
	<-isWaiting
	requireStored(t, driver, earlier)
	if err := driver.Put(t.Context(), newSmallPut(table.Metadata, "later")); !errors.Is(err, table.ErrDiskFull) {
		t.Errorf("a later Put returned %v, expected ErrDiskFull", err)
	}
	disk.isFailing.Store(false)
	requireSuccess(t, <-blockedErr)
	requireSuccess(t, driver.Close())
	requireStored(t, openUntilCleanup(t, Config{FS: disk}), blocked)
}

func TestCompactionLeavesTheSpaceThatMetadataNeeds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := newLimitedFS(1 << 40)
		driver := openUntilCleanup(t, Config{FS: disk})
		disk.availableBytes.Store(10 << 20)
		for range 2 * maxL0Sublevels {
			putAndFlush(t, driver, newSmallPut(table.Metadata, "block"))
		}
		time.Sleep(10 * compactionRetryDelay)
		if metrics := driver.db.Metrics(); metrics.Levels[0].Sublevels < maxL0Sublevels || metrics.Compact.FailedCount > 20 {
			t.Errorf("level 0 has %d sublevels after %d failed compactions; expected all to remain, and a delay between attempts",
				metrics.Levels[0].Sublevels, metrics.Compact.FailedCount)
		}
		disk.availableBytes.Store(1 << 30)
		time.Sleep(time.Minute)
		if sublevels := driver.db.Metrics().Levels[0].Sublevels; sublevels >= maxL0Sublevels/2 {
			t.Errorf("level 0 has %d sublevels after space has returned", sublevels)
		}
	})
}

func TestWALTakesASmallPartOfASmallVolume(t *testing.T) {
	const volumeBytes = 100 << 20
	driver := openUntilCleanup(t, Config{FS: newLimitedFS(volumeBytes)})
	for puts, i := newRandomPuts(table.Links, 100, 1000), 0; i < 300; i++ {
		requireSuccess(t, driver.Put(t.Context(), puts...))
		if walBytes := driver.measureWALBytes(); walBytes > volumeBytes/10 {
			t.Fatalf("the WAL has %d bytes, expected at most a tenth of the volume's %d", walBytes, volumeBytes)
		}
	}
}

func TestMemoryStaysWithinCacheBytes(t *testing.T) {
	const cacheBytes = 16 << 20
	measureHeapBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.GC() // The second cycle empties sync.Pools.
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	puts := newRandomPuts(table.Links, 1000, 1000)
	baseline := measureHeapBytes()
	driver := openUntilCleanup(t, Config{Dir: t.TempDir(), CacheBytes: cacheBytes})
	for round := range 40 {
		for i := range puts {
			puts[i].Row = strings.Repeat("r", round)
		}
		requireSuccess(t, driver.Put(t.Context(), puts...))
	}
	requireSuccess(t, driver.compactTable(t.Context(), table.Links))
	requireSuccess(t, driver.Export(keepRow, func([]byte) error { return nil }))
	// With cgo, the cache and the memtables are outside Go's heap.
	metrics := driver.db.Metrics()
	usedBytes := max(measureHeapBytes()-baseline, metrics.BlockCache.Size+int64(metrics.MemTable.Size+metrics.MemTable.ZombieSize))
	if runtime.KeepAlive(puts); usedBytes > cacheBytes {
		t.Errorf("the driver holds %d bytes, expected at most CacheBytes = %d", usedBytes, cacheBytes)
	}
}

func TestExportBeyondTheMemoryBudgetIsRejected(t *testing.T) {
	driver := openUntilCleanup(t, Config{FS: vfs.NewMem(), CacheBytes: 16 << 20})
	exportCount := 0
	var startExport func([]byte) error
	startExport = func([]byte) error {
		if exportCount++; exportCount > 10 {
			return nil
		}
		return driver.Export(keepRow, startExport)
	}
	if err := startExport(nil); apperror.KindOf(err) != apperror.Unavailable || exportCount != 3 {
		t.Errorf("export %d returned %v, expected the third to be unavailable", exportCount, err)
	}
}
