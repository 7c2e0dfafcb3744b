package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const idempotencyRecordTTL = 24 * time.Hour

// IdempotencyRecord is a create plan that is stored under an idempotency key.
type IdempotencyRecord struct {
	*CreatePlan
	// IsReplay is true if another attempt stored the plan, and so may have written some of its links.
	IsReplay bool
	rowKey   table.Key
	// value is the last known value of the row.
	value []byte
}

func newIdempotencyRowKey(workspace, idempotencyKey string) table.Key {
	digest := sha256.Sum256([]byte(idempotencyKey))
	return table.Key{Table: table.IdempotencyRecords, Partition: workspace + "/" + hex.EncodeToString(digest[:16])}
}

func (r *IdempotencyRecord) getExpiryTime() time.Time {
	return clock.Timestamp(r.Time).Add(idempotencyRecordTTL).Time()
}

// loadPlan replaces the record's plan with the one that is encoded in value.
func (r *IdempotencyRecord) loadPlan(value []byte) error {
	r.CreatePlan, r.value = new(CreatePlan), value
	if err := r.UnmarshalVT(value); err != nil {
		return fmt.Errorf("decode an idempotency record: %w", err)
	}
	return nil
}

// GetOrInsertIdempotencyRecord returns the plan of the first attempt with this idempotency key.
// It calls newPlan only if it has read no record. If a concurrent attempt then stores its plan first, that one is returned.
func (s *Store) GetOrInsertIdempotencyRecord(ctx context.Context, workspace, idempotencyKey string, bodyHash []byte, newPlan func() (*CreatePlan, error)) (*IdempotencyRecord, error) {
	record := &IdempotencyRecord{rowKey: newIdempotencyRowKey(workspace, idempotencyKey)}
	err := s.updateRow(ctx, record.rowKey, maxCASAttempts, func(currentValue []byte) (*rowChange, error) {
		if record.IsReplay = currentValue != nil; record.IsReplay {
			return nil, record.loadPlan(currentValue)
		}
		plan, err := newPlan()
		if err != nil {
			return nil, err
		}
		plan.BodyHash = bodyHash
		record.CreatePlan, record.value = plan, encodeMessage(plan)
		return &rowChange{value: record.value, expiresAt: record.getExpiryTime()}, nil
	})
	if err != nil {
		return nil, err
	}
	if !bytes.Equal(record.BodyHash, bodyHash) {
		return nil, apperror.Invalid.Errorf("Idempotency-Key was used within the last %.0f hours for a different request", idempotencyRecordTTL.Hours()).
			WithCode("idempotency_key_reused")
	}
	return record, nil
}

// SaveRowIDs applies assignment to the record's plan. A row to which another attempt has assigned an ID keeps that one.
func (s *Store) SaveRowIDs(ctx context.Context, record *IdempotencyRecord, assignment IDAssignment) error {
	hasExpired, err := s.updatePlan(ctx, record, func() bool {
		record.AssignIDs(assignment)
		return true
	})
	if hasExpired {
		return apperror.Unavailable.Errorf("Idempotency-Key expired during this request, %.0f hours after its first use", idempotencyRecordTTL.Hours())
	}
	return err
}

// SaveRowResults adds final row results to the record. A row whose result another attempt has saved keeps that result.
func (s *Store) SaveRowResults(ctx context.Context, record *IdempotencyRecord, results []*RowResult) error {
	// If the record has expired, no replay can read the results.
	_, err := s.updatePlan(ctx, record, func() bool { return record.addRowResults(results) })
	return err
}

// updatePlan stores the record's plan if modifyPlan reports that it has changed it. After a conflict it reloads the plan and repeats that.
func (s *Store) updatePlan(ctx context.Context, record *IdempotencyRecord, modifyPlan func() (hasChanged bool)) (hasExpired bool, err error) {
	requestToken, newValue := record.RequestToken, record.value
	err = s.updateRowFrom(ctx, record.rowKey, record.value, maxCASAttempts, func(currentValue []byte) (*rowChange, error) {
		// newValue is always the encoding of the plan in memory.
		if !bytes.Equal(currentValue, newValue) {
			if err := record.loadPlan(currentValue); err != nil {
				return nil, err
			}
			newValue = currentValue
		}
		if hasExpired = currentValue == nil || record.RequestToken != requestToken; hasExpired || !modifyPlan() {
			return nil, nil
		}
		newValue = encodeMessage(record.CreatePlan)
		return &rowChange{value: newValue, expiresAt: record.getExpiryTime()}, nil
	})
	record.value = newValue
	return hasExpired, err
}

// addRowResults adds the results of the rows that have no final one yet, and reports whether there were any.
func (r *IdempotencyRecord) addRowResults(results []*RowResult) (hasChanged bool) {
	if len(results) == 0 {
		return false
	}
	indexByRow := make(map[uint32]int, len(r.RowResults))
	for index, result := range r.RowResults {
		indexByRow[result.Row] = index
	}
	for _, result := range results {
		if index, hasResult := indexByRow[result.Row]; !hasResult {
			r.RowResults, hasChanged = append(r.RowResults, result), true
		} else if r.RowResults[index].IsDeferred() {
			r.RowResults[index], hasChanged = result, true
		}
	}
	return hasChanged
}
