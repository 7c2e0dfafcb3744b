package store

import (
	"context"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// UpdateLinks replaces distinct links that a ChunkReader has read, except those that have an Err.
//
// For each index, editLinks finds a copy of the current link in links[index].Link, and either edits or replaces it, or sets Err.
// It must set Err if Link is nil. It is called again with the indexes that had a conflict.
// Afterwards each element has the stored link or an Err. After an error of kind Unavailable, the link may or may not be replaced.
// Each stored link has an event in its workspace's log.
func (s *Store) UpdateLinks(ctx context.Context, links []StoredLink, editLinks func(indexes []int)) {
	s.replaceLinks(ctx, links, editLinks)
	s.logLinkChanges(ctx, links)
}

func (s *Store) replaceLinks(ctx context.Context, links []StoredLink, editLinks func(indexes []int)) {
	indexes := make([]int, len(links))
	for index := range indexes {
		indexes[index] = index
	}
	hasFailed := func(index int) bool { return links[index].Err != nil }
	indexes = slices.DeleteFunc(indexes, hasFailed)
	err := retryOnConflict(maxCASAttempts, func() (hasConflict bool, err error) {
		for _, index := range indexes {
			links[index].Link = links[index].row.link.CloneVT()
		}
		editLinks(indexes)
		if indexes = slices.DeleteFunc(indexes, hasFailed); len(indexes) == 0 {
			return false, nil
		}
		if err := s.prepareEditedLinks(ctx, links, indexes); err != nil {
			return false, err
		}
		indexes = s.swapEditedLinks(ctx, links, indexes)
		return len(indexes) > 0, nil
	})
	for _, index := range indexes {
		links[index].Err = err
	}
}

// prepareEditedLinks sets the new versions, and writes the rows that must exist once those are stored.
func (s *Store) prepareEditedLinks(ctx context.Context, links []StoredLink, indexes []int) error {
	var relistedLinks []*link.Link
	changes, updatedAt := make([]linkChange, len(indexes)), int64(s.nextTimestamp())
	for i, index := range indexes {
		current, edited := links[index].row.link, links[index].Link
		edited.Version, edited.UpdatedAt = current.Version+1, updatedAt
		changes[i] = linkChange{current: current, edited: edited}
		if needsListingEntries(current, edited) {
			relistedLinks = append(relistedLinks, edited)
		}
	}
	slices.SortFunc(relistedLinks, compareCreationOrder)
	return s.putWithListings(ctx, relistedLinks, s.listPurgePuts(changes))
}

// swapEditedLinks returns the indexes that had a conflict, whose rows it has refreshed.
func (s *Store) swapEditedLinks(ctx context.Context, links []StoredLink, indexes []int) (conflictIndexes []int) {
	events, operations := make([]changefeed.LinkEvent, len(indexes)), make([]table.CAS, len(indexes))
	for i, index := range indexes {
		row, edited := links[index].row, links[index].Link
		events[i] = changefeed.LinkEvent{RecordKey: row.link.Key(), Version: edited.Version}
		operations[i] = table.CAS{Key: row.rowKey, OldValue: row.value, NewValue: encodeMessage(edited), ExpiresAt: edited.PurgeTime().Time()}
	}
	for i, result := range s.publishAndSwap(ctx, changefeed.Events{Links: events}, operations...) {
		stored := &links[indexes[i]]
		if stored.Err = result.Err; result.Applied || result.Err != nil {
			continue
		}
		if stored.row, stored.Err = s.decodeLinkRow(stored.row.rowKey, result.CurrentValue); stored.Err == nil {
			conflictIndexes = append(conflictIndexes, indexes[i])
		}
	}
	return conflictIndexes
}

// UpdateLink is UpdateLinks for the link with exactly this key. It stores the result of edit, and returns that.
// It logs no event, so it is only for a link that no client has received.
func (s *Store) UpdateLink(ctx context.Context, linkKey string, edit func(*link.Link) (*link.Link, error)) (*link.Link, error) {
	rows, err := s.getLinkRows(ctx, []string{linkKey})
	if err != nil {
		return nil, err
	}
	links := []StoredLink{{row: rows[0]}}
	s.replaceLinks(ctx, links, func([]int) { links[0].Link, links[0].Err = edit(links[0].Link) })
	if links[0].Err != nil {
		return nil, links[0].Err
	}
	return links[0].Link, nil
}
