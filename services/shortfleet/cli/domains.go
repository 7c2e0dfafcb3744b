package cli

import (
	"context"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/link"
)

type domainsCommand struct {
	CommonFlags
	List   domainsList   `cmd:"" default:"withargs" help:"List the domains."`
	Add    domainsAdd    `cmd:"" help:"Assign a domain to --workspace."`
	Edit   domainsEdit   `cmd:"" help:"Change a domain's home URL or gone URL."`
	Remove domainsRemove `cmd:"" help:"Remove a domain that has no links."`
}

func newDomainView() tableView[api.Domain] {
	return tableView[api.Domain]{"custom domains", []string{"DOMAIN", "WORKSPACE", "HOME URL", "GONE URL"}, func(d *api.Domain) []string {
		return []string{d.Domain, d.Workspace, d.HomeURL, d.GoneURL}
	}}
}

// listDomains returns the domains that the API key may read, or only those of --workspace.
func (env *commandEnv) listDomains(ctx context.Context) ([]api.Domain, error) {
	return env.listFirstDomains(ctx, 0)
}

// listFirstDomains is listDomains for at most limit domains, or all if it is 0.
func (env *commandEnv) listFirstDomains(ctx context.Context, limit int) ([]api.Domain, error) {
	domains, err := client.Collect(env.IterateDomains(ctx, limit))
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(domains, func(d api.Domain) bool { return env.excludesWorkspace(d.Workspace) }), nil
}

type domainsList struct{ ListFlags }

func (c *domainsList) Run(ctx context.Context, env *commandEnv) error {
	if err := env.checkWorkspace(ctx); err != nil {
		return err
	}
	domains, err := env.listFirstDomains(ctx, int(c.Limit))
	if err != nil {
		return err
	}
	return newDomainView().printList(env.printer, domains)
}

// DomainFlags holds the arguments that domains add and domains edit share.
type DomainFlags struct {
	Domain string `arg:"" help:"A host with an optional first path segment, such as go.example.com or example.in/SENDER."`
	// SHORTFLEET_HOME_URL and SHORTFLEET_GONE_URL configure a server, and may be set in the same shell.
	HomeURL string `env:"SHORTFLEET_DOMAIN_HOME_URL" placeholder:"URL" help:"The redirect target for requests without a code."`
	GoneURL string `env:"SHORTFLEET_DOMAIN_GONE_URL" placeholder:"URL" help:"The redirect target for inactive links."`
}

type domainsAdd struct{ DomainFlags }

func (c *domainsAdd) Run(ctx context.Context, env *commandEnv) error {
	domain, err := env.AddDomain(ctx, api.Domain{Domain: c.Domain, Workspace: env.workspace, HomeURL: c.HomeURL, GoneURL: c.GoneURL})
	if err != nil {
		return err
	}
	return newDomainView().printItem(env.printer, domain)
}

type domainsEdit struct {
	DomainFlags
	Clear []string `env:"-" placeholder:"FIELD" enum:"home_url,gone_url" help:"Fields to remove: ${enum}."`
}

func (c *domainsEdit) Run(ctx context.Context, env *commandEnv) error {
	patch := client.Patch{}
	for field, value := range map[string]string{"home_url": c.HomeURL, "gone_url": c.GoneURL} {
		if value != "" {
			patch[field] = value
		}
	}
	patch, err := addClearedFields(patch, c.Clear)
	if err != nil {
		return err
	}
	domain, err := env.EditDomain(ctx, c.Domain, patch)
	if err != nil {
		return err
	}
	return newDomainView().printItem(env.printer, domain)
}

type domainsRemove struct {
	Domain string `arg:""`
}

func (c *domainsRemove) Run(ctx context.Context, env *commandEnv) error {
	return env.confirmSuccess(env.RemoveDomain(ctx, c.Domain), "Removed %s.", link.FormatURL(c.Domain))
}
