package clickstream

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

const (
	keyRefreshInterval = 5 * time.Minute
	keyRefreshTimeout  = 2 * time.Second
)

type sipHashKey [2]uint64

// visitorKeyCache holds the visitor keys of every date that is current in some zone or soon will be, so that every edge
// rotates a workspace's key at midnight in its zone, even if the store is unavailable then.
type visitorKeyCache struct {
	getSecret func(ctx context.Context, day clock.Day) ([]byte, error)
	clock     *clock.Clock
	logger    *slog.Logger
	schedule  atomic.Pointer[keySchedule]
}

// keySchedule has the keys of consecutive days.
type keySchedule struct {
	firstDay clock.Day
	keys     [3]sipHashKey
}

// getKey must not be called before the first refreshKeys has returned.
func (c *visitorKeyCache) getKey(day clock.Day) sipHashKey {
	schedule := c.schedule.Load()
	return schedule.keys[min(max(int(day)-int(schedule.firstDay), 0), len(schedule.keys)-1)]
}

// refreshKeys loads the keys. If that fails, it keeps the previous keys, or uses random ones if there are none.
func (c *visitorKeyCache) refreshKeys(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, keyRefreshTimeout)
	defer cancel()
	schedule := &keySchedule{firstDay: c.clock.Now().Wall.Add(-rollup.MaxZoneOffset).Day()}
	for i := range schedule.keys {
		secret, err := c.getSecret(ctx, schedule.firstDay+clock.Day(i))
		if err != nil {
			c.logger.Warn("cannot read the daily visitor key; a visitor may be counted twice", "error", err)
			if c.schedule.Load() != nil {
				return
			}
			secret = []byte(rand.Text())
		}
		digest := sha256.Sum256(secret)
		schedule.keys[i] = sipHashKey{binary.BigEndian.Uint64(digest[:]), binary.BigEndian.Uint64(digest[8:])}
	}
	c.schedule.Store(schedule)
}

func (c *visitorKeyCache) runRefreshLoop(ctx context.Context) {
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(keyRefreshInterval):
			c.refreshKeys(ctx)
		}
	}
}
