package store

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
)

const (
	// A chunk is the links that a bulk operation holds in memory, and writes with one driver call.
	maxLinksPerChunk = 16 * link.IDsPerBlock
	maxChunkBytes    = 4 << 20
	// memoryPerRecordByte covers a record, its decoded link, its replacement and the driver's copy of that.
	memoryPerRecordByte = 4

	// A link's size is unknown until it is read, so the reads of a request start small and grow by chunkReadGrowthFactor.
	minLinksPerChunkRead  = 8
	maxLinksPerChunkRead  = 2 * link.IDsPerBlock
	chunkReadGrowthFactor = 4
	minExpectedLinkBytes  = 512
)

// StoredLink is the result of reading or updating one link.
type StoredLink struct {
	// Link is nil if there is none. It may be deleted.
	Link *link.Link
	Err  error
	row  linkRow
}

// SplitIntoChunks returns the indexes of linkKeys in chunks, to be processed in order. The links of one partition are adjacent.
// Of two keys that may resolve to the same link, the later one is in a later chunk.
func (s *Store) SplitIntoChunks(linkKeys []string) (chunks [][]int) {
	if len(linkKeys) == 1 {
		return [][]int{{0}}
	}
	// indexesByOccurrence[n] has the keys whose code has occurred n times before, in any letter case.
	var indexesByOccurrence [][]int
	countByCode := make(map[string]int, len(linkKeys))
	for index, linkKey := range linkKeys {
		foldedCode := link.FoldCase(getCode(linkKey))
		occurrence := countByCode[foldedCode]
		if countByCode[foldedCode]++; occurrence == len(indexesByOccurrence) {
			indexesByOccurrence = append(indexesByOccurrence, nil)
		}
		indexesByOccurrence[occurrence] = append(indexesByOccurrence[occurrence], index)
	}
	ids := s.listLikelyIDs(linkKeys)
	for _, indexes := range indexesByOccurrence {
		slices.SortStableFunc(indexes, func(a, b int) int { return cmp.Compare(ids[a], ids[b]) })
		chunks = slices.AppendSeq(chunks, slices.Chunk(indexes, maxLinksPerChunk))
	}
	return chunks
}

// listLikelyIDs returns the ID under which each link is probably stored, or 0.
func (s *Store) listLikelyIDs(linkKeys []string) []uint64 {
	snapshot := s.keyring.Snapshot()
	candidateIDs, offsets := make([]uint64, 0, len(linkKeys)), make([]int, len(linkKeys)+1)
	for i, linkKey := range linkKeys {
		candidateIDs = snapshot.AppendCandidateIDs(candidateIDs, getCode(linkKey))
		offsets[i+1] = len(candidateIDs)
	}
	ids, isLikelyID := make([]uint64, len(linkKeys)), s.newLikelyIDTest(candidateIDs, len(linkKeys))
	for i := range ids {
		if index := slices.IndexFunc(candidateIDs[offsets[i]:offsets[i+1]], isLikelyID); index >= 0 {
			ids[i] = candidateIDs[offsets[i]+index]
		}
	}
	return ids
}

// ChunkReader reads the chunks of one request. Each chunk reuses the memory that was reserved for the previous one.
type ChunkReader struct {
	store  *Store
	memory reservation
	// linksPerRead and expectedLinkBytes bound the next read.
	linksPerRead, expectedLinkBytes int
}

// NewChunkReader returns a reader that calls reserveMemory before it reads.
func (s *Store) NewChunkReader(reserveMemory ReserveFunc) ChunkReader {
	return ChunkReader{store: s, memory: reservation{reserveMemory: reserveMemory}, linksPerRead: minLinksPerChunkRead, expectedLinkBytes: minExpectedLinkBytes}
}

// ReadChunk resolves a prefix of linkKeys as link.Resolver.ResolveCode does: all of them unless the links are large, and
// at least one. Their codes must have a valid syntax. chunkBytes is the size of the records.
func (r *ChunkReader) ReadChunk(ctx context.Context, linkKeys []string) (links []StoredLink, chunkBytes int) {
	links = make([]StoredLink, 0, len(linkKeys))
	for len(links) < len(linkKeys) && (len(links) == 0 || chunkBytes+r.expectedLinkBytes <= maxChunkBytes) {
		remainingKeys := linkKeys[len(links):]
		linkCount := max(1, min(len(remainingKeys), r.linksPerRead, (maxChunkBytes-chunkBytes)/r.expectedLinkBytes))
		rows, byteCount, err := r.readRows(ctx, remainingKeys[:linkCount], chunkBytes)
		switch {
		case err == nil:
			for _, row := range rows {
				links = append(links, StoredLink{Link: row.link, row: row})
			}
			chunkBytes += byteCount
		case !isRecordError(err):
			links = append(links, slices.Repeat([]StoredLink{{Err: err}}, len(remainingKeys))...)
		case linkCount == 1:
			links = append(links, StoredLink{Err: err})
		default:
			// Find the record that cannot be decoded, so that it fails alone.
			r.linksPerRead = 1
		}
	}
	return links, chunkBytes
}

func isRecordError(err error) bool {
	return errors.Is(err, link.ErrUnsupportedVersion) || apperror.KindOf(err) == apperror.Internal
}

// readRows discards several rows that exceed the reservation, so that a request does not wait for memory that it already uses.
// It then returns none, and has raised expectedLinkBytes for the next call.
func (r *ChunkReader) readRows(ctx context.Context, linkKeys []string, chunkBytes int) (rows []linkRow, byteCount int, err error) {
	if err := r.memory.growTo(ctx, memoryPerRecordByte*(chunkBytes+len(linkKeys)*r.expectedLinkBytes)); err != nil {
		return nil, 0, err
	}
	if rows, err = r.store.resolveLinkRows(ctx, linkKeys); err != nil {
		return nil, 0, err
	}
	for _, row := range rows {
		byteCount += len(row.value)
	}
	r.expectedLinkBytes = max(minExpectedLinkBytes, r.expectedLinkBytes/2, 2*byteCount/len(rows))
	requiredBytes := memoryPerRecordByte * (chunkBytes + byteCount)
	if requiredBytes > r.memory.reservedBytes && len(rows) > 1 {
		return nil, 0, nil
	}
	r.linksPerRead = min(r.linksPerRead*chunkReadGrowthFactor, maxLinksPerChunkRead)
	return rows, byteCount, r.memory.growTo(ctx, requiredBytes)
}

// resolveLinkRows reads the row of each exact key, and then the aliases of those for which the resolver asks.
func (s *Store) resolveLinkRows(ctx context.Context, linkKeys []string) ([]linkRow, error) {
	rows, err := s.getLinkRows(ctx, linkKeys)
	if err != nil {
		return nil, err
	}
	var index int
	var claimIndexes []int
	var claimKeys []string
	resolver := link.Resolver[link.Link]{
		GetExactLink: func(_, _ string) (*link.Link, bool, error) {
			return rows[index].link, isFinalLink(rows[index].link), nil
		},
		GetAliasLink: func(domain, code string) (*link.Link, bool, error) {
			claimIndexes, claimKeys = append(claimIndexes, index), append(claimKeys, NameClaimKey(domain, code))
			return nil, false, nil
		},
	}
	for index = range linkKeys {
		// Neither function of the resolver fails.
		_, _ = resolver.ResolveCode(link.SplitKey(linkKeys[index]))
	}
	claims, err := s.getNameClaims(ctx, claimKeys...)
	if err != nil {
		return nil, err
	}
	var aliasIndexes []int
	var aliasKeys []string
	for i, claim := range claims {
		if claim.GetKind() == link.Kind_KIND_ALIAS {
			aliasIndexes, aliasKeys = append(aliasIndexes, claimIndexes[i]), append(aliasKeys, claim.LinkKey())
		}
	}
	if len(aliasKeys) == 0 {
		return rows, nil
	}
	aliasRows, err := s.getLinkRows(ctx, aliasKeys)
	for i, row := range aliasRows {
		rows[aliasIndexes[i]] = row
	}
	return rows, err
}
