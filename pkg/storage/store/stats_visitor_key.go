package store

import (
	"context"
	"crypto/rand"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

// visitorKeyPrefix starts the partition of each visitor key in table.Meta.
const visitorKeyPrefix = "visitor-key/"

// GetVisitorKey returns the key that every edge hashes visitors with on one date, in any time zone.
// Backups omit it, and it is purged one day after that date ends in UTC. From then on, no hash can be traced to an address.
func (s *Store) GetVisitorKey(ctx context.Context, day clock.Day) ([]byte, error) {
	expiresAt := (day + 2).Start().Time()
	return s.getOrInsert(ctx, newMetaRowKey(visitorKeyPrefix+formatDay(day)), []byte(rand.Text()), expiresAt)
}
