package rollup

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

// The series must equal a direct count of the same clicks by local date and hour.
func TestSeriesAreExactInAnyZone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 9))
	for _, zoneName := range []string{"UTC", "Asia/Kathmandu", "America/New_York", "Australia/Lord_Howe", "America/Santiago", "America/Havana", "Pacific/Chatham", "Pacific/Kiritimati"} {
		zone, _ := time.LoadLocation(zoneName)
		from := time.Date(2026, 2, 20, 0, 0, 0, 0, zone)
		to := from.AddDate(0, 9, 0)
		accumulators, expected := map[clock.Day]*Accumulator{}, map[string]int64{}
		for range 30_000 {
			clickTime := from.Add(-48*time.Hour + time.Duration(random.Int64N(int64(to.Sub(from)+96*time.Hour))))
			if accumulators[clock.FromTime(clickTime).Day()] == nil {
				accumulators[clock.FromTime(clickTime).Day()] = new(Accumulator)
				accumulators[clock.FromTime(clickTime).Day()].Day = clock.FromTime(clickTime).Day()
			}
			accumulators[clock.FromTime(clickTime).Day()].AddClick(clickTime.Unix()/900%SlotsPerDay, false)
			if !clickTime.Before(from) && clickTime.Before(to) {
				expected[clickTime.Format(time.DateOnly)]++
				expected[clickTime.Format("2006-01-02 15")]++
			}
		}
		var stored []*Rollup
		for _, accumulator := range accumulators {
			stored = append(stored, accumulator.ToRollup(NewLabelTable(), 0))
		}
		actual := map[string]int64{}
		for layout, isHourly := range map[string]bool{time.DateOnly: false, "2006-01-02 15": true} {
			summary := SumRollups(stored, TimeRange{From: from, To: to, IsHourly: isHourly, Zone: zone})
			for i, start := range summary.IntervalStarts {
				if _, isDuplicate := actual[start.Format(layout)]; isDuplicate && !isHourly {
					t.Errorf("%s: %v is a second interval start on the same day", zoneName, start)
				}
				actual[start.Format(layout)] += summary.Series[i]
			}
		}
		for period, clicks := range expected {
			if actual[period] != clicks {
				t.Fatalf("%s: %s has %d clicks, expected %d", zoneName, period, actual[period], clicks)
			}
		}
	}
}

func TestRepeatedHourIsTwoIntervals(t *testing.T) {
	zone, _ := time.LoadLocation("America/New_York")
	from := time.Date(2026, 11, 1, 0, 0, 0, 0, zone)
	if actual := len(TimeRange{From: from, To: from.AddDate(0, 0, 1), IsHourly: true, Zone: zone}.ListIntervalStarts()); actual != 25 {
		t.Errorf("the day has %d hourly intervals, expected 25", actual)
	}
}

func newFirstDayRange() TimeRange {
	return TimeRange{From: time.Unix(0, 0), To: time.Unix(86400, 0), Zone: time.UTC}
}

func TestVisitorCountIsExactBelowTheSketchSizeAndApproximateAbove(t *testing.T) {
	for _, visitorCount := range []int64{0, 1, 1000, 50_000} {
		random, accumulators := rand.New(rand.NewPCG(3, 3)), []*Accumulator{{}, {}}
		for range visitorCount {
			hash := random.Uint32()
			accumulators[0].AddClick(0, false)
			accumulators[0].AddVisitor(hash)
			accumulators[hash%2].AddVisitor(hash)
		}
		actual := SumRollups([]*Rollup{accumulators[0].ToRollup(NewLabelTable(), 0), accumulators[1].ToRollup(NewLabelTable(), 0)}, newFirstDayRange()).Visitors
		if tolerance := visitorCount / 10 * min(1, visitorCount/visitorSketchSize); actual < visitorCount-tolerance || actual > visitorCount+tolerance {
			t.Errorf("Visitors is %d, expected %d ± %d", actual, visitorCount, tolerance)
		}
	}
}

func TestPruningBoundsReferrersAndKeepsOneThatBecomesPopularLate(t *testing.T) {
	var accumulator Accumulator
	labels := NewLabelTable()
	for i := range 150 * 500 {
		accumulator.AddLabel(labels, labels.InternLabel(Referrers, fmt.Sprint("early", i%(100+i%7*8))))
	}
	for i := range 1_000_000 {
		if accumulator.AddLabel(labels, labels.InternLabel(Referrers, fmt.Sprint(i))); i >= 500_000 && i%20 == 0 {
			accumulator.AddLabel(labels, labels.InternLabel(Referrers, "late.example"))
		}
	}
	accumulator.AddClick(0, false)
	stored := accumulator.ToRollup(labels, 0)
	counts := SumRollups([]*Rollup{stored}, newFirstDayRange()).ListTopCounts(Referrers, 5)
	var total int64
	for _, count := range counts {
		total += count.Clicks
	}
	if len(stored.Labels) > maxLabelsPerDimension || total != 1_100_000 || counts[0].Name != "" || counts[1].Name != "late.example" || counts[1].Clicks < 24_990 {
		t.Errorf("%d labels hold %d clicks; the top counts are %v", len(stored.Labels), total, counts)
	}
}
