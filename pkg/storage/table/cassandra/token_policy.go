package cassandra

import (
	"log/slog"
	"maps"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/gocql/gocql"
)

// tokenPolicy is gocql's token-aware policy, isolated from its panic for a keyspace that has no replica in this data center.
// The panic leaves that policy's mutex locked, so each topology change builds a new instance.
type tokenPolicy struct {
	// HostSelectionPolicy is the round-robin policy, which tracks the nodes that are up.
	gocql.HostSelectionPolicy

	cfg Config
	log *slog.Logger
	// current is the token-aware policy, or the round-robin one if there is no token map.
	current atomic.Pointer[gocql.HostSelectionPolicy]

	mu             sync.Mutex
	session        *gocql.Session
	partitioner    string
	hostsByAddress map[string]*gocql.HostInfo
}

// newTokenPolicy does not shuffle replicas, so that concurrent compare-and-swaps of a row use the same coordinator.
func newTokenPolicy(cfg Config, log *slog.Logger) *tokenPolicy {
	p := &tokenPolicy{HostSelectionPolicy: gocql.DCAwareRoundRobinPolicy(cfg.Datacenter), cfg: cfg, log: log, hostsByAddress: map[string]*gocql.HostInfo{}}
	p.current.Store(&p.HostSelectionPolicy)
	return p
}

func (p *tokenPolicy) Init(session *gocql.Session) { p.session = session }

func (p *tokenPolicy) Pick(query gocql.ExecutableQuery) gocql.NextHost {
	return (*p.current.Load()).Pick(query)
}

func (p *tokenPolicy) SetPartitioner(partitioner string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.partitioner != partitioner {
		p.partitioner = partitioner
		p.rebuildTokenMap()
	}
}

func (p *tokenPolicy) AddHost(host *gocql.HostInfo) {
	p.HostSelectionPolicy.AddHost(host)
	p.mu.Lock()
	defer p.mu.Unlock()
	// gocql also calls AddHost for each attempt to reconnect to a known node.
	if address := host.ConnectAddress().String(); p.hostsByAddress[address] == nil {
		p.hostsByAddress[address] = host
		p.rebuildTokenMap()
	}
}

func (p *tokenPolicy) RemoveHost(host *gocql.HostInfo) {
	p.HostSelectionPolicy.RemoveHost(host)
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.hostsByAddress, host.ConnectAddress().String())
	p.rebuildTokenMap()
}

// KeyspaceChanged ignores the keyspaces of other applications.
func (p *tokenPolicy) KeyspaceChanged(event gocql.KeyspaceUpdateEvent) {
	if event.Keyspace == p.cfg.Keyspace {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.rebuildTokenMap()
	}
}

// rebuildTokenMap replaces p.current. The caller holds p.mu.
func (p *tokenPolicy) rebuildTokenMap() {
	policy := p.HostSelectionPolicy
	defer func() {
		p.current.Store(&policy)
		if cause := recover(); cause != nil {
			p.log.Error("cannot compute the keyspace's replicas; check that it is replicated to --cassandra-datacenter",
				"keyspace", p.cfg.Keyspace, "datacenter", p.cfg.Datacenter, "error", cause)
		}
	}()
	if len(p.hostsByAddress) == 0 {
		return
	}
	tokenAwarePolicy := gocql.TokenAwareHostPolicy(fixedHostsPolicy{policy})
	tokenAwarePolicy.Init(p.session)
	tokenAwarePolicy.(interface{ AddHosts([]*gocql.HostInfo) }).AddHosts(slices.Collect(maps.Values(p.hostsByAddress)))
	// The policy computes its token map once it has a partitioner.
	tokenAwarePolicy.SetPartitioner(p.partitioner)
	policy = tokenAwarePolicy
}

// fixedHostsPolicy keeps a new token-aware policy from adding the nodes that are down to its fallback policy.
type fixedHostsPolicy struct{ gocql.HostSelectionPolicy }

func (fixedHostsPolicy) AddHost(*gocql.HostInfo) {}
