package aggregator

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func countBreakdownClicks(summary *rollup.Summary) (clickCount int64) {
	for _, count := range summary.ListTopCounts(rollup.Devices, 10) {
		clickCount += count.Clicks
	}
	return clickCount
}

func countClicksBetween(testClicks []testClick, from, to time.Time) (clickCount int64) {
	for _, click := range testClicks {
		if !click.time.Before(from) && click.time.Before(to) {
			clickCount++
		}
	}
	return clickCount
}

// generateZonedClicks returns clicks over three days from start, each by a visitor of its own.
func generateZonedClicks(start time.Time, getZoneOffset func(time.Time) int32) []testClick {
	random, testClicks := rand.New(rand.NewPCG(5, 5)), make([]testClick, 300)
	for i := range testClicks {
		clickTime := start.Add(time.Duration(random.Int64N(int64(3 * oneDay))))
		testClicks[i] = testClick{linkIndex: i, time: clickTime, zoneOffset: getZoneOffset(clickTime)}
	}
	return testClicks
}

func TestEveryFigureCoversAWholeDayOfTheZoneOrTheStatedRange(t *testing.T) {
	// Each day starts at the first offset, and has the second from 02:00 on: 23 and 25 hours are the days of daylight saving time.
	for _, offsets := range [][2]int32{{0, 0}, {23, 23}, {56, 56}, {-48, -48}, {-20, -16}, {8, 4}} {
		a, midnightUTC := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64), getStartOfPastDay(5)
		dayStart, dayEnd := midnightUTC.Add(-time.Duration(offsets[0])*rollup.SlotDuration), midnightUTC.Add(oneDay-time.Duration(offsets[1])*rollup.SlotDuration)
		testClicks := generateZonedClicks(dayStart.Add(-oneDay), func(clickTime time.Time) int32 {
			if clickTime.Before(dayStart.Add(2 * time.Hour)) {
				return offsets[0]
			}
			return offsets[1]
		})
		aggregateClicks(t, a, 3, 1, testClicks)

		summary, expected := loadGroupSummary(t, a, "", dayStart, dayEnd), countClicksBetween(testClicks, dayStart, dayEnd)
		if summary.Clicks != expected || summary.Visitors != expected || countBreakdownClicks(summary) != expected ||
			!summary.BreakdownFrom.Equal(dayStart) || !summary.BreakdownTo.Equal(dayEnd) {
			t.Errorf("with the offsets %v, the day from %v has the summary %+v; expected %d in every figure", offsets, dayStart, summary, expected)
		}
		for from := dayStart.Add(-time.Hour); from.Before(dayEnd); from = from.Add(5 * rollup.SlotDuration) {
			to := from.Add(2 * rollup.SlotDuration)
			summary := loadGroupSummary(t, a, "", from, to)
			expected := countClicksBetween(testClicks, summary.BreakdownFrom, summary.BreakdownTo)
			if summary.Clicks != countClicksBetween(testClicks, from, to) || summary.Visitors != expected || countBreakdownClicks(summary) != expected {
				t.Errorf("with the offsets %v, the half hour from %v has the summary %+v; expected %d visitors", offsets, from, summary, expected)
			}
		}
	}
}

func TestChangeOfZoneAndReplayCountEachClickOnce(t *testing.T) {
	for _, offsets := range [][2]int32{{56, -48}, {-48, 56}} {
		a, start := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64), getStartOfPastDay(5)
		testClicks := generateZonedClicks(start, func(clickTime time.Time) int32 { return offsets[min(1, clickTime.Sub(start)/(35*time.Hour))] })
		for range 2 {
			aggregateClicks(t, a, 2, 1, testClicks)
		}
		for from := start; from.Before(start.Add(3 * oneDay)); from = from.Add(time.Hour) {
			if actual, expected := loadGroupSummary(t, a, "", from, from.Add(time.Hour)).Clicks, countClicksBetween(testClicks, from, from.Add(time.Hour)); actual != expected {
				t.Errorf("with the offsets %v, the hour from %v has %d clicks, expected %d", offsets, from, actual, expected)
			}
		}
		if actual := countBreakdownClicks(loadGroupSummary(t, a, "", start, time.Now())); actual != int64(len(testClicks)) {
			t.Errorf("with the offsets %v, the breakdown has %d clicks, expected %d", offsets, actual, len(testClicks))
		}
	}
}
