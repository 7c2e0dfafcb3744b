package store

import (
	"slices"
	"strconv"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

func TestBulkEditsOfEverySubsetAddBoundedListingRows(t *testing.T) {
	const linkCount = 6
	s, _ := openEmptyStore(t)
	plan, links := s.NewCreatePlan(nil), make([]*link.Link, linkCount)
	for i := range links {
		links[i] = &link.Link{Code: "code" + strconv.Itoa(i)}
	}
	createLinks(t, s, plan, links...)
	for subset := 1; subset < 1<<linkCount; subset++ {
		var expectedCodes []string
		for i, l := range links {
			if subset&(1<<i) != 0 {
				expectedCodes = append(expectedCodes, l.Code)
			}
		}
		tag, reader := "tag"+strconv.Itoa(subset), s.NewChunkReader(skipReservation)
		storedLinks, _ := reader.ReadChunk(t.Context(), expectedCodes)
		s.UpdateLinks(t.Context(), storedLinks, func(indexes []int) {
			for _, index := range indexes {
				storedLinks[index].Link.Tags = []string{tag}
			}
		})
		for _, stored := range storedLinks {
			requireSuccess(t, stored.Err)
		}
		codes := listCodes(t, s, Listing{Workspace: testWorkspace, Tag: tag}, func() int { return linkCount })
		if slices.Sort(codes); !slices.Equal(codes, expectedCodes) {
			t.Errorf("%s lists %v, expected %v", tag, codes, expectedCodes)
		}
	}
	partition := Listing{Workspace: testWorkspace}.formatDayPartition(clock.Timestamp(plan.Time).Day())
	rows, err := s.tables.Scan(t.Context(), table.KeyRange{Table: table.Listings, Partition: partition, Limit: 1 << linkCount})
	if err != nil || len(rows) == 0 || len(rows) > 2*linkCount {
		t.Errorf("the workspace's listing has %d rows, expected 1 to %d; error = %v", len(rows), 2*linkCount, err)
	}
}
