package store

import (
	"context"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func TestDeletedOverrideLeavesAMarkerThatOutlivesTheGracePeriod(t *testing.T) {
	const gracePeriod = 10 * 24 * time.Hour
	testClock := tabletest.NewClock()
	driver := &swapRecorder{Driver: tabletest.OpenInMemory(t, testClock.Now)}
	s, key := openStore(t, driver, testClock), MetadataKey{Kind: Overrides, ID: "w/sale"}
	driver.swaps = nil
	override := &MetadataRecord{Override: &Override{Workspace: "w", Tag: "sale", Disabled: true}}
	for _, record := range []*MetadataRecord{nil, override, override, nil, nil, override} {
		if err := s.UpdateMetadata(t.Context(), key, func(*MetadataRecord) (*MetadataRecord, error) { return record.CloneVT(), nil }); err != nil {
			t.Fatal(err)
		}
	}
	if len(driver.swaps) != 3 {
		t.Fatalf("%d writes, expected 3", len(driver.swaps))
	}
	marker, err := decodeMetadataRecord(driver.swaps[1].NewValue)
	if ttl := driver.swaps[1].ExpiresAt.Sub(testClock.Now()); err != nil || !marker.IsDeletionMarker() || ttl <= gracePeriod {
		t.Errorf("the deletion wrote %v with TTL %s, expected a marker and over %s; error = %v", marker, ttl, gracePeriod, err)
	}
	if expiresAt := driver.swaps[2].ExpiresAt; !expiresAt.IsZero() {
		t.Errorf("the override that replaced the marker expires at %s, expected never", expiresAt)
	}
}

type swapRecorder struct {
	table.Driver
	swaps []table.CAS
}

func (d *swapRecorder) CompareAndSwap(ctx context.Context, operations ...table.CAS) []table.CASResult {
	d.swaps = append(d.swaps, operations...)
	return d.Driver.CompareAndSwap(ctx, operations...)
}
