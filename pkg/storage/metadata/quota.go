package metadata

import (
	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const (
	// maxCapacityBytes holds 100,000 overrides, 100,000 keys and 20,000 domains. A writer with more memory
	// accepts no more, because every edge holds the overrides and domains that any writer accepts.
	maxCapacityBytes = 170 << 20
	// The percentages of the capacity for each kind.
	overridePercent, keyPercent, domainPercent = 40, 40, 20
	// recordOverheadBytes is the size of a record's structs and of its entries in the map and the indexes.
	recordOverheadBytes = 400
)

// quota is the capacity that the workspaces share for one kind.
type quota struct {
	capacityBytes int64
	// maxFreeRatio is the most that a workspace may hold, as a multiple of the capacity that it leaves free. So none can exhaust it.
	maxFreeRatio float64
}

// LimitCapacity lowers the memory that ReserveCapacity grants in total. It must be called before the replica is shared.
func (r *Replica) LimitCapacity(capacityBytes int64) {
	r.capacityBytes = min(r.capacityBytes, capacityBytes)
}

// getQuota returns false for a record that is never rejected, such as a block.
func (r *Replica) getQuota(record *store.MetadataRecord) (q quota, isLimited bool) {
	switch {
	case record.GetOverride().GetTarget() != "":
		// The ratio is lower, so that a workspace that has reached it can still disable a tag.
		return quota{r.capacityBytes * overridePercent / 100, 1.0 / 8}, true
	case record.GetOverride() != nil:
		return quota{r.capacityBytes * overridePercent / 100, 1.0 / 4}, true
	case record.GetDomain() != nil:
		return quota{r.capacityBytes * domainPercent / 100, 4}, true
	case record.GetApiKey() != nil:
		return quota{r.capacityBytes * keyPercent / 100, 4}, true
	}
	return quota{}, false
}

type usage struct{ listedCount, byteCount int64 }

func estimateUsage(id string, record *store.MetadataRecord) (u usage) {
	if record == nil || isRevokedKey(record) {
		return usage{}
	}
	if isListed(record) {
		u.listedCount = 1
	}
	// Of an override only the text counts, so that disabling a tag that has a record adds nothing.
	override := record.Override
	overrideBytes := len(override.GetWorkspace()) + len(override.GetTag()) + len(override.GetTarget())
	u.byteCount = int64(recordOverheadBytes + len(id) + overrideBytes + record.Domain.SizeVT() + record.ApiKey.SizeVT() + record.Block.SizeVT())
	return u
}

func (u usage) addScaled(delta usage, factor int64) usage {
	return usage{u.listedCount + factor*delta.listedCount, u.byteCount + factor*delta.byteCount}
}

// addUsage adds delta if sign is 1, and subtracts it if sign is -1. The caller holds mu.
func (c *collection) addUsage(workspace string, delta usage, sign int64) {
	c.totalUsage = c.totalUsage.addScaled(delta, sign)
	if c.usageByWorkspace[workspace] = c.usageByWorkspace[workspace].addScaled(delta, sign); c.usageByWorkspace[workspace] == (usage{}) {
		delete(c.usageByWorkspace, workspace)
	}
}

func (c *collection) getUsage(workspace string) usage {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return c.usageByWorkspace[workspace]
}

// ReserveCapacity reserves the memory that replacing the stored record current with record adds, or fails if that exceeds the workspace's share.
// The caller calls release after the change has been applied or has failed. A change that adds no memory is always accepted.
func (r *Replica) ReserveCapacity(key store.MetadataKey, current, record *store.MetadataRecord) (release func(), err error) {
	growth := usage{byteCount: estimateUsage(key.ID, record).byteCount - estimateUsage(key.ID, current).byteCount}
	q, isLimited := r.getQuota(record)
	if !isLimited || growth.byteCount <= 0 {
		return func() {}, nil
	}
	c, workspace := r.collections[key.Kind], getWorkspace(record)
	c.mu.Lock()
	defer c.mu.Unlock()
	usedBytes, freeBytes := c.usageByWorkspace[workspace].byteCount, q.capacityBytes-c.totalUsage.byteCount
	if float64(usedBytes+growth.byteCount) > q.maxFreeRatio*float64(freeBytes-growth.byteCount) {
		return nil, apperror.Invalid.Errorf("workspace %q uses %d bytes for %s; %d more would exceed its share of the service's %d",
			workspace, usedBytes, key.Kind, growth.byteCount, q.capacityBytes).WithCode(api.CodeQuotaExceeded)
	}
	c.addUsage(workspace, growth, 1)
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.addUsage(workspace, growth, -1)
	}, nil
}

// CountOverrides returns the number of overrides that a workspace has.
func (r *Replica) CountOverrides(workspace string) int {
	return int(r.overrides.getUsage(workspace).listedCount)
}
