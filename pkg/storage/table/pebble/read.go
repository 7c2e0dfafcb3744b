package pebble

import (
	"bytes"
	"cmp"
	"context"
	"runtime"
	"slices"

	"github.com/cockroachdb/pebble/v2"
	"golang.org/x/sync/errgroup"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// minKeysPerWorker is the smallest number of keys that justifies another goroutine.
const minKeysPerWorker = 32

// encodedKey is a stored key, and the index of its table.Key in the call's arguments.
type encodedKey struct {
	data  []byte
	index int
}

// encodeSortedKeys encodes and sorts the keys of a call, so that each seek or insert starts where the previous one ended.
func encodeSortedKeys(keyCount int, getKey func(index int) table.Key) []encodedKey {
	keys, buffer := make([]encodedKey, keyCount), make([]byte, 0, 24*keyCount)
	for i := range keys {
		start := len(buffer)
		buffer = appendKey(buffer, getKey(i))
		keys[i] = encodedKey{slices.Clip(buffer[start:]), i}
	}
	slices.SortFunc(keys, func(a, b encodedKey) int { return bytes.Compare(a.data, b.data) })
	return keys
}

// visitFunc receives the cell of a key, or the zero cell if it is absent. The cell is valid only during the call.
type visitFunc func(encodedKey, cell) error

// readCells calls visit for each key. For a key in a corrupt block it calls
// onCorruption instead, or returns the error if onCorruption is nil.
func (d *Driver) readCells(ctx context.Context, sortedKeys []encodedKey, visit visitFunc, onCorruption func(encodedKey, error)) error {
	for len(sortedKeys) > 0 {
		visitedCount, err := d.readCellsUntilError(ctx, sortedKeys, visit)
		if err == nil || onCorruption == nil || !pebble.IsCorruptionError(err) || visitedCount == len(sortedKeys) {
			return err
		}
		onCorruption(sortedKeys[visitedCount], translateError(err))
		sortedKeys = sortedKeys[visitedCount+1:]
	}
	return nil
}

// readCellsUntilError uses an iterator. Unlike DB.Get, that can use the Bloom filters of the last level, which saves a block read for every absent key.
func (d *Driver) readCellsUntilError(ctx context.Context, sortedKeys []encodedKey, visit visitFunc) (visitedCount int, err error) {
	d.dbMutex.RLock()
	defer d.dbMutex.RUnlock()
	// The bounds exclude sstables that cannot contain any of the keys.
	lowerBound, upperBound := sortedKeys[0].data, slices.Concat(sortedKeys[len(sortedKeys)-1].data, []byte{0})
	iter, err := d.db.NewIterWithContext(ctx, &pebble.IterOptions{UseL6Filters: true, LowerBound: lowerBound, UpperBound: upperBound})
	if err != nil {
		return 0, err
	}
	defer func() { err = closeIterator(iter, err) }()
	for i, key := range sortedKeys {
		var c cell
		if iter.SeekPrefixGE(key.data) {
			c = decodeCell(iter.Value())
		}
		if err := iter.Error(); err != nil {
			return i, err
		}
		if err := visit(key, c); err != nil {
			return i, err
		}
	}
	return len(sortedKeys), nil
}

// closeIterator returns the first error. Close repeats the error of a failed seek.
func closeIterator(iter *pebble.Iterator, err error) error { return cmp.Or(err, iter.Close()) }

// Get implements table.Driver.
func (d *Driver) Get(ctx context.Context, keys ...table.Key) ([][]byte, error) {
	for _, key := range keys {
		if err := d.corruption.getRecentError(key); err != nil {
			return nil, err
		}
	}
	if len(keys) != 1 {
		return d.getValues(ctx, keys)
	}
	result, err := d.getBatcher.Submit(ctx, keys[0])
	if err := cmp.Or(err, result.err); err != nil {
		return nil, err
	}
	return [][]byte{result.value}, nil
}

// getResult is the result of one of several coalesced calls.
type getResult struct {
	value []byte
	err   error
}

func (d *Driver) getCoalescedValues(ctx context.Context, keys []table.Key) ([]getResult, error) {
	now, results := d.now(), make([]getResult, len(keys))
	copyValue := func(key encodedKey, c cell) error {
		results[key.index].value = bytes.Clone(c.getLiveValue(now))
		return nil
	}
	return results, d.readInParallel(ctx, keys, copyValue, func(key encodedKey, err error) {
		results[key.index].err = err
		d.corruption.recordError(keys[key.index], err)
	})
}

func (d *Driver) getValues(ctx context.Context, keys []table.Key) ([][]byte, error) {
	now, values := d.now(), make([][]byte, len(keys))
	readLimit := table.GetReadLimit(ctx, len(keys))
	copyValue := func(key encodedKey, c cell) error {
		value := c.getLiveValue(now)
		if err := readLimit.CountValue(value); err != nil {
			return err
		}
		values[key.index] = bytes.Clone(value)
		return nil
	}
	if err := d.readInParallel(ctx, keys, copyValue, nil); err != nil {
		return nil, err
	}
	return values, nil
}

// readInParallel is readCells, but divides a large call, such as one for a page of links, among the CPUs.
func (d *Driver) readInParallel(ctx context.Context, keys []table.Key, visit visitFunc, onCorruption func(encodedKey, error)) error {
	remainingKeys := encodeSortedKeys(len(keys), func(i int) table.Key { return keys[i] })
	keysPerWorker := max(minKeysPerWorker, len(keys)/runtime.GOMAXPROCS(0)+1)
	var workers errgroup.Group
	for ; len(remainingKeys) > keysPerWorker; remainingKeys = remainingKeys[keysPerWorker:] {
		workerKeys := remainingKeys[:keysPerWorker]
		workers.Go(func() error { return d.readCells(ctx, workerKeys, visit, onCorruption) })
	}
	readErr := d.readCells(ctx, remainingKeys, visit, onCorruption)
	return translateError(cmp.Or(readErr, workers.Wait()))
}

// Scan implements table.Driver.
func (d *Driver) Scan(ctx context.Context, keyRange table.KeyRange) (rows []table.Row, err error) {
	lowerBound, upperBound, ok := encodeBounds(keyRange)
	if !ok {
		return nil, nil
	}
	d.dbMutex.RLock()
	defer d.dbMutex.RUnlock()
	iter, err := d.db.NewIterWithContext(ctx, &pebble.IterOptions{LowerBound: lowerBound, UpperBound: upperBound})
	if err != nil {
		return nil, translateError(err)
	}
	defer func() { err = translateError(closeIterator(iter, err)) }()
	seekFirst, advance := iter.First, iter.Next
	if keyRange.Reverse {
		seekFirst, advance = iter.Last, iter.Prev
	}
	now, prefixLength := d.now(), len(lowerBound)-len(keyRange.From)
	for ok := seekFirst(); ok; ok = len(rows) < keyRange.Limit && advance() {
		data, err := iter.ValueAndErr()
		if err != nil {
			return nil, err
		}
		if value := decodeCell(data).getLiveValue(now); value != nil {
			if keyRange.OmitValues {
				value = nil
			}
			rows = append(rows, table.Row{Key: string(iter.Key()[prefixLength:]), Value: bytes.Clone(value)})
		}
	}
	return rows, nil
}
