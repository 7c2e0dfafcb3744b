package cassandra

import (
	"cmp"
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/batcher"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// Up to maxCoalescedCalls small Put calls of one tenant that arrive within coalesceDelay share batch statements,
// because a request costs a node far more than a row does. With 8 to 64 callers that create adjacent links,
// 1 ms saves 10 to 25% of Cassandra's CPU compared with no delay, and 3 ms saves no more.
const (
	maxCoalescedCalls = 64
	coalesceDelay     = time.Millisecond
	// maxSmallPutBytes keeps the coalesced rows of a partition in one statement, so each call stays atomic.
	maxSmallPutBytes = table.MaxAtomicPutBytes / maxCoalescedCalls
)

// smallPut is one Put call of at most maxSmallCallSize rows and maxSmallPutBytes.
type smallPut struct {
	puts     []table.Put
	deadline time.Time
}

// putCoalescer batches each tenant's calls separately. A call waits for its whole batch, which is scheduled with the
// context of its first call, so a shared batch would make one tenant wait for another's rows and request slots.
type putCoalescer struct {
	writeCalls batcher.ProcessFunc[smallPut, error]
	tenants    batcherMap[string, smallPut, error]
}

func newPutCoalescer(writeCalls batcher.ProcessFunc[smallPut, error]) *putCoalescer {
	c := &putCoalescer{writeCalls: writeCalls}
	c.tenants.newBatcher = func(callCount *atomic.Int64) *batcher.Batcher[smallPut, error] {
		return batcher.New(maxCoalescedCalls, func() {
			// A call that is its tenant's only one in progress is not delayed.
			if callCount.Load() > 1 {
				time.Sleep(coalesceDelay)
			}
		}, writeCalls)
	}
	return c
}

func (c *putCoalescer) submitPuts(ctx context.Context, puts []table.Put) error {
	if len(puts) == 0 {
		return ctx.Err()
	}
	call := smallPut{puts, getCallDeadline(ctx)}
	// A row of the change feed holds the events of every tenant, whichever tenant's context it is written with.
	if puts[0].Table == table.Changes || fairqueue.HasPriority(ctx) {
		putErrs, err := c.writeCalls(fairqueue.WithPriority(ctx), []smallPut{call})
		if err != nil {
			return err
		}
		return putErrs[0]
	}
	putErr, err := c.tenants.submitCall(ctx, fairqueue.GetTenant(ctx), call)
	return cmp.Or(err, putErr)
}

// writeSmallPuts returns one error for each call, which is nil unless a statement with one of its rows failed.
func (d *Driver) writeSmallPuts(ctx context.Context, calls []smallPut) ([]error, error) {
	var puts []table.Put
	for _, call := range calls {
		puts = append(puts, call.puts...)
	}
	latest := slices.MaxFunc(calls, func(a, b smallPut) int { return a.deadline.Compare(b.deadline) })
	ctx, cancel := context.WithDeadline(ctx, latest.deadline)
	defer cancel()
	batches, rowErrs := d.groupIntoBatches(puts), make([]error, len(puts))
	err := d.limiter.getPool(ctx).smallCalls.runRequests(ctx, len(batches), func(ctx context.Context, batchIndex int) error {
		err := d.executeBatch(ctx, puts, batches[batchIndex])
		for _, i := range batches[batchIndex] {
			rowErrs[i] = err
		}
		return nil
	})
	callErrs := make([]error, len(calls))
	for i, call := range calls {
		callErrs[i], rowErrs = cmp.Or(rowErrs[:len(call.puts)]...), rowErrs[len(call.puts):]
	}
	return callErrs, err
}
