package aggregator

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/clicks"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const (
	// Dirty rollups are flushed every minFlushInterval, or every maxFlushInterval if there are at least
	// largeFlushRollupCount of them and clicks keep arriving: the longer interval coalesces more clicks of a link into one write.
	minFlushInterval      = time.Second
	maxFlushInterval      = 3 * time.Second
	largeFlushRollupCount = 200

	// If more than maxReadGap passes between two reads, the log may have been recreated in between.
	maxReadGap = 5 * time.Second
)

// partitionConsumer reads one partition from its checkpoint until the first error.
type partitionConsumer struct {
	*Aggregator
	partition clickstream.Partition
	lag       *lagTracker
	rollups   *workingSet
	events    *store.ClickEventWriter
	// batch is the current message. It is reused to avoid allocations.
	batch clicks.Batch

	checkpoint *rollup.Checkpoint
	// flushedPosition is the position of the checkpoint when it was last loaded or flushed.
	flushedPosition     int64
	unflushedClickCount int
	// nextWatermark becomes lag.watermark at the next flush.
	nextWatermark    time.Time
	lastEventFlushAt clock.SteadyTime

	hasResumed, hasFlushedOnSchedule bool
}

func newPartitionConsumer(a *Aggregator, partition clickstream.Partition, lag *lagTracker) *partitionConsumer {
	return &partitionConsumer{
		Aggregator: a, partition: partition, lag: lag, rollups: newWorkingSet(a, partition.Number()), events: a.store.NewClickEventWriter(partition.Number()),
	}
}

// run returns nil when ctx has ended, or when the log was recreated and a new consumer should start without delay.
func (c *partitionConsumer) run(ctx context.Context) error {
	if err := c.resumeFromCheckpoint(ctx); err != nil {
		return err
	}
	c.hasResumed = true
	lastReadAt := c.clock.Now()
	// The jitter keeps partitions that were assigned together from flushing together.
	lastFlushAt := lastReadAt.Steady.Add(-rand.N(maxFlushInterval))
	for {
		messages, endOffset, err := c.partition.Read(ctx, c.checkpoint.NextOffset)
		if err != nil || ctx.Err() != nil {
			return errors.Join(c.flush(ctx), err)
		}
		if c.clock.Now().Steady.Sub(lastReadAt.Steady) > maxReadGap {
			// messages may be from another log. Discard them, and read again if the log is the same.
			if isSameLog, err := c.isSameLog(ctx); !isSameLog {
				return errors.Join(c.flush(ctx), err)
			}
			lastReadAt = c.clock.Now()
			continue
		}
		lastReadAt = c.clock.Now()
		if err := c.processMessages(ctx, messages); err != nil {
			return err
		}
		if err := c.flushEventsIfDue(ctx); err != nil {
			return err
		}
		if c.clock.Now().Steady.Sub(lastFlushAt) >= c.getFlushInterval(len(messages) == 0) {
			if c.checkpoint.NextOffset >= endOffset {
				c.nextWatermark = lastReadAt.Wall.Time()
			}
			if err := c.flush(ctx); err != nil {
				return err
			}
			// The interval excludes the flush, or a flush that takes longer would be followed by one after every read.
			lastFlushAt, c.hasFlushedOnSchedule = c.clock.Now().Steady, true
		}
	}
}

func (c *partitionConsumer) getFlushInterval(isIdle bool) time.Duration {
	if len(c.rollups.dirty) >= largeFlushRollupCount && !isIdle {
		return maxFlushInterval
	}
	return minFlushInterval
}

// resumeFromCheckpoint loads the checkpoint, and starts a new generation at offset 0 if the log has been recreated.
func (c *partitionConsumer) resumeFromCheckpoint(ctx context.Context) (err error) {
	storeCtx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	if c.checkpoint, err = c.store.GetCheckpoint(storeCtx, c.partition.Number()); err != nil {
		return err
	}
	isSameLog, err := c.isSameLog(ctx)
	if err != nil {
		return err
	}
	if !isSameLog {
		c.checkpoint.Generation++
		c.checkpoint.NextOffset, c.checkpoint.AnchorHash = 0, 0
	}
	c.flushedPosition = c.checkpoint.Position()
	return nil
}

// isSameLog reports whether the log has the checkpoint's anchor message. If that message has expired,
// the log's offsets have only increased, so it is also safe to continue from the checkpoint.
func (c *partitionConsumer) isSameLog(ctx context.Context) (bool, error) {
	if c.checkpoint.AnchorHash == 0 {
		return false, nil
	}
	messages, endOffset, err := c.partition.Read(ctx, c.checkpoint.AnchorOffset)
	switch {
	case errors.Is(err, clickstream.ErrOffsetOutOfRange):
		return false, nil
	case err != nil:
		return false, err
	case endOffset <= c.checkpoint.AnchorOffset:
		return false, c.confirmAnchorIsMissing(ctx)
	case len(messages) == 0 || messages[0].Offset != c.checkpoint.AnchorOffset:
		return true, ctx.Err()
	}
	return hashMessage(messages[0]) == c.checkpoint.AnchorHash, nil
}

// confirmAnchorIsMissing returns an error unless the log ends before the anchor message. An empty read does not prove that:
// a new Kafka leader has the message, but does not serve it while its high watermark lags (KIP-207).
// The next offset is out of range only if the leader does not have the message.
func (c *partitionConsumer) confirmAnchorIsMissing(ctx context.Context) error {
	_, _, err := c.partition.Read(ctx, c.checkpoint.AnchorOffset+1)
	if errors.Is(err, clickstream.ErrOffsetOutOfRange) {
		return nil
	}
	if err != nil {
		return err
	}
	return fmt.Errorf("the partition's high watermark has not reached the checkpoint at offset %d", c.checkpoint.AnchorOffset)
}

// hashMessage never returns 0, which means that a checkpoint has no anchor.
func hashMessage(message clickstream.Message) uint64 { return xxhash.Sum64(message.Value) | 1 }

// processMessages aggregates messages, and flushes whenever the rollups exceed their memory limit.
func (c *partitionConsumer) processMessages(ctx context.Context, messages []clickstream.Message) error {
	for _, message := range messages {
		if err := c.processMessage(ctx, message); err != nil {
			return err
		}
		if c.rollups.exceedsMemoryLimit() {
			if err := c.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// processMessage advances the checkpoint past message, and aggregates its clicks unless it is malformed or a duplicate.
func (c *partitionConsumer) processMessage(ctx context.Context, message clickstream.Message) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	checkpoint := c.checkpoint
	isFirstOfGeneration := checkpoint.AnchorHash == 0
	if expiredCount := message.Offset - checkpoint.NextOffset; expiredCount > 0 && !isFirstOfGeneration {
		c.metrics.expiredBatches.Add(float64(expiredCount))
		c.logger.Error("click batches expired before they were aggregated", "partition", c.partition.Number(), "batches", expiredCount)
	}
	checkpoint.NextOffset, checkpoint.AnchorOffset, checkpoint.AnchorHash = message.Offset, message.Offset, hashMessage(message)
	if isFirstOfGeneration {
		// Store the generation before any rollup has a position in it. Otherwise, after a crash,
		// another recreated log would reuse those positions for other clicks.
		if err := c.store.PutCheckpoint(ctx, c.partition.Number(), checkpoint); err != nil {
			return err
		}
	}
	checkpoint.NextOffset++
	if err := c.batch.Decode(message.Value); err != nil {
		c.metrics.malformedBatches.Inc()
		c.logger.Error("skipping a message that is not a valid click batch", "partition", c.partition.Number(), "offset", message.Offset, "error", err)
		return nil
	}
	isNew, err := c.admitBatch(ctx)
	if err != nil {
		return err
	}
	if !isNew {
		c.metrics.duplicateBatches.Inc()
		return nil
	}
	c.unflushedClickCount += len(c.batch.Links)
	c.nextWatermark = time.UnixMilli(c.batch.BaseTime)
	if err := c.rollups.aggregateBatch(ctx, &c.batch, checkpoint.Position()); err != nil {
		return err
	}
	return c.appendEvents(ctx)
}

// flush writes the events, the dirty rollups and then the checkpoint, so a click is in the event log before it is counted.
// It ignores the cancellation of ctx, because it also runs when the partition is revoked.
func (c *partitionConsumer) flush(ctx context.Context) error {
	if position := c.checkpoint.Position(); position != c.flushedPosition {
		if err := c.flushEvents(ctx); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
		defer cancel()
		if err := c.rollups.flush(ctx, position); err != nil {
			return err
		}
		if err := c.store.PutCheckpoint(ctx, c.partition.Number(), c.checkpoint); err != nil {
			return err
		}
		c.metrics.aggregatedClicks.Add(float64(c.unflushedClickCount))
		c.flushedPosition, c.unflushedClickCount = position, 0
		if err := c.partition.Commit(ctx, c.checkpoint.NextOffset); err != nil {
			c.logger.Debug("cannot commit the offset; this affects only lag monitoring", "partition", c.partition.Number(), "error", err)
		}
	}
	if !c.nextWatermark.IsZero() {
		c.lag.watermark = c.nextWatermark
	}
	c.lag.updateGauge()
	return nil
}
