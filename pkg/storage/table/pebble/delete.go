package pebble

import (
	"bytes"
	"context"

	"github.com/cockroachdb/pebble/v2"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// deletePageSize bounds how long a deletion holds writeMutex.
const deletePageSize = 1000

// DeleteRange implements table.Driver. Pebble's range tombstones ignore write timestamps, so it deletes row by row.
func (d *Driver) DeleteRange(ctx context.Context, deletes ...table.RangeDelete) error {
	if !d.MeasureDiskSpace().hasRoom(removalWrites, 0) {
		return table.ErrDiskFull
	}
	for _, rangeDelete := range deletes {
		if err := d.deleteRange(ctx, rangeDelete); err != nil {
			return translateError(err)
		}
	}
	return translateError(d.db.LogData(nil, pebble.Sync))
}

func (d *Driver) deleteRange(ctx context.Context, rangeDelete table.RangeDelete) error {
	nextKey, upperBound, ok := encodeBounds(table.KeyRange{Table: rangeDelete.Table, Partition: rangeDelete.Partition, From: rangeDelete.From, To: rangeDelete.To})
	isSelected := func(c cell) bool { return c.writeTimestamp <= rangeDelete.WriteTimestamp }
	for ok && nextKey != nil {
		page, err := d.deletePage(ctx, nextKey, upperBound, isSelected)
		if err != nil {
			return err
		}
		nextKey = page.nextKey
	}
	return nil
}

// scannedPage is the result of scanning up to deletePageSize rows.
type scannedPage struct {
	selectedKeys []encodedKey
	rowCount     int
	// nextKey is where the next page starts, or nil after the last page.
	nextKey []byte
}

// deletePage deletes the selected rows among the first deletePageSize rows within the bounds, without a sync.
func (d *Driver) deletePage(ctx context.Context, lowerBound, upperBound []byte, isSelected func(cell) bool) (scannedPage, error) {
	page, err := d.scanPage(ctx, lowerBound, upperBound, isSelected)
	if err != nil || len(page.selectedKeys) == 0 {
		return page, err
	}
	return page, d.readModifyWrite(ctx, page.selectedKeys, func(key encodedKey, c cell, batch *pebble.Batch) error {
		// The row may have been rewritten since the scan.
		if !isSelected(c) {
			return nil
		}
		return batch.DeleteSized(key.data, uint32(len(c.value)), nil)
	}, nil)
}

func (d *Driver) scanPage(ctx context.Context, lowerBound, upperBound []byte, isSelected func(cell) bool) (scannedPage, error) {
	d.dbMutex.RLock()
	defer d.dbMutex.RUnlock()
	iter, err := d.db.NewIterWithContext(ctx, &pebble.IterOptions{LowerBound: lowerBound, UpperBound: upperBound})
	if err != nil {
		return scannedPage{}, err
	}
	var page scannedPage
	for iter.First(); iter.Valid(); iter.Next() {
		if page.rowCount == deletePageSize {
			page.nextKey = bytes.Clone(iter.Key())
			break
		}
		page.rowCount++
		if isSelected(decodeCell(iter.Value())) {
			page.selectedKeys = append(page.selectedKeys, encodedKey{data: bytes.Clone(iter.Key())})
		}
	}
	if err := iter.Close(); err != nil {
		return scannedPage{}, err
	}
	return page, nil
}
