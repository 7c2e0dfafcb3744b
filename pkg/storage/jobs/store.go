// Package jobs stores long-running jobs with their checkpoints, and runs each in one process at a time.
//
// A job is one row, which holds its state and names its owner. Every write is a compare-and-swap, so a former owner cannot write a checkpoint.
package jobs

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	maxCASAttempts = 16
	scanPageSize   = 256
)

// Key identifies a job among those of its kind. Workspace contains no slash.
type Key struct{ Workspace, Name string }

// UpdateFunc computes a job's new state from its current one. A nil state is an absent job, and a state is never empty.
// It is called again after each conflict.
type UpdateFunc func(state []byte) (newState []byte, err error)

// Store holds the jobs of one kind. It is safe for concurrent use.
type Store struct {
	tables table.Driver
	prefix string
	// updated tells this process's Runner to poll before its interval has elapsed.
	updated chan struct{}
}

// NewStore returns the store of the jobs of kind, which is part of the stored format.
func NewStore(tables table.Driver, kind string) *Store {
	return &Store{tables: tables, prefix: kind + "/", updated: make(chan struct{}, 1)}
}

// Each job has its own partition, because Cassandra serializes the compare-and-swaps of a partition.
func (s *Store) newRowKey(key Key) table.Key {
	return table.Key{Table: table.Jobs, Partition: s.prefix + key.Workspace + "/" + key.Name}
}

func decodeRecord(value []byte) (*Record, error) {
	record := new(Record)
	if err := record.UnmarshalVT(value); err != nil {
		return nil, fmt.Errorf("decode a row of table %s: %w", table.Jobs, err)
	}
	return record, nil
}

// getRecords returns one record for each key. That of an absent job is empty.
func (s *Store) getRecords(ctx context.Context, keys ...Key) ([]*Record, error) {
	rowKeys := make([]table.Key, len(keys))
	for i, key := range keys {
		rowKeys[i] = s.newRowKey(key)
	}
	values, err := s.tables.Get(ctx, rowKeys...)
	if err != nil {
		return nil, err
	}
	records := make([]*Record, len(values))
	for i, value := range values {
		if records[i], err = decodeRecord(value); err != nil {
			return nil, err
		}
	}
	return records, nil
}

// GetStates returns one state for each key, with nil for an absent job.
func (s *Store) GetStates(ctx context.Context, keys ...Key) ([][]byte, error) {
	records, err := s.getRecords(ctx, keys...)
	states := make([][]byte, len(records))
	for i, record := range records {
		states[i] = record.State
	}
	return states, err
}

// UpdateState creates, changes or deletes a job. If update returns an error, it writes nothing and returns that error.
func (s *Store) UpdateState(ctx context.Context, key Key, update UpdateFunc) error {
	err := s.updateRecord(ctx, key, func(record *Record) (err error) {
		record.Revision = rand.Uint64()
		record.State, err = update(record.State)
		return err
	})
	select {
	case s.updated <- struct{}{}:
	default:
	}
	return err
}

// updateRecord applies modify atomically, and deletes the row if that leaves no state.
func (s *Store) updateRecord(ctx context.Context, key Key, modify func(*Record) error) error {
	operation := table.CAS{Key: s.newRowKey(key)}
	values, err := s.tables.Get(ctx, operation.Key)
	if err != nil {
		return err
	}
	operation.OldValue = values[0]
	for range maxCASAttempts {
		record, err := decodeRecord(operation.OldValue)
		if err != nil {
			return err
		}
		if err := modify(record); err != nil {
			return err
		}
		if operation.NewValue = nil; record.State != nil {
			if operation.NewValue, err = record.MarshalVT(); err != nil {
				return err
			}
		}
		result := s.tables.CompareAndSwap(ctx, operation)[0]
		if result.Applied || result.Err != nil {
			return result.Err
		}
		operation.OldValue = result.CurrentValue
	}
	return apperror.Unavailable.Errorf("compare-and-swap conflicted on all %d attempts; retry the request", maxCASAttempts).WithCode("write_conflict")
}

// scanRecords returns every job, without its state.
func (s *Store) scanRecords(ctx context.Context) (map[Key]*Record, error) {
	records := map[Key]*Record{}
	for partitionRange := (table.PartitionRange{Table: table.Jobs, Limit: scanPageSize}); ; {
		rows, err := s.tables.ScanTable(ctx, partitionRange)
		if err != nil {
			return nil, err
		}
		for _, row := range rows {
			partitionRange.AfterPartition = row.Partition
			path, hasKind := strings.CutPrefix(row.Partition, s.prefix)
			if !hasKind {
				continue
			}
			record, err := decodeRecord(row.Value)
			if err != nil {
				return nil, err
			}
			workspace, name, _ := strings.Cut(path, "/")
			record.State = nil
			records[Key{workspace, name}] = record
		}
		if len(rows) < scanPageSize {
			return records, nil
		}
	}
}
