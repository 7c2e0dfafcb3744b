package table

import (
	"bytes"
	"context"
	"slices"
	"sync"
)

// overlay is the Driver of a dry run.
type overlay struct {
	base Driver
	mu   sync.Mutex
	// values has the result of each applied CAS.
	values map[Key][]byte
}

// NewOverlay returns a driver that reads base and never writes to it. It keeps the result of each CAS in memory,
// where Get and CompareAndSwap find it. It discards puts and range deletes, and a scan returns only the rows of base.
func NewOverlay(base Driver) Driver { return &overlay{base: base, values: map[Key][]byte{}} }

func (o *overlay) Get(ctx context.Context, keys ...Key) ([][]byte, error) {
	values, err := o.base.Get(ctx, keys...)
	if err != nil {
		return nil, err
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	for i, key := range keys {
		if value, isWritten := o.values[key]; isWritten {
			values[i] = bytes.Clone(value)
		}
	}
	return values, nil
}

func (o *overlay) CompareAndSwap(ctx context.Context, operations ...CAS) []CASResult {
	if len(operations) == 0 {
		return nil
	}
	keys := make([]Key, len(operations))
	for i, operation := range operations {
		keys[i] = operation.Key
	}
	values, err := o.base.Get(ctx, keys...)
	if err != nil {
		return slices.Repeat([]CASResult{{Err: err}}, len(operations))
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	results := make([]CASResult, len(operations))
	for i, operation := range operations {
		current, isWritten := o.values[operation.Key]
		if !isWritten {
			current = values[i]
		}
		if results[i].Applied = bytes.Equal(current, operation.OldValue); results[i].Applied {
			o.values[operation.Key] = operation.NewValue
		} else {
			results[i].CurrentValue = bytes.Clone(current)
		}
	}
	return results
}

func (o *overlay) Put(context.Context, ...Put) error { return nil }

func (o *overlay) DeleteRange(context.Context, ...RangeDelete) error { return nil }

func (o *overlay) Scan(ctx context.Context, keyRange KeyRange) ([]Row, error) {
	return o.base.Scan(ctx, keyRange)
}

func (o *overlay) ScanTable(ctx context.Context, partitionRange PartitionRange) ([]KeyedRow, error) {
	return o.base.ScanTable(ctx, partitionRange)
}
