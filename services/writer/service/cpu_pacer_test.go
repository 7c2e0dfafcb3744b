package service

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
)

func TestPacerHoldsTheCPUShareAndServesAnotherWorkspacePromptly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const coreCount, requestCPUTime, loadDuration = 2, 200 * time.Microsecond, 5 * time.Second
		var cpuTime atomic.Int64
		pacer := newRequestPacer(coreCount, func() time.Duration { return time.Duration(cpuTime.Load()) })
		busyCtx, cancel := context.WithTimeout(fairqueue.WithTenant(t.Context(), "busy"), loadDuration)
		defer cancel()
		var clients sync.WaitGroup
		// Without pacing, these clients would use all of both cores.
		for range 100 {
			clients.Go(func() {
				for ; busyCtx.Err() == nil; time.Sleep(10 * time.Millisecond) {
					pacer.waitForTurn(busyCtx)
					cpuTime.Add(int64(requestCPUTime))
				}
			})
		}
		for ; busyCtx.Err() == nil; time.Sleep(100 * time.Millisecond) {
			startTime := time.Now()
			if pacer.waitForTurn(fairqueue.WithTenant(t.Context(), "other")); time.Since(startTime) > 2*time.Millisecond {
				t.Errorf("the other workspace waited %v", time.Since(startTime))
			}
		}
		clients.Wait()
		if share := time.Duration(cpuTime.Load()).Seconds() / loadDuration.Seconds() / coreCount; share < maxCPUShare/2 || share > maxCPUShare {
			t.Errorf("the requests used %.2f of the cores; expected from half of %v up to it", share, maxCPUShare)
		}
		for range 200 {
			time.Sleep(pacingInterval)
			pacer.waitForTurn(t.Context())
		}
		if limit := pacer.tokens.Limit(); limit != rate.Inf {
			t.Errorf("the rate is %v after the load has ended; expected no limit", limit)
		}
	})
}

func TestLeaseAddsThreadsAndIdlesItsCoreUnderOverload(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
		const computeTime = 40 * time.Millisecond
		scheduler, startTime := newTestBudget().cpu, time.Now()
		scheduler.RecordRedirect()
		scheduler.pacer.tokens.SetLimit(minPacedRate)
		for range 2 {
			scheduler.runOnCore(t.Context(), func() { time.Sleep(computeTime) })
		}
		if elapsed, threadCount := time.Since(startTime), runtime.GOMAXPROCS(0); elapsed != 3*computeTime || threadCount != scheduler.coreCount+spareThreadCount {
			t.Errorf("two computations took %v with GOMAXPROCS %d; expected %v and spare threads", elapsed, threadCount, 3*computeTime)
		}
		if time.Sleep(spareThreadsTTL); runtime.GOMAXPROCS(0) != scheduler.coreCount {
			t.Errorf("GOMAXPROCS is %d afterwards; expected %d", runtime.GOMAXPROCS(0), scheduler.coreCount)
		}
	})
}
