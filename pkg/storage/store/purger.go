package store

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// A page of the purge queue ends after purgePageRows rows, or with the row that reaches purgePageLinks links.
	purgePageRows  = 250
	purgePageLinks = 1000
	// A day is processed purgeStartDelay after its start, by when no process with a slow clock still adds to it.
	purgeStartDelay = time.Hour
	// purgeWriteTimestamp exceeds every stream position and every time. No later link has the series key of a purged one.
	purgeWriteTimestamp = 1 << 62
)

func newPurgeCheckpointRowKey() table.Key { return newMetaRowKey("purge-checkpoint") }

// Purger removes the latest rollups and the max_clicks counters of the purged links in the purge queue.
// It is not safe for concurrent use, but several purgers may run at once.
type Purger struct {
	store *Store
	// checkpoint is nil until it has been loaded.
	checkpoint *rollup.PurgeCheckpoint
}

// NewPurger returns a purger that resumes from the stored checkpoint.
func (s *Store) NewPurger() *Purger { return &Purger{store: s} }

// PurgePage processes the next page that is due, and reports whether another may be.
func (p *Purger) PurgePage(ctx context.Context) (hasMore bool, err error) {
	s := p.store
	if p.checkpoint == nil {
		if p.checkpoint, err = s.getPurgeCheckpoint(ctx); err != nil {
			return false, err
		}
	}
	next, lastDueDay := p.checkpoint.CloneVT(), uint32(s.now().Add(-purgeStartDelay).Day())
	// A checkpoint after tomorrow was stored while the clock was ahead.
	if next.Day == 0 || next.Day > uint32(s.now().Day())+1 {
		next = &rollup.PurgeCheckpoint{Day: lastDueDay}
	}
	if next.Day > lastDueDay {
		return false, nil
	}
	for isEmpty := true; isEmpty && next.Shard < purgeShardCount; {
		if isEmpty, err = s.purgeShardPage(ctx, next); err != nil {
			return false, err
		}
	}
	if next.Shard == purgeShardCount {
		next = &rollup.PurgeCheckpoint{Day: next.Day + 1}
	}
	if err := s.tables.Put(ctx, table.Put{Key: newPurgeCheckpointRowKey(), Value: encodeMessage(next), WriteTimestamp: int64(s.nextTimestamp())}); err != nil {
		return false, err
	}
	p.checkpoint = next
	return next.Day <= lastDueDay, nil
}

func (s *Store) getPurgeCheckpoint(ctx context.Context) (*rollup.PurgeCheckpoint, error) {
	value, err := s.getRow(ctx, newPurgeCheckpointRowKey())
	if err != nil {
		return nil, err
	}
	checkpoint := new(rollup.PurgeCheckpoint)
	if err := checkpoint.UnmarshalVT(value); err != nil {
		return nil, fmt.Errorf("decode the purge checkpoint: %w", err)
	}
	return checkpoint, nil
}

// purgeShardPage processes the page at checkpoint, and advances checkpoint past it. It deletes a shard after its last page.
func (s *Store) purgeShardPage(ctx context.Context, checkpoint *rollup.PurgeCheckpoint) (isEmpty bool, err error) {
	partition := formatPurgePartition(clock.Day(checkpoint.Day), checkpoint.Shard)
	rows, err := s.tables.Scan(ctx, table.KeyRange{Table: table.PurgeQueue, Partition: partition, From: checkpoint.NextRow, Limit: purgePageRows})
	if err != nil {
		return false, err
	}
	var requests []purgeRequest
	rowCount := 0
	for ; rowCount < len(rows) && len(requests) < purgePageLinks; rowCount++ {
		if requests, err = appendPurgeRequests(requests, rows[rowCount].Value); err != nil {
			return false, err
		}
		checkpoint.NextRow = rows[rowCount].Key + "\x00"
	}
	if err := s.processPurgeRequests(ctx, requests); err != nil {
		return false, err
	}
	if rowCount < len(rows) || rowCount == purgePageRows {
		return false, nil
	}
	if isEmpty = checkpoint.NextRow == ""; !isEmpty {
		err = s.tables.DeleteRange(ctx, table.RangeDelete{Table: table.PurgeQueue, Partition: partition, WriteTimestamp: minWriteTimestamp})
	}
	checkpoint.Shard, checkpoint.NextRow = checkpoint.Shard+1, ""
	return isEmpty, err
}

// processPurgeRequests removes the rows of the links that are purged, and queues those again that will be.
func (s *Store) processPurgeRequests(ctx context.Context, requests []purgeRequest) error {
	slices.SortFunc(requests, func(a, b purgeRequest) int { return compareLinkIDs(a.SeriesKey, b.SeriesKey) })
	purged, pending, err := s.checkPurgeRequests(ctx, requests)
	if err != nil {
		return err
	}
	if len(purged) > 0 {
		if err := s.tables.DeleteRange(ctx, listPurgeDeletes(purged)...); err != nil {
			return err
		}
	}
	return s.putNonEmpty(ctx, s.encodePurgeRequests(pending))
}

// checkPurgeRequests returns the requests whose links are purged, and those whose links will be, with their current purge days.
// A link counts as purged only once its row is absent or replaced, so neither this process's clock nor its keys can make a live link seem so.
func (s *Store) checkPurgeRequests(ctx context.Context, requests []purgeRequest) (purged, pending []purgeRequest, err error) {
	rowKeys := make([]table.Key, len(requests))
	for i, request := range requests {
		if request.LinkID != 0 {
			rowKeys[i] = newIDRowKey(request.LinkID)
		} else {
			rowKeys[i] = newCodeRowKey(request.StatsKey.LinkKey())
		}
	}
	records, err := s.getRows(ctx, rowKeys)
	if err != nil {
		return nil, nil, err
	}
	for i, request := range requests {
		l, err := link.Decode(records[i])
		if err != nil {
			return nil, nil, err
		}
		if l == nil || request.LinkID == 0 && l.StatsKey() != request.StatsKey {
			purged = append(purged, request)
		} else if request.day = l.PurgeDay(); request.day != 0 {
			pending = append(pending, request)
		}
	}
	return purged, pending, nil
}

// listPurgeDeletes takes requests in ascending order of LinkID, and deletes the latest rows of consecutive IDs as one range.
// Day rows expire with the retention.
func listPurgeDeletes(requests []purgeRequest) (deletes []table.RangeDelete) {
	addDelete := func(r table.KeyRange) {
		deletes = append(deletes, table.RangeDelete{Table: r.Table, Partition: r.Partition, From: r.From, To: r.To, WriteTimestamp: purgeWriteTimestamp})
	}
	for i, request := range requests {
		if id := request.LinkID; i > 0 && id%link.IDsPerBlock != 0 && requests[i-1].LinkID != 0 && id-requests[i-1].LinkID <= 1 {
			deletes[len(deletes)-1].To = request.getLatestRows().To
		} else {
			addDelete(request.getLatestRows())
		}
	}
	for _, request := range requests {
		if request.hasCounter {
			addDelete(table.KeyRange{Table: table.ClickCounters, Partition: request.formatPartition()})
		}
	}
	return deletes
}
