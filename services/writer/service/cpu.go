package service

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
)

const (
	// minScheduledRequestBytes is the reservation from which a request is large: about 128 links, or half a millisecond of CPU.
	minScheduledRequestBytes = 256 << 10
	// cpuLeaseDuration bounds how long a request that waits for something else, such as the scan hook, keeps others from its core.
	cpuLeaseDuration = 250 * time.Millisecond
	// redirectIdleTimeout is the time without a redirect after which large requests can use every core.
	redirectIdleTimeout = time.Second
	spareThreadCount    = 4
	spareThreadsTTL     = 2 * time.Second
)

// CPUScheduler gives redirects precedence over API requests. While the process serves redirects, long computations
// keep off one core, and small requests are paced. Workspaces take turns at both.
// If every core is busy, Go polls the network only every 10 ms, and each redirect waits for that.
type CPUScheduler struct {
	cores *fairqueue.Semaphore
	pacer *requestPacer
	clock *clock.Clock
	// hasNewRedirect is converted to limitDeadline by the next API request, so that a redirect need not read the clock.
	hasNewRedirect atomic.Bool
	// limitDeadline is the steady time until which requests are limited.
	limitDeadline atomic.Int64

	coreCount          int
	mu                 sync.Mutex
	hasSpareThreads    bool
	spareThreadsExpiry *time.Timer
}

func newCPUScheduler(coreCount int, clock *clock.Clock) *CPUScheduler {
	return &CPUScheduler{cores: fairqueue.NewSemaphore(int64(max(1, coreCount-1))), pacer: newRequestPacer(coreCount, readProcessCPUTime), clock: clock, coreCount: coreCount}
}

// RecordRedirect records that the process is serving redirects. It usually costs one atomic load.
func (s *CPUScheduler) RecordRedirect() {
	if !s.hasNewRedirect.Load() {
		s.hasNewRedirect.Store(true)
	}
}

func (s *CPUScheduler) isServingRedirects() bool {
	now := s.clock.Now().Steady
	if s.hasNewRedirect.Load() {
		s.limitDeadline.Store(int64(now.Add(redirectIdleTimeout)))
		s.hasNewRedirect.Store(false)
	}
	return int64(now) < s.limitDeadline.Load()
}

// AdmitRequest waits for the turn of the workspace of ctx, if requests are being paced.
func (s *CPUScheduler) AdmitRequest(ctx context.Context) {
	if s.isServingRedirects() {
		s.pacer.waitForTurn(ctx)
	}
}

// runOnCore runs a long computation, such as a password hash. The request of ctx, if any, gives up its own lease first.
func (s *CPUScheduler) runOnCore(ctx context.Context, compute func()) {
	if reservation, ok := ctx.Value(reservationKey{}).(*Reservation); ok {
		reservation.mu.Lock()
		reservation.releaseCPU()
		reservation.mu.Unlock()
	}
	defer s.acquireLease(ctx).releaseCore()
	compute()
}

// acquireLease waits for a core. It returns nil if no lease is needed, or if ctx ends: the request then has little work left.
func (s *CPUScheduler) acquireLease(ctx context.Context) *cpuLease {
	if !s.isServingRedirects() {
		return nil
	}
	s.addSpareThreads()
	permit, err := s.cores.Acquire(ctx, 1)
	if err != nil {
		return nil
	}
	lease := &cpuLease{permit: permit, pacer: s.pacer, startTime: time.Now()}
	lease.expiry = time.AfterFunc(cpuLeaseDuration, lease.releasePermit)
	return lease
}

// addSpareThreads raises GOMAXPROCS until no lease has been requested for spareThreadsTTL. Go preempts a long computation only
// after 10 ms, but with a spare thread a redirect waits only for the kernel's scheduler. With the idle time in
// releasePermit, that cuts the redirect p99 of the noisy-neighbor scenario to about a third.
func (s *CPUScheduler) addSpareThreads() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.hasSpareThreads {
		s.hasSpareThreads = true
		runtime.GOMAXPROCS(s.coreCount + spareThreadCount)
	}
	if s.spareThreadsExpiry == nil {
		s.spareThreadsExpiry = time.AfterFunc(spareThreadsTTL, s.removeSpareThreads)
	}
	s.spareThreadsExpiry.Reset(spareThreadsTTL)
}

func (s *CPUScheduler) removeSpareThreads() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.hasSpareThreads = false
	runtime.GOMAXPROCS(s.coreCount)
}

// cpuLease is the use of one core for at most cpuLeaseDuration. A nil lease holds nothing.
type cpuLease struct {
	permit     fairqueue.Permit
	pacer      *requestPacer
	startTime  time.Time
	expiry     *time.Timer
	isReleased atomic.Bool
}

func (l *cpuLease) isHeld() bool { return l != nil && !l.isReleased.Load() }

func (l *cpuLease) releaseCore() {
	if l != nil {
		l.expiry.Stop()
		l.releasePermit()
	}
}

func (l *cpuLease) releasePermit() {
	if !l.isReleased.Swap(true) {
		if l.pacer.isAtMinRate() {
			// Pacing small requests has not been enough, so leave the core idle for as long as it was used.
			time.AfterFunc(time.Since(l.startTime), l.permit.Release)
		} else {
			l.permit.Release()
		}
	}
}
