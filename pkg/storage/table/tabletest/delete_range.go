package tabletest

import (
	"fmt"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

func (s suite) newPut(row string, writeTimestamp int64) table.Put {
	return table.Put{Key: s.newKey(row), Value: []byte("v" + row), WriteTimestamp: writeTimestamp}
}

func (s suite) deleteRanges(deletes ...table.RangeDelete) {
	s.Helper()
	for i := range deletes {
		deletes[i].Table, deletes[i].Partition = table.Links, s.partition
	}
	if err := s.driver.DeleteRange(s.Context(), deletes...); err != nil {
		s.Fatal(err)
	}
}

func (s suite) assertRowKeys(expected ...string) {
	s.Helper()
	if actual := s.scanRowKeys(table.KeyRange{Limit: len(expected) + 1}); !slices.Equal(actual, expected) {
		s.Fatalf("the remaining rows are %q, expected %q", actual, expected)
	}
}

func testDeleteRangeRemovesOnlySelectedRows(s suite) {
	otherPartition, otherTable := s.newPut("c", 1), s.newPut("c", 1)
	otherPartition.Partition, otherTable.Table = s.partition+"a", table.ClickLog
	s.putRows(s.newPut("", 1), s.newPut("a", 1), s.newPut("b", 1), s.newPut("c", 5), s.newPut("d", 6), s.newPut("e", 1), s.newPut("🍕", 1), otherPartition, otherTable)
	s.deleteRanges()
	s.deleteRanges(table.RangeDelete{From: "e", To: "b", WriteTimestamp: 5}, table.RangeDelete{From: "b", To: "e", WriteTimestamp: 5})
	s.assertRowKeys("", "a", "d", "e", "🍕")
	s.putRows(s.newPut("b", 6))
	s.deleteRanges(table.RangeDelete{To: "a", WriteTimestamp: 5}, table.RangeDelete{From: "b", WriteTimestamp: 5})
	s.assertRowKeys("a", "b", "d")
	s.assertValue(otherPartition.Key, "vc")
	s.assertValue(otherTable.Key, "vc")
}

func testDeleteRangeRemovesManyRows(s suite) {
	var puts []table.Put
	for i := range int64(2500) {
		puts = append(puts, s.newPut(fmt.Sprintf("%04d", i), i+1))
	}
	s.putRows(puts...)
	s.deleteRanges(table.RangeDelete{WriteTimestamp: 2498})
	s.assertRowKeys("2498", "2499")
}
