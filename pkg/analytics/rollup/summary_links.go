package rollup

import (
	"cmp"
	"maps"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/link"
)

// TopLink is a link that the rollups of a workspace or a tag list.
type TopLink struct {
	StatsKey link.StatsKey
	// LinkID is 0 for a link that is stored by code.
	LinkID uint64
	// Clicks is the sum of its listed counts. It lacks the days on which the link was not listed.
	Clicks uint64
	// The link's lifetime total before the first day that lists it, and after the last one.
	initialClicks, finalClicks uint64
}

// estimateClicks also includes the clicks between the days that list the link.
func (l TopLink) estimateClicks() uint64 {
	return max(l.Clicks, l.finalClicks-min(l.initialClicks, l.finalClicks))
}

// summaryLinks holds the Links dimension of a Summary.
type summaryLinks struct {
	byStatsKey map[link.StatsKey]TopLink
	// keyBytes is the total length of the keys of byStatsKey.
	keyBytes int
	// isIncomplete is set if a click is in no link's count.
	isIncomplete bool
}

// addCount must be called in ascending order of days.
func (s *summaryLinks) addCount(statsKey link.StatsKey, count LinkCount) {
	topLink, isKnown := s.byStatsKey[statsKey]
	if !isKnown {
		topLink = TopLink{StatsKey: statsKey, initialClicks: count.PriorClicks}
		s.keyBytes += len(statsKey)
	}
	topLink.LinkID, topLink.Clicks, topLink.finalClicks = max(topLink.LinkID, count.LinkID), topLink.Clicks+count.Clicks, count.PriorClicks+count.Clicks
	if s.byStatsKey[statsKey] = topLink; len(s.byStatsKey) > maxSummaryLinks {
		s.isIncomplete = true
		for _, pruned := range s.sortLinks()[keptSummaryLabels:] {
			delete(s.byStatsKey, pruned.StatsKey)
			s.keyBytes -= len(pruned.StatsKey)
		}
	}
}

func (s *summaryLinks) sortLinks() []TopLink {
	return slices.SortedFunc(maps.Values(s.byStatsKey), func(a, b TopLink) int {
		if s.isIncomplete {
			a.Clicks, b.Clicks = a.estimateClicks(), b.estimateClicks()
		}
		return CompareTopLinks(a, b)
	})
}

// CompareTopLinks sorts the most clicked link first.
func CompareTopLinks(a, b TopLink) int {
	if a.Clicks != b.Clicks {
		return cmp.Compare(b.Clicks, a.Clicks)
	}
	return cmp.Compare(a.StatsKey, b.StatsKey)
}

// ListTopLinks returns up to limit links, the most clicked first. Unless areExact is set,
// the order is an estimate, and each count is a lower bound that the link's own rollups can correct.
func (s *Summary) ListTopLinks(limit int) (links []TopLink, areExact bool) {
	links = s.links.sortLinks()
	return slices.Clone(links[:min(limit, len(links))]), !s.links.isIncomplete
}
