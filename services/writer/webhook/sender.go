package webhook

import (
	"context"
	"errors"
	"math"
	"time"

	"github.com/cenkalti/backoff/v5"
	"golang.org/x/time/rate"
	"google.golang.org/protobuf/proto"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/jobs"
)

const (
	// The log is polled more often while it has had an event within activePeriod.
	activePollInterval = 100 * time.Millisecond
	idlePollInterval   = 500 * time.Millisecond
	activePeriod       = 10 * time.Second
	// skipCheckpointInterval limits the checkpoints that only pass events which the filters omit.
	skipCheckpointInterval = 10 * time.Second
	checkpointTimeout      = 5 * time.Second
	storageRetryDelay      = time.Second
	// Retries never end. The delay doubles from initialRetryDelay to maxRetryDelay, and has jitter.
	initialRetryDelay = time.Second
	maxRetryDelay     = 10 * time.Minute
	// maxBodyBytes is the default limit of nginx and of many other servers.
	maxBodyBytes = 1 << 20
	// A batch of up to smallBatchSize events needs no shared memory, so a sender progresses while others hold all of it.
	smallBatchSize = 32
	// untilChanged is the delay of a paused webhook.
	untilChanged = time.Duration(math.MaxInt64)
)

// sender delivers the events of one webhook, one batch at a time, which keeps them in order.
type sender struct {
	*Manager
	lease *jobs.Lease
	// webhook is the stored one, except that its Cursor and Status may be newer.
	webhook *Webhook
	// needsReload is set if the stored webhook may have changed.
	needsReload bool
	// hasUnsavedChanges is set if the Cursor or the Status of webhook is newer.
	hasUnsavedChanges bool
	// isCatchingUp is set if the last batch did not reach the end of the log.
	isCatchingUp bool
	// batchLimit doubles after each delivery up to growthThreshold, and then grows by one, so that a size that has failed is seldom tried again.
	batchLimit, growthThreshold int
	retryDelays                 *backoff.ExponentialBackOff
	// pendingSince is the time of the oldest undelivered event, or zero if there is none.
	pendingSince                 time.Time
	lastSavedAt, lastDeliveredAt clock.SteadyTime
	logSampler                   rate.Sometimes
}

// runSender is the jobs.Handler of a webhook.
func (m *Manager) runSender(ctx context.Context, lease *jobs.Lease) {
	s := &sender{
		Manager: m, lease: lease, needsReload: true, batchLimit: api.MaxDeliveryEvents, growthThreshold: api.MaxDeliveryEvents,
		logSampler:  rate.Sometimes{Interval: time.Minute},
		retryDelays: &backoff.ExponentialBackOff{InitialInterval: initialRetryDelay, MaxInterval: maxRetryDelay, Multiplier: 2, RandomizationFactor: 0.2},
	}
	m.metrics.senders.Inc()
	defer m.metrics.senders.Dec()
	defer m.metrics.setBacklog(lease.Key, backlog{})
	for {
		delay, err := s.deliverNextBatch(ctx)
		if ctx.Err() != nil || errors.Is(err, jobs.ErrLeaseLost) {
			return
		}
		if err != nil {
			s.logWarning("cannot read the events or store the checkpoint of a webhook", err)
			if delay = max(delay, storageRetryDelay); s.pendingSince.IsZero() {
				s.pendingSince = m.clock.WallTime()
			}
		}
		m.metrics.setBacklog(lease.Key, backlog{since: s.pendingSince, isReceiverFailing: err == nil && s.webhook.Status.FailureCount > 0})
		select {
		case <-ctx.Done():
			return
		case <-lease.ChangeNotifications():
			s.needsReload = true
		case <-time.After(delay):
		}
	}
}

func (s *sender) logWarning(text string, cause any) {
	s.logSampler.Do(func() {
		s.config.Logger.Warn(text, "workspace", s.lease.Workspace, "webhook", s.webhook.GetId(), "error", cause)
	})
}

// reloadWebhook also verifies the lease. It reports whether the settings or the cursor were replaced.
func (s *sender) reloadWebhook(ctx context.Context) (hasChanged bool, err error) {
	state, err := s.lease.GetState(ctx)
	if err != nil {
		return false, err
	}
	stored, err := decodeWebhook(state)
	if err != nil {
		return false, err
	}
	previous := s.webhook
	s.webhook, s.needsReload = stored, false
	if previous != nil {
		copyProgress(stored, previous)
	}
	if hasChanged = previous == nil || previous.ReplayCount != stored.ReplayCount || !proto.Equal(previous.Settings, stored.Settings); hasChanged {
		s.retryDelays.Reset()
	}
	return hasChanged, nil
}

// copyProgress copies the fields that only the sender writes. The cursor is one of them unless a replay has replaced it.
func copyProgress(destination, source *Webhook) {
	if destination.Status = source.Status; destination.ReplayCount == source.ReplayCount {
		destination.Cursor = source.Cursor
	}
}

// saveProgress outlasts ctx, so that a shutdown does not repeat a batch that was acknowledged.
func (s *sender) saveProgress(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), checkpointTimeout)
	defer cancel()
	err := s.lease.SaveCheckpoint(ctx, func(state []byte) ([]byte, error) {
		stored, err := decodeWebhook(state)
		if err != nil {
			return nil, err
		}
		copyProgress(stored, s.webhook)
		return stored.MarshalVT()
	})
	if s.hasUnsavedChanges = err != nil; err == nil {
		s.lastSavedAt = s.clock.Now().Steady
	}
	return err
}

// deliverNextBatch makes at most one attempt, and returns the delay before the next call.
func (s *sender) deliverNextBatch(ctx context.Context) (delay time.Duration, err error) {
	if s.needsReload {
		if _, err := s.reloadWebhook(ctx); err != nil {
			return 0, err
		}
	}
	if s.webhook.Settings.Paused {
		s.pendingSince = time.Time{}
		if s.hasUnsavedChanges {
			return 0, s.saveProgress(ctx)
		}
		return untilChanged, nil
	}
	next, err := s.scheduleRead(ctx)
	if err != nil {
		return 0, err
	}
	defer next.memory.Release()
	// A change that any process acknowledged before the read must apply to this batch, and to the events that its filters omitted.
	if next.nextCursor != s.webhook.Cursor {
		if hasChanged, err := s.reloadWebhook(ctx); hasChanged || err != nil {
			return 0, err
		}
	}
	if next.followsExpiredEvents {
		s.webhook.Status.EventsExpiredAt = int64(s.clock.Now().Wall)
		s.metrics.expiredCursors.Inc()
		s.logWarning("a webhook skipped events", "they are past --events-retention")
	}
	if next.eventCount == 0 {
		return s.skipEvents(ctx, next)
	}
	s.pendingSince = next.firstEventTime
	s.metrics.setBacklog(s.lease.Key, backlog{since: s.pendingSince, isReceiverFailing: s.webhook.Status.FailureCount > 0})
	result := s.sendMessage(ctx, s.webhook, next.message)
	switch {
	case result.failure == "":
		delay = s.recordSuccess(next)
	case ctx.Err() != nil:
		return 0, ctx.Err()
	default:
		delay = s.recordFailure(next, result)
	}
	return delay, s.saveProgress(ctx)
}

// batch is an encoded page of the event log.
type batch struct {
	message
	eventCount           int
	firstEventTime       time.Time
	nextCursor           string
	hasMore              bool
	followsExpiredEvents bool
	memory               fairqueue.Permit
}

// scheduleRead calls readBatch. A backlog, as after a replay, can keep a core busy, so it yields to redirects as a large API request does.
func (s *sender) scheduleRead(ctx context.Context) (b batch, err error) {
	if s.isCatchingUp {
		s.config.RunOnCore(ctx, func() { b, err = s.readBatch(ctx) })
	} else {
		b, err = s.readBatch(ctx)
	}
	s.isCatchingUp = b.hasMore
	return b, err
}

// readBatch returns the next batch. It reads a smaller one instead of waiting for memory. The caller must release its memory.
func (s *sender) readBatch(ctx context.Context) (batch, error) {
	slot, err := s.readSlots.Acquire(ctx, 1)
	if err != nil {
		return batch{}, err
	}
	defer slot.Release()
	for {
		page, hasExpired, err := s.readRetainedEvents(ctx, s.lease.Workspace, s.webhook.Cursor, s.webhook.Settings, s.batchLimit)
		b := batch{eventCount: len(page.Events), nextCursor: page.NextCursor, hasMore: page.HasMore, followsExpiredEvents: hasExpired}
		if err != nil || b.eventCount == 0 {
			return b, err
		}
		b.firstEventTime = page.Events[0].Time
		if b.message, err = newMessage(s.webhook, page.Events); err != nil || b.eventCount <= smallBatchSize {
			return b, err
		}
		if len(b.body) > maxBodyBytes {
			s.batchLimit = b.eventCount / 2
			continue
		}
		var hasMemory bool
		if b.memory, hasMemory = s.bodyMemory.TryAcquire(ctx, int64(cap(b.body))); hasMemory {
			return b, nil
		}
		s.batchLimit = smallBatchSize
	}
}

// skipEvents passes the events that the filters omit.
func (s *sender) skipEvents(ctx context.Context, empty batch) (delay time.Duration, err error) {
	s.hasUnsavedChanges = s.hasUnsavedChanges || s.webhook.Cursor != empty.nextCursor
	s.webhook.Cursor, s.pendingSince = empty.nextCursor, time.Time{}
	if s.hasUnsavedChanges && (empty.followsExpiredEvents || s.clock.Now().Steady.Sub(s.lastSavedAt) >= skipCheckpointInterval) {
		err = s.saveProgress(ctx)
	}
	return s.getPollDelay(empty), err
}

func (s *sender) getPollDelay(last batch) time.Duration {
	switch {
	case last.hasMore:
		return 0
	case s.clock.Now().Steady.Sub(s.lastDeliveredAt) < activePeriod:
		return activePollInterval
	default:
		return idlePollInterval
	}
}

func (s *sender) recordSuccess(delivered batch) (delay time.Duration) {
	now := s.clock.Now()
	s.webhook.Cursor, s.webhook.Status.LastDeliveredAt, s.webhook.Status.FailureCount = delivered.nextCursor, int64(now.Wall), 0
	s.lastDeliveredAt = now.Steady
	s.batchLimit = min(max(s.batchLimit+1, min(2*s.batchLimit, s.growthThreshold)), api.MaxDeliveryEvents)
	s.growthThreshold = max(s.growthThreshold, s.batchLimit)
	if !delivered.hasMore {
		s.pendingSince = time.Time{}
	}
	s.retryDelays.Reset()
	s.metrics.succeededAttempts.Inc()
	s.metrics.deliveredEvents.Add(float64(delivered.eventCount))
	return s.getPollDelay(delivered)
}

// recordFailure limits the next batch to the size of the failed one, so that the retry is normally the same message.
// No batch is held during the delay: the retry reads it again.
func (s *sender) recordFailure(failed batch, result attemptResult) (delay time.Duration) {
	status := s.webhook.Status
	status.LastError, status.LastErrorAt = result.failure, int64(s.clock.Now().Wall)
	status.FailureCount++
	if s.batchLimit = failed.eventCount; result.needsSmallerBatch {
		s.batchLimit = max(1, failed.eventCount/2)
		s.growthThreshold = s.batchLimit
	}
	s.metrics.failedAttempts.Inc()
	s.logWarning("a webhook delivery failed", result.failure)
	return max(s.retryDelays.NextBackOff(), min(result.retryAfter, maxRetryDelay))
}
