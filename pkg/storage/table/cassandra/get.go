package cassandra

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/gocql/gocql"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// Cassandra limits a response by rows and not by bytes, so these constants bound the memory of a Get.
// Paging would bound it further, but four pages cost a node more than twice the CPU of one.
const (
	maxRowsPerRequest = 64
	maxRowsInFlight   = 4 * maxRowsPerRequest
)

// Get implements table.Driver. It reads up to maxRowsPerRequest keys of one partition in one request.
func (d *Driver) Get(ctx context.Context, keys ...table.Key) ([][]byte, error) {
	values, readLimit := make([][]byte, len(keys)), table.GetReadLimit(ctx, len(keys))
	requests := d.groupIntoReads(ctx, keys)
	slots := d.limiter.selectSemaphore(ctx, len(requests), len(keys))
	for len(requests) > 0 {
		requestCount, rowCount := 0, 0
		for ; requestCount < len(requests) && rowCount+len(requests[requestCount]) <= maxRowsInFlight; requestCount++ {
			rowCount += len(requests[requestCount])
		}
		concurrentRequests := requests[:requestCount]
		err := slots.runRequests(ctx, requestCount, func(ctx context.Context, requestIndex int) error {
			indexes := concurrentRequests[requestIndex]
			err := d.readRows(ctx, keys, indexes, values)
			for _, i := range indexes {
				d.largeValues.recordValue(ctx, keys[i].Table, values[i])
				err = cmp.Or(err, readLimit.CountValue(values[i]))
			}
			return err
		})
		if err != nil {
			return nil, translateError("get", err)
		}
		requests = requests[requestCount:]
	}
	return values, nil
}

// groupIntoReads returns the indexes of the keys in each request, sorted by row key.
func (d *Driver) groupIntoReads(ctx context.Context, keys []table.Key) [][]int {
	if len(keys) == 1 {
		return [][]int{{0}}
	}
	partitions := groupByPartition(len(keys), func(i int) table.Key { return keys[i] })
	requests := make([][]int, 0, len(partitions))
	for _, indexes := range partitions {
		rowsPerRequest := maxRowsPerRequest
		if len(indexes) > 1 && d.largeValues.isExpected(ctx, keys[indexes[0]].Table) {
			rowsPerRequest = 1
		}
		slices.SortFunc(indexes, func(a, b int) int { return strings.Compare(keys[a].Row, keys[b].Row) })
		requests = slices.AppendSeq(requests, slices.Chunk(indexes, rowsPerRequest))
	}
	return requests
}

// readRows sets the values at indexes, which is an element of the result of groupIntoReads.
func (d *Driver) readRows(ctx context.Context, keys []table.Key, indexes []int, values [][]byte) error {
	key := keys[indexes[0]]
	if len(indexes) == 1 {
		err := d.newReadQuery(ctx, key.Partition, d.statements[key.Table].get, key.Partition, key.Row).PageSize(0).Scan(&values[indexes[0]])
		if errors.Is(err, gocql.ErrNotFound) {
			return nil
		}
		return err
	}
	rowKeys := make([]string, len(indexes))
	for n, i := range indexes {
		rowKeys[n] = keys[i].Row
	}
	rowKeys = slices.Compact(rowKeys)
	statement, args := d.statements[key.Table].getRows, []any{key.Partition, rowKeys}
	// A row of a range costs a node half as much as a row of a list. Only a block of links is known to have no more than 64 rows.
	if key.Table == table.LinkBlocks && len(rowKeys) > maxRowsPerRequest/2 {
		statement, args = d.statements[key.Table].getRange, []any{key.Partition, rowKeys[0], rowKeys[len(rowKeys)-1]}
	}
	iter := d.newReadQuery(ctx, key.Partition, statement, args...).PageSize(0).Iter()
	var row table.Row
	for columns := []any{&row.Key, &row.Value}; iter.Scan(columns...); row.Value = nil {
		// The response is sorted by row key, like indexes.
		for isFirst := true; len(indexes) > 0 && keys[indexes[0]].Row <= row.Key; indexes = indexes[1:] {
			if keys[indexes[0]].Row == row.Key {
				if !isFirst {
					row.Value = bytes.Clone(row.Value)
				}
				values[indexes[0]], isFirst = row.Value, false
			}
		}
	}
	return iter.Close()
}
