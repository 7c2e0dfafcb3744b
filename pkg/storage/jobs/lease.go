package jobs

import (
	"context"
	"errors"
)

// ErrLeaseLost reports that a job was deleted or has another owner.
var ErrLeaseLost = errors.New("the job was deleted or has another owner")

// Lease is a process's right to run one job.
type Lease struct {
	Key
	store   *Store
	owner   string
	changed chan struct{}
}

// ChangeNotifications returns a channel that receives a value within one poll after Store.UpdateState has changed the job, in any process.
func (l *Lease) ChangeNotifications() <-chan struct{} { return l.changed }

// GetState returns the job's state, or ErrLeaseLost.
func (l *Lease) GetState(ctx context.Context) ([]byte, error) {
	records, err := l.store.getRecords(ctx, l.Key)
	if err != nil {
		return nil, err
	}
	if records[0].Owner != l.owner {
		return nil, ErrLeaseLost
	}
	return records[0].State, nil
}

// SaveCheckpoint replaces the job's state, or returns ErrLeaseLost. A nil state ends the job.
func (l *Lease) SaveCheckpoint(ctx context.Context, update UpdateFunc) error {
	return l.store.updateRecord(ctx, l.Key, func(record *Record) (err error) {
		if record.Owner != l.owner {
			return ErrLeaseLost
		}
		record.State, err = update(record.State)
		return err
	})
}

// takeOver makes l the job's owner, if the job exists and previousOwner still owns it.
func (l *Lease) takeOver(ctx context.Context, previousOwner string) error {
	return l.store.updateRecord(ctx, l.Key, func(record *Record) error {
		if record.State == nil || record.Owner != previousOwner {
			return ErrLeaseLost
		}
		record.Owner = l.owner
		return nil
	})
}
