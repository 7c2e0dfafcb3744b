package store

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
)

func TestRowKeepsTheFirstIDAssignedToIt(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 8))
	for range 200 {
		plan, nextID := new(CreatePlan), uint64(0)
		expected := slices.Repeat([]RowID{{ID: NoID}}, 1+random.IntN(20))
		for range 4 {
			assignment := IDAssignment{RowCount: len(expected), Generation: random.IntN(3)}
			for row := range expected {
				if random.IntN(2) == 0 {
					continue
				}
				assignment.RowIndexes, assignment.Ranges = append(assignment.RowIndexes, row), append(assignment.Ranges, idrange.Range{First: nextID, Count: 1})
				if expected[row].ID == NoID {
					expected[row] = RowID{nextID, assignment.Generation}
				}
				nextID += 1 + random.Uint64N(2)
			}
			plan.AssignIDs(assignment)
			if actual := plan.ListRowIDs(len(expected)); !slices.Equal(actual, expected) {
				t.Fatalf("IDs = %d, expected %d", actual, expected)
			}
		}
	}
}

func TestConcurrentAttemptsAgreeOnRowIDs(t *testing.T) {
	s, _ := openEmptyStore(t)
	var attempts [2]*IdempotencyRecord
	for i := range attempts {
		var err error
		attempts[i], err = s.GetOrInsertIdempotencyRecord(t.Context(), testWorkspace, "key", []byte("body"), func() (*CreatePlan, error) {
			plan := s.NewCreatePlan(nil)
			plan.RowResults = []*RowResult{NewDeferredRowResult(0), NewDeferredRowResult(1), NewDeferredRowResult(2)}
			return plan, nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	for i, assignment := range []IDAssignment{
		{RowCount: 3, RowIndexes: []int{0}, Ranges: []idrange.Range{{First: 10, Count: 1}}},
		{RowCount: 3, RowIndexes: []int{0, 1}, Ranges: []idrange.Range{{First: 20, Count: 2}}},
	} {
		if err := s.SaveRowIDs(t.Context(), attempts[i], assignment); err != nil {
			t.Fatal(err)
		}
	}
	if actual, expected := attempts[1].ListRowIDs(3), []RowID{{ID: 10}, {ID: 21}, {ID: NoID}}; !slices.Equal(actual, expected) {
		t.Errorf("IDs = %d, expected %d", actual, expected)
	}
	if results := attempts[1].RowResults; len(results) != 1 || results[0].Row != 2 || !results[0].IsDeferred() {
		t.Errorf("results = %v, expected only row 2 to be deferred", results)
	}
}
