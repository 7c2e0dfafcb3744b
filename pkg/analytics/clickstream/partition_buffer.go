package clickstream

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"
)

const (
	initialRetryDelay = 50 * time.Millisecond
	// maxRetryDelay includes the jitter. It bounds how long clicks stay queued after the sink recovers.
	maxRetryDelay = 250 * time.Millisecond
	retryJitter   = 0.25
	// messageOverheadBytes is an upper bound on the framing that a sink adds to each message.
	messageOverheadBytes = 64
)

// partitionBuffer holds the unsent batches of one partition. They are sent in order, one call to Send at a time,
// so that an aggregator can detect a duplicate by its sequence number.
type partitionBuffer struct {
	index        int
	producerID   uint64
	lastSequence uint64
	builder      batchBuilder
	// batchQueued is signaled after an append to queue, and closed after the last one.
	batchQueued chan struct{}
	// sendSlot has a capacity of 1, and is full during a call to Send.
	sendSlot chan struct{}

	mu    sync.Mutex
	queue []*encodedBatch
}

type encodedBatch struct {
	data       []byte
	clickCount int
	// queuedAt is at most flushInterval after the batch's first click.
	queuedAt time.Time
	// isHandedOver is used only by the goroutine of Recorder.Run.
	isHandedOver bool
}

func newPartitionBuffer(index int) *partitionBuffer {
	buffer := &partitionBuffer{
		index: index, producerID: rand.Uint64(), builder: batchBuilder{textIndexes: map[string]uint32{}},
		batchQueued: make(chan struct{}, 1), sendSlot: make(chan struct{}, 1),
	}
	buffer.builder.reset()
	return buffer
}

// takeSendablePrefix returns the longest prefix of batches that fits in one call to Send.
func takeSendablePrefix(batches []*encodedBatch) []*encodedBatch {
	byteCount := 0
	for i, batch := range batches {
		if byteCount += len(batch.data) + messageOverheadBytes; byteCount > MaxMessageBytes && i > 0 {
			return batches[:i]
		}
	}
	return batches
}

func listMessages(batches []*encodedBatch) [][]byte {
	messages := make([][]byte, len(batches))
	for i, batch := range batches {
		messages[i] = batch.data
	}
	return messages
}

// listBatches returns a copy of the queue.
func (b *partitionBuffer) listBatches() []*encodedBatch {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.queue)
}

// peekOldestBatches returns the batches for the next call to Send.
func (b *partitionBuffer) peekOldestBatches() []*encodedBatch {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(takeSendablePrefix(b.queue))
}

func (b *partitionBuffer) removeOldestBatches(batchCount int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	clear(b.queue[:batchCount])
	b.queue = b.queue[batchCount:]
}

// enqueueBatch encodes and queues the current batch of buffer, or drops it if it would exceed Config.BufferBytes.
// The last flush is exempt, so that a shutdown drops nothing. The caller holds r.batchingMu.
func (r *Recorder) enqueueBatch(buffer *partitionBuffer) {
	defer buffer.builder.reset()
	buffer.lastSequence++
	buffer.builder.Producer, buffer.builder.Sequence = buffer.producerID, buffer.lastSequence
	clickCount := len(buffer.builder.Links)
	data, err := buffer.builder.MarshalVT()
	if err != nil || r.isBatching && r.queuedBytes.Load()+int64(len(data)) > r.config.BufferBytes {
		r.droppedClicks.Add(float64(clickCount))
		return
	}
	r.queuedBytes.Add(int64(len(data)))
	r.queuedClicks.Add(int64(clickCount))
	buffer.mu.Lock()
	buffer.queue = append(buffer.queue, &encodedBatch{data: data, clickCount: clickCount, queuedAt: time.Now()})
	buffer.mu.Unlock()
	trySignal(buffer.batchQueued)
}

// getOldestBatchAge returns how long the oldest unacknowledged batch has been queued, or 0 if every queue is empty.
func (r *Recorder) getOldestBatchAge() (age time.Duration) {
	for _, buffer := range r.buffers {
		buffer.mu.Lock()
		if len(buffer.queue) > 0 {
			age = max(age, time.Since(buffer.queue[0].queuedAt))
		}
		buffer.mu.Unlock()
	}
	return age
}

func newRetryDelays() *backoff.ExponentialBackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval: initialRetryDelay, Multiplier: 2, RandomizationFactor: retryJitter, MaxInterval: time.Duration(float64(maxRetryDelay) / (1 + retryJitter)),
	}
}

// runSender sends the batches of buffer until batchQueued is closed and the queue is empty, or until ctx ends.
func (r *Recorder) runSender(ctx context.Context, buffer *partitionBuffer) {
	retryDelays := newRetryDelays()
	for range buffer.batchQueued {
		for {
			var firstFailure sync.Once
			logFirstFailure := func(err error, _ time.Duration) {
				firstFailure.Do(func() { r.logger.Warn("cannot send clicks; buffering them", "buffer", buffer.index, "error", err) })
			}
			sentCount, err := backoff.Retry(ctx, func() (int, error) { return r.sendOldestBatches(ctx, buffer) },
				backoff.WithBackOff(retryDelays), backoff.WithMaxElapsedTime(0), backoff.WithNotify(logFirstFailure))
			if err != nil {
				return
			}
			if sentCount == 0 {
				break
			}
		}
	}
}

// sendOldestBatches makes at most one call to Send, and removes the batches from the queue if it succeeds.
func (r *Recorder) sendOldestBatches(ctx context.Context, buffer *partitionBuffer) (sentCount int, err error) {
	batches := buffer.peekOldestBatches()
	if len(batches) == 0 {
		return 0, nil
	}
	if err := r.sendMessages(ctx, buffer.index, listMessages(batches)); err != nil {
		return 0, err
	}
	buffer.removeOldestBatches(len(batches))
	for _, batch := range batches {
		r.queuedBytes.Add(-int64(len(batch.data)))
		r.queuedClicks.Add(-int64(batch.clickCount))
		r.sentClicks.Add(float64(batch.clickCount))
	}
	return len(batches), nil
}

// sendMessages keeps the calls of a sender and of a handover's delivery from overlapping, as Sink requires.
// The bufferIndex of a handover can exceed len(r.buffers).
func (r *Recorder) sendMessages(ctx context.Context, bufferIndex int, messages [][]byte) error {
	sendSlot := r.buffers[bufferIndex%len(r.buffers)].sendSlot
	select {
	case sendSlot <- struct{}{}:
	case <-ctx.Done():
		return ctx.Err()
	}
	defer func() { <-sendSlot }()
	return r.sink.Send(ctx, bufferIndex, messages)
}
