package client

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// DryRun returns a client whose AddDomain, EditDomain, Override and block-adding methods return their usual results, but change nothing.
// Its other requests fail.
func (c *Client) DryRun() *Client {
	other := *c
	other.baseURL += "/dry-run"
	return &other
}

// CheckLinks returns the outcomes of creating links with one request, and changes nothing. Each link needs a Code or an Alias,
// and each outcome's Note is its index. With an admin key, the server treats newDomains as the workspace's domains.
func (c *Client) CheckLinks(ctx context.Context, links []api.NewLink, newDomains ...string) ([]Outcome[int], error) {
	b := newBatch[int]("", 0)
	b.query["new_domains"] = strings.Join(newDomains, ",")
	for i := range links {
		encoded, err := encodeLink(&links[i])
		b.addRow(&Row[int]{Note: i, Err: err}, encoded)
	}
	if b.sendRows(ctx, c.DryRun(), new(atomic.Int64)); b.err != nil {
		return nil, b.err
	}
	return b.outcomes, nil
}
