package metadata

import (
	"context"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const (
	// reloadInterval bounds how long the replica can miss a change that the feed does not report, such as one restored by a repair.
	reloadInterval = 5 * time.Minute
	retryInterval  = 500 * time.Millisecond
	syncTimeout    = time.Minute
	// maxKeysPerRead bounds how long a poll holds applyLock, and how much progress it loses by a timeout.
	maxKeysPerRead = 256
)

// Run retries reads that failed and reloads the replica every reloadInterval, until ctx ends.
func (r *Replica) Run(ctx context.Context, logger *slog.Logger) error {
	for retryTicks, reloadTicks := time.Tick(retryInterval), time.Tick(reloadInterval); ; {
		var isReload bool
		select {
		case <-ctx.Done():
			return nil
		case <-retryTicks:
		case <-reloadTicks:
			isReload = true
		}
		syncCtx, cancel := context.WithTimeout(ctx, syncTimeout)
		if !isReload {
			// A record that cannot be read stays pending, so the next tick retries it.
			_ = r.RefreshPendingRecords(syncCtx)
		} else if err := r.Reload(syncCtx); err != nil && ctx.Err() == nil {
			logger.Warn("cannot reload domains, overrides, blocks and keys", "error", err)
		}
		cancel()
	}
}

// Reload makes the replica equal to the tables. It does not hold applyLock while it reads, so it delays no change.
func (r *Replica) Reload(ctx context.Context) error {
	r.reloadMutex.Lock()
	defer r.reloadMutex.Unlock()
	if err := r.applyLock.Acquire(ctx, 1); err != nil {
		return err
	}
	clear(r.refreshedKeys)
	r.applyLock.Release(1)

	stored := map[store.MetadataKey]*store.MetadataRecord{}
	for kind, replicated := range r.collections {
		for id := range replicated.records.All() {
			stored[store.MetadataKey{Kind: kind, ID: id}] = nil
		}
		err := r.store.ScanMetadata(ctx, kind, func(id string, record *store.MetadataRecord) {
			key := store.MetadataKey{Kind: kind, ID: id}
			// Only changed records are retained, so that a reload does not double the replica's memory.
			if record = r.reduceRecord(record); record.GetToken() == replicated.getRecord(id).GetToken() {
				delete(stored, key)
			} else {
				stored[key] = record
			}
		})
		if err != nil {
			return err
		}
	}

	if err := r.applyLock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.applyLock.Release(1)
	maps.DeleteFunc(stored, func(key store.MetadataKey, _ *store.MetadataRecord) bool { return r.refreshedKeys[key] })
	r.applyRecords(stored)
	return nil
}

// HandleMetadataEvents implements changefeed.MetadataListener.
func (r *Replica) HandleMetadataEvents(events []changefeed.MetadataEvent) {
	r.addEvents(events, false)
}

// HandleOwnMetadataEvents implements changefeed.MetadataListener.
func (r *Replica) HandleOwnMetadataEvents(ctx context.Context, events []changefeed.MetadataEvent) {
	if request := r.addEvents(events, true); len(request.keys) > 0 {
		// Other tenants' changes wait for this read, so it must not wait in one tenant's queue.
		// A record that cannot be read stays pending, so Run retries it.
		_ = r.refreshRecords(fairqueue.WithTenant(ctx, ""), request)
	}
}

// RefreshIfOutdated reads a record again unless the replica equals stored, which the caller has just read from the tables.
func (r *Replica) RefreshIfOutdated(ctx context.Context, key store.MetadataKey, stored *store.MetadataRecord) {
	if r.reduceRecord(stored).GetToken() != r.collections[key.Kind].getRecord(key.ID).GetToken() {
		r.HandleOwnMetadataEvents(ctx, []changefeed.MetadataEvent{{Kind: string(key.Kind), ID: key.ID, IsConfirmation: true}})
	}
}

// addEvents ignores the events whose kind is not replicated.
func (r *Replica) addEvents(events []changefeed.MetadataEvent, areOwn bool) readRequest {
	events = slices.DeleteFunc(slices.Clone(events), func(event changefeed.MetadataEvent) bool {
		return r.collections[store.MetadataKind(event.Kind)] == nil
	})
	if len(events) == 0 {
		return readRequest{}
	}
	return r.pending.addEvents(events, areOwn, r.clock.Now().Steady)
}

// RefreshPendingRecords implements changefeed.MetadataListener.
func (r *Replica) RefreshPendingRecords(ctx context.Context) error {
	request := r.pending.planPoll(r.clock.Now().Steady)
	for keys := range slices.Chunk(request.keys, maxKeysPerRead) {
		if err := r.refreshRecords(ctx, readRequest{keys, request.sequence}); err != nil {
			return err
		}
	}
	return nil
}

func (r *Replica) refreshRecords(ctx context.Context, request readRequest) error {
	if err := r.applyLock.Acquire(ctx, 1); err != nil {
		return err
	}
	defer r.applyLock.Release(1)
	read, readAt := r.pending.startRead(request), r.clock.Now().Steady
	if len(read.keys) == 0 {
		return nil
	}
	records, err := r.store.GetMetadata(ctx, read.keys...)
	if err != nil {
		return err
	}
	stored := make(map[store.MetadataKey]*store.MetadataRecord, len(records))
	for i, key := range read.keys {
		stored[key], r.refreshedKeys[key] = r.reduceRecord(records[i]), true
	}
	r.applyRecords(stored)
	r.pending.finishRead(read, records, readAt)
	return nil
}

// applyRecords stores each record, and removes those that are nil. Removals come last,
// so that a block that replaces another leaves no moment without either. The caller holds applyLock.
func (r *Replica) applyRecords(stored map[store.MetadataKey]*store.MetadataRecord) {
	for _, isRemovalPass := range []bool{false, true} {
		for key, record := range stored {
			if isRemoval := record == nil || record.IsDeletionMarker(); isRemoval == isRemovalPass {
				r.applyRecord(key, record)
			}
		}
	}
}
