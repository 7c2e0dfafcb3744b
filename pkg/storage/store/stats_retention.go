package store

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// retentionPageRows is how many rows one call of ScanRetentionPage reads.
	retentionPageRows = 1000
	// A format 1 row is renewed once it expires within renewalDays after a scan's deadline, to expire twice as long after it.
	renewalDays = 365
)

// The scan of format 1 covers fewer tables, and has its progress in another row. So an upgrade starts a scan immediately.
func newRetentionScanRowKey() table.Key { return newMetaRowKey("retention-scan/2") }

// GetRetentionScan returns the stored progress of the latest scan. Its StartedAt is zero if none has run.
func (s *Store) GetRetentionScan(ctx context.Context) (*rollup.RetentionScan, error) {
	value, err := s.getRow(ctx, newRetentionScanRowKey())
	if err != nil {
		return nil, err
	}
	scan := new(rollup.RetentionScan)
	if err := scan.UnmarshalVT(value); err != nil {
		return nil, fmt.Errorf("decode the retention scan: %w", err)
	}
	return scan, nil
}

// PutRetentionScan stores the progress of a scan.
func (s *Store) PutRetentionScan(ctx context.Context, scan *rollup.RetentionScan) error {
	return s.tables.Put(ctx, table.Put{Key: newRetentionScanRowKey(), Value: encodeMessage(scan), WriteTimestamp: int64(s.nextTimestamp())})
}

// ScanRetentionPage processes the page after cursor, which is "" at the start, and returns the next cursor, or "" at the end.
// It splits each latest row of a link whose day's retention ends by deadline: the day gets a row that expires, and the
// latest row keeps the lifetime total. That changes no query result. It also adds links of format 1 to the purge queue.
func (s *Store) ScanRetentionPage(ctx context.Context, cursor string, deadline time.Time) (nextCursor string, err error) {
	tableRanges := []table.PartitionRange{{Table: table.Rollups, FromRow: latestRowPrefix}, {Table: table.RollupBlocks}, {Table: table.ClickCounters}}
	// A cursor is a table's name, a colon and the last partition that has been processed.
	tableName, afterPartition, _ := strings.Cut(cursor, ":")
	tableIndex := max(0, slices.IndexFunc(tableRanges, func(r table.PartitionRange) bool { return r.Table.String() == tableName }))
	partitionRange := tableRanges[tableIndex]
	partitionRange.AfterPartition, partitionRange.Limit = afterPartition, retentionPageRows
	rows, err := s.scanWholePartitions(ctx, partitionRange)
	if err != nil {
		return "", err
	}
	if len(rows) >= retentionPageRows {
		nextCursor = partitionRange.Table.String() + ":" + rows[len(rows)-1].Partition
	} else if tableIndex+1 < len(tableRanges) {
		nextCursor = tableRanges[tableIndex+1].Table.String() + ":"
	}
	return nextCursor, s.applyRetention(ctx, rows, clock.FromTime(deadline).Day())
}

// scanWholePartitions exceeds partitionRange.Limit to return the rest of the last partition.
func (s *Store) scanWholePartitions(ctx context.Context, partitionRange table.PartitionRange) ([]table.KeyedRow, error) {
	rows, err := s.tables.ScanTable(ctx, partitionRange)
	if len(rows) < partitionRange.Limit || err != nil {
		return rows, err
	}
	lastKey := rows[len(rows)-1].Key
	err = table.ScanAll(ctx, s.tables, table.KeyRange{Table: lastKey.Table, Partition: lastKey.Partition, From: lastKey.Row + "\x00"}, func(row table.Row) error {
		rows = append(rows, table.KeyedRow{Table: lastKey.Table, Partition: lastKey.Partition, Row: row.Key, Value: row.Value})
		return nil
	})
	return rows, err
}

// applyRetention takes latest rows or counters.
func (s *Store) applyRetention(ctx context.Context, rows []table.KeyedRow, lastDay clock.Day) error {
	var writes rollupWrites
	var requests []purgeRequest
	for _, row := range rows {
		key, err := parseSeriesKey(row.Key)
		if err != nil {
			return err
		}
		if !key.StatsKey.IsLink() {
			continue
		}
		// Format 1 has no purge queue, and stores every link by code.
		if key.LinkID == 0 {
			requests = append(requests, purgeRequest{SeriesKey: key, hasCounter: row.Table == table.ClickCounters})
		}
		if row.Table != table.ClickCounters {
			if err := s.rewriteLatestRow(&writes, key, row, lastDay); err != nil {
				return err
			}
		}
	}
	purged, pending, err := s.checkPurgeRequests(ctx, slices.Compact(requests))
	if err != nil {
		return err
	}
	// A later scan adds the links that are purged after lastDay, so that repeated scans do not fill the queue.
	writes.purgeRequests = slices.Concat(purged, slices.DeleteFunc(pending, func(r purgeRequest) bool { return r.day > lastDay }))
	return s.applyRollupWrites(ctx, writes)
}

// rewriteLatestRow adds the puts that split or renew row, if either is due by lastDay. They keep its write timestamp,
// so they lose to every write that counts a later click, whether that arrives before or after them.
func (s *Store) rewriteLatestRow(writes *rollupWrites, key SeriesKey, row table.KeyedRow, lastDay clock.Day) error {
	latest := new(rollup.Rollup)
	if err := decodeRollup(row.Value, latest); err != nil {
		return err
	}
	put := table.Put{Key: row.Key, WriteTimestamp: latest.Position}
	// A row of format 1 may expire although its link's expiry has been postponed. At an equal write timestamp
	// a put cannot remove an expiry, but it wins if it expires later and its value is greater, as a longer one is.
	if latest.ExpiryDay != 0 && clock.Day(max(latest.ExpiryDay, latest.HiddenFrom)) < lastDay+renewalDays {
		latest.ExpiryDay = uint32(lastDay + 2*renewalDays)
		put.Value = slices.Concat(row.Value, encodeMessage(&rollup.Rollup{ExpiryDay: latest.ExpiryDay}))
		put.ExpiresAt = clock.Day(latest.ExpiryDay).Start().Time()
	}
	if len(latest.Slots) > 0 && clock.Day(latest.HiddenFrom) <= lastDay {
		put.Value = encodeLifetimeTotal(latest)
		if latest.ExpiryDay != 0 {
			put.ExpiresAt = clock.Day(latest.ExpiryDay).Start().Time().Add(time.Hour)
		}
		if dayExpiry := clock.Day(latest.HiddenFrom).Start(); s.now() < dayExpiry {
			latest.Lifetime, latest.ExpiryDay, latest.QueuedPurgeDay = 0, 0, 0
			latest.FirstClickTime, latest.LastClickOffset, latest.FirstClickDistance = 0, 0, 0
			_, streamPartition, _ := strings.Cut(row.Row, "/")
			dayRowKey := newDayRowKey(RollupKey{SeriesKey: key, Day: clock.Day(latest.Day)}, streamPartition)
			writes.addPut(table.Put{Key: dayRowKey, Value: encodeMessage(latest), WriteTimestamp: latest.Position, ExpiresAt: dayExpiry.Time()})
		}
	}
	if put.Value != nil {
		writes.addPut(put)
	}
	return nil
}
