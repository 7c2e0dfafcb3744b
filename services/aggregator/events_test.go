package aggregator

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// eventPoller reads the log of the workspace "w".
type eventPoller struct {
	cursor string
	events []store.LoggedEvent
}

func (p *eventPoller) pollToEnd(t *testing.T, s *store.Store) {
	t.Helper()
	for hasMore := true; hasMore; {
		page, err := s.ReadEvents(t.Context(), store.EventQuery{
			Workspace: "w", Cursor: p.cursor, Limit: 500, ReserveMemory: func(context.Context, int) error { return nil },
		})
		requireNoError(t, err)
		p.events, p.cursor, hasMore = append(p.events, page.Events...), page.NextCursor, page.HasMore
	}
}

func TestAnyMixOfFaultsGivesAPollerTheEventsOfOneCleanPass(t *testing.T) {
	for seed := range uint64(8) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random, tables := rand.New(rand.NewPCG(seed, 2)), tabletest.OpenInMemory(t, nil)
			reference, healthy := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64), newTestAggregator(t, tables, 64)
			var actual, expected eventPoller
			faulty := newTestAggregator(t, tabletest.FaultyDriver{Driver: tables, NextFault: func(isWrite bool) tabletest.Fault {
				if !isWrite {
					return tabletest.NoFault
				}
				// The poller sees the state between any two writes.
				actual.pollToEnd(t, healthy.store)
				return tabletest.Fault(max(0, random.IntN(20)-15))
			}}, int(seed%2))
			faulty.config.CanAddPartitions = seed >= 4
			var humanClickCount int64
			// The second iteration is a recreated topic.
			for range 2 {
				messages, count := encodeRandomBatches(random, 30)
				humanClickCount += count
				consumeToEnd(t, reference, &fakePartition{messages: messages})
				withDuplicates := new(fakePartition)
				for i, message := range messages {
					withDuplicates.messages = append(withDuplicates.messages, message, messages[random.IntN(i+1)])
				}
				interleaveConsumers(t.Context(), random, faulty, withDuplicates)
				consumeToEnd(t, healthy, withDuplicates)
			}
			actual.pollToEnd(t, healthy.store)
			expected.pollToEnd(t, reference.store)
			if !slices.Equal(actual.events, expected.events) {
				t.Errorf("the %d events differ from the %d of a run without faults", len(actual.events), len(expected.events))
			}
			assertFirstClicks(t, actual.events, humanClickCount)
		})
	}
}

// assertFirstClicks checks that exactly the first human click of each link is marked.
func assertFirstClicks(t *testing.T, events []store.LoggedEvent, expectedHumanCount int64) {
	t.Helper()
	isClicked, humanCount := map[store.SeriesKey]bool{}, int64(0)
	for _, event := range events {
		if event.Kind == store.BotClick {
			continue
		}
		if (event.Kind == store.FirstHumanClick) == isClicked[event.SeriesKey] {
			t.Fatalf("%+v has the wrong kind; the link has an earlier human click: %t", event, isClicked[event.SeriesKey])
		}
		isClicked[event.SeriesKey], humanCount = true, humanCount+1
	}
	if humanCount != expectedHumanCount {
		t.Errorf("the log has %d human clicks, expected %d", humanCount, expectedHumanCount)
	}
}

func TestEventIsReadableWithItsBreakdownsBeforeTheRollupsAreFlushed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64)
		stream := openStoredLog(t, a)
		a.source = stream
		ctx, cancel := context.WithCancel(t.Context())
		runErr := make(chan error)
		go func() { runErr <- a.Run(ctx) }()
		var poller eventPoller
		for sequence := range 10 {
			clickTime := time.Now()
			requireNoError(t, stream.Send(t.Context(), 0, [][]byte{encodeCampaignBatch(uint64(sequence+1), clickTime, 0, 1)}))
			time.Sleep(2 * eventFlushInterval)
			poller.pollToEnd(t, a.store)
			expected := store.Event{
				StatsKey: "c0", LinkID: 1000, Owner: "w\nt", Kind: store.EventKind(max(0, 1-sequence)), TimeMillis: clickTime.UnixMilli(),
				Country: "IN", Referrer: "referrer.example", Device: "desktop", Browser: "firefox", System: "linux",
			}
			if len(poller.events) != sequence+1 || poller.events[sequence].Event != expected {
				t.Errorf("the events are %+v, expected %d that end with %+v", poller.events, sequence+1, expected)
			}
		}
		cancel()
		requireNoError(t, <-runErr)
	})
}
