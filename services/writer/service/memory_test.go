package service

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
)

const testBudgetBytes = 48 << 20

// newTestBudget returns the budget of a process with two cores.
func newTestBudget() *MemoryBudget {
	readTime := func() (wall, monotonic int64) { return time.Now().UnixMicro(), time.Now().UnixMicro() }
	return newMemoryBudget(testBudgetBytes, newCPUScheduler(2, clock.New(readTime)))
}

func startRequest(t *testing.T, budget *MemoryBudget, workspace string) (context.Context, *Reservation) {
	reservation := new(budget.NewReservation())
	t.Cleanup(reservation.Release)
	return WithReservation(fairqueue.WithTenant(t.Context(), workspace), reservation), reservation
}

// measureReserveWait returns how long ReserveMemory waited, in the time of a synctest bubble.
func measureReserveWait(ctx context.Context, t *testing.T, byteCount int) time.Duration {
	t.Helper()
	start := time.Now()
	if err := ReserveMemory(ctx, byteCount); err != nil {
		t.Errorf("reserving %d bytes failed: %v", byteCount, err)
	}
	return time.Since(start)
}

func TestUnreadResponsesAreBoundedAndLeaveRoomForAnyRequestOfAnotherWorkspace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const responseBytes = 8 << 20
		budget, heldBytes := newTestBudget(), 0
		for range 150 {
			ctx, reservation := startRequest(t, budget, "noisy")
			if err := ReserveMemory(ctx, responseBytes+1<<20); err == nil && reservation.ShrinkTo(ctx, responseBytes) {
				heldBytes += responseBytes
			} else if code := apperror.Classify(err).Code; code != api.CodeOverloaded {
				t.Fatalf("the error is %v with code %q, expected %q", err, code, api.CodeOverloaded)
			}
		}
		if heldBytes == 0 || heldBytes > testBudgetBytes*3/4 {
			t.Errorf("one workspace holds %d of %d bytes", heldBytes, testBudgetBytes)
		}
		smallCtx, _ := startRequest(t, budget, "noisy")
		largestCtx, _ := startRequest(t, budget, "quiet")
		if wait := measureReserveWait(smallCtx, t, uncountedBytes) + measureReserveWait(largestCtx, t, 2*testBudgetBytes); wait != 0 {
			t.Errorf("the requests waited %v", wait)
		}
	})
}

func TestTwoWorkspacesGetOneOverflowSlotEachAtAnyCapacity(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		capacityBytes := 1<<20 + random.Int64N(1<<32)
		budget := newMemoryBudget(capacityBytes, nil)
		for index, workspace := range []string{"a", "a", "b", "b", "c"} {
			ctx, reservation := startRequest(t, budget, workspace)
			if actual, expected := reservation.tryAcquireOverflowSlot(ctx), index == 0 || index == 2; actual != expected {
				t.Fatalf("with %d bytes, request %d acquired a slot: %v, expected %v", capacityBytes, index, actual, expected)
			}
		}
	}
}

func TestRequestsThatGrowInStepsAllComplete(t *testing.T) {
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			budget := newTestBudget()
			var group sync.WaitGroup
			for index := range uint64(12) {
				random := rand.New(rand.NewPCG(seed, index))
				ctx, reservation := startRequest(t, budget, string(rune('a'+random.IntN(3))))
				group.Go(func() {
					defer reservation.Release()
					for range 20 {
						budget.cpu.RecordRedirect()
						measureReserveWait(ctx, t, random.IntN(4<<20))
						<-time.After(time.Millisecond)
					}
					reservation.ShrinkTo(ctx, random.IntN(1<<20))
				})
			}
			group.Wait()
			for _, semaphore := range []*fairqueue.Semaphore{budget.shared, budget.overflow, budget.cpu.cores} {
				if _, isFree := semaphore.TryAcquire(t.Context(), semaphore.MaxWeight()); !isFree {
					t.Errorf("seed %d leaked a permit", seed)
				}
			}
		})
	}
}

func TestShrinkingToResponseAdmitsWaitingRequest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newTestBudget()
		overflowCtx, _ := startRequest(t, budget, "a")
		measureReserveWait(overflowCtx, t, testBudgetBytes)
		batchCtx, batch := startRequest(t, budget, "a")
		for range 9000 {
			measureReserveWait(batchCtx, t, BytesPerLink)
		}
		time.AfterFunc(time.Second, func() { batch.ShrinkTo(batchCtx, 1<<20) })
		waitingCtx, _ := startRequest(t, budget, "a")
		if wait := measureReserveWait(waitingCtx, t, 10<<20); wait != time.Second {
			t.Errorf("the request waited %v, expected 1s", wait)
		}
	})
}

func TestReserveMemoryWithoutReservationSucceeds(t *testing.T) {
	if err := ReserveMemory(t.Context(), 1<<30); err != nil {
		t.Error(err)
	}
}

func TestLargeRequestsLeaveOneCoreOnlyWhileRedirectsAreServed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		budget := newTestBudget()
		assertWait := func(label string, byteCount int, expected time.Duration) (context.Context, *Reservation) {
			t.Helper()
			ctx, reservation := startRequest(t, budget, "a")
			if wait := measureReserveWait(ctx, t, byteCount); wait != expected {
				t.Errorf("%s waited %v, expected %v", label, wait, expected)
			}
			return ctx, reservation
		}
		assertWait("the first request without redirects", 1<<20, 0)
		assertWait("the second request without redirects", 1<<20, 0)

		budget.cpu.RecordRedirect()
		uploadCtx, upload := startRequest(t, budget, "a")
		if err := upload.GrowForUpload(uploadCtx, 1<<20); err != nil {
			t.Fatal(err)
		}
		assertWait("the request after an upload", 1<<20, 0)
		assertWait("a small request", minScheduledRequestBytes-1, 0)
		ctx, responding := assertWait("the second large request", 1<<20, cpuLeaseDuration)
		responding.ShrinkTo(ctx, 1<<20)
		assertWait("the request after an unread response", 1<<20, 0)

		<-time.After(redirectIdleTimeout)
		assertWait("the first request after redirects ended", 1<<20, 0)
		assertWait("the second request after redirects ended", 1<<20, 0)
	})
}
