package cassandra

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/shortfleet/shortfleet/pkg/platform/batcher"
)

// batcherMap has a batcher for each key that has a call in progress.
type batcherMap[Key comparable, In, Out any] struct {
	// newBatcher receives the counter of the key's calls in progress.
	newBatcher func(callCount *atomic.Int64) *batcher.Batcher[In, Out]

	mu       sync.Mutex
	batchers map[Key]*countedBatcher[In, Out]
}

type countedBatcher[In, Out any] struct {
	*batcher.Batcher[In, Out]

	callCount atomic.Int64
}

// submitCall is Submit on the batcher of key.
func (m *batcherMap[Key, In, Out]) submitCall(ctx context.Context, key Key, input In) (Out, error) {
	b := m.acquireBatcher(key)
	defer m.releaseBatcher(key, b)
	return b.Submit(ctx, input)
}

func (m *batcherMap[Key, In, Out]) acquireBatcher(key Key) *countedBatcher[In, Out] {
	m.mu.Lock()
	defer m.mu.Unlock()
	b := m.batchers[key]
	if b == nil {
		if m.batchers == nil {
			m.batchers = map[Key]*countedBatcher[In, Out]{}
		}
		b = new(countedBatcher[In, Out])
		b.Batcher = m.newBatcher(&b.callCount)
		m.batchers[key] = b
	}
	b.callCount.Add(1)
	return b
}

func (m *batcherMap[Key, In, Out]) releaseBatcher(key Key, b *countedBatcher[In, Out]) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if b.callCount.Add(-1) == 0 {
		delete(m.batchers, key)
	}
}
