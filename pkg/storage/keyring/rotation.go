package keyring

import (
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// A new permutation can produce a code that an earlier generation has minted, or that an alias has. Every such code decodes,
// under an earlier generation, into a range of the ledger. So each generation has a set of excluded ranges:
//
//  1. StartRotation adds the generation. From then on, confirmLease adds each new lease to its set,
//     and an alias reserves its range under the new generation too.
//  2. CompleteRotation adds the whole ledger to the set, and activates the generation.
//
// A lease is recorded before confirmLease reads the keyring. So either the ledger's scan finds it, or confirmLease finds the rotation.

// StartRotation adds a generation, unless a rotation is in progress. The keyring must have the code key.
func (k *Keyring) StartRotation(ctx context.Context) (*Snapshot, error) {
	snapshot, err := k.ReloadSnapshot(ctx)
	if err != nil || snapshot.IsRotating() {
		return snapshot, err
	}
	idLimit, err := k.ledger.GetIDLimit(ctx)
	if err != nil {
		return nil, err
	}
	stored := snapshot.stored
	stored.Generations = append(slices.Clone(stored.Generations), storedGeneration{Key: shortcode.GenerateKey(), IDLimit: idLimit})
	return k.swapKeyring(ctx, snapshot, stored)
}

// IsRotating reports whether the newest generation does not mint yet.
func (s *Snapshot) IsRotating() bool { return s.NewestGeneration() > s.ActiveGeneration() }

// CompleteRotation activates the newest generation, if it is not active. Any process can run it, also concurrently or after a failure.
// If hasPeers is set, it first gives the other processes time to read that generation.
func (k *Keyring) CompleteRotation(ctx context.Context, hasPeers bool) error {
	snapshot, err := k.ReloadSnapshot(ctx)
	if err != nil || !snapshot.IsRotating() {
		return err
	}
	delay := time.NewTimer(activationDelay)
	defer delay.Stop()
	generation := snapshot.NewestGeneration()
	if err := k.ledger.ScanRanges(ctx, func(rangeNumbers []uint64) error { return k.excludeRanges(ctx, generation, rangeNumbers) }); err != nil {
		return fmt.Errorf("copy the ledger for generation %d: %w", generation, err)
	}
	if hasPeers {
		select {
		case <-delay.C:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	_, err = k.swapKeyring(ctx, snapshot, storedKeyring{Generations: snapshot.stored.Generations, Active: generation})
	return err
}

// confirmLease returns once the range is excluded from every generation that is newer than the one which will mint from it.
func (k *Keyring) confirmLease(ctx context.Context, rangeNumber uint64) error {
	for excludedFrom := 0; ; {
		snapshot, err := k.ReloadSnapshot(ctx)
		if err != nil || !snapshot.IsRotating() || snapshot.NewestGeneration() == excludedFrom {
			return err
		}
		excludedFrom = snapshot.NewestGeneration()
		if err := k.excludeRanges(ctx, excludedFrom, []uint64{rangeNumber}); err != nil {
			return err
		}
	}
}

// rangeDigest stands for a range in a set of excluded ranges. A false match only skips an ID.
type rangeDigest = uint32

const rangeDigestBytes = 4

func formatExclusionPartition(generation int) string {
	return "excluded-ranges/" + strconv.Itoa(generation)
}

func (k *Keyring) excludeRanges(ctx context.Context, generation int, rangeNumbers []uint64) error {
	if len(rangeNumbers) == 0 {
		return nil
	}
	var value []byte
	for _, rangeNumber := range rangeNumbers {
		value = binary.BigEndian.AppendUint32(value, rangeDigest(rangeNumber))
	}
	rowKey := table.Key{Table: table.Meta, Partition: formatExclusionPartition(generation), Row: strconv.FormatUint(xxhash.Sum64(value), 36)}
	return k.tables.Put(ctx, table.Put{Key: rowKey, Value: value, WriteTimestamp: 1})
}

// loadExcludedRanges returns the sorted set of an active generation.
func (k *Keyring) loadExcludedRanges(ctx context.Context, generation int) ([]rangeDigest, error) {
	var digests []rangeDigest
	err := table.ScanAll(ctx, k.tables, table.KeyRange{Table: table.Meta, Partition: formatExclusionPartition(generation)}, func(row table.Row) error {
		for digest := range slices.Chunk(row.Value, rangeDigestBytes) {
			digests = append(digests, binary.BigEndian.Uint32(digest))
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("read the excluded ranges of generation %d: %w", generation, err)
	}
	slices.Sort(digests)
	return slices.Clone(slices.Compact(digests)), nil
}
