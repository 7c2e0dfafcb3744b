package service

import (
	"context"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// A dry run executes the code of the real request on a store that writes nothing. See store.NewDryRunStore.

// NewDryRun returns services for one request, whose Domains, Overrides and Blocks return their usual results but change nothing.
// It has no other service.
func (s *Services) NewDryRun() *Services {
	domains, overrides, blocks, finder := *s.Domains, *s.Overrides, *s.Blocks, *s.Domains.finder
	dryRunStore := finder.store.NewDryRunStore()
	finder.store, domains.finder = dryRunStore, &finder
	domains.records.store, overrides.records.store, blocks.records.store = dryRunStore, dryRunStore, dryRunStore
	return &Services{Domains: &domains, Overrides: &overrides, Blocks: &blocks}
}

// CheckLinks returns the results that CreateLinks would, and changes nothing. Each row needs a code or an alias.
// It assumes that the actor's workspace has newDomains, and that the block of a row with Blocked exists.
func (s *LinkService) CheckLinks(ctx context.Context, actor Actor, rows []*CreateRow, newDomains []string) (CreateResults, error) {
	if err := actor.RequireScope(api.ScopeCreate); err != nil {
		return CreateResults{}, err
	}
	assumedDomains, err := parseNewDomains(actor, newDomains)
	if err != nil {
		return CreateResults{}, err
	}
	service, finder, dryRunStore := *s, *s.finder, s.finder.store.NewDryRunStore()
	service.finder, service.store, finder.store, finder.assumedDomains = &finder, dryRunStore, dryRunStore, assumedDomains

	r := service.newCreateRequest(actor, rows)
	r.isDryRun = true
	if err := r.createPlan(ctx); err != nil {
		return CreateResults{}, err
	}
	for _, index := range r.listUnwrittenRows() {
		if row := rows[index]; row.Password != "" && !row.Deleted {
			r.pendingLinks[index].Link.PasswordHash = "not computed"
		}
	}
	r.writeLinks(ctx)
	return r.buildResults(ctx)
}

func parseNewDomains(actor Actor, texts []string) (map[string]*store.Domain, error) {
	domains := map[string]*store.Domain{}
	for _, text := range texts {
		if err := actor.RequireScope(api.ScopeAdmin); err != nil {
			return nil, err
		}
		name, err := link.ParseDomain(text)
		if err != nil {
			return nil, parameter("new_domains").wrapInvalid(text, err)
		}
		domains[strings.ToLower(name)] = &store.Domain{Name: name, Workspace: actor.workspace}
	}
	return domains, nil
}
