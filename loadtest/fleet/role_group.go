package fleet

import (
	"context"
	"slices"
	"strconv"

	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
)

// RoleGroup is a second deployment on a fleet's back ends, with its own keyspace, topic and Redis prefix.
type RoleGroup struct {
	Redirectors, Writers, Aggregators []*Process
	Cassandra                         cassandra.Config

	fleet *Fleet
	// env is the whole environment of a role.
	env []string
}

// AddRoleGroup adds the given numbers of processes, which the caller starts after Migrate. name must be a valid keyspace name.
func (f *Fleet) AddRoleGroup(name string, redirectorCount, writerCount, aggregatorCount int) (*RoleGroup, error) {
	g := &RoleGroup{Cassandra: f.CassandraConfig(), fleet: f, env: f.buildRoleEnv()}
	g.Cassandra.Keyspace = name
	for _, flag := range []string{"cassandra-keyspace", "kafka-topic", "kafka-group", "redis-prefix"} {
		g.env = append(g.env, formatEnvVariable(flag, name))
	}
	for _, kind := range []struct {
		role  Role
		count int
		list  *[]*Process
	}{{Redirector, redirectorCount, &g.Redirectors}, {Writer, writerCount, &g.Writers}, {Aggregator, aggregatorCount, &g.Aggregators}} {
		for range kind.count {
			p, err := f.AddRoleWithEnv(kind.role, slices.Clone(g.env))
			if err != nil {
				return nil, err
			}
			*kind.list = append(*kind.list, p)
		}
	}
	return g, nil
}

// ListProcesses returns the processes of every role.
func (g *RoleGroup) ListProcesses() []*Process {
	return slices.Concat(g.Redirectors, g.Writers, g.Aggregators)
}

// Migrate runs the migrate command of binary.
func (g *RoleGroup) Migrate(ctx context.Context, binary string) error {
	return g.fleet.runMigration(ctx, binary, g.env)
}

// Start migrates with binary, and starts every process with it.
func (g *RoleGroup) Start(ctx context.Context, binary string) error {
	if err := g.Migrate(ctx, binary); err != nil {
		return err
	}
	for _, p := range g.ListProcesses() {
		p.Args[0] = binary
	}
	return g.fleet.startAll(ctx, g.ListProcesses()...)
}

func (f *Fleet) runMigration(ctx context.Context, binary string, env []string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return runCommand(ctx, env, binary, "migrate", "--cassandra-replication", strconv.Itoa(f.options.Replication()), "--kafka-replication", "1")
}

// RunCommand runs another command of a role's executable, with the role's environment. The error includes the command's output.
func (p *Process) RunCommand(ctx context.Context, args ...string) error {
	ctx, cancel := context.WithTimeout(ctx, startTimeout)
	defer cancel()
	return runCommand(ctx, p.Env, append(p.Args[:1:1], args...)...)
}

// EdgeKey returns the key of the fleet's edges and aggregators.
func (f *Fleet) EdgeKey() string { return f.secrets.EdgeKey }
