package pebble

import (
	"bytes"
	"context"

	"github.com/cockroachdb/pebble/v2"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// ScanTable implements table.Driver. Partitions are ordered by their encoded keys.
func (d *Driver) ScanTable(ctx context.Context, partitionRange table.PartitionRange) (rows []table.KeyedRow, err error) {
	// Valid UTF-8 never contains 0xff, so this key is above every row of AfterPartition.
	lowerBound := appendKey(nil, table.Key{Table: partitionRange.Table, Partition: partitionRange.AfterPartition, Row: "\xff"})
	d.dbMutex.RLock()
	defer d.dbMutex.RUnlock()
	iter, err := d.db.NewIterWithContext(ctx, &pebble.IterOptions{LowerBound: lowerBound, UpperBound: []byte{byte(partitionRange.Table) + 1}})
	if err != nil {
		return nil, translateError(err)
	}
	defer func() { err = translateError(closeIterator(iter, err)) }()
	now := d.now()
	for ok := iter.First(); ok && len(rows) < partitionRange.Limit; {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		key := decodeKey(iter.Key())
		if key.Row < partitionRange.FromRow {
			key.Row = partitionRange.FromRow
			ok = iter.SeekGE(appendKey(nil, key))
			continue
		}
		data, err := iter.ValueAndErr()
		if err != nil {
			return nil, err
		}
		if value := decodeCell(data).getLiveValue(now); value != nil {
			rows = append(rows, table.KeyedRow{Key: key, Value: bytes.Clone(value)})
		}
		ok = iter.Next()
	}
	return rows, nil
}
