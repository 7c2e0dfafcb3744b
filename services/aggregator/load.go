package aggregator

import (
	"context"
	"errors"
	"math"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// blockIndexEntryBytes is the approximate memory of one block in a blockIndex.
	blockIndexEntryBytes = 40
	// A flush discards a blockIndex that exceeds the cache's limit divided by blockIndexBytesDivisor.
	blockIndexBytesDivisor = 8
)

// blockIndex has a bitmap for each block of link IDs that has been read, so that a link's first click needs no read.
// A bit is set if the link had a latest row then, or has been clicked since. A clear bit stays correct while another
// consumer writes the row: this consumer processes the same clicks, and has not reached the link's first one.
type blockIndex map[uint64]uint64

func (b blockIndex) sizeBytes() int { return len(b) * blockIndexEntryBytes }

func splitLinkID(linkID uint64) (block, bit uint64) {
	return linkID / link.IDsPerBlock, 1 << (linkID % link.IDsPerBlock)
}

// loadPendingRollups decodes the stored row of each rollup in s.pendingLoad that has one.
func (s *workingSet) loadPendingRollups(ctx context.Context) error {
	if len(s.pendingLoad) == 0 {
		return nil
	}
	var byRow, byScan, byBlock []*cachedRollup
	for _, r := range s.pendingLoad {
		block, bit := splitLinkID(r.key.LinkID)
		switch bitmap, isIndexed := s.blocks[block]; {
		case r.key.LinkID == 0 && !r.isPastDay && r.key.StatsKey.IsLink() && s.config.CanAddPartitions:
			byScan = append(byScan, r)
		case r.key.LinkID == 0 || r.isPastDay || bitmap&bit != 0:
			byRow = append(byRow, r)
		case isIndexed:
			s.blocks[block] = bitmap | bit
		default:
			byBlock = append(byBlock, r)
		}
	}
	if err := s.loadRows(ctx, byRow); err != nil {
		return err
	}
	if err := s.scanLinkRows(ctx, byScan); err != nil {
		return err
	}
	if err := s.loadBlocks(ctx, byBlock); err != nil {
		return err
	}
	for _, r := range s.pendingLoad {
		if block, bit := splitLinkID(r.key.LinkID); r.Lifetime.Clicks == 0 && s.clickedElsewhere[block]&bit != 0 {
			r.isFirstClickClaimed = true
		}
		s.updateSize(r)
	}
	clear(s.pendingLoad)
	s.pendingLoad = s.pendingLoad[:0]
	return nil
}

func (s *workingSet) loadRows(ctx context.Context, rollups []*cachedRollup) error {
	if len(rollups) == 0 {
		return nil
	}
	keys := make([]store.RollupKey, len(rollups))
	for i, r := range rollups {
		keys[i] = r.getStoreKey()
	}
	err := s.store.LoadRollups(ctx, s.partitionNumber, keys, func(i int, data []byte) error { return rollups[i].Decode(s.labels, data) })
	switch {
	case !errors.Is(err, table.ErrCorrupt):
		return err
	case len(rollups) == 1:
		// This position skips the rollup's clicks, so that the row is not overwritten and every other click is still counted.
		rollups[0].Position = math.MaxInt64
		return nil
	}
	if err := s.loadRows(ctx, rollups[:len(rollups)/2]); err != nil {
		return err
	}
	return s.loadRows(ctx, rollups[len(rollups)/2:])
}

// scanLinkRows loads the latest rollups of links that are stored by code, and finds their human clicks in other partitions.
// That takes Cassandra one request for each link, as loadRows does.
func (s *workingSet) scanLinkRows(ctx context.Context, rollups []*cachedRollup) error {
	if len(rollups) == 0 {
		return nil
	}
	keys := make([]store.SeriesKey, len(rollups))
	for i, r := range rollups {
		keys[i] = r.key
	}
	var clickedElsewhere []*cachedRollup
	err := s.store.ScanLatestRollups(ctx, s.partitionNumber, keys, func(i int, data []byte) error {
		if data == nil {
			clickedElsewhere = append(clickedElsewhere, rollups[i])
			return nil
		}
		return rollups[i].Decode(s.labels, data)
	})
	for _, r := range clickedElsewhere {
		r.isFirstClickClaimed = r.Lifetime.Clicks == 0
	}
	return err
}

// loadBlocks loads latest rollups by reading their blocks, which it adds to s.blocks.
func (s *workingSet) loadBlocks(ctx context.Context, rollups []*cachedRollup) error {
	if len(rollups) == 0 {
		return nil
	}
	var blocks []uint64
	rollupByID := make(map[uint64]*cachedRollup, len(rollups))
	for _, r := range rollups {
		block, bit := splitLinkID(r.key.LinkID)
		if s.blocks[block] == 0 {
			blocks = append(blocks, block)
		}
		s.blocks[block] |= bit
		rollupByID[r.key.LinkID] = r
	}
	err := s.store.LoadRollupBlocks(ctx, s.partitionNumber, blocks, func(linkID uint64, data []byte) error {
		block, bit := splitLinkID(linkID)
		if data == nil {
			s.clickedElsewhere[block] |= bit
			return nil
		}
		s.blocks[block] |= bit
		if r := rollupByID[linkID]; r != nil {
			return r.Decode(s.labels, data)
		}
		return nil
	})
	if !errors.Is(err, table.ErrCorrupt) {
		return err
	}
	// Some blocks were not read completely, so any of their links may have a row.
	for _, block := range blocks {
		s.blocks[block] = math.MaxUint64
	}
	for _, r := range rollups {
		r.Accumulator = rollup.Accumulator{}
	}
	return s.loadRows(ctx, rollups)
}
