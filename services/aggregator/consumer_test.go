package aggregator

import (
	"context"
	"math/rand/v2"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// laggingPartition is a new Kafka leader. It has every message, but serves only those below highWatermark.
type laggingPartition struct {
	*fakePartition
	highWatermark int64
}

func (p laggingPartition) Read(ctx context.Context, offset int64) ([]clickstream.Message, int64, error) {
	messages, _, err := p.fakePartition.Read(ctx, offset)
	if offset >= p.highWatermark {
		messages = nil
	}
	return messages, max(p.highWatermark, offset), err
}

func TestLaggingHighWatermarkDoesNotRestartTheLog(t *testing.T) {
	const messageCount = 5
	a := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 16)
	messages, _ := encodeRandomBatches(rand.New(rand.NewPCG(1, 1)), messageCount)
	partition := &fakePartition{messages: messages}
	consumeToEnd(t, a, partition)
	for highWatermark := range int64(messageCount) {
		if consumer, err := resumeConsumer(t.Context(), a, laggingPartition{partition, highWatermark}); err == nil {
			t.Errorf("high watermark %d: resumed at offset %d, expected an error", highWatermark, consumer.checkpoint.NextOffset)
		}
	}
	consumer, err := resumeConsumer(t.Context(), a, laggingPartition{partition, messageCount})
	requireNoError(t, err)
	if consumer.checkpoint.NextOffset != messageCount {
		t.Errorf("resumed at offset %d, expected %d", consumer.checkpoint.NextOffset, messageCount)
	}
}

func TestRecreatedLogOfAnyLengthIsReadFromItsStart(t *testing.T) {
	const messageCount = 5
	a, random := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 16), rand.New(rand.NewPCG(1, 1))
	messages, _ := encodeRandomBatches(random, messageCount)
	consumeToEnd(t, a, &fakePartition{messages: messages})
	for newMessageCount := range messageCount + 2 {
		newMessages, _ := encodeRandomBatches(random, newMessageCount)
		consumer, err := resumeConsumer(t.Context(), a, &fakePartition{messages: newMessages})
		requireNoError(t, err)
		if consumer.checkpoint.NextOffset != 0 {
			t.Errorf("log of %d messages: resumed at offset %d, expected 0", newMessageCount, consumer.checkpoint.NextOffset)
		}
	}
}
