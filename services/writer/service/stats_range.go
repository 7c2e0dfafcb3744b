package service

import (
	"cmp"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
)

const (
	defaultRangeDays = 30
	// maxRangeDays is about ten years, and maxRangeHours covers the default retention.
	maxRangeDays  = 3700
	maxRangeHours = 10_000
	minRangeYear  = 1980
	maxRangeYear  = 2200
)

// StatsRange selects the time range of statistics. Every field may be empty.
type StatsRange struct {
	// From and To are RFC 3339 times or dates.
	From, To string
	// Interval is "day" or "hour".
	Interval string
	// TimeZone is an IANA name. The default is the workspace's.
	TimeZone string
}

// parsedRange is a valid StatsRange.
type parsedRange struct {
	rollup.TimeRange
	// isRounded is set if the request has a bound inside a slot, so that clicks cover another range.
	isRounded bool
}

func parseTimeZone(source input, name string) (*time.Location, error) {
	zone := metadata.LoadTimeZone(name)
	if zone == nil {
		return nil, source.invalidf("is %.100q; expected an IANA name such as Asia/Kolkata", name)
	}
	return zone, nil
}

func parseStatsRange(request StatsRange, workspaceZone *time.Location, now clock.Timestamp) (r parsedRange, err error) {
	if r.Zone = workspaceZone; request.TimeZone != "" {
		if r.Zone, err = parseTimeZone(parameter("tz"), request.TimeZone); err != nil {
			return r, err
		}
	}
	interval := cmp.Or(request.Interval, "day")
	if r.IsHourly = interval == "hour"; !r.IsHourly && interval != "day" {
		return r, parameter("interval").invalidf("is %.20q; expected hour or day", interval)
	}
	if r.From, err = parseTimeOrDate(parameter("from"), request.From, r.Zone); err != nil {
		return r, err
	}
	if r.To, err = parseTimeOrDate(parameter("to"), request.To, r.Zone); err != nil {
		return r, err
	}
	r.isRounded = !r.From.Equal(r.From.Truncate(rollup.SlotDuration)) || !r.To.Equal(r.To.Truncate(rollup.SlotDuration))
	// To is exclusive, so its default is the next microsecond.
	defaultTo := now.Add(time.Microsecond).Time()
	if r.To.IsZero() {
		r.To = defaultTo
	}
	if r.From.IsZero() {
		r.From = findDayStart(r.To.Add(-time.Nanosecond).In(r.Zone), 1-defaultRangeDays, r.Zone)
	}
	switch hours := r.To.Sub(r.From).Hours(); {
	case hours <= 0:
		return r, parameter("from").invalidf("must be before to; they are %s and %s", r.From.Format(time.RFC3339), r.To.Format(time.RFC3339))
	case hours > 24*maxRangeDays || r.IsHourly && hours > maxRangeHours:
		return r, apperror.Invalid.Errorf("from and to span %.0f hours, over the limit of %d days, or %d hours with interval=hour", hours, maxRangeDays, maxRangeHours)
	}
	// If two adjacent ranges meet within a finished slot, only the later range counts that slot.
	if r.To.Before(defaultTo.Truncate(rollup.SlotDuration)) {
		r.To = r.To.Truncate(rollup.SlotDuration)
	}
	return r, nil
}

// parseTimeOrDate returns the zero time for empty text. A date means its start in zone.
func parseTimeOrDate(source input, text string, zone *time.Location) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		if t, err = time.Parse(time.DateOnly, text); err != nil {
			return t, source.invalidf("is %.100q; expected an RFC 3339 time with an offset, or a date such as 2030-01-31", text)
		}
		t = findDayStart(t, 0, zone)
	}
	if t.Year() < minRangeYear || t.Year() > maxRangeYear {
		return t, source.invalidf("is %.100q; expected a year from %d to %d", text, minRangeYear, maxRangeYear)
	}
	return t, nil
}

// findDayStart returns the start in zone of the day that is offsetDays after date.
// It searches from noon, because daylight saving time can skip midnight.
func findDayStart(date time.Time, offsetDays int, zone *time.Location) time.Time {
	noon := time.Date(date.Year(), date.Month(), date.Day()+offsetDays, 12, 0, 0, 0, zone)
	return rollup.TimeRange{From: noon, To: noon.Add(time.Nanosecond), Zone: zone}.ListIntervalStarts()[0]
}
