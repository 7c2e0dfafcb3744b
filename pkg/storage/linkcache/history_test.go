package linkcache

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
)

func publishOtherEvents(c *Cache, eventCount int) {
	for i := range eventCount {
		c.HandleLinkEvents([]changefeed.LinkEvent{{RecordKey: fmt.Sprint("campaign", i), Version: 2}})
	}
}

func TestCampaignThatOverflowsTheExactHistoryKeepsOtherRemoteEntriesCurrent(t *testing.T) {
	f := newFixture()
	c, entry := f.newCache(), &Entry{readAt: f.clock.Now().Steady, version: 1}
	f.testClock.Advance(time.Second)
	const keyCount = 10_000
	publishOtherEvents(c, keyCount)
	currentCount := 0
	for i := range keyCount {
		if c.isCurrent(fmt.Sprint("campaign", i), entry) {
			t.Fatalf("version 1 of changed link %d is current", i)
		}
		if c.isCurrent(fmt.Sprint("other", i), entry) {
			currentCount++
		}
	}
	if len(c.history.changes) > keyCount/10 || currentCount < keyCount*9/10 {
		t.Errorf("%d events are exact and %d unchanged links are current, expected under 10%% and over 90%% of %d", len(c.history.changes), currentCount, keyCount)
	}
}

func TestLateCommitIsSeenAfterItsEventHasMovedToAFilter(t *testing.T) {
	f := newFixture()
	c := f.newCache()
	f.publishNextVersion(c)
	publishOtherEvents(c, c.history.maxChanges)
	f.testClock.Advance(time.Minute)
	f.assertLookup(t, c, linkKey, "v0", TableTier)
	f.version.Add(1)
	f.testClock.Advance(time.Second)
	f.assertLookup(t, c, linkKey, "v1", TableTier)
}

func TestHistoryNeverHidesAnEvent(t *testing.T) {
	random, history := rand.New(rand.NewPCG(5, 6)), newChangeHistory(8<<10)
	now, eventsByKey := clock.SteadyTime(1), map[string]change{}
	for range 20_000 {
		now = now.Add(time.Duration(random.IntN(3)) * time.Duration(random.IntN(3)) * time.Second)
		key := fmt.Sprint(random.IntN(5000))
		eventsByKey[key] = change{version: eventsByKey[key].version + 1, receivedAt: now}
		history.addEvent(changefeed.LinkEvent{RecordKey: key, Version: eventsByKey[key].version}, now, false)

		key = fmt.Sprint(random.IntN(5000))
		event, isChanged := eventsByKey[key]
		oldVersion := random.Int64N(event.version + 1)
		if latest, completeAfter := history.findChange(key, oldVersion-1); isChanged && latest.version < oldVersion && completeAfter < event.receivedAt {
			t.Fatalf("version %d of %s looks current after the event %+v", oldVersion-1, key, event)
		}
	}
}

func TestHistoryStaysWithinItsSizeForLongKeys(t *testing.T) {
	measureHeap := func() uint64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return stats.HeapAlloc
	}
	const maxBytes = 1 << 20
	startBytes, history := measureHeap(), newChangeHistory(maxBytes)
	for i := range 300_000 {
		history.addEvent(changefeed.LinkEvent{RecordKey: fmt.Sprintf("%0200d", i), Version: 2}, clock.SteadyTime(i+1), false)
	}
	if heapBytes := measureHeap(); heapBytes > startBytes+maxBytes*11/10 || len(history.filters) != maxFilterCount {
		t.Errorf("%d filters retain %d bytes, expected %d in at most %d", len(history.filters), heapBytes-startBytes, maxFilterCount, maxBytes)
	}
}
