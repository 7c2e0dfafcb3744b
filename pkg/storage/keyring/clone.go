package keyring

import (
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// CloneFor returns a keyring with the same keys for another view of the same tables.
func (k *Keyring) CloneFor(tables table.Driver, ledger *idrange.Ledger) *Keyring {
	clone := New(tables, ledger, k.clock)
	clone.aead, clone.codeKeyCodec = k.aead, k.codeKeyCodec
	clone.current.Store(k.Snapshot())
	return clone
}
