package store

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// evictedProducerTTL covers the retention of a handover, and then a week in the click stream.
const evictedProducerTTL = (handoverRetentionDays + 8) * 24 * time.Hour

func formatProducerPartition(streamPartition int, producer uint64) string {
	return fmt.Sprintf("producer/%d/%016x", streamPartition, producer)
}

// PutEvictedSequence records the last sequence number of a producer that the duplicate filter evicts at position.
func (s *Store) PutEvictedSequence(ctx context.Context, streamPartition int, position int64, producer, sequence uint64) error {
	return s.tables.Put(ctx, table.Put{
		Key:   table.Key{Table: table.ClickLog, Partition: formatProducerPartition(streamPartition, producer), Row: formatOffset(position)},
		Value: strconv.AppendUint(nil, sequence, 10), WriteTimestamp: minWriteTimestamp, ExpiresAt: s.now().Time().Add(evictedProducerTTL),
	})
}

// GetEvictedSequence returns the sequence number of producer's last eviction before position, or 0 if there is none.
// It ignores later evictions, so a replay gets the same result as the consumer that wrote them.
func (s *Store) GetEvictedSequence(ctx context.Context, streamPartition int, position int64, producer uint64) (uint64, error) {
	rows, err := s.tables.Scan(ctx, table.KeyRange{
		Table: table.ClickLog, Partition: formatProducerPartition(streamPartition, producer), To: formatOffset(position), Reverse: true, Limit: 1,
	})
	if len(rows) == 0 {
		return 0, err
	}
	sequence, err := strconv.ParseUint(string(rows[0].Value), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("decode the sequence number of producer %016x: %w", producer, err)
	}
	return sequence, nil
}
