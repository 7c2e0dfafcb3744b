package cassandra

import (
	"context"
	"log/slog"

	"github.com/gocql/gocql"
)

// inspectClusterByNode is inspectCluster with a session that supports newNodeQuery.
func inspectClusterByNode(ctx context.Context, cfg Config, log *slog.Logger) (clusterInfo, error) {
	cluster, err := cfg.newClusterConfig(log)
	if err != nil {
		return clusterInfo{}, err
	}
	// Each connection costs a node one password hash.
	cluster.NumConns = 1
	cluster.PoolConfig.HostSelectionPolicy = pinnedNodePolicy{gocql.RoundRobinHostPolicy()}
	return inspectCluster(ctx, *cluster, cfg)
}

// newNodeQuery returns a query that is sent to node only, because a virtual table describes only the node that coordinates the query.
func newNodeQuery(ctx context.Context, session *gocql.Session, node *gocql.HostInfo, statement string) *gocql.Query {
	return session.Query(statement).WithContext(context.WithValue(ctx, pinnedHostIDKey{}, node.HostID()))
}

type pinnedHostIDKey struct{}

// pinnedNodePolicy sends a query whose context has a pinnedHostIDKey to that node only.
type pinnedNodePolicy struct{ gocql.HostSelectionPolicy }

func (p pinnedNodePolicy) Pick(query gocql.ExecutableQuery) gocql.NextHost {
	next := p.HostSelectionPolicy.Pick(query)
	hostID, isPinned := query.Context().Value(pinnedHostIDKey{}).(string)
	if !isPinned {
		return next
	}
	return func() gocql.SelectedHost {
		for host := next(); host != nil; host = next() {
			if host.Info().HostID() == hostID {
				return host
			}
		}
		return nil
	}
}
