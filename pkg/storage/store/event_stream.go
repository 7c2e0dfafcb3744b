package store

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// memoryPerEventRowByte covers a row's value and its decoded columns.
const memoryPerEventRowByte = 6

// ErrCursorExpired reports that events after a cursor are past retention.
var ErrCursorExpired error = apperror.Gone.Errorf("events after the cursor are past retention; omit the cursor to start at the oldest retained event").
	WithCode("cursor_expired")

// streamReader reads one stream, from sequence to the head that it had when the reader was opened.
type streamReader struct {
	eventStream
	store                  *Store
	sequence, headSequence uint64
	// rows are loaded and not consumed. The first one contains sequence.
	rows []loadedEventRow
	// blocksPerLoad doubles with each load, because a block of changes may hold a single event.
	blocksPerLoad uint64
}

type loadedEventRow struct {
	*EventRow
	endSequence uint64
}

// openEventStreams returns a reader at the start of each stream of workspace.
func (s *Store) openEventStreams(ctx context.Context, workspace string) ([]*streamReader, error) {
	rows, err := s.tables.Scan(ctx, table.KeyRange{Table: table.Events, Partition: workspace, Limit: math.MaxInt32})
	if err != nil {
		return nil, err
	}
	readers := make([]*streamReader, len(rows))
	for i, row := range rows {
		number, err := strconv.ParseUint(row.Key, 10, 32)
		if err != nil {
			return nil, fmt.Errorf("decode the number of an event stream: %w", err)
		}
		head, err := decodeEventHead(row.Value)
		if err != nil {
			return nil, err
		}
		readers[i] = &streamReader{workspace: workspace, number: uint32(number), store: s, headSequence: head.NextSequence, blocksPerLoad: 1}
	}
	return readers, nil
}

func (r *streamReader) isAtHead() bool { return r.sequence >= r.headSequence }

// getNextMillis returns the time of the next event, which must be loaded.
func (r *streamReader) getNextMillis() int64 {
	return r.rows[0].Times[r.sequence-r.rows[0].FirstSequence]
}

// consumeEvent returns the next event, which must be loaded.
func (r *streamReader) consumeEvent() Event {
	row := r.rows[0]
	event := row.getEvent(int(r.sequence - row.FirstSequence))
	if r.sequence++; r.sequence == row.FirstSequence+uint64(len(row.Times)) {
		r.sequence, r.rows = row.endSequence, r.rows[1:]
	}
	return event
}

// loadRows loads at least the next event, and returns the memory of the rows. The reader must not be at its head.
func (r *streamReader) loadRows(ctx context.Context) (sizeBytes int, err error) {
	partitionEnd := (r.sequence/r.getPartitionSize() + 1) * r.getPartitionSize()
	endSequence := min(r.getBlockEnd(r.sequence)+(r.blocksPerLoad-1)*r.getBlockSize(), partitionEnd, r.headSequence)
	r.blocksPerLoad = min(2*r.blocksPerLoad, eventBlocksPerPartition/4)
	if r.rows, sizeBytes, err = r.scanRows(ctx, endSequence); err != nil {
		return 0, err
	}
	if len(r.rows) == 0 || r.rows[0].FirstSequence > r.sequence || r.rows[0].LoggedAt < int64(r.store.now().Add(-r.store.getEventTTL())) {
		return 0, ErrCursorExpired
	}
	if r.sequence-r.rows[0].FirstSequence >= uint64(len(r.rows[0].Times)) {
		return 0, apperror.Malformed.Errorf("the cursor has sequence number %d, which no event has", r.sequence).WithCode("invalid_cursor")
	}
	return sizeBytes, nil
}

// scanRows returns the retained rows that end after r.sequence, up to endSequence, which is the end of a block or the head.
//
// It follows the rows backwards from there, and so ignores those of a consumer that failed before it moved the head.
// After the click stream was recreated, such a row has other events than the published rows with the same numbers.
func (r *streamReader) scanRows(ctx context.Context, endSequence uint64) (rows []loadedEventRow, sizeBytes int, err error) {
	firstKey := r.newRowKey(r.sequence + 1)
	storedRows, err := r.store.tables.Scan(ctx, table.KeyRange{
		Table: table.Events, Partition: firstKey.Partition, From: firstKey.Row, To: formatEventSequence(endSequence + 1), Limit: math.MaxInt32,
	})
	if err != nil {
		return nil, 0, err
	}
	for _, stored := range slices.Backward(storedRows) {
		if stored.Key != formatEventSequence(endSequence) {
			continue
		}
		row, err := decodeEventRow(stored.Value)
		if err != nil {
			return nil, 0, err
		}
		rows, endSequence = append(rows, loadedEventRow{row, endSequence}), row.FirstSequence
		sizeBytes += memoryPerEventRowByte * len(stored.Value)
	}
	slices.Reverse(rows)
	return rows, sizeBytes, nil
}

// seekToTime moves to the first row that was logged at or after since, or else to the head.
// It is a binary search over the last rows of blocks, whose keys are known, so it reads no expired rows.
func (r *streamReader) seekToTime(ctx context.Context, since clock.Timestamp) error {
	blockSize := r.getBlockSize()
	lowBlock, highBlock := uint64(0), r.headSequence/blockSize
	for lowBlock < highBlock {
		block := (lowBlock + highBlock) / 2
		value, err := r.store.getRow(ctx, r.newRowKey((block+1)*blockSize))
		if err != nil {
			return err
		}
		var row EventRow
		if err := row.UnmarshalVTUnsafe(value); err != nil {
			return fmt.Errorf("decode a row of events: %w", err)
		}
		if row.LoggedAt < int64(since) {
			lowBlock = block + 1
		} else {
			highBlock = block
		}
	}
	if r.sequence = lowBlock * blockSize; r.isAtHead() {
		return nil
	}
	endSequence := min(r.sequence+blockSize, r.headSequence)
	rows, _, err := r.scanRows(ctx, endSequence)
	r.sequence = endSequence
	if index := slices.IndexFunc(rows, func(row loadedEventRow) bool { return row.LoggedAt >= int64(since) }); index >= 0 {
		r.sequence = rows[index].FirstSequence
	}
	return err
}
