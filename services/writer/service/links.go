package service

import (
	"context"
	"net/url"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/encoding/qrcode"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/ratelimit"
	"github.com/shortfleet/shortfleet/pkg/security/password"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/keyring"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

type linkStore interface {
	NewCreatePlan(ids []idrange.Range) *store.CreatePlan
	GetOrInsertIdempotencyRecord(ctx context.Context, workspace, key string, bodyHash []byte, newPlan func() (*store.CreatePlan, error)) (*store.IdempotencyRecord, error)
	SaveRowIDs(ctx context.Context, record *store.IdempotencyRecord, assignment store.IDAssignment) error
	SaveRowResults(ctx context.Context, record *store.IdempotencyRecord, results []*store.RowResult) error
	CreateLinks(ctx context.Context, pendingLinks []store.PendingLink, isBlockedOrOverridden func(*link.Link) bool)
	UpdateLink(ctx context.Context, key string, update func(*link.Link) (*link.Link, error)) (*link.Link, error)
	SplitIntoChunks(linkKeys []string) [][]int
	NewChunkReader(reserveMemory store.ReserveFunc) store.ChunkReader
	UpdateLinks(ctx context.Context, links []store.StoredLink, editLinks func(indexes []int))
	GetLinks(ctx context.Context, keys ...string) ([]*link.Link, error)
	GetConsumedClicks(ctx context.Context, links ...*link.Link) ([]int64, error)
	GetLifetimes(ctx context.Context, links []*link.Link) ([]rollup.Lifetime, error)
}

type linkListingStore interface {
	ListLinks(ctx context.Context, listing store.Listing, cursor string, limit int) (links []*link.Link, nextCursor string, err error)
	ReadLinkPage(ctx context.Context, query store.PageQuery, reserveMemory store.ReserveFunc) (links []*link.Link, nextCursor string, err error)
	HasEverListed(ctx context.Context, listing store.Listing) (bool, error)
}

// LinkService creates, reads, updates and deletes links.
type LinkService struct {
	store            linkStore
	listings         linkListingStore
	records          metadataRecords
	replica          *metadata.Replica
	remoteCache      linkcache.RemoteCache
	finder           *linkFinder
	targets          *targetValidator
	base             *baseURL
	hasher           keyedHasher
	clock            *clock.Clock
	keyring          *keyring.Keyring
	excludedWords    *shortcode.WordFilter
	ids              *idrange.Pool
	passwords        *password.Hasher
	hasCountrySource func(context.Context) (bool, error)
	// createLimiter enforces links_per_second, by API key ID.
	createLimiter  ratelimit.Limiter[string]
	createdCounter prometheus.Counter
}

// Include selects the optional parts of a response with links.
type Include struct {
	// Clicks adds lifetime clicks, and the times of the first and the last.
	Clicks bool
	// Gates adds password hashes and consumed clicks. It needs the write scope.
	Gates bool
	// Deleted adds the tombstones of deleted links to a listing.
	Deleted bool
}

// LinkFilter selects the links of a listing. Its zero value selects all.
type LinkFilter struct {
	Tag string
	// Clicked selects the links that have, or do not have, a lifetime click.
	Clicked *bool
}

// PageRequest selects up to Limit items after Cursor, which is empty for the first page.
type PageRequest struct {
	Cursor string
	Limit  int
}

// Image is an encoded image.
type Image struct {
	MediaType string
	Data      []byte
}

// GetLinks returns links of the actor's workspace. An item fails independently of the others.
func (s *LinkService) GetLinks(ctx context.Context, actor Actor, items []LinkItem, include Include) ([]LinkResult, error) {
	if err := actor.RequireScope(api.ScopeRead); err != nil {
		return nil, err
	}
	if include.Clicks {
		if err := ReserveMemory(ctx, store.EstimateLifetimeClicksBytes(len(items))); err != nil {
			return nil, err
		}
	}
	return s.processItems(ctx, actor, items, bulkOperation{returnsLinks: true, include: include}), nil
}

// ListLinks returns a page of the workspace's links, newest first. filter.Clicked is applied to the page, which can leave it empty.
func (s *LinkService) ListLinks(ctx context.Context, actor Actor, filter LinkFilter, page PageRequest, include Include) (api.Page, error) {
	if err := actor.RequireScope(api.ScopeRead); err != nil {
		return api.Page{}, err
	}
	if err := validatePageLimit(page.Limit); err != nil {
		return api.Page{}, err
	}
	tag, err := parseTagFilter(filter.Tag)
	if err != nil {
		return api.Page{}, err
	}
	// The store reserves the text of the links.
	reservedBytes := BytesPerLink * page.Limit
	returnsClicks := include.Clicks
	if include.Clicks = returnsClicks || filter.Clicked != nil; include.Clicks {
		reservedBytes += store.EstimateLifetimeClicksBytes(page.Limit)
	}
	if err := ReserveMemory(ctx, reservedBytes); err != nil {
		return api.Page{}, err
	}
	query := store.PageQuery{Listing: store.Listing{Workspace: actor.workspace, Tag: tag}, Cursor: page.Cursor, Limit: page.Limit, IncludeDeleted: include.Deleted}
	links, nextCursor, err := s.listings.ReadLinkPage(ctx, query, ReserveMemory)
	if err != nil {
		return api.Page{}, err
	}
	apiLinks, err := s.loadAPILinks(ctx, actor, links, include)
	if err != nil {
		return api.Page{}, err
	}
	if filter.Clicked != nil {
		// The count decides, because clicks that were imported, or that format 1 counted, have no times.
		apiLinks = slices.DeleteFunc(apiLinks, func(l api.Link) bool { return (*l.Clicks > 0) != *filter.Clicked })
		for i := 0; i < len(apiLinks) && !returnsClicks; i++ {
			apiLinks[i].Clicks, apiLinks[i].FirstClickedAt, apiLinks[i].LastClickedAt = nil, time.Time{}, time.Time{}
		}
	}
	return api.Page{Links: apiLinks, NextCursor: nextCursor}, nil
}

// GetQRCode encodes a link's short URL. format is "png", "svg", or empty for PNG.
func (s *LinkService) GetQRCode(ctx context.Context, actor Actor, name LinkName, format string) (Image, error) {
	if err := actor.RequireScope(api.ScopeRead); err != nil {
		return Image{}, err
	}
	l, err := s.finder.findOwnLink(ctx, actor, name)
	if err != nil {
		return Image{}, err
	}
	encode, mediaType := qrcode.EncodePNG, "image/png"
	switch format {
	case "", "png":
	case "svg":
		encode, mediaType = qrcode.EncodeSVG, "image/svg+xml"
	default:
		return Image{}, parameter("format").invalidf("is %.20q; expected png or svg", format)
	}
	// QR readers guess the encoding of non-ASCII text, so percent-encode the code.
	shortURL := s.base.formatShortURL(l.Domain, url.PathEscape(l.Code))
	data, err := encode(shortURL)
	if err != nil {
		return Image{}, parameter("code").invalidf("is too long for a QR code: its short URL has %d bytes", len(shortURL))
	}
	return Image{MediaType: mediaType, Data: data}, nil
}

func (s *LinkService) loadAPILink(ctx context.Context, actor Actor, l *link.Link, include Include) (*api.Link, error) {
	apiLinks, err := s.loadAPILinks(ctx, actor, []*link.Link{l}, include)
	if err != nil {
		return nil, err
	}
	return &apiLinks[0], nil
}

// loadAPILinks reads the click counters of links, and converts them to their API type.
func (s *LinkService) loadAPILinks(ctx context.Context, actor Actor, links []*link.Link, include Include) ([]api.Link, error) {
	if include.Gates {
		if err := actor.RequireScope(api.ScopeWrite); err != nil {
			return nil, err
		}
	}
	consumedClicks, err := s.store.GetConsumedClicks(ctx, links...)
	if err != nil {
		return nil, err
	}
	var lifetimes []rollup.Lifetime
	var clickCounts []int64
	if include.Clicks {
		if lifetimes, err = s.store.GetLifetimes(ctx, links); err != nil {
			return nil, err
		}
		clickCounts = make([]int64, len(links))
	}
	apiLinks, now := make([]api.Link, len(links)), s.clock.Now().Wall
	for i, l := range links {
		apiLinks[i] = s.toAPILink(l, consumedClicks[i], now)
		if include.Clicks {
			clickCounts[i], apiLinks[i].Clicks = int64(lifetimes[i].Clicks), &clickCounts[i]
			apiLinks[i].FirstClickedAt = clock.Timestamp(1000 * lifetimes[i].FirstClickMillis).Time()
			apiLinks[i].LastClickedAt = clock.Timestamp(1000 * lifetimes[i].LastClickMillis).Time()
		}
		if include.Gates {
			apiLinks[i].PasswordHash, apiLinks[i].Used = l.PasswordHash, consumedClicks[i]
		}
	}
	return apiLinks, nil
}

func parseTagParameter(text string) (string, error) {
	tag, err := link.ParseTag(text)
	if err != nil {
		return "", parameter("tag").wrapInvalid(text, err)
	}
	return tag, nil
}

// parseTagFilter is parseTagParameter for an optional tag.
func parseTagFilter(text string) (string, error) {
	if text == "" {
		return "", nil
	}
	return parseTagParameter(text)
}
