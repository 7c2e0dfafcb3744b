package store

import (
	"bytes"
	"encoding/hex"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

func newAlias(code string) *link.Link { return &link.Link{Code: code, Kind: link.Kind_KIND_ALIAS} }

func TestRetriedCreateKeepsLaterEdit(t *testing.T) {
	s, _ := openEmptyStore(t)
	plan, links := s.NewCreatePlan(nil), []*link.Link{{Code: "minted"}, newAlias("chosen")}
	createLinks(t, s, plan, links...)
	for _, l := range links {
		editLink(t, s, l.Code, func(l *link.Link) { l.Target = "edited" })
	}
	createLinks(t, s, plan, links...)
	if actual, _ := s.GetLinks(t.Context(), "minted", "chosen"); actual[0].Target != "edited" || actual[1].Target != "edited" {
		t.Errorf("links = %v, expected the edited targets", actual)
	}
}

func TestPurgedLinkLeavesOnlyItsNameClaim(t *testing.T) {
	s, testClock := openEmptyStore(t)
	expiresAt := int64(s.now().Add(time.Hour))
	createLinks(t, s, s.NewCreatePlan(nil), &link.Link{Code: "Sale", Kind: link.Kind_KIND_ALIAS, ExpiresAt: expiresAt}, &link.Link{Code: "saved", ExpiresAt: expiresAt})
	editLink(t, s, "saved", func(l *link.Link) { l.ExpiresAt = 0 })

	testClock.Advance(link.PurgeDelay)
	if codes := listWorkspaceCodes(t, s); len(codes) != 2 {
		t.Errorf("listing = %q before the purge time, expected 2 links", codes)
	}
	testClock.Advance(2 * time.Hour)
	if record, _, _ := s.GetRecord(t.Context(), "Sale"); record != nil || !slices.Equal(listWorkspaceCodes(t, s), []string{"saved"}) {
		t.Errorf("record = %q and listing = %q after the purge time, expected nil and [saved]", record, listWorkspaceCodes(t, s))
	}
	assertErrorClass(t, createLink(t, s, &link.Link{Code: "SALE", Kind: link.Kind_KIND_ALIAS, Workspace: "other"}).Err, apperror.Conflict, "alias_taken", "/alias")
	if err := createLink(t, s, newAlias("SALE")).Err; err != nil {
		t.Errorf("error = %v in the workspace that owns the name, expected nil", err)
	}
}

func TestNameClaimIsEncodedLikeAFormat1Link(t *testing.T) {
	const format1Hex = "120453616c65" + "1a0a676f2e6578616d706c65" + "220177" + "2802" + "3003" + "38c0843d" + "410807060504030201" + "4805"
	format1Claim := &link.Link{
		Code: "Sale", Domain: "go.example", Workspace: "w", Kind: link.Kind_KIND_ALIAS, Version: 3, AddedAt: 1_000_000, RequestToken: 0x0102030405060708, RequestRow: 5,
	}
	for _, encoded := range [][]byte{encodeMessage(format1Claim), encodeMessage(format1Claim.NewNameClaim(3, 1_000_000))} {
		if actual := hex.EncodeToString(encoded); actual != format1Hex {
			t.Errorf("encoding = %s, expected %s", actual, format1Hex)
		}
	}

	s, _ := openEmptyStore(t)
	created := createLinks(t, s, s.NewCreatePlan(nil), &link.Link{Code: "minted"}, &link.Link{Code: "Menu", Domain: "go.example", Kind: link.Kind_KIND_ALIAS, Title: "t"})[1].Link
	claim, err := s.GetNameClaim(t.Context(), "go.example", "MENU")
	if err != nil || claim == nil {
		t.Fatalf("claim = %v and error = %v, expected a claim", claim, err)
	}
	expected := encodeMessage(&link.Link{
		Code: "Menu", Domain: "go.example", Workspace: testWorkspace, Kind: link.Kind_KIND_ALIAS, Version: 1, AddedAt: claim.AddedAt, RequestToken: created.RequestToken, RequestRow: 1,
	})
	if actual, err := s.getRow(t.Context(), table.Key{Table: table.NameClaims, Partition: "go.example/menu"}); err != nil || !bytes.Equal(actual, expected) {
		t.Errorf("stored claim = %x and error = %v, expected %x", actual, err, expected)
	}
}

func TestTakenNameIsRejectedWithItsField(t *testing.T) {
	s, _ := openEmptyStore(t)
	createLink(t, s, newAlias("Sale"))
	assertErrorClass(t, createLink(t, s, newAlias("Sale")).Err, apperror.Conflict, "alias_taken", "/alias")
	assertErrorClass(t, createLink(t, s, newAlias("SALE")).Err, apperror.Conflict, "alias_taken", "/alias")
	assertErrorClass(t, createLink(t, s, &link.Link{Code: "sale", Kind: link.Kind_KIND_IMPORTED}).Err, apperror.Conflict, "code_taken", "/code")
}

func TestRequestThatRepeatsANameCreatesItOnce(t *testing.T) {
	s, _ := openEmptyStore(t)
	results := createLinks(t, s, s.NewCreatePlan(nil), newAlias("Sale"), newAlias("SALE"), newAlias("Sale"),
		&link.Link{Code: "aB3", Kind: link.Kind_KIND_IMPORTED}, &link.Link{Code: "Ab3", Kind: link.Kind_KIND_IMPORTED})
	for i, expected := range []linkState{stateWritten, stateFailed, stateFailed, stateWritten, stateWritten} {
		if actual := results[i]; actual.state != expected || actual.IsWritten != (expected == stateWritten) || (actual.Err != nil) != (expected == stateFailed) {
			t.Errorf("row %d = %+v, expected state %d", i, actual, expected)
		}
	}
}

func TestClaimWithoutALinkIsReplacedOnlyAfterItsTTL(t *testing.T) {
	s, testClock := openEmptyStore(t)
	abandoned := &link.Link{Code: "Sale", Kind: link.Kind_KIND_ALIAS, Workspace: testWorkspace, RequestToken: 7}
	putRow(t, s, newNameClaimRowKey(NameClaimKey("", "Sale")), encodeMessage(abandoned.NewNameClaim(1, s.now())))
	assertErrorClass(t, createLink(t, s, newAlias("SALE")).Err, apperror.Conflict, "alias_taken", "/alias")
	testClock.Advance(claimTTL)
	if err := createLink(t, s, newAlias("SALE")).Err; err != nil {
		t.Fatal(err)
	}
	if claim, err := s.GetNameClaim(t.Context(), "", "sale"); err != nil || claim.GetCode() != "SALE" || claim.GetVersion() != 2 {
		t.Errorf("claim = %v and error = %v, expected version 2 for SALE", claim, err)
	}
}

func TestDeletedWinnerOfAnAliasRaceFreesEveryLetterCase(t *testing.T) {
	s, testClock := openEmptyStore(t)
	// The loser has made the claim, and is about to write its link.
	loser := openRacingStore(t, s, testClock, table.Links, sync.OnceFunc(func() {
		if err := createLink(t, s, newAlias("Sale")).Err; err != nil {
			t.Errorf("error = %v for the request that shares the claim, expected nil", err)
		}
		deleteLink(t, s, "Sale")
		if err := createLink(t, s, newAlias("SALE")).Err; err != nil {
			t.Errorf("error = %v after the delete, expected nil", err)
		}
	}))
	assertErrorClass(t, createLink(t, loser, newAlias("Sale")).Err, apperror.Conflict, "alias_taken", "/alias")
	if codes := listWorkspaceCodes(t, s); !slices.Equal(codes, []string{"SALE"}) {
		t.Errorf("listing = %q, expected [SALE]", codes)
	}
}

func TestClaimOnADeletedAliasExcludesOtherLetterCases(t *testing.T) {
	s, testClock := openEmptyStore(t)
	createLink(t, s, newAlias("Sale"))
	deleteLink(t, s, "Sale")
	claimant := openRacingStore(t, s, testClock, table.Links, sync.OnceFunc(func() {
		assertErrorClass(t, createLink(t, s, newAlias("SALE")).Err, apperror.Conflict, "alias_taken", "/alias")
	}))
	if err := createLink(t, claimant, newAlias("Sale")).Err; err != nil {
		t.Errorf("error = %v for the request that made the claim, expected nil", err)
	}
}

func TestLoserOfAReuseRaceReturnsTheWinnerAndIsUnlisted(t *testing.T) {
	s, testClock := openEmptyStore(t)
	fingerprint := []byte("fingerprint")
	loser := openRacingStore(t, s, testClock, table.ReusePointers, sync.OnceFunc(func() { createLink(t, s, &link.Link{Code: "winner", Fingerprint: fingerprint}) }))
	results := createLinks(t, loser, loser.NewCreatePlan(nil), &link.Link{Code: "loser", Fingerprint: fingerprint}, &link.Link{Code: "duplicate", Fingerprint: fingerprint})
	for i, result := range results {
		if result.Err != nil || !result.AlreadyExists || result.Link.Code != "winner" {
			t.Errorf("row %d = %+v, expected the existing link %q", i, result, "winner")
		}
	}
	if codes := listWorkspaceCodes(t, s); !slices.Equal(codes, []string{"winner"}) {
		t.Errorf("listing = %q, expected [winner]", codes)
	}
}

func TestIdempotencyRecordKeepsTheFirstPlanAndTheFirstRowResults(t *testing.T) {
	s, _ := openEmptyStore(t)
	getRecord := func(bodyHash string) (*IdempotencyRecord, error) {
		return s.GetOrInsertIdempotencyRecord(t.Context(), testWorkspace, "key", []byte(bodyHash), func() (*CreatePlan, error) { return s.NewCreatePlan(nil), nil })
	}
	var attempts [2]*IdempotencyRecord
	for i := range attempts {
		var err error
		if attempts[i], err = getRecord("body"); err != nil || attempts[i].IsReplay != (i > 0) || attempts[i].RequestToken != attempts[0].RequestToken {
			t.Fatalf("attempt %d: record = %v and error = %v, expected the first plan", i, attempts[i], err)
		}
	}
	for i, results := range [][]*RowResult{{{Row: 0, LinkKey: "first"}}, {{Row: 0, LinkKey: "second"}, {Row: 1, LinkKey: "second"}}} {
		if err := s.SaveRowResults(t.Context(), attempts[i], results); err != nil {
			t.Fatal(err)
		}
	}
	if record, err := getRecord("body"); err != nil || len(record.RowResults) != 2 || record.RowResults[0].LinkKey != "first" || record.RowResults[1].LinkKey != "second" {
		t.Errorf("record = %v and error = %v, expected the results first and second", record, err)
	}
	_, err := getRecord("other body")
	assertErrorClass(t, err, apperror.Invalid, "idempotency_key_reused", "")
}
