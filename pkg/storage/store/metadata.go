package store

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"strconv"
	sync "sync"
	"time"

	"github.com/cespare/xxhash/v2"
	"golang.org/x/sync/errgroup"

	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// MetadataKind is a kind of metadata record.
type MetadataKind string

// The values of MetadataKind.
const (
	Domains   MetadataKind = "domains"
	Overrides MetadataKind = "overrides"
	Blocks    MetadataKind = "blocks"
	Keys      MetadataKind = "keys"
	// DefaultHosts are the hosts of the base URLs that writers have had.
	DefaultHosts MetadataKind = "default-hosts"
	// Workspaces are the settings of the workspaces that have changed any. Format 1 neither scans this kind nor handles its events.
	Workspaces MetadataKind = "workspaces"
)

// deletionMarkerTTL exceeds Cassandra's gc_grace_seconds of 10 days. Deleting a row would leave a tombstone, and a scan fails
// at 100,000 of them. A marker is a live row until it expires, and by then a read purges it without counting it.
const deletionMarkerTTL = 11 * 24 * time.Hour

// metadataShardCount is the number of partitions for each kind.
const metadataShardCount = 8

func (k MetadataKind) formatPartition(shard uint64) string {
	return string(k) + "/" + strconv.FormatUint(shard, 10)
}

// MetadataKey identifies one metadata record.
type MetadataKey struct {
	Kind MetadataKind
	ID   string
}

func newMetadataRowKey(key MetadataKey) table.Key {
	return table.Key{Table: table.Metadata, Partition: key.Kind.formatPartition(xxhash.Sum64String(key.ID) % metadataShardCount), Row: key.ID}
}

// decodeMetadataRecord returns nil for nil.
func decodeMetadataRecord(value []byte) (*MetadataRecord, error) {
	if value == nil {
		return nil, nil
	}
	record := new(MetadataRecord)
	if err := record.UnmarshalVT(value); err != nil {
		return nil, fmt.Errorf("decode a metadata record: %w", err)
	}
	return record, nil
}

// GetMetadata returns the record for each key, with nil where there is none. The slice has len(keys) elements even after an error.
func (s *Store) GetMetadata(ctx context.Context, keys ...MetadataKey) ([]*MetadataRecord, error) {
	rowKeys := make([]table.Key, len(keys))
	for i, key := range keys {
		rowKeys[i] = newMetadataRowKey(key)
	}
	records := make([]*MetadataRecord, len(keys))
	values, err := s.getRows(ctx, rowKeys)
	if err != nil {
		return records, err
	}
	for i, value := range values {
		if records[i], err = decodeMetadataRecord(value); err != nil {
			return records, err
		}
	}
	return records, nil
}

// ScanMetadata calls visit for every record of one kind, in no particular order and never concurrently.
func (s *Store) ScanMetadata(ctx context.Context, kind MetadataKind, visit func(id string, record *MetadataRecord)) error {
	var visitMutex sync.Mutex
	group, ctx := errgroup.WithContext(ctx)
	for shard := range uint64(metadataShardCount) {
		group.Go(func() error {
			return table.ScanAll(ctx, s.tables, table.KeyRange{Table: table.Metadata, Partition: kind.formatPartition(shard)}, func(row table.Row) error {
				record, err := decodeMetadataRecord(row.Value)
				if err != nil {
					return err
				}
				visitMutex.Lock()
				defer visitMutex.Unlock()
				visit(row.Key, record)
				return nil
			})
		})
	}
	return group.Wait()
}

// IsDeletionMarker reports whether the record is an override without effect, which is what deleting an override leaves.
func (x *MetadataRecord) IsDeletionMarker() bool {
	override := x.GetOverride()
	return override != nil && !override.Disabled && override.Target == ""
}

// UpdateMetadata replaces a record with the result of edit. edit receives nil or a deletion marker if there is no record,
// returns nil to delete it, and is called again after a conflict. If edit changes nothing, nothing is written or published.
func (s *Store) UpdateMetadata(ctx context.Context, key MetadataKey, edit func(*MetadataRecord) (*MetadataRecord, error)) error {
	return s.updateRow(ctx, newMetadataRowKey(key), maxCASAttempts, func(currentValue []byte) (*rowChange, error) {
		current, err := decodeMetadataRecord(currentValue)
		if err != nil {
			return nil, err
		}
		edited, err := edit(current.CloneVT())
		if err != nil {
			return nil, err
		}
		event := changefeed.MetadataEvent{Kind: string(key.Kind), ID: key.ID, ReplacedToken: current.GetToken()}
		change := &rowChange{events: changefeed.Events{Metadata: []changefeed.MetadataEvent{event}}}
		if override := current.GetOverride(); edited == nil && override != nil {
			edited = &MetadataRecord{Override: &Override{Workspace: override.Workspace, Tag: override.Tag}}
			change.expiresAt = s.now().Add(deletionMarkerTTL).Time()
		}
		if edited != nil {
			edited.Token = current.GetToken()
		}
		if bytes.Equal(encodeMessage(edited), encodeMessage(current)) {
			return nil, nil
		}
		if edited != nil {
			edited.Token = rand.Uint64()
			change.value = encodeMessage(edited)
		}
		return change, s.raiseOverrideTime(ctx, edited.GetOverride())
	})
}

func newOverrideTimeRowKey(workspace string) table.Key {
	return newMetaRowKey("override-time/" + workspace)
}

// GetOverrideTime returns the highest SetAt with which an override of a workspace was given a target, or 0.
func (s *Store) GetOverrideTime(ctx context.Context, workspace string) (int64, error) {
	value, err := s.getRow(ctx, newOverrideTimeRowKey(workspace))
	if value == nil || err != nil {
		return 0, err
	}
	setAt, err := strconv.ParseInt(string(value), 10, 64)
	if err != nil {
		return 0, fmt.Errorf("decode the override time of workspace %q: %w", workspace, err)
	}
	return setAt, nil
}

// raiseOverrideTime stores the SetAt of an override that has a target, unless its workspace has had a higher one.
func (s *Store) raiseOverrideTime(ctx context.Context, override *Override) error {
	if override.GetTarget() == "" || override.SetAt < minWriteTimestamp {
		return nil
	}
	return s.tables.Put(ctx, table.Put{Key: newOverrideTimeRowKey(override.Workspace), Value: strconv.AppendInt(nil, override.SetAt, 10), WriteTimestamp: override.SetAt})
}

// ListWorkspacesAfter returns up to limit workspaces that have ever had a link, in the order of their names. They start after the name after.
func (s *Store) ListWorkspacesAfter(ctx context.Context, after string, limit int) ([]string, error) {
	rows, err := s.tables.Scan(ctx, table.KeyRange{Table: table.Listings, Partition: workspacesPartition, From: after + "\x00", Limit: limit})
	workspaces := make([]string, len(rows))
	for i, row := range rows {
		workspaces[i] = row.Key
	}
	return workspaces, err
}
