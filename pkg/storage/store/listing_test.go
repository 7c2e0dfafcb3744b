package store

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func TestListingHasEachLinkOnceInOrder(t *testing.T) {
	random, testClock := rand.New(rand.NewPCG(5, 6)), tabletest.NewClock()
	tables := tabletest.OpenInMemory(t, testClock.Now)
	writers := []*Store{openStore(t, tables, testClock), openStore(t, tables, testClock)}
	var expectedCodes []string
	isTagged := map[string]bool{}
	// A day has enough entries for each writer to exceed maxDirectEntries, and at different times.
	for step := range 4000 {
		var links []*link.Link
		for range []int{1, 1, 1, 2, 3}[random.IntN(5)] + 600*(step%997/996) {
			l := &link.Link{Code: fmt.Sprint("c", len(expectedCodes))}
			if isTagged[l.Code] = random.IntN(3) == 0; isTagged[l.Code] {
				l.Tags = []string{"t"}
			}
			links, expectedCodes = append(links, l), append(expectedCodes, l.Code)
		}
		s := writers[random.IntN(5)/3]
		plan := s.NewCreatePlan(nil)
		createLinks(t, s, plan, links...)
		switch random.IntN(10) {
		case 0:
			createLinks(t, writers[random.IntN(2)], plan, links...)
		case 1:
			code := expectedCodes[random.IntN(len(expectedCodes))]
			isTagged[code] = !isTagged[code]
			editLink(t, s, code, func(l *link.Link) { l.Tags = map[bool][]string{true: {"t"}}[isTagged[code]] })
		}
		if testClock.Advance(time.Duration(random.IntN(900)) * time.Millisecond); step == 100 || step == 3900 {
			testClock.Advance(50 * time.Hour)
		}
	}
	slices.Reverse(expectedCodes)
	getLimit := func() int { return 1 + random.IntN(1<<random.IntN(10)) }
	if actual := listCodes(t, writers[0], Listing{Workspace: testWorkspace}, getLimit); !slices.Equal(actual, expectedCodes) {
		t.Errorf("listed %d of %d links, or out of order", len(actual), len(expectedCodes))
	}
	expectedCodes = slices.DeleteFunc(expectedCodes, func(code string) bool { return !isTagged[code] })
	if actual := listCodes(t, writers[1], Listing{Workspace: testWorkspace, Tag: "t"}, getLimit); !slices.Equal(actual, expectedCodes) {
		t.Errorf("listed %d of %d tagged links, or out of order", len(actual), len(expectedCodes))
	}
}

func TestListingWithDeletedHasATombstoneForAPurgedAlias(t *testing.T) {
	s, testClock := openEmptyStore(t)
	created := createLink(t, s, &link.Link{Code: "Sale", Kind: link.Kind_KIND_ALIAS, ExpiresAt: int64(s.now().Add(time.Hour))}).Link
	testClock.Advance(link.PurgeDelay + 2*time.Hour)
	page, _, err := s.ReadLinkPage(t.Context(), PageQuery{Listing: Listing{Workspace: testWorkspace}, Limit: 10, IncludeDeleted: true}, skipReservation)
	if err != nil || len(page) != 1 {
		t.Fatalf("page = %v and error = %v, expected one link", page, err)
	}
	if actual := page[0]; !actual.Deleted || actual.Code != "Sale" || actual.Kind != link.Kind_KIND_ALIAS || actual.Workspace != testWorkspace || actual.RequestToken != created.RequestToken {
		t.Errorf("link = %v, expected the tombstone of %v", actual, created)
	}
}

func TestMalformedCursorIsAClientError(t *testing.T) {
	s, _ := openEmptyStore(t)
	_, _, err := s.ListLinks(t.Context(), Listing{Workspace: testWorkspace}, "x", 10)
	assertErrorClass(t, err, apperror.Invalid, "invalid_cursor", "")
	_, err = s.ListReports(t.Context(), "x", 10)
	assertErrorClass(t, err, apperror.Invalid, "invalid_cursor", "")
}

// BenchmarkListLinksPage reads the largest page that the API serves, with its click counts.
func BenchmarkListLinksPage(b *testing.B) {
	const pageSize = 1000
	s, _ := openEmptyStore(b)
	links := make([]*link.Link, pageSize)
	for i := range links {
		links[i] = &link.Link{Code: fmt.Sprintf("code%04d", i), Title: "Spring campaign", Ref: fmt.Sprint("order-", i), Tags: []string{"spring", "sms"}, CreatedBy: "k7Qm2x9A"}
	}
	createLinks(b, s, s.NewCreatePlan(nil), links...)
	b.ReportAllocs()
	for b.Loop() {
		page, _, err := s.ListLinks(b.Context(), Listing{Workspace: testWorkspace}, "", pageSize)
		if err != nil || len(page) != pageSize {
			b.Fatalf("len(page) = %d and error = %v, expected %d links", len(page), err, pageSize)
		}
		if _, err := s.GetLifetimeClicks(b.Context(), page); err != nil {
			b.Fatal(err)
		}
	}
}
