package cassandra

import (
	"context"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

func TestPartitionIsOneRequestUnlessItsTenantHasLargeValues(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := new(Driver)
		var keys []table.Key
		for i := range maxRowsPerRequest + 1 {
			keys = append(keys, table.Key{Table: table.LinkBlocks, Partition: "block", Row: strconv.Itoa(i)})
		}
		assertRequestCount := func(ctx context.Context, expected int) {
			t.Helper()
			if actual := len(d.groupIntoReads(ctx, keys)); actual != expected {
				t.Errorf("request count = %d, expected %d", actual, expected)
			}
		}
		ctx := fairqueue.WithTenant(t.Context(), "large")
		d.largeValues.recordValue(ctx, table.LinkBlocks, make([]byte, largeValueBytes))
		d.largeValues.recordValue(ctx, table.IdempotencyRecords, make([]byte, largeValueBytes+1))
		assertRequestCount(ctx, 2)
		d.largeValues.recordValue(ctx, table.LinkBlocks, make([]byte, largeValueBytes+1))
		assertRequestCount(ctx, len(keys))
		assertRequestCount(fairqueue.WithTenant(ctx, "small"), 2)
		time.Sleep(largeValueTTL)
		assertRequestCount(ctx, 2)
	})
}

func TestPutSplitsOnlyAPartitionBeyondTheAtomicSize(t *testing.T) {
	value := make([]byte, table.MaxAtomicPutBytes/2-rowOverheadBytes)
	puts := slices.Repeat([]table.Put{{Value: value}}, 5)
	actual, expected := splitLargePartitions(puts, [][]int{{0, 1}, {2, 3, 4}}), [][]int{{0, 1}, {2, 3}, {4}}
	if !slices.EqualFunc(actual, expected, slices.Equal) {
		t.Errorf("parts = %v, expected %v", actual, expected)
	}
}
