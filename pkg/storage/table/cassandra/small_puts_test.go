package cassandra

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

func TestSmallPutDoesNotWaitForAnotherWorkspacesBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slotsReleased := make(chan struct{})
		var busyBatchCount atomic.Int64
		coalescer := newPutCoalescer(func(ctx context.Context, calls []smallPut) ([]error, error) {
			if fairqueue.GetTenant(ctx) == "busy" && !fairqueue.HasPriority(ctx) {
				busyBatchCount.Add(1)
				<-slotsReleased
			}
			return make([]error, len(calls)), nil
		})
		var calls sync.WaitGroup
		startPut := func(ctx context.Context, tableID table.ID) *atomic.Bool {
			var isWritten atomic.Bool
			calls.Go(func() { isWritten.Store(coalescer.submitPuts(ctx, []table.Put{{Table: tableID}}) == nil) })
			synctest.Wait()
			return &isWritten
		}
		busyCtx := fairqueue.WithTenant(t.Context(), "busy")
		// The first call is written alone, and the others are in a batch that is still open.
		for range 10 {
			startPut(busyCtx, table.Links)
		}
		for name, isWritten := range map[string]*atomic.Bool{
			"another workspace": startPut(fairqueue.WithTenant(t.Context(), "quiet"), table.Links),
			"the process":       startPut(t.Context(), table.Links),
			"priority":          startPut(fairqueue.WithPriority(busyCtx), table.Links),
			"the change feed":   startPut(busyCtx, table.Changes),
		} {
			if !isWritten.Load() {
				t.Errorf("%s: the put is waiting", name)
			}
		}
		time.Sleep(coalesceDelay)
		close(slotsReleased)
		calls.Wait()
		if busyBatchCount.Load() != 2 || len(coalescer.tenants.batchers) != 0 {
			t.Errorf("batch count = %d, expected 2; idle batchers = %d, expected 0", busyBatchCount.Load(), len(coalescer.tenants.batchers))
		}
	})
}
