package redis

import (
	"cmp"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

// Run reloads the topology every maxReloadInterval, or after minReloadInterval if a reload was requested.
const (
	maxReloadInterval = 5 * time.Second
	minReloadInterval = 250 * time.Millisecond
	// These replace them after scanSlots, which costs one command for each slot.
	maxScanInterval = 5 * time.Minute
	minScanInterval = 2 * time.Second

	failureLogInterval = time.Minute
)

// topology maps each hash slot to its master. It is immutable; a reload replaces it.
type topology struct {
	nodesBySlot    [slotCount]*node
	nodesByAddress map[string]*node
}

// Run keeps the cluster topology current and sends the queued writes, until ctx ends.
func (c *Cache) Run(ctx context.Context) error {
	var nodeGoroutines sync.WaitGroup
	defer nodeGoroutines.Wait()
	defer c.replaceTopology(ctx, nil, &nodeGoroutines)
	var scanLog sync.Once
	var nextFailureLogTime time.Time
	for {
		shards, isScanned, err := c.discoverShards(ctx)
		if err == nil {
			c.replaceTopology(ctx, shards, &nodeGoroutines)
			nextFailureLogTime = time.Time{}
		} else {
			c.requestReload()
			if time.Now().After(nextFailureLogTime) && ctx.Err() == nil {
				c.logDiscoveryFailure(ctx, err)
				nextFailureLogTime = time.Now().Add(failureLogInterval)
			}
		}
		minInterval, maxInterval := minReloadInterval, maxReloadInterval
		if isScanned {
			scanLog.Do(func() { c.log.Info("Redis rejects CLUSTER SHARDS; discovering its masters from MOVED replies") })
			minInterval, maxInterval = minScanInterval, maxScanInterval
		}
		if !waitForSignal(ctx, nil, minInterval) || !waitForSignal(ctx, c.reloadRequested, maxInterval) {
			return nil
		}
	}
}

// logDiscoveryFailure logs a rejected login or command as an error, because it persists until an operator corrects it.
func (c *Cache) logDiscoveryFailure(ctx context.Context, err error) {
	level := slog.LevelWarn
	if isCommandRejected(err) || redis.IsAuthError(err) {
		level = slog.LevelError
	}
	c.log.Log(ctx, level, "waiting for Redis", "error", err)
}

func (c *Cache) requestReload() { sendSignal(c.reloadRequested) }

// discoverShards queries the masters that are up, and then the configured addresses, until one responds.
// Map iteration is in random order, so one node with an outdated view is not queried every time.
func (c *Cache) discoverShards(ctx context.Context) (shards []shard, isScanned bool, err error) {
	for _, n := range c.topology.Load().nodesByAddress {
		if !n.isDown.Load() {
			if shards, isScanned, err = fetchShards(ctx, n.client, c.keyPrefix); err == nil {
				return shards, isScanned, nil
			}
		}
	}
	for _, address := range c.cfg.Addresses {
		client := c.newClient(address)
		shards, isScanned, err = fetchShards(ctx, client, c.keyPrefix)
		_ = client.Close()
		if err == nil {
			break
		}
	}
	return shards, isScanned, err
}

// replaceTopology starts a goroutine for each new master, and stops those of the masters that are no longer in shards.
func (c *Cache) replaceTopology(ctx context.Context, shards []shard, nodeGoroutines *sync.WaitGroup) {
	previous, next := c.topology.Load(), &topology{nodesByAddress: map[string]*node{}}
	for _, shard := range shards {
		address := shard.masterAddress
		n := cmp.Or(next.nodesByAddress[address], previous.nodesByAddress[address])
		if n == nil {
			n = newNode(c, address)
			nodeGoroutines.Go(func() { n.run(ctx) })
			c.log.Info("using a Redis node", "node", address)
		}
		next.nodesByAddress[address] = n
		for _, slots := range shard.slots {
			for slot := max(slots.Start, 0); slot <= min(slots.End, slotCount-1); slot++ {
				next.nodesBySlot[slot] = n
			}
		}
	}
	c.topology.Store(next)
	for address, n := range previous.nodesByAddress {
		if next.nodesByAddress[address] == nil {
			close(n.removed)
		}
	}
}
