package linkfile

import (
	"cmp"
	"errors"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/text/unicode/norm"
)

var (
	// The groups are the date, the time of day, AM or PM, the word UTC and an offset.
	dateTimePattern = regexp.MustCompile(`(?i)^(.+?)(?:(?:T|,? |,? at )(\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?) ?([AP]M)? ?(Z|UTC|GMT)?([+-]\d\d(?::?\d\d)?)?(?: UTC)?)?$`)
	yearLastPattern = regexp.MustCompile(`^(\d{1,2})([./-])(\d{1,2})[./-](\d{4}|\d\d)$`)

	errInvalidTime = errors.New("is not a date such as 2025-03-04 or 2025-03-04T10:00:00Z")
)

// ParseTime parses the time formats of common programs and spreadsheets. A date alone is the start of that day.
func (o Options) ParseTime(text string) (time.Time, error) {
	parsed, err := o.parseAnyTime(text)
	if year := parsed.UTC().Year(); year < 1 || year > 9999 {
		return time.Time{}, errInvalidTime
	}
	return parsed.UTC(), err
}

func (o Options) parseAnyTime(text string) (time.Time, error) {
	location := cmp.Or(o.Location, time.UTC)
	// Selecting the layout avoids the allocations of a failed parse, which were an eighth of the time to read a YOURLS table.
	layout := time.RFC3339
	if len(text) == len(time.DateTime) {
		layout = time.DateTime
	}
	if parsed, err := time.ParseInLocation(layout, text, location); err == nil {
		return parsed, nil
	}
	// MySQL, and so YOURLS, writes this for a null date.
	if strings.HasPrefix(text, "0000-00-00") {
		return time.Time{}, nil
	}
	if _, err := strconv.ParseFloat(text, 64); err == nil {
		return parseUnixTime(text)
	}
	parts := dateTimePattern.FindStringSubmatch(norm.NFKC.String(text))
	if parts == nil {
		return time.Time{}, errInvalidTime
	}
	day, err := o.parseDate(parts[1])
	if err != nil {
		return time.Time{}, err
	}
	timeOfDay, ok := parseWithLayouts(cmp.Or(parts[2], "0:00")+strings.ToUpper(parts[3]), "15:04", "15:04:05", "3:04PM", "3:04:05PM")
	if parts[4] != "" || parts[5] != "" {
		offset, isOffsetValid := parseWithLayouts(cmp.Or(parts[5], "+00"), "-07", "-0700", "-07:00")
		_, seconds := offset.Zone()
		location, ok = time.FixedZone("", seconds), ok && isOffsetValid
	}
	if !ok {
		return time.Time{}, errInvalidTime
	}
	return time.Date(day.Year(), day.Month(), day.Day(), timeOfDay.Hour(), timeOfDay.Minute(), timeOfDay.Second(), timeOfDay.Nanosecond(), location), nil
}

func parseUnixTime(text string) (time.Time, error) {
	timestamp, err := strconv.ParseInt(text, 10, 64)
	switch {
	case err == nil && timestamp > 0 && len(text) == 10:
		return time.Unix(timestamp, 0), nil
	case err == nil && timestamp > 0 && len(text) == 13:
		return time.UnixMilli(timestamp), nil
	}
	return time.Time{}, errors.New("is a bare number, perhaps a spreadsheet's day count: format the column as a date")
}

func (o Options) parseDate(text string) (time.Time, error) {
	parts := yearLastPattern.FindStringSubmatch(text)
	if parts == nil {
		day, ok := parseWithLayouts(text, "2006-1-2", "2006/1/2", "2006.1.2", "2 Jan 2006", "2 January 2006", "2-Jan-2006", "2-Jan-06",
			"Jan 2, 2006", "January 2, 2006", "Jan 2 2006", "January 2 2006", "Mon, 2 Jan 2006")
		if !ok {
			return day, errInvalidTime
		}
		return day, nil
	}
	text = parts[1] + "/" + parts[3] + "/" + parts[4]
	dayFirst, isDayFirstValid := parseWithLayouts(text, "2/1/2006", "2/1/06")
	monthFirst, isMonthFirstValid := parseWithLayouts(text, "1/2/2006", "1/2/06")
	// Locales that separate dates with dots put the day first.
	if o.DateOrder == DayFirst || o.DateOrder == "" && parts[2] == "." {
		isMonthFirstValid = false
	} else if o.DateOrder == MonthFirst {
		isDayFirstValid = false
	}
	switch {
	case isDayFirstValid && isMonthFirstValid && !dayFirst.Equal(monthFirst):
		return time.Time{}, errors.New("is ambiguous: specify --date-order dmy or mdy")
	case isDayFirstValid:
		return dayFirst, nil
	case isMonthFirstValid:
		return monthFirst, nil
	}
	return time.Time{}, errInvalidTime
}

func parseWithLayouts(text string, layouts ...string) (time.Time, bool) {
	for _, layout := range layouts {
		if parsed, err := time.Parse(layout, text); err == nil {
			return parsed, true
		}
	}
	return time.Time{}, false
}
