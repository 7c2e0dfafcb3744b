package cassandra

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/batcher"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// maxConditionalBatchBytes is far below Cassandra's mutation limit, because Paxos also stores and sends each proposal.
const maxConditionalBatchBytes = 1 << 20

// pendingCAS is an operation and, once isResolved is set, its result. It is not sent after ctx has ended.
type pendingCAS struct {
	*table.CAS

	ctx        context.Context //nolint:containedctx // The operation waits in a queue.
	result     table.CASResult
	isResolved bool
}

func (p *pendingCAS) setResult(result table.CASResult) { p.result, p.isResolved = result, true }

// conditionalBatchFunc applies operations on distinct rows of one partition if all of their conditions hold.
// Otherwise it returns the values of those rows that exist.
type conditionalBatchFunc func(ctx context.Context, operations []*pendingCAS) (isApplied bool, valuesByRow map[string][]byte, err error)

// casCoalescer has one conditional batch in flight for each partition, because Paxos serializes a whole partition.
// The calls that arrive meanwhile share the next batch.
type casCoalescer struct {
	executeBatch conditionalBatchFunc
	partitions   batcherMap[table.Key, []*pendingCAS, struct{}]
}

func newCASCoalescer(executeBatch conditionalBatchFunc) *casCoalescer {
	c := &casCoalescer{executeBatch: executeBatch}
	c.partitions.newBatcher = func(*atomic.Int64) *batcher.Batcher[[]*pendingCAS, struct{}] {
		return batcher.NewSerial(maxSmallCallRequests, func(ctx context.Context, calls [][]*pendingCAS) ([]struct{}, error) {
			c.resolveOperations(ctx, slices.Concat(calls...))
			return make([]struct{}, len(calls)), nil
		})
	}
	return c
}

// submitOperations resolves operations, which share a partition, unless it returns an error.
func (c *casCoalescer) submitOperations(ctx context.Context, operations []*pendingCAS) error {
	if fairqueue.HasPriority(ctx) {
		c.resolveOperations(ctx, operations)
		return nil
	}
	_, err := c.partitions.submitCall(ctx, table.Key{Table: operations[0].Table, Partition: operations[0].Partition}, operations)
	return err
}

// resolveOperations sends batches until every operation has a result. Each batch resolves at least one, and no operation
// joins meanwhile, so a stream of failing conditions cannot starve an operation whose condition holds.
func (c *casCoalescer) resolveOperations(ctx context.Context, operations []*pendingCAS) {
	for {
		operations = slices.DeleteFunc(operations, func(p *pendingCAS) bool {
			if !p.isResolved && p.ctx.Err() != nil {
				p.setResult(table.CASResult{Err: p.ctx.Err()})
			}
			return p.isResolved
		})
		if len(operations) == 0 {
			return
		}
		valuesByRow := c.sendBatch(ctx, selectBatch(operations))
		// Every operation was waiting when the batch was committed, so the values also decide those that it did not include.
		for _, p := range operations {
			if value, isKnown := valuesByRow[p.Row]; isKnown && !p.isResolved && !isExpectedValue(p, value) {
				p.setResult(table.CASResult{CurrentValue: bytes.Clone(value)})
			}
		}
	}
}

func isExpectedValue(p *pendingCAS, value []byte) bool {
	return bytes.Equal(p.OldValue, value) && (p.OldValue == nil) == (value == nil)
}

// selectBatch returns the first operation on each row, within the limits of one batch.
func selectBatch(operations []*pendingCAS) []*pendingCAS {
	var batch []*pendingCAS
	byteCount := 0
	for _, p := range operations {
		operationBytes := len(p.OldValue) + len(p.NewValue)
		fits := len(batch) == 0 || len(batch) < maxRowsPerRequest && byteCount+operationBytes <= maxConditionalBatchBytes
		if fits && !slices.ContainsFunc(batch, func(selected *pendingCAS) bool { return selected.Row == p.Row }) {
			batch, byteCount = append(batch, p), byteCount+operationBytes
		}
	}
	return batch
}

// sendBatch returns the value that each row has after batch, with nil for an absent one. It resolves
// the operations unless a condition has failed. If the result is unknown, they all fail and it returns no values.
func (c *casCoalescer) sendBatch(ctx context.Context, batch []*pendingCAS) map[string][]byte {
	var latestDeadline time.Time
	for _, p := range batch {
		if deadline := getCallDeadline(p.ctx); deadline.After(latestDeadline) {
			latestDeadline = deadline
		}
	}
	ctx, cancel := context.WithDeadline(ctx, latestDeadline)
	defer cancel()
	isApplied, existingValues, err := c.executeBatch(ctx, batch)
	if err == nil && !isApplied && !slices.ContainsFunc(batch, func(p *pendingCAS) bool { return !isExpectedValue(p, existingValues[p.Row]) }) {
		err = fmt.Errorf("a batch of %d operations was not applied, but the response matches every condition", len(batch))
	}
	valuesByRow := make(map[string][]byte, len(batch))
	for _, p := range batch {
		switch {
		case err != nil:
			p.setResult(table.CASResult{Err: err})
		case isApplied:
			p.setResult(table.CASResult{Applied: true})
			valuesByRow[p.Row] = p.NewValue
		default:
			valuesByRow[p.Row] = existingValues[p.Row]
		}
	}
	return valuesByRow
}
