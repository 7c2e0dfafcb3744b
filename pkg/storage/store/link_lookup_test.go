package store

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func requireSuccess(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func newTestCodec(t testing.TB, hexByte string) *shortcode.Codec {
	t.Helper()
	codec, err := shortcode.New(strings.Repeat(hexByte, 32))
	requireSuccess(t, err)
	return codec
}

func rotateKey(t testing.TB, s *Store) {
	t.Helper()
	rotator := s.NewKeyRotator(nil, slog.New(slog.DiscardHandler))
	_, err := rotator.StartRotation(t.Context(), false)
	requireSuccess(t, err)
	requireSuccess(t, rotator.AdvanceRotation(t.Context()))
}

// mintLinks creates linkCount copies of template, with consecutive IDs of the active generation.
func mintLinks(t testing.TB, s *Store, template *link.Link, linkCount int) (links []*link.Link) {
	t.Helper()
	firstID, err := s.ledger.LeaseRange(t.Context(), idrange.TableCounter{Tables: s.tables})
	requireSuccess(t, err)
	minter, err := s.keyring.GetMinter(t.Context())
	requireSuccess(t, err)
	for id := firstID + 1; len(links) < linkCount; id++ {
		l := template.CloneVT()
		if l.Code, _ = minter.MintCode(id, 0); minter.Generation() > 0 {
			l.Id = id
		}
		links = append(links, l)
	}
	for i, pending := range createLinks(t, s, s.NewCreatePlan(nil), links...) {
		requireSuccess(t, pending.Err)
		links[i] = pending.Link
	}
	return links
}

// recordingDriver records the tables that each Get call reads.
type recordingDriver struct {
	table.Driver
	calls *[][]table.ID
}

func (d recordingDriver) Get(ctx context.Context, keys ...table.Key) ([][]byte, error) {
	var tableIDs []table.ID
	for _, key := range keys {
		tableIDs = append(tableIDs, key.Table)
	}
	*d.calls = append(*d.calls, tableIDs)
	return d.Driver.Get(ctx, keys...)
}

func openEdgeStore(t *testing.T, s *Store, testClock *tabletest.Clock) (edge *Store, getCalls *[][]table.ID) {
	t.Helper()
	getCalls = new([][]table.ID)
	edge = openStore(t, recordingDriver{s.tables, getCalls}, testClock)
	requireSuccess(t, edge.SetEdgeKey(t.Context(), newTestCodec(t, "5a").DeriveEdgeKey()))
	*getCalls = nil
	return edge, getCalls
}

func TestLinksOfEveryGenerationAreFoundAloneAndTogether(t *testing.T) {
	s, testClock := openEmptyStore(t)
	edge, _ := openEdgeStore(t, s, testClock)
	var linkKeys []string
	for range 4 {
		for _, l := range slices.Concat(mintLinks(t, s, &link.Link{}, 70), mintLinks(t, s, &link.Link{Domain: "d.example"}, 1)) {
			linkKeys = append(linkKeys, l.Key())
		}
		rotateKey(t, s)
	}
	testClock.Advance(2 * time.Second)
	links, err := edge.GetLinks(t.Context(), linkKeys...)
	requireSuccess(t, err)
	for i, linkKey := range linkKeys {
		newEdge, _ := openEdgeStore(t, s, testClock)
		alone, err := newEdge.getLink(t.Context(), linkKey)
		if err != nil || alone == nil || links[i] == nil || alone.Key() != linkKey || links[i].Key() != linkKey {
			t.Fatalf("%s is %v alone and %v in a batch; error %v", linkKey, alone, links[i], err)
		}
	}
}

func TestOnlyTheStoredCodeAndDomainFindALink(t *testing.T) {
	s, _ := openEmptyStore(t)
	rotateKey(t, s)
	l := mintLinks(t, s, &link.Link{}, 1)[0]
	for _, linkKey := range []string{s.keyring.Snapshot().GetCodec(1).Encode(l.Id, 12), link.JoinKey("d.example", l.Code)} {
		if found, err := s.getLink(t.Context(), linkKey); found != nil || err != nil {
			t.Errorf("%s finds %v, error %v; expected no link", linkKey, found, err)
		}
	}
}

func TestGuessedCodeCostsOneRoundTripAndAKnownRangeOneRow(t *testing.T) {
	s, testClock := openEmptyStore(t)
	rotateKey(t, s)
	links := mintLinks(t, s, &link.Link{}, 2)
	edge, getCalls := openEdgeStore(t, s, testClock)
	for _, linkKey := range []string{"guessed1", links[0].Code, links[1].Code} {
		record, isNameClaimAbsent, err := edge.GetRecord(t.Context(), linkKey)
		if err != nil || (record == nil) != (linkKey == "guessed1") || record == nil && !isNameClaimAbsent {
			t.Errorf("%s: the record is %q, isNameClaimAbsent %t, error %v", linkKey, record, isNameClaimAbsent, err)
		}
	}
	allCandidates := []table.ID{table.NameClaims, table.LinkBlocks, table.Links}
	if expected := [][]table.ID{allCandidates, allCandidates, {table.LinkBlocks}}; !slices.EqualFunc(*getCalls, expected, slices.Equal) {
		t.Errorf("the reads are %v; expected %v", *getCalls, expected)
	}
}

func TestImportReplacesADeletedMintedLinkButNotALiveOne(t *testing.T) {
	s, _ := openEmptyStore(t)
	rotateKey(t, s)
	code := mintLinks(t, s, &link.Link{}, 1)[0].Code
	imported := &link.Link{Code: code, Kind: link.Kind_KIND_IMPORTED, Title: "imported"}
	if createLink(t, s, imported).Err == nil {
		t.Fatal("an import took the code of a live link")
	}
	deleteLink(t, s, code)
	requireSuccess(t, createLink(t, s, imported).Err)
	editLink(t, s, code, func(l *link.Link) { l.Title += " and edited" })
	if l, err := s.getLink(t.Context(), code); l.GetTitle() != "imported and edited" || l.GetVersion() != 4 {
		t.Errorf("the link is %v, error %v; expected version 4 of the imported link", l, err)
	}
}

func TestFormatIsUpgradedOnlyAfterEveryFormat1ProcessHasLeft(t *testing.T) {
	testClock := tabletest.NewClock()
	tables := tabletest.OpenInMemory(t, testClock.Now)
	requireSuccess(t, tables.Put(t.Context(), table.Put{Key: newFormatRowKey(), Value: []byte("1"), WriteTimestamp: minWriteTimestamp}))
	s := openStore(t, tables, testClock)
	var clientCount int
	var countErr error
	rotator := s.NewKeyRotator(func(context.Context) (int, error) { return clientCount, countErr }, slog.New(slog.DiscardHandler))
	for i, step := range []struct {
		clientCount     int
		countErr        error
		expectedVersion int
	}{{2, nil, 1}, {0, nil, 1}, {1, nil, 1}, {0, nil, 1}, {0, errors.New("a node is down"), 1}, {0, nil, 1}, {0, nil, 2}} {
		clientCount, countErr = step.clientCount, step.countErr
		_, _ = rotator.startFirstRotation(t.Context())
		version, err := s.GetFormatVersion(t.Context())
		if generation := s.keyring.Snapshot().NewestGeneration(); version != step.expectedVersion || generation != version-1 {
			t.Fatalf("step %d: the format is %d with generation %d, error %v; expected format %d", i, version, generation, err, step.expectedVersion)
		}
		testClock.Advance(upgradeDelay)
	}
}
