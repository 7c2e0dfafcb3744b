package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// scanCountingDriver counts the calls to Scan.
type scanCountingDriver struct {
	table.Driver
	scanCount atomic.Int64
}

func (d *scanCountingDriver) Scan(ctx context.Context, keyRange table.KeyRange) ([]table.Row, error) {
	d.scanCount.Add(1)
	return d.Driver.Scan(ctx, keyRange)
}

func newLifetimePut(l *link.Link, lifetime uint64) RollupPut {
	return RollupPut{SeriesKey: NewLinkSeriesKey(l), Value: encodeMessage(&rollup.Rollup{Position: 1, Lifetime: lifetime})}
}

func TestLifetimeClicksSumEveryStreamPartitionOfAnySelectionOfLinks(t *testing.T) {
	s, _ := openEmptyStore(t)
	random, links, totals := rand.New(rand.NewPCG(1, 2)), make([]*link.Link, 300), map[*link.Link]int64{}
	for i := range links {
		// Every fifth link is stored by code.
		links[i] = &link.Link{Code: fmt.Sprint("c", i), Kind: link.Kind_KIND_MINTED, Id: uint64(i * min(i%5, 1)), ImportedClicks: random.Int64N(2)}
		totals[links[i]] = links[i].ImportedClicks
	}
	for _, streamPartition := range []int{0, 1, 10} {
		var puts []RollupPut
		for _, l := range links {
			if lifetime := random.Int64N(4); lifetime > 0 {
				puts, totals[l] = append(puts, newLifetimePut(l, uint64(lifetime))), totals[l]+lifetime
			}
		}
		requireSuccess(t, s.PutRollups(t.Context(), streamPartition, 1, puts))
	}
	for _, linkCount := range []int{0, 1, 2, 10, 63, 200, 1000} {
		selected, expected := make([]*link.Link, linkCount), make([]int64, linkCount)
		for i := range selected {
			selected[i] = links[random.IntN(len(links))]
			expected[i] = totals[selected[i]]
		}
		if actual, err := s.GetLifetimeClicks(t.Context(), selected); err != nil || !slices.Equal(actual, expected) {
			t.Errorf("the lifetime clicks of %d links are %v, %v; expected %v", linkCount, actual, err, expected)
		}
	}
}

func TestLifetimeClicksOfConsecutiveLinksCostOneScanPerBlock(t *testing.T) {
	const blockCount = 10
	s, _ := openEmptyStore(t)
	driver := &scanCountingDriver{Driver: s.tables}
	s.tables = driver
	links, puts := make([]*link.Link, blockCount*link.IDsPerBlock), []RollupPut{}
	for i := range links {
		links[i] = &link.Link{Id: uint64(link.IDsPerBlock + i)}
		puts = append(puts, newLifetimePut(links[i], 1))
	}
	requireSuccess(t, s.PutRollups(t.Context(), 0, 1, puts))
	clickCounts, err := s.GetLifetimeClicks(t.Context(), links)
	requireSuccess(t, err)
	if scanCount := driver.scanCount.Load(); scanCount != blockCount || slices.Min(clickCounts) != 1 {
		t.Errorf("%d scans returned %v, expected %d scans and one click for each link", scanCount, clickCounts, blockCount)
	}
}
