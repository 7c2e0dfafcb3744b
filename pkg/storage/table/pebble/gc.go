package pebble

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	initialGCDelay  = 10 * time.Minute
	gcInterval      = 6 * time.Hour
	gcRowsPerSecond = 20_000
	// manualCompactionTimeout ends the wait for a compaction whose files a suspended compaction holds.
	manualCompactionTimeout = time.Hour
	reopenInterval          = time.Second
	reclaimInterval         = time.Minute
)

// Run makes a read-only database writable when space returns, and reclaims space periodically, until ctx ends.
func (d *Driver) Run(ctx context.Context) error {
	for d.isReadOnly.Load() {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(reopenInterval):
			d.reopenIfSpaceReturned()
		}
	}
	gcTimer := time.NewTimer(initialGCDelay)
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(reclaimInterval):
			d.reclaimClickLog(ctx)
		case <-gcTimer.C:
			if err := d.CollectGarbage(ctx, gcRowsPerSecond); err != nil && ctx.Err() == nil {
				d.log.Error("cannot delete expired rows", "error", err)
			}
			gcTimer.Reset(gcInterval)
		}
	}
}

// reclaimClickLog frees the trimmed part of the click log while writes, which would otherwise trigger a compaction, are rejected.
func (d *Driver) reclaimClickLog(ctx context.Context) {
	if space := d.MeasureDiskSpace(); space.hasRoom(growthWrites, 0) || !space.hasRoom(removalWrites, 0) {
		return
	}
	if err := d.compactTable(ctx, table.ClickLog); err != nil && ctx.Err() == nil {
		d.log.Warn("cannot compact the click log", "error", err.Error())
	}
}

func (d *Driver) compactTable(ctx context.Context, tableID table.ID) error {
	ctx, cancel := context.WithTimeout(ctx, manualCompactionTimeout)
	defer cancel()
	return d.db.Compact(ctx, []byte{byte(tableID)}, []byte{byte(tableID) + 1}, false)
}

// CollectGarbage scans every row once, at up to rowsPerSecond, and deletes those that have expired.
// It skips the rest of a file that has a corrupt block, and the rest of a table after any other error.
func (d *Driver) CollectGarbage(ctx context.Context, rowsPerSecond rate.Limit) (err error) {
	limiter := rate.NewLimiter(rowsPerSecond, deletePageSize)
	for _, tableID := range table.ListTables() {
		if tableErr := d.collectTableGarbage(ctx, tableID, limiter); tableErr != nil {
			err = errors.Join(err, fmt.Errorf("table %s: %w", tableID, translateError(tableErr)))
		}
	}
	return err
}

func (d *Driver) collectTableGarbage(ctx context.Context, tableID table.ID, limiter *rate.Limiter) (corruptionErr error) {
	lowerBound, upperBound := []byte{byte(tableID)}, []byte{byte(tableID) + 1}
	isExpired := func(c cell) bool { return c.isExpired(d.now()) }
	scannedCount, expiredCount := 0, 0
	for nextKey := lowerBound; nextKey != nil; {
		if !d.MeasureDiskSpace().hasRoom(removalWrites, 0) {
			return table.ErrDiskFull
		}
		page, err := d.deletePage(ctx, nextKey, upperBound, isExpired)
		if info := pebble.ExtractDataCorruptionInfo(err); info != nil && bytes.Compare(info.Bounds.End.Key, nextKey) >= 0 {
			corruptionErr, nextKey = err, slices.Concat(info.Bounds.End.Key, []byte{0})
			if bytes.Compare(nextKey, upperBound) >= 0 {
				break
			}
			continue
		}
		if err != nil {
			return err
		}
		if err := limiter.WaitN(ctx, page.rowCount); err != nil {
			return err
		}
		nextKey = page.nextKey
		scannedCount += page.rowCount
		expiredCount += len(page.selectedKeys)
	}
	if corruptionErr != nil {
		return corruptionErr
	}
	// Writes trigger the compactions that reclaim deleted rows, so an idle database would never reclaim them.
	// Visitor keys and visitor hashes must be removed from disk when they expire, however few they are.
	hasVisitorData := slices.Contains([]table.ID{table.Meta, table.Rollups, table.RollupBlocks, table.RollupDays}, tableID)
	// The click log holds User-Agents, and its rows are deleted instead of expiring.
	if expiredCount > scannedCount/4 || expiredCount > 0 && hasVisitorData || tableID == table.ClickLog {
		return d.compactTable(ctx, tableID)
	}
	return nil
}
