package cli

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/link"
)

const (
	// maxPendingBlocks bounds the link blocks that wait for their rows.
	maxPendingBlocks = 200_000
	// maxDeferredRows bounds the rows that share one propagationDelay after their link blocks are added.
	maxDeferredRows = 2_000
)

// blockImport is the state of importing a file's blocks.
type blockImport struct {
	// stored holds the buildBlockKey of each block in the destination.
	stored map[api.NewBlock]bool
	// pending holds the link blocks that are not stored, by case-folded name. Each waits for its row,
	// because only the row determines whether a link with that code in the destination is the one that was blocked.
	pending      map[client.Name][]*pendingBlock
	pendingCount int
}

type pendingBlock struct {
	location rowLocation
	name     client.Name
	reason   string
	// hasRow is set once a row that the block covers has been read.
	hasRow bool
}

var (
	errLinkNotImported = errors.New("its link did not come in, and the code may belong to another link on this server")
	errCodeTaken       = errors.New("the code is taken by a link with another target")
)

func foldNameCase(name client.Name) client.Name {
	return client.Name{Domain: name.Domain, Code: link.FoldCase(name.Code)}
}

// importBlock stores a host or workspace block immediately, and makes a link block pending.
func (im *importer) importBlock(ctx context.Context, location rowLocation, block api.NewBlock) error {
	if im.blocks == nil {
		blocks, err := im.Blocks(ctx)
		if err != nil {
			return fmt.Errorf("%w: %w", errPolicyNotApplied, err)
		}
		im.blocks = &blockImport{stored: map[api.NewBlock]bool{}, pending: map[client.Name][]*pendingBlock{}}
		for _, stored := range blocks {
			im.blocks.stored[im.buildBlockKey(stored.NewBlock)] = true
		}
	}
	switch {
	case im.blocks.stored[im.buildBlockKey(block)]:
		return nil
	case block.Link == "":
		return im.storeBlock(ctx, block)
	case im.blocks.pendingCount == maxPendingBlocks:
		return fmt.Errorf("the file has more than the limit of %d link blocks", maxPendingBlocks)
	}
	name := im.parseShortURL(block.Link)
	im.blocks.pending[foldNameCase(name)] = append(im.blocks.pending[foldNameCase(name)], &pendingBlock{location: location, name: name, reason: block.Reason})
	im.blocks.pendingCount++
	return nil
}

// storeBlock adds block unless it is stored. Its error wraps errPolicyNotApplied unless the server rejected block.
func (im *importer) storeBlock(ctx context.Context, block api.NewBlock) error {
	if im.blocks.stored[im.buildBlockKey(block)] {
		return nil
	}
	if _, err := im.metadataClient.ForceBlock(ctx, block); err != nil {
		return wrapBlockError(err)
	}
	im.blocks.stored[im.buildBlockKey(block)] = true
	im.isPropagating = true
	im.counts.MetadataAdded++
	return nil
}

func wrapBlockError(err error) error {
	for _, rejection := range []error{errCodeTaken, client.ErrInvalid, client.ErrNotFound, client.ErrConflict} {
		if errors.Is(err, rejection) {
			return fmt.Errorf("add the block: %w", err)
		}
	}
	return fmt.Errorf("%w: %w", errPolicyNotApplied, err)
}

// hasBlockedTarget reports whether a host block covers the URL of l or of one of its rules.
func (im *importer) hasBlockedTarget(l *api.NewLink) bool {
	isBlocked := func(target string) bool {
		return link.MatchHostOrParent(link.SplitURL(target).Host, func(host string) bool { return im.blocks.stored[api.NewBlock{Host: host}] })
	}
	return im.blocks != nil && (isBlocked(l.URL) || slices.ContainsFunc(l.Rules, func(rule api.Rule) bool { return isBlocked(rule.URL) }))
}

// findPendingBlocks returns the pending blocks that cover the row. A block covers an alias in any letter case.
func (im *importer) findPendingBlocks(row *importRow) []*pendingBlock {
	if im.blocks == nil || row.Err != nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(im.blocks.pending[foldNameCase(row.Note.name)]), func(block *pendingBlock) bool {
		return block.name != row.Note.name && row.Link.Alias == ""
	})
}

// blockRow stores the pending blocks of a row that has not been sent.
// It reserves the code first, so that a block never covers another link that has the code, or will be minted with it.
func (im *importer) blockRow(ctx context.Context, row *importRow) error {
	blocks := im.findPendingBlocks(row)
	for _, block := range blocks {
		block.hasRow = true
	}
	exists, err := isAlreadyImported(ctx, im.Client, row.Note)
	if exists && row.Link.Deleted {
		// The code belongs to an existing link, which the file does not describe.
		err = errCodeTaken
	}
	if err == nil && !exists && !im.isDryRun {
		reservation := api.NewLink{Code: row.Link.Code, Alias: row.Link.Alias, Domain: row.Link.Domain, Deleted: true}
		_, err = im.In(row.Workspace).Create(ctx, reservation)
		row.Note.isReservedByBlock = true
	}
	if err != nil {
		return wrapBlockError(err)
	}
	for _, block := range blocks {
		if err := im.storeBlock(ctx, im.buildLinkBlock(block)); err != nil {
			return err
		}
	}
	row.Link.Blocked = true
	return nil
}

// storeBlocksWithoutRows stores the link blocks that no row matched, unless their short URL has a link in the destination.
func (im *importer) storeBlocksWithoutRows(ctx context.Context) error {
	if im.blocks == nil {
		return nil
	}
	blocks := slices.Concat(slices.Collect(maps.Values(im.blocks.pending))...)
	blocks = slices.DeleteFunc(blocks, func(block *pendingBlock) bool { return block.hasRow })
	slices.SortFunc(blocks, func(a, b *pendingBlock) int { return a.location.line - b.location.line })
	for _, pending := range blocks {
		block := im.buildLinkBlock(pending)
		_, err := im.Inspect(ctx, block.Link)
		switch {
		case err == nil:
			err = fmt.Errorf("add the block: %w", errLinkNotImported)
		case errors.Is(err, client.ErrNotFound):
			err = im.storeBlock(ctx, block)
		default:
			err = wrapBlockError(err)
		}
		if errors.Is(err, errPolicyNotApplied) {
			return err
		} else if err != nil {
			im.reportFailure(pending.location, "", err)
		}
	}
	return nil
}

// buildLinkBlock returns the block with the short URL that its link has in the destination.
func (d *destination) buildLinkBlock(block *pendingBlock) api.NewBlock {
	prefix := d.baseURL
	if block.name.Domain != "" {
		prefix = "https://" + block.name.Domain
	}
	return api.NewBlock{Link: prefix + "/" + link.EscapeCode(block.name.Code), Reason: block.reason}
}

// buildBlockKey returns equal values for two blocks of the same resource, even if the default domain had another name in the source.
func (d *destination) buildBlockKey(block api.NewBlock) api.NewBlock {
	name := d.parseShortURL(block.Link)
	return api.NewBlock{Link: link.JoinKey(name.Domain, name.Code), Host: block.Host, Workspace: block.Workspace}
}

func (d *destination) parseShortURL(shortURL string) client.Name {
	host, path := link.SplitShortURL(shortURL)
	domain, code, _ := d.routePath(d.normalizeHost(host), path)
	return client.Name{Domain: domain.Domain, Code: code}
}

// isAlreadyImported reports whether the row's link exists in its workspace. It returns errCodeTaken if that link has another target.
func isAlreadyImported(ctx context.Context, c *client.Client, row rowInfo) (bool, error) {
	existing, err := c.In(row.workspace).Link(ctx, row.name)
	if errors.Is(err, client.ErrNotFound) || errors.Is(err, client.ErrInvalid) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if target, _ := link.ParseTarget(row.target, nil); existing.URL != target && existing.URL != row.target && !row.isReservation {
		return false, errCodeTaken
	}
	return true, nil
}
