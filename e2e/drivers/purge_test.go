//go:build fleet

package drivers

import (
	"slices"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func TestPurgerInCassandraRemovesOnlyTheRowsOfPurgedLinks(t *testing.T) {
	t.Parallel()
	cfg := startFleet(t, fleet.Options{Cassandra: 1}).CassandraConfig()
	requireNoError(t, cassandra.Migrate(t.Context(), cfg, 1))
	testClock := tabletest.NewClock()
	s, err := store.Open(t.Context(), openTables(t, cfg), testClock.NewProcessClock(), changefeed.NewLocalPublisher(new(changefeed.Listeners)))
	requireNoError(t, err)
	purgeDuePages := func() {
		for purger, hasMore := s.NewPurger(), true; hasMore; {
			hasMore, err = purger.PurgePage(t.Context())
			requireNoError(t, err)
		}
	}
	purgeDuePages()

	// Only the links with an expected click are stored, so the others count as purged.
	now, expected := clock.FromTime(testClock.Now()), []int64{1, 0, 0, 1, 1, 0}
	links := []*link.Link{{Code: "a", Id: 64}, {Code: "b", Id: 65}, {Code: "c", Id: 66}, {Code: "d", Id: 67}, {Code: "e"}, {Code: "f"}}
	value, err := (&rollup.Rollup{Position: 1, Lifetime: 1}).MarshalVT()
	requireNoError(t, err)
	var puts []store.RollupPut
	for i, l := range links {
		l.Kind, l.Workspace, l.Version, l.MaxClicks, l.AddedAt, l.ExpiresAt = link.Kind_KIND_MINTED, "w", 1, 1, int64(now), int64(now)
		if expected[i] == 1 {
			pendingLinks := []store.PendingLink{{Link: l}}
			s.CreateLinks(t.Context(), pendingLinks, func(*link.Link) bool { return false })
			requireNoError(t, pendingLinks[0].Err)
		}
		_, err := s.ConsumeClicks(t.Context(), l, []uint64{0})
		requireNoError(t, err)
		puts = append(puts, store.RollupPut{SeriesKey: store.NewLinkSeriesKey(l), Value: value, PurgeDay: l.PurgeDay()})
	}
	requireNoError(t, s.PutRollups(t.Context(), 0, 1, puts))

	// Cassandra's own clock stays behind, so the stored links do not expire.
	testClock.Advance(link.PurgeDelay + 48*time.Hour)
	purgeDuePages()
	if actual, err := s.GetLifetimeClicks(t.Context(), links); err != nil || !slices.Equal(actual, expected) {
		t.Errorf("lifetime clicks are %v, %v; expected %v", actual, err, expected)
	}
	if actual, err := s.GetConsumedClicks(t.Context(), links...); err != nil || !slices.Equal(actual, expected) {
		t.Errorf("consumed clicks are %v, %v; expected %v", actual, err, expected)
	}
}
