package service

import (
	"context"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const maxIdempotencyKeyBytes = 1024

// Idempotency makes a create request safe to retry. It has no effect if Key is empty.
type Idempotency struct {
	Key string
	// Body is the encoded request. Every attempt with the same Key must have the same bytes.
	Body []byte
}

func (i Idempotency) validateKey() error {
	if len(i.Key) > maxIdempotencyKeyBytes {
		return parameter("Idempotency-Key").invalidf("has %d bytes, over the limit of %d", len(i.Key), maxIdempotencyKeyBytes)
	}
	return nil
}

// createOperation distinguishes the methods that interpret the same body differently. The values are inputs of stored hashes.
type createOperation string

const (
	singleOperation createOperation = "one"
	reuseOperation  createOperation = "reuse"
	batchOperation  createOperation = "batch"
)

// loadOrCreatePlan sets r.plan to that of the first attempt with the idempotency key, or to a new plan, and prepares the rows.
func (r *createRequest) loadOrCreatePlan(ctx context.Context, idempotency Idempotency, operation createOperation) (err error) {
	if idempotency.Key == "" {
		return r.createPlan(ctx)
	}
	bodyHash := r.hasher.hashParts([]byte(operation), idempotency.Body)
	record, err := r.store.GetOrInsertIdempotencyRecord(ctx, r.actor.workspace, idempotency.Key, bodyHash, func() (*store.CreatePlan, error) {
		if err := r.createPlan(ctx); err != nil {
			return nil, err
		}
		r.plan.RowResults = r.listRowResults()
		return r.plan, nil
	})
	if err != nil {
		return err
	}
	if r.idempotencyRecord, r.plan = record, record.CreatePlan; !record.IsReplay {
		return nil
	}
	// If this attempt has lost the race to store its plan, its rows are prepared again, and must not count twice.
	for range r.takenTokenCount {
		r.createLimiter.ReturnToken(r.actor.apiKey.Id)
	}
	if err := r.prepareRows(ctx); err != nil || len(r.assignment.RowIndexes) == 0 {
		return err
	}
	err = r.store.SaveRowIDs(ctx, record, r.assignment)
	r.plan = record.CreatePlan
	return err
}

// restoreRowResults gives the rows of a replay the results of an earlier attempt, regardless of later blocks and edits.
func (r *createRequest) restoreRowResults(ctx context.Context) error {
	if r.idempotencyRecord == nil || !r.idempotencyRecord.IsReplay {
		return nil
	}
	savedByRow := make(map[int]*store.RowResult, len(r.plan.RowResults))
	for _, saved := range r.plan.RowResults {
		if !saved.IsDeferred() {
			savedByRow[int(saved.Row)] = saved
		}
	}
	var indexes []int
	var linkKeys []string
	for index := range r.pendingLinks {
		switch pending, saved := &r.pendingLinks[index], savedByRow[index]; {
		case saved.GetErrorMessage() != "":
			pending.Err = &apperror.Error{Kind: apperror.Kind(saved.ErrorKind), Code: saved.ErrorCode, Field: saved.ErrorField, Message: saved.ErrorMessage}
		case saved != nil:
			indexes, linkKeys = append(indexes, index), append(linkKeys, saved.LinkKey)
		case pending.Link != nil && !r.lacksID(index):
			indexes, linkKeys = append(indexes, index), append(linkKeys, pending.Link.Key())
		}
	}
	storedLinks, err := r.store.GetLinks(ctx, linkKeys...)
	if err != nil {
		return err
	}
	for i, l := range storedLinks {
		index := indexes[i]
		alreadyExisted := l != nil && savedByRow[index] != nil
		if !alreadyExisted && !r.plan.HasCreated(index, l) {
			continue
		}
		if l.Deleted {
			// A tombstone has no target, but the replay must return the one that the lost response had.
			l.Target = r.pendingLinks[index].Link.GetTarget()
		}
		r.pendingLinks[index] = store.PendingLink{Link: l, IsWritten: !alreadyExisted, AlreadyExists: alreadyExisted}
	}
	return nil
}

func (r *createRequest) saveRowResults(ctx context.Context) error {
	if r.idempotencyRecord == nil {
		return nil
	}
	return r.store.SaveRowResults(ctx, r.idempotencyRecord, slices.DeleteFunc(r.listRowResults(), (*store.RowResult).IsDeferred))
}

// listRowResults returns the final results that depend on the state of the store, and a deferred result
// for each other row that was rejected before it had an ID. A replay derives a DecodeErr from the body again.
func (r *createRequest) listRowResults() (results []*store.RowResult) {
	for index := range r.pendingLinks {
		switch pending := &r.pendingLinks[index]; {
		case pending.Err == nil && pending.AlreadyExists:
			results = append(results, &store.RowResult{Row: uint32(index), LinkKey: pending.Link.Key()})
		case pending.Err != nil && r.rows[index].DecodeErr == nil:
			if err := apperror.Classify(pending.Err); isFinalError(err) {
				results = append(results, &store.RowResult{
					Row: uint32(index), ErrorKind: uint32(err.Kind), ErrorCode: err.Code, ErrorField: err.Field, ErrorMessage: err.Message,
				})
			} else if r.lacksID(index) {
				results = append(results, store.NewDeferredRowResult(index))
			}
		}
	}
	return results
}

// isFinalError reports whether a replay must repeat err. An internal error is not final: the row can succeed once its cause is repaired.
func isFinalError(err *apperror.Error) bool {
	return !err.Kind.IsRetryable() && err.Kind != apperror.Internal
}
