package store

import (
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// A link's latest rollup and its max_clicks counter cannot expire with the link, because an edit can postpone its purge.
// The purge queue lists, by day, the links to check instead. A link is added before its rollup or its counter is first written,
// and before an edit that makes its purge earlier. A redundant entry is harmless, so no entry is ever retracted.
const (
	// A day has purgeShardCount partitions. 100 million links take about 2 MB in each, or 25 MB if each has its own row.
	purgeShardCount = 256
	// maxLinksPerPurgeEntry bounds the size of a row.
	maxLinksPerPurgeEntry = 256
)

// linkChange is an update or a deletion of a link.
type linkChange struct{ current, edited *link.Link }

// purgeRequest asks for a link to be checked on day.
type purgeRequest struct {
	SeriesKey
	day clock.Day
	// hasCounter is false if the link certainly has no max_clicks counter, or if another request covers it.
	hasCounter bool
}

func formatPurgePartition(day clock.Day, shard uint32) string {
	return fmt.Sprintf("%d/%d", day, shard)
}

// listPurgePuts returns the rows that must be stored before changes are. Each edited link has its final UpdatedAt.
func (s *Store) listPurgePuts(changes []linkChange) []table.Put {
	var requests []purgeRequest
	for _, change := range changes {
		// A later purge needs no entry: the check on the earlier day adds one.
		currentDay, editedDay := change.current.PurgeDay(), change.edited.PurgeDay()
		if editedDay != 0 && (currentDay == 0 || editedDay < currentDay) {
			// An earlier version may have had max_clicks.
			hasCounter := change.current.MaxClicks > 0 || change.current.Version > 1
			requests = append(requests, purgeRequest{SeriesKey: NewLinkSeriesKey(change.current), day: editedDay, hasCounter: hasCounter})
		}
	}
	return s.encodePurgeRequests(requests)
}

// encodePurgeRequests returns queue rows for requests. It moves a request for today or earlier to tomorrow, which is not processed yet.
func (s *Store) encodePurgeRequests(requests []purgeRequest) (puts []table.Put) {
	type group struct {
		day        clock.Day
		hasCounter bool
	}
	tomorrow, keysByGroup := s.now().Day()+1, map[group][]SeriesKey{}
	for _, request := range requests {
		g := group{max(request.day, tomorrow), request.hasCounter}
		keysByGroup[g] = append(keysByGroup[g], request.SeriesKey)
	}
	for g, keys := range keysByGroup {
		slices.SortFunc(keys, compareLinkIDs)
		for chunk := range slices.Chunk(keys, maxLinksPerPurgeEntry) {
			puts = append(puts, table.Put{
				Table: table.PurgeQueue, Partition: formatPurgePartition(g.day, rand.Uint32N(purgeShardCount)), Row: fmt.Sprintf("%016x", rand.Uint64()),
				Value: encodePurgeEntry(chunk, g.hasCounter), WriteTimestamp: minWriteTimestamp,
			})
		}
	}
	return puts
}

// encodePurgeEntry takes keys in ascending order of LinkID.
func encodePurgeEntry(keys []SeriesKey, hasCounters bool) []byte {
	entry := &rollup.PurgeEntry{HasCounters: hasCounters}
	var previousID uint64
	for _, key := range keys {
		if key.LinkID == 0 {
			entry.StatsKeys = append(entry.StatsKeys, string(key.StatsKey))
		} else {
			entry.LinkIdDeltas, previousID = append(entry.LinkIdDeltas, key.LinkID-previousID), key.LinkID
		}
	}
	return encodeMessage(entry)
}

// appendPurgeRequests appends a request without a day for each link of an encoded entry.
func appendPurgeRequests(requests []purgeRequest, value []byte) ([]purgeRequest, error) {
	var entry rollup.PurgeEntry
	if err := entry.UnmarshalVT(value); err != nil {
		return nil, fmt.Errorf("decode an entry of the purge queue: %w", err)
	}
	var id uint64
	for _, delta := range entry.LinkIdDeltas {
		id += delta
		requests = append(requests, purgeRequest{LinkID: id, hasCounter: entry.HasCounters})
	}
	for _, statsKey := range entry.StatsKeys {
		requests = append(requests, purgeRequest{StatsKey: link.StatsKey(statsKey), hasCounter: entry.HasCounters})
	}
	return requests, nil
}
