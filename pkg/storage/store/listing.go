package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// A listing has three kinds of partition. Their names are a prefix, a space and the listing:
//
//	"days"          the day index: a marker row for each day that has entries
//	"d" + day       the first maxDirectEntries entries that each writer adds on that day, and a marker row for each time bucket
//	"b" + bucket    the later entries of one time bucket
//
// An entry holds the keys of up to maxLinksPerEntry links of one request. Its row key is its group key followed by a
// hash of its value. Both depend only on the links, so a retry on another writer cannot list a link twice.
//
// A time bucket's marker expires with its last entry. A day's marker is permanent, because HasEverListed reads it.
const (
	maxDirectEntries = 1000
	maxLinksPerEntry = 256
	bucketDuration   = 10 * time.Second
	// workspacesPartition has a marker row for each workspace that has a listing.
	workspacesPartition = "workspaces"
	// highSuffix sorts above every character of an entry's row key. It ends the row key of a time bucket's marker.
	highSuffix = "~"
	// expiringMarkerSuffix gives an expiring marker its own row key. Earlier releases write only permanent
	// markers, with minWriteTimestamp, so an expiring marker under the same key would overwrite theirs.
	expiringMarkerSuffix = highSuffix + highSuffix
)

// A group key consists of three hexadecimal numbers: the time of a request,
// its request token, and the index of a chunk of maxLinksPerEntry of its rows.
const (
	timestampDigits    = 14
	requestTokenDigits = 16
	chunkIndexDigits   = 2
	groupKeyDigits     = timestampDigits + requestTokenDigits + chunkIndexDigits
)

// Listing selects a workspace's links, those among them with one tag, or the links of one domain.
type Listing struct{ Workspace, Tag, Domain string }

func (l Listing) formatPartition(prefix string) string {
	return prefix + " " + l.Workspace + "/" + l.Domain + "#" + l.Tag
}

func (l Listing) formatDayIndexPartition() string { return l.formatPartition("days") }

func (l Listing) formatDayPartition(day clock.Day) string {
	return l.formatPartition("d" + formatDay(day))
}

func (l Listing) formatBucketPartition(bucket timeBucket) string {
	return l.formatPartition("b" + strconv.FormatInt(int64(bucket), 10))
}

// includesLink reports whether a link that has an entry in the listing still belongs to it.
func (l Listing) includesLink(candidate *link.Link, includeDeleted bool) bool {
	return (includeDeleted || !candidate.Deleted) && !candidate.Unlisted && (l.Tag == "" || slices.Contains(candidate.Tags, l.Tag))
}

// timeBucket is an interval of bucketDuration, counted from 1970.
type timeBucket int64

func getTimeBucket(t clock.Timestamp) timeBucket {
	return timeBucket(int64(t) / bucketDuration.Microseconds())
}

// getEndTime returns the first microsecond after the bucket.
func (b timeBucket) getEndTime() clock.Timestamp {
	return clock.Timestamp(int64(b+1) * bucketDuration.Microseconds())
}

func formatDay(day clock.Day) string { return strconv.FormatUint(uint64(day), 10) }

// formatTimestamp returns a fixed-width string that sorts in the order of time.
func formatTimestamp(t clock.Timestamp) string { return fmt.Sprintf("%0*x", timestampDigits, t) }

// parseTimestampPrefix returns the time at the start of a row key, a group key or a validated cursor.
func parseTimestampPrefix(key string) clock.Timestamp {
	micros, _ := strconv.ParseInt(key[:timestampDigits], 16, 64)
	return clock.Timestamp(micros)
}

func formatGroupKey(l *link.Link) string {
	return fmt.Sprintf("%0*x%0*x%0*x", timestampDigits, l.AddedAt, requestTokenDigits, l.RequestToken, chunkIndexDigits, l.RequestRow/maxLinksPerEntry)
}

func parseRequestToken(groupKey string) uint64 {
	requestToken, _ := strconv.ParseUint(groupKey[timestampDigits:timestampDigits+requestTokenDigits], 16, 64)
	return requestToken
}

// HasEverListed reports whether a listing has ever had a link.
func (s *Store) HasEverListed(ctx context.Context, listing Listing) (bool, error) {
	days, err := s.tables.Scan(ctx, table.KeyRange{Table: table.Listings, Partition: listing.formatDayIndexPartition(), Limit: 1})
	return len(days) > 0, err
}
