package cassandra

import (
	"context"

	"github.com/gocql/gocql"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// DeleteRange implements table.Driver with one range tombstone for each range. Its timestamp is explicit, so retries are idempotent.
func (d *Driver) DeleteRange(ctx context.Context, deletes ...table.RangeDelete) error {
	err := d.limiter.runRequests(ctx, len(deletes), func(ctx context.Context, i int) error {
		rangeDelete := deletes[i]
		statement := "DELETE FROM " + rangeDelete.Table.String() + " USING TIMESTAMP ? WHERE partition = ? AND row >= ?"
		args := []any{rangeDelete.WriteTimestamp, rangeDelete.Partition, rangeDelete.From}
		if rangeDelete.To != "" {
			if rangeDelete.From >= rangeDelete.To {
				return nil
			}
			statement, args = statement+" AND row < ?", append(args, rangeDelete.To)
		}
		return d.newQuery(ctx, rangeDelete.Partition, statement, args...).Idempotent(true).RetryPolicy(&gocql.SimpleRetryPolicy{NumRetries: maxRetries}).Exec()
	})
	if err != nil {
		return translateError("delete range", err)
	}
	return nil
}
