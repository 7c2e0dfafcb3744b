package store

import (
	"context"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// CreateLinks creates the links of one CreatePlan, and sets the result of each in its PendingLink. It skips those that
// already have a result. It is idempotent, also when two attempts run concurrently. After an error that is not a
// client error, the link may or may not exist. A link for which isBlockedOrOverridden is true is never reused.
func (s *Store) CreateLinks(ctx context.Context, pendingLinks []PendingLink, isBlockedOrOverridden func(*link.Link) bool) {
	for i := range pendingLinks {
		pendingLinks[i].initializeState()
	}
	c := &linkCreator{Store: s, isBlockedOrOverridden: isBlockedOrOverridden}
	candidates := c.findReusableLinks(ctx, pendingLinks)
	namedLinks := c.findExistingLinks(ctx, pendingLinks)
	c.putMintedLinksAndListings(ctx, pendingLinks)
	c.createNamedLinks(ctx, namedLinks)
	c.updateReusePointers(ctx, candidates)
}

// linkCreator performs the steps of one CreateLinks call.
type linkCreator struct {
	*Store
	isBlockedOrOverridden func(*link.Link) bool
}

// putMintedLinksAndListings is the only write of a create without aliases, imported codes or reuse. It lists a named link before
// that exists, so that a crash cannot leave a link that an export would miss. Readers skip entries whose link was never created.
func (c *linkCreator) putMintedLinksAndListings(ctx context.Context, pendingLinks []PendingLink) {
	// Most requests add only a few listing rows to the links.
	const typicalListingPuts = 4
	links := make([]*link.Link, 0, len(pendingLinks))
	puts := make([]table.Put, 0, len(pendingLinks)+typicalListingPuts)
	for i := range pendingLinks {
		p := &pendingLinks[i]
		if !p.state.isCreating() {
			continue
		}
		links = append(links, p.Link)
		if p.state == stateUnwrittenMinted {
			p.Record = encodeMessage(p.Link)
			puts = append(puts, table.Put{Key: newLinkRowKey(p.Link), Value: p.Record, WriteTimestamp: minWriteTimestamp, ExpiresAt: p.Link.PurgeTime().Time()})
		}
	}
	err := c.putWithListings(ctx, links, puts)
	for i := range pendingLinks {
		switch p := &pendingLinks[i]; {
		case err != nil && p.state.isCreating():
			p.markFailed(err)
		case p.state == stateUnwrittenMinted:
			p.state = stateWrittenMinted
		}
	}
}

// retryPendingLinks is retryOnConflict for a batch. attempt runs one CAS for each item, and is repeated
// with the items for which needsAttempt is still true. Those that remain after maxCASAttempts fail.
func retryPendingLinks[Item interface{ markFailed(error) }](items []Item, needsAttempt func(Item) bool, attempt func([]Item)) {
	if items = filterItems(items, needsAttempt); len(items) == 0 {
		return
	}
	err := retryOnConflict(maxCASAttempts, func() (hasConflict bool, err error) {
		attempt(items)
		items = filterItems(items, needsAttempt)
		return len(items) > 0, nil
	})
	for _, item := range items {
		item.markFailed(err)
	}
}

// filterItems returns a new slice with the items for which predicate is true.
func filterItems[Item any](items []Item, predicate func(Item) bool) []Item {
	return slices.DeleteFunc(slices.Clone(items), func(item Item) bool { return !predicate(item) })
}
