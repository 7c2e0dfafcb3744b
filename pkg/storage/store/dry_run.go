package store

import (
	"github.com/maypok86/otter/v2"

	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// NewDryRunStore returns a store for one request, which reads the same tables but changes no row and publishes no event.
// It can create aliases, imported codes and metadata records, and reads them back by key.
func (s *Store) NewDryRunStore() *Store {
	tables := table.NewOverlay(s.tables)
	ledger := idrange.NewLedger(tables)
	return &Store{
		tables: tables, ledger: ledger, keyring: s.keyring.CloneFor(tables, ledger), clock: s.clock,
		publisher: changefeed.NewLocalPublisher(new(changefeed.Listeners)),
		// A shared cache would record marker rows that were never written.
		listingDays: otter.Must(&otter.Options[listingDay, *listingDayState]{}),
	}
}
