package aggregator

import (
	"context"
	"slices"
)

// maxProducers bounds the duplicate filter in a checkpoint. Beyond it the least recently active producer moves to the store,
// because a handover can repeat its batches days later, after any number of other producers.
const maxProducers = 1024

// admitBatch reports whether the current batch is new. If so, its producer becomes the most recent entry of the duplicate filter.
func (c *partitionConsumer) admitBatch(ctx context.Context) (isNew bool, err error) {
	checkpoint, batch := c.checkpoint, &c.batch
	i := slices.Index(checkpoint.Producers, batch.Producer)
	switch {
	case i >= 0 && batch.Sequence <= checkpoint.Sequences[i]:
		return false, nil
	case i < 0 && len(checkpoint.Producers) == maxProducers:
		// Only a full filter has evicted any producer.
		lastSequence, err := c.store.GetEvictedSequence(ctx, c.partition.Number(), checkpoint.Position(), batch.Producer)
		if err != nil || lastSequence > 0 && batch.Sequence <= lastSequence {
			return false, err
		}
		i = 0
		if err := c.store.PutEvictedSequence(ctx, c.partition.Number(), checkpoint.Position(), checkpoint.Producers[i], checkpoint.Sequences[i]); err != nil {
			return false, err
		}
	}
	if i >= 0 {
		checkpoint.Producers, checkpoint.Sequences = slices.Delete(checkpoint.Producers, i, i+1), slices.Delete(checkpoint.Sequences, i, i+1)
	}
	checkpoint.Producers, checkpoint.Sequences = append(checkpoint.Producers, batch.Producer), append(checkpoint.Sequences, batch.Sequence)
	return true, nil
}
