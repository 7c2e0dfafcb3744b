// Package tabletest provides the conformance suite that every table driver must pass,
// and test doubles: an in-memory driver, a fault-injecting wrapper and a fake clock.
package tabletest

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// RunConformanceTests checks driver against the contract of table.Driver. Each test uses random partition keys.
func RunConformanceTests(t *testing.T, driver table.Driver) {
	for name, check := range map[string]func(suite){
		"GetPreservesOrderAndSeparatesTables": testGetPreservesOrderAndSeparatesTables,
		"HighestWriteTimestampWins":           testHighestWriteTimestampWins,
		"CASComparesAndDeletes":               testCASComparesAndDeletes,
		"DelayedPutDoesNotOverwriteCAS":       testDelayedPutDoesNotOverwriteCAS,
		"ConcurrentCASLosesNoUpdate":          testConcurrentCASLosesNoUpdate,
		"ScanMatchesASortedSlice":             testScanMatchesASortedSlice,
		"ExpiryFollowsTheLatestWrite":         testExpiryFollowsTheLatestWrite,
		"ConcurrentSmallCallsAreIndependent":  testConcurrentSmallCallsAreIndependent,
		"GetOfSeveralKeysStopsAtTheReadLimit": testGetOfSeveralKeysStopsAtTheReadLimit,
		"LargeCallsAndValuesRoundTrip":        testLargeCallsAndValuesRoundTrip,

		"TableScanReturnsEachSelectedRowOnce": testTableScanReturnsEachSelectedRowOnce,
		"LaterGreaterPutWinsAtEqualTimestamp": testLaterGreaterPutWinsAtEqualTimestamp,
		"DeleteRangeRemovesOnlySelectedRows":  testDeleteRangeRemovesOnlySelectedRows,
		"DeleteRangeRemovesManyRows":          testDeleteRangeRemovesManyRows,

		"GetOfOnePartitionMatchesAMap":                 testGetOfOnePartitionMatchesAMap,
		"PartitionOfLargeRowsRoundTrips":               testPartitionOfLargeRowsRoundTrips,
		"CASResultsInOnePartitionAreIndependent":       testCASResultsInOnePartitionAreIndependent,
		"ConcurrentCASCallsInOnePartitionLoseNoUpdate": testConcurrentCASCallsInOnePartitionLoseNoUpdate,
	} {
		t.Run(name, func(t *testing.T) { check(suite{t, driver, rand.Text()}) })
	}
}

type suite struct {
	*testing.T
	driver    table.Driver
	partition string
}

func (s suite) newKey(row string) table.Key {
	return table.Key{Table: table.Links, Partition: s.partition, Row: row}
}

func (s suite) putRows(puts ...table.Put) {
	s.Helper()
	if err := s.driver.Put(s.Context(), puts...); err != nil {
		s.Fatal(err)
	}
}

func (s suite) assertCAS(cas table.CAS, expectedApplied bool, expectedValue string) {
	s.Helper()
	actual := s.driver.CompareAndSwap(s.Context(), cas)[0]
	if actual.Err != nil || actual.Applied != expectedApplied || string(actual.CurrentValue) != expectedValue || (actual.CurrentValue == nil) != (expectedValue == "") {
		s.Fatalf("CAS from %q to %q returned %+v; expected Applied %v and CurrentValue %q", cas.OldValue, cas.NewValue, actual, expectedApplied, expectedValue)
	}
}

func (s suite) getValue(key table.Key) string {
	s.Helper()
	values, err := s.driver.Get(s.Context(), key)
	if err != nil {
		s.Fatal(err)
	}
	if values[0] != nil && len(values[0]) == 0 {
		s.Fatal("an absent row must be nil")
	}
	return string(values[0])
}

func (s suite) assertValue(key table.Key, expected string) {
	s.Helper()
	if actual := s.getValue(key); actual != expected {
		s.Fatalf("row %q holds %q, expected %q", key.Row, actual, expected)
	}
}

func (s suite) scanRowKeys(keyRange table.KeyRange) []string {
	s.Helper()
	keyRange.Table, keyRange.Partition = table.Links, s.partition
	rows, err := s.driver.Scan(s.Context(), keyRange)
	if err != nil {
		s.Fatal(err)
	}
	var rowKeys []string
	for _, row := range rows {
		if keyRange.OmitValues && row.Value != nil || !keyRange.OmitValues && string(row.Value) != "v"+row.Key {
			s.Fatalf("row %q holds %q", row.Key, row.Value)
		}
		rowKeys = append(rowKeys, row.Key)
	}
	return rowKeys
}

func testGetPreservesOrderAndSeparatesTables(s suite) {
	var keys []table.Key
	for _, tableID := range table.ListTables() {
		key := table.Key{Table: tableID, Partition: s.partition + "/é🍕"}
		s.putRows(table.Put{Key: key, Value: []byte(tableID.String()), WriteTimestamp: 1})
		keys = append(keys, key, s.newKey("absent"), key)
	}
	values, err := s.driver.Get(s.Context(), keys...)
	if err != nil {
		s.Fatal(err)
	}
	for i, key := range keys {
		if isAbsent := key.Row == "absent"; isAbsent && values[i] != nil || !isAbsent && string(values[i]) != key.Table.String() {
			s.Errorf("%v holds %q", key, values[i])
		}
	}
}

func testHighestWriteTimestampWins(s suite) {
	random := mathrand.New(mathrand.NewPCG(1, 2))
	for round := range 10 {
		key := s.newKey(strconv.Itoa(round))
		for _, n := range random.Perm(6) {
			s.putRows(table.Put{Key: key, Value: []byte{'9' - byte(n)}, WriteTimestamp: int64(n)<<40 + 1})
		}
		s.assertValue(key, "4")
	}
}

func testCASComparesAndDeletes(s suite) {
	key, a, b := s.newKey(""), []byte("a"), []byte("b")
	s.assertCAS(table.CAS{Key: key, OldValue: a, NewValue: b}, false, "")
	s.assertCAS(table.CAS{Key: key, NewValue: a}, true, "")
	s.assertCAS(table.CAS{Key: key, NewValue: b}, false, "a")
	s.assertCAS(table.CAS{Key: key, OldValue: b}, false, "a")
	s.assertCAS(table.CAS{Key: key, OldValue: a, NewValue: b}, true, "")
	s.assertValue(key, "b")
	s.assertCAS(table.CAS{Key: key, OldValue: b}, true, "")
	s.assertValue(key, "")
	if rows := s.scanRowKeys(table.KeyRange{Limit: 5}); rows != nil {
		s.Fatalf("a deleted row is still scanned: %q", rows)
	}
	s.assertCAS(table.CAS{Key: key, NewValue: a}, true, "")
}

func testDelayedPutDoesNotOverwriteCAS(s suite) {
	create := table.Put{Key: s.newKey(""), Value: []byte("made"), WriteTimestamp: 1}
	s.putRows(create)
	s.assertCAS(table.CAS{Key: create.Key, NewValue: []byte("other")}, false, "made")
	s.assertCAS(table.CAS{Key: create.Key, OldValue: create.Value, NewValue: []byte("edited")}, true, "")
	s.putRows(create)
	s.assertValue(create.Key, "edited")
	s.assertCAS(table.CAS{Key: create.Key, OldValue: []byte("edited")}, true, "")
	s.putRows(create)
	s.assertValue(create.Key, "")
}

func testConcurrentCASLosesNoUpdate(s suite) {
	const workerCount, updatesPerWorker = 4, 5
	key := s.newKey("")
	var group sync.WaitGroup
	var unknownCounts [workerCount]int
	for worker := range workerCount {
		group.Go(func() {
			var oldValue []byte
			for appliedCount := 0; appliedCount < updatesPerWorker && unknownCounts[worker] < 20; {
				newValue := append(slices.Clone(oldValue), 'x')
				switch actual := s.driver.CompareAndSwap(s.Context(), table.CAS{Key: key, OldValue: oldValue, NewValue: newValue})[0]; {
				case actual.Err != nil:
					unknownCounts[worker]++
				case actual.Applied:
					oldValue = newValue
					appliedCount++
				default:
					oldValue = actual.CurrentValue
				}
			}
		})
	}
	group.Wait()
	maxUpdates := workerCount * updatesPerWorker
	for _, n := range unknownCounts {
		maxUpdates += n
	}
	if actual := len(s.getValue(key)); actual < workerCount*updatesPerWorker || actual > maxUpdates {
		s.Fatalf("%d updates were stored, expected %d to %d", actual, workerCount*updatesPerWorker, maxUpdates)
	}
}

func testScanMatchesASortedSlice(s suite) {
	rowKeys := []string{"", "0", "A", "a", "a/", "a/b", "a0", "b", "z", "é", "ｚ", "🍕"}
	for _, name := range rowKeys {
		s.putRows(table.Put{Key: s.newKey(name), Value: []byte("v" + name), WriteTimestamp: 1},
			table.Put{Table: table.Links, Partition: s.partition + "a", Row: name, Value: []byte("other partition"), WriteTimestamp: 1})
	}
	random := mathrand.New(mathrand.NewPCG(3, 4))
	for range 150 {
		keyRange := table.KeyRange{
			From: rowKeys[random.IntN(len(rowKeys))], To: rowKeys[random.IntN(len(rowKeys))],
			Reverse: random.IntN(2) == 0, Limit: 1 + random.IntN(len(rowKeys)+2), OmitValues: random.IntN(4) == 0,
		}
		expected := slices.DeleteFunc(slices.Clone(rowKeys), func(n string) bool { return n < keyRange.From || keyRange.To != "" && n >= keyRange.To })
		if keyRange.Reverse {
			slices.Reverse(expected)
		}
		expected = expected[:min(len(expected), keyRange.Limit)]
		if actual := s.scanRowKeys(keyRange); !slices.Equal(actual, expected) {
			s.Fatalf("Scan(%+v) returned %q, expected %q", keyRange, actual, expected)
		}
	}
}

func testExpiryFollowsTheLatestWrite(s suite) {
	soon, later := time.Now().Add(3*time.Second), time.Now().Add(time.Hour)
	far := time.Date(2060, 1, 1, 0, 0, 0, 0, time.UTC)
	for name, expiries := range map[string][2]time.Time{
		"cleared": {soon, {}}, "lengthened": {soon, later}, "past 2038": {soon, far},
		"shortened": {far, soon}, "set": {{}, soon}, "overdue": {later, time.Now().Add(-time.Hour)},
	} {
		s.putRows(table.Put{Key: s.newKey(name), Value: []byte("first"), WriteTimestamp: 1, ExpiresAt: expiries[0]})
		s.assertCAS(table.CAS{Key: s.newKey(name), OldValue: []byte("first"), NewValue: []byte("v" + name), ExpiresAt: expiries[1]}, true, "")
	}
	s.putRows(table.Put{Key: s.newKey("untouched"), Value: []byte("vuntouched"), WriteTimestamp: 1, ExpiresAt: soon.Add(time.Second)})
	expected := []string{"cleared", "lengthened", "past 2038"}
	for deadline := time.Now().Add(30 * time.Second); !slices.Equal(s.scanRowKeys(table.KeyRange{Limit: 10}), expected); time.Sleep(100 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("the remaining rows are %q, expected %q", s.scanRowKeys(table.KeyRange{Limit: 10}), expected)
		}
	}
	s.assertValue(s.newKey("shortened"), "")
	s.assertCAS(table.CAS{Key: s.newKey("shortened"), NewValue: []byte("again")}, true, "")
}

func testLargeCallsAndValuesRoundTrip(s suite) {
	var puts []table.Put
	var operations []table.CAS
	var keys []table.Key
	for i := range 3000 {
		key := table.Key{Table: table.Links, Partition: fmt.Sprint(s.partition, i%2000), Row: strconv.Itoa(i)}
		value := bytes.Repeat([]byte(key.Row), 30)
		if i == 0 {
			value = bytes.Repeat([]byte{0, 255}, 512<<10)
		}
		keys, puts = append(keys, key), append(puts, table.Put{Key: key, Value: value, WriteTimestamp: 1})
		if i > 0 && i <= 300 {
			operations = append(operations, table.CAS{Key: key, OldValue: value[i%2:], NewValue: []byte("swapped")})
		}
	}
	s.putRows(puts...)
	for i, actual := range s.driver.CompareAndSwap(s.Context(), operations...) {
		if actual.Err != nil || actual.Applied != (i%2 == 1) {
			s.Fatalf("CAS %d returned %+v, expected Applied %v", i, actual, i%2 == 1)
		}
		if actual.Applied {
			puts[i+1].Value = operations[i].NewValue
		}
	}
	values, err := s.driver.Get(s.Context(), keys...)
	if err != nil {
		s.Fatal(err)
	}
	for i, value := range values {
		if !bytes.Equal(value, puts[i].Value) {
			s.Fatalf("row %d differs from the value that was written", i)
		}
	}
}

// A driver may coalesce concurrent calls, and some of them may write the same row.
func testConcurrentSmallCallsAreIndependent(s suite) {
	const callerCount = 300
	var group sync.WaitGroup
	for n := range int64(callerCount) {
		group.Go(func() {
			value := strconv.AppendInt(nil, n, 10)
			ownKey := table.Key{Table: table.NameClaims, Partition: s.partition + string(value)}
			err := s.driver.Put(s.Context(), table.Put{Key: ownKey, Value: value, WriteTimestamp: 1}, table.Put{Key: s.newKey("shared"), Value: value, WriteTimestamp: n + 1})
			ownValues, ownErr := s.driver.Get(s.Context(), ownKey)
			sharedValues, sharedErr := s.driver.Get(s.Context(), s.newKey("shared"))
			if err := errors.Join(err, ownErr, sharedErr); err != nil {
				s.Error(err)
			} else if latest, _ := strconv.ParseInt(string(sharedValues[0]), 10, 64); !bytes.Equal(ownValues[0], value) || latest < n {
				s.Errorf("caller %d read %q from its own row and %q from the shared row", n, ownValues[0], sharedValues[0])
			}
		})
	}
	group.Wait()
	s.assertValue(s.newKey("shared"), strconv.Itoa(callerCount-1))
}
