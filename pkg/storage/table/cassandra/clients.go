package cassandra

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"

	"github.com/gocql/gocql"
)

const (
	// cqlVersion identifies this store format in system_views.clients. It does not change how Cassandra parses a statement.
	cqlVersion = "3.4.2"
	// A format 1 release connects with gocql's default CQL version. Other drivers use that version too.
	format1CQLVersion = "3.0.0"
	format1DriverName = "github.com/apache/cassandra-gocql-driver"
)

// CountFormat1Clients returns how many connections the processes of a format 1 release have to the keyspace, in all data centers.
// Another program counts only if it binds a default gocql session to the keyspace. An error means that some nodes are not included.
func CountFormat1Clients(ctx context.Context, cfg Config, log *slog.Logger) (int, error) {
	return countClients(ctx, cfg, log, format1CQLVersion)
}

// CountClients is CountFormat1Clients for the processes of every release. It counts the caller's open Drivers too.
func CountClients(ctx context.Context, cfg Config, log *slog.Logger) (int, error) {
	return countClients(ctx, cfg, log, format1CQLVersion, cqlVersion)
}

func countClients(ctx context.Context, cfg Config, log *slog.Logger, cqlVersions ...string) (int, error) {
	// A Driver's session connects to one data center only.
	info, err := inspectClusterByNode(ctx, cfg, log)
	if err != nil {
		return 0, fmt.Errorf("cassandra: %w", err)
	}
	defer info.session.Close()
	counts, errs := make([]int, len(info.allNodes)), make([]error, len(info.allNodes))
	var group sync.WaitGroup
	for i, node := range info.allNodes {
		group.Go(func() { counts[i], errs[i] = countNodeClients(ctx, info.session, node, cfg.Keyspace, cqlVersions) })
	}
	group.Wait()
	clientCount := 0
	for i, node := range info.allNodes {
		clientCount += counts[i]
		if err == nil && errs[i] != nil {
			err = fmt.Errorf("cassandra: read system_views.clients from %s: %w", node.ConnectAddressAndPort(), describeClientsError(errs[i], cfg.Username))
		}
	}
	return clientCount, err
}

func countNodeClients(ctx context.Context, session *gocql.Session, node *gocql.HostInfo, keyspace string, cqlVersions []string) (clientCount int, err error) {
	iter := newNodeQuery(ctx, session, node, "SELECT keyspace_name, driver_name, client_options FROM system_views.clients").Iter()
	var clientKeyspace, driverName string
	var options map[string]string
	for iter.Scan(&clientKeyspace, &driverName, &options) {
		if clientKeyspace == keyspace && driverName == format1DriverName && slices.Contains(cqlVersions, options["CQL_VERSION"]) {
			clientCount++
		}
	}
	return clientCount, iter.Close()
}

func describeClientsError(err error, role string) error {
	requestErr, hasResponse := errors.AsType[gocql.RequestError](err)
	switch {
	case !hasResponse:
		return fmt.Errorf("the node is unreachable: %w", err)
	case requestErr.Code() == gocql.ErrCodeUnauthorized:
		return fmt.Errorf("%w: run `GRANT SELECT ON system_views.clients TO %s`", err, quoteCQL(role, `"`))
	case requestErr.Code() == gocql.ErrCodeInvalid:
		return fmt.Errorf("the node lacks that table or one of the columns that it has in Cassandra 5.0: %w", err)
	}
	return err
}
