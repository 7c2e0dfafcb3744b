package store

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/keyring"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// A name is claimed before its link is written. A claim without a link is
	// reserved for its request for claimTTL, which is far longer than any request's timeout.
	claimTTL = 2 * time.Minute
	// maxClockSkew is the tolerance for comparing the timestamps of two writers.
	maxClockSkew = time.Second
)

// namedLink is a pending link with an alias or an imported code. linkState shows its transitions.
type namedLink struct {
	*PendingLink
	// existing is the last known content of the link row with exactly this code.
	existing linkRow
	claimKey string
	// claim and claimValue are the last known name claim and its encoding. They are nil until a conflict returns one.
	claim      *link.NameClaim
	claimValue []byte
}

func (n *namedLink) isUnclaimed() bool { return n.state == stateUnclaimed }

func (n *namedLink) isClaimed() bool { return n.state == stateClaimed }

// rejectName fails the row with a conflict. reason continues a message that starts with the field and the code.
func (n *namedLink) rejectName(reason string) {
	field, errorCode := "code", "code_taken"
	if n.Link.Kind == link.Kind_KIND_ALIAS {
		field, errorCode = "alias", "alias_taken"
	}
	n.markFailed(apperror.Conflict.Errorf("%s %q %s", field, n.Link.Code, reason).WithCode(errorCode).WithField("/" + field))
}

// findExistingLinks returns the named links that are not written yet, after resolving those whose code is in use.
func (c *linkCreator) findExistingLinks(ctx context.Context, pendingLinks []PendingLink) []*namedLink {
	var namedLinks []*namedLink
	var linkKeys []string
	for i := range pendingLinks {
		if p := &pendingLinks[i]; p.state == stateUnclaimed {
			namedLinks = append(namedLinks, &namedLink{PendingLink: p, claimKey: NameClaimKey(p.Link.Domain, p.Link.Code)})
			linkKeys = append(linkKeys, p.Link.Key())
		}
	}
	rows, err := c.getLinkRows(ctx, linkKeys)
	for i, n := range namedLinks {
		if err != nil {
			n.markFailed(err)
		} else {
			c.resolveLinkConflict(n, rows[i])
		}
	}
	return namedLinks
}

// resolveLinkConflict moves n to stateWritten, stateAlreadyExists or stateFailed, according to the row that has its code.
// It leaves the state unchanged if n may overwrite the row: that is absent, or a tombstone of the same workspace.
func (c *linkCreator) resolveLinkConflict(n *namedLink, row linkRow) {
	n.existing = row
	existing, requested := row.link, n.Link
	switch {
	case existing == nil:
	case isCreatedBy(existing, requested.RequestToken, requested.RequestRow):
		n.markWritten()
	case existing.Workspace != requested.Workspace:
		n.rejectName("is taken")
	case requested.Deleted:
		// The request only reserves the code, and the workspace already has it.
		n.markAlreadyExists(existing)
	case existing.Deleted:
		// A replay must not restore a link that was created and deleted after the first attempt.
		if clock.Timestamp(existing.UpdatedAt) > clock.Timestamp(requested.AddedAt).Add(maxClockSkew) {
			n.rejectName("was deleted after this request was first sent")
		}
	case isRepeatedImport(existing, requested) && listMissingRestrictions(existing, requested) != nil:
		n.rejectName("is taken by a link with the same target, but without the row's " + strings.Join(listMissingRestrictions(existing, requested), " and "))
	case isRepeatedImport(existing, requested) || c.isReusable(existing, requested):
		n.markAlreadyExists(existing)
	default:
		n.rejectName("is taken")
	}
}

// isRepeatedImport reports whether requested imports a link that already exists. Only an import sets CreatedAt.
func isRepeatedImport(existing, requested *link.Link) bool {
	return requested.CreatedAt != 0 && existing.Target == requested.Target
}

// listMissingRestrictions returns the API names of the restrictions that requested has and existing lacks.
func listMissingRestrictions(existing, requested *link.Link) (names []string) {
	if requested.PasswordHash != "" && existing.PasswordHash == "" {
		names = append(names, "password")
	}
	if requested.MaxClicks != 0 && existing.MaxClicks == 0 {
		names = append(names, "max_clicks")
	}
	if requested.ExpiresAt != 0 && existing.ExpiresAt == 0 {
		names = append(names, "expires_at")
	}
	return names
}

// createNamedLinks moves every link in stateUnclaimed to stateWritten, stateAlreadyExists or stateFailed.
func (c *linkCreator) createNamedLinks(ctx context.Context, namedLinks []*namedLink) {
	if len(namedLinks) == 0 {
		return
	}
	c.excludeMintedCodes(ctx, namedLinks)
	batches := splitByClaimKey(filterItems(namedLinks, (*namedLink).isUnclaimed))
	earlier := earlierResults{links: map[string]*link.Link{}, isKeyTaken: map[string]bool{}}
	for i, batch := range batches {
		for _, n := range batch {
			c.resolveRepeatedName(n, earlier)
		}
		retryPendingLinks(batch, (*namedLink).isUnclaimed, func(unclaimed []*namedLink) { c.swapNameClaims(ctx, unclaimed) })
		retryPendingLinks(batch, (*namedLink).isClaimed, func(claimed []*namedLink) { c.swapNamedLinks(ctx, claimed) })
		if i < len(batches)-1 {
			earlier.addResults(batch)
		}
	}
	c.publisher.PublishNamesCreated()
}

// splitByClaimKey returns batches in which no two links share a name claim, because the operations of one
// CAS call need distinct keys. Batch i has the (i+1)th occurrence of each name.
func splitByClaimKey(namedLinks []*namedLink) (batches [][]*namedLink) {
	occurrenceCounts := make(map[string]int, len(namedLinks))
	for _, n := range namedLinks {
		index := occurrenceCounts[n.claimKey]
		occurrenceCounts[n.claimKey]++
		if index == len(batches) {
			batches = append(batches, nil)
		}
		batches[index] = append(batches[index], n)
	}
	return batches
}

// earlierResults holds the results of a request's earlier batches, so that a name that it repeats costs no further round trips.
type earlierResults struct {
	// links has the resulting link for each link key that succeeded.
	links map[string]*link.Link
	// isKeyTaken has the link keys that were rejected, and the claim keys of links that succeeded or were rejected.
	isKeyTaken map[string]bool
}

func (e earlierResults) addResults(batch []*namedLink) {
	for _, n := range batch {
		switch {
		case n.state != stateFailed:
			e.links[n.Link.Key()], e.isKeyTaken[n.claimKey] = n.Link, true
		case apperror.KindOf(n.Err) == apperror.Conflict:
			e.isKeyTaken[n.Link.Key()], e.isKeyTaken[n.claimKey] = true, true
		}
	}
}

func (c *linkCreator) resolveRepeatedName(n *namedLink, earlier earlierResults) {
	linkKey := n.Link.Key()
	if existing, ok := earlier.links[linkKey]; ok {
		c.resolveLinkConflict(n, linkRow{link: existing})
	} else if earlier.isKeyTaken[linkKey] || earlier.isKeyTaken[n.claimKey] && n.Link.Kind == link.Kind_KIND_ALIAS {
		n.rejectName("is taken")
	}
}

// excludeMintedCodes reserves each code that could also be minted, and rejects it if a writer has minted it or still may.
func (c *linkCreator) excludeMintedCodes(ctx context.Context, namedLinks []*namedLink) {
	// A code that has already belonged to a link cannot be minted later.
	mintable := filterItems(namedLinks, func(n *namedLink) bool {
		return n.isUnclaimed() && n.existing.link == nil && shortcode.HasMintedFormat(n.Link.Code)
	})
	if len(mintable) == 0 {
		return
	}
	reservations := make([]keyring.CodeReservation, len(mintable))
	for i, n := range mintable {
		// After a minted link was purged, its visitors would reach an alias that equals its code in another letter case.
		// Workspaces share only the default domain, so only there could that be another workspace's alias.
		reservations[i] = keyring.CodeReservation{Code: n.Link.Code, ChecksCaseVariants: n.Link.Kind == link.Kind_KIND_ALIAS && n.Link.Domain == ""}
	}
	err := c.keyring.ReserveCodes(ctx, reservations)
	for i, n := range mintable {
		switch reservation := reservations[i]; {
		case err != nil || reservation.Err != nil:
			n.markFailed(cmp.Or(reservation.Err, err))
		case reservation.IsMinted:
			n.rejectName("is taken by a range of minted codes")
		case reservation.IsVariantMinted:
			n.rejectName("is taken by a minted code, in another letter case")
		}
	}
}

// swapNameClaims makes one attempt to move each link from stateUnclaimed to stateClaimed.
// The first attempt assumes that the name has no claim, which saves a read.
func (c *linkCreator) swapNameClaims(ctx context.Context, unclaimed []*namedLink) {
	operations := make([]table.CAS, len(unclaimed))
	var events changefeed.Events
	for i, n := range unclaimed {
		claim := n.Link.NewNameClaim(n.claim.GetVersion()+1, c.now())
		claim.ReplacedVersion = n.existing.link.GetVersion()
		operations[i] = table.CAS{Key: newNameClaimRowKey(n.claimKey), OldValue: n.claimValue, NewValue: encodeMessage(claim)}
		if n.claim != nil {
			events.Links = append(events.Links, changefeed.LinkEvent{RecordKey: n.claimKey, Version: claim.Version})
		}
	}
	for i, result := range c.publishAndSwap(ctx, events, operations...) {
		switch n := unclaimed[i]; {
		case result.Err != nil:
			n.markFailed(result.Err)
		case result.Applied:
			n.state = stateClaimed
		default:
			c.resolveClaimConflict(ctx, n, result.CurrentValue)
		}
	}
}

// resolveClaimConflict moves n to stateClaimed if it can share the current claim, or to a final state.
// It leaves n in stateUnclaimed if the next attempt must replace that claim.
func (c *linkCreator) resolveClaimConflict(ctx context.Context, n *namedLink, claimValue []byte) {
	claim, err := link.DecodeNameClaim(claimValue)
	n.claim, n.claimValue = claim, claimValue
	switch requested := n.Link; {
	case err != nil:
		n.markFailed(err)
	case claim == nil:
	case claim.Workspace != requested.Workspace:
		n.rejectName("is taken")
	case requested.Deleted:
		// The request only reserves the name, and the workspace already has it, in another letter case or from a purged link.
		n.markAlreadyExists(requested)
	case claim.Kind == link.Kind_KIND_IMPORTED && requested.Kind == link.Kind_KIND_IMPORTED:
		// Imported codes match exactly, so "aB3" and "Ab3" can both be links.
		n.state = stateClaimed
	default:
		c.resolveOwnClaimConflict(ctx, n)
	}
}

// resolveOwnClaimConflict is resolveClaimConflict for a claim of n's own workspace, where the result depends on the claim's link.
func (c *linkCreator) resolveOwnClaimConflict(ctx context.Context, n *namedLink) {
	claim := n.claim
	claimedLink, err := c.getLink(ctx, claim.LinkKey())
	if err != nil {
		n.markFailed(err)
		return
	}
	claimAge := c.now().Sub(clock.Timestamp(claim.AddedAt))
	isLive := claimedLink != nil && !claimedLink.Deleted
	// The requests that share the claim may write its link until one of them has done so.
	isInProgress := claimedLink.GetVersion() <= claim.ReplacedVersion && claimAge < claimTTL
	isSameCode := claim.Code == n.Link.Code
	switch {
	case isSameCode && (isLive || isInProgress && claim.Kind == n.Link.Kind && claimAge < claimTTL/2):
		// The CAS on the link row decides between the two requests.
		n.state = stateClaimed
	case !isSameCode && (isLive || isInProgress):
		n.rejectName("is taken, in another letter case")
	}
}

// swapNamedLinks makes one attempt to move each link from stateClaimed to stateWritten.
func (c *linkCreator) swapNamedLinks(ctx context.Context, claimed []*namedLink) {
	operations := make([]table.CAS, len(claimed))
	var events changefeed.Events
	for i, n := range claimed {
		// The version continues from a deleted link's, so that the old ETag cannot match the new link.
		n.Link.Version = n.existing.link.GetVersion() + 1
		linkKey := n.Link.Key()
		operations[i] = table.CAS{Key: newCodeRowKey(linkKey), NewValue: encodeMessage(n.Link), ExpiresAt: n.Link.PurgeTime().Time()}
		if n.existing.rowKey == operations[i].Key {
			operations[i].OldValue = n.existing.value
		}
		if n.existing.value != nil {
			events.Links = append(events.Links, changefeed.LinkEvent{RecordKey: linkKey, Version: n.Link.Version})
		}
	}
	for i, result := range c.publishAndSwap(ctx, events, operations...) {
		switch n := claimed[i]; {
		case result.Err != nil:
			n.markFailed(result.Err)
		case result.Applied:
			n.markWritten()
		default:
			c.resolveSwapConflict(n, operations[i].Key, result.CurrentValue)
		}
	}
}

// resolveSwapConflict moves n to a final state, unless its row was purged after it was read.
func (c *linkCreator) resolveSwapConflict(n *namedLink, rowKey table.Key, currentValue []byte) {
	row, err := c.decodeLinkRow(rowKey, currentValue)
	if err != nil {
		n.markFailed(err)
		return
	}
	c.resolveLinkConflict(n, row)
	// Another request's link was created and deleted meanwhile. That ended the claim, so another letter case may now have the name.
	if n.isClaimed() && row.link != nil {
		n.rejectName("is taken")
	}
}
