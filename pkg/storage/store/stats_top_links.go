package store

import (
	"context"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

const (
	// candidatesPerTopLink makes the ranking exact also where the estimated order is slightly wrong.
	candidatesPerTopLink = 2
	topLinkReaderCount   = 4
)

// LoadTopLinks returns the limit most clicked links in the summary of a workspace or a tag, with exact counts for its BreakdownDays.
// tagKey is empty for a workspace.
func (s *Store) LoadTopLinks(ctx context.Context, summary *rollup.Summary, tagKey link.StatsKey, limit int, reserveMemory ReserveFunc) ([]rollup.TopLink, error) {
	links, areExact := summary.ListTopLinks(candidatesPerTopLink * limit)
	if !areExact {
		countClicks := (*rollup.Rollup).CountClicks
		if tagKey != "" {
			tagHash := rollup.HashTag(tagKey)
			countClicks = func(r *rollup.Rollup) uint64 { return r.CountTagClicks(tagHash) }
		}
		if err := s.recountLinks(ctx, links, summary.BreakdownDays, countClicks, reserveMemory); err != nil {
			return nil, err
		}
		slices.SortFunc(links, rollup.CompareTopLinks)
	}
	return links[:min(limit, len(links))], nil
}

// recountLinks raises the Clicks of each link to the sum of countClicks over its own rollups of days, which are sorted.
func (s *Store) recountLinks(ctx context.Context, links []rollup.TopLink, days []clock.Day, countClicks func(*rollup.Rollup) uint64, reserveMemory ReserveFunc) error {
	var reserveMutex sync.Mutex
	reserveSerially := func(_ context.Context, byteCount int) error {
		reserveMutex.Lock()
		defer reserveMutex.Unlock()
		return reserveMemory(ctx, byteCount)
	}
	group, groupCtx := errgroup.WithContext(ctx)
	for firstIndex := range topLinkReaderCount {
		group.Go(func() error {
			memory := reservation{reserveMemory: reserveSerially}
			for i := firstIndex; i < len(links); i += topLinkReaderCount {
				var clicks uint64
				key := SeriesKey{StatsKey: links[i].StatsKey, LinkID: links[i].LinkID}
				err := s.scanRollups(groupCtx, key, days[0], days[len(days)-1], &memory, func(r *rollup.Rollup) error {
					if _, isIncluded := slices.BinarySearch(days, clock.Day(r.Day)); isIncluded {
						clicks += countClicks(r)
					}
					return nil
				})
				if err != nil {
					return err
				}
				// The listed count is higher if the link's rollups have been purged, or have no tags because format 1 wrote them.
				links[i].Clicks = max(links[i].Clicks, clicks)
			}
			return nil
		})
	}
	return group.Wait()
}
