package cassandra

import (
	"context"
	"errors"

	"github.com/gocql/gocql"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// CompareAndSwap implements table.Driver. It never retries a request whose result is unknown, because a retry
// could not distinguish the write of its own first attempt from another writer's.
func (d *Driver) CompareAndSwap(ctx context.Context, operations ...table.CAS) []table.CASResult {
	pending := make([]pendingCAS, len(operations))
	partitions := groupByPartition(len(operations), func(i int) table.Key { return operations[i].Key })
	// Each call takes its own slot before it is coalesced, so a shared batch never waits in another tenant's queue.
	slots := d.limiter.selectSemaphore(ctx, len(partitions), len(operations))
	err := slots.runRequests(ctx, len(partitions), func(ctx context.Context, partitionIndex int) error {
		call := make([]*pendingCAS, len(partitions[partitionIndex]))
		for n, i := range partitions[partitionIndex] {
			d.largeValues.recordValue(ctx, operations[i].Table, operations[i].NewValue)
			pending[i] = pendingCAS{CAS: &operations[i], ctx: ctx}
			call[n] = &pending[i]
		}
		return d.casCoalescer.submitOperations(ctx, call)
	})
	results := make([]table.CASResult, len(operations))
	for i := range results {
		if results[i] = pending[i].result; !pending[i].isResolved {
			results[i].Err = err
		}
		if results[i].Err != nil {
			results[i].Err = translateError("compare-and-swap", results[i].Err)
		}
	}
	return results
}

// executeConditionalBatch is the conditionalBatchFunc of a Driver.
func (d *Driver) executeConditionalBatch(ctx context.Context, operations []*pendingCAS) (isApplied bool, valuesByRow map[string][]byte, err error) {
	batch, statements := d.session.NewBatch(gocql.UnloggedBatch), d.statements[operations[0].Table]
	for _, cas := range operations {
		// A nil OldValue is bound as null, which matches an absent row.
		if cas.NewValue == nil {
			batch.Query(statements.compareAndDelete, cas.Partition, cas.Row, cas.OldValue)
		} else {
			batch.Query(statements.compareAndSwap, computeTTL(cas.ExpiresAt), cas.NewValue, cas.Partition, cas.Row, cas.OldValue)
		}
	}
	// Unless the batch is applied, the response has the partition key, the row key and the value of each row that exists.
	var row table.Row
	isApplied, iter, err := d.session.ExecuteBatchCAS(batch.WithContext(withPartition(ctx, operations[0].Partition)), new(string), &row.Key, &row.Value)
	if errors.Is(err, gocql.ErrNotFound) {
		err = errors.New("the response has no [applied] row")
	}
	if err != nil {
		return false, nil, err
	}
	if len(iter.Columns()) > 1 {
		valuesByRow = make(map[string][]byte, iter.NumRows())
		for hasRow := true; hasRow; hasRow = iter.Scan(nil, nil, &row.Key, &row.Value) {
			valuesByRow[row.Key], row.Value = row.Value, nil
		}
	}
	return isApplied, valuesByRow, iter.Close()
}
