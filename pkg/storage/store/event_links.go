package store

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// LinkRef is what a reader of events needs from the current record of a link.
type LinkRef struct {
	// IsLive is false if the link is deleted or purged, even if a newer link has its code.
	IsLive bool
	Ref    string
}

// refLookup is a link, and the element of the result that it sets.
type refLookup struct {
	SeriesKey
	result *LinkRef
}

// setResult does not retain l, which is the record that has the link's code.
func (r refLookup) setResult(l *link.Link) {
	if l != nil && !l.Deleted && l.StatsKey() == r.StatsKey {
		*r.result = LinkRef{IsLive: true, Ref: strings.Clone(l.Ref)}
	}
}

// GetLinkRefs returns the ref of each of keys, which are distinct links. The log stores no ref, so deleting a link removes it there too.
func (s *Store) GetLinkRefs(ctx context.Context, keys []SeriesKey, reserveMemory ReserveFunc) ([]LinkRef, error) {
	refs := make([]LinkRef, len(keys))
	var byID, byCode []refLookup
	for i, key := range keys {
		if key.LinkID == 0 {
			byCode = append(byCode, refLookup{key, &refs[i]})
		} else {
			byID = append(byID, refLookup{key, &refs[i]})
		}
	}
	// In ID order, one request reads the links of a block.
	slices.SortFunc(byID, func(a, b refLookup) int { return cmp.Compare(a.LinkID, b.LinkID) })
	maxReadBytes := min(len(byID), maxLinksPerChunk) * 2 * minExpectedLinkBytes
	if err := reserveMemory(ctx, maxReadBytes); err != nil {
		return nil, err
	}
	for lookups := range slices.Chunk(byID, maxLinksPerChunk) {
		unresolved, err := s.readRefsByID(table.WithReadLimit(ctx, maxReadBytes), lookups)
		if err != nil {
			return nil, err
		}
		byCode = append(byCode, unresolved...)
	}
	return refs, s.readRefsByCode(ctx, byCode, reserveMemory)
}

// readRefsByID needs no decoding of codes, which took an eighth of the time to read a campaign's events.
// It returns the lookups whose records are too large for the read limit, or were moved by a key recovery.
func (s *Store) readRefsByID(ctx context.Context, lookups []refLookup) (unresolved []refLookup, err error) {
	rowKeys := make([]table.Key, len(lookups))
	for i, lookup := range lookups {
		rowKeys[i] = newIDRowKey(lookup.LinkID)
	}
	values, err := s.getRows(ctx, rowKeys)
	if errors.Is(err, table.ErrReadLimit) {
		return lookups, nil
	}
	var l link.Link
	for i, value := range values {
		if l = (link.Link{Tags: l.Tags[:0]}); l.UnmarshalVTUnsafe(value) != nil || l.Code == "" {
			unresolved = append(unresolved, lookups[i])
		} else {
			lookups[i].setResult(s.hidePurgedLink(linkRow{link: &l}).link)
		}
	}
	return unresolved, err
}

func (s *Store) readRefsByCode(ctx context.Context, lookups []refLookup, reserveMemory ReserveFunc) error {
	linkKeys := make([]string, len(lookups))
	for i, lookup := range lookups {
		linkKeys[i] = lookup.StatsKey.LinkKey()
	}
	for reader := s.NewChunkReader(reserveMemory); len(linkKeys) > 0; {
		links, _ := reader.ReadChunk(ctx, linkKeys[:min(len(linkKeys), maxLinksPerChunk)])
		for i, stored := range links {
			// A record that cannot be decoded must not block the events after its own.
			if stored.Err != nil && !isRecordError(stored.Err) {
				return stored.Err
			}
			lookups[i].setResult(stored.Link)
		}
		linkKeys, lookups = linkKeys[len(links):], lookups[len(links):]
	}
	return nil
}
