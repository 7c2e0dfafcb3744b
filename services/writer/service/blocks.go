package service

import (
	"context"
	"slices"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// BlockService manages the operator's blocks on links, hosts and workspaces.
type BlockService struct {
	records    metadataRecords
	replica    *metadata.Replica
	finder     *linkFinder
	links      *LinkService
	workspaces *WorkspaceService
	auth       *AuthService
	base       *baseURL
	clock      *clock.Clock
}

func (s *BlockService) toAPIBlock(block *store.Block) api.Block {
	response := api.Block{ID: metadata.BlockKey(block).ID, Reason: block.Reason, CreatedAt: clock.Timestamp(block.CreatedAt).Time()}
	switch block.Kind {
	case metadata.BlockLink:
		response.Link = s.base.formatShortURL(link.SplitKey(block.Resource))
	case metadata.BlockHost:
		response.Host = block.Resource
	default:
		response.Workspace = block.Resource
	}
	return response
}

// CreateBlock blocks one resource. Unless isForced is set, a link or a workspace must exist.
func (s *BlockService) CreateBlock(ctx context.Context, actor Actor, request api.NewBlock, isForced bool) (api.Block, error) {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return api.Block{}, err
	}
	ctx = fairqueue.WithPriority(ctx)
	block := &store.Block{Reason: request.Reason}
	var err error
	// The concatenation equals one field only if the other two are empty.
	switch request.Link + request.Host + request.Workspace {
	case "":
		err = apperror.Invalid.Errorf("link, host or workspace is required")
	case request.Link:
		block.Kind = metadata.BlockLink
		block.Resource, err = s.resolveBlockedLink(ctx, request.Link, isForced)
	case request.Host:
		block.Kind = metadata.BlockHost
		block.Resource, err = parseBlockedHost(request.Host)
	case request.Workspace:
		block.Kind, block.Resource = metadata.BlockWorkspace, request.Workspace
		err = s.validateBlockedWorkspace(ctx, request.Workspace, isForced)
	default:
		err = apperror.Invalid.Errorf("link, host and workspace are mutually exclusive; give one of them")
	}
	if err != nil {
		return api.Block{}, err
	}
	if err := validateTextLength(bodyField("reason"), request.Reason); err != nil {
		return api.Block{}, err
	}
	return s.saveBlock(ctx, block)
}

// resolveBlockedLink returns the link key for shortURL.
func (s *BlockService) resolveBlockedLink(ctx context.Context, shortURL string, isForced bool) (string, error) {
	l, err := s.finder.findLinkByShortURL(ctx, bodyField("link"), shortURL)
	switch {
	case err == nil:
		return l.Key(), nil
	case isForced && apperror.KindOf(err) == apperror.NotFound:
		return s.finder.parseLinkKey(bodyField("link"), shortURL)
	}
	return "", err
}

func parseBlockedHost(text string) (string, error) {
	host, err := link.ParseHost(strings.TrimPrefix(text, "*."))
	if err != nil {
		return "", bodyField("host").wrapInvalid(text, err)
	}
	return host, nil
}

func (s *BlockService) validateBlockedWorkspace(ctx context.Context, workspace string, isForced bool) error {
	if err := validateWorkspaceField(workspace); err != nil {
		return err
	}
	if isForced {
		return nil
	}
	return s.workspaces.requireWorkspace(ctx, bodyField("workspace"), workspace, apperror.Invalid)
}

// saveBlock stores block. Blocking a resource twice leaves one block, with the first creation time and the later reason.
func (s *BlockService) saveBlock(ctx context.Context, block *store.Block) (api.Block, error) {
	block.CreatedAt = int64(s.clock.Now().Wall)
	record := &store.MetadataRecord{Block: block}
	err := s.records.upsertRecord(ctx, metadata.BlockKey(block), record, func(current *store.MetadataRecord) (*store.MetadataRecord, error) {
		block.CreatedAt = current.Block.CreatedAt
		return record, nil
	})
	if err != nil {
		return api.Block{}, err
	}
	return s.toAPIBlock(block), nil
}

// ListBlocks returns the blocks, newest first.
func (s *BlockService) ListBlocks(ctx context.Context, actor Actor, page ListRequest) (response api.Blocks, err error) {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return api.Blocks{}, err
	}
	response.Blocks, response.NextCursor, err = listRecords(ctx, s.records, store.Blocks, "", page,
		func(record *store.MetadataRecord) api.Block { return s.toAPIBlock(record.Block) })
	if err != nil {
		return api.Blocks{}, err
	}
	return response, s.loadReasons(ctx, response.Blocks)
}

// loadReasons reads the reason of each block from the tables, because the replica holds none.
func (s *BlockService) loadReasons(ctx context.Context, blocks []api.Block) error {
	for chunk := range slices.Chunk(blocks, listChunkSize) {
		keys := make([]store.MetadataKey, len(chunk))
		for i, block := range chunk {
			keys[i] = store.MetadataKey{Kind: store.Blocks, ID: block.ID}
		}
		records, err := s.records.store.GetMetadata(ctx, keys...)
		if err != nil {
			return err
		}
		byteCount := 0
		for i, record := range records {
			chunk[i].Reason = record.GetBlock().GetReason()
			byteCount += len(chunk[i].Reason)
		}
		if err := ReserveMemory(ctx, byteCount); err != nil {
			return err
		}
	}
	return nil
}

// DeleteBlock removes a block.
func (s *BlockService) DeleteBlock(ctx context.Context, actor Actor, id string) error {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return err
	}
	return s.records.deleteRecord(ctx, store.MetadataKey{Kind: store.Blocks, ID: id}, parameter("id").errorf(apperror.NotFound, "%.100q names no block", id))
}

// InspectLink returns the link at shortURL in any workspace, with the blocks on it and the key that created it.
func (s *BlockService) InspectLink(ctx context.Context, actor Actor, shortURL string) (api.Inspection, error) {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return api.Inspection{}, err
	}
	l, err := s.finder.findLinkByShortURL(ctx, parameter("link"), shortURL)
	if err != nil {
		return api.Inspection{}, err
	}
	apiLink, err := s.links.loadAPILink(ctx, actor, l, Include{})
	if err != nil {
		return api.Inspection{}, err
	}
	creator, err := s.auth.findAPIKey(ctx, l.CreatedBy)
	if err != nil {
		return api.Inspection{}, err
	}
	inspection := api.Inspection{Link: *apiLink, Deleted: l.Deleted}
	if creator != nil {
		inspection.Key = new(toAPIKey(creator))
	}
	for _, block := range s.replica.ListBlocksOn(l) {
		inspection.Blocks = append(inspection.Blocks, s.toAPIBlock(block))
	}
	return inspection, s.loadReasons(ctx, inspection.Blocks)
}
