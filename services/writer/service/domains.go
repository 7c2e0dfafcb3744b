package service

import (
	"cmp"
	"context"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// DomainService manages custom domains.
type DomainService struct {
	listings linkListingStore
	records  metadataRecords
	replica  *metadata.Replica
	finder   *linkFinder
	targets  *targetValidator
	base     *baseURL
}

func toAPIDomain(domain *store.Domain) api.Domain {
	return api.Domain{Domain: domain.Name, Workspace: domain.Workspace, HomeURL: domain.HomeUrl, GoneURL: domain.GoneUrl}
}

func newDomainNotFoundError(name string) error {
	return parameter("domain").errorf(apperror.NotFound, "%.200q is not registered", name).WithCode(api.CodeDomainNotFound)
}

func isRegisteredDomain(record *store.MetadataRecord) bool {
	return record != nil && !record.Domain.Retired
}

// CreateDomain registers a domain for request.Workspace, or for the actor's workspace if that is empty.
func (s *DomainService) CreateDomain(ctx context.Context, actor Actor, request api.Domain) (api.Domain, error) {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return api.Domain{}, err
	}
	domain, err := s.parseNewDomain(actor, request)
	if err != nil {
		return api.Domain{}, err
	}
	name := domain.Name
	if err := s.requireUnusedSegment(ctx, name); err != nil {
		return api.Domain{}, err
	}
	err = s.records.upsertRecord(ctx, metadata.DomainKey(name), &store.MetadataRecord{Domain: domain}, func(current *store.MetadataRecord) (*store.MetadataRecord, error) {
		if isRegisteredDomain(current) {
			return nil, bodyField("domain").errorf(apperror.Conflict, "%q is already registered", name).WithCode(api.CodeDomainTaken)
		}
		// Keep the retired domain's letter case, because its name claims are stored under that spelling.
		domain.Name, current.Domain = current.Domain.Name, domain
		return current, nil
	})
	if err != nil {
		return api.Domain{}, err
	}
	return toAPIDomain(domain), nil
}

func (s *DomainService) parseNewDomain(actor Actor, request api.Domain) (*store.Domain, error) {
	name, err := link.ParseDomain(request.Domain)
	if err != nil {
		return nil, bodyField("domain").wrapInvalid(request.Domain, err)
	}
	if name == s.base.Host {
		return nil, bodyField("domain").invalidf("%q is the default domain, whose links it would hide", name)
	}
	domain := &store.Domain{Name: name, Workspace: cmp.Or(request.Workspace, actor.workspace)}
	if err := validateWorkspaceField(domain.Workspace); err != nil {
		return nil, err
	}
	if err := s.applyPageURLs(domain, request); err != nil {
		return nil, err
	}
	return domain, nil
}

func (s *DomainService) applyPageURLs(domain *store.Domain, request api.Domain) (err error) {
	if domain.HomeUrl, err = s.parsePageURL(bodyField("home_url"), request.HomeURL, domain.HomeUrl, domain.Name); err != nil {
		return err
	}
	domain.GoneUrl, err = s.parsePageURL(bodyField("gone_url"), request.GoneURL, domain.GoneUrl, domain.Name)
	return err
}

// applyChainedHomeURL sets a changed request.HomeURL that this service serves, if it is a link of the domain's workspace that forms no cycle.
func (s *DomainService) applyChainedHomeURL(ctx context.Context, domain *store.Domain, request *api.Domain) error {
	if request.HomeURL == "" || request.HomeURL == domain.HomeUrl {
		return nil
	}
	field := bodyField("home_url")
	target, err := s.targets.parseTargetWith(targetPolicy{allowsOwnURL: true}, field, request.HomeURL)
	if err != nil || !s.targets.isOwnTarget(s.finder, target) {
		return err
	}
	getHomeURL := func(other *store.Domain) (string, error) {
		if other.Name == domain.Name {
			return "", field.invalidf("leads back to the root of %q, which forms a cycle", domain.Name)
		}
		// The replica may lack a home_url that the same import has just set.
		record, err := s.records.getRecord(ctx, metadata.DomainKey(other.Name))
		return record.GetDomain().GetHomeUrl(), err
	}
	checker := chainChecker{s.finder, s.targets, s.finder.store.NewResolver(ctx), getHomeURL, domain.Workspace, field}
	if err := checker.followTargets([]string{target}); err != nil {
		return err
	}
	domain.HomeUrl, request.HomeURL = target, target
	return nil
}

// parsePageURL validates a changed home or gone URL. One under the domain itself could cause a redirect loop.
func (s *DomainService) parsePageURL(field input, text, currentURL, domainName string) (string, error) {
	if text == "" || text == currentURL {
		return text, nil
	}
	target, err := s.targets.parseTarget(field, text)
	if err != nil {
		return "", err
	}
	if parts := link.SplitURL(target); strings.HasPrefix(strings.ToLower(parts.Host+parts.Rest+"/"), strings.ToLower(domainName+"/")) {
		return "", field.invalidf("is under the domain itself, %q", domainName)
	}
	return target, nil
}

// requireUnusedSegment rejects a domain with a path segment whose URLs include the short URL of a link, even a purged one.
func (s *DomainService) requireUnusedSegment(ctx context.Context, name string) error {
	parentDomain, segment, hasSegment := strings.Cut(name, "/")
	if !hasSegment {
		return nil
	}
	if parentDomain == s.base.Host {
		parentDomain = ""
	}
	isInUse, err := s.finder.isCodeInUse(ctx, parentDomain, segment)
	if err != nil {
		return err
	}
	if isInUse {
		return bodyField("domain").errorf(apperror.Conflict, "%q is the address of a link", name).WithCode(api.CodeDomainTaken)
	}
	claim := &store.SegmentClaim{Domain: parentDomain, Segment: segment, IsForDomain: true}
	if s.finder.store.ClaimSegments(ctx, []*store.SegmentClaim{claim}); claim.Err == nil && !claim.IsGranted {
		return bodyField("domain").errorf(apperror.Conflict, "%q would hide the links whose codes start with %q", name, segment+"/").WithCode(api.CodeDomainTaken)
	}
	return claim.Err
}

// ListDomains returns the domains that the actor can view.
func (s *DomainService) ListDomains(ctx context.Context, actor Actor, page ListRequest) (response api.Domains, err error) {
	if err := actor.RequireScope(api.ScopeRead); err != nil {
		return api.Domains{}, err
	}
	response.Domains, response.NextCursor, err = listRecords(ctx, s.records, store.Domains, selectListedWorkspace(actor), page,
		func(record *store.MetadataRecord) api.Domain { return toAPIDomain(record.Domain) })
	return response, err
}

// GetDomain returns a domain that the actor can view.
func (s *DomainService) GetDomain(ctx context.Context, actor Actor, name string) (api.Domain, error) {
	if err := actor.RequireScope(api.ScopeRead); err != nil {
		return api.Domain{}, err
	}
	domain, err := s.findDomain(ctx, actor, name)
	if err != nil {
		return api.Domain{}, err
	}
	return toAPIDomain(domain), nil
}

func (s *DomainService) findDomain(ctx context.Context, actor Actor, text string) (*store.Domain, error) {
	name, err := link.ParseDomain(text)
	if err != nil {
		return nil, newDomainNotFoundError(text)
	}
	record, err := s.records.getRecord(ctx, metadata.DomainKey(name))
	if err != nil {
		return nil, err
	}
	if !isRegisteredDomain(record) || !actor.canViewWorkspace(record.Domain.Workspace) {
		return nil, newDomainNotFoundError(name)
	}
	return record.Domain, nil
}

// UpdateDomain changes a domain's home and gone URLs. mergePatch modifies the current values, once per compare-and-swap attempt.
func (s *DomainService) UpdateDomain(ctx context.Context, actor Actor, name string, mergePatch func(current *api.Domain) error) (api.Domain, error) {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return api.Domain{}, err
	}
	domain, err := s.findDomain(ctx, actor, name)
	if err != nil {
		return api.Domain{}, err
	}
	err = s.records.updateWithinQuota(ctx, metadata.DomainKey(domain.Name), func(record *store.MetadataRecord) (*store.MetadataRecord, error) {
		if !isRegisteredDomain(record) {
			return nil, newDomainNotFoundError(name)
		}
		domain = record.Domain
		merged := toAPIDomain(domain)
		if err := mergePatch(&merged); err != nil {
			return nil, err
		}
		if merged.Domain != domain.Name {
			return nil, bodyField("domain").invalidf("is %.200q, but domain and workspace never change", merged.Domain)
		}
		if merged.Workspace != domain.Workspace {
			return nil, bodyField("workspace").invalidf("is %.100q, but domain and workspace never change", merged.Workspace)
		}
		if err := s.applyChainedHomeURL(ctx, domain, &merged); err != nil {
			return nil, err
		}
		return record, s.applyPageURLs(domain, merged)
	})
	if err != nil {
		return api.Domain{}, err
	}
	return toAPIDomain(domain), nil
}

// RegisterDefaultHost stores the host of the base URL, so that no edge resolves it to a custom domain.
// It takes no Actor, because the process itself calls it at startup.
func (s *DomainService) RegisterDefaultHost(ctx context.Context) error {
	key := store.MetadataKey{Kind: store.DefaultHosts, ID: s.base.Host}
	return s.records.updateRecord(ctx, key, func(*store.MetadataRecord) (*store.MetadataRecord, error) {
		return &store.MetadataRecord{DefaultHost: s.base.Host}, nil
	})
}
