//go:build fleet

package drivers

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/gocql/gocql"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
)

// testMigrateUpgradesAFormat1Keyspace takes the configuration of a role that has no permission on any keyspace.
func testMigrateUpgradesAFormat1Keyspace(t *testing.T, cfg cassandra.Config, superuser *gocql.Session) {
	runStatement := func(format string, args ...any) {
		t.Helper()
		requireNoError(t, superuser.Query(fmt.Sprintf(format, args...)).WithContext(t.Context()).Exec())
	}
	assertOptions := func(tableID table.ID, expectedCompaction string, expectedGCGrace time.Duration) {
		t.Helper()
		var compaction map[string]string
		var gcGraceSeconds int64
		requireNoError(t, superuser.Query("SELECT compaction, gc_grace_seconds FROM system_schema.tables WHERE keyspace_name = ? AND table_name = ?",
			cfg.Keyspace, tableID.String()).Scan(&compaction, &gcGraceSeconds))
		if !strings.Contains(fmt.Sprint(compaction), expectedCompaction) || time.Duration(gcGraceSeconds)*time.Second != expectedGCGrace {
			t.Errorf("%s has %v and gc_grace_seconds %d, expected %q and %v", tableID, compaction, gcGraceSeconds, expectedCompaction, expectedGCGrace)
		}
	}
	const tenDays = 240 * time.Hour
	runStatement("%s", cassandra.ListSchemaStatements(cfg, 1)[0])
	for _, tableID := range []table.ID{table.Changes, table.IdempotencyRecords, table.Metadata, table.Links} {
		runStatement("CREATE TABLE %s.%s (partition text, row text, value blob, PRIMARY KEY (partition, row))"+
			" WITH compaction = {'class': 'UnifiedCompactionStrategy'} AND speculative_retry = 'MIN(99p,50ms)'", cfg.Keyspace, tableID)
	}
	runStatement("ALTER TABLE %s.receipts WITH gc_grace_seconds = 360000", cfg.Keyspace)
	runStatement("ALTER TABLE %s.settings WITH compaction = {'class': 'UnifiedCompactionStrategy', 'scaling_parameters': 'T8'}", cfg.Keyspace)

	// A node caches permissions for two seconds.
	runStatement("GRANT CREATE ON KEYSPACE %s TO %s", cfg.Keyspace, cfg.Username)
	waitUntil(t, 2*time.Minute, func() error { return cassandra.Migrate(t.Context(), cfg, 1) })
	assertOptions(table.Reports, "L10", tenDays)
	var log logBuffer
	requireNoError(t, cassandra.MigrateTableOptions(t.Context(), cfg, log.newLogger()))
	log.waitForText(t, ".changes WITH compaction")
	assertOptions(table.Changes, "Unified", tenDays)

	superuserConfig := cfg
	superuserConfig.Username, superuserConfig.Password = "cassandra", "cassandra"
	requireNoError(t, cassandra.MigrateTableOptions(t.Context(), superuserConfig, newDiscardLogger()))
	assertOptions(table.Changes, "TimeWindow", 3*time.Hour)
	assertOptions(table.IdempotencyRecords, "TimeWindow", 100*time.Hour)
	assertOptions(table.Metadata, "T8", tenDays)
	assertOptions(table.Links, "Unified", tenDays)

	// An operator's return to a default is kept too, so nothing is left to alter.
	runStatement("ALTER TABLE %s.changes WITH gc_grace_seconds = 864000", cfg.Keyspace)
	var emptyLog logBuffer
	requireNoError(t, cassandra.MigrateTableOptions(t.Context(), cfg, emptyLog.newLogger()))
	if emptyLog.text.Len() > 0 {
		t.Errorf("a second migration logged %q, expected nothing", &emptyLog.text)
	}
}
