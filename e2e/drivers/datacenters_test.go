//go:build fleet

package drivers

import (
	"fmt"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
)

func TestKeyspaceOfAnotherDatacenterDoesNotPanic(t *testing.T) {
	t.Parallel()
	f := startFleet(t, fleet.Options{Cassandra: 2, RemoteCassandraNodeCount: 1})
	cfg := f.CassandraConfig()
	requireNoError(t, cassandra.Migrate(t.Context(), cfg, 1))
	admin := openPlainSession(t, cfg.Addresses[0], "", nil)
	setReplication := func(verb, keyspace string, localCount, remoteCount int) {
		requireNoError(t, admin.Query(fmt.Sprintf("%s KEYSPACE %s WITH replication = {'class': 'NetworkTopologyStrategy', '%s': %d, '%s': %d}",
			verb, keyspace, cfg.Datacenter, localCount, fleet.RemoteDatacenter, remoteCount)).WithContext(t.Context()).Exec())
	}
	openLoggedDriver := func(output *logBuffer) *cassandra.Driver {
		driver, err := cassandra.Open(t.Context(), cfg, output.newLogger())
		requireNoError(t, err)
		t.Cleanup(func() { requireNoError(t, driver.Close()) })
		return driver
	}
	var earlyLog, lateLog logBuffer
	earlyDriver := openLoggedDriver(&earlyLog)

	t.Run("Format1ClientsOfEveryDatacenterAreCounted", func(t *testing.T) {
		testFormat1ClientsAreCounted(t, cfg, f.Cassandra[0].Address, f.Cassandra[1].Address)
	})

	setReplication("CREATE", "other_application", 0, 1)
	requireNoError(t, runDriverOperations(t.Context(), earlyDriver))
	requireNoError(t, runDriverOperations(t.Context(), openTables(t, cfg)))

	// The driver receives this event after that of the other keyspace.
	setReplication("ALTER", cfg.Keyspace, 0, 1)
	lateDriver := openLoggedDriver(&lateLog)
	earlyLog.waitForText(t, "--cassandra-datacenter")
	lateLog.waitForText(t, "--cassandra-datacenter")

	setReplication("ALTER", cfg.Keyspace, 1, 0)
	for _, driver := range []*cassandra.Driver{earlyDriver, lateDriver} {
		waitUntil(t, 30*time.Second, func() error { return runDriverOperations(t.Context(), driver) })
	}
}
