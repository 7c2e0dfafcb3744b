package aggregator

import (
	"slices"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func TestReplayFindsTheSameFirstClickInARollupThatIsAhead(t *testing.T) {
	a, l := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64), newTestLink(0)
	now := time.Now()
	partition := &fakePartition{messages: [][]byte{
		encodeLinkClicks(1, now, newTestLink(1)), encodeLinkClicks(2, now, l, l), encodeLinkClicks(3, now.Add(-time.Hour), l),
	}}
	consumeToEnd(t, a, partition)
	checkpoint, err := a.store.GetCheckpoint(t.Context(), 0)
	requireNoError(t, err)

	replay := newWorkingSet(a.Aggregator, 0)
	linkRollup, lastPosition := replay.getLatestRollup(l.StatsKey(), l.Id), checkpoint.Position()
	requireNoError(t, replay.loadPendingRollups(t.Context()))
	var actual []bool
	for _, position := range []int64{lastPosition - 1, lastPosition - 1, lastPosition, lastPosition + 1} {
		actual = append(actual, linkRollup.claimFirstClick(position))
	}
	if expected := []bool{true, false, false, false}; !slices.Equal(actual, expected) {
		t.Errorf("claimFirstClick returned %v, expected %v", actual, expected)
	}
	expected := rollup.Lifetime{Clicks: 3, FirstClickMillis: now.Add(-time.Hour).UnixMilli(), LastClickMillis: now.UnixMilli()}
	if lifetimes, err := a.store.GetLifetimes(t.Context(), []*link.Link{l}); err != nil || lifetimes[0] != expected {
		t.Errorf("GetLifetimes returned %v, %v; expected %v", lifetimes, err, expected)
	}
}

func TestLinkThatMovesToAnAddedPartitionHasNoSecondFirstClick(t *testing.T) {
	a, now := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64), time.Now()
	a.config.CanAddPartitions = true
	aggregateClicks(t, a, 1, 1, []testClick{{linkIndex: 0, time: now}, {linkIndex: 2, time: now}, {linkIndex: 1, time: now}})
	addedPartition := newWorkingSet(a.Aggregator, 1)
	// Links 0, 2 and 3 share a block, which only the first batch reads. Links 1 and 4 are stored by code.
	for i, expected := range []int{0, 0, 1, 0, 1} {
		batch := newTestClickBatch([]testClick{{linkIndex: []int{0, 2, 3, 1, 4}[i], time: now}})
		requireNoError(t, addedPartition.aggregateBatch(t.Context(), batch, int64(1+i)))
		if actual := len(addedPartition.resolved.firstClickIndexes); actual != expected {
			t.Errorf("batch %d has %d first clicks, expected %d", i, actual, expected)
		}
	}
}
