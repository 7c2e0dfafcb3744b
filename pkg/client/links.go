package client

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// Name identifies a link. An empty Domain is the default one.
type Name struct{ Domain, Code string }

func (n Name) buildRequest(suffix string) request {
	return request{path: "/links/" + url.PathEscape(n.Code) + suffix, query: map[string]string{"domain": n.Domain}}
}

// Include selects optional data that takes additional reads on the server.
type Include string

// The values of Include.
const (
	// Clicks is the lifetime total, with the times of the first and the last click.
	Clicks Include = "clicks"
	// Gates is the password hash and the consumed part of max_clicks. It needs the write scope too.
	Gates Include = "gates"
	// Deleted adds the reserved codes of deleted links to a listing, with the state api.StateDeleted.
	Deleted Include = "deleted"
)

func joinIncludes(include []Include) string {
	names := make([]string, len(include))
	for i, name := range include {
		names[i] = string(name)
	}
	return strings.Join(names, ",")
}

// Create creates one link. Its retries share an idempotency key, so they never create a duplicate.
func (c *Client) Create(ctx context.Context, link api.NewLink) (*api.Link, error) {
	return c.CreateOnce(ctx, "", link)
}

// CreateOnce is Create with the caller's own idempotency key, such as an order's ID.
// For 24 hours the same key and link return the same response, from any process.
func (c *Client) CreateOnce(ctx context.Context, key string, link api.NewLink) (*api.Link, error) {
	return requestJSON[api.Link](ctx, c, request{method: http.MethodPost, path: "/links", idempotencyKey: cmp.Or(key, rand.Text())}, link)
}

// Shorten returns a link to target: the one that an earlier Shorten created, if that is active and unedited.
func (c *Client) Shorten(ctx context.Context, target string) (*api.Link, error) {
	return c.Create(ctx, api.NewLink{URL: target, Reuse: new(true)})
}

// Link reads a link.
func (c *Client) Link(ctx context.Context, name Name, include ...Include) (*api.Link, error) {
	r := name.buildRequest("")
	r.query["include"] = joinIncludes(include)
	return requestJSON[api.Link](ctx, c, r, nil)
}

// Patch is a JSON merge patch: an absent field is unchanged, and a nil field is cleared.
type Patch map[string]any

// Edit changes a link. Unless version is zero, it fails with ErrStale if the link has another version.
func (c *Client) Edit(ctx context.Context, name Name, version int64, patch Patch) (*api.Link, error) {
	r := name.buildRequest("")
	r.method = http.MethodPatch
	if version != 0 {
		r.ifMatch = `"` + strconv.FormatInt(version, 10) + `"`
	}
	return requestJSON[api.Link](ctx, c, r, patch)
}

// Delete deletes a link, and purges its target, title and ref.
func (c *Client) Delete(ctx context.Context, name Name) error {
	return c.sendDelete(ctx, name.buildRequest(""))
}

// QR returns the link's QR code as a "png" or an "svg" image.
func (c *Client) QR(ctx context.Context, name Name, format string) ([]byte, error) {
	r := name.buildRequest("/qr")
	r.query["format"] = format
	return c.requestBytes(ctx, r)
}

// Listing selects links.
type Listing struct {
	// Tag, if set, selects the links that have this tag.
	Tag string
	// Clicked, if set, selects the links that have, or do not have, a click. Bots do not count.
	Clicked *bool
	// Limit is the maximum number of links; zero means all.
	Limit   int
	Include []Include
}

// Links yields the workspace's links, newest first. An error ends the iteration.
func (c *Client) Links(ctx context.Context, listing Listing) iter.Seq2[api.Link, error] {
	r := request{path: "/links", query: map[string]string{"tag": listing.Tag, "include": joinIncludes(listing.Include)}}
	splitPage := func(page *api.Page) ([]api.Link, string) { return page.Links, page.NextCursor }
	if listing.Clicked == nil {
		return iterateQuery(ctx, c, r, listing.Limit, splitPage)
	}
	r.query["clicked"] = strconv.FormatBool(*listing.Clicked)
	// The server filters a page after reading it, so pages of only the remaining limit could take a request for each link.
	return func(yield func(api.Link, error) bool) {
		linkCount := 0
		for l, err := range iterateQuery(ctx, c, r, 0, splitPage) {
			if linkCount++; !yield(l, err) || linkCount == listing.Limit {
				return
			}
		}
	}
}

// Overrides lists the workspace's tags that have an override.
func (c *Client) Overrides(ctx context.Context) ([]api.Tag, error) {
	return Collect(c.IterateOverrides(ctx, 0))
}

// IterateOverrides yields the first limit results of Overrides, or all if limit is zero, page by page. An error ends the iteration.
func (c *Client) IterateOverrides(ctx context.Context, limit int) iter.Seq2[api.Tag, error] {
	return iterateList(ctx, c, "/tags", limit, func(page *api.Tags) ([]api.Tag, string) { return page.Tags, page.NextCursor })
}

// Override disables or retargets every link of the workspace that has the tag, and replaces the tag's previous override.
// It fails with ErrInvalid if override is empty: only LiftOverride removes one.
func (c *Client) Override(ctx context.Context, tag string, override api.Override) (*api.Tag, error) {
	return c.putOverride(ctx, tag, override, nil)
}

// OverrideExistingTag is Override, but fails with ErrInvalid and changes nothing if no link has the tag.
func (c *Client) OverrideExistingTag(ctx context.Context, tag string, override api.Override) (*api.Tag, error) {
	return c.putOverride(ctx, tag, override, map[string]string{"require_links": "true"})
}

func (c *Client) putOverride(ctx context.Context, tag string, override api.Override, query map[string]string) (*api.Tag, error) {
	// An empty URL is omitted from the JSON, and the server removes the override on receiving {}.
	if override == (api.Override{}) {
		return nil, fmt.Errorf("%w: the override of the tag %q has an empty URL and is not Disabled", ErrInvalid, tag)
	}
	return requestJSON[api.Tag](ctx, c, request{method: http.MethodPut, path: "/tags/" + url.PathEscape(tag), query: query}, override)
}

// LiftOverride removes the tag's override.
func (c *Client) LiftOverride(ctx context.Context, tag string) error {
	return c.sendDelete(ctx, request{path: "/tags/" + url.PathEscape(tag)})
}
