package service

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
)

// RequestSlots bounds each workspace's requests in progress. Such a request holds a connection that cannot be evicted,
// so one workspace whose requests wait in a queue could otherwise hold them all. A nil RequestSlots has no limit.
type RequestSlots struct{ slots *fairqueue.Semaphore }

func newRequestSlots(slotCount int) *RequestSlots {
	if slotCount == 0 {
		return nil
	}
	return &RequestSlots{fairqueue.NewSemaphoreWithHeadroom(int64(slotCount))}
}

// AcquireSlot does not wait, because that would hold the connection. The caller must release the permit.
// A request that requires the admin scope, such as a block, needs no slot.
func (s *RequestSlots) AcquireSlot(ctx context.Context, requiredScope string) (fairqueue.Permit, error) {
	if s == nil || requiredScope == api.ScopeAdmin {
		return fairqueue.Permit{}, nil
	}
	permit, isAcquired := s.slots.TryAcquire(ctx, 1)
	if !isAcquired {
		return permit, apperror.Unavailable.Errorf("workspace %q has reached its share of the writer's concurrent requests, which is at most %d",
			fairqueue.GetTenant(ctx), s.slots.MaxWeight()).WithCode(api.CodeOverloaded)
	}
	return permit, nil
}
