package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/analytics/useragent"
	"github.com/shortfleet/shortfleet/pkg/analytics/visitor"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/security/password"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/services/aggregator"
	"github.com/shortfleet/shortfleet/services/redirector"
)

// sharedComponents holds the components that the services of one process share. The same code wires them for serve and for a fleet.
type sharedComponents struct {
	*process
	tables      table.Driver
	store       *store.Store
	remoteCache linkcache.RemoteCache
	listeners   *changefeed.Listeners
	changeFeed  changefeed.Status
	metadata    *metadata.Replica
	userAgents  *useragent.Classifier
	passwords   *password.Hasher
}

// topology says whether other processes share the tables.
type topology int

const (
	singleProcess topology = iota
	fleetMember
)

// openSharedComponents opens the store. Only a fleetMember writes the change feed, because nothing would read it otherwise.
func openSharedComponents(ctx context.Context, p *process, tables table.Driver, topology topology) (c *sharedComponents, err error) {
	c = &sharedComponents{
		process: p, tables: tables, remoteCache: linkcache.NoRemoteCache{}, listeners: new(changefeed.Listeners), changeFeed: changefeed.NoPeers{},
		userAgents: useragent.New(), passwords: password.New(),
	}
	var publisher changefeed.Publisher = changefeed.NewLocalPublisher(c.listeners)
	if topology == fleetMember {
		publisher = changefeed.NewFeedPublisher(tables, p.clock, c.listeners)
	}
	c.store, err = store.Open(ctx, tables, p.clock, changefeed.WithRateLimit(publisher))
	return c, err
}

// hasPeers reports whether the process is part of a fleet.
func (c *sharedComponents) hasPeers() bool {
	_, isSingleProcess := c.changeFeed.(changefeed.NoPeers)
	return !isSingleProcess
}

// addMetadataReplica creates the replica. It is empty until it is reloaded, or a follower has polled.
func (c *sharedComponents) addMetadataReplica(includesKeys bool) {
	c.setMetadataReplica(metadata.NewReplica(c.store, c.clock, includesKeys))
	c.metadata.LimitCapacity(c.memory.allocateShare(metadataPercent, 0))
}

func (c *sharedComponents) setMetadataReplica(replica *metadata.Replica) {
	c.metadata = replica
	c.store.ConfigureEvents(store.EventConfig{Retention: c.eventsRetention, IsEnabled: replica.AreEventsEnabled})
	c.listeners.Metadata = append(c.listeners.Metadata, c.metadata)
	c.addComponents(func(ctx context.Context) error { return c.metadata.Run(ctx, c.logger) })
}

// edgeFlags are the flags of a redirector.
type edgeFlags struct {
	Redirector     redirector.Config `embed:""`
	Visitors       visitor.Config    `embed:""`
	CacheMiB       uint32            `name:"cache-memory" placeholder:"MIB" help:"Memory for the edge's local link cache, in MiB. By default, a share of --memory."`
	ClickBufferMiB uint32            `name:"click-buffer" placeholder:"MIB" help:"Memory for clicks that wait to be sent, in MiB. Beyond it they are dropped and counted. By default, a share of --memory."`
}

func (f edgeFlags) wireRedirector(c *sharedComponents, sink clickstream.Sink, partitionCount int) (*redirector.Redirector, error) {
	if f.Redirector.MissBudget < 0 || partitionCount < 1 {
		return nil, errors.New("--kafka-partitions must be at least 1, and --miss-budget at least 0")
	}
	for flag, target := range map[string]*string{"--home-url": &f.Redirector.HomeURL, "--gone-url": &f.Redirector.GoneURL} {
		if *target == "" {
			continue
		}
		var err error
		if *target, err = link.ParseTarget(*target, nil); err != nil {
			return nil, fmt.Errorf("%s %w", flag, err)
		}
	}
	visitors, err := visitor.New(f.Visitors)
	if err != nil {
		return nil, err
	}
	links := linkcache.New(uint64(c.memory.allocateShare(c.memory.shares.linkCache, f.CacheMiB)), linkcache.Dependencies{
		Store: c.store, Remote: c.remoteCache, ChangeFeed: c.changeFeed, Clock: c.clock, Logger: c.logger,
	})
	c.listeners.Links = append(c.listeners.Links, links)
	recorder := clickstream.NewRecorder(clickstream.Config{
		PartitionCount: partitionCount, BufferBytes: c.memory.allocateShare(c.memory.shares.clickBuffer, f.ClickBufferMiB),
		LookupCountry: visitors.LookupCountry, GetTimeZone: c.metadata.GetTimeZone, GetVisitorKey: c.store.GetVisitorKey, Clock: c.clock, Store: c.store,
	}, sink, c.logger, c.metrics)
	c.addComponents(recorder.Run)
	return redirector.New(f.Redirector, redirector.Dependencies{
		Links: links, Metadata: c.metadata, ChangeFeed: c.changeFeed, Clock: c.clock, Store: c.store, Clicks: recorder,
		Visitors: visitors, UserAgents: c.userAgents, Passwords: c.passwords, Logger: c.logger, Metrics: c.metrics,
	}), nil
}

// aggregatorFlags are the flags of an aggregator.
type aggregatorFlags struct {
	RetentionDays int    `name:"stats-retention" default:"400" placeholder:"DAYS" help:"Days that daily statistics are kept. Lifetime totals stay."`
	RollupMiB     uint32 `name:"rollup-memory" placeholder:"MIB" help:"Memory for the rollups that are being updated, in MiB. By default, a share of --memory."`
}

func (f aggregatorFlags) wireAggregator(c *sharedComponents, source clickstream.Source) error {
	if f.RetentionDays < 1 {
		return fmt.Errorf("--stats-retention is %d; the minimum is 1", f.RetentionDays)
	}
	cfg := aggregator.Config{RetentionDays: f.RetentionDays, MemoryMiB: int(c.memory.allocateShare(c.memory.shares.rollups, f.RollupMiB) >> 20)}
	cfg.CanAddPartitions = c.hasPeers()
	c.addComponents(aggregator.New(cfg, source, c.store, c.clock, c.userAgents, c.logger, c.metrics).Run)
	return nil
}

// parseBaseURL returns the scheme and host in normalized form.
func parseBaseURL(input string) (string, error) {
	target, err := link.ParseTarget(input, nil)
	if parsed, _ := url.Parse(target); err != nil || parsed == nil || !strings.HasPrefix(parsed.Scheme, "http") || target != parsed.Scheme+"://"+parsed.Host+"/" {
		return "", errors.New("--base-url must be a scheme and a host with no path, such as https://go.example.com")
	}
	return strings.TrimSuffix(target, "/"), nil
}
