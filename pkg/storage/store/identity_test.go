package store

import (
	"errors"
	"sync"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/storage/keyring"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func TestStoreIDIsSharedByProcessesAndUniqueToTables(t *testing.T) {
	testClock := tabletest.NewClock()
	tables := tabletest.OpenInMemory(t, testClock.Now)
	stores := []*Store{openStore(t, tabletest.OpenInMemory(t, testClock.Now), testClock)}
	for range 8 {
		stores = append(stores, openStore(t, tables, testClock))
	}
	ids := make([]string, len(stores))
	var group sync.WaitGroup
	for i, s := range stores {
		group.Go(func() {
			var err error
			if ids[i], err = s.GetOrCreateID(t.Context()); err != nil {
				t.Error(err)
			}
		})
	}
	group.Wait()
	reopenedID, err := openStore(t, tables, testClock).GetOrCreateID(t.Context())
	if err != nil || len(reopenedID) != storeIDLength || reopenedID == ids[0] {
		t.Fatalf("ID = %q and error = %v, expected an ID other than the other store's, %q", reopenedID, err, ids[0])
	}
	for _, id := range ids[1:] {
		if id != reopenedID {
			t.Errorf("a concurrent call returned %q, expected %q", id, reopenedID)
		}
	}
}

func TestStoreRejectsANewerFormatAndAnotherCodeKey(t *testing.T) {
	s, _ := openEmptyStore(t)
	if firstErr, secondErr := s.SetCodeKey(t.Context(), newTestCodec(t, "5a")), s.SetCodeKey(t.Context(), newTestCodec(t, "5b")); firstErr != nil || !errors.Is(secondErr, ErrWrongCodeKey) {
		t.Errorf("errors = %v and %v, expected nil and ErrWrongCodeKey", firstErr, secondErr)
	}
	if err := s.SetEdgeKey(t.Context(), newTestCodec(t, "5b").DeriveEdgeKey()); !errors.Is(err, keyring.ErrWrongEdgeKey) {
		t.Errorf("error = %v, expected ErrWrongEdgeKey", err)
	}
	s.tables.CompareAndSwap(t.Context(), table.CAS{Key: newMetaRowKey("format"), OldValue: []byte("2"), NewValue: []byte("3")})
	if _, err := Open(t.Context(), s.tables, s.clock, s.publisher); !errors.Is(err, ErrNewerFormat) {
		t.Errorf("error = %v, expected ErrNewerFormat", err)
	}
}
