package keyring

import (
	"context"
	"iter"

	"golang.org/x/sync/errgroup"
)

// maxConcurrentLedgerReads bounds the concurrent reads of one ReserveCodes call.
const maxConcurrentLedgerReads = 16

// CodeReservation is an alias or an imported code that has the format of a minted code, and the result of reserving it.
type CodeReservation struct {
	Code string
	// ChecksCaseVariants is set if Code also matches in another letter case.
	ChecksCaseVariants bool

	// IsMinted is set if a writer has minted Code or still may, and IsVariantMinted likewise for Code in another letter case.
	IsMinted, IsVariantMinted bool
	Err                       error
}

func (r *CodeReservation) isGranted() bool { return !r.IsMinted && !r.IsVariantMinted && r.Err == nil }

// ReserveCodes prevents every generation, present or future, from minting the codes, and sets the result of each.
// After an error no code is reserved for certain.
func (k *Keyring) ReserveCodes(ctx context.Context, reservations []CodeReservation) error {
	snapshot := k.Snapshot()
	// If a rotation starts meanwhile, its scan of the ledger may miss these reservations. So they are repeated under its generation.
	for generation := snapshot.ActiveGeneration(); generation <= snapshot.NewestGeneration(); generation++ {
		k.reserveRanges(ctx, snapshot, generation, reservations)
		var err error
		if snapshot, err = k.ReloadSnapshot(ctx); err != nil {
			return err
		}
	}
	return k.findMintedCodes(ctx, snapshot, reservations)
}

func (k *Keyring) reserveRanges(ctx context.Context, snapshot *Snapshot, generation int, reservations []CodeReservation) {
	var ids []uint64
	var mintable []*CodeReservation
	for i := range reservations {
		if id, ok := snapshot.codecs[generation].Decode(reservations[i].Code); ok && reservations[i].isGranted() {
			ids, mintable = append(ids, id), append(mintable, &reservations[i])
		}
	}
	for i, result := range k.ledger.ReserveRanges(ctx, ids) {
		mintable[i].IsMinted, mintable[i].Err = result.Err == nil && !result.IsGranted, result.Err
	}
}

// findMintedCodes checks the generations that no longer mint, and the case variants under every generation.
func (k *Keyring) findMintedCodes(ctx context.Context, snapshot *Snapshot, reservations []CodeReservation) error {
	idLimit, err := k.ledger.GetIDLimit(ctx)
	if err != nil {
		return err
	}
	var group errgroup.Group
	group.SetLimit(maxConcurrentLedgerReads)
	for i := range reservations {
		r := &reservations[i]
		if !r.isGranted() {
			continue
		}
		group.Go(func() error {
			if r.IsMinted, r.Err = k.ledger.IsAnyLeased(ctx, snapshot.iterateEarlierIDs(r.Code), idLimit); r.isGranted() && r.ChecksCaseVariants {
				r.IsVariantMinted, r.Err = k.ledger.IsAnyLeased(ctx, snapshot.iterateCaseVariantIDs(r.Code), idLimit)
			}
			return nil
		})
	}
	return group.Wait()
}

func (s *Snapshot) iterateEarlierIDs(code string) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, codec := range s.codecs[:s.ActiveGeneration()] {
			if id, ok := codec.Decode(code); ok && !yield(id) {
				return
			}
		}
	}
}

func (s *Snapshot) iterateCaseVariantIDs(code string) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for _, codec := range s.codecs[:s.ActiveGeneration()+1] {
			for id := range codec.IterateCaseVariants(code) {
				if !yield(id) {
					return
				}
			}
		}
	}
}
