package service

import (
	"context"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const (
	// A request starts no chunk once it has run for bulkTimeout, or holds maxResultBytes of links for its response.
	bulkTimeout    = 20 * time.Second
	maxResultBytes = 16 << 20
	// memoryPerResultByte covers a link's record and its JSON.
	memoryPerResultByte = 2
)

// LinkItem is one link to get, update or delete.
type LinkItem struct {
	Name LinkName
	// Precondition applies to an update or a delete, and Patch to an update.
	Precondition Precondition
	Patch        *LinkPatch
	// DecodeErr is set if the transport could not decode the item. It becomes the item's result.
	DecodeErr error
}

// LinkResult is the result of one LinkItem. A delete returns no Link.
// After an error of kind Unavailable or Internal, the link may or may not have changed.
type LinkResult struct {
	Link *api.Link
	Err  error
}

// bulkOperation is what a request does with each chunk of its links.
type bulkOperation struct {
	// modifyChunk, if set, replaces the links. items is parallel to links.
	modifyChunk  func(items []*LinkItem, links []store.StoredLink)
	returnsLinks bool
	include      Include
}

// processItems applies operation to the links of items that belong to the actor's workspace. An item fails independently of the others.
func (s *LinkService) processItems(ctx context.Context, actor Actor, items []LinkItem, operation bulkOperation) []LinkResult {
	r := bulkRequest{LinkService: s, bulkOperation: operation, actor: actor, items: items, results: make([]LinkResult, len(items))}
	reader, deadline := s.store.NewChunkReader(ReserveMemory), s.clock.Now().Steady.Add(bulkTimeout)
	itemIndexes, linkKeys := r.resolveLinkKeys(ctx)
	for _, chunk := range s.store.SplitIntoChunks(linkKeys) {
		chunkIndexes, chunkKeys := make([]int, len(chunk)), make([]string, len(chunk))
		for i, keyIndex := range chunk {
			chunkIndexes[i], chunkKeys[i] = itemIndexes[keyIndex], linkKeys[keyIndex]
		}
		for len(chunkKeys) > 0 && r.resultBytes < maxResultBytes && s.clock.Now().Steady < deadline && ctx.Err() == nil {
			links, chunkBytes := reader.ReadChunk(ctx, chunkKeys)
			r.processChunk(ctx, chunkIndexes[:len(links)], links, chunkBytes)
			chunkIndexes, chunkKeys = chunkIndexes[len(links):], chunkKeys[len(links):]
		}
		if len(chunkIndexes) > 0 {
			r.failItems(chunkIndexes, apperror.RateLimited.Errorf(
				"this item was not processed, because the request reached its limit of %v or of %d MiB of links; send the item again", bulkTimeout, maxResultBytes>>20,
			).WithCode(api.CodeBatchLimitExceeded))
		}
	}
	return r.results
}

// bulkRequest is the state of one processItems call.
type bulkRequest struct {
	*LinkService
	bulkOperation
	actor Actor
	items []LinkItem
	// results is parallel to items. resultBytes is the size of the records that it retains.
	results     []LinkResult
	resultBytes int
}

func (r *bulkRequest) failItems(indexes []int, err error) {
	for _, index := range indexes {
		r.results[index].Err = err
	}
}

// resolveLinkKeys returns the items that can name a link, with their keys. It sets the results of the others.
func (r *bulkRequest) resolveLinkKeys(ctx context.Context) (itemIndexes []int, linkKeys []string) {
	itemIndexes, linkKeys = make([]int, 0, len(r.items)), make([]string, 0, len(r.items))
	// An unknown domain costs a read of the store, so each distinct text is resolved once.
	lookupByText := map[string]domainLookup{"": {}}
	for index := range r.items {
		item, result := &r.items[index], &r.results[index]
		domain, isCached := lookupByText[item.Name.Domain]
		if !isCached {
			domain.name, domain.err = r.finder.resolveOwnDomain(ctx, r.actor, parameter("domain"), item.Name.Domain, apperror.NotFound)
			lookupByText[item.Name.Domain] = domain
		}
		switch {
		case item.DecodeErr != nil:
			result.Err = item.DecodeErr
		case domain.err != nil:
			result.Err = domain.err
		case !link.IsCodeSyntaxValid(item.Name.Code):
			result.Err = newLinkNotFoundError(item.Name.Code, r.actor.workspace)
		default:
			itemIndexes, linkKeys = append(itemIndexes, index), append(linkKeys, link.JoinKey(domain.name, item.Name.Code))
		}
	}
	return itemIndexes, linkKeys
}

// processChunk sets the results of the items at indexes, which is parallel to links.
func (r *bulkRequest) processChunk(ctx context.Context, indexes []int, links []store.StoredLink, chunkBytes int) {
	retainedBytes := 0
	if r.returnsLinks {
		retainedBytes = chunkBytes
	}
	// Reserve the response before any write. This also renews the request's CPU lease.
	if err := ReserveMemory(ctx, memoryPerResultByte*retainedBytes); err != nil {
		r.failItems(indexes, err)
		return
	}
	r.resultBytes += retainedBytes
	items := make([]*LinkItem, len(indexes))
	for i, index := range indexes {
		if items[i] = &r.items[index]; links[i].Err == nil && !r.actor.ownsLink(links[i].Link) {
			links[i].Err = newLinkNotFoundError(items[i].Name.Code, r.actor.workspace)
		}
	}
	if r.modifyChunk != nil {
		r.modifyChunk(items, links)
	}
	returnedIndexes, returnedLinks := make([]int, 0, len(links)), make([]*link.Link, 0, len(links))
	for i, index := range indexes {
		if r.results[index].Err = links[i].Err; links[i].Err == nil && r.returnsLinks {
			returnedIndexes, returnedLinks = append(returnedIndexes, index), append(returnedLinks, links[i].Link)
		}
	}
	if len(returnedLinks) == 0 {
		return
	}
	apiLinks, err := r.loadAPILinks(ctx, r.actor, returnedLinks, r.include)
	if err != nil {
		r.failItems(returnedIndexes, err)
		return
	}
	for i, index := range returnedIndexes {
		r.results[index].Link = &apiLinks[i]
	}
}
