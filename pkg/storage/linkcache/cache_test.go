package linkcache

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

const linkKey, unknownKey = "menu", "unknown"

// fixture is a store with one link, and a remote cache that keeps the first value of each key.
type fixture struct {
	testClock          *tabletest.Clock
	clock              *clock.Clock
	version, readCount atomic.Int64
	isDown             atomic.Bool
	remoteValues       sync.Map
	// beforeReadReturns runs after a read has seen the link.
	beforeReadReturns func()
}

func newFixture() *fixture {
	testClock := tabletest.NewClock()
	return &fixture{testClock: testClock, clock: testClock.NewProcessClock()}
}

func (f *fixture) GetRecord(_ context.Context, key string) ([]byte, bool, error) {
	if f.readCount.Add(1); f.isDown.Load() {
		return nil, false, tabletest.ErrInjected
	}
	record, _ := (&link.Link{Code: linkKey, Target: fmt.Sprint("v", f.version.Load()), Version: f.version.Load()}).MarshalVT()
	if f.beforeReadReturns != nil {
		f.beforeReadReturns()
	}
	if key != linkKey {
		return nil, true, nil
	}
	return record, false, nil
}

func (f *fixture) Get(_ context.Context, key string) ([]byte, error) {
	value, _ := f.remoteValues.Load(key)
	data, _ := value.([]byte)
	return data, nil
}

func (f *fixture) Set(key string, value []byte) { f.remoteValues.LoadOrStore(key, value) }

func (f *fixture) newCache() *Cache {
	return New(1<<20, Dependencies{Store: f, Remote: f, ChangeFeed: changefeed.NoPeers{}, Clock: f.clock, Logger: slog.New(slog.DiscardHandler)})
}

func (f *fixture) publishNextVersion(c *Cache) {
	c.HandleLinkEvents([]changefeed.LinkEvent{{RecordKey: linkKey, Version: f.version.Load() + 1}})
}

func (f *fixture) assertLookup(t *testing.T, c *Cache, key, expected string, expectedTier Tier) {
	t.Helper()
	entry, tier, err := c.Get(t.Context(), key, f.clock.Now().Steady)
	actual := "not found"
	if err != nil {
		actual = "error"
	} else if entry != nil {
		actual = entry.Target
	}
	if actual != expected || tier != expectedTier {
		t.Fatalf("Get(%q) = %s from tier %d, expected %s from tier %d", key, actual, tier, expected, expectedTier)
	}
}

func TestLookupUsesTheNearestTierThatHasTheKey(t *testing.T) {
	f := newFixture()
	first, second := f.newCache(), f.newCache()
	f.assertLookup(t, first, linkKey, "v0", TableTier)
	f.assertLookup(t, first, linkKey, "v0", LocalTier)
	f.assertLookup(t, second, linkKey, "v0", RemoteTier)
	f.assertLookup(t, first, unknownKey, "not found", TableTier)
	f.assertLookup(t, first, unknownKey, "not found", LocalTier)
	f.testClock.Advance(600 * time.Millisecond)
	f.assertLookup(t, first, unknownKey, "not found", TableTier)
}

func TestConcurrentLookupsShareOneRead(t *testing.T) {
	f, release := newFixture(), make(chan struct{})
	f.beforeReadReturns = func() { <-release }
	c := f.newCache()
	var group sync.WaitGroup
	var startedCount atomic.Int64
	for range 50 {
		group.Go(func() {
			if startedCount.Add(1) == 50 {
				close(release)
			}
			_, _, _ = c.Get(t.Context(), linkKey, f.clock.Now().Steady)
		})
	}
	if group.Wait(); f.readCount.Load() != 1 {
		t.Errorf("read count = %d, expected 1", f.readCount.Load())
	}
}

// The event arrives, an edge reads the old version, and the change commits. The old version must not reach the remote cache.
func TestEntryReadBetweenEventAndCommitHasAShortTTL(t *testing.T) {
	f := newFixture()
	first, second := f.newCache(), f.newCache()
	f.publishNextVersion(first)
	f.publishNextVersion(second)
	f.testClock.Advance(time.Second)
	f.assertLookup(t, first, linkKey, "v0", TableTier)
	f.version.Add(1)
	f.testClock.Advance(501 * time.Millisecond)
	f.assertLookup(t, first, linkKey, "v1", TableTier)
	f.assertLookup(t, second, linkKey, "v1", RemoteTier)

	f.testClock.Advance(time.Minute)
	f.assertLookup(t, first, linkKey, "v1", LocalTier)
	f.testClock.Advance(2 * time.Hour)
	f.assertLookup(t, f.newCache(), linkKey, "v1", TableTier)
}

// A read sees the old version, the same process commits and acknowledges a change, and only then does the read return.
func TestOwnChangeIsVisibleImmediatelyDespiteAReadInFlight(t *testing.T) {
	f := newFixture()
	c := f.newCache()
	f.beforeReadReturns = func() {
		f.beforeReadReturns = nil
		c.HandleOwnLinkEvents([]changefeed.LinkEvent{{RecordKey: linkKey, Version: f.version.Add(1)}})
	}
	f.assertLookup(t, c, linkKey, "v0", TableTier)
	f.assertLookup(t, c, linkKey, "v1", TableTier)
}

func TestRemoteEntryOlderThanAnEvictedEventIsIgnored(t *testing.T) {
	// The event moves to a filter in the first case, and is dropped with that filter in the second.
	for _, otherEventCount := range []int{1000, 50_000} {
		f := newFixture()
		f.assertLookup(t, f.newCache(), linkKey, "v0", TableTier)
		c := f.newCache()
		f.publishNextVersion(c)
		f.version.Add(1)
		f.testClock.Advance(time.Second)
		publishOtherEvents(c, otherEventCount)
		f.assertLookup(t, c, linkKey, "v1", TableTier)
		if len(c.history.changes) != c.history.maxChanges {
			t.Errorf("len(changes) = %d, expected %d", len(c.history.changes), c.history.maxChanges)
		}
	}
}

func TestOutageServesExpiredEntriesButNoOutdatedOneAndIsNotCached(t *testing.T) {
	f := newFixture()
	c, notified := f.newCache(), f.newCache()
	f.assertLookup(t, c, linkKey, "v0", TableTier)
	f.assertLookup(t, notified, linkKey, "v0", RemoteTier)
	f.testClock.Advance(2 * time.Hour)
	f.publishNextVersion(notified)
	f.isDown.Store(true)
	f.assertLookup(t, c, linkKey, "v0", StaleTier)
	f.assertLookup(t, notified, linkKey, "error", TableTier)
	f.assertLookup(t, c, unknownKey, "error", TableTier)
	f.isDown.Store(false)
	f.assertLookup(t, c, unknownKey, "not found", TableTier)
}

func TestReadsPastTheBoundAreShed(t *testing.T) {
	f, release := newFixture(), make(chan struct{})
	var group, readsStarted sync.WaitGroup
	readsStarted.Add(maxConcurrentReads)
	f.beforeReadReturns = func() { readsStarted.Done(); <-release }
	c := f.newCache()
	for i := range maxConcurrentReads {
		group.Go(func() { _, _, _ = c.Get(t.Context(), fmt.Sprint(i), f.clock.Now().Steady) })
	}
	readsStarted.Wait()
	_, _, err := c.Get(t.Context(), linkKey, f.clock.Now().Steady)
	close(release)
	if group.Wait(); !errors.Is(err, ErrBusy) || c.SizeBytes() != 0 {
		t.Errorf("error = %v and SizeBytes() = %d, expected ErrBusy and 0", err, c.SizeBytes())
	}
}
