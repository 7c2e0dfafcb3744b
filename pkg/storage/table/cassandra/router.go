package cassandra

import (
	"context"
	"log/slog"
	"net/netip"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gocql/gocql"
)

// A node is unresponsive if it has had a request pending for unresponsiveThreshold and has sent no response since.
const unresponsiveThreshold = 50 * time.Millisecond

// router sends a request to a replica of its partition, and tries unresponsive nodes last. By itself, gocql keeps using
// a suspended node until gossip marks it down, and every compare-and-swap sent there has an unknown result.
type router struct {
	gocql.HostSelectionPolicy

	keyspace  string
	startTime time.Time
	// pendingSince maps a node's address to an *atomic.Int64: the time, in nanoseconds after startTime,
	// of the first request since the node's last response, or 0 if there is none.
	pendingSince sync.Map
	nodeCount    atomic.Int32
}

func newRouter(cfg Config, log *slog.Logger) *router {
	return &router{HostSelectionPolicy: newTokenPolicy(cfg, log), keyspace: cfg.Keyspace, startTime: time.Now()}
}

func (r *router) hasMultipleNodes() bool { return r.nodeCount.Load() > 1 }

// Pick returns the responsive nodes, then the unresponsive ones, then all of them again. If the iterator
// ran out of nodes, gocql would let a speculative read fail the whole query while the first read was still in flight.
func (r *router) Pick(query gocql.ExecutableQuery) gocql.NextHost {
	if batch, ok := query.(*gocql.Batch); ok {
		partition, _ := batch.Context().Value(partitionKey{}).(string)
		query = partitionQuery{batch, r.keyspace, partition}
	}
	next := r.HostSelectionPolicy.Pick(query)
	var unresponsive, returned []gocql.SelectedHost
	return func() gocql.SelectedHost {
		for host := next(); host != nil; host = next() {
			if r.isResponsive(host.Info()) {
				returned = append(returned, host)
				return host
			}
			unresponsive = append(unresponsive, host)
		}
		var host gocql.SelectedHost
		if len(unresponsive) > 0 {
			host, unresponsive = unresponsive[0], unresponsive[1:]
			returned = append(returned, host)
		} else if len(returned) > 0 {
			host, returned = returned[0], returned[1:]
		}
		return host
	}
}

// findFirstReplica returns the first replica of partition that is up, or nil.
func (r *router) findFirstReplica(partition string) *gocql.HostInfo {
	if host := r.HostSelectionPolicy.Pick(partitionQuery{keyspace: r.keyspace, partition: partition})(); host != nil {
		return host.Info()
	}
	return nil
}

func (r *router) isResponsive(host *gocql.HostInfo) bool {
	since := time.Duration(r.getPendingSince(host).Load())
	return since == 0 || time.Since(r.startTime)-since < unresponsiveThreshold
}

func (r *router) getPendingSince(host *gocql.HostInfo) *atomic.Int64 {
	address, _ := netip.AddrFromSlice(host.ConnectAddress())
	since, ok := r.pendingSince.Load(address.Unmap())
	if !ok {
		if since, ok = r.pendingSince.LoadOrStore(address.Unmap(), new(atomic.Int64)); !ok {
			r.nodeCount.Add(1)
		}
	}
	return since.(*atomic.Int64)
}

// StreamContext makes the router observe every request, including heartbeats, so it detects a node that has resumed.
func (r *router) StreamContext(context.Context) gocql.StreamObserverContext { return r }

func (r *router) StreamStarted(stream gocql.ObservedStream) {
	r.getPendingSince(stream.Host).CompareAndSwap(0, int64(time.Since(r.startTime)))
}

func (r *router) StreamFinished(stream gocql.ObservedStream) { r.getPendingSince(stream.Host).Store(0) }

// StreamAbandoned leaves the node unresponsive, because a lost connection is not a response.
func (r *router) StreamAbandoned(gocql.ObservedStream) {}

// partitionQuery supplies the routing key of a request to one partition. A gocql.Batch has no setter for it.
// gocql would derive it by querying a node, and would cache the error permanently if no node was up.
type partitionQuery struct {
	gocql.ExecutableQuery

	keyspace, partition string
}

func (q partitionQuery) Keyspace() string               { return q.keyspace }
func (q partitionQuery) GetRoutingKey() ([]byte, error) { return []byte(q.partition), nil }

type partitionKey struct{}

// withPartition returns a context that makes the router send a batch to a replica of partition.
func withPartition(ctx context.Context, partition string) context.Context {
	return context.WithValue(ctx, partitionKey{}, partition)
}
