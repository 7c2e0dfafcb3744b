package store

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// recoveryPageRows exceeds link.IDsPerBlock, so that a full page contains a whole partition.
	recoveryPageRows = 4 * link.IDsPerBlock
	// recoveryFingerprint matches no key, so no role starts between the first and the last step of a recovery.
	recoveryFingerprint = "recovery in progress"
	// placeholderTimestampMargin orders a placeholder after edits from a clock that is ahead. Its row is never written again.
	placeholderTimestampMargin = time.Hour
)

// RecoverCodeKey makes newCodeKey the store's code key, without the previous one. No other process may use the tables.
// It resumes after an interruption, and changes nothing if newCodeKey is the store's key already.
func (s *Store) RecoverCodeKey(ctx context.Context, newCodeKey *shortcode.Codec, logger *slog.Logger) (hasChanged bool, err error) {
	fingerprint, err := s.getRow(ctx, newCodeKeyRowKey())
	switch {
	case err != nil || bytes.Equal(fingerprint, newCodeKey.Fingerprint()):
		return false, err
	case fingerprint == nil:
		return false, errors.New("the store has never had a code key, so there is nothing to recover")
	}
	if err := s.UpgradeFormat(ctx); err != nil {
		return false, err
	}
	if err := s.swapFingerprint(ctx, fingerprint, []byte(recoveryFingerprint)); err != nil {
		return false, err
	}
	if err := s.keyring.ReplaceGenerations(ctx, newCodeKey); err != nil {
		return false, err
	}
	// The name claims precede the links, whose step adds claims for codes that it has reserved.
	if err := s.scanPartitions(ctx, table.LinkBlocks, logger, s.moveToCodeRows); err != nil {
		return false, err
	}
	if err := s.scanPartitions(ctx, table.NameClaims, logger, s.reserveClaimedCodes); err != nil {
		return false, err
	}
	if err := s.scanPartitions(ctx, table.Links, logger, s.reserveLinkCodes); err != nil {
		return false, err
	}
	return true, s.swapFingerprint(ctx, []byte(recoveryFingerprint), newCodeKey.Fingerprint())
}

func (s *Store) swapFingerprint(ctx context.Context, oldValue, newValue []byte) error {
	switch result := s.compareAndSwap(ctx, table.CAS{Key: newCodeKeyRowKey(), OldValue: oldValue, NewValue: newValue})[0]; {
	case result.Err != nil:
		return fmt.Errorf("write the code key's fingerprint: %w", result.Err)
	case !result.Applied:
		return errors.New("another process has changed the code key's fingerprint during the recovery")
	}
	return nil
}

// scanPartitions calls visit with pages of whole partitions. No partition of tableID may have recoveryPageRows rows.
func (s *Store) scanPartitions(ctx context.Context, tableID table.ID, logger *slog.Logger, visit func(context.Context, []table.KeyedRow) error) error {
	logSampler, rowCount := rate.Sometimes{Interval: 10 * time.Second}, 0
	for page := (table.PartitionRange{Table: tableID, Limit: recoveryPageRows}); ctx.Err() == nil; {
		rows, err := s.tables.ScanTable(ctx, page)
		if err != nil {
			return fmt.Errorf("scan table %s: %w", tableID, err)
		}
		if len(rows) == 0 {
			return nil
		}
		if lastPartition := rows[len(rows)-1].Partition; len(rows) == page.Limit {
			rows = slices.DeleteFunc(rows, func(row table.KeyedRow) bool { return row.Partition == lastPartition })
		}
		if err := visit(ctx, rows); err != nil {
			return fmt.Errorf("recover rows of table %s: %w", tableID, err)
		}
		page.AfterPartition, rowCount = rows[len(rows)-1].Partition, rowCount+len(rows)
		logSampler.Do(func() { logger.Info("recovering", "table", tableID.String(), "rows", rowCount) })
	}
	return ctx.Err()
}

// moveToCodeRows moves ID rows unchanged, so that Link.Id still finds each link's rollups and max_clicks counter.
// Each ID row keeps a placeholder without a code, because the Purger would remove both if that row were absent.
func (s *Store) moveToCodeRows(ctx context.Context, rows []table.KeyedRow) error {
	var copies, placeholders []table.Put
	for _, row := range rows {
		l, err := link.Decode(row.Value)
		if err != nil {
			return err
		}
		if l.Code == "" {
			continue
		}
		// With minWriteTimestamp, a deleted link does not overwrite the code row that has replaced it.
		copies = append(copies, table.Put{Key: newCodeRowKey(l.Key()), Value: row.Value, WriteTimestamp: minWriteTimestamp, ExpiresAt: l.PurgeTime().Time()})
		placeholders = append(placeholders, table.Put{Key: row.Key, Value: encodeMessage(&link.Link{Id: l.Id}), WriteTimestamp: int64(s.now().Add(placeholderTimestampMargin))})
	}
	if err := s.putNonEmpty(ctx, copies); err != nil {
		return err
	}
	return s.putNonEmpty(ctx, placeholders)
}

// reserveClaimedCodes covers the aliases and imported codes whose links have been purged.
func (s *Store) reserveClaimedCodes(ctx context.Context, rows []table.KeyedRow) error {
	codes := make([]string, len(rows))
	for i, row := range rows {
		claim, err := link.DecodeNameClaim(row.Value)
		if err != nil {
			return err
		}
		codes[i] = claim.GetCode()
	}
	return s.keyring.ReserveStoredCodes(ctx, codes)
}

// reserveLinkCodes also gives each minted link a name claim, unless the name has one. The ledger no longer
// shows that the code was minted, so without the claim any workspace could take it after the link is purged.
func (s *Store) reserveLinkCodes(ctx context.Context, rows []table.KeyedRow) error {
	codes := make([]string, len(rows))
	var claims []table.Put
	for i, row := range rows {
		l, err := link.Decode(row.Value)
		if err != nil {
			return err
		}
		if codes[i] = l.Code; l.Kind == link.Kind_KIND_MINTED {
			claim := encodeMessage(l.NewNameClaim(1, s.now()))
			claims = append(claims, table.Put{Key: newNameClaimRowKey(NameClaimKey(l.Domain, l.Code)), Value: claim, WriteTimestamp: minWriteTimestamp})
		}
	}
	if err := s.keyring.ReserveStoredCodes(ctx, codes); err != nil {
		return err
	}
	return s.putNonEmpty(ctx, claims)
}
