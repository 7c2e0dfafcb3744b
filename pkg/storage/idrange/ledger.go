package idrange

import (
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"math/big"
	"slices"
	"strconv"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// An ID is rangeNumber × IDsPerRange + index, where rangeNumber is count × SaltCount + salt. Each count
// is used with only one salt, so at most one in SaltCount guessed codes belongs to a link.
const (
	IDsPerRange = 1 << 14
	SaltCount   = 1_000_000
)

// rangeState is the value of a range's row.
type rangeState string

const (
	// rangeLeased means that a writer mints codes from the range.
	rangeLeased rangeState = "leased"
	// rangeReserved means that an alias or an imported code is in the range.
	rangeReserved rangeState = "reserved"
)

// floorPartition holds a number above every count that a lease has used.
const floorPartition = "floor"

const scanPageRows = 1000

// Ledger records every range that may contain a link, in the same tables as the links.
// So no state of the Counter can cause a code to be minted twice.
type Ledger struct {
	tables       table.Driver
	generateSalt func() uint64
	// ConfirmLease, if set, is called after a range has been recorded. If it fails, the range is abandoned.
	ConfirmLease func(ctx context.Context, rangeNumber uint64) error
}

// NewLedger returns the ledger that is stored in tables.
func NewLedger(tables table.Driver) *Ledger {
	return &Ledger{tables: tables, generateSalt: func() uint64 {
		salt, _ := rand.Int(rand.Reader, big.NewInt(SaltCount))
		return salt.Uint64()
	}}
}

func newLedgerRowKey(partition string) table.Key {
	return table.Key{Table: table.Ledger, Partition: partition}
}

func newRangeRowKey(rangeNumber uint64) table.Key {
	return newLedgerRowKey(strconv.FormatUint(rangeNumber, 10))
}

func newRangeInsert(rangeNumber uint64, state rangeState) table.CAS {
	return table.CAS{Key: newRangeRowKey(rangeNumber), NewValue: []byte(state)}
}

// LeaseRange returns the first ID of a range that is never leased or reserved by anyone else.
// A range whose insert has an unknown result is abandoned.
func (l *Ledger) LeaseRange(ctx context.Context, counter Counter) (uint64, error) {
	for {
		floor, _, err := readNumber(ctx, l.tables, newLedgerRowKey(floorPartition))
		if err != nil {
			return 0, fmt.Errorf("read the ledger's floor: %w", err)
		}
		count, err := counter.Next(ctx, floor)
		if err != nil {
			return 0, fmt.Errorf("advance the range counter: %w", err)
		}
		// Store count+1 as the floor, so a counter restored from a backup skips used values.
		// A second range for one count would be safe, but would double the probability of guessing a code.
		newFloor := table.Put{Key: newLedgerRowKey(floorPartition), Value: strconv.AppendUint(nil, count+1, 10), WriteTimestamp: int64(count + 1)}
		if err := l.tables.Put(ctx, newFloor); err != nil {
			return 0, fmt.Errorf("write the ledger's floor: %w", err)
		}
		rangeNumber := count*SaltCount + l.generateSalt()
		result := l.tables.CompareAndSwap(ctx, newRangeInsert(rangeNumber, rangeLeased))[0]
		if result.Err != nil {
			return 0, fmt.Errorf("record a leased range in the ledger: %w", result.Err)
		}
		if !result.Applied {
			continue
		}
		if l.ConfirmLease != nil {
			if err := l.ConfirmLease(ctx, rangeNumber); err != nil {
				return 0, fmt.Errorf("confirm a leased range: %w", err)
			}
		}
		return rangeNumber * IDsPerRange, nil
	}
}

// Reservation is the result of reserving one ID's range. IsGranted is false if a writer has leased that range.
type Reservation struct {
	IsGranted bool
	Err       error
}

// ReserveRanges prevents the ranges of ids from ever being leased, and returns one result for each ID.
func (l *Ledger) ReserveRanges(ctx context.Context, ids []uint64) []Reservation {
	var inserts []table.CAS
	indexByRange := make(map[uint64]int, len(ids))
	for _, id := range ids {
		rangeNumber := id / IDsPerRange
		if _, ok := indexByRange[rangeNumber]; !ok {
			indexByRange[rangeNumber] = len(inserts)
			inserts = append(inserts, newRangeInsert(rangeNumber, rangeReserved))
		}
	}
	results := l.tables.CompareAndSwap(ctx, inserts...)
	reservations := make([]Reservation, len(ids))
	for i, id := range ids {
		result := results[indexByRange[id/IDsPerRange]]
		reservations[i] = Reservation{IsGranted: result.Applied || rangeState(result.CurrentValue) == rangeReserved, Err: result.Err}
	}
	return reservations
}

// GetIDLimit returns a number above every ID that has been leased.
func (l *Ledger) GetIDLimit(ctx context.Context) (uint64, error) {
	floor, _, err := readNumber(ctx, l.tables, newLedgerRowKey(floorPartition))
	return floor * SaltCount * IDsPerRange, err
}

// IsAnyLeased reports whether any of ids is in a range that a writer had leased when GetIDLimit returned idLimit.
func (l *Ledger) IsAnyLeased(ctx context.Context, ids iter.Seq[uint64], idLimit uint64) (bool, error) {
	var rowKeys []table.Key
	for id := range ids {
		if id < idLimit {
			rowKeys = append(rowKeys, newRangeRowKey(id/IDsPerRange))
		}
	}
	if len(rowKeys) == 0 {
		return false, nil
	}
	values, err := l.tables.Get(ctx, rowKeys...)
	return slices.ContainsFunc(values, func(value []byte) bool { return rangeState(value) == rangeLeased }), err
}

// ScanRanges calls visit with pages of the numbers of all leased and reserved ranges.
func (l *Ledger) ScanRanges(ctx context.Context, visit func(rangeNumbers []uint64) error) error {
	for page := (table.PartitionRange{Table: table.Ledger, Limit: scanPageRows}); ; {
		rows, err := l.tables.ScanTable(ctx, page)
		if err != nil {
			return err
		}
		var rangeNumbers []uint64
		for _, row := range rows {
			// The floor and the counter have names instead of numbers.
			if rangeNumber, err := strconv.ParseUint(row.Partition, 10, 64); err == nil {
				rangeNumbers = append(rangeNumbers, rangeNumber)
			}
		}
		if err := visit(rangeNumbers); err != nil || len(rows) < scanPageRows {
			return err
		}
		page.AfterPartition = rows[len(rows)-1].Partition
	}
}

// readNumber returns the decimal number in a row and the row's value, or 0 and nil if the row is absent.
func readNumber(ctx context.Context, tables table.Driver, rowKey table.Key) (number uint64, value []byte, err error) {
	values, err := tables.Get(ctx, rowKey)
	if err != nil || values[0] == nil {
		return 0, nil, err
	}
	number, err = strconv.ParseUint(string(values[0]), 10, 64)
	return number, values[0], err
}
