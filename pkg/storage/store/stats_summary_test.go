package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

func TestSummaryCountsTheNewestRowOfEachDayAndPartitionInBoundedMemory(t *testing.T) {
	const dayCount, partitionCount, visitorsPerDay, maxBytes = 60, 24, 1000, 2 * rollupScanBytes
	s, _ := openEmptyStore(t)
	random, statsKey, firstDay := rand.New(rand.NewPCG(3, 4)), link.NewWorkspaceStatsKey(testWorkspace), s.now().Day()-dayCount
	expectedSeries := make([]int64, dayCount)
	putRollup := func(partition int, rowDay, day clock.Day, position int64) {
		// A row's clicks equal its position, and every partition has the same visitors.
		r := &rollup.Rollup{
			Position: position, Day: uint32(day), HiddenFrom: uint32(day + 400), Slots: []uint64{0, uint64(position), 0},
			Labels: []string{fmt.Sprintf("%cexample.com", rollup.Referrers)}, Counts: []uint64{16 * uint64(position)},
		}
		for hash := range uint32(visitorsPerDay) {
			r.Visitors = append(r.Visitors, hash)
		}
		if err := s.PutRollups(t.Context(), partition, position, []RollupPut{{StatsKey: statsKey, Day: rowDay, Value: encodeMessage(r)}}); err != nil {
			t.Fatal(err)
		}
	}
	var expectedClicks int64
	for partition := range partitionCount {
		latestIndex := random.IntN(dayCount)
		for index := range dayCount {
			// The day of the latest row also has no row of its own, an older one, an equal one or a newer one.
			day, position := firstDay+clock.Day(index), random.Int64N(4)
			if position > 0 {
				putRollup(partition, day, day, position)
			}
			if index == latestIndex {
				putRollup(partition, 0, day, 2)
				position = max(position, 2)
			}
			expectedSeries[index], expectedClicks = expectedSeries[index]+position, expectedClicks+position
		}
	}

	driver, reservedBytes := measureReads(s), 0
	timeRange := rollup.TimeRange{From: firstDay.Start().Time(), To: (firstDay + dayCount).Start().Time(), Zone: time.UTC}
	summary, err := s.LoadSummary(t.Context(), SeriesKey{StatsKey: statsKey}, timeRange, newReservationCounter(&reservedBytes))
	if err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(summary.Series, expectedSeries) || summary.Visitors != dayCount*visitorsPerDay {
		t.Errorf("series = %v and visitors = %d, expected %v and %d", summary.Series, summary.Visitors, expectedSeries, dayCount*visitorsPerDay)
	}
	if actual, expected := summary.ListTopCounts(rollup.Referrers, 5), []rollup.Count{{Name: "example.com", Clicks: expectedClicks}}; !slices.Equal(actual, expected) {
		t.Errorf("referrers = %v, expected %v", actual, expected)
	}
	if driver.maxResultBytes > reservedBytes || reservedBytes > maxBytes {
		t.Errorf("reserved %d bytes for scans of up to %d bytes, expected their size and at most %d", reservedBytes, driver.maxResultBytes, maxBytes)
	}
}
