//go:build fleet

package drivers

import (
	"fmt"
	"io"
	"log"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
)

// openPlainSession has gocql's defaults, as a format 1 release has, and one connection to each node that filter accepts.
func openPlainSession(t *testing.T, address, keyspace string, filter gocql.HostFilter) *gocql.Session {
	t.Helper()
	cluster := gocql.NewCluster(address)
	cluster.ProtoVersion, cluster.Timeout, cluster.Logger = 4, time.Minute, log.New(io.Discard, "", 0)
	cluster.Keyspace, cluster.HostFilter, cluster.NumConns = keyspace, filter, 1
	session, err := cluster.CreateSession()
	requireNoError(t, err)
	t.Cleanup(session.Close)
	return session
}

func waitForFormat1ClientCount(t *testing.T, cfg cassandra.Config, expectedCount int) {
	t.Helper()
	waitUntil(t, 30*time.Second, func() error {
		clientCount, err := cassandra.CountFormat1Clients(t.Context(), cfg, newDiscardLogger())
		if err == nil && clientCount != expectedCount {
			return fmt.Errorf("client count = %d, expected %d", clientCount, expectedCount)
		}
		return err
	})
}

// testFormat1ClientsAreCounted connects a format 1 client to each of nodeAddresses in turn. A Driver must be open.
func testFormat1ClientsAreCounted(t *testing.T, cfg cassandra.Config, nodeAddresses ...string) {
	openPlainSession(t, nodeAddresses[0], "system", nil)
	openPlainSession(t, nodeAddresses[0], "", nil)
	waitForFormat1ClientCount(t, cfg, 0)
	var sessions []*gocql.Session
	for _, address := range nodeAddresses {
		sessions = append(sessions, openPlainSession(t, address, cfg.Keyspace, gocql.WhiteListHostFilter(address)))
		waitForFormat1ClientCount(t, cfg, len(sessions))
	}
	for _, session := range sessions {
		session.Close()
	}
	waitForFormat1ClientCount(t, cfg, 0)
}
