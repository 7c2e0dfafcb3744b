package aggregator

import (
	"cmp"
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/clicks"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// testClick is a human click on newTestLink(linkIndex), in the workspace "w".
type testClick struct {
	linkIndex int
	time      time.Time
	// hasTag is set if the link has the tag "t" at that time.
	hasTag bool
	// zoneOffset is in quarter hours.
	zoneOffset int32
}

func newTestClickBatch(testClicks []testClick) *clicks.Batch {
	b := &clicks.Batch{Texts: []string{"", "w", "w\nt", browserUserAgent}}
	for _, click := range testClicks {
		l, owner := newTestLink(click.linkIndex), uint32(1)
		if click.hasTag {
			owner = 2
		}
		b.Links, b.LinkIds, b.Owners = append(b.Links, string(l.StatsKey())), append(b.LinkIds, l.Id), append(b.Owners, owner)
		b.Delays, b.ZoneOffsets = append(b.Delays, click.time.UnixMilli()), append(b.ZoneOffsets, click.zoneOffset)
		b.Visitors, b.Agents = append(b.Visitors, uint32(click.linkIndex)), append(b.Agents, 3)
	}
	zeros := make([]uint32, len(testClicks))
	b.Referrers, b.Countries, b.Rules, b.EraseDays = zeros, zeros, zeros, zeros
	return b
}

// aggregateClicks distributes testClicks over partitions by link, and counts them in batches from firstPosition on.
func aggregateClicks(t *testing.T, a testAggregator, partitionCount int, firstPosition int64, testClicks []testClick) {
	t.Helper()
	for partition := range partitionCount {
		rollups, position := newWorkingSet(a.Aggregator, partition), firstPosition
		ownClicks := slices.DeleteFunc(slices.Clone(testClicks), func(c testClick) bool { return c.linkIndex%partitionCount != partition })
		for chunk := range slices.Chunk(ownClicks, 2000) {
			requireNoError(t, rollups.aggregateBatch(t.Context(), newTestClickBatch(chunk), position))
			position++
		}
		requireNoError(t, rollups.flush(t.Context(), position-1))
	}
}

func skipMemoryReservation(context.Context, int) error { return nil }

// loadGroupSummary returns the summary of the tag with tagKey, or of the workspace if that is empty.
func loadGroupSummary(t *testing.T, a testAggregator, tagKey link.StatsKey, from, to time.Time) *rollup.Summary {
	t.Helper()
	key := store.SeriesKey{StatsKey: cmp.Or(tagKey, link.NewWorkspaceStatsKey("w"))}
	summary, err := a.store.LoadSummary(t.Context(), key, rollup.TimeRange{From: from, To: to, Zone: time.UTC}, skipMemoryReservation)
	requireNoError(t, err)
	return summary
}

// assertTopLinks compares the top links of the workspace and of its tag with a direct count of testClicks.
func assertTopLinks(t *testing.T, a testAggregator, from time.Time, limit int, testClicks []testClick) {
	t.Helper()
	for _, tagKey := range []link.StatsKey{"", link.NewTagStatsKey("w", "t")} {
		clicksByIndex := map[int]uint64{}
		for _, click := range testClicks {
			if !click.time.Before(from) && (tagKey == "" || click.hasTag) {
				clicksByIndex[click.linkIndex]++
			}
		}
		var expected []rollup.TopLink
		for index, clickCount := range clicksByIndex {
			expected = append(expected, rollup.TopLink{StatsKey: newTestLink(index).StatsKey(), Clicks: clickCount})
		}
		slices.SortFunc(expected, rollup.CompareTopLinks)
		actual, err := a.store.LoadTopLinks(t.Context(), loadGroupSummary(t, a, tagKey, from, time.Now()), tagKey, limit, skipMemoryReservation)
		if err != nil || !slices.EqualFunc(actual, expected[:limit], func(a, b rollup.TopLink) bool { return rollup.CompareTopLinks(a, b) == 0 }) {
			t.Errorf("the top links of the tag %q are %v, %v; expected %v", tagKey, actual, err, expected[:limit])
		}
	}
}

func getStartOfPastDay(daysAgo int) time.Time {
	return (clock.FromTime(time.Now()).Day() - clock.Day(daysAgo)).Start().Time()
}

func TestTopLinksThatAreClearlyAheadAreRankedAndCountedExactly(t *testing.T) {
	const topLinkCount, maxOtherClicks = 20, 10
	for seed := range uint64(6) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 2))
			dayCount, partitionCount := []int{1, 3, 10}[seed%3], 1+2*int(seed%2)
			start, linkCount := getStartOfPastDay(dayCount+1), topLinkCount+150*partitionCount*max(2, dayCount/2)
			var testClicks []testClick
			for rank, linkIndex := range random.Perm(linkCount) {
				// Most links are clicked on one day. A top link's clicks are spread over all days, so it may lead on none.
				clickCount, firstDay, activeDayCount := maxOtherClicks-random.IntN(3), random.IntN(dayCount), 1
				if rank < topLinkCount {
					clickCount, firstDay, activeDayCount = 3*maxOtherClicks+random.IntN(10), 0, dayCount
				}
				for range clickCount {
					clickTime := start.AddDate(0, 0, firstDay).Add(time.Duration(random.Int64N(int64(activeDayCount) * int64(oneDay))))
					testClicks = append(testClicks, testClick{linkIndex: linkIndex, time: clickTime, hasTag: random.IntN(8) > 0})
				}
			}
			slices.SortFunc(testClicks, func(a, b testClick) int { return a.time.Compare(b.time) })
			a := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64)
			// The second consumer resumes from stored rollups, in the middle of a day.
			aggregateClicks(t, a, partitionCount, 1, testClicks[:len(testClicks)*3/7])
			aggregateClicks(t, a, partitionCount, 1000, testClicks[len(testClicks)*3/7:])
			assertTopLinks(t, a, start, topLinkCount, testClicks)
		})
	}
}

func TestTopLinksExcludeClicksBeforeTheRangeAndWithoutTheTag(t *testing.T) {
	a, start := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64), getStartOfPastDay(2)
	testClicks := slices.Concat(
		slices.Repeat([]testClick{{linkIndex: 0, time: start.Add(-time.Hour), hasTag: true}}, 50),
		slices.Repeat([]testClick{{linkIndex: 1, time: start}}, 20),
		slices.Repeat([]testClick{{linkIndex: 0, time: start, hasTag: true}, {linkIndex: 1, time: start, hasTag: true}}, 3),
	)
	for linkIndex := range 300 {
		testClicks = append(testClicks, testClick{linkIndex: linkIndex, time: start, hasTag: true})
	}
	aggregateClicks(t, a, 1, 1, testClicks)
	assertTopLinks(t, a, start, 2, testClicks)
}

func TestTopLinkOfATagKeepsTheClicksThatFormat1CountedEarlierThatDay(t *testing.T) {
	a, start, l := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64), getStartOfPastDay(2), newTestLink(1)
	day := uint32(clock.FromTime(start).Day())
	for _, key := range []link.StatsKey{l.StatsKey(), link.NewWorkspaceStatsKey("w"), link.NewTagStatsKey("w", "t")} {
		stored := &rollup.Rollup{Position: 1, Day: day, HiddenFrom: day + 400, Lifetime: 5, Slots: []uint64{0, 5, 0}}
		if !key.IsLink() {
			stored.Labels, stored.Counts = []string{"l" + string(l.StatsKey())}, []uint64{16*5 + 5}
		}
		value, err := stored.MarshalVT()
		requireNoError(t, err)
		requireNoError(t, a.store.PutRollups(t.Context(), 0, 1, []store.RollupPut{{StatsKey: key, Value: value}}))
	}
	testClicks := slices.Repeat([]testClick{{linkIndex: 1, time: start, hasTag: true}}, 7)
	aggregateClicks(t, a, 1, 2, testClicks[5:])
	assertTopLinks(t, a, start, 1, testClicks)
	expected := rollup.Lifetime{Clicks: 7, LastClickMillis: start.UnixMilli()}
	if lifetimes, err := a.store.GetLifetimes(t.Context(), []*link.Link{l}); err != nil || lifetimes[0] != expected {
		t.Errorf("GetLifetimes returned %v, %v; expected %v", lifetimes, err, expected)
	}
}
