// Package cassandra implements table.Driver on Apache Cassandra, with one CQL table for each logical table.
package cassandra

import (
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/gocql/gocql"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// A read that takes longer than speculativeReadDelay is also sent to a second node.
	speculativeReadDelay = 50 * time.Millisecond
	maxRetries           = 2
	scanPageSize         = 1000
)

// Driver is a table.Driver at LOCAL_QUORUM and LOCAL_SERIAL.
type Driver struct {
	session      *gocql.Session
	router       *router
	limiter      *limiter
	statements   map[table.ID]statements
	putCoalescer *putCoalescer
	casCoalescer *casCoalescer
	largeValues  largeValueTracker
}

// statements is the CQL for one table. Every write is an UPDATE, because an INSERT also writes
// a row marker with its own TTL, which can outlive the value.
type statements struct {
	get, getRows, getRange, put, compareAndSwap, compareAndDelete, scan, scanKeys string
}

// Open makes one connection attempt, bounded by ctx and cfg.Timeout. After it succeeds, the driver reconnects automatically.
func Open(ctx context.Context, cfg Config, log *slog.Logger) (*Driver, error) {
	d, err := openDriver(ctx, cfg, log)
	if err != nil {
		return nil, fmt.Errorf("cassandra: %w", err)
	}
	return d, nil
}

func openDriver(ctx context.Context, cfg Config, log *slog.Logger) (*Driver, error) {
	cluster, err := cfg.newClusterConfig(log)
	if err != nil {
		return nil, err
	}
	if err := checkSchema(ctx, *cluster, cfg); err != nil {
		return nil, err
	}
	d := &Driver{router: newRouter(cfg, log), limiter: newLimiter(), statements: map[table.ID]statements{}}
	d.putCoalescer, d.casCoalescer = newPutCoalescer(d.writeSmallPuts), newCASCoalescer(d.executeConditionalBatch)
	cluster.Keyspace = cfg.Keyspace
	cluster.PoolConfig.HostSelectionPolicy, cluster.StreamObserver = d.router, d.router
	// LOCAL_SERIAL in another data center would not be serialized with the compare-and-swaps in this one.
	cluster.HostFilter = gocql.DataCentreHostFilter(cfg.Datacenter)
	if d.session, err = createSession(ctx, cluster); err != nil {
		return nil, err
	}
	const where = " WHERE partition = ? AND row = ?"
	for _, tableID := range table.ListTables() {
		tableName := tableID.String()
		d.statements[tableID] = statements{
			get:              "SELECT value FROM " + tableName + where,
			getRows:          "SELECT row, value FROM " + tableName + " WHERE partition = ? AND row IN ?",
			getRange:         "SELECT row, value FROM " + tableName + " WHERE partition = ? AND row >= ? AND row <= ?",
			put:              "UPDATE " + tableName + " USING TIMESTAMP ? AND TTL ? SET value = ?" + where,
			compareAndSwap:   "UPDATE " + tableName + " USING TTL ? SET value = ?" + where + " IF value = ?",
			compareAndDelete: "DELETE FROM " + tableName + where + " IF value = ?",
			scanKeys:         "SELECT row FROM " + tableName + " WHERE partition = ? AND row >= ?",
			scan:             "SELECT row, value FROM " + tableName + " WHERE partition = ? AND row >= ?",
		}
	}
	return d, nil
}

// Close closes every connection.
func (d *Driver) Close() error {
	d.session.Close()
	return nil
}

// newQuery returns a query without retries. The session has no retry policy, because gocql would also apply it to compare-and-swaps.
func (d *Driver) newQuery(ctx context.Context, partition, statement string, args ...any) *gocql.Query {
	return d.session.Query(statement, args...).RoutingKey([]byte(partition)).WithContext(ctx)
}

// newReadQuery returns a query with retries and speculative execution.
func (d *Driver) newReadQuery(ctx context.Context, partition, statement string, args ...any) *gocql.Query {
	query := d.newQuery(ctx, partition, statement, args...).Idempotent(true).RetryPolicy(&gocql.SimpleRetryPolicy{NumRetries: maxRetries})
	if d.router.hasMultipleNodes() {
		query.SetSpeculativeExecutionPolicy(&gocql.SimpleSpeculativeExecution{NumAttempts: 1, TimeoutDelay: speculativeReadDelay})
	}
	return query
}
