// Package fleet runs real back ends, and shortfleet's roles, as processes on loopback.
// Each fleet has a directory and ports of its own, so several can run at once.
// On Linux its processes are killed when the program that started them exits.
package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
)

// Options selects what to start. The zero value starts nothing, which is enough for Fleet.StartServe.
type Options struct {
	// Cassandra is the number of nodes. The keyspace has a replica on each, up to three.
	Cassandra int
	// PeriodicSyncNodeCount is how many of those nodes, counted from the last, use Cassandra's unsafe default commitlog_sync.
	PeriodicSyncNodeCount int
	// RemoteCassandraNodeCount is how many of those nodes, counted from the last, are in RemoteDatacenter.
	RemoteCassandraNodeCount int
	// HasMutualTLSAuthenticator makes a Secure Cassandra identify a client by its certificate, or by its password if it connects without TLS.
	HasMutualTLSAuthenticator bool
	// Redis is the number of masters: 1 for a plain server, 3 or more for a cluster.
	Redis int
	// RedisReplicas is the number of replicas of each master in a cluster.
	RedisReplicas int
	// ExtraRedisConfig is appended to each node's redis.conf.
	ExtraRedisConfig string
	Etcd, Kafka      bool

	// Roles need all four back ends.
	Redirectors, Writers, Aggregators int
	// Flags are added to the command line of a role, and Env (NAME=value) to the environment of all.
	Flags map[Role][]string
	Env   []string
	// Binary is the shortfleet program. If it is empty, one is built when it is first needed.
	Binary string

	// Secure makes every back end require a password, TLS and a client certificate.
	Secure bool
	// Benchmark gives the JVMs large heaps and the optimising compiler: slower to start, faster once warm.
	Benchmark bool

	// Dir holds a directory for each process, and replaces those of an earlier fleet.
	// If it is empty, a temporary directory is used, which Close removes.
	Dir string
	// Detach lets the processes outlive this one. StopDetached stops them.
	Detach bool
	// Progress, if set, receives a line for each step.
	Progress io.Writer
}

// DefaultOptions is the smallest fleet in which every role has a peer.
func DefaultOptions() Options {
	return Options{Cassandra: 1, Redis: 3, Etcd: true, Kafka: true, Redirectors: 2, Writers: 2, Aggregators: 2}
}

func (o Options) hasAllBackEnds() bool { return o.Cassandra > 0 && o.Redis > 0 && o.Etcd && o.Kafka }

func (o Options) hasRoles() bool { return o.Redirectors+o.Writers+o.Aggregators > 0 }

func (o Options) validate() error {
	switch {
	case min(o.Cassandra, o.Redis, o.RedisReplicas, o.Redirectors, o.Writers, o.Aggregators) < 0:
		return errors.New("a count cannot be negative")
	case o.Redis == 2 || o.Redis < 3 && o.RedisReplicas > 0:
		return errors.New("a Redis cluster needs at least three masters")
	case o.hasRoles() && !o.hasAllBackEnds():
		return errNoBackEnds
	}
	return nil
}

// Fleet is a set of running processes. A back end that was not requested is nil.
type Fleet struct {
	Dir string
	// Key is the admin key of every writer and every StartServe.
	Key string

	Cassandra []*Process
	// Redis lists the first masters, and then their replicas in the same order.
	Redis       []*Process
	Etcd, Kafka *Process
	// These are the roles that Start started.
	Redirectors, Writers, Aggregators []*Process

	options   Options
	startTime time.Time
	programs  programs
	ports     *portBlock
	lock      *os.File
	secrets   secrets
	getBinary func() (string, error)
	// cassandraPeers are the internode addresses of the Cassandra nodes.
	cassandraPeers []string

	mu        sync.Mutex
	processes []*Process
}

// Start returns once everything is ready. After an error nothing is left running.
// ctx bounds only the start.
func Start(ctx context.Context, options Options) (*Fleet, error) {
	if err := options.validate(); err != nil {
		return nil, err
	}
	f := &Fleet{Key: rand.Text() + rand.Text(), options: options, startTime: time.Now()}
	f.getBinary = sync.OnceValues(f.resolveBinary)
	if err := f.startProcesses(ctx); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Fleet) startProcesses(ctx context.Context) (err error) {
	if f.programs, err = findPrograms(ctx, f.options); err != nil {
		return err
	}
	if err := f.lockDirectory(ctx); err != nil {
		return err
	}
	if f.ports, err = reservePorts(ctx); err != nil {
		return err
	}
	if f.secrets, err = newSecrets(filepath.Join(f.Dir, "tls"), f.options); err != nil {
		return err
	}
	// Detect a missing or broken binary before the back ends start.
	if f.options.hasRoles() {
		if _, err := f.getBinary(); err != nil {
			return err
		}
	}
	group, startCtx := errgroup.WithContext(ctx)
	for _, backEnd := range []struct {
		isRequested bool
		start       func(context.Context) error
	}{
		{f.options.Cassandra > 0, f.startCassandra}, {f.options.Redis > 0, f.startRedis},
		{f.options.Etcd, f.startEtcd}, {f.options.Kafka, f.startKafka},
	} {
		if backEnd.isRequested {
			group.Go(func() error { return backEnd.start(startCtx) })
		}
	}
	if err := group.Wait(); err != nil || !f.options.hasRoles() {
		return err
	}
	return f.startRoles(ctx)
}

// Close kills every process, including suspended ones.
func (f *Fleet) Close() error {
	var errs []error
	for _, p := range slices.Backward(f.Processes()) {
		errs = append(errs, p.Kill())
	}
	if f.ports != nil {
		f.ports.releaseBlock()
	}
	if f.lock != nil {
		_ = f.lock.Close()
	}
	if f.options.Dir == "" && f.Dir != "" {
		errs = append(errs, os.RemoveAll(f.Dir))
	}
	return errors.Join(errs...)
}

// Processes lists every process that the fleet has had, back ends first.
func (f *Fleet) Processes() []*Process {
	f.mu.Lock()
	defer f.mu.Unlock()
	return slices.Clone(f.processes)
}

// addProcess names a process after its kind. Its directory is created on the first write.
func (f *Fleet) addProcess(kind string) *Process {
	f.mu.Lock()
	defer f.mu.Unlock()
	number := 1
	for _, p := range f.processes {
		if p.kind == kind {
			number++
		}
	}
	name := fmt.Sprint(kind, "-", number)
	dir := filepath.Join(f.Dir, name)
	p := &Process{Name: name, Dir: dir, Data: filepath.Join(dir, "data"), Log: filepath.Join(dir, "log"), kind: kind, isDetached: f.options.Detach}
	f.processes = append(f.processes, p)
	return p
}

func (f *Fleet) startAll(ctx context.Context, processes ...*Process) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, p := range processes {
		group.Go(func() error {
			err := p.Start(ctx)
			if err == nil {
				f.logProgress("%s is up at %s", p.Name, cmp.Or(p.URL, p.OpsURL, p.Address))
			}
			return err
		})
	}
	return group.Wait()
}

func (f *Fleet) logProgress(format string, args ...any) {
	if f.options.Progress == nil {
		return
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	_, _ = fmt.Fprintf(f.options.Progress, "%5.1fs  %s\n", time.Since(f.startTime).Seconds(), fmt.Sprintf(format, args...))
}
