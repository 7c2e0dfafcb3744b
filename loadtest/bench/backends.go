package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/gocql/gocql"
	"github.com/redis/go-redis/v9"
	"github.com/segmentio/kafka-go"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// backEnds is the Cassandra, Redis, etcd and Kafka that the fleet-* benchmarks of a run share.
type backEnds struct {
	// env has the drivers' variables, as NAME=value.
	env        []string
	pidsByKind map[string][]int
	// namespaces is parallel to runner.builds.
	namespaces []*namespace
	isWarm     bool
}

// namespace is the keyspace, topic, consumer group, Redis prefix and etcd key of one build. They all have the same name.
type namespace struct {
	name string
	// env is the configuration of the build's roles.
	env []string
	// roles allocates the ports and directories of the build's roles, and has its admin key.
	roles *fleet.Fleet
}

func getProcessKind(processName string) string {
	kind, _, _ := strings.Cut(processName, "-")
	return kind
}

// getBackEnds starts the back ends, or attaches to those of --attach, on its first call. They stay until the run ends.
func (r *runner) getBackEnds() *backEnds {
	if r.backEnds != nil {
		return r.backEnds
	}
	source := &fleet.Detached{PIDs: map[string]int{}}
	if r.Attach != "" {
		source = must(fleet.ReadDetached(r.ctx, r.Attach))
	} else {
		r.logf("  starting the back ends")
		f := r.startUntilRunEnds(fleet.Options{Cassandra: 1, Redis: 3, Etcd: true, Kafka: true, Benchmark: true})
		source.Env = f.Env()
		for _, p := range f.Processes() {
			source.PIDs[p.Name] = p.PID()
		}
	}
	b := &backEnds{pidsByKind: map[string][]int{}}
	for _, kind := range []string{"cassandra", "redis", "kafka", "etcd"} {
		for _, variable := range source.Env {
			if strings.HasPrefix(variable, "SHORTFLEET_"+strings.ToUpper(kind)+"_") {
				b.env = append(b.env, variable)
			}
		}
		for name, pid := range source.PIDs {
			if getProcessKind(name) == kind {
				b.pidsByKind[kind] = append(b.pidsByKind[kind], pid)
			}
		}
		if len(b.pidsByKind[kind]) == 0 {
			abortf("--attach is %s, where no %s is running", r.Attach, kind)
		}
	}
	if findEnvValue(b.env, "SHORTFLEET_CASSANDRA_PASSWORD") != "" {
		abortf("--attach is %s, whose fleet was started with --secure; start one without it", r.Attach)
	}
	for _, build := range r.builds {
		b.namespaces = append(b.namespaces, r.createNamespace(b, build))
	}
	r.backEnds = b
	return b
}

func (r *runner) startUntilRunEnds(options fleet.Options) *fleet.Fleet {
	f := must(fleet.Start(r.ctx, options))
	r.finalCleanups = append(r.finalCleanups, f.Close)
	return f
}

// createNamespace runs the build's own migrate command.
func (r *runner) createNamespace(b *backEnds, build build) *namespace {
	name := "bench_" + strings.ToLower(rand.Text()[:8])
	if r.Attach != "" {
		r.finalCleanups = append(r.finalCleanups, func() error { return b.deleteNamespace(context.WithoutCancel(r.ctx), name) })
	}
	roles := r.startUntilRunEnds(fleet.Options{Binary: build.binary})
	env := slices.Concat(roles.Env(), b.env, []string{
		"SHORTFLEET_CASSANDRA_KEYSPACE=" + name, "SHORTFLEET_KAFKA_TOPIC=" + name, "SHORTFLEET_KAFKA_GROUP=" + name,
		"SHORTFLEET_REDIS_PREFIX=" + name + ":", "SHORTFLEET_ETCD_KEY=/" + name, "SHORTFLEET_DRAIN=0s",
	})
	// A build without the command needs no edge key.
	if strings.Contains(r.readCommandOutput(nil, build.binary, "--help"), "edge-key") {
		env = append(env, "SHORTFLEET_EDGE_KEY="+r.readCommandOutput(env, build.binary, "edge-key"))
	}
	r.readCommandOutput(env, build.binary, "migrate", "--cassandra-replication", "1", "--kafka-replication", "1")
	return &namespace{name: name, env: env, roles: roles}
}

func findEnvValue(env []string, name string) string {
	for _, variable := range env {
		if value, isFound := strings.CutPrefix(variable, name+"="); isFound {
			return value
		}
	}
	return ""
}

func (b *backEnds) listAddresses(kind string) []string {
	return strings.Split(findEnvValue(b.env, "SHORTFLEET_"+strings.ToUpper(kind)+"_ADDRESSES"), ",")
}

// deleteNamespace frees the disk and the memory of attached back ends, so that a later run is not slower.
func (b *backEnds) deleteNamespace(ctx context.Context, name string) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	transport := new(kafka.Transport)
	defer transport.CloseIdleConnections()
	client := kafka.Client{Addr: kafka.TCP(b.listAddresses("kafka")...), Transport: transport}
	_, err := client.DeleteTopics(ctx, &kafka.DeleteTopicsRequest{Topics: []string{name}})
	for _, address := range b.listAddresses("redis") {
		err = errors.Join(err, deleteRedisKeys(ctx, address, name+":*"))
	}
	session, sessionErr := newCassandraSession(b.listAddresses("cassandra"), "")
	if sessionErr != nil {
		return errors.Join(err, sessionErr)
	}
	defer session.Close()
	return errors.Join(err, session.Query("DROP KEYSPACE IF EXISTS "+name).WithContext(ctx).Exec())
}

// deleteRedisKeys deletes the keys that match pattern from the node at address, unless it is a replica.
func deleteRedisKeys(ctx context.Context, address, pattern string) error {
	client := redis.NewClient(&redis.Options{Addr: address})
	defer client.Close()
	if info, err := client.Info(ctx, "replication").Result(); err != nil || !strings.Contains(info, "role:master") {
		return err
	}
	for cursor := uint64(0); ; {
		keys, nextCursor, err := client.Scan(ctx, cursor, pattern, 10_000).Result()
		if err != nil {
			return err
		}
		pipeline := client.Pipeline()
		for _, key := range keys {
			pipeline.Del(ctx, key)
		}
		if _, err := pipeline.Exec(ctx); err != nil || nextCursor == 0 {
			return err
		}
		cursor = nextCursor
	}
}

func newCassandraSession(addresses []string, keyspace string) (*gocql.Session, error) {
	cluster := gocql.NewCluster(addresses...)
	cluster.Keyspace, cluster.Consistency, cluster.ProtoVersion, cluster.Timeout = keyspace, gocql.LocalQuorum, 4, time.Minute
	return cluster.CreateSession()
}

func (r *runner) openCassandraSession(addresses []string, keyspace string) *gocql.Session {
	session := must(newCassandraSession(addresses, keyspace))
	r.cleanups = append(r.cleanups, session.Close)
	return session
}

// startFleetDeployments starts an edge, a writer and an aggregator of each build, which stop when the benchmark ends.
// The first call also warms the JVMs.
func (r *runner) startFleetDeployments() (deployments []*deployment) {
	setCPUAffinity(os.Getpid(), bothCores)
	b := r.getBackEnds()
	for i, namespace := range b.namespaces {
		startRole := func(role fleet.Role) *fleet.Process {
			p := must(namespace.roles.AddRoleWithEnv(role, slices.Clone(namespace.env)))
			r.cleanups = append(r.cleanups, func() {
				if r.hasFailed {
					printLogTail(r.builds[i].name, p)
				}
				// A killed aggregator would keep its partitions from the next one until its session timeout.
				_ = p.Stop(r.ctx)
			})
			panicOnError(p.Start(r.ctx))
			return p
		}
		deployments = append(deployments, &deployment{
			build: r.builds[i], backEnds: b, namespace: namespace, edge: startRole(fleet.Redirector),
			api: apiServer{startRole(fleet.Writer), namespace.roles.Key}, aggregator: startRole(fleet.Aggregator),
		})
	}
	for _, d := range deployments {
		r.waitForBacklog(d)
	}
	if !b.isWarm && r.WarmUp > 0 {
		r.logf("  warming the JVMs")
		for _, d := range deployments {
			r.waitUntilBatchesSucceed(d)
			r.runCampaign(d, r.scaleLinkCount(r.WarmUp))
			// This resets the edge's counters, which verifyRedirectCount compares with the load generator's.
			r.restartProcess(d.edge)
		}
		b.isWarm = true
	}
	return deployments
}

// waitForBacklog waits until the aggregator has stored the clicks that an earlier benchmark left in Kafka,
// which would otherwise be added to the counts of this one.
func (r *runner) waitForBacklog(d *deployment) {
	r.waitForAssignment(d)
	waitUntilIdle(d.aggregator.PID())
	// An aggregator flushes before it exits.
	r.restartProcess(d.aggregator)
	r.waitForAssignment(d)
}

// waitUntilBatchesSucceed retries a few concurrent batches, because a Cassandra that has just started may exceed the writer's timeout.
func (r *runner) waitUntilBatchesSucceed(d *deployment) {
	deadline := time.Now().Add(time.Minute)
	r.runConcurrently(2*batchConnectionCount, batchConnectionCount, func(int) error {
		for ; ; time.Sleep(pollInterval) {
			err := sendRequest("POST", d.api.URL+"/api/v1/links/batch", d.api.adminKey, buildBatchBody(0), 200, newStatusVerifier(http.StatusCreated, batchSize))
			if err == nil || time.Now().After(deadline) || r.ctx.Err() != nil {
				return err
			}
		}
	})
}

// printLogTail prints the last lines that p has logged, because its directory is removed when the run ends.
func printLogTail(buildName string, p *fleet.Process) {
	const maxLineCount = 5
	if text, err := os.ReadFile(p.Log); err == nil {
		lines := strings.Split(strings.TrimSpace(string(text)), "\n")
		fmt.Fprintf(os.Stderr, "The log of the %s %s ends:\n%s\n", buildName, p.Name, strings.Join(lines[max(0, len(lines)-maxLineCount):], "\n"))
	}
}
