package cassandra

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// Format 1 created every table with defaultCompaction and defaultGCGrace.
const (
	defaultCompaction = "{'class': 'UnifiedCompactionStrategy'}"
	defaultGCGrace    = 10 * 24 * time.Hour
	// optionsComment marks a table whose options have been set, so that an operator can also change them back to the defaults.
	optionsComment = "comment = 'shortfleet format 2'"
)

type tableOptions struct {
	compaction string
	gcGrace    time.Duration
}

// getTableOptions returns options for a table's access pattern. Time windows require write timestamps that are times.
// gcGrace may be short only if every row expires within it: a replica that missed a deletion then has nothing to restore.
func getTableOptions(tableID table.ID) tableOptions {
	const timeWindows = "{'class': 'TimeWindowCompactionStrategy', 'compaction_window_unit': 'HOURS', 'compaction_window_size': %d}"
	switch tableID {
	case table.Changes:
		// Rows expire after two hours. A hint lasts no longer than gcGrace, and Cassandra stores hints for three hours.
		return tableOptions{fmt.Sprintf(timeWindows, 1), 3 * time.Hour}
	case table.IdempotencyRecords:
		// Rows expire after 24 hours.
		return tableOptions{fmt.Sprintf(timeWindows, 6), 25 * time.Hour}
	case table.Events:
		// No row is deleted, so a replica has no deletion to miss. Expired rows then leave the disk soon after their retention.
		return tableOptions{defaultCompaction, 3 * time.Hour}
	case table.Meta, table.Metadata, table.Reports, table.Jobs:
		// These tables are small, and are overwritten or scanned often, so leveled compaction costs little and shortens reads.
		return tableOptions{"{'class': 'UnifiedCompactionStrategy', 'scaling_parameters': 'L10'}", defaultGCGrace}
	default:
		return tableOptions{defaultCompaction, defaultGCGrace}
	}
}

func (o tableOptions) formatCompaction() string { return "compaction = " + o.compaction }

func (o tableOptions) formatGCGrace() string {
	return fmt.Sprintf("gc_grace_seconds = %d", o.gcGrace/time.Second)
}

// MigrateTableOptions applies getTableOptions, once, to the tables that a format 1 release created. It keeps each option
// that an operator has changed, and skips a table that has a comment. If the role may not alter a table, it logs the statement.
func MigrateTableOptions(ctx context.Context, cfg Config, log *slog.Logger) error {
	info, err := inspectClusterForDDL(ctx, cfg)
	if err != nil {
		return fmt.Errorf("cassandra: %w", err)
	}
	defer info.session.Close()
	for _, tableID := range table.ListTables() {
		statement, err := buildAlterStatement(ctx, info.session, cfg.Keyspace, tableID)
		if err == nil && statement != "" {
			err = info.session.Query(statement).WithContext(ctx).Exec()
		}
		if requestErr, ok := errors.AsType[gocql.RequestError](err); ok && requestErr.Code() == gocql.ErrCodeUnauthorized && statement != "" {
			log.Warn("the role may not alter a table; have an administrator run the statement", "statement", statement)
		} else if err != nil {
			return fmt.Errorf("cassandra: set the options of table %s: %w", tableID, err)
		}
	}
	return nil
}

// buildAlterStatement returns "" if the table needs no change.
func buildAlterStatement(ctx context.Context, session *gocql.Session, keyspace string, tableID table.ID) (string, error) {
	var compaction map[string]string
	var gcGraceSeconds int64
	var comment string
	err := session.Query("SELECT compaction, gc_grace_seconds, comment FROM system_schema.tables WHERE keyspace_name = ? AND table_name = ?",
		keyspace, tableID.String()).WithContext(ctx).Scan(&compaction, &gcGraceSeconds, &comment)
	if err != nil || comment != "" {
		return "", err
	}
	options := getTableOptions(tableID)
	var changes []string
	if options.compaction != defaultCompaction && maps.Equal(compaction, map[string]string{"class": "org.apache.cassandra.db.compaction.UnifiedCompactionStrategy"}) {
		changes = append(changes, options.formatCompaction())
	}
	if options.gcGrace != defaultGCGrace && time.Duration(gcGraceSeconds)*time.Second == defaultGCGrace {
		changes = append(changes, options.formatGCGrace())
	}
	if len(changes) == 0 {
		return "", nil
	}
	return fmt.Sprintf("ALTER TABLE %s.%s WITH %s AND %s", quoteCQL(keyspace, `"`), tableID, strings.Join(changes, " AND "), optionsComment), nil
}
