package pebble

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// tombstoneTTL is how long a deletion takes precedence over delayed puts.
	tombstoneTTL = 10 * 24 * time.Hour
	// maxCASPerLock bounds how long a large CompareAndSwap call holds writeMutex.
	maxCASPerLock = 256
	// Concurrent Put calls of up to maxSmallPutRows rows share a write batch and its sync.
	maxSmallPutRows = 8
	// After a flush, puts wait up to maxCompactionWait while level 0 has maxL0Sublevels, which would slow down reads.
	maxL0Sublevels         = 24
	maxCompactionWait      = 10 * time.Second
	compactionPollInterval = 10 * time.Millisecond
)

// Put implements table.Driver.
func (d *Driver) Put(ctx context.Context, puts ...table.Put) error {
	if len(puts) == 0 {
		return nil
	}
	if len(puts) <= maxSmallPutRows {
		rejection, err := d.putBatcher.Submit(ctx, puts)
		return cmp.Or(translateError(err), rejection)
	}
	if !d.MeasureDiskSpace().admitsPuts(puts) {
		return table.ErrDiskFull
	}
	return translateError(d.writePuts(ctx, puts))
}

// writeSmallPuts returns an error for each call, because the disk may have room for only some tables.
func (d *Driver) writeSmallPuts(ctx context.Context, calls [][]table.Put) ([]error, error) {
	space, errs := d.MeasureDiskSpace(), make([]error, len(calls))
	for i, puts := range calls {
		if !space.admitsPuts(puts) {
			calls[i], errs[i] = nil, table.ErrDiskFull
		}
	}
	puts := slices.Concat(calls...)
	if len(puts) == 0 {
		return errs, nil
	}
	return errs, d.writePuts(ctx, puts)
}

func estimateBatchBytes(puts []table.Put) (byteCount int64) {
	for i := range puts {
		byteCount += int64(len(puts[i].Partition) + len(puts[i].Row) + len(puts[i].Value) + 24)
	}
	return byteCount
}

// waitForCompactions slows down puts while compactions lag behind flushes. It does not wait for those that fail or are suspended.
func (d *Driver) waitForCompactions() {
	for waited := time.Duration(0); d.hasFlushed.Load(); waited += compactionPollInterval {
		metrics := d.db.Metrics()
		isProgressing := metrics.Compact.NumInProgress > d.corruption.suspendedCount.Load() && !d.hasCompactionFailed.Load()
		if metrics.Levels[0].Sublevels < maxL0Sublevels || !isProgressing || waited >= maxCompactionWait {
			d.hasFlushed.Store(false)
			return
		}
		time.Sleep(compactionPollInterval)
	}
}

func (d *Driver) writePuts(ctx context.Context, puts []table.Put) error {
	d.waitForCompactions()
	byteCount := estimateBatchBytes(puts)
	weight := min(byteCount, d.budget.batchBytes)
	if err := d.batchMemory.Acquire(ctx, weight); err != nil {
		return err
	}
	defer d.batchMemory.Release(weight)
	batch := d.db.NewBatchWithSize(int(byteCount))
	var value []byte
	for _, key := range encodeSortedKeys(len(puts), func(i int) table.Key { return puts[i].Key }) {
		put := &puts[key.index]
		value = newCell(put.WriteTimestamp, put.ExpiresAt, put.Value).appendTo(value[:0])
		if err := batch.Merge(key.data, value, nil); err != nil {
			return err
		}
	}
	d.writeMutex.RLock()
	err := d.db.ApplyNoSyncWait(batch, pebble.Sync)
	d.writeMutex.RUnlock()
	if err != nil {
		return err
	}
	return errors.Join(batch.SyncWait(), batch.Close())
}

// CompareAndSwap implements table.Driver.
func (d *Driver) CompareAndSwap(ctx context.Context, operations ...table.CAS) []table.CASResult {
	var results []table.CASResult
	var err error
	if len(operations) == 1 {
		results = make([]table.CASResult, 1)
		results[0], err = d.casBatcher.Submit(ctx, operations[0])
	} else if len(operations) > 1 {
		results, err = d.applyCAS(ctx, operations)
	}
	if err != nil {
		return slices.Repeat([]table.CASResult{{Err: translateError(err)}}, len(operations))
	}
	return results
}

// applyCAS also receives the coalesced operations of several callers, so a key may occur more than once.
func (d *Driver) applyCAS(ctx context.Context, operations []table.CAS) ([]table.CASResult, error) {
	space, results := d.MeasureDiskSpace(), make([]table.CASResult, len(operations))
	failOperation := func(key encodedKey, err error) { results[key.index].Err = err }
	keys := encodeSortedKeys(len(operations), func(i int) table.Key { return operations[i].Key })
	keys = slices.DeleteFunc(keys, func(key encodedKey) bool {
		isRejected := !d.admitsCAS(space, operations[key.index])
		if isRejected {
			failOperation(key, table.ErrDiskFull)
		}
		return isRejected
	})
	if len(keys) == 0 {
		return results, nil
	}
	var value []byte
	for chunk := range slices.Chunk(keys, maxCASPerLock) {
		now := d.now()
		// Reads within a chunk do not see its writes. Equal keys are adjacent, so it is enough to track the last write.
		var writtenKey []byte
		var writtenCell cell
		err := d.readModifyWrite(ctx, chunk, func(key encodedKey, oldCell cell, batch *pebble.Batch) error {
			if bytes.Equal(key.data, writtenKey) {
				oldCell = writtenCell
			}
			cas, result := operations[key.index], &results[key.index]
			if current := oldCell.getLiveValue(now); !bytes.Equal(current, cas.OldValue) {
				result.CurrentValue = bytes.Clone(current)
				return nil
			}
			result.Applied = true
			if cas.NewValue == nil {
				cas.ExpiresAt = now.Add(tombstoneTTL)
			}
			writtenKey, writtenCell = key.data, newCell(max(oldCell.writeTimestamp+1, now.UnixMicro()), cas.ExpiresAt, cas.NewValue)
			value = writtenCell.appendTo(value[:0])
			return batch.Set(key.data, value, nil)
		}, failOperation)
		if err != nil {
			return nil, err
		}
	}
	// Sync even if nothing was applied: CurrentValue may come from a write that another call has not synced yet.
	return results, d.db.LogData(nil, pebble.Sync)
}

// readModifyWrite calls update with the cell of each key, and then applies the batch without a sync.
// No other write occurs between the reads and the batch. onCorruption is as for readCells.
func (d *Driver) readModifyWrite(ctx context.Context, sortedKeys []encodedKey, update func(encodedKey, cell, *pebble.Batch) error, onCorruption func(encodedKey, error)) error {
	d.writeMutex.Lock()
	defer d.writeMutex.Unlock()
	batch := d.db.NewBatch()
	err := d.readCells(ctx, sortedKeys, func(key encodedKey, c cell) error { return update(key, c, batch) }, onCorruption)
	if err == nil {
		err = d.db.Apply(batch, pebble.NoSync)
	}
	return errors.Join(err, batch.Close())
}
