//go:build fleet

package drivers

import (
	"fmt"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
)

func TestRetentionScanInCassandraKeepsOnlyLifetimeTotalsAndRetainedDays(t *testing.T) {
	t.Parallel()
	const linkCount, position = 2400, 1 << 40
	cfg := startFleet(t, fleet.Options{Cassandra: 1}).CassandraConfig()
	requireNoError(t, cassandra.Migrate(t.Context(), cfg, 1))
	driver := openTables(t, cfg)
	s, err := store.Open(t.Context(), driver, clock.NewSystem(), changefeed.NewLocalPublisher(new(changefeed.Listeners)))
	requireNoError(t, err)

	// Half of the days are past retention, and half of each half belong to links with an erase day.
	today, puts := uint32(clock.FromTime(time.Now()).Day()), make([]store.RollupPut, linkCount)
	for i := range puts {
		latest := &rollup.Rollup{
			Position: position, Day: today - 10, HiddenFrom: today + 2*uint32(i%2), Lifetime: 3, Slots: []uint64{0, 1, 0}, Visitors: []uint32{7},
		}
		if i%4 >= 2 {
			latest.ExpiryDay = today + 100
			puts[i].ExpiresAt = clock.Day(latest.ExpiryDay).Start().Time()
		}
		puts[i].StatsKey = link.StatsKey(fmt.Sprint("c", i))
		puts[i].Value, err = latest.MarshalVT()
		requireNoError(t, err)
	}
	requireNoError(t, s.PutRollups(t.Context(), 0, position, puts))
	for cursor, isFirstPage := "", true; isFirstPage || cursor != ""; isFirstPage = false {
		cursor, err = s.ScanRetentionPage(t.Context(), cursor, time.Now().Add(5*24*time.Hour))
		requireNoError(t, err)
	}

	rows, err := driver.ScanTable(t.Context(), table.PartitionRange{Table: table.Rollups, Limit: 3 * linkCount})
	requireNoError(t, err)
	totalRowCount, dayRowCount := 0, 0
	for _, row := range rows {
		var stored rollup.Rollup
		requireNoError(t, stored.UnmarshalVT(row.Value))
		switch {
		case stored.Lifetime == 3 && len(stored.Visitors) == 0:
			totalRowCount++
		case stored.Lifetime == 0 && stored.HiddenFrom > today:
			dayRowCount++
		default:
			t.Fatalf("row %v holds %v, expected a lifetime total or a retained day", row.Key, &stored)
		}
	}
	if totalRowCount != linkCount || dayRowCount != linkCount/2 {
		t.Errorf("found %d totals and %d days, expected %d and %d", totalRowCount, dayRowCount, linkCount, linkCount/2)
	}
}
