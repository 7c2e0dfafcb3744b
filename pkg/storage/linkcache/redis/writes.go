package redis

import (
	"context"
	"math"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

const (
	// defaultWriteQueueBytes holds about 50,000 typical links.
	defaultWriteQueueBytes = 16 << 20
	writeOverheadBytes     = 96
	// maxPipelineBytes keeps a pipeline of writes short, because Redis serves no read while it processes one.
	maxPipelineBytes = 128 << 10
	// flushDelay lets writes that arrive one at a time share a pipeline.
	flushDelay = 2 * time.Millisecond
)

// writeQueue holds the pending writes of one node.
type writeQueue struct {
	mu       sync.Mutex
	pending  []pendingWrite
	isClosed bool
	enqueued chan struct{}
}

type pendingWrite struct {
	key   string
	value []byte
}

func (w pendingWrite) countBytes() int64 {
	return int64(len(w.key) + len(w.value) + writeOverheadBytes)
}

// enqueueWrite returns false if the queue is full or closed.
func (n *node) enqueueWrite(key string, value []byte) bool {
	write := pendingWrite{key, value}
	n.writes.mu.Lock()
	defer n.writes.mu.Unlock()
	if n.cache.queuedBytes.Add(write.countBytes()) > n.cache.cfg.WriteQueueBytes || n.writes.isClosed {
		n.cache.queuedBytes.Add(-write.countBytes())
		return false
	}
	n.writes.pending = append(n.writes.pending, write)
	sendSignal(n.writes.enqueued)
	return true
}

// dequeueWrites removes writes from the queue until their size reaches maxBytes.
func (n *node) dequeueWrites(maxBytes int64) []pendingWrite {
	n.writes.mu.Lock()
	defer n.writes.mu.Unlock()
	pending, writeCount, byteCount := n.writes.pending, 0, int64(0)
	for ; writeCount < len(pending) && byteCount < maxBytes; writeCount++ {
		byteCount += pending[writeCount].countBytes()
	}
	n.cache.queuedBytes.Add(-byteCount)
	n.writes.pending = nil
	if writeCount < len(pending) {
		n.writes.pending = pending[writeCount:]
	}
	return pending[:writeCount]
}

// closeWriteQueue rejects later writes, and counts the pending ones as dropped.
func (n *node) closeWriteQueue() {
	n.writes.mu.Lock()
	n.writes.isClosed = true
	n.writes.mu.Unlock()
	n.cache.metrics.droppedWrites.Add(float64(len(n.dequeueWrites(math.MaxInt64))))
}

// flushWrites empties the queue. Writes to a node that is down are discarded and counted as failed.
func (n *node) flushWrites(ctx context.Context) {
	time.Sleep(flushDelay)
	for writes := n.dequeueWrites(maxPipelineBytes); len(writes) > 0; writes = n.dequeueWrites(maxPipelineBytes) {
		commands := n.bindSetCommands(ctx, writes)
		storedCount := 0
		if !n.isDown.Load() && n.runPipeline(ctx, commands...) == nil {
			for _, command := range commands {
				if command.Err() == nil {
					storedCount++
				}
			}
		}
		// The queue shares this array, which would keep the values in memory after queuedBytes has stopped counting them.
		clear(writes)
		for _, command := range commands {
			clear(command.Args()[1:3])
		}
		n.cache.metrics.storedWrites.Add(float64(storedCount))
		if storedCount < len(writes) {
			n.cache.metrics.failedWrites.Add(float64(len(writes) - storedCount))
			n.cache.requestReload()
		}
	}
}

// bindSetCommands returns a SET command for each write. It reuses the commands of the previous call, because allocating
// them would cost more than encoding them. Redis has no command that sets keys of several slots, or several keys with a TTL.
func (n *node) bindSetCommands(ctx context.Context, writes []pendingWrite) []redis.Cmder {
	for len(n.setCommands) < len(writes) {
		n.setCommands = append(n.setCommands, redis.NewStatusCmd(ctx, "set", nil, nil, "ex", strconv.Itoa(int(keyTTL/time.Second))))
	}
	for i := range writes {
		command := n.setCommands[i]
		command.SetErr(nil)
		args := command.Args()
		args[1], args[2] = &writes[i].key, writes[i].value
	}
	return n.setCommands[:len(writes)]
}
