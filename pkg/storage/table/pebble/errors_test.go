package pebble

import (
	"crypto/rand"
	"errors"
	"io/fs"
	"log/slog"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// openWithReadFault returns a driver whose sstable reads fail with errno while the toggle is on, if shouldFail accepts their offset.
func openWithReadFault(t *testing.T, errno syscall.Errno, shouldFail func(offset int64) bool) (*Driver, *errorfs.Toggle) {
	t.Helper()
	fault := &errorfs.Toggle{Injector: errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind == errorfs.OpFileReadAt && strings.HasSuffix(op.Path, ".sst") && shouldFail(op.Offset) {
			return &fs.PathError{Op: "read", Path: op.Path, Err: errno}
		}
		return nil
	})}
	driver, err := Open(Config{FS: errorfs.Wrap(vfs.NewMem(), fault)}, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		fault.Off()
		_ = driver.Close()
	})
	return driver, fault
}

// putAndFlush writes puts to an sstable, so that the next read of them uses the file system.
func putAndFlush(t *testing.T, driver *Driver, puts ...table.Put) {
	t.Helper()
	if err := driver.Put(t.Context(), puts...); err != nil {
		t.Fatal(err)
	}
	if err := driver.db.Flush(); err != nil {
		t.Fatal(err)
	}
}

func TestOnlyTransientIOErrorsAreUnavailable(t *testing.T) {
	key := table.Key{Table: table.Links, Partition: "code"}
	for errno, expected := range map[syscall.Errno]apperror.Kind{syscall.EIO: apperror.Unavailable, syscall.EACCES: apperror.Internal} {
		driver, fault := openWithReadFault(t, errno, func(int64) bool { return true })
		putAndFlush(t, driver, table.Put{Key: key, Value: []byte("value"), WriteTimestamp: 1})
		fault.On()
		errs := map[string]error{}
		_, errs["Get"] = driver.Get(t.Context(), key)
		_, errs["Scan"] = driver.Scan(t.Context(), table.KeyRange{Table: key.Table, Partition: key.Partition, Limit: 1})
		_, errs["ScanTable"] = driver.ScanTable(t.Context(), table.PartitionRange{Table: key.Table, Limit: 1})
		errs["CompareAndSwap"] = driver.CompareAndSwap(t.Context(), table.CAS{Key: key})[0].Err
		for method, err := range errs {
			if !errors.Is(err, errno) || apperror.KindOf(err) != expected {
				t.Errorf("%s returned %v, expected %q with kind %d", method, err, errno, expected)
			}
		}
		fault.Off()
		if values, err := driver.Get(t.Context(), key); err != nil || string(values[0]) != "value" {
			t.Errorf("after the fault, Get returned %q, %v; expected the value", values, err)
		}
	}
}

func TestCorruptionIsUnavailable(t *testing.T) {
	if err := translateError(pebble.ErrCorruption); apperror.KindOf(err) != apperror.Unavailable || !errors.Is(err, table.ErrCorrupt) {
		t.Errorf("%q has kind %d, expected Unavailable and table.ErrCorrupt", err, apperror.KindOf(err))
	}
}

func TestGarbageCollectionDeletesNothingAfterAFailedScan(t *testing.T) {
	const rowCount, valueBytes = deletePageSize / 2, 1000
	// The scan fails in the middle of the sstable, after it has found expired rows.
	driver, fault := openWithReadFault(t, syscall.EIO, func(offset int64) bool {
		return offset > rowCount*valueBytes/2 && offset < rowCount*valueBytes*3/4
	})
	puts := make([]table.Put, rowCount)
	for i := range puts {
		puts[i] = table.Put{Table: table.Links, Partition: strconv.Itoa(i), Value: make([]byte, valueBytes), WriteTimestamp: 1, ExpiresAt: time.Unix(1, 0)}
		_, _ = rand.Read(puts[i].Value) // Random bytes do not compress.
	}
	putAndFlush(t, driver, puts...)
	fault.On()
	if err := driver.CollectGarbage(t.Context(), rate.Inf); !errors.Is(err, syscall.EIO) {
		t.Fatalf("CollectGarbage returned %v, expected EIO", err)
	}
	fault.Off()
	page, err := driver.scanPage(t.Context(), nil, nil, func(cell) bool { return false })
	if err != nil || page.rowCount != rowCount {
		t.Errorf("%d rows remain (error: %v), expected all %d", page.rowCount, err, rowCount)
	}
}
