package client

import (
	"context"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// Period selects statistics. Its zero value is the last 30 days, by day, in the workspace's time zone.
type Period struct {
	// To is exclusive.
	From, To time.Time
	// Interval is "hour" or "day".
	Interval string
	// Zone is an IANA name, such as Asia/Kolkata.
	Zone string
}

// LinkStats returns the statistics of one link.
func (c *Client) LinkStats(ctx context.Context, name Name, period Period) (*api.Stats, error) {
	return requestJSON[api.Stats](ctx, c, period.buildRequest(name.buildRequest("/stats"), ""), nil)
}

// Stats returns the statistics of a tag, or of the whole workspace if tag is empty.
func (c *Client) Stats(ctx context.Context, tag string, period Period) (*api.Stats, error) {
	return requestJSON[api.Stats](ctx, c, period.buildRequest(buildGroupStatsRequest(tag), ""), nil)
}

// GetLinkStatsCSV returns the figures of LinkStats as CSV.
func (c *Client) GetLinkStatsCSV(ctx context.Context, name Name, period Period) ([]byte, error) {
	return c.requestBytes(ctx, period.buildRequest(name.buildRequest("/stats"), "csv"))
}

// GetStatsCSV returns the figures of Stats as CSV.
func (c *Client) GetStatsCSV(ctx context.Context, tag string, period Period) ([]byte, error) {
	return c.requestBytes(ctx, period.buildRequest(buildGroupStatsRequest(tag), "csv"))
}

func buildGroupStatsRequest(tag string) request {
	return request{path: "/stats", query: map[string]string{"tag": tag}}
}

// buildRequest adds the period and format, which is empty for JSON, to the query of r.
func (p Period) buildRequest(r request, format string) request {
	r.query["interval"], r.query["tz"], r.query["format"] = p.Interval, p.Zone, format
	for name, bound := range map[string]time.Time{"from": p.From, "to": p.To} {
		if !bound.IsZero() {
			r.query[name] = bound.Format(time.RFC3339Nano)
		}
	}
	return r
}
