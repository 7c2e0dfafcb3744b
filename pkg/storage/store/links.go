package store

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// linkRow is a stored link with its row key and encoded value, which a CAS needs.
type linkRow struct {
	// link is nil if the row is absent or the link is past its purge time.
	link   *link.Link
	value  []byte
	rowKey table.Key
}

func (s *Store) decodeLinkRow(rowKey table.Key, value []byte) (linkRow, error) {
	l, err := link.Decode(value)
	return s.hidePurgedLink(linkRow{link: l, value: value, rowKey: rowKey}), err
}

// hidePurgedLink is needed because a driver may keep a row past its expiry.
func (s *Store) hidePurgedLink(row linkRow) linkRow {
	if row.link != nil && row.link.PurgeTime() != 0 && row.link.IsPurged(s.now()) {
		row.link = nil
	}
	return row
}

func (s *Store) getLinkRows(ctx context.Context, linkKeys []string) ([]linkRow, error) {
	lookups := make([]linkLookup, len(linkKeys))
	for i, linkKey := range linkKeys {
		lookups[i].linkKey = linkKey
	}
	if err := s.lookUpLinks(ctx, lookups); err != nil {
		return nil, err
	}
	rows := make([]linkRow, len(lookups))
	for i := range lookups {
		rows[i] = s.hidePurgedLink(lookups[i].row)
	}
	return rows, nil
}

// GetLinks returns the link for each key, including deleted links, with nil where there is none.
func (s *Store) GetLinks(ctx context.Context, linkKeys ...string) ([]*link.Link, error) {
	rows, err := s.getLinkRows(ctx, linkKeys)
	links := make([]*link.Link, len(rows))
	for i, row := range rows {
		links[i] = row.link
	}
	return links, err
}

func (s *Store) getLink(ctx context.Context, linkKey string) (*link.Link, error) {
	links, err := s.GetLinks(ctx, linkKey)
	if err != nil {
		return nil, err
	}
	return links[0], nil
}

// GetRecord returns the encoded link or name claim with this key, or nil. See NameClaimKey.
// isNameClaimAbsent is set if the read of a link has also shown that its code has no name claim.
func (s *Store) GetRecord(ctx context.Context, recordKey string) (record []byte, isNameClaimAbsent bool, err error) {
	if IsNameClaimKey(recordKey) {
		record, err = s.getRow(ctx, newNameClaimRowKey(recordKey))
		return record, false, err
	}
	lookups := []linkLookup{{linkKey: recordKey, readsNameClaim: true}}
	if err := s.lookUpLinks(ctx, lookups); err != nil {
		return nil, false, err
	}
	return lookups[0].row.value, lookups[0].isNameClaimAbsent, nil
}

// NewResolver returns a resolver that reads the tables. It also finds deleted links.
func (s *Store) NewResolver(ctx context.Context) link.Resolver[link.Link] {
	return link.Resolver[link.Link]{
		GetExactLink: func(domain, code string) (*link.Link, bool, error) {
			l, err := s.getLink(ctx, link.JoinKey(domain, code))
			return l, isFinalLink(l), err
		},
		GetAliasLink: func(domain, code string) (*link.Link, bool, error) {
			claim, err := s.GetNameClaim(ctx, domain, code)
			if claim.GetKind() != link.Kind_KIND_ALIAS {
				return nil, false, err
			}
			l, err := s.getLink(ctx, claim.LinkKey())
			return l, true, err
		},
		IsMinted: func(l *link.Link) bool { return l.Kind == link.Kind_KIND_MINTED },
	}
}

// isFinalLink reports whether l, which has exactly the requested code, takes precedence over an alias in another letter case.
func isFinalLink(l *link.Link) bool { return l != nil && !l.IsSuperseded() }
