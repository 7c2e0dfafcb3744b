package changefeed

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/batcher"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// A row that takes longer than maxPublishDelay to write, or whose change takes longer to commit, is published again.
	maxPublishDelay = 2 * time.Second
	publishTimeout  = 3 * maxPublishDelay
	maxCallsPerRow  = 20_000
)

// Publisher publishes the events of a change.
type Publisher interface {
	// PublishChange calls commit, and makes sure that every listener receives events, even if the process crashes during commit.
	// If it returns an error, commit may or may not have been called.
	PublishChange(ctx context.Context, events Events, commit func()) error
	// PublishNamesCreated tells this process's listeners of new aliases or imported codes. Other processes
	// need no event, because they cache "not found" only briefly.
	PublishNamesCreated()
}

// LocalPublisher is the Publisher of a process that has no peers. It writes nothing to the tables.
type LocalPublisher struct{ listeners *Listeners }

// NewLocalPublisher returns a publisher that delivers to listeners.
func NewLocalPublisher(listeners *Listeners) LocalPublisher { return LocalPublisher{listeners} }

// PublishChange implements Publisher.
func (p LocalPublisher) PublishChange(ctx context.Context, events Events, commit func()) error {
	commit()
	p.listeners.dispatchOwnEvents(ctx, events)
	return nil
}

// PublishNamesCreated implements Publisher.
func (p LocalPublisher) PublishNamesCreated() {
	for _, listener := range p.listeners.Links {
		listener.HandleNamesCreated()
	}
}

// FeedPublisher is the Publisher of a fleet's process. It also writes events to the feed, which Followers read.
type FeedPublisher struct {
	LocalPublisher
	tables table.Driver
	clock  *clock.Clock
	// rowWriter lets concurrent changes share a row. With 128 clients, every follower reads 37 times fewer rows, for 6% fewer edits per second.
	rowWriter *batcher.Batcher[Events, clock.SteadyTime]
}

// NewFeedPublisher returns a publisher that writes to tables and delivers to listeners.
func NewFeedPublisher(tables table.Driver, processClock *clock.Clock, listeners *Listeners) *FeedPublisher {
	p := &FeedPublisher{LocalPublisher: NewLocalPublisher(listeners), tables: tables, clock: processClock}
	p.rowWriter = batcher.NewSerial(maxCallsPerRow, p.writeRows)
	return p
}

// PublishChange implements Publisher.
func (p *FeedPublisher) PublishChange(ctx context.Context, events Events, commit func()) error {
	// Publish before commit: a crash between the two must not leave edges with an outdated entry.
	publishedAt, err := p.publishEvents(ctx, events)
	if err != nil {
		return err
	}
	commit()
	p.listeners.dispatchOwnEvents(ctx, events)
	// A confirmation lets a follower read a metadata record once, instead of at every poll until its change has committed.
	var repeated Events
	for _, event := range events.Metadata {
		event.IsConfirmation = true
		repeated.Metadata = append(repeated.Metadata, event)
	}
	// Edges assume that a commit closely follows its event when they decide whether an entry is older than their history.
	if p.clock.Now().Steady.Sub(publishedAt) > maxPublishDelay {
		repeated.Links = events.Links
	}
	if len(repeated.Links)+len(repeated.Metadata) > 0 {
		_, err = p.publishEvents(context.WithoutCancel(ctx), repeated)
	}
	return err
}

// publishEvents writes events to the feed, and returns the time at which the write started.
// It repeats a write that took longer than maxPublishDelay, because followers may have polled past its row.
func (p *FeedPublisher) publishEvents(ctx context.Context, events Events) (clock.SteadyTime, error) {
	ctx, cancel := context.WithTimeout(ctx, publishTimeout)
	defer cancel()
	for {
		publishedAt, err := p.rowWriter.Submit(ctx, events)
		if err != nil {
			return 0, fmt.Errorf("publish a change event: %w", err)
		}
		if p.clock.Now().Steady.Sub(publishedAt) <= maxPublishDelay {
			return publishedAt, nil
		}
	}
}

// writeRows writes a batch of events. After a step of the wall clock, it writes each row at every time that followers may be reading.
func (p *FeedPublisher) writeRows(ctx context.Context, batch []Events) ([]clock.SteadyTime, error) {
	// ctx has the tenant of the batch's first call, but every tenant's changes, blocks and key revocations wait for this write.
	ctx, cancel := context.WithTimeout(fairqueue.WithPriority(ctx), publishTimeout)
	defer cancel()
	values, err := encodeEvents(batch)
	if err != nil {
		return nil, err
	}
	now := p.clock.EstimateTime()
	// Cassandra drops an expired SSTable whole only if its write timestamps precede those of the others.
	writtenAt := slices.Max(now.WallTimes)
	var puts []table.Put
	for _, wallTime := range now.WallTimes {
		for i, value := range values {
			rowKey := generateRowKey(wallTime + clock.Timestamp(i))
			puts = append(puts, table.Put{Key: rowKey, Value: value, WriteTimestamp: int64(writtenAt), ExpiresAt: writtenAt.Add(rowRetention).Time()})
		}
	}
	return slices.Repeat([]clock.SteadyTime{now.Steady}, len(batch)), p.tables.Put(ctx, puts...)
}
