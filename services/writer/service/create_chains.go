package service

import (
	"context"
	"errors"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// A chained link is an imported link whose target is the short URL of another link of its workspace. That link must
// exist first, and no edit of a link can set such a target. So only the import of a code that such a target then resolves to,
// or a home_url that is a link, could close a cycle.

// maxChainedLinks bounds the links that one chained link leads through. Browsers follow up to 20 redirects.
const maxChainedLinks = 10

var errChainNotChecked = errors.New("the row waits for the link that it redirects to")

// writeLinks stores the accepted rows, each chained link after the links that it leads through.
func (r *createRequest) writeLinks(ctx context.Context) {
	r.claimSegments(ctx)
	var waitingIndexes []int
	if r.hasChainedLinks {
		waitingIndexes = slices.DeleteFunc(r.listUnwrittenRows(), func(index int) bool {
			return !slices.ContainsFunc(r.pendingLinks[index].Link.ListTargets(), r.isOwnTarget)
		})
	}
	for _, index := range waitingIndexes {
		r.pendingLinks[index].Err = errChainNotChecked
	}
	r.store.CreateLinks(ctx, r.pendingLinks, r.replica.IsBlockedOrOverridden)
	for len(waitingIndexes) > 0 {
		waitingIndexes = r.writeChainedLinks(ctx, waitingIndexes)
	}
}

// writeChainedLinks stores the rows at indexes whose chains are complete. If there were any, it returns the rows to check again.
func (r *createRequest) writeChainedLinks(ctx context.Context, indexes []int) (waitingIndexes []int) {
	var readyIndexes []int
	var readyLinks []store.PendingLink
	isNameReady := map[string]bool{}
	for _, index := range indexes {
		pending := &r.pendingLinks[index]
		if pending.Err = r.checkChain(ctx, pending.Link, isNameReady); pending.Err == nil {
			isNameReady[store.NameClaimKey(pending.Link.Domain, pending.Link.Code)] = true
			readyIndexes, readyLinks = append(readyIndexes, index), append(readyLinks, store.PendingLink{Link: pending.Link})
		} else if errors.Is(pending.Err, errChainNotChecked) || apperror.Classify(pending.Err).Code == api.CodeTargetLinkNotFound {
			waitingIndexes = append(waitingIndexes, index)
		}
	}
	if len(readyLinks) == 0 {
		return nil
	}
	r.store.CreateLinks(ctx, readyLinks, r.replica.IsBlockedOrOverridden)
	for i, index := range readyIndexes {
		r.pendingLinks[index] = readyLinks[i]
	}
	return waitingIndexes
}

func (r *createRequest) isOwnTarget(target string) bool {
	return r.targets.isOwnTarget(r.finder, target)
}

// checkChain follows the targets of start that this service serves. Each must be a link of the workspace other than start,
// or the home page of one of its domains. A deleted link counts, because the workspace keeps its code.
// It returns errChainNotChecked for a chain through a name claim key in isNameReady, whose link is about to be written:
// until then, a path such as "/a." resolves to the link "a", which hides a cycle.
func (r *createRequest) checkChain(ctx context.Context, start *link.Link, isNameReady map[string]bool) error {
	resolver := r.finder.store.NewResolver(ctx)
	getExactLink := resolver.GetExactLink
	resolver.GetExactLink = func(domain, code string) (*link.Link, bool, error) {
		if domain == start.Domain && (code == start.Code || start.Kind == link.Kind_KIND_ALIAS && link.FoldCase(code) == link.FoldCase(start.Code)) {
			return nil, false, bodyField("url").invalidf("leads back to %q, which forms a cycle", start.Code)
		}
		if isNameReady[store.NameClaimKey(domain, code)] {
			return nil, false, errChainNotChecked
		}
		return getExactLink(domain, code)
	}
	getHomeURL := func(domain *store.Domain) (string, error) { return domain.HomeUrl, nil }
	return chainChecker{r.finder, r.targets, resolver, getHomeURL, r.actor.workspace, bodyField("url")}.followTargets(start.ListTargets())
}

// chainChecker follows the targets that this service serves. resolver and getHomeURL return an error at the start of the chain, which is a cycle.
type chainChecker struct {
	finder     *linkFinder
	targets    *targetValidator
	resolver   link.Resolver[link.Link]
	getHomeURL func(*store.Domain) (string, error)
	workspace  string
	field      input
}

// followTargets returns an error unless each chain has only links and home pages of the workspace.
func (c chainChecker) followTargets(targets []string) error {
	for linkCount := 0; len(targets) > 0; targets = targets[1:] {
		parts := link.SplitURL(targets[0])
		domain, path := c.finder.routeExactly(parts.Host, extractPath(parts))
		if !c.targets.isOwnURL(parts, domain) {
			continue
		}
		if linkCount++; linkCount > maxChainedLinks {
			return c.field.invalidf("leads through more than the limit of %d short links", maxChainedLinks)
		}
		if path == "" && domain.GetWorkspace() == c.workspace {
			homeURL, err := c.getHomeURL(domain)
			if err != nil {
				return err
			}
			targets = append(targets, homeURL)
			continue
		}
		resolution, err := c.resolver.ResolvePath(domain.GetName(), path, metadata.FallsBackToDefault(domain))
		if err != nil {
			return err
		}
		if resolution.Link.GetWorkspace() != c.workspace {
			return c.field.invalidf("is under one of this service's own domains, but is not a link of this workspace; its host is %q", parts.Host).
				WithCode(api.CodeTargetLinkNotFound)
		}
		targets = append(targets, resolution.Link.ListTargets()...)
	}
	return nil
}
