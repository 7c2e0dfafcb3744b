package service

import (
	"context"
	"fmt"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// maxConsecutiveSkippedIDs stops a request if the excluded words match nearly every code.
const maxConsecutiveSkippedIDs = 1000

// loadRowIDs sets r.rowIDs and r.keys from the plan.
func (r *createRequest) loadRowIDs(ctx context.Context) (err error) {
	r.rowIDs = r.plan.ListRowIDs(len(r.rows))
	r.keys, err = r.keyring.GetSnapshotWith(ctx, r.plan.GetNewestGeneration())
	return err
}

// lacksID reports whether the row at index needs a minted code, and had no ID when it was prepared.
func (r *createRequest) lacksID(index int) bool {
	return r.rows[index].needsMintedCode() && r.rowIDs[index].ID == store.NoID
}

// allocateMissingIDs sets r.assignment. It skips each ID whose code may be in use or has an excluded word.
// The plan records only the remaining IDs, so a replay returns the same codes whatever the words then are.
func (r *createRequest) allocateMissingIDs(ctx context.Context) error {
	indexes := slices.DeleteFunc(r.listUnwrittenRows(), func(index int) bool { return !r.lacksID(index) })
	r.assignment = store.IDAssignment{RowCount: len(r.rows), RowIndexes: indexes}
	for assignedCount, skippedCount := 0, 0; assignedCount < len(indexes); {
		ranges, err := r.ids.AllocateIDs(ctx, uint64(len(indexes)-assignedCount))
		if err != nil {
			return err
		}
		minter, err := r.keyring.GetMinter(ctx)
		if err != nil {
			return err
		}
		if minter.Generation() != r.assignment.Generation {
			// The IDs so far were checked under another generation.
			r.assignment.Generation, r.assignment.Ranges, assignedCount = minter.Generation(), nil, 0
		}
		for _, idRange := range ranges {
			for id := idRange.First; id < idRange.First+idRange.Count; id++ {
				if code, isFree := minter.MintCode(id, r.rows[indexes[assignedCount]].CodeLength); isFree && !r.excludedWords.ContainsWord(code) {
					l := r.pendingLinks[indexes[assignedCount]].Link
					l.Id, l.Code = id, code
					r.assignment.Ranges, assignedCount, skippedCount = appendID(r.assignment.Ranges, id), assignedCount+1, 0
				} else if skippedCount++; skippedCount == maxConsecutiveSkippedIDs {
					return fmt.Errorf("%d consecutive codes were skipped: --excluded-words matches nearly every code", skippedCount)
				}
			}
		}
	}
	return nil
}

func appendID(ranges []idrange.Range, id uint64) []idrange.Range {
	if last := len(ranges) - 1; last >= 0 && ranges[last].First+ranges[last].Count == id {
		ranges[last].Count++
		return ranges
	}
	return append(ranges, idrange.Range{First: id, Count: 1})
}

// applyAssignedIDs sets the codes of the rows of r.assignment. It reads the plan, because a concurrent attempt may have assigned their IDs first.
func (r *createRequest) applyAssignedIDs(ctx context.Context) error {
	if err := r.loadRowIDs(ctx); err != nil {
		return err
	}
	for _, index := range r.assignment.RowIndexes {
		// The code that allocateMissingIDs has checked is usually the final one, and encoding it again would take 5% of a batch's time.
		if l := r.pendingLinks[index].Link; r.assignment.Generation == 0 || r.rowIDs[index] != (store.RowID{ID: l.Id, Generation: r.assignment.Generation}) {
			r.applyRowID(l, index)
		}
	}
	return nil
}

// applyRowID sets the code and the ID of the minted link at index, if its row has an ID. A link of generation 0 is stored without its ID.
func (r *createRequest) applyRowID(l *link.Link, index int) {
	if r.lacksID(index) {
		return
	}
	rowID := r.rowIDs[index]
	if l.Id, l.Code = 0, r.keys.GetCodec(rowID.Generation).Encode(rowID.ID, r.rows[index].CodeLength); rowID.Generation > 0 {
		l.Id = rowID.ID
	}
}

// releaseUnusedIDs returns the IDs after the last minted link, so that reused rows do not lengthen later codes.
// A stored plan keeps its IDs for a replay.
func (r *createRequest) releaseUnusedIDs() {
	indexes := r.assignment.RowIndexes
	usedCount := len(indexes)
	for usedCount > 0 && r.pendingLinks[indexes[usedCount-1]].Record == nil {
		usedCount--
	}
	if r.idempotencyRecord == nil && usedCount < len(indexes) {
		r.ids.ReleaseIDs(r.assignment.Ranges, uint64(usedCount))
	}
}
