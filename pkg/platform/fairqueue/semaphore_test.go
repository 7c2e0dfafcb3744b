package fairqueue

import (
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func mustAcquire(t *testing.T, s *Semaphore, tenant string, weight int64) Permit {
	t.Helper()
	permit, isGranted := s.TryAcquire(WithTenant(t.Context(), tenant), weight)
	if !isGranted {
		t.Fatalf("tenant %q was denied weight %d", tenant, weight)
	}
	return permit
}

func TestTenantsAreServedInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewSemaphore(1)
		first := mustAcquire(t, s, "a", 1)
		var order strings.Builder
		var waiters sync.WaitGroup
		for tenant := range strings.SplitSeq("aaaabbc", "") {
			waiters.Go(func() {
				permit, _ := s.Acquire(WithTenant(t.Context(), tenant), 1)
				order.WriteString(tenant)
				permit.Release()
			})
			synctest.Wait()
		}
		first.Release()
		waiters.Wait()
		if expected := "abcabaa"; order.String() != expected {
			t.Errorf("the order is %s; expected %s", &order, expected)
		}
	})
}

func TestHeadroomRemainsForOtherTenants(t *testing.T) {
	s := NewSemaphoreWithHeadroom(1000)
	mustAcquire(t, s, "a", 5000)
	if _, isGranted := s.TryAcquire(WithTenant(t.Context(), "a"), 1); isGranted {
		t.Error("one tenant holds more than 80% of the capacity")
	}
	mustAcquire(t, s, "b", 160)
	mustAcquire(t, s, "c", 32)
}

func TestLargeRequestIsNotStarvedByATenantThatHoldsMore(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := NewSemaphore(10)
		first, second := mustAcquire(t, s, "a", 4), mustAcquire(t, s, "a", 5)
		go func() { _, _ = s.Acquire(WithTenant(t.Context(), "b"), 8) }()
		synctest.Wait()
		first.Release()
		if _, isGranted := s.TryAcquire(WithTenant(t.Context(), "a"), 1); isGranted {
			t.Error("tenant a took capacity that tenant b waits for")
		}
		mustAcquire(t, s, "c", 1)
		second.Release()
		if s.freeWeight != 1 {
			t.Errorf("freeWeight is %d; expected 1 after the grant to tenant b", s.freeWeight)
		}
	})
}

func TestPriorityNeverWaits(t *testing.T) {
	s := NewSemaphore(1)
	mustAcquire(t, s, "a", 1)
	if _, isGranted := s.TryAcquire(WithPriority(t.Context()), 1); !isGranted {
		t.Error("a priority request was denied")
	}
}

func TestRandomUseNeverExceedsOrLeaksCapacity(t *testing.T) {
	const capacity = 100
	for seed := range uint64(20) {
		synctest.Test(t, func(t *testing.T) {
			s := []func(int64) *Semaphore{NewSemaphore, NewSemaphoreWithHeadroom}[seed%2](capacity)
			var heldWeight atomic.Int64
			var workers sync.WaitGroup
			for worker := range uint64(30) {
				random := rand.New(rand.NewPCG(seed, worker))
				workers.Go(func() {
					for range 20 {
						// Half of the requests have no deadline within the test, so a lost wake-up fails it.
						timeout := []time.Duration{time.Hour, time.Duration(random.IntN(5)) * time.Millisecond}[random.IntN(2)]
						ctx, cancel := context.WithTimeout(WithTenant(t.Context(), strconv.Itoa(random.IntN(4))), timeout)
						permit, err := s.Acquire(ctx, random.Int64N(capacity+20))
						cancel()
						if errors.Is(err, context.DeadlineExceeded) && timeout == time.Hour {
							t.Errorf("seed %d: a request was never granted", seed)
						}
						if total := heldWeight.Add(permit.weight); total > capacity {
							t.Errorf("seed %d: %d is held; the capacity is %d", seed, total, capacity)
						}
						time.Sleep(time.Duration(random.IntN(3)) * time.Millisecond)
						heldWeight.Add(-permit.weight)
						permit.Release()
					}
				})
			}
			workers.Wait()
			if s.freeWeight != capacity || len(s.tenants)+len(s.waitingTenants) != 0 {
				t.Errorf("seed %d: freeWeight is %d with %d tenants; expected %d and none", seed, s.freeWeight, len(s.tenants), capacity)
			}
		})
	}
}
