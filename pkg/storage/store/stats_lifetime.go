package store

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// maxConcurrentLatestRowScans bounds the goroutines of one runLatestRowScans call.
	maxConcurrentLatestRowScans = 32
	// maxLifetimeScanLinks bounds the links whose rows one GetLifetimes call reads at a time.
	maxLifetimeScanLinks = 4 * link.IDsPerBlock
)

// latestRowScan is a range that has the latest rows of up to linkCount links.
type latestRowScan struct {
	keyRange  table.KeyRange
	linkCount int
}

// runLatestRowScans runs concurrent scans of up to maxLinks links in total, which is at least the linkCount of each.
// It calls visit concurrently for different scans, and in order for the rows of one.
func (s *Store) runLatestRowScans(ctx context.Context, scans []latestRowScan, maxLinks int, visit func(scanIndex int, row table.Row) error) error {
	group, ctx := errgroup.WithContext(ctx)
	linkSlots := semaphore.NewWeighted(int64(maxLinks))
	runScan := func(scanIndex int) error {
		scan := scans[scanIndex]
		if err := linkSlots.Acquire(ctx, int64(scan.linkCount)); err != nil {
			return err
		}
		defer linkSlots.Release(int64(scan.linkCount))
		// A link has one row unless the number of stream partitions has changed, so the first page is almost always the last.
		scan.keyRange.Limit = scan.linkCount + 1
		for iterator := table.NewIterator(s.tables, scan.keyRange); ; iterator.SkipRow() {
			row, err := iterator.PeekRow(ctx)
			if row == nil {
				return err
			}
			if err := visit(scanIndex, *row); err != nil {
				return err
			}
		}
	}
	// Fixed workers make a listing page 1.8 times as fast as group.SetLimit, with which each scan's goroutine grows a new stack.
	var nextIndex atomic.Int64
	for range min(len(scans), maxConcurrentLatestRowScans) {
		group.Go(func() error {
			for i := nextIndex.Add(1) - 1; i < int64(len(scans)); i = nextIndex.Add(1) - 1 {
				if err := runScan(int(i)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	return group.Wait()
}

// EstimateLifetimeClicksBytes returns the memory that GetLifetimes uses for linkCount links.
func EstimateLifetimeClicksBytes(linkCount int) int {
	return min(linkCount, maxLifetimeScanLinks) * busyRollupBytes
}

// GetLifetimes returns each link's human clicks. The count includes those from before an import, and the times do not.
func (s *Store) GetLifetimes(ctx context.Context, links []*link.Link) ([]rollup.Lifetime, error) {
	lifetimes, maxLinks := make([]rollup.Lifetime, len(links)), min(len(links), maxLifetimeScanLinks)
	scans, indexesByScan := planLifetimeScans(links, maxLinks)
	err := s.runLatestRowScans(ctx, scans, maxLinks, func(scanIndex int, row table.Row) error {
		lifetime, err := rollup.DecodeLifetime(row.Value)
		blockIndex := parseBlockIndex(row.Key)
		for _, i := range indexesByScan[scanIndex] {
			if id := links[i].Id; id == 0 || id%link.IDsPerBlock == blockIndex {
				lifetimes[i].AddLifetime(lifetime)
			}
		}
		return err
	})
	for i, l := range links {
		lifetimes[i].Clicks += uint64(l.ImportedClicks)
	}
	return lifetimes, err
}

// GetLifetimeClicks returns only the counts of GetLifetimes.
func (s *Store) GetLifetimeClicks(ctx context.Context, links []*link.Link) ([]int64, error) {
	lifetimes, err := s.GetLifetimes(ctx, links)
	clickCounts := make([]int64, len(links))
	for i, lifetime := range lifetimes {
		clickCounts[i] = int64(lifetime.Clicks)
	}
	return clickCounts, err
}

// planLifetimeScans returns a scan for each link that is stored by code, and for each range of up to maxLinks IDs
// in one block. indexesByScan has the indexes in links that each scan covers.
func planLifetimeScans(links []*link.Link, maxLinks int) (scans []latestRowScan, indexesByScan [][]int) {
	indexes := make([]int, len(links))
	for i := range indexes {
		indexes[i] = i
	}
	slices.SortFunc(indexes, func(a, b int) int { return cmp.Compare(links[a].Id, links[b].Id) })
	for len(indexes) > 0 {
		first, count := links[indexes[0]], 1
		if first.Id == 0 {
			scans = append(scans, latestRowScan{keyRange: NewLinkSeriesKey(first).getLatestRows(), linkCount: 1})
		} else {
			endID := min(first.Id+uint64(maxLinks), (first.Id/link.IDsPerBlock+1)*link.IDsPerBlock)
			for count < len(indexes) && links[indexes[count]].Id < endID {
				count++
			}
			lastID := links[indexes[count-1]].Id
			scans = append(scans, latestRowScan{keyRange: newLatestRowRange(first.Id, lastID), linkCount: int(lastID - first.Id + 1)})
		}
		indexesByScan, indexes = append(indexesByScan, indexes[:count]), indexes[count:]
	}
	return scans, indexesByScan
}
