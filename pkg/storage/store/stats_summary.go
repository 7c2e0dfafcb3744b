package store

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// A scan of day rows reads as many as fit in rollupScanBytes if each is as large as the largest so far, up to maxRollupsPerScan.
	rollupScanBytes   = 1 << 20
	maxRollupsPerScan = 256
	// summaryGrowthBytes is the step in which a summary's reservation grows.
	summaryGrowthBytes = 256 << 10
)

// LoadSummary sums the rollups of a series while it scans them, so its memory does not grow with the number of rows.
func (s *Store) LoadSummary(ctx context.Context, key SeriesKey, timeRange rollup.TimeRange, reserveMemory ReserveFunc) (*rollup.Summary, error) {
	firstDay, lastDay := timeRange.DayRange()
	summaryMemory, rowMemory := reservation{reserveMemory: reserveMemory}, reservation{reserveMemory: reserveMemory}
	// Reserve the first scan in advance, so that a request that waits for memory holds none.
	if err := rowMemory.growTo(ctx, min(int(lastDay-firstDay+1)*busyRollupBytes, rollupScanBytes)); err != nil {
		return nil, err
	}
	summary := rollup.NewSummary(timeRange)
	reserveSummary := func() error {
		if sizeBytes := summary.SizeBytes(); sizeBytes > summaryMemory.reservedBytes {
			return summaryMemory.growTo(ctx, sizeBytes+min(sizeBytes, summaryGrowthBytes))
		}
		return nil
	}
	if err := reserveSummary(); err != nil {
		return nil, err
	}
	err := s.scanRollups(ctx, key, firstDay, lastDay, &rowMemory, func(r *rollup.Rollup) error {
		summary.AddRollup(r)
		return reserveSummary()
	})
	return summary, err
}

// ListRollups returns the rollups of a series from all stream partitions, for the days from firstDay to lastDay inclusive.
func (s *Store) ListRollups(ctx context.Context, key SeriesKey, firstDay, lastDay clock.Day) (rollups []*rollup.Rollup, err error) {
	err = s.scanRollups(ctx, key, firstDay, lastDay, &reservation{reserveMemory: skipReservation}, func(r *rollup.Rollup) error {
		rollups = append(rollups, r)
		return nil
	})
	return rollups, err
}

// scanRollups calls visit with the newest rollup of each stream partition and day, in ascending order of days.
func (s *Store) scanRollups(ctx context.Context, key SeriesKey, firstDay, lastDay clock.Day, memory *reservation, visit func(*rollup.Rollup) error) error {
	today := s.now().Day()
	merger := rollupMerger{
		visit: visit, latestByDay: map[clock.Day]map[string]*rollup.Rollup{}, nextDay: firstDay,
		isVisible: func(r *rollup.Rollup) bool {
			return clock.Day(r.Day) >= firstDay && clock.Day(r.Day) <= lastDay && today < clock.Day(r.HiddenFrom) && r.Position > 0
		},
	}
	// Read the latest rows first: a day that concurrently moves to its own row is then read twice instead of missed.
	if err := table.ScanAll(ctx, s.tables, key.getLatestRows(), merger.addLatestRow); err != nil {
		return err
	}
	dayRows := table.KeyRange{
		Table: key.getDayTable(), Partition: key.formatPartition(), From: formatDayRowPrefix(firstDay), To: formatDayRowPrefix(lastDay + 1),
		Limit: rollupScanBytes / busyRollupBytes,
	}
	for maxRowBytes := 1; ; {
		rows, err := s.tables.Scan(ctx, dayRows)
		if err != nil {
			return err
		}
		heldBytes := merger.latestBytes
		for _, row := range rows {
			heldBytes, maxRowBytes = heldBytes+len(row.Value), max(maxRowBytes, len(row.Value))
		}
		if err := memory.growTo(ctx, heldBytes); err != nil {
			return err
		}
		for _, row := range rows {
			if err := merger.visitDayRow(row); err != nil {
				return err
			}
		}
		if len(rows) < dayRows.Limit {
			return merger.visitLatestBefore(lastDay + 1)
		}
		// Pebble does not check the context.
		if err := ctx.Err(); err != nil {
			return err
		}
		dayRows.From, dayRows.Limit = rows[len(rows)-1].Key+"\x00", min(rollupScanBytes/maxRowBytes+1, maxRollupsPerScan)
	}
}

// rollupMerger merges the latest rows of a series, which it holds, into the sorted sequence of its day rows.
type rollupMerger struct {
	visit     func(*rollup.Rollup) error
	isVisible func(*rollup.Rollup) bool
	// latestByDay holds the latest rows from nextDay on, by day and stream partition. latestBytes estimates their memory.
	latestByDay map[clock.Day]map[string]*rollup.Rollup
	latestBytes int
	nextDay     clock.Day
}

// decodeRow returns a nil rollup if the row is not visible.
func (m *rollupMerger) decodeRow(row table.Row) (r *rollup.Rollup, streamPartition string, err error) {
	r = new(rollup.Rollup)
	if err := decodeRollup(row.Value, r); err != nil || !m.isVisible(r) {
		return nil, "", err
	}
	_, streamPartition, _ = strings.Cut(row.Key, "/")
	return r, streamPartition, nil
}

func (m *rollupMerger) addLatestRow(row table.Row) error {
	r, streamPartition, err := m.decodeRow(row)
	if r == nil {
		return err
	}
	day := clock.Day(r.Day)
	if m.latestByDay[day] == nil {
		m.latestByDay[day] = map[string]*rollup.Rollup{}
	}
	m.latestByDay[day][streamPartition] = r
	m.latestBytes += rollup.DecodedSizeFactor * len(row.Value)
	return nil
}

// visitDayRow visits row, unless the latest row of its stream partition has the same day and is at least as new.
func (m *rollupMerger) visitDayRow(row table.Row) error {
	r, streamPartition, err := m.decodeRow(row)
	if r == nil {
		return err
	}
	day := clock.Day(r.Day)
	if err := m.visitLatestBefore(day); err != nil {
		return err
	}
	if r.Position <= m.latestByDay[day][streamPartition].GetPosition() {
		return nil
	}
	delete(m.latestByDay[day], streamPartition)
	return m.visit(r)
}

// visitLatestBefore visits the latest rows of the days before endDay that no day row has replaced.
func (m *rollupMerger) visitLatestBefore(endDay clock.Day) error {
	for ; m.nextDay < endDay; m.nextDay++ {
		if len(m.latestByDay[m.nextDay]) == 0 {
			continue
		}
		for _, streamPartition := range slices.Sorted(maps.Keys(m.latestByDay[m.nextDay])) {
			if err := m.visit(m.latestByDay[m.nextDay][streamPartition]); err != nil {
				return err
			}
		}
	}
	return nil
}
