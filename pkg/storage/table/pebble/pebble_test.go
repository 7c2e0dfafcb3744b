package pebble_test

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"path/filepath"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/pebble"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func openDriver(tb testing.TB, cfg pebble.Config) *pebble.Driver {
	tb.Helper()
	driver, err := pebble.Open(cfg, slog.New(slog.DiscardHandler))
	if err != nil {
		tb.Fatal(err)
	}
	tb.Cleanup(func() { _ = driver.Close() })
	return driver
}

func newKey(i int) table.Key { return table.Key{Table: table.Links, Partition: strconv.Itoa(i)} }

func TestConformance(t *testing.T) {
	t.Parallel()
	tabletest.RunConformanceTests(t, openDriver(t, pebble.Config{Dir: t.TempDir()}))
}

func TestAcknowledgedWritesSurvivePowerLoss(t *testing.T) {
	disk := vfs.NewCrashableMem()
	driver := openDriver(t, pebble.Config{FS: disk, Dir: "tables"})
	if err := driver.Put(t.Context(), table.Put{Key: newKey(0), Value: []byte("put"), WriteTimestamp: 1}); err != nil {
		t.Fatal(err)
	}
	afterPut := disk.CrashClone(vfs.CrashCloneCfg{})
	driver.CompareAndSwap(t.Context(), table.CAS{Key: newKey(0), OldValue: []byte("put"), NewValue: []byte("swapped")})
	for expected, crashedFS := range map[string]vfs.FS{"put": afterPut, "swapped": disk.CrashClone(vfs.CrashCloneCfg{})} {
		if values, err := openDriver(t, pebble.Config{FS: crashedFS, Dir: "tables"}).Get(t.Context(), newKey(0)); err != nil || string(values[0]) != expected {
			t.Errorf("Get returned %q, %v; expected %q", values, err, expected)
		}
	}
}

// slowFS delays and counts WAL syncs, and can report that the disk is full.
type slowFS struct {
	vfs.FS
	syncCount atomic.Int64
	isFull    atomic.Bool
}

type slowFile struct {
	vfs.File
	disk *slowFS
}

func (s *slowFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := s.FS.Create(name, category)
	return slowFile{file, s}, err
}

func (s *slowFS) GetDiskUsage(string) (vfs.DiskUsage, error) {
	if s.isFull.Load() {
		return vfs.DiskUsage{AvailBytes: 1 << 20, TotalBytes: 1 << 40}, nil
	}
	return vfs.DiskUsage{AvailBytes: 1 << 40, TotalBytes: 1 << 40}, nil
}

func (f slowFile) SyncData() error {
	f.disk.syncCount.Add(1)
	time.Sleep(20 * time.Millisecond)
	return f.File.SyncData()
}

func TestConcurrentWritesShareASync(t *testing.T) {
	disk := &slowFS{FS: vfs.NewMem()}
	driver := openDriver(t, pebble.Config{FS: disk})
	disk.syncCount.Store(0)
	var group sync.WaitGroup
	for i := range 100 {
		group.Go(func() { _ = driver.Put(t.Context(), table.Put{Key: newKey(i), Value: []byte("v"), WriteTimestamp: 1}) })
		group.Go(func() { driver.CompareAndSwap(t.Context(), table.CAS{Key: newKey(-i), NewValue: []byte("v")}) })
	}
	group.Wait()
	if syncCount := disk.syncCount.Load(); syncCount == 0 || syncCount > 100 {
		t.Errorf("200 writes took %d syncs, expected 1 to 100", syncCount)
	}
}

func TestFullDiskRejectsWritesAndServesReads(t *testing.T) {
	disk := &slowFS{FS: vfs.NewMem()}
	driver, put := openDriver(t, pebble.Config{FS: disk}), table.Put{Key: newKey(1), Value: []byte("v"), WriteTimestamp: 1}
	disk.isFull.Store(true)
	_, readErr := driver.Get(t.Context(), newKey(1))
	if err := driver.Put(t.Context(), put); !errors.Is(err, table.ErrDiskFull) || apperror.Classify(err).Code != "disk_full" || readErr != nil {
		t.Fatalf("Put returned %v and Get returned %v; expected ErrDiskFull and nil", err, readErr)
	}
	disk.isFull.Store(false)
	if err := driver.Put(t.Context(), put); err != nil {
		t.Fatal(err)
	}
}

func TestGarbageCollectionFreesTheSpaceOfExpiredRows(t *testing.T) {
	t.Parallel()
	clock, dir := tabletest.NewClock(), t.TempDir()
	driver := openDriver(t, pebble.Config{Dir: dir, Now: clock.Now})
	measureDiskBytes := func() (byteCount int64) {
		snapshot := filepath.Join(t.TempDir(), "copy")
		if err := driver.Checkpoint(snapshot); err != nil {
			t.Fatal(err)
		}
		_ = filepath.Walk(snapshot, func(_ string, info fs.FileInfo, _ error) error {
			byteCount += info.Size()
			return nil
		})
		return byteCount
	}
	var puts []table.Put
	for i := range 5000 {
		put := table.Put{Key: newKey(i), Value: make([]byte, 1000), WriteTimestamp: 1}
		_, _ = rand.Read(put.Value)
		if i%20 != 0 {
			put.ExpiresAt = clock.Now().Add(time.Hour)
		}
		puts = append(puts, put)
	}
	requireNoError(t, driver.Put(t.Context(), puts...))
	requireNoError(t, driver.CollectGarbage(t.Context(), rate.Inf))
	before := measureDiskBytes()
	clock.Advance(2 * time.Hour)
	if err := driver.CollectGarbage(t.Context(), rate.Inf); err != nil {
		t.Fatal(err)
	}
	permanentValues, _ := driver.Get(t.Context(), newKey(20))
	if after := measureDiskBytes(); before < 5_000_000 || after > before/10 || permanentValues[0] == nil {
		t.Errorf("%d bytes became %d, and a row with no expiry is %.5q; expected a tenth of the size, and the row intact", before, after, permanentValues[0])
	}
}
