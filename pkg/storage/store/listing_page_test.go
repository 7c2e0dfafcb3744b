package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// measuringDriver counts reads, and records the size of the largest result.
type measuringDriver struct {
	table.Driver
	getCount, scanCount, maxResultBytes int
}

func (d *measuringDriver) Get(ctx context.Context, keys ...table.Key) ([][]byte, error) {
	values, err := d.Driver.Get(ctx, keys...)
	resultBytes := 0
	for _, value := range values {
		resultBytes += len(value)
	}
	d.getCount, d.maxResultBytes = d.getCount+1, max(d.maxResultBytes, resultBytes)
	return values, err
}

func (d *measuringDriver) Scan(ctx context.Context, keyRange table.KeyRange) ([]table.Row, error) {
	rows, err := d.Driver.Scan(ctx, keyRange)
	resultBytes := 0
	for _, row := range rows {
		resultBytes += len(row.Value)
	}
	d.scanCount, d.maxResultBytes = d.scanCount+1, max(d.maxResultBytes, resultBytes)
	return rows, err
}

func measureReads(s *Store) *measuringDriver {
	driver := &measuringDriver{Driver: s.tables}
	s.tables = driver
	return driver
}

// newReservationCounter returns a ReserveFunc that adds to *reservedBytes.
func newReservationCounter(reservedBytes *int) ReserveFunc {
	return func(_ context.Context, byteCount int) error {
		*reservedBytes += byteCount
		return nil
	}
}

// createSizedLinks creates one link for each of titleSizes, and returns their codes in the order of the listing.
func createSizedLinks(t *testing.T, s *Store, titleSizes []int) (codes []string) {
	t.Helper()
	for i, titleSize := range titleSizes {
		codes = append(codes, createLink(t, s, &link.Link{Code: fmt.Sprint("c", i), Title: strings.Repeat("a", titleSize)}).Link.Code)
	}
	slices.Reverse(codes)
	return codes
}

func TestPageReservesTheLinksThatItHolds(t *testing.T) {
	s, _ := openEmptyStore(t)
	random, titleSizes := rand.New(rand.NewPCG(1, 2)), make([]int, 150)
	for i := range titleSizes {
		titleSizes[i] = []int{10, 10, 10, 8000, 700_000}[random.IntN(5)]
	}
	expectedCodes := createSizedLinks(t, s, titleSizes)
	var actualCodes []string
	for query := (PageQuery{Listing: Listing{Workspace: testWorkspace}}); ; {
		query.Limit = []int{1, 7, 1000}[random.IntN(3)]
		reservedBytes, pageBytes := 0, 0
		page, nextCursor, err := s.ReadLinkPage(t.Context(), query, newReservationCounter(&reservedBytes))
		if err != nil {
			t.Fatal(err)
		}
		for _, l := range page {
			actualCodes, pageBytes = append(actualCodes, l.Code), pageBytes+l.SizeVT()
		}
		if pageBytes > reservedBytes || reservedBytes > maxPageReservedBytes {
			t.Errorf("a page of %d bytes reserved %d bytes, expected its size and at most %d", pageBytes, reservedBytes, maxPageReservedBytes)
		}
		if query.Cursor = nextCursor; nextCursor == "" {
			break
		}
	}
	if !slices.Equal(actualCodes, expectedCodes) {
		t.Errorf("listed %d of %d links, or out of order", len(actualCodes), len(expectedCodes))
	}
}

func TestPageReadsNoMoreThanItHasReserved(t *testing.T) {
	s, _ := openEmptyStore(t)
	// The newest link is small, so that it does not predict the size of the others.
	createSizedLinks(t, s, append(slices.Repeat([]int{700_000}, 40), 10))
	driver, reservedBytes := measureReads(s), 0
	page, _, err := s.ReadLinkPage(t.Context(), PageQuery{Listing: Listing{Workspace: testWorkspace}, Limit: 100}, newReservationCounter(&reservedBytes))
	if err != nil || len(page) != 13 || driver.maxResultBytes > reservedBytes {
		t.Errorf("reads of up to %d bytes returned %d links and error %v, expected 13 links within %d bytes", driver.maxResultBytes, len(page), err, reservedBytes)
	}
}

func TestPageOfOrdinaryLinksUsesFullSizeReads(t *testing.T) {
	s, _ := openEmptyStore(t)
	createSizedLinks(t, s, slices.Repeat([]int{300}, 1001))
	driver := measureReads(s)
	page, _, err := s.ListLinks(t.Context(), Listing{Workspace: testWorkspace}, "", 1000)
	if expected := 1000/maxLinksPerRead + 1; err != nil || len(page) != 1000 || driver.getCount != expected {
		t.Errorf("%d reads returned %d links and error %v, expected %d reads and 1000 links", driver.getCount, len(page), err, expected)
	}
}

func TestPageReadsNothingWithoutAReservation(t *testing.T) {
	s, _ := openEmptyStore(t)
	createSizedLinks(t, s, []int{10})
	driver, expectedErr := measureReads(s), errors.New("no memory")
	_, _, err := s.ReadLinkPage(t.Context(), PageQuery{Listing: Listing{Workspace: testWorkspace}, Limit: 1}, func(context.Context, int) error { return expectedErr })
	if readCount := driver.getCount + driver.scanCount; !errors.Is(err, expectedErr) || readCount != 0 {
		t.Errorf("error = %v after %d reads, expected %v and no read", err, readCount, expectedErr)
	}
}

// exhaustDirectEntries makes s write the workspace's entries of the current day to time buckets.
func exhaustDirectEntries(s *Store) {
	state := new(listingDayState)
	state.entryCount.Store(maxDirectEntries)
	s.listingDays.Set(listingDay{Listing{Workspace: testWorkspace}, s.now().Day()}, state)
}

// putReleasedMarker writes the marker of the current time bucket as the first release does.
func putReleasedMarker(t *testing.T, s *Store) {
	t.Helper()
	partition := Listing{Workspace: testWorkspace}.formatDayPartition(s.now().Day())
	putRow(t, s, table.Key{Table: table.Listings, Partition: partition, Row: formatTimestamp(getTimeBucket(s.now()).getEndTime()-1) + "~"}, []byte{1})
}

func newExpiringLink(s *Store, code string, lifetime time.Duration) *link.Link {
	return &link.Link{Code: code, ExpiresAt: int64(s.now().Add(lifetime))}
}

func TestPageOverEmptyPartitionsIsShortAndItsCursorSkipsNoLink(t *testing.T) {
	for _, step := range []time.Duration{bucketDuration, 20 * time.Minute, 24 * time.Hour} {
		s, testClock := openEmptyStore(t)
		var expectedCodes []string
		for i := range 3 * maxExtraPartitions {
			exhaustDirectEntries(s)
			putReleasedMarker(t, s)
			l := newExpiringLink(s, fmt.Sprint("c", i), time.Hour)
			// The links are on both sides of the point at which the first page ends.
			if distance := 3*maxExtraPartitions - i; i == 0 || distance > maxExtraPartitions && distance < maxExtraPartitions+5 {
				l.ExpiresAt, expectedCodes = 0, slices.Insert(expectedCodes, 0, l.Code)
			}
			createLink(t, s, l)
			testClock.Advance(step)
		}
		testClock.Advance(link.PurgeDelay + 2*time.Hour)
		driver := measureReads(s)
		page, nextCursor, err := s.ListLinks(t.Context(), Listing{Workspace: testWorkspace}, "", 1)
		if maxScanCount := maxExtraPartitions + 15; err != nil || len(page) > 0 || nextCursor == "" || driver.scanCount > maxScanCount {
			t.Errorf("step %v: %d scans returned %d links, cursor %q and error %v; expected only a cursor, after at most %d scans",
				step, driver.scanCount, len(page), nextCursor, err, maxScanCount)
		}
		for limit := 1; limit < 6; limit++ {
			if actual := listCodes(t, s, Listing{Workspace: testWorkspace}, func() int { return limit }); !slices.Equal(actual, expectedCodes) {
				t.Errorf("step %v and limit %d: listing = %q, expected %q", step, limit, actual, expectedCodes)
			}
		}
	}
}

func TestBucketMarkersExpireWithTheirEntries(t *testing.T) {
	s, testClock := openEmptyStore(t)
	exhaustDirectEntries(s)
	for i := range 50 {
		createLink(t, s, newExpiringLink(s, fmt.Sprint("c", i), time.Hour))
		testClock.Advance(bucketDuration)
	}
	testClock.Advance(link.PurgeDelay + 2*time.Hour)
	driver := measureReads(s)
	if codes := listWorkspaceCodes(t, s); len(codes) > 0 || driver.scanCount != 2 {
		t.Errorf("%d scans returned %q, expected no link from one scan of the day index and one of the day", driver.scanCount, codes)
	}
	if hasListed, err := s.HasEverListed(t.Context(), Listing{Workspace: testWorkspace}); !hasListed || err != nil {
		t.Errorf("HasEverListed = %t and error = %v, expected true", hasListed, err)
	}
}

func TestBucketMarkerOutlivesEveryEntry(t *testing.T) {
	const longLifetime = 100 * 24 * time.Hour
	extendLink := func(t *testing.T, s *Store, expiresAt clock.Timestamp) {
		createLink(t, s, newExpiringLink(s, "kept", time.Hour))
		editLink(t, s, "kept", func(l *link.Link) { l.ExpiresAt = int64(expiresAt) })
	}
	for name, createKeptLink := range map[string]func(*testing.T, *Store){
		"a later expiry": func(t *testing.T, s *Store) { createLink(t, s, newExpiringLink(s, "kept", longLifetime)) },
		"no expiry":      func(t *testing.T, s *Store) { createLink(t, s, &link.Link{Code: "kept"}) },
		"an extension":   func(t *testing.T, s *Store) { extendLink(t, s, s.now().Add(longLifetime)) },
		"expiry removed": func(t *testing.T, s *Store) { extendLink(t, s, 0) },
		"an earlier release": func(t *testing.T, s *Store) {
			putReleasedMarker(t, s)
			state, _ := s.listingDays.GetIfPresent(listingDay{Listing{Workspace: testWorkspace}, s.now().Day()})
			state.lastMarker.Store(&bucketMarker{bucket: getTimeBucket(s.now()), purgeTime: neverPurged})
			createLink(t, s, newExpiringLink(s, "kept", longLifetime))
		},
	} {
		t.Run(name, func(t *testing.T) {
			testClock := tabletest.NewClock()
			tables := tabletest.OpenInMemory(t, testClock.Now)
			first, second := openStore(t, tables, testClock), openStore(t, tables, testClock)
			exhaustDirectEntries(first)
			exhaustDirectEntries(second)
			createLink(t, first, newExpiringLink(first, "before", time.Hour))
			createKeptLink(t, first)
			createLink(t, second, newExpiringLink(second, "after", time.Hour))
			if actual, expected := listWorkspaceCodes(t, first), []string{"after", "kept", "before"}; !slices.Equal(actual, expected) {
				t.Errorf("listing = %q, expected %q", actual, expected)
			}
			testClock.Advance(longLifetime)
			if actual := listWorkspaceCodes(t, first); !slices.Equal(actual, []string{"kept"}) {
				t.Errorf("after the purge, listing = %q, expected [kept]", actual)
			}
		})
	}
}
