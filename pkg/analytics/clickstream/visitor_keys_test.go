package clickstream

import (
	"context"
	"fmt"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func TestVisitorHashChangesExactlyAtMidnightInTheWorkspacesZone(t *testing.T) {
	testClock, recorder := tabletest.NewClock(), newTestRecorder(nil, nil, 1<<30)
	// Daylight saving time starts in Santiago on 6 September 2054, at midnight.
	testClock.Advance(time.Date(2054, 9, 4, 0, 0, 0, 0, time.UTC).Sub(testClock.Now()))
	recorder.visitorKeys.clock = testClock.NewProcessClock()
	recorder.visitorKeys.getSecret = func(_ context.Context, day clock.Day) ([]byte, error) { return fmt.Append(nil, day), nil }
	zones := map[string]*time.Location{}
	for _, name := range []string{"UTC", "Asia/Kathmandu", "America/Santiago", "Pacific/Kiritimati", "Etc/GMT+12"} {
		zone, err := time.LoadLocation(name)
		requireNoError(t, err)
		zones[name] = zone
	}
	recorder.config.GetTimeZone = func(workspace string) *time.Location { return zones[workspace] }
	recorder.buffers = recorder.buffers[:1]

	hashByDate, dateByHash := map[string]uint32{}, map[uint32]string{}
	for range 4 * 96 {
		// The keys were last refreshed before the click, which may be after a midnight.
		recorder.visitorKeys.refreshKeys(t.Context())
		testClock.Advance(15 * time.Minute)
		var pending pendingClicks
		for name := range zones {
			pending.clicks = append(pending.clicks, pendingClick{StatsKey: "c", Owner: link.ClickOwner(name + "\ntag"), Time: clock.FromTime(testClock.Now())})
		}
		builder := &recorder.buffers[0].builder
		builder.reset()
		recorder.addToBatches(pending)
		for i, click := range pending.clicks {
			localTime, hash := testClock.Now().In(zones[click.Owner.Workspace()]), builder.Visitors[i]
			if _, seconds := localTime.Zone(); builder.GetZoneOffset(i) != time.Duration(seconds)*time.Second {
				t.Fatalf("the zone offset at %v is %v", localTime, builder.GetZoneOffset(i))
			}
			date := localTime.Format(time.DateOnly)
			if hashByDate[date] == 0 && dateByHash[hash] == "" {
				hashByDate[date], dateByHash[hash] = hash, date
			}
			if hashByDate[date] != hash {
				t.Fatalf("the visitor's hash at %v is that of %q, expected one hash for each date", localTime, dateByHash[hash])
			}
		}
	}
}
