package store

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// A cursor is a group key followed by rowOffsetDigits for the offset of a row within its chunk.
const rowOffsetDigits = 2

// listingPosition is the position of one link in a listing.
type listingPosition struct {
	groupKey   string
	requestRow uint32
	linkKey    string
}

func (p listingPosition) formatCursor() string {
	return fmt.Sprintf("%s%0*x", p.groupKey, rowOffsetDigits, p.requestRow%maxLinksPerEntry)
}

// matchesLink is false if l is nil, or if another request or row created the link that now has p.linkKey.
func (p listingPosition) matchesLink(l *link.Link) bool {
	return isCreatedBy(l, parseRequestToken(p.groupKey), p.requestRow)
}

// listingIterator merges the partitions of one listing into a sequence of positions, newest first.
type listingIterator struct {
	tables  table.Driver
	listing Listing
	cursor  string
	// upperBound is the exclusive bound of the row keys of the remaining entries, or "" without a cursor.
	upperBound string
	// dayRows and bucketRows read the current day and time bucket. They are nil until the first one is reached.
	dayIndexRows, dayRows, bucketRows *table.Iterator
	// bucket is the time bucket that bucketRows reads.
	bucket   timeBucket
	buffered []listingPosition
	// remainingPartitions is how many more days and time buckets the iterator may open.
	remainingPartitions int
	// resumeCursor is set if the iterator has ended early, because it may open no more partitions.
	resumeCursor string
}

func newListingIterator(tables table.Driver, listing Listing, cursor string, maxPartitions int) *listingIterator {
	it := &listingIterator{tables: tables, listing: listing, cursor: cursor, remainingPartitions: maxPartitions}
	if cursor != "" {
		it.upperBound = cursor[:groupKeyDigits] + highSuffix
	}
	it.dayIndexRows = it.openPartition(listing.formatDayIndexPartition(), it.upperBound)
	return it
}

func (it *listingIterator) openPartition(partition, upperBound string) *table.Iterator {
	return table.NewIterator(it.tables, table.KeyRange{Table: table.Listings, Partition: partition, To: upperBound, Reverse: true})
}

// takePartition reports whether the iterator may open a partition whose entries precede endTime. If not, it sets resumeCursor.
func (it *listingIterator) takePartition(endTime clock.Timestamp) bool {
	if it.remainingPartitions == 0 {
		it.resumeCursor = listingPosition{groupKey: formatTimestamp(endTime) + strings.Repeat("0", groupKeyDigits-timestampDigits)}.formatCursor()
		return false
	}
	it.remainingPartitions--
	return true
}

// peekPositions returns the next count positions, or fewer at the end.
func (it *listingIterator) peekPositions(ctx context.Context, count int) ([]listingPosition, error) {
	for len(it.buffered) < count {
		group, err := it.readGroup(ctx)
		if err != nil {
			return nil, err
		}
		if group == nil {
			break
		}
		if strings.HasPrefix(it.cursor, group[0].groupKey) {
			group = slices.DeleteFunc(group, func(p listingPosition) bool { return p.formatCursor() >= it.cursor })
		}
		it.buffered = append(it.buffered, group...)
	}
	return it.buffered[:min(count, len(it.buffered))], nil
}

// skipPositions advances past the first count positions that peekPositions returned.
func (it *listingIterator) skipPositions(count int) { it.buffered = it.buffered[count:] }

// readGroup returns the union of the entries with the next group key, or nil at the end. Each retry or edit may have written one.
func (it *listingIterator) readGroup(ctx context.Context) ([]listingPosition, error) {
	var positions []listingPosition
	for {
		entryRows, err := it.seekNextEntry(ctx)
		if err != nil {
			return nil, err
		}
		row, err := entryRows.PeekRow(ctx)
		if err != nil {
			return nil, err
		}
		if row == nil || positions != nil && !strings.HasPrefix(row.Key, positions[0].groupKey) {
			slices.SortFunc(positions, func(a, b listingPosition) int { return cmp.Compare(b.requestRow, a.requestRow) })
			return slices.Compact(positions), nil
		}
		var entry ListingEntry
		if err := entry.UnmarshalVT(row.Value); err != nil {
			return nil, fmt.Errorf("decode a listing entry: %w", err)
		}
		for i, linkKey := range entry.LinkKeys {
			positions = append(positions, listingPosition{groupKey: row.Key[:groupKeyDigits], requestRow: entry.Rows[i], linkKey: linkKey})
		}
		entryRows.SkipRow()
	}
}

// seekNextEntry follows marker rows, and returns the iterator whose next row is the newest remaining entry, or nil at the end.
func (it *listingIterator) seekNextEntry(ctx context.Context) (*table.Iterator, error) {
	for {
		dayRow, err := it.dayRows.PeekRow(ctx)
		if err != nil {
			return nil, err
		}
		bucketRow, err := it.bucketRows.PeekRow(ctx)
		if err != nil {
			return nil, err
		}
		switch {
		case bucketRow != nil && (dayRow == nil || bucketRow.Key > dayRow.Key):
			return it.bucketRows, nil
		case dayRow == nil:
			if hasDay, err := it.openNextDay(ctx); !hasDay {
				return nil, err
			}
		case strings.HasSuffix(dayRow.Key, highSuffix):
			// A bucket can have both a permanent and an expiring marker.
			if bucket := getTimeBucket(parseTimestampPrefix(dayRow.Key)); bucket != it.bucket {
				if !it.takePartition(bucket.getEndTime()) {
					return nil, nil
				}
				it.bucket, it.bucketRows = bucket, it.openPartition(it.listing.formatBucketPartition(bucket), it.upperBound)
			}
			it.dayRows.SkipRow()
		case it.upperBound != "" && dayRow.Key >= it.upperBound:
			it.dayRows.SkipRow()
		default:
			return it.dayRows, nil
		}
	}
}

// openNextDay points dayRows at the next older day, if there is one.
func (it *listingIterator) openNextDay(ctx context.Context) (hasDay bool, err error) {
	marker, err := it.dayIndexRows.PeekRow(ctx)
	if marker == nil {
		return false, err
	}
	day := parseTimestampPrefix(marker.Key).Day()
	if !it.takePartition((day + 1).Start()) {
		return false, nil
	}
	var upperBound string
	if it.cursor != "" {
		// Include the marker of the cursor's own time bucket, which sorts above the cursor.
		upperBound = formatTimestamp(getTimeBucket(parseTimestampPrefix(it.cursor)).getEndTime())
	}
	it.dayRows = it.openPartition(it.listing.formatDayPartition(day), upperBound)
	it.dayIndexRows.SkipRow()
	return true, nil
}
