// Package keyring holds the generations of the key that permutes IDs into codes.
//
// Generation 0 permutes with the code key, and its links are stored by code. Every later generation has a random key,
// which is stored encrypted with the edge key, and its links are stored by ID. One generation mints, and all of them resolve.
package keyring

import (
	"context"
	"crypto/cipher"
	"encoding/json/v2"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"golang.org/x/sync/singleflight"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// A new generation mints only after it has been stored for activationDelay. So the generations
// that were read within snapshotTTL include every one that has a link.
const (
	snapshotTTL     = time.Second
	activationDelay = 1500 * time.Millisecond
	readTimeout     = 5 * time.Second
)

// ErrWrongEdgeKey is a configuration error, which no retry resolves.
var ErrWrongEdgeKey error = apperror.Unavailable.Errorf("--edge-key does not derive from this store's code key; `shortfleet edge-key` prints the one that does")

// storedKeyring is the plaintext of the keyring's row. Generations[0] is generation 1.
type storedKeyring struct {
	Generations []storedGeneration `json:"generations"`
	Active      int                `json:"active"`
}

type storedGeneration struct {
	Key string `json:"key"`
	// IDLimit was above every leased ID when this generation was added.
	IDLimit uint64 `json:"id_limit"`
}

// Snapshot is the keyring as of one read. It is immutable.
type Snapshot struct {
	stored storedKeyring
	// value is the encrypted row, or nil.
	value []byte
	// codecs is indexed by generation. The first is nil in a process without the code key.
	codecs []*shortcode.Codec
	readAt clock.SteadyTime
}

// ActiveGeneration returns the generation that mints.
func (s *Snapshot) ActiveGeneration() int { return s.stored.Active }

// NewestGeneration returns the active generation, or the one after it while a rotation is in progress.
func (s *Snapshot) NewestGeneration() int { return len(s.stored.Generations) }

// GetCodec returns the codec of a generation up to NewestGeneration. Only a process with the code key has that of generation 0.
func (s *Snapshot) GetCodec(generation int) *shortcode.Codec { return s.codecs[generation] }

// AppendCandidateIDs appends each ID under which a link with this code could be stored, newest generation first.
func (s *Snapshot) AppendCandidateIDs(ids []uint64, code string) []uint64 {
	for generation := s.NewestGeneration(); generation > 0; generation-- {
		id, ok := s.codecs[generation].Decode(code)
		// A generation has stopped taking new IDs by the time that the second one after it is added.
		if ok && (generation+2 > s.NewestGeneration() || id < s.stored.Generations[generation+1].IDLimit) {
			ids = append(ids, id)
		}
	}
	return ids
}

// Keyring is safe for concurrent use, once SetCodeKey or SetEdgeKey has returned.
type Keyring struct {
	tables table.Driver
	ledger *idrange.Ledger
	clock  *clock.Clock
	// aead is nil until the keyring has a key, and codeKeyCodec in a process without the code key.
	aead         cipher.AEAD
	codeKeyCodec *shortcode.Codec

	current atomic.Pointer[Snapshot]
	minter  atomic.Pointer[Minter]
	loads   singleflight.Group
}

// New returns a keyring that has read nothing yet. It makes ledger confirm each lease with the keyring.
func New(tables table.Driver, ledger *idrange.Ledger, processClock *clock.Clock) *Keyring {
	k := &Keyring{tables: tables, ledger: ledger, clock: processClock}
	k.current.Store(&Snapshot{codecs: []*shortcode.Codec{nil}})
	ledger.ConfirmLease = k.confirmLease
	return k
}

// SetCodeKey gives the keyring the key of a writer, and reads the generations.
func (k *Keyring) SetCodeKey(ctx context.Context, codeKeyCodec *shortcode.Codec) error {
	k.codeKeyCodec = codeKeyCodec
	return k.SetEdgeKey(ctx, codeKeyCodec.DeriveEdgeKey())
}

// SetEdgeKey gives the keyring the key of an edge, and reads the generations.
func (k *Keyring) SetEdgeKey(ctx context.Context, edgeKey *shortcode.EdgeKey) (err error) {
	if k.aead, err = edgeKey.NewAEAD(); err != nil {
		return err
	}
	k.current.Store(&Snapshot{codecs: []*shortcode.Codec{k.codeKeyCodec}})
	_, err = k.ReloadSnapshot(ctx)
	return err
}

// Snapshot returns the newest snapshot that has been read, however old it is.
func (k *Keyring) Snapshot() *Snapshot { return k.current.Load() }

// GetCompleteSnapshot returns a snapshot with every generation that has minted a link before this call.
func (k *Keyring) GetCompleteSnapshot(ctx context.Context) (*Snapshot, error) {
	for minReadAt := k.clock.Now().Steady.Add(-snapshotTTL); ; {
		if snapshot := k.Snapshot(); snapshot.readAt >= minReadAt {
			return snapshot, nil
		}
		_, err, _ := k.loads.Do("snapshot", func() (any, error) {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), readTimeout)
			defer cancel()
			return k.ReloadSnapshot(ctx)
		})
		if err != nil {
			return nil, err
		}
	}
}

func newKeyringRowKey() table.Key { return table.Key{Table: table.Meta, Partition: "keyring"} }

// ReloadSnapshot returns a snapshot whose read started during this call.
func (k *Keyring) ReloadSnapshot(ctx context.Context) (*Snapshot, error) {
	snapshot, readAt := *k.Snapshot(), k.clock.Now().Steady
	values, err := k.tables.Get(ctx, newKeyringRowKey())
	if err != nil {
		return nil, fmt.Errorf("read the keyring: %w", err)
	}
	if string(values[0]) != string(snapshot.value) {
		if snapshot, err = k.decryptSnapshot(values[0]); err != nil {
			return nil, err
		}
	}
	snapshot.readAt = readAt
	for {
		current := k.Snapshot()
		if !snapshot.isNewerThan(current) || k.current.CompareAndSwap(current, &snapshot) {
			return &snapshot, nil
		}
	}
}

// isNewerThan compares the contents first, because the read that started later can return the earlier value.
func (s *Snapshot) isNewerThan(other *Snapshot) bool {
	stepDifference := s.NewestGeneration() + s.ActiveGeneration() - other.NewestGeneration() - other.ActiveGeneration()
	return stepDifference > 0 || stepDifference == 0 && s.readAt >= other.readAt
}

func (k *Keyring) decryptSnapshot(value []byte) (Snapshot, error) {
	if value == nil {
		return Snapshot{}, errors.New("the keyring's row has disappeared from the store")
	}
	if k.aead == nil {
		return Snapshot{}, ErrWrongEdgeKey
	}
	plaintext, err := k.aead.Open(nil, nil, value, nil)
	if err != nil {
		return Snapshot{}, ErrWrongEdgeKey
	}
	snapshot := Snapshot{value: value, codecs: []*shortcode.Codec{k.codeKeyCodec}}
	if err := json.Unmarshal(plaintext, &snapshot.stored); err != nil {
		return Snapshot{}, fmt.Errorf("decode the keyring: %w", err)
	}
	for _, generation := range snapshot.stored.Generations {
		codec, err := shortcode.New(generation.Key)
		if err != nil {
			return Snapshot{}, fmt.Errorf("decode the keyring: %w", err)
		}
		snapshot.codecs = append(snapshot.codecs, codec)
	}
	return snapshot, nil
}

// swapKeyring replaces the row that previous was read from. After a conflict, the result is that of the other process.
func (k *Keyring) swapKeyring(ctx context.Context, previous *Snapshot, stored storedKeyring) (*Snapshot, error) {
	plaintext, err := json.Marshal(stored)
	if err != nil {
		return nil, err
	}
	operation := table.CAS{Key: newKeyringRowKey(), OldValue: previous.value, NewValue: k.aead.Seal(nil, nil, plaintext, nil)} //nolint:gosec // This AEAD generates its own nonce, and requires an empty one.
	if err := k.tables.CompareAndSwap(ctx, operation)[0].Err; err != nil {
		return nil, fmt.Errorf("write the keyring: %w", err)
	}
	return k.ReloadSnapshot(ctx)
}
