// Package metadata keeps an in-memory replica of the domains, tag overrides, blocks, API keys and workspace settings.
package metadata

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"
	"time"

	"github.com/puzpuzpuz/xsync/v4"
	"golang.org/x/sync/semaphore"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// Store reads metadata records from the tables.
type Store interface {
	GetMetadata(ctx context.Context, keys ...store.MetadataKey) ([]*store.MetadataRecord, error)
	ScanMetadata(ctx context.Context, kind store.MetadataKind, visit func(id string, record *store.MetadataRecord)) error
}

// Replica is safe for concurrent use. The records that it returns are shared, and must not be modified.
// It implements changefeed.MetadataListener.
type Replica struct {
	store Store
	clock *clock.Clock
	// capacityBytes is the memory for overrides, domains and keys.
	capacityBytes int64
	// collections has an entry for each replicated kind. It holds no revoked key, and no block's reason.
	collections map[store.MetadataKind]*collection
	// These are the collections that a redirect reads.
	domains, defaultHosts, overrides, workspaces *collection
	// timeZones caches the zones of workspaces by IANA name.
	timeZones *xsync.Map[string, *time.Location]
	// revokedKeyWorkspaces has each workspace that has had a key that is now revoked.
	revokedKeyWorkspaces *xsync.Map[string, struct{}]
	// blockCounts has the number of blocks on each resource.
	blockCounts *xsync.Map[resource, int]
	// policy is replaced when a block changes.
	policy atomic.Pointer[policyGeneration]

	// applyLock is held from a read of single records until they are applied, so that an older read never overwrites a newer one.
	applyLock *semaphore.Weighted
	// refreshedKeys, guarded by applyLock, holds the keys that were read singly since the last Reload started.
	refreshedKeys map[store.MetadataKey]bool
	reloadMutex   sync.Mutex

	pending pendingSet
}

// NewReplica returns an empty replica. An edge does not set includesKeys, because it authenticates nobody.
func NewReplica(metadataStore Store, processClock *clock.Clock, includesKeys bool) *Replica {
	r := &Replica{
		store: metadataStore, clock: processClock, domains: newCollection(), defaultHosts: newCollection(), overrides: newCollection(),
		workspaces: newCollection(), timeZones: xsync.NewMap[string, *time.Location](),
		revokedKeyWorkspaces: xsync.NewMap[string, struct{}](), blockCounts: xsync.NewMap[resource, int](),
		capacityBytes: maxCapacityBytes, applyLock: semaphore.NewWeighted(1), refreshedKeys: map[store.MetadataKey]bool{},
		pending: pendingSet{records: map[store.MetadataKey]*pendingRecord{}},
	}
	r.collections = map[store.MetadataKind]*collection{
		store.Domains: r.domains, store.DefaultHosts: r.defaultHosts, store.Overrides: r.overrides, store.Blocks: newCollection(),
		store.Workspaces: r.workspaces,
	}
	if includesKeys {
		r.collections[store.Keys] = newCollection()
	}
	r.startPolicyGeneration()
	return r
}

// applyRecord stores record, or removes the key's record if it is nil. The caller holds applyLock.
func (r *Replica) applyRecord(key store.MetadataKey, record *store.MetadataRecord) {
	oldRecord := r.collections[key.Kind].getRecord(key.ID)
	if oldRecord.GetToken() == record.GetToken() {
		return
	}
	r.collections[key.Kind].replaceRecord(key.ID, oldRecord, record)
	r.addBlockCount(record.GetBlock(), 1)
	r.addBlockCount(oldRecord.GetBlock(), -1)
	switch key.Kind {
	case store.Blocks:
		r.startPolicyGeneration()
	case store.Overrides:
		r.invalidateDecisions(getWorkspace(cmp.Or(record, oldRecord)))
	}
}

// reduceRecord returns the part of record that the replica holds. That is nil for a revoked key, of which it keeps only the workspace.
// Blocks have no quota, so their reasons, of up to 4 KB each, stay in the tables.
func (r *Replica) reduceRecord(record *store.MetadataRecord) *store.MetadataRecord {
	if record.GetBlock().GetReason() != "" {
		record = record.CloneVT()
		record.Block.Reason = ""
	}
	if !isRevokedKey(record) {
		return record
	}
	r.revokedKeyWorkspaces.Store(record.ApiKey.Workspace, struct{}{})
	return nil
}

func isRevokedKey(record *store.MetadataRecord) bool { return record.GetApiKey().GetRevokedAt() != 0 }

// getRecord reads the tables if the replica lacks the record, so that a new key or domain works on every writer immediately.
func (r *Replica) getRecord(ctx context.Context, key store.MetadataKey) (*store.MetadataRecord, error) {
	if record := r.collections[key.Kind].getRecord(key.ID); record != nil {
		return record, nil
	}
	records, err := r.store.GetMetadata(ctx, key)
	if err != nil || isRevokedKey(records[0]) {
		return nil, err
	}
	return records[0], nil
}

// GetAPIKey returns the key with this ID, or nil if it is unknown or revoked.
func (r *Replica) GetAPIKey(ctx context.Context, id string) (*store.ApiKey, error) {
	record, err := r.getRecord(ctx, store.MetadataKey{Kind: store.Keys, ID: id})
	return record.GetApiKey(), err
}

// GetDomain returns the domain with this name, which may be retired, or nil.
func (r *Replica) GetDomain(ctx context.Context, name string) (*store.Domain, error) {
	record, err := r.getRecord(ctx, DomainKey(name))
	return record.GetDomain(), err
}

// HasWorkspace reports whether a workspace has a domain, or has ever had a key.
func (r *Replica) HasWorkspace(name string) bool {
	_, hasRevokedKey := r.revokedKeyWorkspaces.Load(name)
	return hasRevokedKey || r.collections[store.Keys].getUsage(name).listedCount+r.domains.getUsage(name).listedCount > 0
}
