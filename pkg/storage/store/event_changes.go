package store

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/batcher"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	changeAppendTimeout = 10 * time.Second
	// Every writer of a workspace competes for the next row, so conflicts are more common than for a link.
	maxChangeAppendAttempts = 16 * maxCASAttempts
	// maxCachedChangeAppenders bounds Store.changeAppenders. Two appenders of one workspace only cause conflicts.
	maxCachedChangeAppenders = 10_000
)

// changeAppender lets a workspace's concurrent changes share a row, and so one compare-and-swap.
type changeAppender = batcher.Batcher[[]Event, struct{}]

func newChangeEvent(current, edited *link.Link) Event {
	event := Event{EventLink: newEventLink(edited), Kind: LinkUpdate, TimeMillis: edited.UpdatedAt / 1000, Version: edited.Version}
	if edited.Deleted {
		// A tombstone has no tags, but a reader that filters by tag needs the event.
		event.EventLink, event.Kind = newEventLink(current), LinkDeletion
	}
	return event
}

// logLinkChanges appends an event for each link that was replaced. If that fails it sets Err, so that no acknowledged change lacks its event.
func (s *Store) logLinkChanges(ctx context.Context, links []StoredLink) {
	indexesByWorkspace := map[string][]int{}
	for index, stored := range links {
		if stored.Err == nil {
			indexesByWorkspace[stored.Link.Workspace] = append(indexesByWorkspace[stored.Link.Workspace], index)
		}
	}
	for workspace, indexes := range indexesByWorkspace {
		events := make([]Event, len(indexes))
		for i, index := range indexes {
			events[i] = newChangeEvent(links[index].row.link, links[index].Link)
		}
		// Whatever the cause, the client must not conclude that the links are unchanged.
		err := apperror.MarkUnavailable(s.appendChanges(ctx, workspace, events))
		for _, index := range indexes {
			links[index].Err = err
		}
	}
}

// appendChanges ignores the cancellation of ctx, because the changes are already stored.
func (s *Store) appendChanges(ctx context.Context, workspace string, events []Event) error {
	if workspace == "" || !s.areEventsEnabled(workspace) {
		return nil
	}
	appender, _ := s.changeAppenders.ComputeIfAbsent(workspace, func() (*changeAppender, bool) {
		stream := eventStream{workspace: workspace, number: changeStreamNumber}
		return batcher.NewSerial(changesPerEventBlock, func(ctx context.Context, eventLists [][]Event) ([]struct{}, error) {
			ctx, cancel := context.WithTimeout(ctx, changeAppendTimeout)
			defer cancel()
			return make([]struct{}, len(eventLists)), s.writeChangeRows(ctx, stream, slices.Concat(eventLists...))
		}), false
	})
	_, err := appender.Submit(context.WithoutCancel(ctx), events)
	if errors.Is(err, table.ErrCorrupt) {
		// No retry would succeed, and the owner must still be able to change its links.
		return nil
	}
	return err
}

// writeChangeRows inserts rows at the first free keys after the head, and then moves the head.
// That also publishes the rows of a writer that failed between those two steps.
func (s *Store) writeChangeRows(ctx context.Context, stream eventStream, events []Event) error {
	var encoder eventRowEncoder
	var nextSequence uint64
	for rowEvents := range slices.Chunk(events, changesPerEventBlock) {
		err := retryOnConflict(maxChangeAppendAttempts, func() (hasConflict bool, err error) {
			head, err := s.getEventHead(ctx, stream)
			if err != nil {
				return false, err
			}
			firstSequence, loggedAt := max(nextSequence, head.NextSequence), s.nextTimestamp()
			nextSequence = stream.getBlockEnd(firstSequence)
			result := s.compareAndSwap(ctx, table.CAS{
				Key: stream.newRowKey(nextSequence), NewValue: encoder.encodeRow(firstSequence, loggedAt, rowEvents), ExpiresAt: s.getEventExpiry(loggedAt),
			})[0]
			return !result.Applied, result.Err
		})
		if err != nil {
			return err
		}
	}
	head := table.Put{Key: stream.newHeadKey(), Value: encodeMessage(&EventHead{NextSequence: nextSequence}), WriteTimestamp: int64(nextSequence)}
	return s.tables.Put(ctx, head)
}

func (s *Store) getEventHead(ctx context.Context, stream eventStream) (*EventHead, error) {
	value, err := s.getRow(ctx, stream.newHeadKey())
	if err != nil {
		return nil, err
	}
	return decodeEventHead(value)
}
