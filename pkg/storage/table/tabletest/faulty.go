package tabletest

import (
	"context"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// Fault is the failure that is injected into one call.
type Fault int

// The faults that Cassandra can have and Pebble cannot.
const (
	NoFault Fault = iota
	// FailBeforeWrite fails with nothing written.
	FailBeforeWrite
	// FailAfterWrite fails with everything written.
	FailAfterWrite
	// WriteEvenPartitions and WriteOddPartitions fail with some partitions written.
	WriteEvenPartitions
	WriteOddPartitions
)

// ErrInjected is the error of every fault.
var ErrInjected = apperror.MarkUnavailable(errors.New("injected fault"))

// FaultyDriver injects the fault that NextFault returns into each call. Any fault fails a read.
type FaultyDriver struct {
	table.Driver
	NextFault func(isWrite bool) Fault
}

func (f Fault) dropsWrite(key table.Key) bool {
	isOdd := crc32.ChecksumIEEE([]byte(key.Partition))%2 == 1
	return f == FailBeforeWrite || f == WriteEvenPartitions && isOdd || f == WriteOddPartitions && !isOdd
}

// Get implements table.Driver.
func (f FaultyDriver) Get(ctx context.Context, keys ...table.Key) ([][]byte, error) {
	if f.NextFault(false) != NoFault {
		return nil, ErrInjected
	}
	return f.Driver.Get(ctx, keys...)
}

// Scan implements table.Driver.
func (f FaultyDriver) Scan(ctx context.Context, keyRange table.KeyRange) ([]table.Row, error) {
	if f.NextFault(false) != NoFault {
		return nil, ErrInjected
	}
	return f.Driver.Scan(ctx, keyRange)
}

// Put implements table.Driver.
func (f FaultyDriver) Put(ctx context.Context, puts ...table.Put) error {
	fault := f.NextFault(true)
	err := f.Driver.Put(ctx, slices.DeleteFunc(slices.Clone(puts), func(put table.Put) bool { return fault.dropsWrite(put.Key) })...)
	if fault != NoFault {
		return ErrInjected
	}
	return err
}

// DeleteRange implements table.Driver.
func (f FaultyDriver) DeleteRange(ctx context.Context, deletes ...table.RangeDelete) error {
	fault := f.NextFault(true)
	err := f.Driver.DeleteRange(ctx, slices.DeleteFunc(slices.Clone(deletes), func(rangeDelete table.RangeDelete) bool {
		return fault.dropsWrite(table.Key{Partition: rangeDelete.Partition})
	})...)
	if fault != NoFault {
		return ErrInjected
	}
	return err
}

// CompareAndSwap implements table.Driver.
func (f FaultyDriver) CompareAndSwap(ctx context.Context, operations ...table.CAS) []table.CASResult {
	fault := f.NextFault(true)
	results := f.Driver.CompareAndSwap(ctx, slices.DeleteFunc(slices.Clone(operations), func(cas table.CAS) bool { return fault.dropsWrite(cas.Key) })...)
	if fault != NoFault {
		return slices.Repeat([]table.CASResult{{Err: ErrInjected}}, len(operations))
	}
	return results
}
