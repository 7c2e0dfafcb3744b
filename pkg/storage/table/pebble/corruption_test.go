package pebble

import (
	"bytes"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const corruptTableRowCount = 400

func requireSuccess(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// openUntilCleanup returns a driver that is closed when the test ends.
func openUntilCleanup(t *testing.T, cfg Config) *Driver {
	t.Helper()
	driver, err := Open(cfg, slog.New(slog.DiscardHandler))
	requireSuccess(t, err)
	t.Cleanup(func() { requireSuccess(t, driver.Close()) })
	return driver
}

// newRandomPuts returns rows in key order, with values that do not compress.
func newRandomPuts(tableID table.ID, rowCount, valueBytes int) []table.Put {
	random, puts := rand.NewChaCha8([32]byte{}), make([]table.Put, rowCount)
	for i := range puts {
		puts[i] = table.Put{Table: tableID, Partition: fmt.Sprintf("%06d", i), Value: make([]byte, valueBytes), WriteTimestamp: 1}
		_, _ = random.Read(puts[i].Value)
	}
	return puts
}

// openWithCorruptBlock returns a driver whose only sstable holds puts, and is corrupt at the offset that getOffset returns.
func openWithCorruptBlock(t *testing.T, getOffset func(fileSize int64) int64) (*Driver, []table.Put) {
	t.Helper()
	disk, puts := newDiskWithCorruptBlock(t, getOffset)
	return openUntilCleanup(t, Config{FS: disk}), puts
}

func newDiskWithCorruptBlock(t *testing.T, getOffset func(fileSize int64) int64) (vfs.FS, []table.Put) {
	t.Helper()
	disk, puts := vfs.NewMem(), newRandomPuts(table.Links, corruptTableRowCount, 200)
	driver, err := Open(Config{FS: disk}, slog.New(slog.DiscardHandler))
	requireSuccess(t, err)
	putAndFlush(t, driver, puts...)
	requireSuccess(t, driver.Close())
	names, err := disk.List("")
	requireSuccess(t, err)
	for _, name := range names {
		if strings.HasSuffix(name, ".sst") {
			file, err := disk.OpenReadWrite(name, vfs.WriteCategoryUnspecified)
			requireSuccess(t, err)
			info, err := file.Stat()
			requireSuccess(t, err)
			_, err = file.WriteAt([]byte("corrupt!"), getOffset(info.Size()))
			requireSuccess(t, errors.Join(err, file.Close()))
		}
	}
	return disk, puts
}

func keepRow(_ table.Key, value []byte, _ func(table.Key) ([]byte, error)) ([]byte, error) {
	return value, nil
}

func getMiddleOffset(fileSize int64) int64 { return fileSize / 2 }

func TestCorruptBlockFailsOnlyItsRowsInCoalescedCalls(t *testing.T) {
	driver, puts := openWithCorruptBlock(t, getMiddleOffset)
	keys, operations := make([]table.Key, len(puts)), make([]table.CAS, len(puts))
	for i, put := range puts {
		keys[i], operations[i] = put.Key, table.CAS{Key: put.Key, OldValue: put.Value, NewValue: []byte("swapped")}
	}
	reads, err := driver.getCoalescedValues(t.Context(), keys)
	requireSuccess(t, err)
	swaps, failedCount := driver.CompareAndSwap(t.Context(), operations...), 0
	for i, read := range reads {
		if read.err == nil {
			if !bytes.Equal(read.value, puts[i].Value) || !swaps[i].Applied {
				t.Errorf("row %d has a wrong value, or its CAS returned %v", i, swaps[i].Err)
			}
			continue
		}
		failedCount++
		readCount := driver.CorruptReadCount()
		_, err := driver.Get(t.Context(), keys[i])
		if apperror.KindOf(err) != apperror.Unavailable || apperror.KindOf(swaps[i].Err) != apperror.Unavailable || driver.CorruptReadCount() != readCount {
			t.Errorf("row %d: Get returned %v and CAS %v; expected both unavailable, and no second read of the block", i, err, swaps[i].Err)
		}
	}
	if failedCount == 0 || failedCount > 25 || driver.CorruptReadCount() == 0 {
		t.Errorf("%d rows failed and %d corrupt reads were counted; expected the 20 rows of one block", failedCount, driver.CorruptReadCount())
	}
}

func TestCorruptBlockFailsAnExport(t *testing.T) {
	driver, _ := openWithCorruptBlock(t, getMiddleOffset)
	if err := driver.Export(keepRow, func([]byte) error { return nil }); !pebble.IsCorruptionError(err) {
		t.Errorf("Export returned %v, expected a corruption error", err)
	}
}

func TestGarbageCollectionContinuesAfterACorruptFile(t *testing.T) {
	driver, _ := openWithCorruptBlock(t, getMiddleOffset)
	expired := table.Put{Table: table.Links, Partition: "after the file", Value: []byte("v"), WriteTimestamp: 1, ExpiresAt: time.Unix(1, 0)}
	inLaterTable := expired
	inLaterTable.Table = table.Reports
	requireSuccess(t, driver.Put(t.Context(), expired, inLaterTable))
	if err := driver.CollectGarbage(t.Context(), rate.Inf); !pebble.IsCorruptionError(err) {
		t.Errorf("CollectGarbage returned %v, expected a corruption error", err)
	}
	page, err := driver.scanPage(t.Context(), appendKey(nil, expired.Key), nil, func(cell) bool { return false })
	if err != nil || page.rowCount != 0 {
		t.Errorf("%d expired rows remain (error: %v), expected none", page.rowCount, err)
	}
}

// A busy loop in a background job would keep the bubble's clock from advancing, and so fail the test by its timeout.
func TestCorruptBlockNeitherStallsWritesNorStopsOtherCompactions(t *testing.T) {
	// The offsets from the end of the file are in its footer, its properties, its index and its filter, and then in its data.
	for _, offsetFromEnd := range []int64{8, 40, 100, 400, 900, 1400, 40_000} {
		synctest.Test(t, func(t *testing.T) {
			driver, puts := openWithCorruptBlock(t, func(fileSize int64) int64 { return fileSize - offsetFromEnd })
			rollups := newRandomPuts(table.Rollups, 2, 10)
			for range 2 * maxL0Sublevels {
				putAndFlush(t, driver, append(rollups, puts[0], puts[len(puts)-1])...)
				time.Sleep(time.Second)
			}
			if sublevels := driver.db.Metrics().Levels[0].Sublevels; sublevels > maxL0Sublevels/2 || driver.CorruptReadCount() > 20 {
				t.Errorf("offset %d from the end: level 0 has %d sublevels after %d corrupt reads", offsetFromEnd, sublevels, driver.CorruptReadCount())
			}
		})
	}
}

func TestCompactionOfACorruptBlockDoesNotBlockOpen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk, puts := newDiskWithCorruptBlock(t, getMiddleOffset)
		// Each Open flushes the previous one's rows, which overlap the corrupt file, and so soon starts a compaction of it.
		for range 6 {
			startTime := time.Now()
			driver, err := Open(Config{FS: disk}, slog.New(slog.DiscardHandler))
			requireSuccess(t, err)
			if elapsed := time.Since(startTime); elapsed > time.Second {
				t.Errorf("Open took %v", elapsed)
			}
			requireSuccess(t, errors.Join(driver.Put(t.Context(), puts[0], puts[len(puts)-1]), driver.Close()))
		}
	})
}
