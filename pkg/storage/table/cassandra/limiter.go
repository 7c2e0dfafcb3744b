package cassandra

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
)

const (
	// A call of at most maxSmallCallSize requests and maxRowsPerRequest rows is latency-sensitive: a redirect may be waiting for it.
	maxSmallCallSize     = 8
	maxSmallCallRequests = 1024
	// maxWorkspaceSmallCallRequests is lower, so that excess requests wait in the fair queue and not in a node's FIFO queue.
	maxWorkspaceSmallCallRequests = 256
	// maxLargeCallRequests is half of a node's 128 request threads, which leaves the rest for small calls.
	maxLargeCallRequests = 64
	// A workspace's request takes one more slot for each slotLatency of the recent requests' latency, up to maxSlotsPerRequest.
	// So when Cassandra is saturated, the backlog stays in the fair queue, where it delays no other workspace and no redirect.
	slotLatency        = 10 * time.Millisecond
	maxSlotsPerRequest = 32
	// latencySmoothing is the number of requests that the latency is averaged over.
	latencySmoothing = 8
	// callTimeout bounds a call whose context has no deadline.
	callTimeout = time.Minute
)

// requestFunc sends the request with the given index.
type requestFunc func(ctx context.Context, index int) error

// semaphore bounds the requests in flight. It serves tenants fairly, and a priority context immediately.
type semaphore struct {
	slots *fairqueue.Semaphore
	// averageLatency is a time.Duration. Only the requests of workspaces update it.
	averageLatency *atomic.Int64
}

func newSemaphore(slotCount int64) semaphore {
	return semaphore{slots: fairqueue.NewSemaphore(slotCount), averageLatency: new(atomic.Int64)}
}

// slotPool gives small calls their own semaphore, so that a lookup never queues behind a bulk operation.
type slotPool struct {
	smallCalls, largeCalls semaphore
}

func newSlotPool(smallCallSlotCount int64) slotPool {
	return slotPool{smallCalls: newSemaphore(smallCallSlotCount), largeCalls: newSemaphore(maxLargeCallRequests)}
}

// limiter bounds the requests in flight. Calls without a tenant, such as those of redirects
// and of the change feed, have their own pool, so they never wait for a workspace.
type limiter struct {
	processPool, workspacePool slotPool
}

func newLimiter() *limiter {
	return &limiter{processPool: newSlotPool(maxSmallCallRequests), workspacePool: newSlotPool(maxWorkspaceSmallCallRequests)}
}

func (l *limiter) getPool(ctx context.Context) slotPool {
	if fairqueue.GetTenant(ctx) == "" {
		return l.processPool
	}
	return l.workspacePool
}

// selectSemaphore returns the semaphore for a call of requestCount requests and rowCount rows in total.
func (l *limiter) selectSemaphore(ctx context.Context, requestCount, rowCount int) semaphore {
	if requestCount > maxSmallCallSize || rowCount > maxRowsPerRequest {
		return l.getPool(ctx).largeCalls
	}
	return l.getPool(ctx).smallCalls
}

// runRequests is semaphore.runRequests on the semaphore for a call of requestCount requests.
func (l *limiter) runRequests(ctx context.Context, requestCount int, send requestFunc) error {
	return l.selectSemaphore(ctx, requestCount, requestCount).runRequests(ctx, requestCount, send)
}

// getCallDeadline returns the deadline of ctx, or the end of callTimeout if it has none.
func getCallDeadline(ctx context.Context) time.Time {
	if deadline, hasDeadline := ctx.Deadline(); hasDeadline {
		return deadline
	}
	return time.Now().Add(callTimeout)
}

// runRequests calls send concurrently for each index below requestCount. The first error cancels the other requests.
func (s semaphore) runRequests(ctx context.Context, requestCount int, send requestFunc) error {
	ctx, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	if requestCount == 1 {
		return s.runRequest(ctx, 0, send)
	}
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(maxLargeCallRequests)
	for index := range requestCount {
		group.Go(func() error { return s.runRequest(ctx, index, send) })
	}
	return group.Wait()
}

func (s semaphore) runRequest(ctx context.Context, index int, send requestFunc) error {
	// Acquire grants a free slot even if ctx has ended.
	if err := ctx.Err(); err != nil {
		return err
	}
	permit, err := s.slots.Acquire(ctx, min(1+s.averageLatency.Load()/int64(slotLatency), maxSlotsPerRequest))
	if err != nil {
		return err
	}
	defer permit.Release()
	startTime := time.Now()
	// A failure says nothing about the load: an unreachable node would otherwise throttle the requests to the others.
	if err = send(ctx, index); err == nil && fairqueue.GetTenant(ctx) != "" {
		s.averageLatency.Add((int64(time.Since(startTime)) - s.averageLatency.Load()) / latencySmoothing)
	}
	return err
}
