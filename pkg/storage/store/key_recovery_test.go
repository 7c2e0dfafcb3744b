package store

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"slices"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

var errInterrupted = errors.New("interrupted")

// interruptingDriver fails every write after the first remainingWrites.
type interruptingDriver struct {
	table.Driver
	remainingWrites int
}

func (d *interruptingDriver) isInterrupted() bool {
	d.remainingWrites--
	return d.remainingWrites < 0
}

func (d *interruptingDriver) Put(ctx context.Context, puts ...table.Put) error {
	if d.isInterrupted() {
		return errInterrupted
	}
	return d.Driver.Put(ctx, puts...)
}

func (d *interruptingDriver) CompareAndSwap(ctx context.Context, operations ...table.CAS) []table.CASResult {
	if d.isInterrupted() {
		return slices.Repeat([]table.CASResult{{Err: errInterrupted}}, len(operations))
	}
	return d.Driver.CompareAndSwap(ctx, operations...)
}

func openStoreWithoutKey(t *testing.T, tables table.Driver, testClock *tabletest.Clock) *Store {
	t.Helper()
	s, err := Open(t.Context(), tables, testClock.NewProcessClock(), changefeed.NewLocalPublisher(new(changefeed.Listeners)))
	requireSuccess(t, err)
	return s
}

// recoverCodeKey returns a store that has the new key.
func recoverCodeKey(t *testing.T, tables table.Driver, testClock *tabletest.Clock) *Store {
	t.Helper()
	_, err := openStoreWithoutKey(t, tables, testClock).RecoverCodeKey(t.Context(), newTestCodec(t, "11"), slog.New(slog.DiscardHandler))
	requireSuccess(t, err)
	s := openStoreWithoutKey(t, tables, testClock)
	requireSuccess(t, s.SetCodeKey(t.Context(), newTestCodec(t, "11")))
	return s
}

func assertRangesInLedger(t *testing.T, s *Store, codes []string) {
	t.Helper()
	var rangeNumbers []uint64
	requireSuccess(t, s.ledger.ScanRanges(t.Context(), func(page []uint64) error {
		rangeNumbers = append(rangeNumbers, page...)
		return nil
	}))
	for _, code := range codes {
		if id, _ := s.keyring.Snapshot().GetCodec(1).Decode(code); !slices.Contains(rangeNumbers, id/idrange.IDsPerRange) {
			t.Fatalf("the new generation can mint %s", code)
		}
	}
}

func TestRecoveryKeepsEveryLinkAfterAnInterruptionAtAnyWrite(t *testing.T) {
	for writeCount, isComplete := 0, false; !isComplete; writeCount++ {
		s, testClock := openEmptyStore(t)
		var codes []string
		for _, linkCount := range []int{3, recoveryPageRows + 10, 3} {
			for _, l := range mintLinks(t, s, &link.Link{}, linkCount) {
				codes = append(codes, l.Code)
			}
			rotateKey(t, s)
		}
		editLink(t, s, codes[4], func(l *link.Link) { l.Title = "edited" })
		deleteLink(t, s, codes[5])
		deleteLink(t, s, codes[6])
		requireSuccess(t, createLink(t, s, &link.Link{Code: codes[6], Kind: link.Kind_KIND_IMPORTED}).Err)
		expectedLinks, err := s.GetLinks(t.Context(), codes...)
		requireSuccess(t, err)

		interrupted := openStoreWithoutKey(t, &interruptingDriver{s.tables, writeCount}, testClock)
		_, err = interrupted.RecoverCodeKey(t.Context(), newTestCodec(t, "11"), slog.New(slog.DiscardHandler))
		isComplete = err == nil
		newKeyErr := openStoreWithoutKey(t, s.tables, testClock).SetEdgeKey(t.Context(), newTestCodec(t, "11").DeriveEdgeKey())
		if !isComplete && (!errors.Is(err, errInterrupted) || newKeyErr == nil) {
			t.Fatalf("after %d writes, the error is %v and that of an edge is %v; expected both to fail", writeCount, err, newKeyErr)
		}

		recovered := recoverCodeKey(t, s.tables, testClock)
		links, err := recovered.GetLinks(t.Context(), codes...)
		if err != nil || !slices.EqualFunc(links, expectedLinks, func(a, b *link.Link) bool { return a != nil && string(encodeMessage(a)) == string(encodeMessage(b)) }) {
			t.Fatalf("after %d writes, the recovered links differ from the original ones; error %v", writeCount, err)
		}
		assertRangesInLedger(t, recovered, codes)
		if record, err := s.getRow(t.Context(), newIDRowKey(links[4].Id)); bytes.Contains(record, []byte("edited")) || err != nil {
			t.Fatalf("after %d writes, an ID row still has its link; error %v", writeCount, err)
		}
	}
}

func TestPurgerKeepsTheCounterOfARecoveredLink(t *testing.T) {
	s, testClock := openEmptyStore(t)
	rotateKey(t, s)
	l := mintLinks(t, s, &link.Link{MaxClicks: 1, ExpiresAt: int64(s.now().Add(time.Hour))}, 1)[0]
	recovered := recoverCodeKey(t, s.tables, testClock)
	editLink(t, recovered, l.Code, func(l *link.Link) { l.ExpiresAt = 0 })
	testClock.Advance(link.PurgeDelay + 48*time.Hour)
	purged, _, err := recovered.checkPurgeRequests(t.Context(), []purgeRequest{{SeriesKey: NewLinkSeriesKey(l), hasCounter: true}})
	if len(purged) > 0 || err != nil {
		t.Errorf("the purged links are %v with error %v; expected none", purged, err)
	}
}

func TestRecoveredCodesStayReservedAfterTheirLinksArePurged(t *testing.T) {
	s, testClock := openEmptyStore(t)
	rotateKey(t, s)
	requireSuccess(t, createLink(t, s, &link.Link{Code: "purged12", Kind: link.Kind_KIND_ALIAS, ExpiresAt: int64(s.now().Add(time.Hour))}).Err)
	testClock.Advance(link.PurgeDelay + 2*time.Hour)
	code := mintLinks(t, s, &link.Link{ExpiresAt: int64(s.now().Add(time.Hour))}, 1)[0].Code

	recovered := recoverCodeKey(t, s.tables, testClock)
	assertRangesInLedger(t, recovered, []string{"purged12"})
	testClock.Advance(link.PurgeDelay + 2*time.Hour)
	if record, _, err := recovered.GetRecord(t.Context(), code); record != nil || err != nil {
		t.Errorf("the moved row has not expired; error %v", err)
	}
	err := createLink(t, recovered, &link.Link{Code: code, Kind: link.Kind_KIND_ALIAS, Workspace: "other"}).Err
	assertErrorClass(t, err, apperror.Conflict, "alias_taken", "/alias")
}
