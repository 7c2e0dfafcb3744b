package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// busyRollupBytes is the size of a rollup with a full visitor sketch and full breakdowns.
	busyRollupBytes = 24 << 10
	// maxLoadingLinks bounds the links whose rows one scanLatestRows call reads at a time.
	maxLoadingLinks = 8 * link.IDsPerBlock
)

// RollupKey identifies one row. Day is zero for the latest row.
type RollupKey struct {
	SeriesKey
	Day clock.Day
}

// RollupPut is a row to write.
type RollupPut struct {
	RollupKey
	Value     []byte
	ExpiresAt time.Time
	// PurgeDay is the day for which the link is added to the purge queue before the row is written, or 0.
	PurgeDay clock.Day
}

func formatDayRowPrefix(day clock.Day) string { return fmt.Sprintf("%06d/", day) }

// rollupKeyEncoder encodes the row keys of one partition of the click stream. The keys of latest rows share their strings.
type rollupKeyEncoder struct {
	streamPartition, latestRow string
	blockRows                  [link.IDsPerBlock]string
	// blockPartition is the partition of block, which was encoded last.
	block          uint64
	blockPartition string
}

func newRollupKeyEncoder(streamPartition int) *rollupKeyEncoder {
	number := strconv.Itoa(streamPartition)
	return &rollupKeyEncoder{streamPartition: number, latestRow: latestRowPrefix + number}
}

func (e *rollupKeyEncoder) encodeKey(key RollupKey) table.Key {
	switch {
	case key.Day != 0:
		return newDayRowKey(key, e.streamPartition)
	case key.LinkID == 0:
		return table.Key{Table: table.Rollups, Partition: string(key.StatsKey), Row: e.latestRow}
	}
	if block := key.LinkID / link.IDsPerBlock; block != e.block || e.blockPartition == "" {
		e.block, e.blockPartition = block, formatBlock(key.LinkID)
	}
	row := &e.blockRows[key.LinkID%link.IDsPerBlock]
	if *row == "" {
		*row = formatBlockIndex(key.LinkID) + "/" + e.streamPartition
	}
	return table.Key{Table: table.RollupBlocks, Partition: e.blockPartition, Row: *row}
}

func newDayRowKey(key RollupKey, streamPartition string) table.Key {
	return table.Key{Table: key.getDayTable(), Partition: key.formatPartition(), Row: formatDayRowPrefix(key.Day) + streamPartition}
}

func decodeRollup(value []byte, decoded *rollup.Rollup) error {
	if err := decoded.UnmarshalVT(value); err != nil {
		return fmt.Errorf("decode a rollup: %w", err)
	}
	return nil
}

// LoadRollups calls visit with the index and the value of each of keys that has a row for this click stream partition.
func (s *Store) LoadRollups(ctx context.Context, streamPartition int, keys []RollupKey, visit func(index int, value []byte) error) error {
	rowKeys, encoder := make([]table.Key, len(keys)), newRollupKeyEncoder(streamPartition)
	for i, key := range keys {
		rowKeys[i] = encoder.encodeKey(key)
	}
	values, err := s.getRows(ctx, rowKeys)
	if err != nil {
		return err
	}
	for i, value := range values {
		if value == nil {
			continue
		}
		if err := visit(i, value); err != nil {
			return err
		}
	}
	return nil
}

// LoadRollupBlocks calls visit with each latest row that this click stream partition has in blocks, one call at a time.
// For another partition's row that has a human click, the value is nil. A block is a link ID divided by link.IDsPerBlock.
func (s *Store) LoadRollupBlocks(ctx context.Context, streamPartition int, blocks []uint64, visit func(linkID uint64, value []byte) error) error {
	scans := make([]latestRowScan, len(blocks))
	for i, block := range blocks {
		keyRange := table.KeyRange{Table: table.RollupBlocks, Partition: formatBlock(block * link.IDsPerBlock)}
		scans[i] = latestRowScan{keyRange: keyRange, linkCount: link.IDsPerBlock}
	}
	return s.scanLatestRows(ctx, streamPartition, scans, func(scanIndex int, row table.Row) error {
		return visit(blocks[scanIndex]*link.IDsPerBlock+parseBlockIndex(row.Key), row.Value)
	})
}

// ScanLatestRollups is LoadRollupBlocks for single series. It calls visit with an index in keys.
func (s *Store) ScanLatestRollups(ctx context.Context, streamPartition int, keys []SeriesKey, visit func(index int, value []byte) error) error {
	scans := make([]latestRowScan, len(keys))
	for i, key := range keys {
		scans[i] = latestRowScan{keyRange: key.getLatestRows(), linkCount: 1}
	}
	return s.scanLatestRows(ctx, streamPartition, scans, func(scanIndex int, row table.Row) error { return visit(scanIndex, row.Value) })
}

// scanLatestRows calls visit serially. It omits another stream partition's row unless that has a human click, and then omits its value.
func (s *Store) scanLatestRows(ctx context.Context, streamPartition int, scans []latestRowScan, visit func(scanIndex int, row table.Row) error) error {
	var mu sync.Mutex
	rowSuffix := "/" + strconv.Itoa(streamPartition)
	return s.runLatestRowScans(ctx, scans, maxLoadingLinks, func(scanIndex int, row table.Row) error {
		if !strings.HasSuffix(row.Key, rowSuffix) {
			if lifetime, err := rollup.DecodeLifetime(row.Value); lifetime.Clicks == 0 {
				return err
			}
			row.Value = nil
		}
		mu.Lock()
		defer mu.Unlock()
		return visit(scanIndex, row)
	})
}

// PutRollups writes rows with their stream position as the write timestamp,
// so that a replay, or a former consumer of the partition, cannot overwrite newer counts.
func (s *Store) PutRollups(ctx context.Context, streamPartition int, position int64, rows []RollupPut) error {
	writes, encoder := rollupWrites{puts: make([]table.Put, 0, len(rows))}, newRollupKeyEncoder(streamPartition)
	for _, row := range rows {
		writes.addPut(table.Put{Key: encoder.encodeKey(row.RollupKey), Value: row.Value, WriteTimestamp: position, ExpiresAt: row.ExpiresAt})
		if row.PurgeDay != 0 {
			writes.purgeRequests = append(writes.purgeRequests, purgeRequest{SeriesKey: row.SeriesKey, day: row.PurgeDay})
		}
	}
	return s.applyRollupWrites(ctx, writes)
}

// rollupWrites orders the rows of one write. A stored latest row implies that its previous day and its purge request are stored,
// and these are in other partitions, except for the day rows in Rollups.
type rollupWrites struct {
	purgeRequests []purgeRequest
	// idDayPuts are the rows of RollupDays, and puts are the others.
	idDayPuts, puts []table.Put
}

func (w *rollupWrites) addPut(put table.Put) {
	if put.Table == table.RollupDays {
		w.idDayPuts = append(w.idDayPuts, put)
	} else {
		w.puts = append(w.puts, put)
	}
}

func (s *Store) applyRollupWrites(ctx context.Context, writes rollupWrites) error {
	if err := s.putNonEmpty(ctx, append(writes.idDayPuts, s.encodePurgeRequests(writes.purgeRequests)...)); err != nil {
		return err
	}
	return s.putNonEmpty(ctx, writes.puts)
}

func (s *Store) putNonEmpty(ctx context.Context, puts []table.Put) error {
	if len(puts) == 0 {
		return nil
	}
	return s.tables.Put(ctx, puts...)
}

// encodeLifetimeTotal encodes latest without its day's statistics. The result is a latest row that has advanced to
// the next day and has no clicks there yet, so an aggregator adds a late click of latest.Day to that day's own row.
func encodeLifetimeTotal(latest *rollup.Rollup) []byte {
	// Concatenated protobuf messages decode as one. Day goes first because its tag is greater than that of Position,
	// which starts every other row: the result then supersedes latest at the same write timestamp (see table.Put).
	return slices.Concat(
		encodeMessage(&rollup.Rollup{Day: latest.Day + 1}),
		encodeMessage(&rollup.Rollup{
			Position: latest.Position, Lifetime: latest.Lifetime, ExpiryDay: latest.ExpiryDay,
			FirstClickTime: latest.FirstClickTime, LastClickOffset: latest.LastClickOffset, FirstClickDistance: latest.FirstClickDistance,
		}),
	)
}
