//go:build fleet

package drivers

import (
	"bytes"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
)

func TestCommitLogCheckQueriesEveryReachableNode(t *testing.T) {
	f := startFleet(t, fleet.Options{Cassandra: 2, PeriodicSyncNodeCount: 1})
	batchNode, periodicNode := f.Cassandra[0], f.Cassandra[1]
	cfg := f.CassandraConfig()
	cfg.Addresses = []string{batchNode.Address}

	// Repeat, because a query that is not pinned to a node could reach the right one by chance.
	for range 4 {
		err := cassandra.CheckCommitLogSync(t.Context(), cfg, newDiscardLogger())
		if !errors.Is(err, cassandra.ErrPeriodicSync) || !strings.HasSuffix(err.Error(), " on "+periodicNode.Address) {
			t.Fatalf("error = %v, expected ErrPeriodicSync on %s only", err, periodicNode.Address)
		}
	}

	for _, injectFault := range []func() error{periodicNode.Suspend, periodicNode.Kill} {
		requireNoError(t, injectFault())
		var log logBuffer
		requireNoError(t, cassandra.CheckCommitLogSync(t.Context(), cfg, log.newLogger()))
		log.waitForText(t, `the node is unreachable" node=`+periodicNode.Address)
		_, err := cassandra.CountFormat1Clients(t.Context(), cfg, newDiscardLogger())
		requireErrorContains(t, err, periodicNode.Address+": the node is unreachable")
	}
}

func TestCommitLogCheckReportsAnUnreadableTable(t *testing.T) {
	f := startFleet(t, fleet.Options{Cassandra: 1, PeriodicSyncNodeCount: 1})
	node := f.Cassandra[0]

	t.Run("MissingTable", func(t *testing.T) {
		cfg := f.CassandraConfig()
		cfg.Addresses = []string{startRewritingProxy(t, node.Address, "system_views", "absent_views")}
		var log logBuffer
		requireNoError(t, cassandra.CheckCommitLogSync(t.Context(), cfg, log.newLogger()))
		log.waitForText(t, "does not report it in system_views.settings")
		_, err := cassandra.CountFormat1Clients(t.Context(), cfg, newDiscardLogger())
		requireErrorContains(t, err, "lacks that table")
	})

	t.Run("MissingPermission", func(t *testing.T) {
		configPath := filepath.Join(node.Dir, "cassandra.yaml")
		config, err := os.ReadFile(configPath)
		requireNoError(t, err)
		requireNoError(t, os.WriteFile(configPath, append(config, "\nauthenticator: PasswordAuthenticator\nauthorizer: CassandraAuthorizer\n"...), 0o600))
		requireNoError(t, node.Restart(t.Context()))
		cluster := gocql.NewCluster(node.Address)
		cluster.Authenticator = gocql.PasswordAuthenticator{Username: "cassandra", Password: "cassandra"}
		cluster.Timeout = time.Minute
		var superuser *gocql.Session
		waitUntil(t, time.Minute, func() (err error) {
			superuser, err = cluster.CreateSession()
			return err
		})
		defer superuser.Close()
		requireNoError(t, superuser.Query("CREATE ROLE writer WITH PASSWORD = 'secret' AND LOGIN = true").Exec())

		cfg := f.CassandraConfig()
		cfg.Username, cfg.Password = "writer", "secret"
		err = cassandra.CheckCommitLogSync(t.Context(), cfg, newDiscardLogger())
		requireErrorContains(t, err, "GRANT SELECT")
		if errors.Is(err, cassandra.ErrPeriodicSync) {
			t.Fatalf("a missing permission was reported as %v", err)
		}
		requireNoError(t, superuser.Query(strings.Split(err.Error(), "`")[1]).Exec())
		waitUntil(t, time.Minute, func() error {
			if err := cassandra.CheckCommitLogSync(t.Context(), cfg, newDiscardLogger()); !errors.Is(err, cassandra.ErrPeriodicSync) {
				return errors.Join(errors.New("expected ErrPeriodicSync after the grant"), err)
			}
			return nil
		})

		_, err = cassandra.CountFormat1Clients(t.Context(), cfg, newDiscardLogger())
		requireErrorContains(t, err, "GRANT SELECT ON system_views.clients")
		requireNoError(t, superuser.Query(strings.Split(err.Error(), "`")[1]).Exec())
		waitForFormat1ClientCount(t, cfg, 0)

		t.Run("MigrateUpgradesAFormat1Keyspace", func(t *testing.T) { testMigrateUpgradesAFormat1Keyspace(t, cfg, superuser) })
	})
}

// startRewritingProxy forwards connections to upstreamAddress, and replaces oldText in requests with newText of the same length.
func startRewritingProxy(t *testing.T, upstreamAddress, oldText, newText string) (address string) {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, listener.Close()) })
	forwardConnection := func(client net.Conn) {
		defer client.Close()
		upstream, err := net.Dial("tcp", upstreamAddress)
		if err != nil {
			return
		}
		defer upstream.Close()
		go func() { _, _ = io.Copy(client, upstream) }()
		for buffer := make([]byte, 64<<10); err == nil; {
			var byteCount int
			if byteCount, err = client.Read(buffer); err == nil {
				_, err = upstream.Write(bytes.ReplaceAll(buffer[:byteCount], []byte(oldText), []byte(newText)))
			}
		}
	}
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			go forwardConnection(client)
		}
	}()
	return listener.Addr().String()
}
