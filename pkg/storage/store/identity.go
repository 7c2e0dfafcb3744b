package store

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/keyring"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// FormatVersion is the version of the stored format that this binary writes.
const FormatVersion = 2

// storeIDLength gives 60 random bits. The ID is part of every Redis key, so it is kept short.
const storeIDLength = 12

// Configuration errors, which no retry resolves.
var (
	ErrNewerFormat  = errors.New("the store was written by a newer release of shortfleet")
	ErrWrongCodeKey = errors.New("the code key is not the one that this store's links were minted with")
)

func newFormatRowKey() table.Key { return newMetaRowKey("format") }

func newCodeKeyRowKey() table.Key { return newMetaRowKey("code-key") }

// GetFormatVersion returns the version of the stored format. For new tables, it records FormatVersion.
func (s *Store) GetFormatVersion(ctx context.Context) (int, error) {
	value, err := s.getOrInsert(ctx, newFormatRowKey(), []byte(strconv.Itoa(FormatVersion)), time.Time{})
	if err != nil {
		return 0, fmt.Errorf("read the store's format version: %w", err)
	}
	version, err := strconv.Atoi(string(value))
	if err != nil || version > FormatVersion {
		return 0, fmt.Errorf("%w: its format version is %s; this release reads up to %d", ErrNewerFormat, value, FormatVersion)
	}
	return version, nil
}

// UpgradeFormat changes the format version from 1 to FormatVersion, after which a format 1 binary does not start. It rewrites no link.
func (s *Store) UpgradeFormat(ctx context.Context) error {
	operation := table.CAS{Key: newFormatRowKey(), OldValue: []byte("1"), NewValue: []byte(strconv.Itoa(FormatVersion))}
	if err := s.compareAndSwap(ctx, operation)[0].Err; err != nil {
		return fmt.Errorf("write the store's format version: %w", err)
	}
	return nil
}

// SetCodeKey lets the store find and mint links. It stores the fingerprint of the first code key
// that it receives, and returns ErrWrongCodeKey for any other. Call it before the store is used concurrently.
func (s *Store) SetCodeKey(ctx context.Context, codeKeyCodec *shortcode.Codec) error {
	storedFingerprint, err := s.getOrInsert(ctx, newCodeKeyRowKey(), codeKeyCodec.Fingerprint(), time.Time{})
	if err != nil {
		return err
	}
	if !bytes.Equal(storedFingerprint, codeKeyCodec.Fingerprint()) {
		return ErrWrongCodeKey
	}
	return s.keyring.SetCodeKey(ctx, codeKeyCodec)
}

// SetEdgeKey lets the store find links. It returns keyring.ErrWrongEdgeKey if the key is not that of the store's code key.
// Call it before the store is used concurrently.
func (s *Store) SetEdgeKey(ctx context.Context, edgeKey *shortcode.EdgeKey) error {
	storedFingerprint, err := s.getRow(ctx, newCodeKeyRowKey())
	if err != nil {
		return err
	}
	if storedFingerprint != nil && !edgeKey.MatchesFingerprint(storedFingerprint) {
		return keyring.ErrWrongEdgeKey
	}
	return s.keyring.SetEdgeKey(ctx, edgeKey)
}

// GetOrCreateID returns the random ID that distinguishes this store from any other in a shared Redis or Kafka.
// Concurrent first calls, from any processes, return the same ID.
func (s *Store) GetOrCreateID(ctx context.Context) (string, error) {
	id, err := s.getOrInsert(ctx, newMetaRowKey("store-id"), []byte(rand.Text()[:storeIDLength]), time.Time{})
	if err != nil {
		return "", fmt.Errorf("read the store ID: %w", err)
	}
	return string(id), nil
}
