package rollup

import "slices"

// When Referrers or Tags reaches maxLabelsPerDimension, pruning keeps up to keptByTotalClicks labels by their total clicks,
// and up to keptByRecentClicks by their clicks since the previous pruning. Without the second group, a label that becomes
// popular late in the day would be pruned every time, before its total could exceed those of the earlier labels.
const (
	maxLabelsPerDimension = 200
	keptByTotalClicks     = 100
	keptByRecentClicks    = 30
)

// labelCounter packs three fields, from the lowest bit: a LabelID, the clicks since the previous pruning
// (saturating at maxRecentClicks), and the total clicks. The last two are an element of Rollup.Counts.
type labelCounter uint64

const (
	labelIDBits      = 24
	recentClicksBits = 4
	maxRecentClicks  = 1<<recentClicksBits - 1
)

func newLabelCounter(id LabelID, encodedCounts uint64) labelCounter {
	return labelCounter(encodedCounts<<labelIDBits) | labelCounter(id)
}

func (c labelCounter) labelID() LabelID      { return LabelID(c & (1<<labelIDBits - 1)) }
func (c labelCounter) encodedCounts() uint64 { return uint64(c) >> labelIDBits }
func (c labelCounter) recentClicks() uint64  { return c.encodedCounts() & maxRecentClicks }
func (c labelCounter) totalClicks() uint64   { return c.encodedCounts() >> recentClicksBits }

// addClick returns c with one more click.
func (c labelCounter) addClick() labelCounter {
	if c.recentClicks() < maxRecentClicks {
		c += 1 << labelIDBits
	}
	return c + 1<<(labelIDBits+recentClicksBits)
}

// breakdownTable holds the counters of every dimension except Links of one Accumulator.
type breakdownTable struct {
	counters                counterMap
	referrerCount, tagCount uint16
}

func (t *breakdownTable) addClick(labels *LabelTable, id LabelID) {
	if t.counters.length > 0 {
		if slot := t.counters.findSlot(id); *slot != 0 {
			*slot = slot.addClick()
			return
		}
	}
	t.insertCounter(labels, newLabelCounter(id, 0).addClick())
	if t.referrerCount >= maxLabelsPerDimension {
		t.pruneDimension(labels, Referrers)
	} else if t.tagCount >= maxLabelsPerDimension {
		t.pruneDimension(labels, Tags)
	}
}

func (t *breakdownTable) getClicks(id LabelID) uint64 {
	if t.counters.length == 0 {
		return 0
	}
	return t.counters.findSlot(id).totalClicks()
}

// insertCounter adds counter, whose label must not be in the table.
func (t *breakdownTable) insertCounter(labels *LabelTable, counter labelCounter) {
	t.counters.insertCounter(counter)
	switch labels.dimensions[counter.labelID()] {
	case Referrers:
		t.referrerCount++
	case Tags:
		t.tagCount++
	}
}

// pruneDimension merges the least clicked labels of dimension into "other". The dimension's total stays exact, and each
// label's count is a lower bound. Labels with equal counts are treated alike, so the result does not depend on their IDs.
func (t *breakdownTable) pruneDimension(labels *LabelTable, dimension Dimension) {
	otherID := labels.InternLabel(dimension, "")
	counters, totals := labels.scratchCounters[:0], make([]uint64, 0, maxLabelsPerDimension)
	var labelCountByRecentClicks [maxRecentClicks + 1]int
	for counter := range t.counters.all() {
		counters = append(counters, counter)
		if labels.dimensions[counter.labelID()] == dimension && counter.labelID() != otherID {
			totals = append(totals, counter.totalClicks())
			labelCountByRecentClicks[counter.recentClicks()]++
		}
	}
	labels.scratchCounters = counters

	slices.Sort(totals)
	minTotalClicks := totals[len(totals)-1-keptByTotalClicks] + 1
	// Lower the threshold while at most keptByRecentClicks labels reach it. One recent click is never enough.
	minRecentClicks, keptCount := uint64(maxRecentClicks+1), 0
	for minRecentClicks > 2 && keptCount+labelCountByRecentClicks[minRecentClicks-1] <= keptByRecentClicks {
		minRecentClicks--
		keptCount += labelCountByRecentClicks[minRecentClicks]
	}

	t.counters.clear()
	t.referrerCount, t.tagCount = 0, 0
	var otherClicks uint64
	for _, counter := range counters {
		switch id := counter.labelID(); {
		case labels.dimensions[id] != dimension:
			t.insertCounter(labels, counter)
		case id != otherID && (counter.totalClicks() >= minTotalClicks || counter.recentClicks() >= minRecentClicks):
			t.insertCounter(labels, newLabelCounter(id, counter.totalClicks()<<recentClicksBits))
		default:
			otherClicks += counter.totalClicks()
		}
	}
	t.insertCounter(labels, newLabelCounter(otherID, otherClicks<<recentClicksBits))
}
