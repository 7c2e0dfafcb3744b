package service

import (
	"context"
	"net/url"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// LinkName identifies a link as a client names it. Domain is empty for the default domain.
type LinkName struct{ Domain, Code string }

type linkFinderStore interface {
	NewResolver(ctx context.Context) link.Resolver[link.Link]
	GetLinks(ctx context.Context, keys ...string) ([]*link.Link, error)
	GetNameClaim(ctx context.Context, domain, code string) (*link.NameClaim, error)
	ClaimSegments(ctx context.Context, claims []*store.SegmentClaim)
	NewDryRunStore() *store.Store
}

// linkFinder resolves the domains, codes and short URLs in requests.
type linkFinder struct {
	store   linkFinderStore
	replica *metadata.Replica
	base    *baseURL
	// assumedDomains holds the domains that a dry run treats as registered, by lowercase name.
	assumedDomains map[string]*store.Domain
}

// routeExactly is Replica.RouteExactly with the assumed domains.
func (f *linkFinder) routeExactly(host, path string) (domain *store.Domain, remainingPath string) {
	domain, remainingPath = f.replica.RouteExactly(host, path)
	if len(f.assumedDomains) == 0 {
		return domain, remainingPath
	}
	segment, afterSegment, _ := strings.Cut(path, "/")
	if assumed := f.assumedDomains[strings.ToLower(host+"/"+segment)]; assumed != nil {
		return assumed, afterSegment
	}
	if assumed := f.assumedDomains[host]; assumed != nil && !strings.Contains(domain.GetName(), "/") {
		return assumed, path
	}
	return domain, remainingPath
}

func newLinkNotFoundError(code, workspace string) error {
	return parameter("code").errorf(apperror.NotFound, "%.200q names no link of workspace %q", code, workspace).WithCode(api.CodeLinkNotFound)
}

// findOwnLink returns a link of the actor's workspace that is not deleted.
func (f *linkFinder) findOwnLink(ctx context.Context, actor Actor, name LinkName) (*link.Link, error) {
	domain, err := f.resolveOwnDomain(ctx, actor, parameter("domain"), name.Domain, apperror.NotFound)
	if err != nil {
		return nil, err
	}
	l, err := f.store.NewResolver(ctx).ResolveCode(domain, name.Code)
	if err != nil {
		return nil, err
	}
	if !actor.ownsLink(l) {
		return nil, newLinkNotFoundError(name.Code, actor.workspace)
	}
	return l, nil
}

// resolveOwnDomain returns the stored name of a domain, or "" for the default domain.
// If the actor's workspace does not have the domain, the error is of notFoundKind.
func (f *linkFinder) resolveOwnDomain(ctx context.Context, actor Actor, source input, text string, notFoundKind apperror.Kind) (string, error) {
	if text == "" {
		return "", nil
	}
	// A domain that is copied from a short URL has the base URL's port.
	authority, segment, _ := strings.Cut(text, "/")
	name, err := link.ParseDomain(strings.TrimSuffix(authority, ":"+f.base.Port) + "/" + segment)
	if err != nil {
		return "", source.wrapInvalid(text, err)
	}
	if name == f.base.Host {
		return "", nil
	}
	if assumed := f.assumedDomains[strings.ToLower(name)]; assumed != nil {
		return assumed.Name, nil
	}
	domain, err := f.replica.GetDomain(ctx, name)
	if err != nil {
		return "", err
	}
	if domain.GetWorkspace() != actor.workspace {
		return "", source.errorf(notFoundKind, "%q is not one of this workspace's", name).WithCode(api.CodeDomainNotFound)
	}
	return domain.Name, nil
}

// findLinkByShortURL returns the link that a visitor would reach, in any workspace, deleted or not.
func (f *linkFinder) findLinkByShortURL(ctx context.Context, source input, shortURL string) (*link.Link, error) {
	domain, path, err := f.routeShortURL(source, shortURL)
	if err != nil {
		return nil, err
	}
	resolution, err := f.store.NewResolver(ctx).ResolvePath(domain.GetName(), path, metadata.FallsBackToDefault(domain))
	if err != nil {
		return nil, err
	}
	if resolution.Link == nil {
		return nil, source.errorf(apperror.NotFound, "is not the short URL of any link; its path is %.200q", path).WithCode(api.CodeLinkNotFound)
	}
	return resolution.Link, nil
}

// parseLinkKey returns the key that a link with this short URL would have.
func (f *linkFinder) parseLinkKey(source input, shortURL string) (string, error) {
	domain, path, err := f.routeShortURL(source, shortURL)
	if err != nil {
		return "", err
	}
	code, err := url.PathUnescape(path)
	if err != nil || !link.IsCodeSyntaxValid(code) {
		return "", source.invalidf("has the path %.200q, which is not a code", path)
	}
	return link.JoinKey(domain.GetName(), code), nil
}

// routeShortURL returns the custom domain of a short URL, or nil for the default domain, and the rest of its path.
func (f *linkFinder) routeShortURL(source input, shortURL string) (domain *store.Domain, path string, err error) {
	normalizedURL, err := link.ParseTarget(shortURL, nil)
	if err != nil {
		return nil, "", source.invalidf("%v", err)
	}
	parts := link.SplitURL(normalizedURL)
	domain, path = f.replica.RouteRequest(parts.Host, extractPath(parts))
	return domain, path, nil
}

// isCodeInUse reports whether any workspace has a link or a name claim with this code.
func (f *linkFinder) isCodeInUse(ctx context.Context, domain, code string) (bool, error) {
	claim, err := f.store.GetNameClaim(ctx, domain, code)
	if err != nil {
		return false, err
	}
	links, err := f.store.GetLinks(ctx, link.JoinKey(domain, code))
	if err != nil {
		return false, err
	}
	return claim != nil || links[0] != nil, nil
}
