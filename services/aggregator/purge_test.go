package aggregator

import (
	"context"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// newExpiringLinks returns a link of each layout.
func newExpiringLinks(expiresAt time.Time) []*link.Link {
	links := []*link.Link{newTestLink(0), newTestLink(1)}
	for _, l := range links {
		l.ExpiresAt = int64(clock.FromTime(expiresAt))
	}
	return links
}

func (s *retentionScenario) createLinks(links ...*link.Link) {
	for _, l := range links {
		l.AddedAt = int64(clock.FromTime(s.clock.Now()))
		pendingLinks := []store.PendingLink{{Link: l}}
		s.aggregator.store.CreateLinks(s.Context(), pendingLinks, func(*link.Link) bool { return false })
		requireNoError(s, pendingLinks[0].Err)
	}
}

// purgeAfterDays advances the clock without a retention scan, and processes the purge queue.
func (s *retentionScenario) purgeAfterDays(dayCount int) {
	s.clock.Advance(time.Duration(dayCount) * oneDay)
	for purger, hasMore := s.aggregator.store.NewPurger(), true; hasMore; {
		var err error
		hasMore, err = purger.PurgePage(s.Context())
		requireNoError(s, err)
	}
}

func TestLifetimeTotalOfAnExpiringLinkIsQueuedOnceAndRemovedWithIt(t *testing.T) {
	s := newRetentionScenario(t)
	s.purgeAfterDays(0)
	links := newExpiringLinks(s.clock.Now().Add(70 * oneDay))
	s.createLinks(links...)
	for range 2 {
		s.consumeBatch(encodeLinkClicks(s.getNextSequence(), s.clock.Now(), links...))
	}
	if rows := s.listRows(table.PurgeQueue); len(rows) != 1 {
		t.Errorf("the purge queue has %d rows, expected 1", len(rows))
	}
	s.advanceDays(99)
	s.purgeAfterDays(0)
	s.assertLifetimeClicks(2)
	s.purgeAfterDays(3)
	s.assertLifetimeClicks(0)
}

func TestLifetimeTotalOutlivesAnExpiryThatWasRemovedAfterTheClick(t *testing.T) {
	s := newRetentionScenario(t)
	s.purgeAfterDays(0)
	s.createLinks(newTestLink(0), newTestLink(1))
	s.consumeBatch(encodeLinkClicks(1, s.clock.Now(), newExpiringLinks(s.clock.Now().Add(oneDay))...))
	s.purgeAfterDays(50)
	s.assertLifetimeClicks(1)
}

func TestClickThatArrivesAfterItsLinkWasPurgedLeavesNoLifetimeTotal(t *testing.T) {
	s := newRetentionScenario(t)
	s.purgeAfterDays(0)
	live := newTestLink(2)
	s.createLinks(live)
	links := []*link.Link{newTestLink(0), newTestLink(1), live}
	s.consumeBatch(encodeLinkClicks(1, s.clock.Now().Add(-31*oneDay), links...))
	s.purgeAfterDays(2)
	if actual, err := s.aggregator.store.GetLifetimeClicks(t.Context(), links); err != nil || !slices.Equal(actual, []int64{0, 0, 1}) {
		t.Errorf("lifetime clicks are %v, %v; expected one, of the live link", actual, err)
	}
}

func TestRunningAggregatorProcessesThePurgeQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &retentionScenario{T: t, tables: tabletest.OpenInMemory(t, nil)}
		s.aggregator = newTestAggregator(t, s.tables, 64)
		s.consumeBatch(encodeLinkClicks(1, time.Now(), newExpiringLinks(time.Now().Add(-link.PurgeDelay))...))
		s.assertLifetimeClicks(1)
		ctx, cancel := context.WithTimeout(t.Context(), 26*time.Hour)
		defer cancel()
		s.aggregator.runRetentionJobs(ctx)
		s.assertLifetimeClicks(0)
	})
}
