package cassandra

import (
	"context"
	"math"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// Scan implements table.Driver.
func (d *Driver) Scan(ctx context.Context, keyRange table.KeyRange) ([]table.Row, error) {
	statement, args := d.statements[keyRange.Table].scan, []any{keyRange.Partition, keyRange.From}
	var row table.Row
	columns := []any{&row.Key, &row.Value}
	if keyRange.OmitValues {
		statement, columns = d.statements[keyRange.Table].scanKeys, columns[:1]
	}
	if keyRange.To != "" {
		statement, args = statement+" AND row < ?", append(args, keyRange.To)
	}
	if keyRange.Reverse {
		statement += " ORDER BY row DESC"
	}
	statement, args = statement+" LIMIT ?", append(args, min(keyRange.Limit, math.MaxInt32))
	var rows []table.Row
	err := d.limiter.runRequests(ctx, 1, func(ctx context.Context, _ int) error {
		iter := d.newReadQuery(ctx, keyRange.Partition, statement, args...).PageSize(scanPageSize).Iter()
		for ; iter.Scan(columns...); row = (table.Row{}) {
			rows = append(rows, row)
		}
		return iter.Close()
	})
	if err != nil {
		return nil, translateError("scan", err)
	}
	return rows, nil
}
