package store

import (
	"context"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
	"github.com/shortfleet/shortfleet/pkg/storage/keyring"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// A link is in one of two rows. Its ID row, in LinkBlocks, shares a partition with the links that were minted next to it.
// Its code row, in Links, holds an alias, an imported code or a link of generation 0. A code row can replace a deleted link's ID row.

func newCodeRowKey(linkKey string) table.Key {
	return table.Key{Table: table.Links, Partition: linkKey}
}

func newIDRowKey(id uint64) table.Key {
	return table.Key{Table: table.LinkBlocks, Partition: formatBlock(id), Row: formatBlockIndex(id)}
}

// newLinkRowKey returns the row in which l is created. RecoverCodeKey moves links with an ID to code rows, so use linkRow.rowKey for a link
// that another request has created. No create is replayed across a recovery, because its body hash depends on the code key.
func newLinkRowKey(l *link.Link) table.Key {
	if l.Id != 0 {
		return newIDRowKey(l.Id)
	}
	return newCodeRowKey(l.Key())
}

func formatBlock(id uint64) string { return strconv.FormatUint(id/link.IDsPerBlock, 36) }

// blockIndexDigits has one character for each ID of a block, in byte order.
const blockIndexDigits = "-0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ_abcdefghijklmnopqrstuvwxyz"

func formatBlockIndex(id uint64) string { return blockIndexDigits[id%link.IDsPerBlock:][:1] }

// knownRanges remembers ID ranges in which a link was found. A code that decodes into one almost certainly has an ID row,
// so that row is read alone first. The slots are indexed by a range's count, which no other leased range has.
type knownRanges [1 << 14]atomic.Uint64

func (r *knownRanges) getSlot(id uint64) (slot *atomic.Uint64, value uint64) {
	rangeNumber := id / idrange.IDsPerRange
	return &r[rangeNumber/idrange.SaltCount%uint64(len(r))], rangeNumber + 1
}

func (r *knownRanges) addID(id uint64) {
	if slot, value := r.getSlot(id); slot.Load() != value {
		slot.Store(value)
	}
}

func (r *knownRanges) containsID(id uint64) bool {
	slot, value := r.getSlot(id)
	return slot.Load() == value
}

// linkLookup is the search for one link among its candidate rows.
type linkLookup struct {
	linkKey string
	// unreadIDs and isCodeRowRead say which candidates remain.
	unreadIDs     []uint64
	isCodeRowRead bool
	// readsNameClaim makes the first read include the name claim of the link's code, if it includes the code row.
	readsNameClaim, isNameClaimAbsent bool

	row linkRow
}

func (l *linkLookup) isResolved() bool {
	return l.row.value != nil && (l.row.rowKey.Table == table.Links || !l.row.link.Deleted) || l.isCodeRowRead && len(l.unreadIDs) == 0
}

// lookUpLinks sets the row of each lookup. The links in those rows may be past their purge time.
func (s *Store) lookUpLinks(ctx context.Context, lookups []linkLookup) error {
	for snapshot := s.keyring.Snapshot(); ; {
		if err := s.readCandidateRows(ctx, snapshot, lookups); err != nil {
			return err
		}
		if !slices.ContainsFunc(lookups, func(l linkLookup) bool { return l.row.value == nil && shortcode.HasMintedFormat(getCode(l.linkKey)) }) {
			return nil
		}
		// Only a complete snapshot proves that no generation has minted a code.
		completeSnapshot, err := s.keyring.GetCompleteSnapshot(ctx)
		if err != nil || completeSnapshot.NewestGeneration() == snapshot.NewestGeneration() {
			return err
		}
		snapshot = completeSnapshot
	}
}

func getCode(linkKey string) string {
	_, code := link.SplitKey(linkKey)
	return code
}

// readCandidateRows reads the likeliest row of each link, and then the other candidates of those that it has not found.
// A single lookup without a likely ID reads all of its candidates at once, so that a guessed code costs one round trip.
func (s *Store) readCandidateRows(ctx context.Context, snapshot *keyring.Snapshot, lookups []linkLookup) error {
	ids := make([]uint64, 0, len(lookups))
	for i := range lookups {
		start := len(ids)
		ids = snapshot.AppendCandidateIDs(ids, getCode(lookups[i].linkKey))
		lookups[i] = linkLookup{linkKey: lookups[i].linkKey, readsNameClaim: lookups[i].readsNameClaim, unreadIDs: ids[start:]}
	}
	isLikelyID := s.newLikelyIDTest(ids, len(lookups))
	reads := newCandidateReads(len(lookups))
	for i := range lookups {
		lookup := &lookups[i]
		switch index := slices.IndexFunc(lookup.unreadIDs, isLikelyID); {
		case index >= 0:
			reads.addIDRow(lookup, index)
		case len(lookups) > 1:
			reads.addCodeRow(lookup)
		default:
			reads.addRemainingRows(lookup)
		}
	}
	if err := s.executeReads(ctx, reads); err != nil {
		return err
	}
	reads = candidateReads{}
	for i := range lookups {
		if !lookups[i].isResolved() {
			reads.addRemainingRows(&lookups[i])
		}
	}
	return s.executeReads(ctx, reads)
}

// newLikelyIDTest accepts an ID in a known range, or in one that two of ids share, as the links of a campaign do.
func (s *Store) newLikelyIDTest(ids []uint64, lookupCount int) func(id uint64) bool {
	var idCountByRange map[uint64]int
	if lookupCount > 1 {
		idCountByRange = map[uint64]int{}
		for _, id := range ids {
			if !s.knownRanges.containsID(id) {
				idCountByRange[id/idrange.IDsPerRange]++
			}
		}
	}
	return func(id uint64) bool {
		return s.knownRanges.containsID(id) || idCountByRange[id/idrange.IDsPerRange] > 1
	}
}

// candidateReads is the input of one driver call. Its slices are parallel.
type candidateReads struct {
	rowKeys []table.Key
	lookups []*linkLookup
}

func newCandidateReads(capacity int) candidateReads {
	return candidateReads{rowKeys: make([]table.Key, 0, capacity), lookups: make([]*linkLookup, 0, capacity)}
}

func (r *candidateReads) addRow(lookup *linkLookup, rowKey table.Key) {
	r.rowKeys, r.lookups = append(r.rowKeys, rowKey), append(r.lookups, lookup)
}

func (r *candidateReads) addIDRow(lookup *linkLookup, index int) {
	r.addRow(lookup, newIDRowKey(lookup.unreadIDs[index]))
	lookup.unreadIDs = slices.Delete(lookup.unreadIDs, index, index+1)
}

func (r *candidateReads) addCodeRow(lookup *linkLookup) {
	r.addRow(lookup, newCodeRowKey(lookup.linkKey))
	lookup.isCodeRowRead = true
}

func (r *candidateReads) addRemainingRows(lookup *linkLookup) {
	// A guessed code, or one that was pasted with punctuation, is probably absent, and the resolver then asks for its name claim.
	if lookup.readsNameClaim && (len(lookup.unreadIDs) > 0 || link.HasTrimmableSuffix(lookup.linkKey)) {
		r.addRow(lookup, newNameClaimRowKey(NameClaimKey(link.SplitKey(lookup.linkKey))))
	}
	for len(lookup.unreadIDs) > 0 {
		r.addIDRow(lookup, 0)
	}
	if !lookup.isCodeRowRead {
		r.addCodeRow(lookup)
	}
}

func (s *Store) executeReads(ctx context.Context, reads candidateReads) error {
	values, err := s.getRows(ctx, reads.rowKeys)
	if err != nil {
		return err
	}
	for i, value := range values {
		lookup, rowKey := reads.lookups[i], reads.rowKeys[i]
		if rowKey.Table == table.NameClaims {
			lookup.isNameClaimAbsent = value == nil
			continue
		}
		l, err := link.Decode(value)
		if err != nil {
			return err
		}
		// An ID has a code of every length, under every generation and on every domain. Only the stored one is the link.
		if l == nil || rowKey.Table == table.LinkBlocks && !l.HasKey(lookup.linkKey) {
			continue
		}
		if rowKey.Table == table.LinkBlocks {
			s.knownRanges.addID(l.Id)
		}
		lookup.row = linkRow{link: l, value: value, rowKey: rowKey}
	}
	return nil
}
