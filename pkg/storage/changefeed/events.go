// Package changefeed delivers change events to what a process keeps in memory: its own changes directly,
// and those of other processes through a feed in the tables.
package changefeed

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

// LinkEvent announces a change of a link or a name claim. The change may not have committed yet, and may never.
type LinkEvent struct {
	RecordKey string
	// Version is the version that the record will have.
	Version int64
}

// MetadataEvent announces a change of a metadata record. The change may not have committed yet, and may never.
type MetadataEvent struct {
	Kind, ID string
	// ReplacedToken is the token of the record that the change replaces, or 0 if there is none.
	ReplacedToken uint64
	// IsConfirmation is set if the event is repeated after its compare-and-swap has returned, and before the change is acknowledged.
	IsConfirmation bool
}

// Events are the events of one or more changes.
type Events struct {
	Links    []LinkEvent
	Metadata []MetadataEvent
}

// LinkListener caches links. Its methods are called concurrently, and may receive an event more than once.
type LinkListener interface {
	HandleLinkEvents(events []LinkEvent)
	// HandleOwnLinkEvents receives this process's events after their compare-and-swap has returned, and before the change is acknowledged.
	HandleOwnLinkEvents(events []LinkEvent)
	// HandleNamesCreated is called after this process has created links with aliases or imported codes.
	HandleNamesCreated()
	// Reset reports that events that were published before historyStart may not have been delivered.
	Reset(historyStart clock.SteadyTime)
}

// MetadataListener holds a replica of the metadata. Its methods are called concurrently, and may receive an event more than once.
type MetadataListener interface {
	HandleMetadataEvents(events []MetadataEvent)
	// HandleOwnMetadataEvents is like LinkListener.HandleOwnLinkEvents. The listener itself retries a read that fails.
	HandleOwnMetadataEvents(ctx context.Context, events []MetadataEvent)
	// RefreshPendingRecords reads every record with a new event, and a bounded number of those whose change may still commit.
	RefreshPendingRecords(ctx context.Context) error
	// Reload reads every record, because events were not delivered.
	Reload(ctx context.Context) error
}

// Listeners are those of one process. They must be set before the first event.
type Listeners struct {
	Links    []LinkListener
	Metadata []MetadataListener
}

func (l *Listeners) dispatchEvents(events Events) {
	for _, listener := range l.Links {
		listener.HandleLinkEvents(events.Links)
	}
	for _, listener := range l.Metadata {
		listener.HandleMetadataEvents(events.Metadata)
	}
}

func (l *Listeners) dispatchOwnEvents(ctx context.Context, events Events) {
	for _, listener := range l.Links {
		listener.HandleOwnLinkEvents(events.Links)
	}
	for _, listener := range l.Metadata {
		listener.HandleOwnMetadataEvents(context.WithoutCancel(ctx), events.Metadata)
	}
}
