package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
	"github.com/shortfleet/shortfleet/pkg/link"
)

// propagationDelay exceeds the second that a fleet may take to apply a metadata change on every writer and edge.
const propagationDelay = 1250 * time.Millisecond

// waitForPropagation returns once every edge applies the metadata imported so far, so that no link redirects without it.
func (im *importer) waitForPropagation(ctx context.Context) error {
	if !im.isPropagating || im.isDryRun {
		return nil
	}
	select {
	case <-time.After(propagationDelay):
		im.isPropagating = false
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// importMetadata stores a domain, an override or a block. It never changes an existing one.
func (im *importer) importMetadata(ctx context.Context, location rowLocation, metadata linkfile.Metadata) error {
	// Wait for a record that is already stored too: an interrupted import may have stored it a moment ago.
	im.isPropagating = true
	switch {
	case metadata.Domain != nil:
		return im.importDomain(ctx, location, *metadata.Domain)
	case metadata.Override != nil:
		return im.importOverride(ctx, *metadata.Override)
	case metadata.Block == nil:
		return errors.New(`the "setting" record is empty`)
	case im.canImportBlocks():
		return im.importBlock(ctx, location, *metadata.Block)
	}
	return nil
}

func (im *importer) importDomain(ctx context.Context, location rowLocation, domain api.Domain) error {
	domain.Workspace = im.selectWorkspace(domain.Workspace)
	if existing, isKnown := im.findDomain(domain.Domain); im.forcedDomain != nil || isKnown && existing.Workspace == domain.Workspace {
		return nil
	} else if isKnown {
		return fmt.Errorf("the domain %s belongs to the workspace %s on this server, and not to %s", link.FormatURL(domain.Domain), existing.Workspace, domain.Workspace)
	}
	// A home_url on this server, or under the new domain, is set after the link that it redirects to.
	homeURL := domain.HomeURL
	newDestination := destination{domains: map[string]api.Domain{}}
	if newDestination.registerDomain(domain); homeURL != "" && (im.isOwnTarget(homeURL) || newDestination.isOwnTarget(homeURL)) {
		domain.HomeURL = ""
	}
	added, err := im.metadataClient.AddDomain(ctx, domain)
	if err != nil {
		return fmt.Errorf("add the domain %s: %w", link.FormatURL(domain.Domain), err)
	}
	im.registerDomain(*added)
	im.addedDomains[added.Domain] = true
	im.counts.MetadataAdded++
	if domain.HomeURL != homeURL {
		im.chainedRoots = append(im.chainedRoots, chainedRoot{location, added.Domain, homeURL})
	}
	return nil
}
