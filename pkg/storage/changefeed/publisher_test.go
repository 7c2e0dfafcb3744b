package changefeed

import (
	"context"
	fmt "fmt"
	"slices"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func TestSlowPublishAndSlowCommitArePublishedAgain(t *testing.T) {
	for _, slowStep := range []string{"publish", "commit"} {
		testClock, hasStalled := tabletest.NewClock(), false
		stallOnce := func(step string) {
			if step == slowStep && !hasStalled {
				hasStalled = true
				testClock.Advance(15 * time.Second)
			}
		}
		tables := tabletest.OpenInMemory(t, testClock.Now)
		publisher := NewFeedPublisher(tabletest.FaultyDriver{Driver: tables, NextFault: func(bool) tabletest.Fault {
			stallOnce("publish")
			return tabletest.NoFault
		}}, testClock.NewProcessClock(), new(Listeners))
		event := LinkEvent{RecordKey: "menu", Version: 2}
		if err := publisher.PublishChange(t.Context(), Events{Links: []LinkEvent{event}}, func() { stallOnce("commit") }); err != nil {
			t.Fatal(err)
		}
		from := clock.FromTime(testClock.Now()).Add(-maxPublishDelay)
		rows, err := tables.Scan(t.Context(), table.KeyRange{Table: table.Changes, Partition: formatPartition(from), From: formatRowPrefix(from), Limit: 10})
		if err != nil || len(rows) != 1 {
			t.Fatalf("slow %s: %d rows within maxPublishDelay, expected 1; error = %v", slowStep, len(rows), err)
		}
		if events, err := decodeEvents(rows[0].Value); err != nil || len(events.Links) != 1 || events.Links[0] != event {
			t.Errorf("slow %s: events = %v, expected %v; error = %v", slowStep, events, event, err)
		}
	}
}

func TestLargeChangeIsSplitIntoBoundedRowsWithRealWriteTimestamps(t *testing.T) {
	testClock := tabletest.NewClock()
	tables := &putRecorder{Driver: tabletest.OpenInMemory(t, testClock.Now)}
	startMicros, expected := testClock.Now().UnixMicro(), make([]LinkEvent, 5000)
	for i := range expected {
		expected[i] = LinkEvent{RecordKey: fmt.Sprintf("%0100d", i), Version: 2}
	}
	if err := NewFeedPublisher(tables, testClock.NewProcessClock(), new(Listeners)).PublishChange(t.Context(), Events{Links: expected}, func() {}); err != nil {
		t.Fatal(err)
	}
	var actual []LinkEvent
	for _, put := range tables.puts {
		events, err := decodeEvents(put.Value)
		if err != nil || len(put.Value) > 2*maxRowBytes || put.WriteTimestamp < startMicros {
			t.Errorf("a row has %d bytes and the write timestamp %d, expected about %d and at least %d; error = %v", len(put.Value), put.WriteTimestamp, maxRowBytes, startMicros, err)
		}
		actual = append(actual, events.Links...)
	}
	if !slices.Equal(actual, expected) {
		t.Errorf("the rows have %d events, expected the %d that were published", len(actual), len(expected))
	}
}

func TestFeedWriteDoesNotWaitInItsTenantsQueue(t *testing.T) {
	testClock := tabletest.NewClock()
	tables := &putRecorder{Driver: tabletest.OpenInMemory(t, testClock.Now)}
	ctx, events := fairqueue.WithTenant(t.Context(), "acme"), Events{Links: []LinkEvent{{RecordKey: "menu", Version: 2}}}
	if err := NewFeedPublisher(tables, testClock.NewProcessClock(), new(Listeners)).PublishChange(ctx, events, func() {}); err != nil {
		t.Fatal(err)
	}
	if !tables.lastPutHasPriority {
		t.Error("the context of the feed's Put has no priority")
	}
}

type putRecorder struct {
	table.Driver
	puts               []table.Put
	lastPutHasPriority bool
}

func (r *putRecorder) Put(ctx context.Context, puts ...table.Put) error {
	r.puts, r.lastPutHasPriority = append(r.puts, puts...), fairqueue.HasPriority(ctx)
	return r.Driver.Put(ctx, puts...)
}
