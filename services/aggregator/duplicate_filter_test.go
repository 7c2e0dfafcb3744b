package aggregator

import (
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/clicks"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func TestBatchOfAnEvictedProducerIsCountedOnceEvenInAReplay(t *testing.T) {
	const otherProducerCount = 3 * (maxProducers + 1)
	partition, nextProducer := new(fakePartition), uint64(2)
	appendBatch := func(producer, sequence uint64) {
		var batch clicks.Batch
		requireNoError(t, batch.Decode(encodeCampaignBatch(sequence, time.Now(), 0, 1)))
		batch.Producer = producer
		data, err := batch.MarshalVT()
		requireNoError(t, err)
		partition.messages = append(partition.messages, data)
	}
	// Producer 1 is evicted before each delivery of its handover. The first delivery stops halfway, and the third only repeats.
	for _, sequences := range [][]uint64{{1, 2}, {1, 2, 3}, {2, 3}} {
		for range otherProducerCount / 3 {
			appendBatch(nextProducer, 1)
			nextProducer++
		}
		for _, sequence := range sequences {
			appendBatch(1, sequence)
		}
	}

	a := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64)
	crashedConsumer, err := resumeConsumer(t.Context(), a, partition)
	requireNoError(t, err)
	for range partition.messages {
		requireNoError(t, processNextMessage(t.Context(), crashedConsumer))
	}
	consumeToEnd(t, a, partition)
	if _, clickCount := dumpRollups(t, a.store); clickCount != otherProducerCount+3 {
		t.Errorf("%d clicks were counted, expected %d", clickCount, otherProducerCount+3)
	}
}
