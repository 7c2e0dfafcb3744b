package client

import (
	"context"
	"iter"
	"net/http"
	"net/url"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// Session describes the key and the service. It requires no scope.
func (c *Client) Session(ctx context.Context) (*api.Session, error) {
	return requestJSON[api.Session](ctx, c, request{path: "/session"}, nil)
}

// Workspaces lists the workspaces that have, or have had, a link.
func (c *Client) Workspaces(ctx context.Context) ([]string, error) {
	return Collect(c.IterateWorkspaces(ctx, 0))
}

// IterateWorkspaces yields the first limit results of Workspaces, or all if limit is zero, page by page. An error ends the iteration.
func (c *Client) IterateWorkspaces(ctx context.Context, limit int) iter.Seq2[string, error] {
	return iterateList(ctx, c, "/workspaces", limit, func(page *api.Workspaces) ([]string, string) { return page.Workspaces, page.NextCursor })
}

// GetWorkspace fails with ErrNotFound unless the workspace is the default one or has a key, a domain or a link.
func (c *Client) GetWorkspace(ctx context.Context, name string) (*api.Workspace, error) {
	return requestJSON[api.Workspace](ctx, c, request{path: "/workspaces/" + url.PathEscape(name)}, nil)
}

// Keys lists the API keys, without their secrets.
func (c *Client) Keys(ctx context.Context) ([]api.Key, error) {
	return Collect(c.IterateKeys(ctx, 0))
}

// IterateKeys yields the first limit results of Keys, or all if limit is zero, page by page. An error ends the iteration.
func (c *Client) IterateKeys(ctx context.Context, limit int) iter.Seq2[api.Key, error] {
	return iterateList(ctx, c, "/keys", limit, func(page *api.Keys) ([]api.Key, string) { return page.Keys, page.NextCursor })
}

// CreateKey creates an API key. Only this response contains its secret.
func (c *Client) CreateKey(ctx context.Context, key api.NewKey) (*api.Key, error) {
	return requestJSON[api.Key](ctx, c, request{method: http.MethodPost, path: "/keys"}, key)
}

// RevokeKey revokes an API key.
func (c *Client) RevokeKey(ctx context.Context, id string) error {
	return c.sendDelete(ctx, request{path: "/keys/" + url.PathEscape(id)})
}

// Domains lists every domain for an admin key, and the workspace's own for a read key.
func (c *Client) Domains(ctx context.Context) ([]api.Domain, error) {
	return Collect(c.IterateDomains(ctx, 0))
}

// IterateDomains yields the first limit results of Domains, or all if limit is zero, page by page. An error ends the iteration.
func (c *Client) IterateDomains(ctx context.Context, limit int) iter.Seq2[api.Domain, error] {
	return iterateList(ctx, c, "/domains", limit, func(page *api.Domains) ([]api.Domain, string) { return page.Domains, page.NextCursor })
}

// Domain reads one domain.
func (c *Client) Domain(ctx context.Context, domain string) (*api.Domain, error) {
	return requestJSON[api.Domain](ctx, c, request{path: "/domains/" + url.PathEscape(domain)}, nil)
}

// AddDomain assigns a domain to a workspace.
func (c *Client) AddDomain(ctx context.Context, domain api.Domain) (*api.Domain, error) {
	return requestJSON[api.Domain](ctx, c, request{method: http.MethodPost, path: "/domains"}, domain)
}

// EditDomain changes a domain's home_url or gone_url.
func (c *Client) EditDomain(ctx context.Context, domain string, patch Patch) (*api.Domain, error) {
	return requestJSON[api.Domain](ctx, c, request{method: http.MethodPatch, path: "/domains/" + url.PathEscape(domain)}, patch)
}

// RemoveDomain fails with ErrConflict while the domain has links.
func (c *Client) RemoveDomain(ctx context.Context, domain string) error {
	return c.sendDelete(ctx, request{path: "/domains/" + url.PathEscape(domain)})
}

// Blocks lists the active blocks.
func (c *Client) Blocks(ctx context.Context) ([]api.Block, error) {
	return Collect(c.IterateBlocks(ctx, 0))
}

// IterateBlocks yields the first limit results of Blocks, or all if limit is zero, page by page. An error ends the iteration.
func (c *Client) IterateBlocks(ctx context.Context, limit int) iter.Seq2[api.Block, error] {
	return iterateList(ctx, c, "/blocks", limit, func(page *api.Blocks) ([]api.Block, string) { return page.Blocks, page.NextCursor })
}

// Block blocks a link, every link to a host, or every link of a workspace.
// It fails with ErrNotFound for an unknown link, and with ErrInvalid for an unknown workspace.
func (c *Client) Block(ctx context.Context, block api.NewBlock) (*api.Block, error) {
	return requestJSON[api.Block](ctx, c, request{method: http.MethodPost, path: "/blocks"}, block)
}

// ForceBlock is Block for a link or a workspace that may not exist yet.
func (c *Client) ForceBlock(ctx context.Context, block api.NewBlock) (*api.Block, error) {
	return requestJSON[api.Block](ctx, c, request{method: http.MethodPost, path: "/blocks", query: map[string]string{"force": "true"}}, block)
}

// LiftBlock removes a block.
func (c *Client) LiftBlock(ctx context.Context, id string) error {
	return c.sendDelete(ctx, request{path: "/blocks/" + url.PathEscape(id)})
}

// Inspect returns the link of a short URL in any workspace, and the API key that created it.
func (c *Client) Inspect(ctx context.Context, shortURL string) (*api.Inspection, error) {
	return requestJSON[api.Inspection](ctx, c, request{path: "/inspect", query: map[string]string{"link": shortURL}}, nil)
}

// Reports yields the open abuse reports, newest first. An error ends the iteration.
func (c *Client) Reports(ctx context.Context) iter.Seq2[api.Report, error] {
	return iterateList(ctx, c, "/reports", 0, func(page *api.Reports) ([]api.Report, string) { return page.Reports, page.NextCursor })
}

// DismissReport closes a report and blocks nothing.
func (c *Client) DismissReport(ctx context.Context, id string) error {
	return c.sendDelete(ctx, request{path: "/reports/" + url.PathEscape(id)})
}

// BlockReported closes a report by blocking its link, host or workspace, as verdict.Block selects.
func (c *Client) BlockReported(ctx context.Context, id string, verdict api.Verdict) (*api.Block, error) {
	return requestJSON[api.Block](ctx, c, request{method: http.MethodPost, path: "/reports/" + url.PathEscape(id) + "/block"}, verdict)
}

// OpenAPI returns the server's specification, in YAML.
func (c *Client) OpenAPI(ctx context.Context) ([]byte, error) {
	return c.requestBytes(ctx, request{path: "/openapi.yaml", isPublic: true})
}
