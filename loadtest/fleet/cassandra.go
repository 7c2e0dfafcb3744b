package fleet

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log"
	"math"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gocql/gocql"
)

// RemoteDatacenter is the data center of the nodes that Options.RemoteCassandraNodeCount selects.
const RemoteDatacenter = "datacenter2"

func listCassandraArtifacts() artifactSet {
	return artifactSet{{"org.apache.cassandra", "cassandra-all", "5.0.9"}}
}

// Replication is the number of replicas that the fleet's keyspace has.
func (o Options) Replication() int { return min(o.Cassandra-o.RemoteCassandraNodeCount, 3) }

func getNodeHost(i int) string { return fmt.Sprint("127.0.0.", i+1) }

// startCassandra gives each node its own address and the same ports, because drivers identify nodes by address.
func (f *Fleet) startCassandra(ctx context.Context) error {
	if err := f.downloadArtifacts(ctx, listCassandraArtifacts()); err != nil {
		return err
	}
	node, err := f.addServer("cassandra")
	if err != nil {
		return err
	}
	hosts, seeds := make([]string, f.options.Cassandra), make([]string, f.options.Cassandra)
	for i := range hosts {
		hosts[i] = getNodeHost(i)
		seeds[i] = joinHostPort(hosts[i], node.PeerPort)
	}
	node.Seeds, node.Token = strings.Join(seeds, ","), math.MinInt64+1
	for i, host := range hosts {
		if i > 0 {
			node.Process = f.addProcess("cassandra")
			node.Token += int64(math.MaxUint64 / uint64(len(hosts)))
		}
		node.Host, node.Address, node.isReady = host, joinHostPort(host, node.Port), matchLogText("Startup complete")
		node.HasPeriodicSync = i >= len(hosts)-f.options.PeriodicSyncNodeCount
		node.Datacenter = "datacenter1"
		if i >= len(hosts)-f.options.RemoteCassandraNodeCount {
			node.Datacenter = RemoteDatacenter
		}
		if node.Args, err = f.buildCassandraArgs(node); err != nil {
			return err
		}
		f.Cassandra = append(f.Cassandra, node.Process)
	}
	if err := f.startAll(ctx, f.Cassandra...); err != nil {
		return err
	}
	f.cassandraPeers = seeds
	if err := f.WaitForRing(ctx); err != nil {
		return err
	}
	return f.addCassandraUser(ctx)
}

// WaitForRing waits until every Cassandra node has discovered its peers since it was started,
// which happens some time after it first accepts clients.
func (f *Fleet) WaitForRing(ctx context.Context) error {
	for i, node := range f.Cassandra {
		for _, peer := range slices.Delete(slices.Clone(f.cassandraPeers), i, i+1) {
			if err := node.waitUntil(ctx, matchLogText(peer+" is now UP")); err != nil {
				return err
			}
		}
		err := f.retryOnCassandra(ctx, node, func(session *gocql.Session) error {
			var peerCount int
			err := session.Query("SELECT count(tokens) FROM system.peers").WithContext(ctx).Scan(&peerCount)
			if err == nil && peerCount < len(f.cassandraPeers)-1 {
				return fmt.Errorf("the node has the tokens of %d peers, expected %d", peerCount, len(f.cassandraPeers)-1)
			}
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Fleet) addCassandraUser(ctx context.Context) error {
	if !f.options.Secure {
		return nil
	}
	return f.retryOnCassandra(ctx, f.Cassandra[0], func(session *gocql.Session) error {
		err := session.Query(fmt.Sprintf("CREATE ROLE IF NOT EXISTS %s WITH PASSWORD = '%s' AND LOGIN = true",
			f.secrets.User, f.secrets.Password)).WithContext(ctx).Exec()
		if err != nil || !f.options.HasMutualTLSAuthenticator {
			return err
		}
		return session.Query(fmt.Sprintf("ADD IDENTITY IF NOT EXISTS '%s' TO ROLE '%s'", getClientIdentity(), f.secrets.User)).WithContext(ctx).Exec()
	})
}

func (f *Fleet) buildCassandraArgs(node templateData) ([]string, error) {
	config, err := renderTemplate(node.Dir, "cassandra.yaml", node)
	if err != nil {
		return nil, err
	}
	logging, err := renderTemplate(node.Dir, "logback.xml", nil)
	if err != nil {
		return nil, err
	}
	topology, err := renderTemplate(node.Dir, "cassandra-rackdc.properties", node)
	if err != nil {
		return nil, err
	}
	agents, _ := filepath.Glob(filepath.Join(listCassandraArtifacts().getDirectory(), "jamm-*.jar"))
	if len(agents) != 1 {
		return nil, fmt.Errorf("%s has no single jamm agent; remove the directory to download it again", listCassandraArtifacts().getDirectory())
	}
	args := append(f.buildJavaCommand(f.programs.cassandraJava, listCassandraArtifacts(), "2g"),
		"-javaagent:"+agents[0], "-Dcassandra-foreground=yes", "-Dlogback.configurationFile="+logging,
		"-Dcassandra.config="+(&url.URL{Scheme: "file", Path: config}).String(),
		"-Dcassandra-rackdc.properties="+(&url.URL{Scheme: "file", Path: topology}).String(),
		"-Dcassandra.storagedir="+node.Data, "-Dcassandra.logdir="+node.Dir, "-Dcassandra.triggers_dir="+node.Data,
		"-Djdk.attach.allowAttachSelf=true", "-Dio.netty.tryReflectionSetAccessible=true", "-Dchronicle.analytics.disable=true",
		// The default delays and bcrypt cost are for a real network and real passwords.
		"-Dcassandra.skip_wait_for_gossip_to_settle=0", "-Dcassandra.ring_delay_ms=1000", "-Dcassandra.shutdown_announce_in_ms=0",
		// By default this follows ring_delay_ms, and a node would evict from gossip a peer that is silent for 1 s before it has tokens.
		"-Dcassandra.gossip_quarantine_delay_ms=600000",
		"-Dcassandra.superuser_setup_delay_ms=0", "-Dcassandra.auth_bcrypt_gensalt_log2_rounds=4")
	for module, packages := range map[string]string{
		"java.base": "java.io java.lang java.lang.module java.lang.ref java.lang.reflect java.math java.net java.nio " +
			"java.util java.util.concurrent java.util.concurrent.atomic sun.nio.ch jdk.internal.loader jdk.internal.math " +
			"jdk.internal.misc jdk.internal.module jdk.internal.ref jdk.internal.reflect jdk.internal.util.jar",
		"java.management":     "com.sun.jmx.remote.security",
		"java.management.rmi": "com.sun.jmx.remote.internal.rmi",
		"java.rmi":            "sun.rmi.registry sun.rmi.server sun.rmi.transport.tcp",
		"java.sql":            "java.sql",
		"jdk.management":      "com.sun.management.internal",
	} {
		for name := range strings.FieldsSeq(packages) {
			args = append(args, "--add-opens="+module+"/"+name+"=ALL-UNNAMED")
		}
	}
	return append(args, "org.apache.cassandra.service.CassandraDaemon"), nil
}

// retryOnCassandra repeats a step on one node, as the built-in superuser, until it succeeds.
func (f *Fleet) retryOnCassandra(ctx context.Context, node *Process, step func(*gocql.Session) error) error {
	tlsConfig, err := f.secrets.clientTLS().LoadConfig()
	if err != nil {
		return err
	}
	var lastErr error
	err = pollUntil(ctx, func(context.Context) (bool, error) {
		cluster := gocql.NewCluster(node.Address)
		cluster.ProtoVersion, cluster.Logger = 4, log.New(io.Discard, "", 0)
		cluster.HostFilter = gocql.WhiteListHostFilter(node.Address)
		cluster.Authenticator = gocql.PasswordAuthenticator{Username: "cassandra", Password: "cassandra", AllowedAuthenticators: []string{
			"org.apache.cassandra.auth.PasswordAuthenticator", "org.apache.cassandra.auth.MutualTlsWithPasswordFallbackAuthenticator",
		}}
		// The mutual TLS authenticator accepts a password only from a client without a certificate.
		if tlsConfig != nil && !f.options.HasMutualTLSAuthenticator {
			cluster.SslOpts = &gocql.SslOptions{Config: tlsConfig}
		}
		var session *gocql.Session
		if session, lastErr = cluster.CreateSession(); lastErr == nil {
			defer session.Close()
			lastErr = step(session)
		}
		return lastErr == nil, nil
	})
	if err != nil {
		return fmt.Errorf("set up %s: %w", node.Name, errors.Join(err, lastErr))
	}
	return nil
}
