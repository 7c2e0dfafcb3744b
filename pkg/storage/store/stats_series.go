package store

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// A series has a latest row and day rows for each partition of the click stream, whose number ends their row keys.
// The latest row holds both the newest day and the lifetime total, so that a click costs one write instead of two.
//
//	                   table         partition  row
//	by stats key:      Rollups       stats key  "latest/3", or "020825/3" for a day
//	by ID, latest row: RollupBlocks  block      "A/3", where "A" is the index in the block
//	by ID, day row:    RollupDays    "@" + ID   "020825/3"
const latestRowPrefix = "latest/"

// idPartitionPrefix starts the name of a partition that belongs to a link ID. The stats key of an imported code
// can start with it too, but also has a request token.
const idPartitionPrefix = "@"

// SeriesKey identifies the stored statistics of a link, a tag or a workspace.
type SeriesKey struct {
	// StatsKey is ignored if LinkID is set.
	StatsKey link.StatsKey
	// LinkID is 0 except for a link that is stored by ID.
	LinkID uint64
}

// NewLinkSeriesKey returns the key of a link's statistics.
func NewLinkSeriesKey(l *link.Link) SeriesKey {
	if l.Id != 0 {
		return SeriesKey{LinkID: l.Id}
	}
	return SeriesKey{StatsKey: l.StatsKey()}
}

// formatPartition returns the partition of the series' day rows, and of a link's max_clicks counter.
func (k SeriesKey) formatPartition() string {
	if k.LinkID != 0 {
		return idPartitionPrefix + strconv.FormatUint(k.LinkID, 36)
	}
	return string(k.StatsKey)
}

// parseSeriesKey returns the series of a rollup or of a counter.
func parseSeriesKey(rowKey table.Key) (SeriesKey, error) {
	if rowKey.Table == table.RollupBlocks {
		block, err := strconv.ParseUint(rowKey.Partition, 36, 64)
		if err != nil {
			return SeriesKey{}, fmt.Errorf("parse a partition key of table %s: %w", rowKey.Table, err)
		}
		return SeriesKey{LinkID: block*link.IDsPerBlock + parseBlockIndex(rowKey.Row)}, nil
	}
	if digits, hasPrefix := strings.CutPrefix(rowKey.Partition, idPartitionPrefix); hasPrefix {
		if id, err := strconv.ParseUint(digits, 36, 64); err == nil {
			return SeriesKey{LinkID: id}, nil
		}
	}
	return SeriesKey{StatsKey: link.StatsKey(rowKey.Partition)}, nil
}

func (k SeriesKey) getDayTable() table.ID {
	if k.LinkID != 0 {
		return table.RollupDays
	}
	return table.Rollups
}

// getLatestRows returns the range of the series' latest rows.
func (k SeriesKey) getLatestRows() table.KeyRange {
	if k.LinkID != 0 {
		return newLatestRowRange(k.LinkID, k.LinkID)
	}
	return table.KeyRange{Table: table.Rollups, Partition: string(k.StatsKey), From: latestRowPrefix}
}

// newLatestRowRange returns the range of the latest rows from firstID to lastID inclusive, which are in the same block.
func newLatestRowRange(firstID, lastID uint64) table.KeyRange {
	// "0" is the byte after "/".
	return table.KeyRange{Table: table.RollupBlocks, Partition: formatBlock(firstID), From: formatBlockIndex(firstID), To: formatBlockIndex(lastID) + "0"}
}

// parseBlockIndex returns the index in its block of the link that has a row of RollupBlocks.
func parseBlockIndex(row string) uint64 { return uint64(strings.IndexByte(blockIndexDigits, row[0])) }

func compareLinkIDs(a, b SeriesKey) int { return cmp.Compare(a.LinkID, b.LinkID) }
