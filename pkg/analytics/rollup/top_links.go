package rollup

import (
	"cmp"
	"slices"
	"strconv"
	"strings"
	"unsafe"

	"github.com/cespare/xxhash/v2"

	"github.com/shortfleet/shortfleet/pkg/link"
)

// The rollup of a workspace or a tag lists the linksKeptByDayClicks links with the most clicks on its day. Of the day's links, it also lists
// the linksKeptByTotalClicks with the most clicks so far, because a link can lead a month without leading any of its days.
const (
	linksKeptByDayClicks   = 100
	linksKeptByTotalClicks = 50
	maxListedLinks         = 2 * linksKeptByDayClicks
)

// LinkCount is a link's count in one rollup of a workspace or a tag. It is copied from the link's own rollup, so it is exact.
type LinkCount struct {
	// StatsKeyLabel is the link's stats key in the Links dimension.
	StatsKeyLabel LabelID
	// LinkID is 0 for a link that is stored by code.
	LinkID uint64
	// PriorClicks is the link's lifetime total before the day.
	Clicks, PriorClicks uint64
}

// linkRank orders links by clicks, and then by label, so that the kept links do not depend on the order of clicks or on a replay.
type linkRank struct {
	clicks uint64
	label  string
}

// compareRanks sorts the highest rank first.
func compareRanks(a, b linkRank) int {
	if a.clicks != b.clicks {
		return cmp.Compare(b.clicks, a.clicks)
	}
	return strings.Compare(a.label, b.label)
}

func (c LinkCount) getDayRank(labels *LabelTable) linkRank {
	return linkRank{c.Clicks, labels.labels[c.StatsKeyLabel]}
}

func (c LinkCount) getTotalRank(labels *LabelTable) linkRank {
	return linkRank{c.PriorClicks + c.Clicks, labels.labels[c.StatsKeyLabel]}
}

// topLinkList holds the Links dimension of one Accumulator.
type topLinkList struct {
	counts []LinkCount
	// The lowest ranks that the last pruning kept. Counts only grow, so a link that is below both would be pruned again.
	minDayRank, minTotalRank linkRank
}

// RaiseLinkCount lists count, unless the link is listed with more clicks or has too few to be among the top links.
func (a *Accumulator) RaiseLinkCount(labels *LabelTable, count LinkCount) {
	list := a.getTopLinks()
	if count.Clicks == 0 || compareRanks(count.getDayRank(labels), list.minDayRank) > 0 && compareRanks(count.getTotalRank(labels), list.minTotalRank) > 0 {
		return
	}
	for i := range list.counts {
		if listed := &list.counts[i]; listed.StatsKeyLabel == count.StatsKeyLabel {
			if count.Clicks > listed.Clicks {
				*listed = count
			}
			return
		}
	}
	if list.counts = append(list.counts, count); len(list.counts) >= maxListedLinks {
		list.pruneLinks(labels)
	}
}

func (a *Accumulator) getTopLinks() *topLinkList {
	if a.topLinks == nil {
		a.topLinks = new(topLinkList)
	}
	return a.topLinks
}

func (l *topLinkList) pruneLinks(labels *LabelTable) {
	if len(l.counts) <= linksKeptByDayClicks {
		return
	}
	slices.SortFunc(l.counts, func(a, b LinkCount) int { return compareRanks(a.getTotalRank(labels), b.getTotalRank(labels)) })
	l.minTotalRank = l.counts[linksKeptByTotalClicks-1].getTotalRank(labels)
	slices.SortFunc(l.counts, func(a, b LinkCount) int { return compareRanks(a.getDayRank(labels), b.getDayRank(labels)) })
	l.minDayRank = l.counts[linksKeptByDayClicks-1].getDayRank(labels)
	keptByTotal := slices.DeleteFunc(l.counts[linksKeptByDayClicks:], func(c LinkCount) bool { return compareRanks(c.getTotalRank(labels), l.minTotalRank) > 0 })
	l.counts = l.counts[:linksKeptByDayClicks+len(keptByTotal)]
}

// encodeLinks prunes the list and appends it to stored, which must have no labels yet.
func (l *topLinkList) encodeLinks(labels *LabelTable, stored *Rollup) {
	l.pruneLinks(labels)
	for _, count := range l.counts {
		stored.Labels, stored.Counts = append(stored.Labels, labels.labels[count.StatsKeyLabel]), append(stored.Counts, count.Clicks<<recentClicksBits)
		stored.LinkIds, stored.LinkPriorClicks = append(stored.LinkIds, count.LinkID), append(stored.LinkPriorClicks, count.PriorClicks)
	}
}

func (l *topLinkList) sizeBytes() int {
	if l == nil {
		return 0
	}
	return int(unsafe.Sizeof(*l)) + cap(l.counts)*int(unsafe.Sizeof(LinkCount{}))
}

// getLinkCount returns the count of the label at index, which is in the Links dimension, without its StatsKeyLabel.
func (r *Rollup) getLinkCount(index int) LinkCount {
	count := LinkCount{Clicks: r.Counts[index] >> recentClicksBits}
	if index < min(len(r.LinkIds), len(r.LinkPriorClicks)) {
		count.LinkID, count.PriorClicks = r.LinkIds[index], r.LinkPriorClicks[index]
	}
	return count
}

// HashTag returns a tag's value in the Tags dimension. It is short, because each day of each link with that tag stores it.
func HashTag(tagKey link.StatsKey) string {
	return strconv.FormatUint(xxhash.Sum64String(string(tagKey))>>33, 36)
}

// CountTagClicks returns the clicks of a link's rollup that were made while the link had the tag with tagHash.
func (r *Rollup) CountTagClicks(tagHash string) uint64 {
	if index := slices.Index(r.Labels, string(Tags)+tagHash); index >= 0 {
		return r.Counts[index] >> recentClicksBits
	}
	return 0
}
