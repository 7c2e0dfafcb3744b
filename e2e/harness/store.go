package harness

import (
	"log/slog"
	"testing"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
)

// OpenFleetStore opens a keyspace as an edge does, so that a test can read what the API does not show, such as a link's ID.
func OpenFleetStore(t *testing.T, config cassandra.Config, encodedEdgeKey string) *store.Store {
	t.Helper()
	tables, err := cassandra.Open(t.Context(), config, slog.New(slog.DiscardHandler))
	RequireNoError(t, err)
	t.Cleanup(func() { RequireNoError(t, tables.Close()) })
	linkStore, err := store.Open(t.Context(), tables, clock.NewSystem(), changefeed.NewLocalPublisher(new(changefeed.Listeners)))
	RequireNoError(t, err)
	edgeKey, err := shortcode.ParseEdgeKey(encodedEdgeKey)
	RequireNoError(t, err)
	RequireNoError(t, linkStore.SetEdgeKey(t.Context(), edgeKey))
	return linkStore
}

// NewFleetClient returns a client of writer and edges.
func NewFleetClient(apiKey string, writer *fleet.Process, edges ...*fleet.Process) *Client {
	c := &Client{URL: writer.URL, APIKey: apiKey, propagationDelay: fleetPropagationDelay}
	for _, edge := range edges {
		c.EdgeURLs = append(c.EdgeURLs, edge.URL)
	}
	return c
}
