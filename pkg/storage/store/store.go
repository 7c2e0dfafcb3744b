// Package store implements every query once, on top of a table driver.
//
// The create_* files create links, the listing_* files maintain and read listings, the stats_* files hold statistics, and
// the event* files the event log. rows.go and cas.go contain the row reads and the compare-and-swap (CAS) logic that all of them use.
package store

import (
	"context"
	"sync/atomic"

	"github.com/maypok86/otter/v2"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/keyring"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// Store is safe for concurrent use.
type Store struct {
	tables    table.Driver
	ledger    *idrange.Ledger
	keyring   *keyring.Keyring
	clock     *clock.Clock
	publisher changefeed.Publisher
	// lastTimestamp is the latest result of nextTimestamp.
	lastTimestamp atomic.Int64
	knownRanges   knownRanges
	listingDays   *otter.Cache[listingDay, *listingDayState]

	eventConfig     EventConfig
	changeAppenders *otter.Cache[string, *changeAppender]
}

// Open checks the format version of the tables, and records it if they are new.
func Open(ctx context.Context, tables table.Driver, processClock *clock.Clock, publisher changefeed.Publisher) (*Store, error) {
	s := &Store{
		tables: tables, ledger: idrange.NewLedger(tables), clock: processClock, publisher: publisher,
		listingDays:     otter.Must(&otter.Options[listingDay, *listingDayState]{MaximumSize: maxCachedListingDays}),
		eventConfig:     EventConfig{Retention: defaultEventRetention},
		changeAppenders: otter.Must(&otter.Options[string, *changeAppender]{MaximumSize: maxCachedChangeAppenders}),
	}
	s.keyring = keyring.New(tables, s.ledger, processClock)
	if _, err := s.GetFormatVersion(ctx); err != nil {
		return nil, err
	}
	return s, nil
}

// Ledger returns the record of ID ranges.
func (s *Store) Ledger() *idrange.Ledger { return s.ledger }

// Keyring returns the generations of the permutation key. See SetCodeKey and SetEdgeKey.
func (s *Store) Keyring() *keyring.Keyring { return s.keyring }

func (s *Store) now() clock.Timestamp { return s.clock.Now().Wall }

// nextTimestamp returns the current time, raised above every earlier result, so that one process's writes sort in their order.
func (s *Store) nextTimestamp() clock.Timestamp {
	for {
		last := s.lastTimestamp.Load()
		if next := max(int64(s.now()), last+1); s.lastTimestamp.CompareAndSwap(last, next) {
			return clock.Timestamp(next)
		}
	}
}
