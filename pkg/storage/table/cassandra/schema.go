package cassandra

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gocql/gocql"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// A schema change flushes to disk on every node, so it takes far longer than a query.
const schemaTimeout = 30 * time.Second

// ListSchemaStatements returns the CQL that Migrate runs for a new keyspace.
func ListSchemaStatements(cfg Config, replicationFactor int) []string {
	statements := []string{fmt.Sprintf(
		"CREATE KEYSPACE IF NOT EXISTS %s WITH replication = {'class': 'NetworkTopologyStrategy', %s: %d}",
		quoteCQL(cfg.Keyspace, `"`), quoteCQL(cfg.Datacenter, "'"), replicationFactor)}
	for _, tableID := range table.ListTables() {
		options := getTableOptions(tableID)
		// The 50 ms cap on speculative_retry bounds how long a suspended replica can delay a read.
		statements = append(statements, fmt.Sprintf(
			"CREATE TABLE IF NOT EXISTS %s.%s (partition text, row text, value blob, PRIMARY KEY (partition, row))"+
				" WITH %s AND %s AND speculative_retry = 'MIN(99p,50ms)' AND %s",
			quoteCQL(cfg.Keyspace, `"`), tableID, options.formatCompaction(), options.formatGCGrace(), optionsComment))
	}
	return statements
}

func quoteCQL(text, delimiter string) string {
	return delimiter + strings.ReplaceAll(text, delimiter, delimiter+delimiter) + delimiter
}

// Migrate creates the keyspace and the tables that are missing. It does not change the replication factor
// of an existing keyspace, because that requires a repair.
func Migrate(ctx context.Context, cfg Config, replicationFactor int) error {
	if err := createSchema(ctx, cfg, replicationFactor); err != nil {
		return fmt.Errorf("cassandra: %w", err)
	}
	return nil
}

// inspectClusterForDDL is inspectCluster with a session whose timeout suits schema changes.
func inspectClusterForDDL(ctx context.Context, cfg Config) (clusterInfo, error) {
	cluster, err := cfg.newClusterConfig(slog.New(slog.DiscardHandler))
	if err != nil {
		return clusterInfo{}, err
	}
	cluster.Timeout = max(cluster.Timeout, schemaTimeout)
	return inspectCluster(ctx, *cluster, cfg)
}

func createSchema(ctx context.Context, cfg Config, replicationFactor int) error {
	info, err := inspectClusterForDDL(ctx, cfg)
	if err != nil {
		return err
	}
	defer info.session.Close()
	// Cassandra would create such a keyspace, and then fail every query for lack of a quorum.
	if replicationFactor < 1 || len(info.tables) == 0 && replicationFactor > len(info.nodes) {
		return fmt.Errorf("--cassandra-replication is %d; it must be from 1 to %d, the number of nodes in %s", replicationFactor, len(info.nodes), cfg.Datacenter)
	}
	// Run no DDL if the schema is complete, so that a role without the CREATE permission can use tables that an administrator created.
	if info.findMissingTable() == "" {
		return nil
	}
	statements := ListSchemaStatements(cfg, replicationFactor)
	if len(info.tables) > 0 {
		// CREATE KEYSPACE requires a permission on all keyspaces, even if this one exists.
		statements = statements[1:]
	}
	for _, statement := range statements {
		if err := info.session.Query(statement).WithContext(ctx).Exec(); err != nil {
			return fmt.Errorf("create the schema: %w", err)
		}
	}
	return nil
}

// checkSchema returns an error that names the missing keyspace or table. A session that is bound to a missing
// keyspace reports only that it has no connections.
func checkSchema(ctx context.Context, cluster gocql.ClusterConfig, cfg Config) error {
	info, err := inspectCluster(ctx, cluster, cfg)
	if err != nil {
		return err
	}
	info.session.Close()
	if len(info.tables) == 0 {
		return fmt.Errorf("keyspace %s is missing or empty: run `shortfleet migrate`", cfg.Keyspace)
	}
	if name := info.findMissingTable(); name != "" {
		return fmt.Errorf("keyspace %s has no table %s: run `shortfleet migrate`", cfg.Keyspace, name)
	}
	return nil
}

// clusterInfo holds the nodes of the configured data center, the tables of the keyspace, and the open session that read them.
type clusterInfo struct {
	session *gocql.Session
	nodes   []*gocql.HostInfo
	// allNodes includes the nodes of other data centers.
	allNodes []*gocql.HostInfo
	tables   []string
}

// findMissingTable returns the name of the first table that does not exist, or "".
func (c clusterInfo) findMissingTable() string {
	for _, tableID := range table.ListTables() {
		if !slices.Contains(c.tables, tableID.String()) {
			return tableID.String()
		}
	}
	return ""
}

func inspectCluster(ctx context.Context, cluster gocql.ClusterConfig, cfg Config) (clusterInfo, error) {
	// gocql exposes its list of hosts only to a host filter.
	var mu sync.Mutex
	hostsByID := map[string]*gocql.HostInfo{}
	cluster.HostFilter = gocql.HostFilterFunc(func(host *gocql.HostInfo) bool {
		mu.Lock()
		defer mu.Unlock()
		hostsByID[host.HostID()] = host
		return true
	})
	session, err := createSession(ctx, &cluster)
	if err != nil {
		return clusterInfo{}, err
	}
	mu.Lock()
	hosts := slices.Collect(maps.Values(hostsByID))
	mu.Unlock()
	info := clusterInfo{session: session, allNodes: hosts}
	var dataCenters []string
	for _, host := range hosts {
		dataCenters = append(dataCenters, host.DataCenter())
		if host.DataCenter() == cfg.Datacenter {
			info.nodes = append(info.nodes, host)
		}
	}
	rows := session.Query("SELECT table_name FROM system_schema.tables WHERE keyspace_name = ?", cfg.Keyspace).WithContext(ctx).Iter()
	for name := ""; rows.Scan(&name); {
		info.tables = append(info.tables, name)
	}
	if err = rows.Close(); err != nil {
		err = fmt.Errorf("list the tables: %w", err)
	} else if len(info.nodes) == 0 {
		slices.Sort(dataCenters)
		err = fmt.Errorf("no node is in data center %q: the cluster has %q", cfg.Datacenter, slices.Compact(dataCenters))
	}
	if err != nil {
		session.Close()
		return clusterInfo{}, err
	}
	return info, nil
}
