package client

import (
	"context"
	"net/http"
	"strconv"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// GetKeyring returns the generation of the permutation key that mints.
func (c *Client) GetKeyring(ctx context.Context) (*api.Keyring, error) {
	return requestJSON[api.Keyring](ctx, c, request{path: "/keyring"}, nil)
}

// RotateKey starts a rotation of the permutation key, unless one is in progress. It is complete once GetKeyring returns a higher generation.
// The first rotation fails with ErrConflict if a process of an earlier release remains. force skips that check if the server cannot make it.
func (c *Client) RotateKey(ctx context.Context, force bool) (*api.Keyring, error) {
	return requestJSON[api.Keyring](ctx, c, request{method: http.MethodPost, path: "/keyring/rotate", query: map[string]string{"force": strconv.FormatBool(force)}}, nil)
}
