package store

import (
	"math/rand/v2"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
)

// NewCreatePlan chooses the time and the request token of a create request.
func (s *Store) NewCreatePlan(idRanges []idrange.Range) *CreatePlan {
	plan := &CreatePlan{Time: int64(s.nextTimestamp()), RequestToken: rand.Uint64()}
	for _, idRange := range idRanges {
		plan.IdRanges = append(plan.IdRanges, idRange.First, idRange.Count)
	}
	return plan
}

// NoID is the ID of a row that has none. The range counter never reaches it, whereas 0 is a valid ID.
const NoID uint64 = 1 << 63

// RowID is the ID of a request's row, and the generation of the permutation key that converts it to a code.
type RowID struct {
	ID         uint64
	Generation int
}

// ListRowIDs returns the ID of each of the request's rowCount rows, or NoID.
func (p *CreatePlan) ListRowIDs(rowCount int) []RowID {
	rowIDs, row := slices.Repeat([]RowID{{ID: NoID}}, rowCount), 0
	for pairIndex := range len(p.IdRanges) / 2 {
		firstID, idCount, generation := p.IdRanges[2*pairIndex], int(p.IdRanges[2*pairIndex+1]), 0
		if pairIndex < len(p.Generations) {
			generation = int(p.Generations[pairIndex])
		}
		for offset := 0; offset < idCount && firstID != NoID; offset++ {
			rowIDs[row+offset] = RowID{firstID + uint64(offset), generation}
		}
		row += idCount
	}
	return rowIDs
}

// GetNewestGeneration returns the highest generation of the plan's IDs.
func (p *CreatePlan) GetNewestGeneration() int {
	if len(p.Generations) == 0 {
		return 0
	}
	return int(slices.Max(p.Generations))
}

// IDAssignment gives the IDs of Ranges, in order, to the rows at RowIndexes of a request with RowCount rows.
type IDAssignment struct {
	RowCount   int
	RowIndexes []int
	Ranges     []idrange.Range
	Generation int
}

// AssignIDs applies assignment. A row that already has an ID keeps it.
func (p *CreatePlan) AssignIDs(assignment IDAssignment) {
	rowIDs, rowIndexes := p.ListRowIDs(assignment.RowCount), assignment.RowIndexes
	for _, idRange := range assignment.Ranges {
		for offset, row := range rowIndexes[:idRange.Count] {
			if rowIDs[row].ID == NoID {
				rowIDs[row] = RowID{idRange.First + uint64(offset), assignment.Generation}
			}
		}
		rowIndexes = rowIndexes[idRange.Count:]
	}
	p.IdRanges, p.Generations = nil, nil
	for row, rowID := range rowIDs {
		if row > 0 && (rowID == rowIDs[row-1] || rowID == RowID{rowIDs[row-1].ID + 1, rowIDs[row-1].Generation}) {
			p.IdRanges[len(p.IdRanges)-1]++
		} else {
			p.IdRanges, p.Generations = append(p.IdRanges, rowID.ID, 1), append(p.Generations, uint32(rowID.Generation))
		}
	}
	p.RowResults = slices.DeleteFunc(p.RowResults, func(result *RowResult) bool { return result.IsDeferred() && rowIDs[result.Row].ID != NoID })
}

// NewDeferredRowResult returns the result that a stored plan must have for each row that needs an ID, and has neither one nor
// a final result. Earlier releases assume that every row has an ID. They replay this error, and so never mint a code from NoID.
func NewDeferredRowResult(row int) *RowResult {
	return &RowResult{Row: uint32(row), ErrorKind: uint32(apperror.RateLimited), ErrorMessage: "retry the row"}
}

// IsDeferred reports whether r, which may be nil, is a result of NewDeferredRowResult.
func (r *RowResult) IsDeferred() bool {
	return r.GetErrorMessage() != "" && apperror.Kind(r.ErrorKind) == apperror.RateLimited
}

// HasCreated reports whether l, which may be nil, is any version of the link that this row of the plan creates.
func (p *CreatePlan) HasCreated(row int, l *link.Link) bool {
	return isCreatedBy(l, p.RequestToken, uint32(row))
}

func isCreatedBy(l *link.Link, requestToken uint64, requestRow uint32) bool {
	return l != nil && l.RequestToken == requestToken && l.RequestRow == requestRow
}
