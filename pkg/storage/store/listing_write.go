package store

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	maxCachedListingDays = 50_000
	// neverPurged is the purge time of an entry that does not expire.
	neverPurged clock.Timestamp = math.MaxInt64
	// A marker outlives its entry by markerExpiryMargin, so that it also covers the following creates with the same expires_in.
	markerExpiryMargin = time.Minute
)

type listingDay struct {
	listing Listing
	day     clock.Day
}

// listingDayState is what this process has written to one listing on one day. After an eviction, the marker rows are written again.
type listingDayState struct {
	entryCount atomic.Int64
	// lastMarker is the latest time bucket marker that was stored, or nil.
	lastMarker   atomic.Pointer[bucketMarker]
	isDayIndexed atomic.Bool
}

// bucketMarker is a row of a day's partition that leads to the entries of a time bucket.
type bucketMarker struct {
	bucket    timeBucket
	purgeTime clock.Timestamp
}

// findMissingMarker returns the marker that entries need in bucket, or nil if stored, which may be nil, outlives them.
func findMissingMarker(stored *bucketMarker, bucket timeBucket, entries []*pendingEntry) *bucketMarker {
	var purgeTime clock.Timestamp
	for _, entry := range entries {
		purgeTime = max(purgeTime, entry.purgeTime)
	}
	if stored != nil && stored.bucket == bucket && stored.purgeTime >= purgeTime {
		return nil
	}
	if purgeTime != neverPurged {
		purgeTime = purgeTime.Add(markerExpiryMargin)
	}
	return &bucketMarker{bucket: bucket, purgeTime: purgeTime}
}

// newPut returns a row that sorts just above every entry of the bucket. The write timestamp of an
// expiring marker is its purge time, so that the one that expires last wins, whichever writer stored it.
func (m *bucketMarker) newPut(dayPartition string) table.Put {
	rowPrefix := formatTimestamp(m.bucket.getEndTime() - 1)
	if m.purgeTime == neverPurged {
		return newMarkerPut(dayPartition, rowPrefix+highSuffix)
	}
	put := newMarkerPut(dayPartition, rowPrefix+expiringMarkerSuffix)
	put.WriteTimestamp, put.ExpiresAt = int64(m.purgeTime), m.purgeTime.Time()
	return put
}

// newMarkerPut returns a permanent marker row.
func newMarkerPut(partition, row string) table.Put {
	return table.Put{Table: table.Listings, Partition: partition, Row: row, Value: []byte{1}, WriteTimestamp: minWriteTimestamp}
}

// pendingEntry is a listing entry that is being built.
type pendingEntry struct {
	ListingEntry
	groupKey string
	// purgeTime is the latest purge time of the entry's links.
	purgeTime clock.Timestamp
}

// newPut uses the purge time as the write timestamp, so that among equal entries the one that expires last wins.
func (e *pendingEntry) newPut(partition string) table.Put {
	value := encodeMessage(&e.ListingEntry)
	rowKey := table.Key{Table: table.Listings, Partition: partition, Row: e.groupKey + strconv.FormatUint(xxhash.Sum64(value), 36)}
	put := table.Put{Key: rowKey, Value: value, WriteTimestamp: int64(e.purgeTime)}
	if e.purgeTime != neverPurged {
		put.ExpiresAt = e.purgeTime.Time()
	}
	return put
}

// splitIntoAlignedRuns returns entries of consecutive rows, whose count is a power of two that divides the first row.
// A group has fewer than 2 × maxLinksPerEntry such entries, whereas it has one possible entry for each subset of its links.
func splitIntoAlignedRuns(entries []*pendingEntry) (runs []*pendingEntry) {
	for _, entry := range entries {
		for rows, linkKeys := entry.Rows, entry.LinkKeys; len(rows) > 0; {
			firstRow, rowCount := int(rows[0]), 1
			for firstRow%(2*rowCount) == 0 && 2*rowCount <= len(rows) && int(rows[2*rowCount-1]) == firstRow+2*rowCount-1 {
				rowCount *= 2
			}
			run := &pendingEntry{groupKey: entry.groupKey, purgeTime: entry.purgeTime}
			run.Rows, run.LinkKeys = rows[:rowCount], linkKeys[:rowCount]
			runs, rows, linkKeys = append(runs, run), rows[rowCount:], linkKeys[rowCount:]
		}
	}
	return runs
}

// buildListingEntries returns the entries of every listing that contains one of links, which are rows of one request in order.
func buildListingEntries(links []*link.Link) map[Listing][]*pendingEntry {
	entriesByListing := map[Listing][]*pendingEntry{}
	addLink := func(listing Listing, l *link.Link) {
		entries := entriesByListing[listing]
		if len(entries) == 0 || entries[len(entries)-1].Rows[0]/maxLinksPerEntry != l.RequestRow/maxLinksPerEntry {
			entries = append(entries, &pendingEntry{groupKey: formatGroupKey(l)})
			entriesByListing[listing] = entries
		}
		purgeTime := l.PurgeTime()
		// A name claim is permanent, and only the workspace's listing can enumerate it for an export.
		if isPermanentClaim := l.Kind != link.Kind_KIND_MINTED && listing == (Listing{Workspace: l.Workspace}); purgeTime == 0 || isPermanentClaim {
			purgeTime = neverPurged
		}
		entry := entries[len(entries)-1]
		entry.Rows, entry.LinkKeys = append(entry.Rows, l.RequestRow), append(entry.LinkKeys, l.Key())
		entry.purgeTime = max(entry.purgeTime, purgeTime)
	}
	for _, l := range links {
		addLink(Listing{Workspace: l.Workspace}, l)
		if l.Domain != "" {
			addLink(Listing{Domain: l.Domain}, l)
		}
		for _, tag := range l.Tags {
			addLink(Listing{Workspace: l.Workspace, Tag: tag}, l)
		}
	}
	return entriesByListing
}

// listingWrite is the input of one driver call. Its marker rows are remembered only after that call has succeeded.
type listingWrite struct {
	puts []table.Put
	// lastMarkers has a key for each listing and day that puts adds to. The value is the latest marker in puts, or nil.
	lastMarkers map[*listingDayState]*bucketMarker
}

// putWithListings adds links, which are sorted by compareCreationOrder, to their listings. It writes puts in the same driver call.
func (s *Store) putWithListings(ctx context.Context, links []*link.Link, puts []table.Put) error {
	if len(links)+len(puts) == 0 {
		return nil
	}
	write := listingWrite{puts: puts, lastMarkers: map[*listingDayState]*bucketMarker{}}
	for start, end := 0, 1; start < len(links); end++ {
		if end == len(links) || compareRequests(links[start], links[end]) != 0 {
			s.addListingPuts(&write, links[start:end])
			start = end
		}
	}
	if err := s.tables.Put(ctx, write.puts...); err != nil {
		return err
	}
	for state, marker := range write.lastMarkers {
		state.isDayIndexed.Store(true)
		if marker != nil {
			state.lastMarker.Store(marker)
		}
	}
	return nil
}

// addListingPuts adds the entries and markers of links, which are rows of one request in order.
func (s *Store) addListingPuts(write *listingWrite, links []*link.Link) {
	addedAt := clock.Timestamp(links[0].AddedAt)
	day, bucket := addedAt.Day(), getTimeBucket(addedAt)
	for listing, entries := range buildListingEntries(links) {
		// Edits can be repeated on any subset of a request's links, and each distinct entry is another row.
		if isEdit := links[0].UpdatedAt != 0; isEdit {
			entries = splitIntoAlignedRuns(entries)
		}
		state, _ := s.listingDays.ComputeIfAbsent(listingDay{listing, day}, func() (*listingDayState, bool) { return new(listingDayState), false })
		lastMarker, isInWrite := write.lastMarkers[state]
		if !isInWrite && !state.isDayIndexed.Load() {
			write.puts = append(write.puts, newMarkerPut(listing.formatDayIndexPartition(), formatTimestamp(day.Start())))
			if listing.Workspace != "" && listing.Tag == "" {
				write.puts = append(write.puts, newMarkerPut(workspacesPartition, listing.Workspace))
			}
		}
		partition := listing.formatDayPartition(day)
		if state.entryCount.Add(int64(len(entries))) > maxDirectEntries {
			if marker := findMissingMarker(cmp.Or(lastMarker, state.lastMarker.Load()), bucket, entries); marker != nil {
				write.puts, lastMarker = append(write.puts, marker.newPut(partition)), marker
			}
			partition = listing.formatBucketPartition(bucket)
		}
		write.lastMarkers[state] = lastMarker
		for _, entry := range entries {
			write.puts = append(write.puts, entry.newPut(partition))
		}
	}
}

func compareRequests(a, b *link.Link) int {
	return cmp.Or(cmp.Compare(a.AddedAt, b.AddedAt), cmp.Compare(a.RequestToken, b.RequestToken))
}

// compareCreationOrder sorts links by the request that created them, and then by their row in it.
func compareCreationOrder(a, b *link.Link) int {
	return cmp.Or(compareRequests(a, b), cmp.Compare(a.RequestRow, b.RequestRow))
}

// needsListingEntries reports whether an edit gives a link a new tag, or a later purge time than its entries have.
func needsListingEntries(current, edited *link.Link) bool {
	isPurgedLater := current.PurgeTime() != 0 && (edited.PurgeTime() == 0 || edited.PurgeTime() > current.PurgeTime())
	hasNewTag := slices.ContainsFunc(edited.Tags, func(tag string) bool { return !slices.Contains(current.Tags, tag) })
	return !edited.Deleted && (isPurgedLater || hasNewTag)
}
