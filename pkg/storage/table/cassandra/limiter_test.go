package cassandra

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
)

// saturateLimiter fills the slots and the queue with one workspace's calls. Each value sent on the result completes one request.
func saturateLimiter(t *testing.T, l *limiter, requestsPerCall int) chan<- struct{} {
	t.Helper()
	responses := make(chan struct{})
	var calls sync.WaitGroup
	for range 2 * maxSmallCallRequests / requestsPerCall {
		calls.Go(func() {
			_ = l.runRequests(fairqueue.WithTenant(t.Context(), "busy"), requestsPerCall, func(context.Context, int) error {
				<-responses
				return nil
			})
		})
	}
	t.Cleanup(func() {
		close(responses)
		calls.Wait()
	})
	synctest.Wait()
	return responses
}

// startCall returns the number of the call's requests that have completed.
func startCall(ctx context.Context, l *limiter, requestCount int) *atomic.Int64 {
	var completedCount atomic.Int64
	go func() {
		_ = l.runRequests(ctx, requestCount, func(context.Context, int) error {
			completedCount.Add(1)
			return nil
		})
	}()
	synctest.Wait()
	return &completedCount
}

func TestWorkspaceGetsTheNextSlotDespiteAnothersBacklog(t *testing.T) {
	for _, requestCount := range []int{maxSmallCallSize, 100} {
		synctest.Test(t, func(t *testing.T) {
			l := newLimiter()
			responses := saturateLimiter(t, l, requestCount)
			completedCount := startCall(fairqueue.WithTenant(t.Context(), "quiet"), l, requestCount)
			if actual := completedCount.Load(); actual != 0 {
				t.Errorf("%d of %d requests completed without a free slot", actual, requestCount)
			}
			responses <- struct{}{}
			synctest.Wait()
			if actual := completedCount.Load(); actual < min(int64(requestCount), maxLargeCallRequests) {
				t.Errorf("only %d of %d requests completed after a slot was released", actual, requestCount)
			}
		})
	}
}

func TestPriorityAndProcessCallsNeverWaitForAWorkspace(t *testing.T) {
	for _, requestCount := range []int{1, 100} {
		synctest.Test(t, func(t *testing.T) {
			l := newLimiter()
			saturateLimiter(t, l, requestCount)
			for name, ctx := range map[string]context.Context{
				"process": t.Context(), "priority": fairqueue.WithPriority(fairqueue.WithTenant(t.Context(), "busy")),
			} {
				if actual := startCall(ctx, l, requestCount).Load(); actual != int64(requestCount) {
					t.Errorf("%s: completed requests = %d, expected %d", name, actual, requestCount)
				}
			}
		})
	}
}

func TestSlowResponsesReduceAWorkspacesRequestsInFlight(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l, ctx := newLimiter(), fairqueue.WithTenant(t.Context(), "a")
		measureConcurrency := func(latency time.Duration) (concurrency int64) {
			const requestCount = 4 * maxLargeCallRequests
			// The first call sets the average latency, and the second is measured.
			for range 2 {
				startTime := time.Now()
				if err := l.runRequests(ctx, requestCount, func(context.Context, int) error { time.Sleep(latency); return nil }); err != nil {
					t.Fatal(err)
				}
				concurrency = int64(requestCount * latency / time.Since(startTime))
			}
			return concurrency
		}
		actual := [3]int64{measureConcurrency(slotLatency / 2), measureConcurrency(slotLatency * 15 / 2), measureConcurrency(slotLatency / 2)}
		if expected := [3]int64{maxLargeCallRequests, maxLargeCallRequests / 8, maxLargeCallRequests}; actual != expected {
			t.Errorf("the requests in flight are %v; expected %v", actual, expected)
		}
	})
}
