package cassandra

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// steppedPartition is one partition whose conditional batches each wait for a value on responses.
type steppedPartition struct {
	coalescer *casCoalescer
	values    map[string][]byte
	responses chan error
	// batches has the concatenated row keys of each batch.
	batches []string
}

func newSteppedPartition() *steppedPartition {
	p := &steppedPartition{values: map[string][]byte{}, responses: make(chan error)}
	p.coalescer = newCASCoalescer(func(_ context.Context, operations []*pendingCAS) (bool, map[string][]byte, error) {
		var rowKeys strings.Builder
		for _, operation := range operations {
			rowKeys.WriteString(operation.Row)
		}
		p.batches = append(p.batches, rowKeys.String())
		if err := <-p.responses; err != nil {
			return false, nil, err
		}
		if slices.ContainsFunc(operations, func(o *pendingCAS) bool { return !isExpectedValue(o, p.values[o.Row]) }) {
			return false, p.values, nil
		}
		for _, operation := range operations {
			p.values[operation.Row] = operation.NewValue
		}
		return true, nil, nil
	})
	return p
}

// startBatch submits operations in one call. A goroutine that waits for a mutex would block synctest.Wait, so the tests use one call at a time.
func (p *steppedPartition) startBatch(ctx context.Context, operations ...*pendingCAS) {
	go func() { _ = p.coalescer.submitOperations(ctx, slices.Clone(operations)) }()
	synctest.Wait()
}

func (p *steppedPartition) sendResponse(err error) {
	p.responses <- err
	synctest.Wait()
}

func (p *steppedPartition) assertBatches(t *testing.T, expected ...string) {
	t.Helper()
	if !slices.Equal(p.batches, expected) {
		t.Errorf("batches = %q, expected %q", p.batches, expected)
	}
}

func newPendingCAS(ctx context.Context, row string, oldValue []byte) *pendingCAS {
	return &pendingCAS{ctx: ctx, CAS: &table.CAS{Row: row, OldValue: oldValue, NewValue: []byte("new")}}
}

func TestOnlyOperationsWhoseConditionHeldAreSentAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ctx := newSteppedPartition(), t.Context()
		valid, stale, duplicate := newPendingCAS(ctx, "a", nil), newPendingCAS(ctx, "b", []byte("stale")), newPendingCAS(ctx, "a", nil)
		p.startBatch(ctx, valid, stale, duplicate)
		p.sendResponse(nil)
		p.sendResponse(nil)
		p.assertBatches(t, "ab", "a")
		if !valid.result.Applied || stale.result.Applied || !stale.isResolved || string(duplicate.result.CurrentValue) != "new" {
			t.Errorf("results = %+v, %+v and %+v; expected only the first to be applied", valid.result, stale.result, duplicate.result)
		}
		if len(p.coalescer.partitions.batchers) != 0 {
			t.Error("an idle partition has a batcher")
		}
	})
}

func TestUnknownResultFailsItsWholeBatchAndNoOther(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ctx, errTimeout := newSteppedPartition(), t.Context(), errors.New("timeout")
		first, second, large := newPendingCAS(ctx, "a", nil), newPendingCAS(ctx, "b", []byte("stale")), newPendingCAS(ctx, "c", nil)
		large.NewValue = make([]byte, maxConditionalBatchBytes)
		p.startBatch(ctx, first, large, second)
		p.sendResponse(errTimeout)
		p.sendResponse(nil)
		p.assertBatches(t, "ab", "c")
		if !errors.Is(first.result.Err, errTimeout) || !errors.Is(second.result.Err, errTimeout) || !large.result.Applied {
			t.Errorf("errors = %v, %v and %v; expected two timeouts and nil", first.result.Err, second.result.Err, large.result.Err)
		}
	})
}

func TestOperationIsNotSentAfterItsContextHasEnded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ctx := newSteppedPartition(), t.Context()
		canceledCtx, cancel := context.WithCancel(ctx)
		canceled := newPendingCAS(canceledCtx, "a", nil)
		p.startBatch(ctx, canceled, newPendingCAS(ctx, "b", []byte("stale")), newPendingCAS(ctx, "c", nil))
		cancel()
		p.sendResponse(nil)
		p.sendResponse(nil)
		p.assertBatches(t, "abc", "c")
		if !errors.Is(canceled.result.Err, context.Canceled) {
			t.Errorf("result = %+v, expected context.Canceled", canceled.result)
		}
	})
}

func TestPriorityOperationDoesNotWaitForItsPartition(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		p, ctx := newSteppedPartition(), t.Context()
		p.startBatch(ctx, newPendingCAS(ctx, "a", nil))
		p.startBatch(fairqueue.WithPriority(ctx), newPendingCAS(ctx, "b", nil))
		p.assertBatches(t, "a", "b")
		p.sendResponse(nil)
		p.sendResponse(nil)
	})
}

func TestConcurrentCallsOnOnePartitionShareABatch(t *testing.T) {
	const callCount = 10
	var coalescer *casCoalescer
	var batchSizes []int
	var calls sync.WaitGroup
	submitInsert := func(row string) {
		if err := coalescer.submitOperations(t.Context(), []*pendingCAS{newPendingCAS(t.Context(), row, nil)}); err != nil {
			t.Error(err)
		}
	}
	coalescer = newCASCoalescer(func(_ context.Context, operations []*pendingCAS) (bool, map[string][]byte, error) {
		if batchSizes = append(batchSizes, len(operations)); len(batchSizes) == 1 {
			// Start the other calls while this batch is in flight.
			for i := range callCount {
				calls.Go(func() { submitInsert(strconv.Itoa(i)) })
			}
			for b := coalescer.partitions.acquireBatcher(table.Key{}); b.callCount.Load() < callCount+2; {
				runtime.Gosched()
			}
		}
		return true, nil, nil
	})
	submitInsert("first")
	calls.Wait()
	// A call that has been counted may not have joined the open batch yet.
	if len(batchSizes) > callCount {
		t.Errorf("batch sizes = %v, expected %d calls to share batches", batchSizes, callCount)
	}
}
