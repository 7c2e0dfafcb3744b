package flagtypes

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

const maxRetentionDays = 3650

// Retention is a period, given as days such as "7" or "7d", or as a duration such as "36h".
type Retention time.Duration

// UnmarshalText implements encoding.TextUnmarshaler.
func (r *Retention) UnmarshalText(text []byte) error {
	const day = 24 * time.Hour
	// The result is 0 if text is not a duration.
	period, _ := time.ParseDuration(string(text))
	if dayCount, err := strconv.ParseUint(strings.TrimSuffix(string(text), "d"), 10, 16); err == nil {
		period = time.Duration(dayCount) * day
	}
	if period < time.Second || period > maxRetentionDays*day {
		return fmt.Errorf("the period is %.20q; expected days such as 7d or a duration such as 36h, from 1s to %dd", text, maxRetentionDays)
	}
	*r = Retention(period)
	return nil
}
