package store

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// maxSkippedLinks bounds the work of one page over links that are deleted or no longer tagged.
	maxSkippedLinks = 10_000
	// A page opens up to one day or time bucket for each link of its limit, and maxExtraPartitions more, which may be empty.
	maxExtraPartitions = 200
	// A page ends early once its links exceed maxPageBytes.
	maxPageBytes    = 8 << 20
	maxLinksPerRead = 128
	// A page first reserves typicalLinkBytes for each link of its limit. It multiplies that by
	// pageGrowthFactor whenever a read does not fit, up to maxPageBytes and the size of one more link.
	typicalLinkBytes     = 1 << 10
	pageGrowthFactor     = 4
	maxPageReservedBytes = maxPageBytes + 1<<20
)

var listingCursorPattern = regexp.MustCompile(fmt.Sprintf(`^[0-9a-f]{%d}$`, groupKeyDigits+rowOffsetDigits))

// validateCursor accepts an empty cursor, which requests the first page.
func validateCursor(cursor string, pattern *regexp.Regexp) error {
	if cursor != "" && !pattern.MatchString(cursor) {
		return apperror.Invalid.Errorf("cursor %.64q is invalid; expected the cursor that the previous page returned", cursor).WithCode("invalid_cursor")
	}
	return nil
}

// PageQuery selects up to Limit links of a listing that follow Cursor.
type PageQuery struct {
	Listing Listing
	Cursor  string
	Limit   int
	// IncludeDeleted adds a tombstone for each link that was deleted or purged.
	IncludeDeleted bool
}

// ListLinks is ReadLinkPage for a small page of existing links, whose memory needs no reservation.
func (s *Store) ListLinks(ctx context.Context, listing Listing, cursor string, limit int) (page []*link.Link, nextCursor string, err error) {
	return s.ReadLinkPage(ctx, PageQuery{Listing: listing, Cursor: cursor, Limit: limit}, skipReservation)
}

// ReadLinkPage returns links, newest first, and the next cursor, or "" at the end. Any page may be short or empty.
func (s *Store) ReadLinkPage(ctx context.Context, query PageQuery, reserveMemory ReserveFunc) (page []*link.Link, nextCursor string, err error) {
	if err := validateCursor(query.Cursor, listingCursorPattern); err != nil {
		return nil, "", err
	}
	reader := pageLinkReader{store: s, memory: reservation{reserveMemory: reserveMemory}, maxLinkCount: maxLinksPerRead}
	if err := reader.memory.growTo(ctx, min((query.Limit+1)*typicalLinkBytes, maxPageReservedBytes)); err != nil {
		return nil, "", err
	}
	iterator := newListingIterator(s.tables, query.Listing, query.Cursor, query.Limit+maxExtraPartitions)
	var lastPosition listingPosition
	for skippedCount, pageBytes := 0, 0; skippedCount < maxSkippedLinks; {
		// Read one link more than Limit, to learn whether this is the last page.
		positions, err := iterator.peekPositions(ctx, min(query.Limit+1-len(page)+skippedCount, reader.maxLinkCount))
		if len(positions) == 0 || err != nil {
			return page, iterator.resumeCursor, err
		}
		links, err := reader.readLinks(ctx, positions, pageBytes)
		if err != nil {
			return nil, "", err
		}
		iterator.skipPositions(len(links))
		if query.IncludeDeleted {
			if err := s.fillPurgedLinks(ctx, query.Listing.Workspace, positions, links); err != nil {
				return nil, "", err
			}
		}
		for i, l := range links {
			switch {
			case !positions[i].matchesLink(l) || !query.Listing.includesLink(l, query.IncludeDeleted):
				skippedCount++
			case len(page) == query.Limit || pageBytes > maxPageBytes:
				return page, lastPosition.formatCursor(), nil
			default:
				page, pageBytes = append(page, l), pageBytes+l.SizeVT()
			}
			lastPosition = positions[i]
		}
	}
	return page, lastPosition.formatCursor(), nil
}

// pageLinkReader reads the links of one page within the memory that it has reserved.
type pageLinkReader struct {
	store  *Store
	memory reservation
	// maxLinkCount is the size of the next read. It shrinks while the links are large.
	maxLinkCount int
}

// readLinks returns the links of the first positions, at least one. pageBytes is the size of the links that the page holds.
// A read that exceeds the reservation is discarded, so that a request never waits for memory that it already uses.
func (r *pageLinkReader) readLinks(ctx context.Context, positions []listingPosition, pageBytes int) ([]*link.Link, error) {
	linkKeys := make([]string, len(positions))
	for i, position := range positions {
		linkKeys[i] = position.linkKey
	}
	for {
		availableBytes := r.memory.reservedBytes - pageBytes
		links, err := r.store.GetLinks(table.WithReadLimit(ctx, availableBytes), linkKeys...)
		if err != nil && !errors.Is(err, table.ErrReadLimit) {
			return nil, err
		}
		byteCount := 0
		for _, l := range links {
			byteCount += l.SizeVT()
		}
		if err == nil && byteCount <= availableBytes || len(links) == 1 && r.memory.reservedBytes == maxPageReservedBytes {
			if byteCount <= availableBytes/pageGrowthFactor {
				r.maxLinkCount = min(r.maxLinkCount*2, maxLinksPerRead)
			}
			return links, nil
		}
		r.maxLinkCount = max(len(linkKeys)/2, 1)
		linkKeys = linkKeys[:r.maxLinkCount]
		if err := r.memory.growTo(ctx, min(r.memory.reservedBytes*pageGrowthFactor, maxPageReservedBytes)); err != nil {
			return nil, err
		}
	}
}

// fillPurgedLinks replaces each nil in links with a tombstone, unless another workspace has claimed the code.
func (s *Store) fillPurgedLinks(ctx context.Context, workspace string, positions []listingPosition, links []*link.Link) error {
	var purgedIndexes []int
	var claimKeys []string
	for i, l := range links {
		if l == nil {
			purgedIndexes, claimKeys = append(purgedIndexes, i), append(claimKeys, NameClaimKey(link.SplitKey(positions[i].linkKey)))
		}
	}
	claims, err := s.getNameClaims(ctx, claimKeys...)
	if err != nil {
		return err
	}
	for i, claim := range claims {
		switch index := purgedIndexes[i]; {
		case claim == nil:
			// Only a minted code has no name claim.
			links[index] = newMintedTombstone(workspace, positions[index])
		case claim.Workspace == workspace:
			links[index] = claim.ToTombstone()
		}
	}
	return nil
}

func newMintedTombstone(workspace string, position listingPosition) *link.Link {
	domain, code := link.SplitKey(position.linkKey)
	return &link.Link{
		Deleted: true, Code: code, Domain: domain, Workspace: workspace, Kind: link.Kind_KIND_MINTED,
		AddedAt: int64(parseTimestampPrefix(position.groupKey)), RequestToken: parseRequestToken(position.groupKey), RequestRow: position.requestRow,
	}
}
