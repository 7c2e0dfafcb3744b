// Package table defines the storage driver interface: a sorted map from (partition, row) to bytes.
// Package store implements every query once on top of it.
package table

import (
	"context"
	"errors"
	"time"

	"github.com/shortfleet/shortfleet/pkg/apperror"
)

// ErrDiskFull reports that a write was rejected, with no row written, because disk space is low.
var ErrDiskFull error = apperror.Unavailable.Errorf("the disk is full").WithCode("disk_full")

// ErrCorrupt is in the chain of an error that a corrupt disk block caused. A retry fails in the same way.
var ErrCorrupt = errors.New("a disk block is corrupt")

// ID identifies a logical table. The numbers are part of the stored format.
type ID uint8

// The logical tables.
const (
	Meta               ID = 1
	Ledger             ID = 2
	Links              ID = 3
	NameClaims         ID = 4
	ReusePointers      ID = 5
	IdempotencyRecords ID = 6
	Listings           ID = 7
	Changes            ID = 8
	Metadata           ID = 9
	Rollups            ID = 10
	ClickCounters      ID = 11
	Reports            ID = 12
	ClickLog           ID = 13
	LinkBlocks         ID = 14
	RollupBlocks       ID = 15
	PurgeQueue         ID = 16
	RollupDays         ID = 17
	Events             ID = 18
	Jobs               ID = 19
	tableIDLimit       ID = 20
)

func (id ID) String() string {
	return [...]string{
		Meta: "meta", Ledger: "ledger", Links: "links", NameClaims: "names", ReusePointers: "reuse", IdempotencyRecords: "receipts",
		Listings: "listings", Changes: "changes", Metadata: "settings", Rollups: "rollups", ClickCounters: "uses", Reports: "reports",
		ClickLog: "click_log", LinkBlocks: "link_blocks", RollupBlocks: "rollup_blocks", PurgeQueue: "purge_queue", RollupDays: "rollup_days",
		Events: "events", Jobs: "jobs",
	}[id]
}

// ListTables lists every logical table.
func ListTables() []ID {
	var ids []ID
	for id := Meta; id < tableIDLimit; id++ {
		ids = append(ids, id)
	}
	return ids
}

// Key identifies one row. Partition is never empty, Row may be, and both are valid UTF-8.
type Key struct {
	Table     ID
	Partition string
	Row       string
}

// MaxAtomicPutBytes is the size up to which a Put writes the rows of one partition atomically.
// A row counts as its keys, its value and up to 80 bytes.
const MaxAtomicPutBytes = 4 << 20

// Put is an unconditional write of a non-empty value.
type Put struct {
	Key
	Value []byte
	// WriteTimestamp is positive. The highest timestamp wins regardless of arrival order. Among equal timestamps any put may win,
	// except that a later put wins if its Value is greater bytewise and either it expires later or neither expires.
	WriteTimestamp int64
	// ExpiresAt is when the row expires, to within a few seconds; zero means never.
	// A driver may keep the row permanently if the time is beyond the range that it supports.
	ExpiresAt time.Time
}

// CAS is a compare-and-swap: it replaces a row whose value equals OldValue. A nil OldValue matches an absent row,
// and a nil NewValue deletes the row. Its write timestamp exceeds that of any put whose WriteTimestamp is below
// the current time in microseconds, so a delayed put cannot overwrite its result.
type CAS struct {
	Key
	OldValue, NewValue []byte
	ExpiresAt          time.Time
}

// CASResult is the result of one CAS. If Err is non-nil, the row may or may not have been replaced.
type CASResult struct {
	Applied bool
	// CurrentValue is the row's value if Applied is false, or nil if the row was absent.
	CurrentValue []byte
	Err          error
}

// RangeDelete removes the rows of one partition whose row keys are in a range and whose write timestamps are at most WriteTimestamp.
type RangeDelete struct {
	Table     ID
	Partition string
	// From is inclusive and To is exclusive. An empty To has no upper bound.
	From, To string
	// WriteTimestamp is positive. A row with a higher timestamp survives, whether it is written before or after the deletion.
	WriteTimestamp int64
}

// KeyRange selects rows of one partition, in the byte order of their row keys.
type KeyRange struct {
	Table     ID
	Partition string
	// From is inclusive and To is exclusive. An empty To has no upper bound.
	From, To string
	Reverse  bool
	// OmitValues makes a scan return only the keys of its rows.
	OmitValues bool
	// Limit is positive. A scan that returns fewer rows has reached the end of the range.
	Limit int
}

// Row is one result of a scan.
type Row struct {
	Key   string
	Value []byte
}

// PartitionRange selects rows of every partition of a table. Each driver has its own fixed order of partitions.
type PartitionRange struct {
	Table ID
	// AfterPartition is exclusive. If it is empty, the range starts at the first partition.
	AfterPartition string
	// FromRow is the inclusive lower bound of the row keys in each partition.
	FromRow string
	// Limit is positive, and may end a scan within a partition. A scan that returns fewer rows has reached the end of the table.
	Limit int
}

// KeyedRow is one result of a table scan.
type KeyedRow struct {
	Key
	Value []byte
}

// RowFilter returns the value with which a row goes into a backup, or nil to omit the row.
// get reads another row of the same snapshot, and returns nil if it is absent. A filter must not modify or retain value.
type RowFilter func(key Key, value []byte, get func(Key) ([]byte, error)) ([]byte, error)

// Driver is safe for concurrent use. An acknowledged write is durable and visible to every later read.
// An outage or a corrupt disk block is an error of kind apperror.Unavailable, never an absent row. An invalid request
// is an unclassified error. The caller owns the returned values.
type Driver interface {
	// Get returns one value for each key, in order, with nil for an absent row. See also WithReadLimit.
	Get(ctx context.Context, keys ...Key) ([][]byte, error)
	// Put is atomic only within a partition, and only up to MaxAtomicPutBytes. After an error any partition may have been written.
	Put(ctx context.Context, puts ...Put) error
	// CompareAndSwap applies independent operations on distinct keys, and returns a result for each, in order.
	CompareAndSwap(ctx context.Context, operations ...CAS) []CASResult
	// DeleteRange is not atomic. After an error any of the selected rows may have been removed.
	// A delayed put of a selected row may or may not recreate it: Cassandra discards the put for as long as it keeps
	// the range tombstone (gc_grace_seconds), and Pebble applies it. So a caller must tolerate both.
	DeleteRange(ctx context.Context, deletes ...RangeDelete) error
	// Scan returns up to keyRange.Limit rows, in key order or its reverse.
	Scan(ctx context.Context, keyRange KeyRange) ([]Row, error)
	// ScanTable is for background jobs: its cost grows with the number of partitions that it reads or skips.
	ScanTable(ctx context.Context, partitionRange PartitionRange) ([]KeyedRow, error)
}
