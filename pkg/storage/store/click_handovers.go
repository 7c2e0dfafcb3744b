package store

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// handoverRetentionDays is for how many days after its own a handover can be delivered.
const handoverRetentionDays = 7

// Handover describes the click batches that a process stored at shutdown, because it could not send them.
// The handovers of one day share a partition. A delivered one is overwritten instead of deleted, and rows expire
// only after their day is no longer polled, so a poll reads no tombstones.
type Handover struct {
	Day clock.Day
	ID  string
	// BufferIndexes has the partition buffer of each segment, in the order of delivery. A segment is a click log.
	BufferIndexes []int
}

// FormatSegmentName returns the name of the click log that holds the segment at index.
func (h Handover) FormatSegmentName(index int) string {
	return "segment/" + h.ID + "/" + strconv.Itoa(index)
}

// SegmentExpiry returns when the segments of h expire if they are not delivered.
func (h Handover) SegmentExpiry() time.Time {
	return (h.Day + handoverRetentionDays + 1).Start().Time()
}

func formatHandoverPartition(day clock.Day) string { return "handovers/" + strconv.Itoa(int(day)) }

// PutHandover makes h available for delivery. The writes of its segments must have returned.
func (s *Store) PutHandover(ctx context.Context, h Handover) error {
	return s.putHandoverRow(ctx, h, minWriteTimestamp)
}

// CompleteHandover records that h has been delivered. A delayed PutHandover cannot undo that.
func (s *Store) CompleteHandover(ctx context.Context, h Handover) error {
	h.BufferIndexes = nil
	return s.putHandoverRow(ctx, h, minWriteTimestamp+1)
}

func (s *Store) putHandoverRow(ctx context.Context, h Handover, writeTimestamp int64) error {
	value, err := json.Marshal(h.BufferIndexes)
	if err != nil {
		return err
	}
	return s.tables.Put(ctx, table.Put{
		Key:   table.Key{Table: table.ClickLog, Partition: formatHandoverPartition(h.Day), Row: h.ID},
		Value: value, WriteTimestamp: writeTimestamp, ExpiresAt: h.SegmentExpiry().Add(24 * time.Hour),
	})
}

// ListPendingHandovers returns the handovers that are neither complete nor expired.
func (s *Store) ListPendingHandovers(ctx context.Context) ([]Handover, error) {
	var pending []Handover
	for today, age := s.now().Day(), clock.Day(0); age <= min(handoverRetentionDays, today); age++ {
		keyRange := table.KeyRange{Table: table.ClickLog, Partition: formatHandoverPartition(today - age)}
		err := table.ScanAll(ctx, s.tables, keyRange, func(row table.Row) error {
			h := Handover{Day: today - age, ID: row.Key}
			if err := json.Unmarshal(row.Value, &h.BufferIndexes); err != nil {
				return fmt.Errorf("decode handover %s: %w", h.ID, err)
			}
			if len(h.BufferIndexes) > 0 {
				pending = append(pending, h)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
	}
	return pending, nil
}
