package pebble_test

import (
	"bytes"
	"crypto/rand"
	"os"
	"path/filepath"
	"strconv"
	"testing"
	"time"

	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/pebble"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// filesContain reports whether any file that driver uses contains value.
func filesContain(t *testing.T, driver *pebble.Driver, value []byte) bool {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "checkpoint")
	requireNoError(t, driver.Checkpoint(dir))
	entries, err := os.ReadDir(dir)
	requireNoError(t, err)
	for _, entry := range entries {
		content, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		requireNoError(t, err)
		if bytes.Contains(content, value) {
			return true
		}
	}
	return false
}

func TestGarbageCollectionRemovesASingleExpiredVisitorRowFromDisk(t *testing.T) {
	for _, tableID := range []table.ID{table.Meta, table.Rollups, table.RollupBlocks, table.RollupDays} {
		clock := tabletest.NewClock()
		driver := openDriver(t, pebble.Config{Dir: t.TempDir(), Now: clock.Now})
		// Random bytes do not compress, so they appear verbatim in the files.
		puts := make([]table.Put, 20)
		for i := range puts {
			puts[i] = table.Put{Table: tableID, Partition: strconv.Itoa(i), Value: make([]byte, 64), WriteTimestamp: 1}
			_, _ = rand.Read(puts[i].Value)
		}
		expiring, permanent := &puts[0], &puts[1]
		expiring.ExpiresAt = clock.Now().Add(time.Hour)
		requireNoError(t, driver.Put(t.Context(), puts...))
		clock.Advance(2 * time.Hour)
		requireNoError(t, driver.CollectGarbage(t.Context(), rate.Inf))
		if hasExpired, hasPermanent := filesContain(t, driver, expiring.Value), filesContain(t, driver, permanent.Value); hasExpired || !hasPermanent {
			t.Errorf("table %s: the files contain the expired value: %v, and the permanent value: %v; expected false and true", tableID, hasExpired, hasPermanent)
		}
	}
}
