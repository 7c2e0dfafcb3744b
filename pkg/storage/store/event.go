package store

import (
	"fmt"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// A workspace's event log has one stream for its changes, and one for each partition of the click stream. A stream numbers its
// events from 0. A row holds consecutive events under the sequence number that follows them, and never crosses the end of a block.
// The heads of all streams share a partition, so polling an idle log is one read.
const (
	clicksPerEventBlock = 256
	// A change row always takes a whole block, so that concurrent writers compete for the same row key.
	changesPerEventBlock = maxLinksPerChunk
	// eventBlocksPerPartition bounds a partition at any rate of events.
	eventBlocksPerPartition = 128

	// defaultEventRetention applies until ConfigureEvents is called.
	defaultEventRetention = 7 * 24 * time.Hour
	maxEventGracePeriod   = time.Hour
)

// EventKind is the type of an event. The numbers are part of the stored format.
type EventKind uint32

// The kinds of event.
const (
	HumanClick      EventKind = 0
	FirstHumanClick EventKind = 1
	BotClick        EventKind = 2
	LinkUpdate      EventKind = 3
	LinkDeletion    EventKind = 4
	AbuseReport     EventKind = 5
)

// EventLink is the link of an event, as it was at that time.
type EventLink struct {
	SeriesKey
	Owner link.ClickOwner
}

func newEventLink(l *link.Link) EventLink {
	return EventLink{StatsKey: l.StatsKey(), LinkID: l.Id, Owner: l.ClickOwner()}
}

// Event is one entry of the log.
type Event struct {
	EventLink
	Kind       EventKind
	TimeMillis int64
	// These are set for a click.
	Country, Referrer, Device, Browser, System string
	// Version is set for an update or a deletion, and Reason for a report.
	Version int64
	Reason  string
}

// EventConfig is the configuration of the event log.
type EventConfig struct {
	Retention time.Duration
	// IsEnabled reports whether new events of a workspace are logged. If it is nil, all are.
	IsEnabled func(workspace string) bool
}

// ConfigureEvents must be called before the store is used concurrently.
func (s *Store) ConfigureEvents(config EventConfig) { s.eventConfig = config }

func (s *Store) areEventsEnabled(workspace string) bool {
	return s.eventConfig.IsEnabled == nil || s.eventConfig.IsEnabled(workspace)
}

// getEventTTL adds a grace period to the retention, so that a reader that starts at the oldest event can request its next page.
func (s *Store) getEventTTL() time.Duration {
	return s.eventConfig.Retention + min(s.eventConfig.Retention/10, maxEventGracePeriod)
}

// changeStreamNumber is the stream of updates, deletions and reports. Partition n of the click stream has stream n + 1.
const changeStreamNumber = 0

type eventStream struct {
	workspace string
	number    uint32
}

func (e eventStream) getBlockSize() uint64 {
	if e.number == changeStreamNumber {
		return changesPerEventBlock
	}
	return clicksPerEventBlock
}

// getBlockEnd returns the first sequence number after the block that contains sequence.
func (e eventStream) getBlockEnd(sequence uint64) uint64 {
	return (sequence/e.getBlockSize() + 1) * e.getBlockSize()
}

func (e eventStream) getPartitionSize() uint64 { return e.getBlockSize() * eventBlocksPerPartition }

func (e eventStream) newHeadKey() table.Key {
	return table.Key{Table: table.Events, Partition: e.workspace, Row: strconv.FormatUint(uint64(e.number), 10)}
}

// newRowKey returns the key of the row that ends before endSequence, which is positive.
func (e eventStream) newRowKey(endSequence uint64) table.Key {
	partition := fmt.Sprintf("%s/%d/%x", e.workspace, e.number, (endSequence-1)/e.getPartitionSize())
	return table.Key{Table: table.Events, Partition: partition, Row: formatEventSequence(endSequence)}
}

func formatEventSequence(sequence uint64) string { return fmt.Sprintf("%012x", sequence) }

func decodeEventHead(value []byte) (*EventHead, error) {
	head := new(EventHead)
	if err := head.UnmarshalVT(value); err != nil {
		return nil, fmt.Errorf("decode the head of an event stream: %w", err)
	}
	return head, nil
}

func (s *Store) getEventExpiry(loggedAt clock.Timestamp) time.Time {
	return loggedAt.Add(s.getEventTTL()).Time()
}
