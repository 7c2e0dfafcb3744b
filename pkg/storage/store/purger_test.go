package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

const oneDay = 24 * time.Hour

// purgeScenario is a store whose purge queue is processed as the test advances its clock.
type purgeScenario struct {
	*testing.T
	store *Store
	clock *tabletest.Clock
}

func newPurgeScenario(t *testing.T) purgeScenario {
	s, testClock := openEmptyStore(t)
	scenario := purgeScenario{T: t, store: s, clock: testClock}
	scenario.advanceDays(0)
	return scenario
}

// advanceDays uses a new purger for every page, as if the aggregator restarted.
func (s purgeScenario) advanceDays(dayCount int) {
	s.clock.Advance(time.Duration(dayCount) * oneDay)
	for hasMore := true; hasMore; {
		var err error
		hasMore, err = s.store.NewPurger().PurgePage(s.Context())
		requireSuccess(s, err)
	}
}

// createInEachLayout returns a minted link that is stored by code, an alias, and a link that is stored by ID.
func (s purgeScenario) createInEachLayout(template *link.Link) []*link.Link {
	alias := template.CloneVT()
	alias.Code, alias.Kind = "spring-sale", link.Kind_KIND_ALIAS
	links := append(mintLinks(s, s.store, template, 1), createLink(s, s.store, alias).Link)
	rotateKey(s, s.store)
	return append(links, mintLinks(s, s.store, template, 1)...)
}

// clickLinks writes what an edge and an aggregator write for a click of each link.
func (s purgeScenario) clickLinks(links ...*link.Link) {
	puts := make([]RollupPut, len(links))
	for i, l := range links {
		puts[i] = newLifetimePut(l, 1)
		puts[i].PurgeDay = l.PurgeDay()
		if l.MaxClicks > 0 {
			_, err := s.store.ConsumeClicks(s.Context(), l, []uint64{0})
			requireSuccess(s, err)
		}
	}
	requireSuccess(s, s.store.PutRollups(s.Context(), 3, 1, puts))
}

// assertClicks checks the lifetime total and the counter of each link, which has max_clicks.
func (s purgeScenario) assertClicks(expected int64, links ...*link.Link) {
	s.Helper()
	lifetimeClicks, err := s.store.GetLifetimeClicks(s.Context(), links)
	requireSuccess(s, err)
	consumedClicks, err := s.store.GetConsumedClicks(s.Context(), links...)
	requireSuccess(s, err)
	if expectedClicks := slices.Repeat([]int64{expected}, len(links)); !slices.Equal(lifetimeClicks, expectedClicks) || !slices.Equal(consumedClicks, expectedClicks) {
		s.Errorf("lifetime clicks are %v and consumed clicks are %v, expected %d for each link", lifetimeClicks, consumedClicks, expected)
	}
}

func (s purgeScenario) countRows(tableIDs ...table.ID) (rowCount int) {
	for _, tableID := range tableIDs {
		rows, err := s.store.tables.ScanTable(s.Context(), table.PartitionRange{Table: tableID, Limit: 1 << 20})
		requireSuccess(s, err)
		rowCount += len(rows)
	}
	return rowCount
}

func (s purgeScenario) assertNoRows() {
	s.Helper()
	if rowCount := s.countRows(table.Rollups, table.RollupBlocks, table.ClickCounters, table.PurgeQueue); rowCount != 0 {
		s.Errorf("%d rollups, counters and queue entries remain, expected 0", rowCount)
	}
}

func (s purgeScenario) runRetentionScan(lookaheadDays int) {
	for cursor, isFirstPage := "", true; isFirstPage || cursor != ""; isFirstPage = false {
		var err error
		cursor, err = s.store.ScanRetentionPage(s.Context(), cursor, s.clock.Now().Add(time.Duration(lookaheadDays)*oneDay))
		requireSuccess(s, err)
	}
}

// getExpiry returns 0 for a dayCount of 0.
func (s purgeScenario) getExpiry(dayCount int) int64 {
	if dayCount == 0 {
		return 0
	}
	return int64(s.store.now().Add(time.Duration(dayCount) * oneDay))
}

func TestRollupAndCounterLastExactlyAsLongAsTheirLink(t *testing.T) {
	for name, test := range map[string]struct {
		// expiryDays has the expiry at creation, and then after each edit.
		expiryDays                  []int
		removesMaxClicks, isDeleted bool
		expectedPurgeDays           int
	}{
		"deleted":                     {expiryDays: []int{0}, isDeleted: true, expectedPurgeDays: 30},
		"deleted before its expiry":   {expiryDays: []int{100}, isDeleted: true, expectedPurgeDays: 30},
		"deleted without max_clicks":  {expiryDays: []int{0}, removesMaxClicks: true, isDeleted: true, expectedPurgeDays: 30},
		"created with an expiry":      {expiryDays: []int{5}, expectedPurgeDays: 35},
		"expiry set":                  {expiryDays: []int{0, 5}, expectedPurgeDays: 35},
		"expiry shortened":            {expiryDays: []int{100, 5}, expectedPurgeDays: 35},
		"expiry extended":             {expiryDays: []int{5, 50}, expectedPurgeDays: 80},
		"expiry removed and then set": {expiryDays: []int{5, 0, 50}, expectedPurgeDays: 80},
		"expiry removed":              {expiryDays: []int{5, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			s := newPurgeScenario(t)
			links := s.createInEachLayout(&link.Link{MaxClicks: 1, ExpiresAt: s.getExpiry(test.expiryDays[0])})
			s.clickLinks(links...)
			for _, l := range links {
				for _, dayCount := range test.expiryDays[1:] {
					editLink(t, s.store, l.Key(), func(l *link.Link) { l.ExpiresAt = s.getExpiry(dayCount) })
				}
				if test.removesMaxClicks {
					editLink(t, s.store, l.Key(), func(l *link.Link) { l.MaxClicks = 0 })
				}
				if test.isDeleted {
					deleteLink(t, s.store, l.Key())
				}
			}
			if test.expectedPurgeDays == 0 {
				s.advanceDays(140)
				s.assertClicks(1, links...)
				return
			}
			s.advanceDays(test.expectedPurgeDays - 1)
			s.assertClicks(1, links...)
			s.advanceDays(3)
			s.assertClicks(0, links...)
			s.advanceDays(100)
			s.assertNoRows()
		})
	}
}

func TestPurgeOfADeletedAliasKeepsTheRowsOfItsSuccessor(t *testing.T) {
	s := newPurgeScenario(t)
	template := &link.Link{Code: "spring-sale", Kind: link.Kind_KIND_ALIAS, MaxClicks: 1}
	deleted := createLink(t, s.store, template).Link
	s.clickLinks(deleted)
	deleteLink(t, s.store, deleted.Key())
	successor := createLink(t, s.store, template)
	requireSuccess(t, successor.Err)
	s.clickLinks(successor.Link)
	s.advanceDays(32)
	s.assertClicks(0, deleted)
	s.assertClicks(1, successor.Link)
}

func TestPurgeWithFaultsRemovesOnlyTheSelectedLinksOfEachBlock(t *testing.T) {
	const linkCount = 3000
	s, random := newPurgeScenario(t), rand.New(rand.NewPCG(1, 2))
	rotateKey(t, s.store)
	links := mintLinks(t, s.store, &link.Link{ExpiresAt: s.getExpiry(1)}, linkCount)
	s.clickLinks(links...)
	expected := make([]int64, linkCount)
	for range 100 {
		index := random.IntN(linkCount)
		expected[index] = 1
		editLink(t, s.store, links[index].Key(), func(l *link.Link) { l.ExpiresAt = 0 })
	}
	// One shard has more links than a page, in more rows than a page.
	var puts []table.Put
	for i := range 2 * purgePageRows {
		keys := make([]SeriesKey, 6)
		for j := range keys {
			keys[j] = NewLinkSeriesKey(links[len(keys)*i+j])
		}
		partition := formatPurgePartition(links[0].PurgeDay(), 0)
		puts = append(puts, table.Put{Table: table.PurgeQueue, Partition: partition, Row: fmt.Sprint(i), Value: encodePurgeEntry(keys, false), WriteTimestamp: 1})
	}
	requireSuccess(t, s.store.tables.Put(t.Context(), puts...))

	s.clock.Advance(33 * oneDay)
	faultyStore := openStore(t, s.store.tables, s.clock)
	faultyStore.tables = tabletest.FaultyDriver{Driver: s.store.tables, NextFault: func(isWrite bool) tabletest.Fault {
		if isWrite && random.IntN(3) == 0 {
			return tabletest.Fault(1 + random.IntN(4))
		}
		return tabletest.NoFault
	}}
	purger := faultyStore.NewPurger()
	for hasMore, err := true, error(nil); hasMore || err != nil; {
		hasMore, err = purger.PurgePage(t.Context())
	}
	if actual, err := s.store.GetLifetimeClicks(t.Context(), links); err != nil || !slices.Equal(actual, expected) {
		t.Errorf("lifetime clicks are %v, %v; expected %v", actual, err, expected)
	}
	if rowCount := s.countRows(table.PurgeQueue); rowCount != 0 {
		t.Errorf("the purge queue has %d rows, expected 0", rowCount)
	}
}

func TestPurgerWithAFastClockRemovesNothingOfALiveLink(t *testing.T) {
	s := newPurgeScenario(t)
	links := s.createInEachLayout(&link.Link{MaxClicks: 1, ExpiresAt: s.getExpiry(5)})
	s.clickLinks(links...)
	fastClock := tabletest.NewClock()
	purgeScenario{T: t, store: openStore(t, s.store.tables, fastClock), clock: fastClock}.advanceDays(50)
	s.assertClicks(1, links...)
	s.advanceDays(0)
	s.advanceDays(53)
	s.assertNoRows()
}

func TestCreateAndUnrelatedEditsAddNothingToThePurgeQueue(t *testing.T) {
	s := newPurgeScenario(t)
	for _, l := range s.createInEachLayout(&link.Link{MaxClicks: 1, ExpiresAt: s.getExpiry(5)}) {
		editLink(t, s.store, l.Key(), func(l *link.Link) { l.Title, l.ExpiresAt = "Spring", s.getExpiry(9) })
	}
	s.assertNoRows()
}

// putFormat1Rows writes a rollup and a counter as format 1 does, with a retention of 40 days and without queue entries.
func (s purgeScenario) putFormat1Rows(l *link.Link) {
	today := uint32(s.store.now().Day())
	latest := &rollup.Rollup{Position: 1, Day: today, HiddenFrom: today + 41, ExpiryDay: uint32(l.PurgeDay()), Slots: []uint64{0, 1, 0}, Lifetime: 1}
	put := RollupPut{SeriesKey: NewLinkSeriesKey(l), Value: encodeMessage(latest)}
	if latest.ExpiryDay != 0 {
		put.ExpiresAt = clock.Day(max(latest.ExpiryDay, latest.HiddenFrom)).Start().Time()
	}
	requireSuccess(s, s.store.PutRollups(s.Context(), 0, 1, []RollupPut{put}))
	putRow(s.T, s.store, newClickCounterRowKey(l), encodeMessage(&ClickCounter{Count: 1}))
}

func TestRetentionScansRemoveFormat1RowsOnlyAfterTheirLinks(t *testing.T) {
	s := newPurgeScenario(t)
	purged := &link.Link{Code: "purged", Kind: link.Kind_KIND_MINTED, MaxClicks: 1}
	permanent := mintLinks(t, s.store, &link.Link{MaxClicks: 1}, 1)[0]
	expiring := mintLinks(t, s.store, &link.Link{MaxClicks: 1, ExpiresAt: s.getExpiry(5)}, 2)
	for _, l := range append([]*link.Link{purged, permanent}, expiring...) {
		s.putFormat1Rows(l)
	}
	editLink(t, s.store, expiring[1].Key(), func(l *link.Link) { l.ExpiresAt = 0 })

	s.runRetentionScan(20)
	s.advanceDays(2)
	s.assertClicks(0, purged)
	s.assertClicks(1, permanent, expiring[0], expiring[1])
	s.runRetentionScan(200)
	s.advanceDays(35)
	s.assertClicks(0, expiring[0])
	// Each scan renews the row whose link no longer expires.
	for range 8 {
		s.clock.Advance(200 * oneDay)
		s.runRetentionScan(200)
	}
	s.assertClicks(1, permanent, expiring[1])
}
