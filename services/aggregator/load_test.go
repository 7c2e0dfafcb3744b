package aggregator

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// blockRequestCounter counts the reads of RollupBlocks, and the partitions of it that each Put writes.
type blockRequestCounter struct {
	table.Driver
	readCount, writeCount atomic.Int64
}

func (d *blockRequestCounter) Get(ctx context.Context, keys ...table.Key) ([][]byte, error) {
	for _, key := range keys {
		if key.Table == table.RollupBlocks {
			d.readCount.Add(1)
		}
	}
	return d.Driver.Get(ctx, keys...)
}

func (d *blockRequestCounter) Scan(ctx context.Context, keyRange table.KeyRange) ([]table.Row, error) {
	if keyRange.Table == table.RollupBlocks {
		d.readCount.Add(1)
	}
	return d.Driver.Scan(ctx, keyRange)
}

func (d *blockRequestCounter) Put(ctx context.Context, puts ...table.Put) error {
	for i, put := range puts {
		if put.Table == table.RollupBlocks && (i == 0 || put.Partition != puts[i-1].Partition) {
			d.writeCount.Add(1)
		}
	}
	return d.Driver.Put(ctx, puts...)
}

// listShuffledLinks returns the links of blockCount whole blocks.
func listShuffledLinks(blockCount int) (links []*link.Link) {
	for _, index := range rand.New(rand.NewPCG(1, 2)).Perm(blockCount * link.IDsPerBlock) {
		l := newTestLink(index)
		l.Id = uint64(link.IDsPerBlock + index)
		links = append(links, l)
	}
	return links
}

func TestCampaignCostsOneReadAndOneWriteForEachBlock(t *testing.T) {
	const blockCount = 10
	tables, partition, links := &blockRequestCounter{Driver: tabletest.OpenInMemory(t, nil)}, new(fakePartition), listShuffledLinks(blockCount)
	for chunk := range slices.Chunk(links, 20) {
		partition.messages = append(partition.messages, encodeLinkClicks(uint64(len(partition.messages)+1), time.Now(), chunk...))
	}
	a := newTestAggregator(t, tables, 64)
	consumeToEnd(t, a, partition)
	if readCount, writeCount := tables.readCount.Load(), tables.writeCount.Load(); readCount != blockCount || writeCount != blockCount {
		t.Errorf("%d reads and %d writes, expected %d of each", readCount, writeCount, blockCount)
	}
	if clickCounts, err := a.store.GetLifetimeClicks(t.Context(), links); err != nil || slices.Min(clickCounts) != 1 || slices.Max(clickCounts) != 1 {
		t.Errorf("lifetime clicks are %v, %v; expected 1 for each link", clickCounts, err)
	}
}

func TestLargeFlushIsDelayedOnlyWhileClicksKeepArriving(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const batchInterval, batchCount, readTimeout = 200 * time.Millisecond, 60, 250 * time.Millisecond
		const blockCount = largeFlushRollupCount/link.IDsPerBlock + 1
		tables, links := &blockRequestCounter{Driver: tabletest.OpenInMemory(t, nil)}, listShuffledLinks(blockCount)
		a := newTestAggregator(t, tables, 64)
		stream := openStoredLog(t, a)
		a.source = stream
		ctx, cancel := context.WithCancel(t.Context())
		runErr := make(chan error)
		go func() { runErr <- a.Run(ctx) }()
		sentCount := 0
		sendBatch := func() {
			sentCount++
			requireNoError(t, stream.Send(ctx, 0, [][]byte{encodeLinkClicks(uint64(sentCount), time.Now(), links...)}))
			time.Sleep(batchInterval)
		}

		for range batchCount {
			sendBatch()
		}
		if actual, expected := tables.writeCount.Load()/blockCount, int64(batchCount*batchInterval/maxFlushInterval)+1; actual > expected {
			t.Errorf("%d flushes under steady load, expected at most %d", actual, expected)
		}
		// The first delay ends with a flush, so the second starts a whole interval before a large flush is due.
		for range 2 {
			sendBatch()
			time.Sleep(minFlushInterval + readTimeout)
			if actual, expected := testutil.ToFloat64(a.metrics.aggregatedClicks), float64(sentCount*len(links)); actual != expected {
				t.Errorf("%v clicks are aggregated once the partition is idle, expected %v", actual, expected)
			}
		}
		cancel()
		requireNoError(t, <-runErr)
	})
}

// corruptBlockDriver fails every read that includes the first partition of RollupBlocks that it was asked for.
type corruptBlockDriver struct {
	table.Driver
	partition atomic.Value
}

func (d *corruptBlockDriver) isCorrupt(tableID table.ID, partition string) bool {
	return tableID == table.RollupBlocks && (d.partition.CompareAndSwap(nil, partition) || d.partition.Load() == partition)
}

func (d *corruptBlockDriver) Get(ctx context.Context, keys ...table.Key) ([][]byte, error) {
	if slices.ContainsFunc(keys, func(key table.Key) bool { return d.isCorrupt(key.Table, key.Partition) }) {
		return nil, table.ErrCorrupt
	}
	return d.Driver.Get(ctx, keys...)
}

func (d *corruptBlockDriver) Scan(ctx context.Context, keyRange table.KeyRange) ([]table.Row, error) {
	if d.isCorrupt(keyRange.Table, keyRange.Partition) {
		return nil, table.ErrCorrupt
	}
	return d.Driver.Scan(ctx, keyRange)
}

func TestCorruptRollupsDoNotStopOtherClicks(t *testing.T) {
	tables, links := tabletest.OpenInMemory(t, nil), listShuffledLinks(4)
	partition := &fakePartition{messages: [][]byte{encodeLinkClicks(1, time.Now(), links...)}}
	a := newTestAggregator(t, tables, 64)
	consumeToEnd(t, a, partition)
	partition.messages = append(partition.messages, encodeLinkClicks(2, time.Now(), links...), encodeLinkClicks(3, time.Now(), links...))
	consumeToEnd(t, newTestAggregator(t, &corruptBlockDriver{Driver: tables}, 64), partition)
	clickCounts, err := a.store.GetLifetimeClicks(t.Context(), links)
	requireNoError(t, err)
	slices.Sort(clickCounts)
	if expected := slices.Concat(slices.Repeat([]int64{1}, link.IDsPerBlock), slices.Repeat([]int64{3}, 3*link.IDsPerBlock)); !slices.Equal(clickCounts, expected) {
		t.Errorf("lifetime clicks are %v; expected 1 for the links of one block, and 3 for the others", clickCounts)
	}
}
