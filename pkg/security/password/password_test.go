package password

import (
	"errors"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
)

func TestCachedPasswordMatchesOnlyItsOwnHash(t *testing.T) {
	h := New()
	firstHash, _ := h.HashPassword(t.Context(), "first")
	secondHash, _ := h.HashPassword(t.Context(), "second")
	for i, attempt := range []struct{ hash, password string }{{firstHash, "first"}, {firstHash, "first"}, {secondHash, "first"}, {firstHash, "second"}} {
		if actual, err := h.VerifyPassword(t.Context(), attempt.hash, attempt.password); actual != (i < 2) || err != nil || ValidateHash(attempt.hash) != nil {
			t.Errorf("attempt %d: VerifyPassword returned %v, %v; expected %v", i, actual, err, i < 2)
		}
	}
}

func TestHashIsRejectedWhenTheQueueIsFull(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		h, release := New(), make(chan struct{})
		var group sync.WaitGroup
		for range h.queueSlots.MaxWeight() {
			group.Go(func() { _ = h.runThrottled(t.Context(), func() { <-release }) })
		}
		synctest.Wait()
		if _, err := h.HashPassword(t.Context(), "one more"); !errors.Is(err, ErrBusy) {
			t.Errorf("error = %v, expected ErrBusy", err)
		}
		close(release)
		group.Wait()
	})
}

func TestFullQueueOfOneTenantDelaysAnotherByOneTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const computeTime = 100 * time.Millisecond
		h := New()
		var group sync.WaitGroup
		var runningCount atomic.Int64
		for range 2 * maxQueuedHashes {
			group.Go(func() {
				_ = h.runThrottled(fairqueue.WithTenant(t.Context(), "busy"), func() {
					if count := runningCount.Add(1); count > int64(max(1, runtime.GOMAXPROCS(0)/2)) {
						t.Errorf("%d computations run on %d cores", count, runtime.GOMAXPROCS(0))
					}
					time.Sleep(computeTime)
					runningCount.Add(-1)
				})
			})
		}
		synctest.Wait()
		startTime := time.Now()
		if err := h.runThrottled(fairqueue.WithTenant(t.Context(), "other"), func() {}); err != nil || time.Since(startTime) > 4*computeTime {
			t.Errorf("the other tenant got %v after %v, expected nil within %v", err, time.Since(startTime), 4*computeTime)
		}
		if group.Wait(); time.Since(startTime) > maxQueueTime+2*computeTime {
			t.Errorf("the last computation waited for %v; the maximum is %v", time.Since(startTime), maxQueueTime)
		}
		// On a single core, a timer releases the last slot.
		time.Sleep(computeTime)
	})
}
