package cassandra

import (
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/gocql/gocql"

	"github.com/shortfleet/shortfleet/pkg/platform/flagtypes"
)

// Config is the connection configuration.
type Config struct {
	Addresses  []string         `name:"addresses" default:"127.0.0.1:9042" placeholder:"HOST:PORT" help:"Cassandra seed nodes, from which the others are discovered."`
	Keyspace   string           `name:"keyspace" default:"shortfleet" placeholder:"NAME" help:"Keyspace that holds the tables."`
	Datacenter string           `name:"datacenter" default:"datacenter1" placeholder:"NAME" help:"Cassandra data center to use."`
	Username   string           `name:"username" placeholder:"NAME" help:"Cassandra role to log in as."`
	Password   flagtypes.Secret `name:"password" placeholder:"SECRET" help:"Password of that role, or @FILE."`
	Timeout    time.Duration    `name:"timeout" default:"3s" placeholder:"DURATION" help:"Timeout of one request to a Cassandra node."`
	TLS        flagtypes.TLS    `embed:""`
}

// newClusterConfig returns the configuration of one session, without a keyspace.
func (c Config) newClusterConfig(log *slog.Logger) (*gocql.ClusterConfig, error) {
	if c.Timeout <= 0 {
		return nil, fmt.Errorf("--cassandra-timeout is %v; it must be positive", c.Timeout)
	}
	tlsConfig, err := c.TLS.LoadConfig()
	if err != nil {
		return nil, err
	}
	cluster := gocql.NewCluster(c.Addresses...)
	cluster.ProtoVersion, cluster.CQLVersion = 4, cqlVersion
	cluster.Consistency, cluster.SerialConsistency = gocql.LocalQuorum, gocql.LocalSerial
	cluster.Timeout, cluster.ConnectTimeout = c.Timeout, c.Timeout
	// Puts have explicit write timestamps, and compare-and-swaps use the time of the Paxos ballot.
	cluster.DefaultTimestamp = false
	// Write coalescing would make a single read wait for a timer. Puts share batch statements instead.
	cluster.WriteCoalesceWaitTime = 0
	// gocql waits 10 s after a node's UP event, so polling reconnects sooner.
	cluster.ReconnectInterval = time.Second
	cluster.ReconnectionPolicy = &gocql.ConstantReconnectionPolicy{MaxRetries: 1}
	// gocql logs every failed dial. Callers already get an error for each failed request.
	cluster.Logger = slog.NewLogLogger(log.Handler(), slog.LevelDebug)
	cluster.Authenticator = authenticator{gocql.PasswordAuthenticator{Username: c.Username, Password: string(c.Password)}}
	if tlsConfig != nil {
		cluster.SslOpts = &gocql.SslOptions{Config: tlsConfig, EnableHostVerification: true}
	}
	return cluster, nil
}

// createSession connects to cluster, and returns early if ctx ends. gocql itself supports only timeouts.
func createSession(ctx context.Context, cluster *gocql.ClusterConfig) (*gocql.Session, error) {
	type connectResult struct {
		session *gocql.Session
		err     error
	}
	done := make(chan connectResult)
	go func() {
		session, err := cluster.CreateSession()
		select {
		case done <- connectResult{session, err}:
		case <-ctx.Done():
			if err == nil {
				session.Close()
			}
		}
	}()
	var result connectResult
	select {
	case result = <-done:
	case <-ctx.Done():
		result.err = ctx.Err()
	}
	if result.err != nil {
		return nil, fmt.Errorf("connect to %s: %w", strings.Join(cluster.Hosts, ","), result.err)
	}
	return result.session, nil
}
