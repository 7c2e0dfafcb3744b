// Package aggregator adds click batches to rollups and to the event log, and counts each click exactly once.
package aggregator

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/analytics/useragent"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const (
	storeTimeout = 20 * time.Second
	// The range of delays before a failed consumer is restarted.
	initialRestartDelay = 200 * time.Millisecond
	maxRestartDelay     = time.Second
)

// Config is the configuration of an aggregator.
type Config struct {
	// RetentionDays is how long daily statistics are kept.
	RetentionDays int
	// MemoryMiB bounds the rollups that are being updated.
	MemoryMiB int
	// CanAddPartitions is set if a link's clicks can move to another partition of the source.
	CanAddPartitions bool
}

// Store is the storage that an aggregator uses. A write that returns an error may have been applied in whole or in part.
type Store interface {
	// LoadRollups calls onRow with the index in keys and the encoded rollup of each row that partition has written.
	LoadRollups(ctx context.Context, partition int, keys []store.RollupKey, onRow func(index int, data []byte) error) error
	// LoadRollupBlocks calls onRow with each latest rollup that partition has written in blocks, one call at a time.
	// For another partition's rollup that has a human click, data is nil.
	LoadRollupBlocks(ctx context.Context, partition int, blocks []uint64, onRow func(linkID uint64, data []byte) error) error
	// ScanLatestRollups is LoadRollupBlocks for single series. It calls onRow with an index in keys.
	ScanLatestRollups(ctx context.Context, partition int, keys []store.SeriesKey, onRow func(index int, data []byte) error) error
	// PutRollups writes rows with position as their write timestamp, so a replay or a previous consumer cannot overwrite newer ones.
	// A latest row is stored only with or after the day rows of its series, and after its link is in the purge queue.
	PutRollups(ctx context.Context, partition int, position int64, rows []store.RollupPut) error
	// GetCheckpoint returns an empty checkpoint if partition has never been consumed.
	GetCheckpoint(ctx context.Context, partition int) (*rollup.Checkpoint, error)
	// PutCheckpoint must be called after the rollups up to checkpoint have been written.
	PutCheckpoint(ctx context.Context, partition int, checkpoint *rollup.Checkpoint) error
	// PutEvictedSequence records the last sequence number of a producer that the duplicate filter evicts at position.
	PutEvictedSequence(ctx context.Context, partition int, position int64, producer, sequence uint64) error
	// GetEvictedSequence returns the sequence number of producer's last eviction before position, or 0.
	GetEvictedSequence(ctx context.Context, partition int, position int64, producer uint64) (uint64, error)
	NewClickEventWriter(partition int) *store.ClickEventWriter

	// GetRetentionScan returns an empty scan if none has run.
	GetRetentionScan(ctx context.Context) (*rollup.RetentionScan, error)
	PutRetentionScan(ctx context.Context, scan *rollup.RetentionScan) error
	// ScanRetentionPage processes the page of latest rows after cursor: each day whose retention ends
	// by deadline moves to a row that expires. nextCursor is empty after the last page.
	ScanRetentionPage(ctx context.Context, cursor string, deadline time.Time) (nextCursor string, err error)
	NewPurger() *store.Purger
}

// Aggregator consumes the partitions that its source assigns to it.
type Aggregator struct {
	config     Config
	source     clickstream.Source
	store      Store
	clock      *clock.Clock
	userAgents *useragent.Classifier
	logger     *slog.Logger
	metrics    *metrics
	// assignedPartitionCount is the number of partitions that share Config.MemoryMiB.
	assignedPartitionCount atomic.Int64
}

// New returns an aggregator that does nothing until Run is called.
func New(
	config Config, source clickstream.Source, rollupStore Store, processClock *clock.Clock,
	userAgents *useragent.Classifier, logger *slog.Logger, registerer prometheus.Registerer,
) *Aggregator {
	return &Aggregator{
		config: config, source: source, store: rollupStore, clock: processClock, userAgents: userAgents, logger: logger, metrics: newMetrics(registerer),
	}
}

// Run aggregates clicks until ctx ends.
func (a *Aggregator) Run(ctx context.Context) error { return a.source.Consume(ctx, a.consumePartition) }

// consumePartition runs a partitionConsumer until ctx ends, and replaces it after a failure. That discards all
// in-memory state, which is safe: the new consumer replays from the checkpoint, and skips what each rollup already has.
func (a *Aggregator) consumePartition(ctx context.Context, partition clickstream.Partition) {
	a.assignedPartitionCount.Add(1)
	defer a.assignedPartitionCount.Add(-1)
	if partition.Number() == scannerPartition {
		var scanner sync.WaitGroup
		defer scanner.Wait()
		scanner.Go(func() { a.runRetentionJobs(ctx) })
	}
	partitionLabel := strconv.Itoa(partition.Number())
	defer a.metrics.lagSeconds.DeleteLabelValues(partitionLabel)
	lag := newLagTracker(a.metrics.lagSeconds.WithLabelValues(partitionLabel), a.clock)

	restartDelays := newBackOff(initialRestartDelay, maxRestartDelay)
	for isFailing := false; ctx.Err() == nil; {
		consumer := newPartitionConsumer(a, partition, lag)
		err := consumer.run(ctx)
		// Consecutive failures to load the checkpoint are logged once.
		if err != nil && (!isFailing || consumer.hasResumed) && ctx.Err() == nil {
			a.logger.Warn("cannot count clicks; retrying", "partition", partition.Number(), "error", err)
		}
		if err == nil || consumer.hasFlushedOnSchedule {
			restartDelays.Reset()
		}
		if isFailing = err != nil; isFailing {
			lag.updateGauge()
			sleepUnlessCanceled(ctx, restartDelays.NextBackOff())
		}
	}
}
