package service

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
)

// BytesPerLink estimates the memory that a request uses for each link that it creates or lists, excluding the link's text.
const BytesPerLink = 2 << 10

const (
	defaultRequestMemoryBytes = 256 << 20
	// The first uncountedBytes of a request are not counted, so that a small request never waits. The connection limit bounds their total.
	uncountedBytes = 32 << 10
	// minPermitBytes keeps a caller that reserves for each row from acquiring a permit for each row.
	minPermitBytes     = 32 << 10
	reservationTimeout = 2 * time.Second
)

// MemoryBudget bounds the estimated memory of all requests in progress, and shares it between workspaces.
//
// Requests grow in steps, so those that fill the shared half could wait for each other forever. The other half is two
// overflow slots, of which a workspace can hold one. A request that holds a slot never waits for memory again, whatever its size.
type MemoryBudget struct {
	shared, overflow *fairqueue.Semaphore
	cpu              *CPUScheduler
}

func newMemoryBudget(capacityBytes int64, cpu *CPUScheduler) *MemoryBudget {
	halfBytes := cmp.Or(capacityBytes, defaultRequestMemoryBytes) / 2
	return &MemoryBudget{shared: fairqueue.NewSemaphoreWithHeadroom(halfBytes), overflow: fairqueue.NewSemaphoreWithHeadroom(halfBytes), cpu: cpu}
}

// getOverflowSlotWeight returns a little over half of what a workspace may hold, so that it cannot hold two slots, but two workspaces can.
func (b *MemoryBudget) getOverflowSlotWeight() int64 { return b.overflow.MaxWeight() * 53 / 100 }

// Reservation is one request's share of a MemoryBudget, and of the CPU if the request is large. It is safe for concurrent use.
type Reservation struct {
	budget *MemoryBudget

	// mu is held during a wait, so that the goroutines of a request wait one at a time.
	mu        sync.Mutex
	usedBytes int64
	// permits holds sharedBytes of the shared half, and an overflow slot if hasOverflowSlot is set.
	permits         []fairqueue.Permit
	sharedBytes     int64
	hasOverflowSlot bool
	cpuLease        *cpuLease
}

// NewReservation returns an empty reservation. The caller must call Release.
func (b *MemoryBudget) NewReservation() Reservation { return Reservation{budget: b} }

type reservationKey struct{}

// WithReservation returns a context in which ReserveMemory grows reservation.
func WithReservation(ctx context.Context, reservation *Reservation) context.Context {
	return context.WithValue(ctx, reservationKey{}, reservation)
}

// ReserveMemory calls Grow on the reservation of ctx, if it has one. Small amounts add up, so it can be called for each row.
func ReserveMemory(ctx context.Context, byteCount int) error {
	if reservation, ok := ctx.Value(reservationKey{}).(*Reservation); ok {
		return reservation.Grow(ctx, byteCount)
	}
	return nil
}

// Grow adds byteCount to the reservation, for data that the caller is about to process. A large request also waits for a core.
// It fails if the memory is not available within reservationTimeout.
func (r *Reservation) Grow(ctx context.Context, byteCount int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reserveMemoryAndCPU(ctx, r.usedBytes+int64(byteCount))
}

// GrowTo is Grow by the amount, if any, that the reservation lacks of totalBytes.
func (r *Reservation) GrowTo(ctx context.Context, totalBytes int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reserveMemoryAndCPU(ctx, max(r.usedBytes, int64(totalBytes)))
}

// GrowForUpload is Grow without a core, for a buffer that the client may take long to fill.
func (r *Reservation) GrowForUpload(ctx context.Context, byteCount int) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.reserveMemory(ctx, r.usedBytes+int64(byteCount))
}

// ShrinkTo releases the core and all memory but responseBytes, which the client may take long to read.
// It reports whether the reservation still holds memory.
func (r *Reservation) ShrinkTo(ctx context.Context, responseBytes int) (isHeld bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.releaseCPU()
	countedBytes := int64(responseBytes) - uncountedBytes
	if countedBytes <= 0 {
		r.releasePermits()
		return false
	}
	if countedBytes > r.sharedBytes && !r.tryAcquireShared(ctx, countedBytes-r.sharedBytes) {
		// The response stays in the overflow slot.
		return true
	}
	// The new permit is no larger than those that it replaces, so it need not wait.
	permit, _ := r.budget.shared.TryAcquire(fairqueue.WithPriority(ctx), countedBytes)
	r.releasePermits()
	r.addSharedPermit(permit, countedBytes)
	r.usedBytes = int64(responseBytes)
	return true
}

// Release returns everything that the reservation holds.
func (r *Reservation) Release() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.releaseCPU()
	r.releasePermits()
}

func (r *Reservation) reserveMemoryAndCPU(ctx context.Context, totalBytes int64) error {
	if err := r.reserveMemory(ctx, totalBytes); err != nil {
		return err
	}
	if totalBytes >= minScheduledRequestBytes && !r.cpuLease.isHeld() {
		r.cpuLease = r.budget.cpu.acquireLease(ctx)
	}
	return nil
}

func (r *Reservation) reserveMemory(ctx context.Context, totalBytes int64) error {
	if missingBytes := totalBytes - uncountedBytes - r.sharedBytes; missingBytes > 0 && !r.hasOverflowSlot {
		addedBytes := max(missingBytes, minPermitBytes)
		if !r.tryAcquireShared(ctx, addedBytes) && !r.tryAcquireOverflowSlot(ctx) && !r.waitForMemory(ctx, addedBytes) {
			return apperror.Unavailable.Errorf("the writer has too many large requests in progress to reserve %d bytes", totalBytes).WithCode(api.CodeOverloaded)
		}
	}
	r.usedBytes = totalBytes
	return nil
}

func (r *Reservation) canFitInShared(addedBytes int64) bool {
	return r.sharedBytes+addedBytes <= r.budget.shared.MaxWeight()
}

func (r *Reservation) tryAcquireShared(ctx context.Context, addedBytes int64) bool {
	if !r.canFitInShared(addedBytes) {
		return false
	}
	permit, isAcquired := r.budget.shared.TryAcquire(ctx, addedBytes)
	if isAcquired {
		r.addSharedPermit(permit, addedBytes)
	}
	return isAcquired
}

func (r *Reservation) tryAcquireOverflowSlot(ctx context.Context) bool {
	permit, isAcquired := r.budget.overflow.TryAcquire(ctx, r.budget.getOverflowSlotWeight())
	if isAcquired {
		r.permits, r.hasOverflowSlot = append(r.permits, permit), true
	}
	return isAcquired
}

// waitForMemory waits for addedBytes of the shared half or for an overflow slot, and reports whether it acquired either.
func (r *Reservation) waitForMemory(ctx context.Context, addedBytes int64) bool {
	r.releaseCPU()
	ctx, cancel := context.WithTimeout(ctx, reservationTimeout)
	defer cancel()
	var sharedWaiter sync.WaitGroup
	previousBytes := r.sharedBytes
	if r.canFitInShared(addedBytes) {
		sharedWaiter.Go(func() {
			if permit, err := r.budget.shared.Acquire(ctx, addedBytes); err == nil {
				r.addSharedPermit(permit, addedBytes)
				cancel()
			}
		})
	}
	slot, err := r.budget.overflow.Acquire(ctx, r.budget.getOverflowSlotWeight())
	cancel()
	sharedWaiter.Wait()
	if err == nil {
		r.permits, r.hasOverflowSlot = append(r.permits, slot), true
	}
	return r.hasOverflowSlot || r.sharedBytes > previousBytes
}

func (r *Reservation) addSharedPermit(permit fairqueue.Permit, weight int64) {
	r.permits = append(r.permits, permit)
	r.sharedBytes += weight
}

func (r *Reservation) releasePermits() {
	for _, permit := range r.permits {
		permit.Release()
	}
	r.permits, r.usedBytes, r.sharedBytes, r.hasOverflowSlot = nil, 0, 0, false
}

func (r *Reservation) releaseCPU() {
	r.cpuLease.releaseCore()
	r.cpuLease = nil
}
