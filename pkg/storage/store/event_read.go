package store

import (
	"container/heap"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

const (
	maxConcurrentStreamReads = 16
	// A page ends once it has examined maxExaminedEvents, or loaded maxEventPageBytes after the first rows of each stream.
	maxExaminedEvents = 100_000
	maxEventPageBytes = 4 << 20
)

// EventQuery selects a page of a workspace's events.
type EventQuery struct {
	Workspace string
	// Cursor is empty to start at the oldest retained event.
	Cursor string
	Limit  int
	// IsSelected is nil to select every event.
	IsSelected    func(*Event) bool
	ReserveMemory ReserveFunc
}

// LoggedEvent is an event with its stream and its sequence number, which identify it in its workspace.
type LoggedEvent struct {
	Event
	Stream   uint32
	Sequence uint64
}

// EventPage is the result of an EventQuery.
type EventPage struct {
	Events     []LoggedEvent
	NextCursor string
	HasMore    bool
}

// streamHeap orders readers by the time of their next event.
type streamHeap []*streamReader

func (h *streamHeap) Len() int           { return len(*h) }
func (h *streamHeap) Less(i, j int) bool { return (*h)[i].getNextMillis() < (*h)[j].getNextMillis() }
func (h *streamHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *streamHeap) Push(reader any)    { *h = append(*h, reader.(*streamReader)) }
func (h *streamHeap) Pop() any           { *h = (*h)[:len(*h)-1]; return nil }

// ReadEvents merges the streams of a workspace by time, which keeps a link's clicks in order when it moves to another partition.
// It returns ErrCursorExpired if an event after the cursor is past retention, and an error of kind Malformed for an invalid cursor.
func (s *Store) ReadEvents(ctx context.Context, query EventQuery) (page EventPage, err error) {
	readers, err := s.openEventCursor(ctx, query.Workspace, query.Cursor)
	if err != nil {
		return page, err
	}
	unread, sizeBytes, err := loadUnreadStreams(ctx, readers)
	if err != nil {
		return page, err
	}
	var unreadCount uint64
	for _, reader := range unread {
		unreadCount += reader.headSequence - reader.sequence
	}
	capacity := int(min(unreadCount, uint64(query.Limit)))
	if err := query.ReserveMemory(ctx, sizeBytes+capacity*eventSizeBytes); err != nil {
		return page, err
	}
	page.Events = make([]LoggedEvent, 0, capacity)
	heap.Init(&unread)
	for examinedCount, loadedBytes := 0, 0; len(unread) > 0 && len(page.Events) < query.Limit && examinedCount < maxExaminedEvents; examinedCount++ {
		reader, index := unread[0], len(page.Events)
		page.Events = append(page.Events, LoggedEvent{Stream: reader.number, Sequence: reader.sequence})
		if page.Events[index].Event = reader.consumeEvent(); query.IsSelected != nil && !query.IsSelected(&page.Events[index].Event) {
			page.Events = page.Events[:index]
		}
		if reader.isAtHead() {
			heap.Pop(&unread)
			continue
		}
		if len(reader.rows) == 0 {
			if len(page.Events) == query.Limit || loadedBytes > maxEventPageBytes {
				break
			}
			if sizeBytes, err = reader.loadRows(ctx); err != nil {
				return EventPage{}, err
			}
			if err := query.ReserveMemory(ctx, sizeBytes); err != nil {
				return EventPage{}, err
			}
			loadedBytes += sizeBytes
		}
		heap.Fix(&unread, 0)
	}
	page.NextCursor, page.HasMore = encodeReaderPositions(query.Workspace, readers), len(unread) > 0
	return page, nil
}

// RewindEventCursor moves cursorText back before the retained events that were logged at or after since. It moves no stream forward.
// An event is logged after it happens, so some earlier events may follow the result too.
func (s *Store) RewindEventCursor(ctx context.Context, workspace, cursorText string, since time.Time) (string, error) {
	cursor, err := decodeEventCursor(workspace, cursorText)
	if err != nil {
		return "", err
	}
	readers, err := s.openEventsAtTime(ctx, workspace, clock.FromTime(since))
	for _, reader := range readers {
		reader.sequence = min(reader.sequence, cursor[reader.number])
	}
	return encodeReaderPositions(workspace, readers), err
}

// GetEndCursor returns a cursor after every event that is in the log.
func (s *Store) GetEndCursor(ctx context.Context, workspace string) (string, error) {
	readers, err := s.openEventStreams(ctx, workspace)
	for _, reader := range readers {
		reader.sequence = reader.headSequence
	}
	return encodeReaderPositions(workspace, readers), err
}

// GetEventLag returns how long ago the oldest event after cursor was logged, or 0 if there is none. It fails as ReadEvents does.
func (s *Store) GetEventLag(ctx context.Context, workspace, cursor string) (lag time.Duration, err error) {
	readers, err := s.openEventCursor(ctx, workspace, cursor)
	if err != nil {
		return 0, err
	}
	unread, _, err := loadUnreadStreams(ctx, readers)
	for _, reader := range unread {
		lag = max(lag, s.now().Sub(clock.Timestamp(reader.rows[0].LoggedAt)))
	}
	return lag, err
}

func (s *Store) openEventsAtTime(ctx context.Context, workspace string, since clock.Timestamp) ([]*streamReader, error) {
	readers, err := s.openEventStreams(ctx, workspace)
	if err != nil {
		return nil, err
	}
	since = max(since, s.now().Add(-s.eventConfig.Retention), 1)
	return readers, runForEachStream(readers, func(index int) error { return readers[index].seekToTime(ctx, since) })
}

// openEventCursor returns a reader for each stream, at its position in cursorText.
func (s *Store) openEventCursor(ctx context.Context, workspace, cursorText string) ([]*streamReader, error) {
	if cursorText == "" {
		return s.openEventsAtTime(ctx, workspace, 0)
	}
	cursor, err := decodeEventCursor(workspace, cursorText)
	if err != nil {
		return nil, err
	}
	readers, err := s.openEventStreams(ctx, workspace)
	if err != nil {
		return nil, err
	}
	for _, reader := range readers {
		if reader.sequence = cursor[reader.number]; reader.sequence <= reader.headSequence {
			delete(cursor, reader.number)
		}
	}
	if len(cursor) > 0 {
		// New events would reuse the sequence numbers before the cursor, and be skipped.
		return nil, apperror.Gone.Errorf("the cursor is past the end of the event log, as after a restore; omit it to start at the oldest retained event").
			WithCode("cursor_expired")
	}
	return readers, nil
}

// loadUnreadStreams returns the readers that are not at their head, each with its next event loaded.
func loadUnreadStreams(ctx context.Context, readers []*streamReader) (unread streamHeap, totalBytes int, err error) {
	unread = slices.DeleteFunc(slices.Clone(readers), (*streamReader).isAtHead)
	sizes := make([]int, len(unread))
	err = runForEachStream(unread, func(index int) (err error) {
		sizes[index], err = unread[index].loadRows(ctx)
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	for _, sizeBytes := range sizes {
		totalBytes += sizeBytes
	}
	return unread, totalBytes, nil
}

func runForEachStream(readers []*streamReader, readStream func(index int) error) error {
	var group errgroup.Group
	group.SetLimit(maxConcurrentStreamReads)
	for index := range readers {
		group.Go(func() error { return readStream(index) })
	}
	return group.Wait()
}

func encodeReaderPositions(workspace string, readers []*streamReader) string {
	cursor := eventCursor{}
	for _, reader := range readers {
		if reader.sequence > 0 {
			cursor[reader.number] = reader.sequence
		}
	}
	return cursor.encodeCursor(workspace)
}
