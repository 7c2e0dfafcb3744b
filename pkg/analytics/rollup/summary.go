package rollup

import (
	"cmp"
	"iter"
	"math"
	"slices"
	"sort"
	"time"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

const (
	// A summary counts up to maxSummaryLabels values of one dimension exactly. It then merges all but the keptSummaryLabels
	// most clicked into "other", as an Accumulator does: 400 days can name millions. A link takes more memory, so it keeps fewer.
	maxSummaryLabels  = 50_000
	maxSummaryLinks   = 30_000
	keptSummaryLabels = 10_000
	// The approximate memory of a label and of a link without their text, and of an interval including its part of a response.
	summaryLabelBytes = 96
	summaryLinkBytes  = 160
	intervalBytes     = 64
	// DecodedSizeFactor is the approximate memory of a decoded Rollup, divided by its encoded size.
	DecodedSizeFactor = 3
)

// Summary is the sum of the rollups of one stats key over a TimeRange.
type Summary struct {
	// Clicks excludes the clicks by bots, which Bots counts.
	Clicks, Bots, Visitors int64
	IntervalStarts         []time.Time
	// Series[i] is the number of clicks in the interval that begins at IntervalStarts[i].
	Series []int64
	// Visitors and breakdowns are stored by day, so they cover all of BreakdownDays: the days with a human click in the range, in ascending order.
	// BreakdownFrom and BreakdownTo are the range in whole slots, extended to the first and the last human click of those days.
	BreakdownDays              []clock.Day
	BreakdownFrom, BreakdownTo time.Time

	timeRange  TimeRange
	breakdowns map[Dimension]*summaryBreakdown
	links      summaryLinks
	// day is that of the last rollup, and dayVisitorHashes is its merged sketch.
	day              clock.Day
	dayVisitorHashes []uint32
	// pendingRollups are those of day while it is not in BreakdownDays. Another partition may yet have a click in the range.
	pendingRollups []*Rollup
	pendingBytes   int
}

// summaryBreakdown holds the clicks of one dimension.
type summaryBreakdown struct {
	clicksByName map[string]int64
	otherClicks  int64
	// nameBytes is the total length of the keys of clicksByName.
	nameBytes int
}

// Count is the number of clicks for one value of a dimension. An empty Name means "other".
type Count struct {
	Name   string
	Clicks int64
}

// NewSummary returns a summary without clicks.
func NewSummary(timeRange TimeRange) *Summary {
	starts := timeRange.ListIntervalStarts()
	from, to := timeRange.RoundToSlots()
	return &Summary{
		IntervalStarts: starts, Series: make([]int64, len(starts)), BreakdownFrom: from, BreakdownTo: to,
		timeRange: timeRange, breakdowns: map[Dimension]*summaryBreakdown{}, links: summaryLinks{byStatsKey: map[link.StatsKey]TopLink{}},
	}
}

// SumRollups returns the summary of rollups, which may be in any order.
func SumRollups(rollups []*Rollup, timeRange TimeRange) *Summary {
	s := NewSummary(timeRange)
	for _, r := range slices.SortedStableFunc(slices.Values(rollups), func(a, b *Rollup) int { return cmp.Compare(a.Day, b.Day) }) {
		s.AddRollup(r)
	}
	return s
}

// AddRollup adds r, which it may retain. Rollups must be added in ascending order of days.
func (s *Summary) AddRollup(r *Rollup) {
	day, previousClicks := clock.Day(r.Day), s.Clicks
	if day != s.day {
		s.day, s.dayVisitorHashes, s.pendingRollups, s.pendingBytes = day, s.dayVisitorHashes[:0], nil, 0
	}
	firstSlotStart := s.timeRange.From.Truncate(SlotDuration)
	for slotStart, slot := range r.iterateSlots() {
		if slotStart.Before(firstSlotStart) || !slotStart.Before(s.timeRange.To) {
			continue
		}
		intervalIndex := sort.Search(len(s.IntervalStarts), func(i int) bool { return s.IntervalStarts[i].After(slotStart) }) - 1
		s.Series[intervalIndex] += int64(slot[humanClicksField])
		s.Clicks += int64(slot[humanClicksField])
		s.Bots += int64(slot[botClicksField])
	}
	s.pendingRollups, s.pendingBytes = append(s.pendingRollups, r), s.pendingBytes+DecodedSizeFactor*r.SizeVT()
	if isIncluded := len(s.BreakdownDays) > 0 && s.BreakdownDays[len(s.BreakdownDays)-1] == day; !isIncluded {
		if s.Clicks == previousClicks {
			return
		}
		s.BreakdownDays = append(s.BreakdownDays, day)
	}
	for _, pending := range s.pendingRollups {
		s.addBreakdowns(pending)
		s.addVisitors(pending.Visitors)
		s.extendBreakdownRange(pending)
	}
	s.pendingRollups, s.pendingBytes = nil, 0
}

// iterateSlots yields the start and the fields of each slot that has clicks.
func (r *Rollup) iterateSlots() iter.Seq2[time.Time, []uint64] {
	return func(yield func(time.Time, []uint64) bool) {
		midnightUTC := time.UnixMicro(int64(clock.Day(r.Day).Start()))
		for slot := range slices.Chunk(r.Slots, fieldsPerSlot) {
			if !yield(midnightUTC.Add(time.Duration(slot[slotIndexField])*SlotDuration), slot) {
				return
			}
		}
	}
}

func (s *Summary) extendBreakdownRange(r *Rollup) {
	for slotStart, slot := range r.iterateSlots() {
		switch {
		case slot[humanClicksField] == 0:
		case slotStart.Before(s.BreakdownFrom):
			s.BreakdownFrom = slotStart
		case !slotStart.Before(s.BreakdownTo):
			s.BreakdownTo = slotStart.Add(SlotDuration)
		}
	}
}

func (s *Summary) addBreakdowns(r *Rollup) {
	var listedClicks uint64
	for i, label := range r.Labels {
		if label[0] == Links {
			if statsKey := link.StatsKey(label[1:]); statsKey != "" {
				count := r.getLinkCount(i)
				s.links.addCount(statsKey, count)
				listedClicks += count.Clicks
			}
			continue
		}
		breakdown := s.breakdowns[label[0]]
		if breakdown == nil {
			breakdown = &summaryBreakdown{clicksByName: map[string]int64{}}
			s.breakdowns[label[0]] = breakdown
		}
		breakdown.addClicks(label[1:], int64(r.Counts[i]>>recentClicksBits))
	}
	s.links.isIncomplete = s.links.isIncomplete || listedClicks != r.CountClicks()
}

// addVisitors merges a sketch into that of its day. A visitor who clicked two links can be in the rollups of two partitions.
func (s *Summary) addVisitors(hashes []uint32) {
	merged := s.dayVisitorHashes
	s.Visitors -= estimateVisitorCount(merged)
	if len(merged) == visitorSketchSize {
		// Only a hash below the largest one can change a full sketch.
		smallerCount, _ := slices.BinarySearch(hashes, merged[visitorSketchSize-1])
		hashes = hashes[:smallerCount]
	}
	merged = append(merged, hashes...)
	slices.Sort(merged)
	merged = slices.Compact(merged)
	s.dayVisitorHashes = merged[:min(len(merged), visitorSketchSize)]
	s.Visitors += estimateVisitorCount(s.dayVisitorHashes)
}

// estimateVisitorCount takes the sketch of one day.
func estimateVisitorCount(hashes []uint32) int64 {
	if len(hashes) < visitorSketchSize {
		return int64(len(hashes))
	}
	return int64(math.Round((visitorSketchSize - 1) * (1 << 32) / (float64(hashes[visitorSketchSize-1]) + 1)))
}

// SizeBytes returns the approximate memory of s.
func (s *Summary) SizeBytes() int {
	sizeBytes := intervalBytes*len(s.Series) + 4*cap(s.dayVisitorHashes) + s.pendingBytes + summaryLinkBytes*len(s.links.byStatsKey) + s.links.keyBytes
	for _, breakdown := range s.breakdowns {
		sizeBytes += summaryLabelBytes*len(breakdown.clicksByName) + breakdown.nameBytes
	}
	return sizeBytes
}

// ListTopCounts returns up to limit values of a dimension other than Links, and the sum of the remaining ones as "other", in descending order of clicks.
func (s *Summary) ListTopCounts(dimension Dimension, limit int) []Count {
	breakdown := s.breakdowns[dimension]
	if breakdown == nil {
		return nil
	}
	counts, otherClicks := breakdown.splitTopCounts(limit)
	if otherClicks > 0 {
		counts = append(counts, Count{"", otherClicks})
		slices.SortFunc(counts, compareCounts)
	}
	return counts
}

func compareCounts(a, b Count) int {
	if a.Clicks != b.Clicks {
		return cmp.Compare(b.Clicks, a.Clicks)
	}
	return cmp.Compare(a.Name, b.Name)
}

func (b *summaryBreakdown) addClicks(name string, clicks int64) {
	if name == "" {
		b.otherClicks += clicks
		return
	}
	nameCount := len(b.clicksByName)
	if b.clicksByName[name] += clicks; len(b.clicksByName) > nameCount {
		b.nameBytes += len(name)
	}
	if len(b.clicksByName) > maxSummaryLabels {
		var keptCounts []Count
		keptCounts, b.otherClicks = b.splitTopCounts(keptSummaryLabels)
		clear(b.clicksByName)
		b.nameBytes = 0
		for _, count := range keptCounts {
			b.addClicks(count.Name, count.Clicks)
		}
	}
}

// splitTopCounts returns the limit most clicked values in descending order, and the clicks of all others.
func (b *summaryBreakdown) splitTopCounts(limit int) (counts []Count, otherClicks int64) {
	counts = make([]Count, 0, len(b.clicksByName))
	for name, clicks := range b.clicksByName {
		counts = append(counts, Count{name, clicks})
	}
	slices.SortFunc(counts, compareCounts)
	otherClicks, keptCount := b.otherClicks, min(limit, len(counts))
	for _, count := range counts[keptCount:] {
		otherClicks += count.Clicks
	}
	return counts[:keptCount], otherClicks
}
