package store

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/klauspost/compress/snappy"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// A click log is one partition of table.ClickLog, with a row for each encoded click batch. A row's value never changes
// while it exists, so all rows have minWriteTimestamp, and no step of the clock can protect one from deletion.

// ClickLogRange selects the batches of a click log from offset From, inclusive, to offset To, exclusive.
type ClickLogRange struct {
	LogName  string
	From, To int64
}

// LoggedBatch is an encoded click batch and its offset in a click log.
type LoggedBatch struct {
	Offset int64
	Value  []byte
}

// formatOffset returns a row key that sorts like offset, which must not be negative.
func formatOffset(offset int64) string { return fmt.Sprintf("%016x", offset) }

// PutClickBatches atomically writes batches at consecutive offsets. If expiresAt is zero, they stay until they are deleted.
func (s *Store) PutClickBatches(ctx context.Context, logName string, firstOffset int64, batches [][]byte, expiresAt time.Time) error {
	puts := make([]table.Put, len(batches))
	for i, batch := range batches {
		// Distinct User-Agents share most of their text. Compression keeps them from filling the memtables.
		puts[i] = table.Put{
			Key:   table.Key{Table: table.ClickLog, Partition: logName, Row: formatOffset(firstOffset + int64(i))},
			Value: snappy.Encode(nil, batch), WriteTimestamp: minWriteTimestamp, ExpiresAt: expiresAt,
		}
	}
	return s.tables.Put(ctx, puts...)
}

// ListClickBatches returns the first limit batches of logRange, in the order of their offsets.
func (s *Store) ListClickBatches(ctx context.Context, logRange ClickLogRange, limit int) ([]LoggedBatch, error) {
	rows, err := s.tables.Scan(ctx, table.KeyRange{
		Table: table.ClickLog, Partition: logRange.LogName, From: formatOffset(logRange.From), To: formatOffset(logRange.To), Limit: limit,
	})
	if err != nil {
		return nil, err
	}
	batches := make([]LoggedBatch, len(rows))
	for i, row := range rows {
		if batches[i].Offset, err = strconv.ParseInt(row.Key, 16, 64); err != nil {
			return nil, fmt.Errorf("decode an offset of click log %s: %w", logRange.LogName, err)
		}
		if batches[i].Value, err = snappy.Decode(nil, row.Value); err != nil {
			return nil, fmt.Errorf("decode offset %d of click log %s: %w", batches[i].Offset, logRange.LogName, err)
		}
	}
	return batches, nil
}

// DeleteClickBatches deletes the batches of logRange. After an error any of them may have been deleted.
func (s *Store) DeleteClickBatches(ctx context.Context, logRange ClickLogRange) error {
	return s.tables.DeleteRange(ctx, table.RangeDelete{
		Table: table.ClickLog, Partition: logRange.LogName, From: formatOffset(logRange.From), To: formatOffset(logRange.To), WriteTimestamp: minWriteTimestamp,
	})
}
