package cassandra

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// largeValueBytes makes a response without a large value at most 4 MiB.
	largeValueBytes = (4 << 20) / maxRowsPerRequest
	largeValueTTL   = 10 * time.Minute
)

// largeValueTracker remembers, by hash, which tenants have recently read or written a large value in which table.
// Their rows are read one per request, and other tenants' reads stay cheap.
type largeValueTracker [4096]atomic.Pointer[time.Time]

func (t *largeValueTracker) getLastSeen(ctx context.Context, tableID table.ID) *atomic.Pointer[time.Time] {
	return &t[(xxhash.Sum64String(fairqueue.GetTenant(ctx))+uint64(tableID))%uint64(len(t))]
}

func (t *largeValueTracker) recordValue(ctx context.Context, tableID table.ID, value []byte) {
	if len(value) > largeValueBytes {
		t.getLastSeen(ctx, tableID).Store(new(time.Now()))
	}
}

func (t *largeValueTracker) isExpected(ctx context.Context, tableID table.ID) bool {
	lastSeen := t.getLastSeen(ctx, tableID).Load()
	return lastSeen != nil && time.Since(*lastSeen) < largeValueTTL
}
