// Package redis implements the remote link cache on a Redis Cluster or a standalone Redis server.
//
// It routes keys itself and uses one go-redis client per node, because a pipeline of go-redis's ClusterClient
// waits for its slowest node, and a timeout does not make that client reload the topology.
// With pipelines in both, this gives 1.9 times the read rate. While one of three masters is suspended,
// the p99 of successful reads is 0.4 ms, against 92 ms.
package redis

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/shortfleet/shortfleet/pkg/platform/flagtypes"
)

const (
	keyTTL = 24 * time.Hour
	// backgroundTimeout bounds the commands that no redirect waits for.
	backgroundTimeout = time.Second
)

var errNodeDown = errors.New("redis: the key's node is unreachable")

// Config is the connection configuration.
type Config struct {
	Addresses []string         `name:"addresses" default:"127.0.0.1:6379" placeholder:"HOST:PORT" help:"A standalone Redis server, or seed nodes of a cluster."`
	Prefix    string           `name:"prefix" default:"sf:" placeholder:"TEXT" help:"Prefix of every Redis key. The store's ID follows it, so fleets can share a Redis."`
	Username  string           `name:"username" placeholder:"NAME" help:"Redis user to log in as, if not the default one."`
	Password  flagtypes.Secret `name:"password" placeholder:"SECRET" help:"Password of that user, or @FILE."`
	Timeout   time.Duration    `name:"timeout" default:"100ms" placeholder:"DURATION" help:"Timeout of a Redis read, after which a redirect reads from Cassandra."`
	TLS       flagtypes.TLS    `embed:""`

	// WriteQueueBytes bounds the queued writes of all nodes together. If it is 0, a default is used.
	WriteQueueBytes int64 `kong:"-"`
}

// Validate reports invalid values and unreadable files, without connecting.
func (c Config) Validate() error {
	if len(c.Addresses) == 0 {
		return errors.New("redis: --redis-addresses is empty; at least one address is required")
	}
	if c.Timeout <= 0 {
		return fmt.Errorf("redis: --redis-timeout is %v; it must be positive", c.Timeout)
	}
	if _, err := c.TLS.LoadConfig(); err != nil {
		return fmt.Errorf("redis: %w", err)
	}
	return nil
}

// Cache implements linkcache.RemoteCache. Unless Run is running, reads fail and writes are dropped.
type Cache struct {
	cfg     Config
	options redis.Options
	log     *slog.Logger
	metrics *metrics
	// keyPrefix is cfg.Prefix, the store's ID and a colon.
	keyPrefix string

	topology atomic.Pointer[topology]
	// reloadRequested makes Run reload the topology early.
	reloadRequested chan struct{}
	// queuedBytes is the total size of the pending writes of all nodes.
	queuedBytes atomic.Int64
}

// New returns a cache whose keys are disjoint from those of any other storeID. It does not need Redis to be up.
func New(cfg Config, storeID string, log *slog.Logger, registry prometheus.Registerer) (*Cache, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	tlsConfig, err := cfg.TLS.LoadConfig()
	if err != nil {
		return nil, fmt.Errorf("redis: %w", err)
	}
	// go-redis would print every failed dial to stderr, outside the log. This package logs an outage once.
	logging.Disable()
	cfg.WriteQueueBytes = cmp.Or(cfg.WriteQueueBytes, defaultWriteQueueBytes)
	socketTimeout := max(cfg.Timeout, backgroundTimeout)
	c := &Cache{cfg: cfg, keyPrefix: cfg.Prefix + storeID + ":", log: log, metrics: newMetrics(registry), options: redis.Options{
		Username: cfg.Username, Password: string(cfg.Password), TLSConfig: tlsConfig,
		// RESP2 avoids a check for push messages around every reply.
		Protocol: 2, DisableIdentity: true,
		MaintNotificationsConfig: &maintnotifications.Config{Mode: maintnotifications.ModeDisabled},
		// A failed read falls back to Cassandra instead of being retried.
		MaxRetries: -1, DialerRetries: 1,
		DialTimeout: socketTimeout, ReadTimeout: socketTimeout, WriteTimeout: socketTimeout, ContextTimeoutEnabled: true,
		// One connection each for reads, writes and topology reloads. Probes use the same pool, so they reopen its connections.
		PoolSize: 3, PipelinePoolSize: -1,
	}}
	c.topology.Store(&topology{})
	c.reloadRequested = make(chan struct{}, 1)
	return c, nil
}

// Get implements linkcache.RemoteCache.
func (c *Cache) Get(ctx context.Context, key string) ([]byte, error) {
	key = c.keyPrefix + key
	n := c.findNode(key)
	if n == nil || n.isDown.Load() {
		c.metrics.skippedReads.Inc()
		return nil, errNodeDown
	}
	return n.getValue(ctx, key)
}

// Set implements linkcache.RemoteCache.
func (c *Cache) Set(key string, value []byte) {
	key = c.keyPrefix + key
	if n := c.findNode(key); n == nil || n.isDown.Load() || !n.enqueueWrite(key, value) {
		c.metrics.droppedWrites.Inc()
	}
}

// findNode returns the master that serves the prefixed key, or nil if none is known.
func (c *Cache) findNode(key string) *node {
	return c.topology.Load().nodesBySlot[computeHashSlot(key)]
}

func (c *Cache) newClient(address string) *redis.Client {
	options := c.options
	options.Addr = address
	return redis.NewClient(&options)
}
