package client

import (
	"context"
	"net/http"
	"net/url"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// EditWorkspace changes a workspace's settings. It needs the manage scope. A nil field of patch restores its default.
func (c *Client) EditWorkspace(ctx context.Context, name string, patch Patch) (*api.Workspace, error) {
	return requestJSON[api.Workspace](ctx, c, request{method: http.MethodPatch, path: "/workspaces/" + url.PathEscape(name)}, patch)
}
