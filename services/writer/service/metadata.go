package service

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// maxRecordIDBytes exceeds every valid ID, and keeps a longer one from reaching the store as a row key.
const maxRecordIDBytes = 1000

// recordUpdater returns the replacement for a record, with nil for none on either side. It is called again after a conflict.
type recordUpdater = func(current *store.MetadataRecord) (*store.MetadataRecord, error)

type metadataStore interface {
	GetMetadata(ctx context.Context, keys ...store.MetadataKey) ([]*store.MetadataRecord, error)
	GetOverrideTime(ctx context.Context, workspace string) (int64, error)
	UpdateMetadata(ctx context.Context, key store.MetadataKey, update recordUpdater) error
}

// metadataRecords reads and writes keys, domains, blocks and overrides.
// It reads a single record from the store, and lists from the replica, which has the indexes.
type metadataRecords struct {
	store      metadataStore
	replica    *metadata.Replica
	changeFeed changefeed.Status
	clock      *clock.Clock
}

// waitForReplica returns once the replica includes what other writers have changed so far.
func (m metadataRecords) waitForReplica() error {
	return changefeed.WaitForNextPoll(m.changeFeed, m.clock.Now().Steady)
}

// getRecord returns nil if there is no record.
func (m metadataRecords) getRecord(ctx context.Context, key store.MetadataKey) (*store.MetadataRecord, error) {
	records, err := m.store.GetMetadata(ctx, key)
	if err != nil {
		return nil, err
	}
	return records[0], nil
}

func (m metadataRecords) updateRecord(ctx context.Context, key store.MetadataKey, update recordUpdater) error {
	return m.store.UpdateMetadata(ctx, key, func(current *store.MetadataRecord) (*store.MetadataRecord, error) {
		// A retry whose first attempt committed late changes nothing and has no event, but must still take effect on this writer at once.
		m.replica.RefreshIfOutdated(ctx, key, current)
		return update(current)
	})
}

// updateWithinQuota is updateRecord for a change that may add memory to the replica. It fails if that exceeds the workspace's share.
func (m metadataRecords) updateWithinQuota(ctx context.Context, key store.MetadataKey, update recordUpdater) error {
	var release func()
	releaseCapacity := func() {
		if release != nil {
			release()
			release = nil
		}
	}
	defer releaseCapacity()
	return m.updateRecord(ctx, key, func(current *store.MetadataRecord) (*store.MetadataRecord, error) {
		releaseCapacity()
		record, err := update(current.CloneVT())
		if err != nil {
			return nil, err
		}
		release, err = m.replica.ReserveCapacity(key, current, record)
		return record, err
	})
}

// upsertRecord inserts record. If key already has a record, it stores the result of resolveConflict.
func (m metadataRecords) upsertRecord(ctx context.Context, key store.MetadataKey, record *store.MetadataRecord, resolveConflict recordUpdater) error {
	return m.updateWithinQuota(ctx, key, func(current *store.MetadataRecord) (*store.MetadataRecord, error) {
		if current != nil {
			return resolveConflict(current)
		}
		return record, nil
	})
}

// deleteRecord returns notFoundErr if there is no record.
func (m metadataRecords) deleteRecord(ctx context.Context, key store.MetadataKey, notFoundErr error) error {
	if len(key.ID) > maxRecordIDBytes {
		return notFoundErr
	}
	return m.updateRecord(ctx, key, func(current *store.MetadataRecord) (*store.MetadataRecord, error) {
		if current == nil || current.IsDeletionMarker() {
			return nil, notFoundErr
		}
		return nil, nil
	})
}

// selectListedWorkspace returns the workspace whose keys and domains the actor lists, or "" if it can view those of all.
func selectListedWorkspace(actor Actor) string {
	if actor.canViewWorkspace("") {
		return ""
	}
	return actor.workspace
}
