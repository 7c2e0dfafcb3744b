package fleet

import (
	"context"
	"errors"
	"slices"
)

// Role is a subcommand of shortfleet that serves.
type Role string

// The roles of a fleet.
const (
	Redirector Role = "redirector"
	Writer     Role = "writer"
	Aggregator Role = "aggregator"

	serve Role = "serve"
)

var errNoBackEnds = errors.New("roles need all four back ends")

// AddRole adds a process of a role, which the caller starts.
// Unless Start started roles, call Migrate first.
func (f *Fleet) AddRole(role Role, flags ...string) (*Process, error) {
	if !f.options.hasAllBackEnds() {
		return nil, errNoBackEnds
	}
	p, err := f.addRole(role, flags)
	if err != nil {
		return nil, err
	}
	p.Env = f.buildRoleEnv()
	return p, nil
}

// StartServe starts `shortfleet serve`, with a store of its own in Data and the fleet's Key.
func (f *Fleet) StartServe(ctx context.Context, flags ...string) (*Process, error) {
	p, err := f.addRole(serve, flags)
	if err != nil {
		return nil, err
	}
	p.Env = append([]string{formatEnvVariable("admin-key", f.Key), formatEnvVariable("data", p.Data)}, f.options.Env...)
	return p, f.startAll(ctx, p)
}

// Migrate runs `shortfleet migrate`.
func (f *Fleet) Migrate(ctx context.Context) error {
	if !f.options.hasAllBackEnds() {
		return errNoBackEnds
	}
	binary, err := f.getBinary()
	if err != nil {
		return err
	}
	return f.runMigration(ctx, binary, f.buildRoleEnv())
}

func (f *Fleet) startRoles(ctx context.Context) error {
	for _, kind := range []struct {
		role  Role
		count int
		list  *[]*Process
	}{
		{Redirector, f.options.Redirectors, &f.Redirectors},
		{Writer, f.options.Writers, &f.Writers},
		{Aggregator, f.options.Aggregators, &f.Aggregators},
	} {
		for range kind.count {
			p, err := f.addRole(kind.role, nil)
			if err != nil {
				return err
			}
			*kind.list = append(*kind.list, p)
		}
	}
	if err := f.Migrate(ctx); err != nil {
		return err
	}
	f.logProgress("the keyspace and the topic are created")
	roles := slices.Concat(f.Redirectors, f.Writers, f.Aggregators)
	for _, p := range roles {
		p.Env = f.buildRoleEnv()
	}
	return f.startAll(ctx, roles...)
}

func (f *Fleet) buildRoleEnv() []string { return append(f.Env(), f.options.Env...) }

// getBaseURL is that of the first edge. A fleet with no edge still needs one for its writers.
func (f *Fleet) getBaseURL() string {
	for _, p := range f.Processes() {
		if p.kind == string(Redirector) {
			return p.URL
		}
	}
	return "http://" + f.ports.reservation.Addr().String()
}

func (f *Fleet) addRole(role Role, flags []string) (*Process, error) {
	binary, err := f.getBinary()
	if err != nil {
		return nil, err
	}
	port, opsPort, err := f.ports.allocatePair()
	if err != nil {
		return nil, err
	}
	p, ops := f.addProcess(string(role)), joinHostPort(loopback, opsPort)
	p.Args, p.OpsURL = []string{binary, string(role), "--ops-listen", ops}, "http://"+ops
	if role != Aggregator {
		p.Address = joinHostPort(loopback, port)
		p.Args, p.URL = append(p.Args, "--listen", p.Address), "http://"+p.Address
	}
	p.Args = slices.Concat(p.Args, f.options.Flags[role], flags)
	p.isReady = func(ctx context.Context, _ string) bool {
		_, err := p.getOpsPage(ctx, "/readyz")
		return err == nil
	}
	return p, nil
}
