package service

import (
	"context"
	"sync"
	"syscall"
	"time"

	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
)

const (
	pacingInterval = 50 * time.Millisecond
	// maxCPUShare is the use of the process's cores above which requests are paced. Above it, a redirect often finds no idle core.
	maxCPUShare = 0.6
	// The paced rate, in requests per second and core. Its minimum keeps the API usable when redirects alone exceed maxCPUShare.
	minPacedRate, maxPacedRate = 1000, 50_000
	// The factors by which the rate changes after an interval above or below maxCPUShare.
	rateDecreaseFactor, rateIncreaseFactor = 0.5, 1.05
	// pacedBurstDuration makes up for timers that fire late.
	pacedBurstDuration = 2 * time.Millisecond
)

// requestPacer limits the rate of requests while the process uses over maxCPUShare of its cores. Workspaces take turns at that rate.
type requestPacer struct {
	coreCount   float64
	readCPUTime func() time.Duration
	turns       *fairqueue.Semaphore
	tokens      *rate.Limiter

	mu sync.Mutex
	// The current interval's start, the CPU time by then, and the requests since.
	startTime    time.Time
	startCPUTime time.Duration
	requestCount int
}

func newRequestPacer(coreCount int, readCPUTime func() time.Duration) *requestPacer {
	return &requestPacer{coreCount: float64(coreCount), readCPUTime: readCPUTime, turns: fairqueue.NewSemaphore(1), tokens: rate.NewLimiter(rate.Inf, 1)}
}

func readProcessCPUTime() time.Duration {
	var usage syscall.Rusage
	// It fails only for invalid arguments.
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// waitForTurn delays a request, and never rejects it.
func (p *requestPacer) waitForTurn(ctx context.Context) {
	if p.tokens.Limit() != rate.Inf {
		if turn, err := p.turns.Acquire(ctx, 1); err == nil {
			// It fails only if ctx ends, which the request then finds by itself.
			_ = p.tokens.Wait(ctx)
			turn.Release()
		}
	}
	p.countRequest()
}

// countRequest adjusts the rate at the end of each interval.
func (p *requestPacer) countRequest() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requestCount++
	elapsed := time.Since(p.startTime)
	if elapsed < pacingInterval {
		return
	}
	cpuTime, limit := p.readCPUTime(), float64(p.tokens.Limit())
	if (cpuTime - p.startCPUTime).Seconds() > maxCPUShare*p.coreCount*elapsed.Seconds() {
		limit = max(min(limit, float64(p.requestCount)/elapsed.Seconds())*rateDecreaseFactor, minPacedRate*p.coreCount)
	} else {
		limit *= rateIncreaseFactor
	}
	if limit > maxPacedRate*p.coreCount {
		p.tokens.SetLimit(rate.Inf)
	} else {
		p.tokens.SetLimit(rate.Limit(limit))
		p.tokens.SetBurst(int(limit * pacedBurstDuration.Seconds()))
	}
	p.startTime, p.startCPUTime, p.requestCount = time.Now(), cpuTime, 0
}

func (p *requestPacer) isAtMinRate() bool {
	return float64(p.tokens.Limit()) < 2*minPacedRate*p.coreCount
}
