package rollup

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
)

func TestMergedSketchesEqualTheSketchOfAllVisitors(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for _, visitorCount := range []int{visitorSketchSize - 1, visitorSketchSize, 3000, 30_000} {
		var all Accumulator
		partitions := make([]Accumulator, 7)
		for range visitorCount {
			hash := random.Uint32()
			all.AddVisitor(hash)
			partitions[random.IntN(len(partitions))].AddVisitor(hash)
			partitions[random.IntN(len(partitions))].AddVisitor(hash)
		}
		summary := NewSummary(newFirstDayRange())
		for i := range partitions {
			partitions[i].AddClick(0, false)
			summary.AddRollup(partitions[i].ToRollup(NewLabelTable(), 0))
		}
		if expected := estimateVisitorCount(all.visitorHashes); summary.Visitors != expected {
			t.Errorf("Visitors is %d, expected %d", summary.Visitors, expected)
		}
	}
}

func TestSummaryOfManyLinksAndReferrersIsBoundedAndKeepsTheTopOnesAndTheTotal(t *testing.T) {
	const rollupCount, labelsPerRollup = 1500, 100
	for _, dimension := range []Dimension{Referrers, Links} {
		summary, maxSizeBytes := NewSummary(newFirstDayRange()), 0
		for i := range rollupCount {
			r := &Rollup{
				Slots: []uint64{0, labelsPerRollup + 1, 0}, Labels: []string{string(dimension) + "popular"},
				Counts: slices.Repeat([]uint64{1 << recentClicksBits}, labelsPerRollup+1),
			}
			for j := range labelsPerRollup {
				r.Labels = append(r.Labels, fmt.Sprintf("%c%08d", dimension, i*labelsPerRollup+j))
			}
			summary.AddRollup(r)
			maxSizeBytes = max(maxSizeBytes, summary.SizeBytes())
		}
		if dimension == Links {
			if links, areExact := summary.ListTopLinks(1); links[0].StatsKey != "popular" || links[0].Clicks != rollupCount || areExact {
				t.Errorf("ListTopLinks returned %v, %v; expected popular with %d clicks, false", links, areExact, rollupCount)
			}
		} else if actual, expected := summary.ListTopCounts(dimension, 1), []Count{{"", rollupCount * labelsPerRollup}, {"popular", rollupCount}}; !slices.Equal(actual, expected) {
			t.Errorf("the top counts are %v, expected %v", actual, expected)
		}
		if maxSizeBytes < 4<<20 || maxSizeBytes > 6<<20 {
			t.Errorf("the largest SizeBytes is %d, expected 4 to 6 MiB", maxSizeBytes)
		}
	}
}
