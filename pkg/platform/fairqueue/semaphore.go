package fairqueue

import (
	"cmp"
	"container/list"
	"context"
	"slices"
	"sync"
)

// headroomDivisor is the ratio of the weight that a tenant may hold to the capacity that it must leave free.
const headroomDivisor = 4

// Semaphore is a weighted semaphore. It serves the tenant that holds the least first, tenants that hold
// the same in turn, and one tenant's waiters in their order of arrival. It is safe for concurrent use.
type Semaphore struct {
	hasHeadroom bool
	maxWeight   int64

	mu sync.Mutex
	// freeWeight is negative while priority permits exceed the capacity.
	freeWeight int64
	// tenants has each tenant that holds a permit or waits for one.
	tenants map[string]*tenantState
	// waitingTenants is in the order of their turns.
	waitingTenants []*tenantState
}

type tenantState struct {
	name       string
	heldWeight int64
	waiters    list.List
}

type waiter struct {
	weight  int64
	granted chan struct{}
}

// NewSemaphore returns a semaphore of which one tenant can hold the whole capacity. It suits permits that are released soon.
func NewSemaphore(capacity int64) *Semaphore {
	return &Semaphore{maxWeight: capacity, freeWeight: capacity, tenants: map[string]*tenantState{}}
}

// NewSemaphoreWithHeadroom returns a semaphore for permits that a tenant can hold for long. A tenant must leave a quarter
// of what it holds free, so the first gets at most 80% of the capacity, and each later one 80% of the remainder.
func NewSemaphoreWithHeadroom(capacity int64) *Semaphore {
	s := NewSemaphore(capacity)
	s.hasHeadroom, s.maxWeight = true, max(1, capacity*headroomDivisor/(headroomDivisor+1))
	return s
}

// MaxWeight returns the most that one tenant can hold. A larger request is granted this weight.
func (s *Semaphore) MaxWeight() int64 { return s.maxWeight }

// Permit is a weight that a tenant holds. The zero Permit holds nothing.
type Permit struct {
	semaphore *Semaphore
	tenant    *tenantState
	weight    int64
}

// Acquire waits until the tenant of ctx can hold weight more, or ctx ends. The caller must release the permit.
func (s *Semaphore) Acquire(ctx context.Context, weight int64) (Permit, error) {
	if weight <= 0 {
		return Permit{}, nil
	}
	s.mu.Lock()
	permit, isGranted := s.requestPermit(ctx, weight)
	if isGranted {
		s.mu.Unlock()
		return permit, nil
	}
	tenant, w := permit.tenant, &waiter{weight: permit.weight, granted: make(chan struct{})}
	element := tenant.waiters.PushBack(w)
	if tenant.waiters.Len() == 1 {
		s.waitingTenants = append(s.waitingTenants, tenant)
	}
	s.mu.Unlock()

	select {
	case <-w.granted:
		return permit, nil
	case <-ctx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	select {
	case <-w.granted:
		s.addHeldWeight(tenant, -w.weight)
	default:
		s.removeWaiter(tenant, element)
	}
	s.forgetIdleTenant(tenant)
	s.grantWaiters()
	return Permit{}, ctx.Err()
}

// TryAcquire is Acquire without waiting. It reports whether it acquired the permit.
func (s *Semaphore) TryAcquire(ctx context.Context, weight int64) (Permit, bool) {
	if weight <= 0 {
		return Permit{}, true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	permit, isGranted := s.requestPermit(ctx, weight)
	if !isGranted {
		s.forgetIdleTenant(permit.tenant)
		return Permit{}, false
	}
	return permit, true
}

// Release returns the permit's weight to its semaphore. It must be called once.
func (p Permit) Release() {
	s := p.semaphore
	if s == nil {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.addHeldWeight(p.tenant, -p.weight)
	s.forgetIdleTenant(p.tenant)
	s.grantWaiters()
}

// requestPermit returns the permit for a new request, and grants it if the request need not wait.
func (s *Semaphore) requestPermit(ctx context.Context, weight int64) (permit Permit, isGranted bool) {
	name := GetTenant(ctx)
	tenant := s.tenants[name]
	if tenant == nil {
		tenant = &tenantState{name: name}
		s.tenants[name] = tenant
	}
	permit = Permit{semaphore: s, tenant: tenant, weight: min(weight, s.maxWeight)}
	isGranted = tenant.waiters.Len() == 0 && s.canGrant(tenant, permit.weight) || HasPriority(ctx)
	if isGranted {
		s.addHeldWeight(tenant, permit.weight)
	}
	return permit, isGranted
}

// canGrant is false while a tenant that holds less waits, so that the capacity which this one releases accumulates for it.
func (s *Semaphore) canGrant(tenant *tenantState, weight int64) bool {
	requiredWeight := weight
	if s.hasHeadroom {
		requiredWeight += (tenant.heldWeight + weight) / headroomDivisor
	}
	return requiredWeight <= s.freeWeight &&
		!slices.ContainsFunc(s.waitingTenants, func(other *tenantState) bool { return other.heldWeight < tenant.heldWeight })
}

func (s *Semaphore) grantWaiters() {
	for len(s.waitingTenants) > 0 && s.freeWeight > 0 {
		minHeldWeight := slices.MinFunc(s.waitingTenants, func(a, b *tenantState) int { return cmp.Compare(a.heldWeight, b.heldWeight) }).heldWeight
		index := slices.IndexFunc(s.waitingTenants, func(tenant *tenantState) bool {
			return tenant.heldWeight == minHeldWeight && s.canGrant(tenant, tenant.getFirstWaiter().weight)
		})
		if index < 0 {
			return
		}
		tenant := s.waitingTenants[index]
		w := tenant.getFirstWaiter()
		s.waitingTenants = append(slices.Delete(s.waitingTenants, index, index+1), tenant)
		s.removeWaiter(tenant, tenant.waiters.Front())
		s.addHeldWeight(tenant, w.weight)
		close(w.granted)
	}
}

func (t *tenantState) getFirstWaiter() *waiter {
	w, _ := t.waiters.Front().Value.(*waiter)
	return w
}

func (s *Semaphore) removeWaiter(tenant *tenantState, element *list.Element) {
	if tenant.waiters.Remove(element); tenant.waiters.Len() == 0 {
		s.waitingTenants = slices.DeleteFunc(s.waitingTenants, func(other *tenantState) bool { return other == tenant })
	}
}

func (s *Semaphore) addHeldWeight(tenant *tenantState, weight int64) {
	tenant.heldWeight += weight
	s.freeWeight -= weight
}

func (s *Semaphore) forgetIdleTenant(tenant *tenantState) {
	if tenant.heldWeight == 0 && tenant.waiters.Len() == 0 {
		delete(s.tenants, tenant.name)
	}
}
