package changefeed

import (
	"context"
	"fmt"
	"log/slog"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// readCounter counts the bytes of the values that it returns.
type readCounter struct {
	table.Driver
	byteCount int
}

func (r *readCounter) Scan(ctx context.Context, keyRange table.KeyRange) ([]table.Row, error) {
	rows, err := r.Driver.Scan(ctx, keyRange)
	for _, row := range rows {
		r.byteCount += len(row.Value)
	}
	return rows, err
}

func (r *readCounter) Get(ctx context.Context, keys ...table.Key) ([][]byte, error) {
	values, err := r.Driver.Get(ctx, keys...)
	for _, value := range values {
		r.byteCount += len(value)
	}
	return values, err
}

type eventCounter struct {
	LinkListener
	eventCount int
}

func (c *eventCounter) HandleLinkEvents(events []LinkEvent) { c.eventCount += len(events) }

func (c *eventCounter) Reset(clock.SteadyTime) {}

func TestPollReadsALateRowButNotTheLargeRowsThatItHasDelivered(t *testing.T) {
	testClock, listener := tabletest.NewClock(), new(eventCounter)
	tables := &readCounter{Driver: tabletest.OpenInMemory(t, testClock.Now)}
	follower := NewFollower(tables, testClock.NewProcessClock(), &Listeners{Links: []LinkListener{listener}}, slog.New(slog.DiscardHandler))
	lateRowKey, events := generateRowKey(clock.FromTime(testClock.Now())), make([]LinkEvent, 5000)
	for i := range events {
		events[i] = LinkEvent{RecordKey: fmt.Sprint("campaign", i), Version: 2}
	}
	testClock.Advance(time.Second)
	if err := NewFeedPublisher(tables, testClock.NewProcessClock(), new(Listeners)).PublishChange(t.Context(), Events{Links: events}, func() {}); err != nil {
		t.Fatal(err)
	}
	if err := follower.PollFeed(t.Context()); err != nil {
		t.Fatal(err)
	}
	values, err := encodeEvents([]Events{{Links: []LinkEvent{{RecordKey: "late", Version: 2}}}})
	if err != nil {
		t.Fatal(err)
	}
	if err := tables.Put(t.Context(), table.Put{Key: lateRowKey, Value: values[0], WriteTimestamp: 1}); err != nil {
		t.Fatal(err)
	}
	tables.byteCount = 0
	if err := follower.PollFeed(t.Context()); err != nil || listener.eventCount != len(events)+1 || tables.byteCount != len(values[0]) {
		t.Errorf("%d events were delivered and the poll read %d bytes, expected %d and %d; error = %v", listener.eventCount, tables.byteCount, len(events)+1, len(values[0]), err)
	}
}
