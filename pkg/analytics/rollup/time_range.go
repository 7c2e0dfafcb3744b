package rollup

import (
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

// TimeRange is a period that is divided into intervals: the hours or the days of Zone.
type TimeRange struct {
	// From is inclusive and To is exclusive. A slot is included if it overlaps the range.
	From, To time.Time
	IsHourly bool
	Zone     *time.Location
}

// DayRange returns the first and the last day that overlap the range in any zone, because a workspace may have had any.
func (r TimeRange) DayRange() (first, last clock.Day) {
	return clock.FromTime(r.From.Add(-MaxZoneOffset)).Day(), clock.FromTime(r.To.Add(MaxZoneOffset - 1)).Day()
}

// RoundToSlots returns the start of the first slot that overlaps the range, and the end of the last.
func (r TimeRange) RoundToSlots() (from, to time.Time) {
	return r.From.Truncate(SlotDuration), r.To.Add(SlotDuration - 1).Truncate(SlotDuration)
}

// ListIntervalStarts returns the start of each interval. It checks the local time of every slot,
// so it is correct where daylight saving time skips midnight or repeats an hour.
func (r TimeRange) ListIntervalStarts() []time.Time {
	slotStart := r.From.Truncate(SlotDuration).In(r.Zone)
	for !r.isIntervalStart(slotStart) {
		slotStart = slotStart.Add(-SlotDuration)
	}
	var starts []time.Time
	for ; slotStart.Before(r.To); slotStart = slotStart.Add(SlotDuration) {
		if r.isIntervalStart(slotStart) {
			starts = append(starts, slotStart)
		}
	}
	return starts
}

func (r TimeRange) isIntervalStart(slotStart time.Time) bool {
	previousStart := slotStart.Add(-SlotDuration)
	if r.IsHourly {
		return slotStart.Minute() < int(SlotDuration/time.Minute) || slotStart.Hour() != previousStart.Hour()
	}
	return slotStart.YearDay() != previousStart.YearDay()
}
