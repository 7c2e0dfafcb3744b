package tabletest

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

func (s suite) newBlockKey(tableID table.ID, index int) table.Key {
	return table.Key{Table: tableID, Partition: s.partition, Row: fmt.Sprintf("%03d", index)}
}

// assertValues reads keys in one call. A key that is not in expected must be absent.
func (s suite) assertValues(keys []table.Key, expected map[table.Key][]byte) [][]byte {
	s.Helper()
	values, err := s.driver.Get(s.Context(), keys...)
	if err != nil {
		s.Fatal(err)
	}
	for i, key := range keys {
		if !isSameValue(values[i], expected[key]) {
			s.Fatalf("key %d of %d, row %q, holds %.20q, expected %.20q", i, len(keys), key.Row, values[i], expected[key])
		}
	}
	return values
}

func isSameValue(a, b []byte) bool { return bytes.Equal(a, b) && (a == nil) == (b == nil) }

func testGetOfOnePartitionMatchesAMap(s suite) {
	const rowCount = 150
	random := rand.New(rand.NewPCG(5, 6))
	for _, tableID := range []table.ID{table.LinkBlocks, table.RollupBlocks} {
		expected := map[table.Key][]byte{}
		var puts []table.Put
		for _, index := range random.Perm(rowCount)[:100] {
			put := table.Put{Key: s.newBlockKey(tableID, index), Value: []byte(strconv.Itoa(index)), WriteTimestamp: 1}
			puts, expected[put.Key] = append(puts, put), put.Value
		}
		s.putRows(puts...)
		for _, keyCount := range []int{0, 2, 5, 30, 64, 65, 700} {
			keys := make([]table.Key, keyCount)
			for i := range keys {
				keys[i] = s.newBlockKey(tableID, random.IntN(rowCount))
			}
			// The caller owns each value, so clearing one must not change that of a duplicate key.
			for i, value := range s.assertValues(keys, expected) {
				if !isSameValue(value, expected[keys[i]]) {
					s.Fatalf("value %d shares its memory with an earlier one", i)
				}
				clear(value)
			}
		}
	}
}

func testPartitionOfLargeRowsRoundTrips(s suite) {
	expected := map[table.Key][]byte{}
	var keys []table.Key
	var puts []table.Put
	var operations []table.CAS
	for i := range 64 {
		key, value := s.newBlockKey(table.LinkBlocks, i), bytes.Repeat([]byte{byte(i)}, 700_000)
		keys, puts, expected[key] = append(keys, key), append(puts, table.Put{Key: key, Value: value, WriteTimestamp: 1}), value
		if i < 25 {
			operations, expected[key] = append(operations, table.CAS{Key: key, OldValue: value, NewValue: []byte("small")}), []byte("small")
		}
	}
	s.putRows(puts...)
	for i, actual := range s.driver.CompareAndSwap(s.Context(), operations...) {
		if !actual.Applied {
			s.Fatalf("CAS %d was not applied; its error is %v", i, actual.Err)
		}
	}
	s.assertValues(keys, expected)
}

func testCASResultsInOnePartitionAreIndependent(s suite) {
	const rowCount = 100
	random := rand.New(rand.NewPCG(7, 8))
	expected := map[table.Key][]byte{}
	// The first round inserts into an empty partition, and the second has no failing condition.
	for round, failurePercent := range []int{30, 0, 2, 50, 100, 30} {
		var keys []table.Key
		var operations []table.CAS
		for _, index := range random.Perm(rowCount) {
			key := s.newBlockKey(table.LinkBlocks, index)
			operation := table.CAS{Key: key, OldValue: expected[key]}
			if random.IntN(4) > 0 {
				operation.NewValue = fmt.Append(nil, round, index)
			}
			if random.IntN(100) < failurePercent {
				if operation.OldValue = []byte("stale"); expected[key] != nil && random.IntN(2) == 0 {
					operation.OldValue = nil
				}
			}
			keys, operations = append(keys, key), append(operations, operation)
		}
		for i, actual := range s.driver.CompareAndSwap(s.Context(), operations...) {
			oldValue := expected[keys[i]]
			if actual.Err != nil || actual.Applied != isSameValue(operations[i].OldValue, oldValue) || !actual.Applied && !isSameValue(actual.CurrentValue, oldValue) {
				s.Fatalf("round %d: CAS from %q on a row that holds %q returned %+v", round, operations[i].OldValue, oldValue, actual)
			}
			if actual.Applied {
				expected[keys[i]] = operations[i].NewValue
			}
		}
		s.assertValues(keys, expected)
	}
}

// Workers share rows, and one more keeps sending a failing condition until they have finished.
func testConcurrentCASCallsInOnePartitionLoseNoUpdate(s suite) {
	const rowCount, workersPerRow, updatesPerWorker = 16, 4, 3
	var workers, failingWorker sync.WaitGroup
	done := make(chan struct{})
	failingWorker.Go(func() {
		for {
			select {
			case <-done:
				return
			default:
			}
			operation := table.CAS{Key: s.newBlockKey(table.LinkBlocks, rowCount), OldValue: []byte("stale"), NewValue: []byte("new")}
			if actual := s.driver.CompareAndSwap(s.Context(), operation)[0]; actual.Applied || actual.CurrentValue != nil {
				s.Errorf("a failing condition on an absent row returned %+v", actual)
			}
		}
	})
	for worker := range rowCount * workersPerRow {
		workers.Go(func() {
			operation := table.CAS{Key: s.newBlockKey(table.LinkBlocks, worker%rowCount)}
			for appliedCount := 0; appliedCount < updatesPerWorker; {
				operation.NewValue = append(bytes.Clone(operation.OldValue), 'x')
				switch actual := s.driver.CompareAndSwap(s.Context(), operation)[0]; {
				case actual.Err != nil:
					s.Error(actual.Err)
					return
				case actual.Applied:
					operation.OldValue = operation.NewValue
					appliedCount++
				default:
					operation.OldValue = actual.CurrentValue
				}
			}
		})
	}
	workers.Wait()
	close(done)
	failingWorker.Wait()
	for index := range rowCount {
		s.assertValue(s.newBlockKey(table.LinkBlocks, index), string(bytes.Repeat([]byte("x"), workersPerRow*updatesPerWorker)))
	}
}
