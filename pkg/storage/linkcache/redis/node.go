package redis

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/shortfleet/shortfleet/pkg/platform/batcher"
)

// probeInterval is short because a single timeout marks a node as down.
const probeInterval = 100 * time.Millisecond

// node is one master, with a circuit breaker. It is down from its first failure until a probe succeeds,
// so no redirect waits to find out whether it has recovered.
type node struct {
	cache      *Cache
	address    string
	client     *redis.Client
	isDown     atomic.Bool
	markedDown chan struct{}
	removed    chan struct{}

	readBatcher *batcher.Batcher[redis.Cmder, redis.Cmder]
	writes      writeQueue
	// setCommands belongs to the goroutine of run.
	setCommands []redis.Cmder
}

func newNode(c *Cache, address string) *node {
	n := &node{cache: c, address: address, client: c.newClient(address), markedDown: make(chan struct{}, 1), removed: make(chan struct{})}
	n.readBatcher = batcher.NewSerial(maxPipelineReads, n.sendReads)
	n.writes.enqueued = make(chan struct{}, 1)
	return n
}

// runPipeline sends commands as one pipeline. If the node does not reply, it marks the node as down and returns the error.
// Otherwise each command holds its own result or error.
func (n *node) runPipeline(ctx context.Context, commands ...redis.Cmder) error {
	pipeline := n.client.Pipeline()
	_ = pipeline.BatchProcess(ctx, commands...) // This only queues them.
	_, err := pipeline.Exec(ctx)
	if _, isErrorReply := errors.AsType[redis.Error](err); isErrorReply || err == nil {
		return nil
	}
	n.isDown.Store(true)
	sendSignal(n.markedDown)
	return err
}

// run sends the node's writes, and probes it while it is down, until it is removed from the topology.
func (n *node) run(ctx context.Context) {
	nodeUp := n.cache.metrics.nodeUp.WithLabelValues(n.address)
	nodeUp.Set(1)
	for {
		select {
		case <-n.writes.enqueued:
			n.flushWrites(ctx)
		case <-n.markedDown:
			if n.isDown.Load() {
				nodeUp.Set(0)
				n.probeUntilUp(ctx)
				nodeUp.Set(1)
			}
		case <-n.removed:
			n.cache.metrics.nodeUp.DeleteLabelValues(n.address)
			n.closeWriteQueue()
			_ = n.client.Close()
			return
		}
	}
}

// probeUntilUp returns when the node replies to a PING or is removed from the topology.
func (n *node) probeUntilUp(ctx context.Context) {
	n.cache.log.Warn("a Redis node is unreachable; its keys are read from the tables", "node", n.address)
	for n.isDown.Load() {
		n.cache.requestReload()
		select {
		case <-n.removed:
			return
		case <-time.After(probeInterval):
			if n.runPipeline(ctx, redis.NewStatusCmd(ctx, "ping")) == nil {
				n.isDown.Store(false)
			}
		}
	}
	n.cache.log.Info("a Redis node is reachable again", "node", n.address)
}
