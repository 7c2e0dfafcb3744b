package keyring

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
)

const minterLoadTimeout = time.Minute

// Minter converts IDs to the codes of one generation. It is safe for concurrent use.
type Minter struct {
	// codecs has every generation up to this one, which is the last.
	codecs         []*shortcode.Codec
	excludedRanges []rangeDigest
}

// Generation returns the generation whose codes the minter returns.
func (m *Minter) Generation() int { return len(m.codecs) - 1 }

// MintCode returns the code of id. isFree is false if an earlier generation or an alias may have that code, or if id is 0, which means no ID.
func (m *Minter) MintCode(id uint64, minLength int) (code string, isFree bool) {
	code = m.codecs[m.Generation()].Encode(id, minLength)
	if len(m.excludedRanges) == 0 {
		return code, id != 0
	}
	for _, codec := range m.codecs[:m.Generation()] {
		if earlierID, ok := codec.Decode(code); ok {
			if _, isExcluded := slices.BinarySearch(m.excludedRanges, rangeDigest(earlierID/idrange.IDsPerRange)); isExcluded {
				return code, false
			}
		}
	}
	return code, id != 0
}

// GetMinter returns the minter of the active generation. It is valid only for IDs that were allocated before this call.
func (k *Keyring) GetMinter(ctx context.Context) (*Minter, error) {
	snapshot := k.Snapshot()
	generation := snapshot.ActiveGeneration()
	if minter := k.minter.Load(); minter != nil && minter.Generation() == generation {
		return minter, nil
	}
	result, err, _ := k.loads.Do(strconv.Itoa(generation), func() (any, error) {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), minterLoadTimeout)
		defer cancel()
		excludedRanges, err := k.loadExcludedRanges(ctx, generation)
		if err != nil {
			return nil, err
		}
		minter := &Minter{codecs: snapshot.codecs[:generation+1], excludedRanges: excludedRanges}
		k.minter.Store(minter)
		return minter, nil
	})
	minter, _ := result.(*Minter)
	return minter, err
}

// GetSnapshotWith returns a snapshot that has the generation which a create plan has recorded.
func (k *Keyring) GetSnapshotWith(ctx context.Context, generation int) (snapshot *Snapshot, err error) {
	if snapshot = k.Snapshot(); generation > snapshot.NewestGeneration() {
		if snapshot, err = k.ReloadSnapshot(ctx); err != nil {
			return nil, err
		}
	}
	if generation > snapshot.NewestGeneration() {
		return nil, fmt.Errorf("a create plan has generation %d, but the keyring's newest one is %d", generation, snapshot.NewestGeneration())
	}
	return snapshot, nil
}
