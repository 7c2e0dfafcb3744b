package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream/kafka"
	"github.com/shortfleet/shortfleet/pkg/platform/flagtypes"
	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange/etcd"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache/redis"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
	"github.com/shortfleet/shortfleet/services/writer"
)

// roleFlags are the flags of every role of a fleet.
type roleFlags struct {
	Cassandra cassandra.Config `embed:"" prefix:"cassandra-" group:"Cassandra"`
	Process   processFlags     `embed:""`
}

// openStore waits for Cassandra, the only back end that every role needs in order to start.
func (f roleFlags) openStore(ctx context.Context, p *process) (c *sharedComponents, storeID string, err error) {
	// An unreadable file is a configuration error, so report it instead of retrying.
	if _, err := f.Cassandra.TLS.LoadConfig(); err != nil {
		return nil, "", fmt.Errorf("TLS for Cassandra: %w", err)
	}
	if err := p.serveOps(ctx, f.Process.OpsListen); err != nil {
		return nil, "", err
	}
	err = retryUntilAvailable(ctx, p.logger, "Cassandra", func(ctx context.Context) error {
		tables, err := cassandra.Open(ctx, f.Cassandra, p.logger)
		if err != nil {
			return err
		}
		if c, err = openSharedComponents(ctx, p, tables, fleetMember); err != nil {
			return errors.Join(err, tables.Close())
		}
		if storeID, err = c.store.GetOrCreateID(ctx); err != nil {
			return errors.Join(err, tables.Close())
		}
		p.addCloser(tables.Close)
		p.logger.Info("opened the store", "store_id", storeID)
		return nil
	})
	return c, storeID, err
}

// httpRole is the core of a role that serves HTTP.
type httpRole struct {
	*sharedComponents
	follower *changefeed.Follower
	storeID  string
}

// httpRoleFlags are the flags of the two roles that serve HTTP.
type httpRoleFlags struct {
	Port  portFlags     `embed:""`
	Drain time.Duration `default:"3s" placeholder:"DURATION" help:"How long to keep serving, while reporting not ready, after SIGTERM."`
	Role  roleFlags     `embed:""`
	Redis redis.Config  `embed:"" prefix:"redis-" group:"Redis"`
}

func (f httpRoleFlags) openHTTPRole(ctx context.Context, p *process, includesKeys bool) (*httpRole, error) {
	if err := f.Redis.Validate(); err != nil {
		return nil, err
	}
	c, storeID, err := f.Role.openStore(ctx, p)
	if err != nil {
		return nil, err
	}
	f.Redis.WriteQueueBytes = p.memory.allocateShare(p.memory.shares.driverBuffers, 0)
	remoteCache, err := redis.New(f.Redis, storeID, p.logger, p.metrics)
	if err != nil {
		return nil, err
	}
	p.addComponents(remoteCache.Run)
	c.addMetadataReplica(includesKeys)
	follower := changefeed.NewFollower(c.tables, p.clock, c.listeners, p.logger)
	follower.RegisterMetrics(p.metrics)
	p.addComponents(follower.Run)
	c.remoteCache, c.changeFeed = remoteCache, follower
	return &httpRole{c, follower, storeID}, nil
}

// startServer opens the port only once every back end is available, so that until then a load balancer tries another process.
func (f httpRoleFlags) startServer(ctx context.Context, c *httpRole, handler httpserver.Handler) error {
	if err := retryUntilAvailable(ctx, c.logger, "Cassandra", c.follower.PollFeed); err != nil {
		return err
	}
	port, err := f.Port.openPort(ctx, c.process, f.Drain)
	if err == nil {
		port.addServer(c.process, handler)
	}
	return err
}

type redirectorCommand struct {
	Front httpRoleFlags `embed:""`
	Key   edgeKeyFlag   `embed:""`
	Edge  edgeFlags     `embed:""`
	Kafka kafka.Config  `embed:"" prefix:"kafka-" group:"Kafka"`
}

func (cmd *redirectorCommand) Run(ctx context.Context) error {
	return cmd.Front.Role.Process.runProcess(ctx, getRedirectorMemoryShares(), func(p *process) error {
		if err := errors.Join(cmd.Key.validateFormat(), cmd.Kafka.Validate()); err != nil {
			return err
		}
		c, err := cmd.Front.openHTTPRole(ctx, p, false)
		if err != nil {
			return err
		}
		if err := cmd.Key.applyEdgeKey(ctx, c.sharedComponents); err != nil {
			return err
		}
		if err := kafka.CheckTopic(ctx, cmd.Kafka, p.logger); err != nil {
			return err
		}
		sink, err := kafka.NewSink(cmd.Kafka, c.storeID, p.logger)
		if err != nil {
			return err
		}
		p.addCloser(sink.Close)
		edge, err := cmd.Edge.wireRedirector(c.sharedComponents, sink, cmd.Kafka.Partitions)
		if err != nil {
			return err
		}
		if cmd.Edge.Visitors.HasCountrySource() {
			if err := c.advertiseCountrySource(ctx); err != nil {
				return err
			}
		}
		return cmd.Front.startServer(ctx, c, edge)
	})
}

type writerCommand struct {
	BaseURL  string           `name:"base-url" required:"" placeholder:"URL" help:"The scheme and host of short URLs, such as https://go.example.com."`
	AdminKey flagtypes.Secret `required:"" placeholder:"SECRET" help:"The operator's API key, or @FILE. At least 16 characters."`
	Key      codeKeyFlag      `embed:""`
	Front    httpRoleFlags    `embed:""`
	API      apiFlags         `embed:""`
	Etcd     etcd.Config      `embed:"" prefix:"etcd-" group:"etcd"`

	AllowPeriodicSync bool `name:"cassandra-allow-periodic-sync" group:"Cassandra" help:"Start without checking commitlog_sync. If it is periodic, a power failure can lose acknowledged links."`
}

// checkDurability returns an error if Cassandra would acknowledge a write that is not on disk.
func (cmd *writerCommand) checkDurability(ctx context.Context, p *process) error {
	if cmd.AllowPeriodicSync {
		return nil
	}
	err := retryUntilAvailable(ctx, p.logger, "Cassandra", func(ctx context.Context) error {
		return cassandra.CheckCommitLogSync(ctx, cmd.Front.Role.Cassandra, p.logger)
	})
	if errors.Is(err, cassandra.ErrPeriodicSync) {
		return fmt.Errorf("%w, so a power failure can lose acknowledged links: "+
			"set it to batch or group in cassandra.yaml, or pass --cassandra-allow-periodic-sync", err)
	}
	return err
}

func (cmd *writerCommand) Run(ctx context.Context) error {
	baseURL, urlErr := parseBaseURL(cmd.BaseURL)
	coder, keyErr := shortcode.New(string(cmd.Key.CodeKey))
	if err := errors.Join(urlErr, keyErr); err != nil {
		return err
	}
	return cmd.Front.Role.Process.runProcess(ctx, getWriterMemoryShares(), func(p *process) error {
		counter, err := etcd.New(cmd.Etcd)
		if err != nil {
			return err
		}
		p.addCloser(counter.Close)
		c, err := cmd.Front.openHTTPRole(ctx, p, true)
		if err != nil {
			return err
		}
		config := writer.Config{BaseURL: baseURL, AdminKey: string(cmd.AdminKey), HasCountrySource: c.store.HasCountrySource}
		rotator := c.store.NewKeyRotator(func(ctx context.Context) (int, error) {
			return cassandra.CountFormat1Clients(ctx, cmd.Front.Role.Cassandra, p.logger)
		}, p.logger)
		api, err := cmd.API.wireWriter(c.sharedComponents, config, coder, rotator, counter)
		if err != nil {
			return err
		}
		if err := cmd.checkDurability(ctx, p); err != nil {
			return err
		}
		if err := retryUntilAvailable(ctx, p.logger, "Cassandra", func(ctx context.Context) error { return c.store.SetCodeKey(ctx, coder) }); err != nil {
			return err
		}
		if err := retryUntilAvailable(ctx, p.logger, "Cassandra", api.RegisterDefaultHost); err != nil {
			return err
		}
		if err := retryUntilAvailable(ctx, p.logger, "etcd", counter.Ping); err != nil {
			return err
		}
		rotator.PrepareMinting(ctx)
		return cmd.Front.startServer(ctx, c, api)
	})
}

// followWorkspaceSettings loads a replica that has only the settings of workspaces, and keeps it current.
func (c *sharedComponents) followWorkspaceSettings(ctx context.Context) error {
	c.setMetadataReplica(metadata.NewWorkspaceReplica(c.store, c.clock))
	follower := changefeed.NewFollower(c.tables, c.clock, c.listeners, c.logger)
	c.addComponents(follower.Run)
	return retryUntilAvailable(ctx, c.logger, "Cassandra", follower.PollFeed)
}

type aggregatorCommand struct {
	Key        edgeKeyFlag     `embed:""`
	Aggregator aggregatorFlags `embed:""`
	Role       roleFlags       `embed:""`
	Kafka      kafka.Config    `embed:"" prefix:"kafka-" group:"Kafka"`
}

func (cmd *aggregatorCommand) Run(ctx context.Context) error {
	return cmd.Role.Process.runProcess(ctx, getAggregatorMemoryShares(), func(p *process) error {
		if err := errors.Join(cmd.Key.validateFormat(), cmd.Kafka.Validate()); err != nil {
			return err
		}
		c, storeID, err := cmd.Role.openStore(ctx, p)
		if err != nil {
			return err
		}
		if err := cmd.Key.applyEdgeKey(ctx, c); err != nil {
			return err
		}
		if err := kafka.CheckTopic(ctx, cmd.Kafka, p.logger); err != nil {
			return err
		}
		if err := c.followWorkspaceSettings(ctx); err != nil {
			return err
		}
		cmd.Kafka.FetchBufferBytes = p.memory.allocateShare(p.memory.shares.driverBuffers, 0)
		source, err := kafka.NewSource(cmd.Kafka, storeID, p.logger)
		if err != nil {
			return err
		}
		p.addCloser(source.Close)
		return cmd.Aggregator.wireAggregator(c, source)
	})
}
