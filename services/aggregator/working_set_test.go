package aggregator

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/clicks"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// heapMeasuringStore discards rollups, and measures the heap when it is largest: during their write.
type heapMeasuringStore struct {
	Store
	maxHeapBytes int64
}

func (*heapMeasuringStore) LoadRollups(context.Context, int, []store.RollupKey, func(int, []byte) error) error {
	return nil
}

func (*heapMeasuringStore) LoadRollupBlocks(context.Context, int, []uint64, func(uint64, []byte) error) error {
	return nil
}

func (s *heapMeasuringStore) PutRollups(_ context.Context, _ int, _ int64, rows []store.RollupPut) error {
	s.maxHeapBytes = max(s.maxHeapBytes, measureLiveHeapBytes())
	runtime.KeepAlive(rows)
	return nil
}

// discardingDriver keeps the event log, which would be on disk, out of the heap.
type discardingDriver struct{ table.Driver }

func (discardingDriver) Put(context.Context, ...table.Put) error { return nil }

func TestLiveHeapStaysWithinTheMemoryLimit(t *testing.T) {
	const memoryMiB, batchCount, clicksPerBatch = 8, 100, 1000
	for name, encodeBatch := range map[string]func(offset int) []byte{
		"each link is clicked once": func(offset int) []byte {
			return encodeCampaignBatch(uint64(offset+1), time.Now(), offset*clicksPerBatch, clicksPerBatch)
		},
		"cached links gain referrers": func(offset int) []byte {
			var batch clicks.Batch
			const batchesPerRound = 15
			requireNoError(t, batch.Decode(encodeCampaignBatch(uint64(offset+1), time.Now(), offset%batchesPerRound*clicksPerBatch, clicksPerBatch)))
			batch.Texts[batch.Referrers[0]] = fmt.Sprint("site", offset)
			data, _ := batch.MarshalVT()
			return data
		},
	} {
		a := newTestAggregator(t, discardingDriver{tabletest.OpenInMemory(t, nil)}, memoryMiB)
		measuringStore := &heapMeasuringStore{Store: a.store}
		a.Aggregator.store = measuringStore
		consumer, err := resumeConsumer(t.Context(), a, new(fakePartition))
		requireNoError(t, err)
		var initialHeapBytes int64
		for offset := range batchCount {
			requireNoError(t, consumer.processMessages(t.Context(), []clickstream.Message{{Offset: int64(offset), Value: encodeBatch(offset)}}))
			if offset == 0 {
				// The first batch also initializes the classifier. The first collection only empties each sync.Pool into its victim cache.
				runtime.GC()
				initialHeapBytes = measureLiveHeapBytes() - int64(consumer.rollups.rollupBytes)
			}
		}
		requireNoError(t, consumer.flush(t.Context()))
		growthBytes := measuringStore.maxHeapBytes - initialHeapBytes
		if t.Logf("%s: the heap grew by %d bytes", name, growthBytes); growthBytes > memoryMiB<<20 {
			t.Errorf("%s: the heap exceeded the limit of %d MiB", name, memoryMiB)
		}
	}
}
