package aggregator

import (
	"context"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/pebble"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

const oneDay = 24 * time.Hour

// retentionScenario is an aggregator with a retention of 40 days, on a clock that the test advances.
type retentionScenario struct {
	*testing.T
	clock      *tabletest.Clock
	tables     *pebble.Driver
	aggregator testAggregator
	partition  fakePartition
}

func newRetentionScenario(t *testing.T) *retentionScenario {
	testClock := tabletest.NewClock()
	tables := tabletest.OpenInMemory(t, testClock.Now)
	a := newTestAggregatorWithClock(t, tables, Config{RetentionDays: 40, MemoryMiB: 64}, testClock.NewProcessClock())
	return &retentionScenario{T: t, clock: testClock, tables: tables, aggregator: a}
}

func (s *retentionScenario) clickLinks(linkCount int) {
	s.consumeBatch(encodeCampaignBatch(s.getNextSequence(), s.clock.Now(), 0, linkCount))
}

func (s *retentionScenario) getNextSequence() uint64 { return uint64(len(s.partition.messages) + 1) }

func (s *retentionScenario) consumeBatch(message []byte) {
	s.partition.messages = append(s.partition.messages, message)
	consumeToEnd(s.T, s.aggregator, &s.partition)
}

// scanAllPages runs a whole retention scan that splits every latest row.
func scanAllPages(ctx context.Context, s *store.Store) error {
	for cursor := ""; ; {
		var err error
		if cursor, err = s.ScanRetentionPage(ctx, cursor, time.Now().Add(1000*oneDay)); cursor == "" || err != nil {
			return err
		}
	}
}

// advanceDays runs each day's due scan, with a new scanner for every page, as if the aggregator restarted.
func (s *retentionScenario) advanceDays(dayCount int) {
	for range dayCount {
		s.clock.Advance(oneDay)
		for hasMore := true; hasMore; {
			var err error
			hasMore, err = (&retentionScanner{Aggregator: s.aggregator.Aggregator}).scanPage(s.Context())
			requireNoError(s, err)
		}
	}
}

func (s *retentionScenario) listRows(tableIDs ...table.ID) (rows []table.KeyedRow) {
	for _, tableID := range tableIDs {
		tableRows, err := s.tables.ScanTable(s.Context(), table.PartitionRange{Table: tableID, Limit: 1 << 20})
		requireNoError(s, err)
		rows = append(rows, tableRows...)
	}
	return rows
}

// countRowsWithVisitorData counts the links' rows that hold visitor hashes or breakdowns after filter.
func (s *retentionScenario) countRowsWithVisitorData(filter table.RowFilter) (rowCount int) {
	for _, row := range s.listRows(table.Rollups, table.RollupBlocks, table.RollupDays) {
		if filter != nil {
			var err error
			row.Value, err = filter(row.Key, row.Value, nil)
			requireNoError(s, err)
		}
		var stored rollup.Rollup
		requireNoError(s, stored.UnmarshalVT(row.Value))
		if link.StatsKey(row.Partition).IsLink() && len(stored.Visitors)+len(stored.Labels) > 0 {
			rowCount++
		}
	}
	return rowCount
}

func (s *retentionScenario) assertLifetimeClicks(expected int64) {
	s.Helper()
	actual, err := s.aggregator.store.GetLifetimeClicks(s.Context(), []*link.Link{newTestLink(0), newTestLink(1)})
	if err != nil || !slices.Equal(actual, []int64{expected, expected}) {
		s.Errorf("lifetime clicks are %v, %v; expected %d in each layout", actual, err, expected)
	}
}

func TestRetentionKeepsTheTimesOfTheFirstAndTheLastClick(t *testing.T) {
	s := newRetentionScenario(t)
	expected := rollup.Lifetime{Clicks: 2, FirstClickMillis: s.clock.Now().UnixMilli(), LastClickMillis: s.clock.Now().Add(time.Hour).UnixMilli()}
	s.clickLinks(1)
	s.clock.Advance(time.Hour)
	s.clickLinks(1)
	s.advanceDays(45)
	if lifetimes, err := s.aggregator.store.GetLifetimes(t.Context(), []*link.Link{newTestLink(0)}); err != nil || lifetimes[0] != expected {
		t.Errorf("GetLifetimes returned %v, %v; expected %v", lifetimes, err, expected)
	}
}

func TestLastActiveDayExpiresWithTheRetentionAndTheLifetimeTotalStays(t *testing.T) {
	const linkCount = 3500
	s := newRetentionScenario(t)
	clickDay := clock.FromTime(s.clock.Now()).Day()
	s.clickLinks(linkCount)

	s.advanceDays(40)
	for index := range 2 {
		rows, err := s.aggregator.store.ListRollups(t.Context(), store.NewLinkSeriesKey(newTestLink(index)), clickDay, clickDay+1)
		if err != nil || len(rows) != 1 || rows[0].Day != uint32(clickDay) || len(rows[0].Visitors) != 1 || len(rows[0].Labels) != 6 {
			t.Errorf("on the last day of the retention the rollups of link %d are %v, %v; expected one visitor in five breakdowns and a tag", index, rows, err)
		}
	}
	// The rows must expire by themselves, without another scan.
	s.clock.Advance(oneDay)
	if rowCount := s.countRowsWithVisitorData(nil); rowCount != 0 {
		t.Errorf("%d rows hold visitor data after the retention, expected 0", rowCount)
	}
	s.assertLifetimeClicks(1)

	s.clickLinks(2)
	s.assertLifetimeClicks(2)
	s.advanceDays(70)
	s.assertLifetimeClicks(2)
}

func TestVeryLongRetentionDoesNotExpireRollups(t *testing.T) {
	s := newRetentionScenario(t)
	s.aggregator.config.RetentionDays = 999_999_999
	s.clickLinks(2)
	s.advanceDays(2)
	for _, key := range []store.SeriesKey{store.NewLinkSeriesKey(newTestLink(0)), {StatsKey: "c1"}, {StatsKey: link.NewWorkspaceStatsKey("w")}} {
		rollups, err := s.aggregator.store.ListRollups(t.Context(), key, 1, 100_000)
		if err != nil || len(rollups) != 1 || len(rollups[0].Slots) == 0 {
			t.Errorf("the rollups of %v are %v, %v; expected one with clicks", key, rollups, err)
		}
	}
}

func TestRowsThatNoScanReachedInTimeAreFilteredFromBackupsAndThenSwept(t *testing.T) {
	s := newRetentionScenario(t)
	s.clickLinks(10)
	filter := s.aggregator.store.FilterBackupRow
	s.clock.Advance(40 * oneDay)
	if rowCount := s.countRowsWithVisitorData(filter); rowCount != 10 {
		t.Errorf("within the retention a backup has %d rows with visitor data, expected 10", rowCount)
	}
	s.clock.Advance(oneDay)
	if stored, backedUp := s.countRowsWithVisitorData(nil), s.countRowsWithVisitorData(filter); stored != 10 || backedUp != 0 {
		t.Errorf("%d stored and %d backed-up rows hold visitor data, expected 10 and 0", stored, backedUp)
	}
	s.advanceDays(1)
	if rowCount := s.countRowsWithVisitorData(nil); rowCount != 0 {
		t.Errorf("%d rows hold visitor data after a scan, expected 0", rowCount)
	}
	s.assertLifetimeClicks(1)
}

func TestScanCoversEveryStreamPartitionOfAStatsKeyAtAPageBoundary(t *testing.T) {
	s := newRetentionScenario(t)
	today := uint32(clock.FromTime(s.clock.Now()).Day())
	value, err := (&rollup.Rollup{Position: 1, Day: today, HiddenFrom: today + 1, Slots: []uint64{0, 1, 0}, Visitors: []uint32{7}, Lifetime: 1}).MarshalVT()
	requireNoError(t, err)
	puts := make([]store.RollupPut, 1200)
	for i := range puts {
		puts[i] = store.RollupPut{SeriesKey: store.NewLinkSeriesKey(newTestLink(i)), Value: value}
	}
	for streamPartition := range 3 {
		requireNoError(t, s.aggregator.store.PutRollups(t.Context(), streamPartition, 1, puts))
	}
	s.advanceDays(1)
	if rowCount := s.countRowsWithVisitorData(nil); rowCount != 0 {
		t.Errorf("%d rows hold visitor data after a scan, expected 0", rowCount)
	}
	s.assertLifetimeClicks(3)
}

func TestRunningAggregatorScansOnSchedule(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &retentionScenario{T: t, tables: tabletest.OpenInMemory(t, nil)}
		s.aggregator = newTestAggregator(t, s.tables, 64)
		stream := openStoredLog(t, s.aggregator)
		s.aggregator.source, s.aggregator.config.RetentionDays = stream, 0
		ctx, cancel := context.WithCancel(t.Context())
		runErr := make(chan error)
		// The bubble's clock starts at midnight, and a retention of 0 days ends at the next one.
		time.Sleep(20 * time.Hour)
		go func() { runErr <- s.aggregator.Run(ctx) }()
		requireNoError(t, stream.Send(ctx, 0, [][]byte{encodeCampaignBatch(1, time.Now(), 0, 2)}))
		time.Sleep(time.Minute)
		rowsBefore := s.countRowsWithVisitorData(nil)
		time.Sleep(4 * time.Hour)
		if rowsAfter := s.countRowsWithVisitorData(nil); rowsBefore != 2 || rowsAfter != 0 {
			t.Errorf("%d rows hold visitor data before the retention ends and %d after, expected 2 and 0", rowsBefore, rowsAfter)
		}
		s.assertLifetimeClicks(1)
		cancel()
		requireNoError(t, <-runErr)
	})
}

// readLinkStatistics returns the statistics of each link and day that has clicks, and each link's lifetime total.
func readLinkStatistics(t *testing.T, s *store.Store) map[string]string {
	statistics := map[string]string{}
	for i := range randomLinkCount {
		l := newTestLink(i)
		rows, err := s.ListRollups(t.Context(), store.NewLinkSeriesKey(l), 1, 100_000)
		requireNoError(t, err)
		for _, row := range rows {
			if len(row.Slots) > 0 {
				statistics[fmt.Sprint(l.Code, " ", row.Day)] = formatDayStats(row)
			}
		}
		lifetime, err := s.GetLifetimeClicks(t.Context(), []*link.Link{l})
		requireNoError(t, err)
		statistics[l.Code] = fmt.Sprint(lifetime)
	}
	return statistics
}

// delayedPuts holds the puts of a scan until the test applies them, so that aggregators write between its read and its write.
type delayedPuts struct {
	table.Driver
	// pending has the Put calls of each scan, in order.
	pending [][][]table.Put
}

func (d *delayedPuts) Put(_ context.Context, puts ...table.Put) error {
	calls := &d.pending[len(d.pending)-1]
	*calls = append(*calls, puts)
	return nil
}

func TestScansThatRaceWithAggregatorsChangeNoCount(t *testing.T) {
	for seed := range uint64(6) {
		random := rand.New(rand.NewPCG(seed, 2))
		tables := tabletest.OpenInMemory(t, nil)
		reference, scanned := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64), newTestAggregator(t, tables, int(seed%2))
		delayed := &delayedPuts{Driver: tables}
		scannerStore := newTestAggregator(t, delayed, 64).store
		messages, _ := encodeRandomBatches(random, 40)
		consumeToEnd(t, reference, &fakePartition{messages: messages})

		partition, splitCount := &fakePartition{messages: messages}, 0
		var consumers [2]*partitionConsumer
		for range 250 {
			var err error
			switch i, action := random.IntN(len(consumers)), random.IntN(20); {
			case consumers[i] == nil || action == 0:
				consumers[i], err = resumeConsumer(t.Context(), scanned, partition)
			case action < 4:
				delayed.pending = append(delayed.pending, nil)
				err = scanAllPages(t.Context(), scannerStore)
			case action < 8 && len(delayed.pending) > 0:
				// The scan may stop after any call.
				calls := delayed.pending[random.IntN(len(delayed.pending))]
				for _, puts := range calls[:random.IntN(len(calls)+1)] {
					splitCount += len(puts)
					requireNoError(t, tables.Put(t.Context(), puts...))
				}
			case action < 13:
				err = consumers[i].flush(t.Context())
			default:
				err = processNextMessage(t.Context(), consumers[i])
			}
			requireNoError(t, err)
		}
		consumeToEnd(t, scanned, partition)
		if splitCount == 0 || !maps.Equal(readLinkStatistics(t, scanned.store), readLinkStatistics(t, reference.store)) {
			t.Errorf("seed %d: after %d puts by scans, the statistics differ from those without scans", seed, splitCount)
		}
	}
}

// BenchmarkRetentionScan splits the latest rows of 1,000 links per iteration.
func BenchmarkRetentionScan(b *testing.B) {
	const linksPerPage = 1000
	for b.Loop() {
		b.StopTimer()
		a := newTestAggregator(b, tabletest.OpenInMemory(b, nil), 64)
		consumeToEnd(b, a, &fakePartition{messages: [][]byte{encodeCampaignBatch(1, time.Now(), 0, linksPerPage)}})
		b.StartTimer()
		requireNoError(b, scanAllPages(b.Context(), a.store))
	}
}
