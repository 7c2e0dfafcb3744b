package cassandra

import (
	"context"
	"time"

	"github.com/gocql/gocql"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// A batch statement stays within the limits at which Cassandra's default configuration logs a warning.
	maxBatchPartitions = 10
	maxBatchBytes      = 5 << 10
	// rowOverheadBytes covers the 70 bytes that Cassandra 5.0 counts for a row in addition to its key and value.
	rowOverheadBytes = 80

	// maxExpirySeconds is one day before Cassandra's limit of January 2038, which a node checks against its own clock.
	maxExpirySeconds = 1<<31 - 24*60*60
)

// Put implements table.Driver. Each put has an explicit write timestamp, so retries are idempotent.
func (d *Driver) Put(ctx context.Context, puts ...table.Put) error {
	byteCount := 0
	for i := range puts {
		byteCount += countRowBytes(&puts[i])
		d.largeValues.recordValue(ctx, puts[i].Table, puts[i].Value)
	}
	var err error
	if len(puts) <= maxSmallCallSize && byteCount <= maxSmallPutBytes {
		err = d.putCoalescer.submitPuts(ctx, puts)
	} else {
		err = d.writePuts(ctx, puts)
	}
	if err != nil {
		return translateError("put", err)
	}
	return nil
}

func (d *Driver) writePuts(ctx context.Context, puts []table.Put) error {
	batches := d.groupIntoBatches(puts)
	return d.limiter.selectSemaphore(ctx, len(batches), len(puts)).runRequests(ctx, len(batches), func(ctx context.Context, batchIndex int) error {
		return d.executeBatch(ctx, puts, batches[batchIndex])
	})
}

// executeBatch sends the puts at indexes as one unlogged batch statement.
func (d *Driver) executeBatch(ctx context.Context, puts []table.Put, indexes []int) error {
	batch := d.session.NewBatch(gocql.UnloggedBatch).RetryPolicy(&gocql.SimpleRetryPolicy{NumRetries: maxRetries})
	batch.Entries = make([]gocql.BatchEntry, 0, len(indexes))
	for _, i := range indexes {
		put := &puts[i]
		batch.Query(d.statements[put.Table].put, put.WriteTimestamp, computeTTL(put.ExpiresAt), put.Value, put.Partition, put.Row)
	}
	return d.session.ExecuteBatch(batch.WithContext(withPartition(ctx, puts[indexes[0]].Partition)))
}

// groupIntoBatches returns the indexes of the puts in each batch statement. It splits a partition only
// beyond table.MaxAtomicPutBytes, and combines only partitions that have the same first replica.
func (d *Driver) groupIntoBatches(puts []table.Put) [][]int {
	partitions := splitLargePartitions(puts, groupByPartition(len(puts), func(i int) table.Key { return puts[i].Key }))
	if len(partitions) == 1 {
		return partitions
	}
	type openBatch struct{ index, partitionCount, byteCount int }
	var batches [][]int
	openBatches := map[*gocql.HostInfo]openBatch{}
	for _, indexes := range partitions {
		byteCount := 0
		for _, i := range indexes {
			byteCount += countRowBytes(&puts[i])
		}
		replica := d.router.findFirstReplica(puts[indexes[0]].Partition)
		batch, ok := openBatches[replica]
		if !ok || batch.partitionCount == maxBatchPartitions || batch.byteCount+byteCount > maxBatchBytes {
			batch, batches = openBatch{index: len(batches)}, append(batches, nil)
		}
		batches[batch.index] = append(batches[batch.index], indexes...)
		openBatches[replica] = openBatch{batch.index, batch.partitionCount + 1, batch.byteCount + byteCount}
	}
	return batches
}

// splitLargePartitions keeps each request within Cassandra's default limits of 16 MiB for a frame and for a mutation,
// and within the protocol's 65,535 statements.
func splitLargePartitions(puts []table.Put, partitions [][]int) [][]int {
	parts := make([][]int, 0, len(partitions))
	for _, indexes := range partitions {
		start, byteCount := 0, 0
		for n, i := range indexes {
			rowBytes := countRowBytes(&puts[i])
			if n > start && byteCount+rowBytes > table.MaxAtomicPutBytes {
				parts, start, byteCount = append(parts, indexes[start:n]), n, 0
			}
			byteCount += rowBytes
		}
		parts = append(parts, indexes[start:])
	}
	return parts
}

func countRowBytes(put *table.Put) int {
	return len(put.Partition) + len(put.Row) + len(put.Value) + rowOverheadBytes
}

// groupByPartition groups the indexes below keyCount by the table and partition of their keys.
func groupByPartition(keyCount int, getKey func(index int) table.Key) [][]int {
	var groups [][]int
	groupIndexes := map[table.Key]int{}
	for i := range keyCount {
		partition := getKey(i)
		partition.Row = ""
		groupIndex, ok := groupIndexes[partition]
		if !ok {
			groupIndex, groups = len(groups), append(groups, nil)
			groupIndexes[partition] = groupIndex
		}
		groups[groupIndex] = append(groups[groupIndex], i)
	}
	return groups
}

// computeTTL returns seconds, or 0 for no expiry. Cassandra counts from the start of the current second,
// so one second is added to keep the row from expiring early.
func computeTTL(expiresAt time.Time) int64 {
	if expiresAt.IsZero() || expiresAt.Unix() > maxExpirySeconds {
		return 0
	}
	return max(expiresAt.Unix()-time.Now().Unix()+1, 1)
}
