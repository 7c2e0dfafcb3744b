package link

import "github.com/shortfleet/shortfleet/pkg/platform/clock"

// PurgeDay returns the first day that starts after the link's PurgeTime, or 0 if the link is never purged.
func (l *Link) PurgeDay() clock.Day {
	if purgeTime := l.PurgeTime(); purgeTime != 0 {
		return purgeTime.Day() + 1
	}
	return 0
}
