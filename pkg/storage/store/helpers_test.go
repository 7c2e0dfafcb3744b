package store

import (
	"context"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

const testWorkspace = "w"

func openStore(t testing.TB, tables table.Driver, testClock *tabletest.Clock) *Store {
	t.Helper()
	s, err := Open(t.Context(), tables, testClock.NewProcessClock(), changefeed.NewLocalPublisher(new(changefeed.Listeners)))
	requireSuccess(t, err)
	requireSuccess(t, s.SetCodeKey(t.Context(), newTestCodec(t, "5a")))
	return s
}

func openEmptyStore(t testing.TB) (*Store, *tabletest.Clock) {
	t.Helper()
	testClock := tabletest.NewClock()
	return openStore(t, tabletest.OpenInMemory(t, testClock.Now), testClock), testClock
}

// createLinks creates links as one request, with the fields that a writer would fill in.
func createLinks(t testing.TB, s *Store, plan *CreatePlan, links ...*link.Link) []PendingLink {
	pendingLinks := make([]PendingLink, len(links))
	for i, l := range links {
		l = l.CloneVT()
		l.AddedAt, l.RequestToken, l.RequestRow, l.Version, l.Target = plan.Time, plan.RequestToken, uint32(i), 1, "https://example.com/"
		if l.Kind == link.Kind_KIND_UNSPECIFIED {
			l.Kind = link.Kind_KIND_MINTED
		}
		if l.Workspace == "" {
			l.Workspace = testWorkspace
		}
		pendingLinks[i].Link = l
	}
	s.CreateLinks(t.Context(), pendingLinks, func(*link.Link) bool { return false })
	return pendingLinks
}

// createLink creates one link in a new request.
func createLink(t testing.TB, s *Store, l *link.Link) PendingLink {
	return createLinks(t, s, s.NewCreatePlan(nil), l)[0]
}

func editLink(t *testing.T, s *Store, linkKey string, edit func(*link.Link)) {
	t.Helper()
	if _, err := s.UpdateLink(t.Context(), linkKey, func(l *link.Link) (*link.Link, error) { edit(l); return l, nil }); err != nil {
		t.Fatal(err)
	}
}

func deleteLink(t *testing.T, s *Store, linkKey string) {
	t.Helper()
	if _, err := s.UpdateLink(t.Context(), linkKey, func(l *link.Link) (*link.Link, error) { return l.ToTombstone(), nil }); err != nil {
		t.Fatal(err)
	}
}

func putRow(t *testing.T, s *Store, rowKey table.Key, value []byte) {
	t.Helper()
	if err := s.tables.Put(t.Context(), table.Put{Key: rowKey, Value: value, WriteTimestamp: minWriteTimestamp}); err != nil {
		t.Fatal(err)
	}
}

// listCodes reads every page of a listing, each with the limit that getLimit returns.
func listCodes(t *testing.T, s *Store, listing Listing, getLimit func() int) (codes []string) {
	t.Helper()
	for cursor := ""; ; {
		links, nextCursor, err := s.ListLinks(t.Context(), listing, cursor, getLimit())
		if err != nil {
			t.Fatal(err)
		}
		for _, l := range links {
			codes = append(codes, l.Code)
		}
		if cursor = nextCursor; cursor == "" {
			return codes
		}
	}
}

func listWorkspaceCodes(t *testing.T, s *Store) []string {
	t.Helper()
	return listCodes(t, s, Listing{Workspace: testWorkspace}, func() int { return 10 })
}

func assertErrorClass(t *testing.T, err error, expectedKind apperror.Kind, expectedCode, expectedField string) {
	t.Helper()
	if err == nil {
		t.Fatalf("error = nil, expected kind %d and code %q", expectedKind, expectedCode)
	}
	if actual := apperror.Classify(err); actual.Kind != expectedKind || actual.Code != expectedCode || actual.Field != expectedField {
		t.Errorf("error %q has kind %d, code %q and field %q; expected %d, %q and %q", err, actual.Kind, actual.Code, actual.Field, expectedKind, expectedCode, expectedField)
	}
}

// interceptingDriver calls beforeSwap before each CAS, so that a test can interleave another request.
type interceptingDriver struct {
	table.Driver
	beforeSwap func(table.ID)
}

func (d interceptingDriver) CompareAndSwap(ctx context.Context, operations ...table.CAS) []table.CASResult {
	d.beforeSwap(operations[0].Table)
	return d.Driver.CompareAndSwap(ctx, operations...)
}

// openRacingStore returns a store on the tables of s that calls race before each of its CAS calls on tableID.
func openRacingStore(t *testing.T, s *Store, testClock *tabletest.Clock, tableID table.ID, race func()) *Store {
	t.Helper()
	return openStore(t, interceptingDriver{Driver: s.tables, beforeSwap: func(id table.ID) {
		if id == tableID {
			race()
		}
	}}, testClock)
}
