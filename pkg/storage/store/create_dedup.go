package store

import (
	"bytes"
	"context"
	"encoding/hex"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// dedupCandidate is a request's first minted link with a given fingerprint. The reuse pointer
// of a fingerprint is a row with the key of the link that requests with that fingerprint share.
type dedupCandidate struct {
	*PendingLink
	// duplicates are the later rows with the same fingerprint, which take this row's result.
	duplicates []*PendingLink
	// pointer is the last known value of the reuse pointer: a link key, or nil.
	pointer      []byte
	pointerState pointerState
}

// pointerState is what a candidate knows about its reuse pointer. Each read or CAS of the pointer sets it, in setPointer.
//
//	pointerUnchecked → pointerReplaceable    the link that it refers to is not reusable
//	pointerUnchecked → pointerResolved       that link is reusable
//	pointerReplaceable → pointerResolved     the CAS was applied
//	pointerReplaceable → pointerUnchecked    another request's CAS was applied first
type pointerState int

const (
	// pointerUnchecked means that the pointer refers to another link, which has not been read yet.
	pointerUnchecked pointerState = iota
	// pointerReplaceable means that the pointer is absent or its link is not reusable, so it must be set to the candidate's link.
	pointerReplaceable
	// pointerResolved means that the pointer needs no change.
	pointerResolved
)

func (d *dedupCandidate) setPointer(pointer []byte) {
	d.pointer = pointer
	switch {
	case pointer == nil:
		d.pointerState = pointerReplaceable
	case string(pointer) == d.Link.Key():
		d.pointerState = pointerResolved
	default:
		d.pointerState = pointerUnchecked
	}
}

func (d *dedupCandidate) needsPointerCheck() bool {
	return d.state.isCreating() && d.pointerState == pointerUnchecked
}

func (d *dedupCandidate) needsPointerSwap() bool {
	return d.state.isCreating() && d.pointerState == pointerReplaceable
}

func newReusePointerRowKey(fingerprint []byte) table.Key {
	return table.Key{Table: table.ReusePointers, Partition: hex.EncodeToString(fingerprint)}
}

// hasCurrentFingerprint is false for an edited link, which keeps the fingerprint of its original fields and is never reused.
func hasCurrentFingerprint(l *link.Link) bool { return l.Fingerprint != nil && l.UpdatedAt == 0 }

// isReusable reports whether existing, which may be nil, is active, unedited, and created from the same fields as requested.
func (c *linkCreator) isReusable(existing, requested *link.Link) bool {
	now := c.now()
	if existing == nil || requested.Fingerprint == nil || !hasCurrentFingerprint(existing) || !bytes.Equal(existing.Fingerprint, requested.Fingerprint) ||
		existing.IsInactive(now) || c.isBlockedOrOverridden(existing) {
		return false
	}
	// With equal fingerprints, the expiry times differ only for expires_in. At least half of that time must be left.
	// The comparison is in microseconds, because a time.Duration overflows for an expiry that is centuries away.
	return existing.ExpiresAt == requested.ExpiresAt || existing.ExpiresAt-int64(now) >= (requested.ExpiresAt-requested.AddedAt)/2
}

// findReusableLinks returns the request's dedup candidates, after resolving those that can reuse an existing link.
func (c *linkCreator) findReusableLinks(ctx context.Context, pendingLinks []PendingLink) []*dedupCandidate {
	candidates := c.groupByFingerprint(pendingLinks)
	if len(candidates) == 0 {
		return nil
	}
	rowKeys := make([]table.Key, len(candidates))
	for i, d := range candidates {
		rowKeys[i] = newReusePointerRowKey(d.Link.Fingerprint)
	}
	pointers, err := c.getRows(ctx, rowKeys)
	for i, d := range candidates {
		if err != nil {
			d.markFailed(err)
		} else {
			d.setPointer(pointers[i])
		}
	}
	c.checkReusePointers(ctx, candidates)
	return candidates
}

// groupByFingerprint returns one candidate for each fingerprint, and moves the later unwritten rows to stateDuplicate.
func (c *linkCreator) groupByFingerprint(pendingLinks []PendingLink) (candidates []*dedupCandidate) {
	byFingerprint := map[string]*dedupCandidate{}
	for i := range pendingLinks {
		p := &pendingLinks[i]
		if !p.state.isCreating() || p.Link.Kind != link.Kind_KIND_MINTED || !hasCurrentFingerprint(p.Link) || p.Link.IsInactive(c.now()) {
			continue
		}
		switch d := byFingerprint[string(p.Link.Fingerprint)]; {
		case d == nil:
			d = &dedupCandidate{PendingLink: p}
			byFingerprint[string(p.Link.Fingerprint)], candidates = d, append(candidates, d)
		case p.state == stateUnwrittenMinted:
			p.state, d.duplicates = stateDuplicate, append(d.duplicates, p)
		}
	}
	return candidates
}

// checkReusePointers reads the link of each pointer in pointerUnchecked, and makes it the candidate's result if it is reusable.
func (c *linkCreator) checkReusePointers(ctx context.Context, candidates []*dedupCandidate) {
	unchecked := filterItems(candidates, (*dedupCandidate).needsPointerCheck)
	linkKeys := make([]string, len(unchecked))
	for i, d := range unchecked {
		linkKeys[i] = string(d.pointer)
	}
	links, err := c.GetLinks(ctx, linkKeys...)
	for i, d := range unchecked {
		switch {
		case err != nil:
			d.markFailed(err)
		case !c.isReusable(links[i], d.Link):
			d.pointerState = pointerReplaceable
		case d.state == stateWritten && !d.Link.Unlisted:
			// An earlier attempt may have returned d.Link to the client, so both it and the pointer stay as they are.
			d.pointerState = pointerResolved
		default:
			// If this fails, the listing shows one redundant link.
			_ = c.setUnlisted(ctx, d.PendingLink, true)
			d.pointerState = pointerResolved
			d.markAlreadyExists(links[i])
		}
	}
}

// setUnlisted hides the link of a candidate that lost the race for its pointer, or lists it again. It does nothing if the link
// is not stored. The link is never deleted, because a concurrent attempt with the same idempotency key may be returning it.
func (c *linkCreator) setUnlisted(ctx context.Context, p *PendingLink, isUnlisted bool) error {
	if p.state == stateUnwrittenMinted || p.Link.Unlisted == isUnlisted {
		return nil
	}
	changed := p.Link.CloneVT()
	changed.Unlisted = isUnlisted
	operation := table.CAS{Key: newLinkRowKey(changed), OldValue: encodeMessage(p.Link), NewValue: encodeMessage(changed), ExpiresAt: changed.PurgeTime().Time()}
	return c.compareAndSwap(ctx, operation)[0].Err
}

// updateReusePointers points each fingerprint at its new link. A candidate that loses the race reuses the winner's link.
func (c *linkCreator) updateReusePointers(ctx context.Context, candidates []*dedupCandidate) {
	retryPendingLinks(candidates, (*dedupCandidate).needsPointerSwap, func(replaceable []*dedupCandidate) {
		c.swapReusePointers(ctx, replaceable)
		c.checkReusePointers(ctx, replaceable)
	})
	for _, d := range candidates {
		for _, duplicate := range d.duplicates {
			if d.state == stateFailed {
				duplicate.Link = d.Link
				duplicate.markFailed(d.Err)
			} else {
				duplicate.markAlreadyExists(d.Link)
			}
		}
	}
}

// swapReusePointers makes one attempt to move each candidate from pointerReplaceable to pointerResolved.
func (c *linkCreator) swapReusePointers(ctx context.Context, candidates []*dedupCandidate) {
	operations := make([]table.CAS, len(candidates))
	for i, d := range candidates {
		operations[i] = table.CAS{Key: newReusePointerRowKey(d.Link.Fingerprint), OldValue: d.pointer, NewValue: []byte(d.Link.Key()), ExpiresAt: d.Link.PurgeTime().Time()}
	}
	for i, result := range c.compareAndSwap(ctx, operations...) {
		switch d := candidates[i]; {
		case result.Err != nil:
			d.markFailed(result.Err)
		case result.Applied:
			d.setPointer(operations[i].NewValue)
			// An earlier attempt may have lost the race and hidden this link.
			if err := c.setUnlisted(ctx, d.PendingLink, false); err != nil {
				d.markFailed(err)
			}
		default:
			d.setPointer(result.CurrentValue)
		}
	}
}
