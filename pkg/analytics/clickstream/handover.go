package clickstream

import (
	"context"
	"crypto/rand"
	"errors"
	"math"
	mathrand "math/rand/v2"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/sync/errgroup"

	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// A handover is the set of batches that a recorder stores at shutdown because the sink has not acknowledged them.
// Every running recorder delivers handovers, without coordination. The batches keep their producer and sequence number,
// and each delivery sends a producer's batches in order, so the aggregator's duplicate filter discards every repetition.

const (
	// A handover starts handoverDelay into the shutdown. Its segments have segmentTimeout, and its record the rest of drainTimeout.
	handoverDelay  = 3 * time.Second
	segmentTimeout = 5 * time.Second
	// maxSegmentWrites bounds the concurrent writes of a handover.
	maxSegmentWrites = 8

	// The mean delay between two polls for handovers.
	handoverPollInterval = 10 * time.Second
)

// storeHandover stores the queued batches and marks them as handed over. It reports whether it has stored them all.
// The senders keep running, because the sink may recover sooner than the store.
func (r *Recorder) storeHandover(ctx context.Context) (isComplete bool) {
	handover := store.Handover{Day: r.config.Clock.Now().Wall.Day(), ID: rand.Text()}
	var segments [][]*encodedBatch
	for _, buffer := range r.buffers {
		for queue := buffer.listBatches(); len(queue) > 0; {
			segment := takeSendablePrefix(queue)
			segments, handover.BufferIndexes, queue = append(segments, segment), append(handover.BufferIndexes, buffer.index), queue[len(segment):]
		}
	}
	if len(segments) == 0 {
		return true
	}

	segmentCtx, cancel := context.WithTimeout(ctx, segmentTimeout)
	defer cancel()
	var writers errgroup.Group
	writers.SetLimit(maxSegmentWrites)
	for i, segment := range segments {
		writers.Go(func() error {
			err := retryWrite(segmentCtx, func() error {
				return r.config.Store.PutClickBatches(segmentCtx, handover.FormatSegmentName(i), 0, listMessages(segment), handover.SegmentExpiry())
			})
			if err != nil {
				// A delivery skips a missing segment, so the others are still worth recording.
				segments[i] = nil
			}
			return err
		})
	}
	segmentErr := writers.Wait()
	recordErr := retryWrite(ctx, func() error { return r.config.Store.PutHandover(ctx, handover) })
	if recordErr == nil {
		clickCount := 0
		for _, batch := range slices.Concat(segments...) {
			batch.isHandedOver, clickCount = true, clickCount+batch.clickCount
		}
		r.logger.Info("stored unsent clicks for another process to deliver", "clicks", clickCount, "handover", handover.ID)
	}
	err := errors.Join(segmentErr, recordErr)
	if err != nil {
		r.logger.Warn("cannot store unsent clicks", "error", err)
	}
	return err == nil
}

// retryWrite calls write until it succeeds or ctx ends. In the latter case it returns the last error of write, if there was one.
func retryWrite(ctx context.Context, write func() error) error {
	lastErr := ctx.Err()
	if lastErr == nil {
		_, _ = backoff.Retry(ctx, func() (struct{}, error) {
			lastErr = write()
			return struct{}{}, lastErr
		}, backoff.WithBackOff(newRetryDelays()), backoff.WithMaxElapsedTime(0))
	}
	return lastErr
}

// runDeliveryLoop delivers handovers until ctx ends.
func (r *Recorder) runDeliveryLoop(ctx context.Context) {
	for isFailing := false; ; {
		err := r.deliverHandovers(ctx)
		if err != nil && !isFailing && ctx.Err() == nil {
			r.logger.Warn("cannot deliver the clicks that stopped processes have stored; retrying", "error", err)
		}
		isFailing = err != nil
		// The jitter makes it likely that one edge has delivered a handover before another polls.
		select {
		case <-ctx.Done():
			return
		case <-time.After(handoverPollInterval/2 + mathrand.N(handoverPollInterval)):
		}
	}
}

// deliverHandovers stops at the first error. The order is random, so a handover that always fails does not block the others.
func (r *Recorder) deliverHandovers(ctx context.Context) error {
	handovers, err := r.config.Store.ListPendingHandovers(ctx)
	if err != nil {
		return err
	}
	r.pendingHandovers.Set(float64(len(handovers)))
	for _, i := range mathrand.Perm(len(handovers)) {
		for segmentIndex, bufferIndex := range handovers[i].BufferIndexes {
			if err := r.deliverSegment(ctx, handovers[i].FormatSegmentName(segmentIndex), bufferIndex); err != nil {
				return err
			}
		}
		if err := r.config.Store.CompleteHandover(ctx, handovers[i]); err != nil {
			return err
		}
		r.pendingHandovers.Dec()
	}
	return nil
}

// deliverSegment deletes a segment only after the sink has acknowledged all of it, so any part that is missing needs no delivery.
func (r *Recorder) deliverSegment(ctx context.Context, segmentName string, bufferIndex int) error {
	segment := store.ClickLogRange{LogName: segmentName, To: math.MaxInt64}
	batches, err := r.config.Store.ListClickBatches(ctx, segment, MaxMessageBytes/messageOverheadBytes)
	if len(batches) == 0 {
		return err
	}
	messages := make([][]byte, len(batches))
	for i, batch := range batches {
		messages[i] = batch.Value
	}
	if err := r.sendMessages(ctx, bufferIndex, messages); err != nil {
		return err
	}
	return r.config.Store.DeleteClickBatches(ctx, segment)
}
