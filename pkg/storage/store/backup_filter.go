package store

import (
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// FilterBackupRow is the table.RowFilter of a backup. It removes what unexpired rows must not carry into one:
// visitor keys, statistics past retention, and the fingerprints of deleted and edited links.
// A fingerprint's hash key derives from the code key, so with a backup it would confirm a guessed target, title or ref.
func (s *Store) FilterBackupRow(rowKey table.Key, value []byte, getRow func(table.Key) ([]byte, error)) (filtered []byte, err error) {
	switch {
	case rowKey.Table == table.Meta && strings.HasPrefix(rowKey.Partition, visitorKeyPrefix):
		return nil, nil
	case rowKey.Table == table.Links || rowKey.Table == table.LinkBlocks:
		filtered, err = removeOutdatedFingerprint(value)
	case rowKey.Table == table.ReusePointers:
		filtered, err = s.filterReusePointer(rowKey.Partition, value, getRow)
	case rowKey.Table == table.RollupBlocks || rowKey.Table == table.Rollups && strings.HasPrefix(rowKey.Row, latestRowPrefix):
		filtered, err = removeExpiredDay(value, s.now().Day())
	default:
		return value, nil
	}
	if err != nil {
		return nil, fmt.Errorf("filter a row of table %s for a backup: %w", rowKey.Table, err)
	}
	return filtered, nil
}

func removeOutdatedFingerprint(record []byte) ([]byte, error) {
	var l link.Link
	if err := l.UnmarshalVT(record); err != nil {
		return nil, err
	}
	if l.Fingerprint == nil || hasCurrentFingerprint(&l) {
		return record, nil
	}
	l.Fingerprint = nil
	return encodeMessage(&l), nil
}

// filterReusePointer returns linkKey if that link still has hexFingerprint, and nil otherwise.
func (s *Store) filterReusePointer(hexFingerprint string, linkKey []byte, getRow func(table.Key) ([]byte, error)) ([]byte, error) {
	rowKeys := []table.Key{newCodeRowKey(string(linkKey))}
	for _, id := range s.keyring.Snapshot().AppendCandidateIDs(nil, getCode(string(linkKey))) {
		rowKeys = append(rowKeys, newIDRowKey(id))
	}
	for _, rowKey := range rowKeys {
		record, err := getRow(rowKey)
		if err != nil {
			return nil, err
		}
		var l link.Link
		if err := l.UnmarshalVT(record); err != nil {
			return nil, err
		}
		if hasCurrentFingerprint(&l) && hex.EncodeToString(l.Fingerprint) == hexFingerprint {
			return linkKey, nil
		}
	}
	return nil, nil
}

// removeExpiredDay reduces a latest row to its lifetime total if its day is past retention on today.
func removeExpiredDay(value []byte, today clock.Day) ([]byte, error) {
	var latest rollup.Rollup
	if err := decodeRollup(value, &latest); err != nil {
		return nil, err
	}
	if len(latest.Slots) == 0 || today < clock.Day(latest.HiddenFrom) {
		return value, nil
	}
	return encodeLifetimeTotal(&latest), nil
}
