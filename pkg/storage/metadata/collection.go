package metadata

import (
	"cmp"
	"math"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/puzpuzpuz/xsync/v4"
	"github.com/tidwall/btree"

	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// Position is where a record is in the order of its list. It stays valid after the record is deleted.
type Position struct {
	Rank int64
	ID   string
}

// Entry is a record in a list.
type Entry struct {
	Position
	Record    *store.MetadataRecord
	workspace string
}

// newEntry orders overrides by when they were set, keys and blocks newest first, and domains by name.
func newEntry(id string, record *store.MetadataRecord) *Entry {
	rank := record.GetOverride().GetSetAt() - record.GetApiKey().GetCreatedAt() - record.GetBlock().GetCreatedAt()
	return &Entry{Position: Position{rank, id}, Record: record, workspace: getWorkspace(record)}
}

// getWorkspace returns "" for a record that belongs to no workspace.
func getWorkspace(record *store.MetadataRecord) string {
	return cmp.Or(record.GetOverride().GetWorkspace(), record.GetApiKey().GetWorkspace(), record.GetDomain().GetWorkspace())
}

func isListed(record *store.MetadataRecord) bool {
	return record != nil && !record.IsDeletionMarker() && !record.GetDomain().GetRetired()
}

func isBefore(a, b *Entry) bool { return a.Rank < b.Rank || a.Rank == b.Rank && a.ID < b.ID }

func isBeforeByWorkspace(a, b *Entry) bool {
	if order := strings.Compare(a.workspace, b.workspace); order != 0 {
		return order < 0
	}
	return isBefore(a, b)
}

// collection holds the records of one kind. A lookup by ID takes no lock.
type collection struct {
	records *xsync.Map[string, *store.MetadataRecord]
	// recordCount is cheaper to read than records.Size.
	recordCount atomic.Int64

	mu sync.RWMutex
	// The indexes hold the listed records.
	globalIndex, workspaceIndex *btree.BTreeG[*Entry]
	totalUsage                  usage
	usageByWorkspace            map[string]usage
}

func newCollection() *collection {
	options := btree.Options{NoLocks: true}
	return &collection{
		records: xsync.NewMap[string, *store.MetadataRecord](), usageByWorkspace: map[string]usage{},
		globalIndex: btree.NewBTreeGOptions(isBefore, options), workspaceIndex: btree.NewBTreeGOptions(isBeforeByWorkspace, options),
	}
}

// getRecord returns nil if there is no record.
func (c *collection) getRecord(id string) *store.MetadataRecord {
	record, _ := c.records.Load(id)
	return record
}

// replaceRecord replaces oldRecord, which is the current one, with record. Either may be nil.
func (c *collection) replaceRecord(id string, oldRecord, record *store.MetadataRecord) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if record == nil {
		c.records.Delete(id)
	} else {
		c.records.Store(id, record)
	}
	c.recordCount.Store(int64(c.records.Size()))
	c.addUsage(getWorkspace(oldRecord), estimateUsage(id, oldRecord), -1)
	c.addUsage(getWorkspace(record), estimateUsage(id, record), 1)
	if isListed(oldRecord) {
		entry := newEntry(id, oldRecord)
		c.globalIndex.Delete(entry)
		c.workspaceIndex.Delete(entry)
	}
	if isListed(record) {
		entry := newEntry(id, record)
		c.globalIndex.Set(entry)
		c.workspaceIndex.Set(entry)
	}
}

// ListRecords returns up to limit records of a workspace, or of all workspaces if it is empty. They start after
// a position, or at the first record if that is nil. Deletion markers and retired domains are omitted.
func (r *Replica) ListRecords(kind store.MetadataKind, workspace string, after *Position, limit int) (entries []*Entry) {
	c := r.collections[kind]
	c.mu.RLock()
	defer c.mu.RUnlock()
	index, pivot := c.workspaceIndex, &Entry{Rank: math.MinInt64, workspace: workspace}
	if workspace == "" {
		index = c.globalIndex
	}
	if after != nil {
		pivot.Position = Position{after.Rank, after.ID + "\x00"}
	}
	index.Ascend(pivot, func(entry *Entry) bool {
		if len(entries) == limit || workspace != "" && entry.workspace != workspace {
			return false
		}
		entries = append(entries, entry)
		return true
	})
	return entries
}

// GetLatestOverrideTime returns the highest SetAt of a workspace's overrides, or 0 if it has none.
func (r *Replica) GetLatestOverrideTime(workspace string) (setAt int64) {
	r.overrides.mu.RLock()
	defer r.overrides.mu.RUnlock()
	r.overrides.workspaceIndex.Descend(&Entry{Rank: math.MaxInt64, workspace: workspace}, func(entry *Entry) bool {
		if entry.workspace == workspace {
			setAt = entry.Rank
		}
		return false
	})
	return setAt
}
