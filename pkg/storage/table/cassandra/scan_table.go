package cassandra

import (
	"context"
	"math"

	"github.com/gocql/gocql"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// ScanTable implements table.Driver. Partitions are ordered by their tokens.
func (d *Driver) ScanTable(ctx context.Context, partitionRange table.PartitionRange) ([]table.KeyedRow, error) {
	statement, args := "SELECT partition, row, value FROM "+partitionRange.Table.String()+" WHERE row >= ?", []any{partitionRange.FromRow}
	if partitionRange.AfterPartition != "" {
		statement, args = statement+" AND token(partition) > token(?)", append(args, partitionRange.AfterPartition)
	}
	// Cassandra requires ALLOW FILTERING for a range of rows in more than one partition.
	statement, args = statement+" LIMIT ? ALLOW FILTERING", append(args, min(partitionRange.Limit, math.MaxInt32))
	var rows []table.KeyedRow
	err := d.limiter.getPool(ctx).largeCalls.runRequests(ctx, 1, func(ctx context.Context, _ int) error {
		query := d.session.Query(statement, args...).RetryPolicy(&gocql.SimpleRetryPolicy{NumRetries: maxRetries})
		iter := query.WithContext(ctx).PageSize(scanPageSize).Iter()
		for {
			row := table.KeyedRow{Table: partitionRange.Table}
			if !iter.Scan(&row.Partition, &row.Row, &row.Value) {
				return iter.Close()
			}
			rows = append(rows, row)
		}
	})
	if err != nil {
		return nil, translateError("scan", err)
	}
	return rows, nil
}
