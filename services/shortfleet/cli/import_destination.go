package cli

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
	"github.com/shortfleet/shortfleet/pkg/link"
)

// maxReportedOrigins bounds destination.reportedOrigins, and so the number of messages about unknown domains.
const maxReportedOrigins = 10

// destination selects the workspace and the domain of each imported record.
type destination struct {
	// defaultWorkspace receives the records that name no workspace, or all of them unless keepsWorkspaces is set.
	defaultWorkspace string
	keepsWorkspaces  bool
	// forcedDomain, if not nil, is the domain of every link. It points to "" for the default domain.
	forcedDomain *string
	// domains holds the custom domains that links may use, by lowercase name.
	domains map[string]api.Domain
	// reportedOrigins holds the origins that need no further message.
	reportedOrigins map[string]bool
	// defaultHost is the host of the base URL.
	defaultHost string
	// baseURL is the prefix of the default domain's short URLs.
	baseURL string
	// lastHost caches normalizeHost, because the rows of a file usually have one host.
	lastHost struct{ input, name string }
}

// loadDestination reads the session and the domains from the server. domainFlag is the value of --domain.
func loadDestination(ctx context.Context, env *commandEnv, domainFlag string) (*destination, error) {
	session, err := env.Session(ctx)
	if err != nil {
		return nil, err
	}
	defaultDomain := getDefaultDomain(session)
	d := &destination{
		defaultWorkspace: session.Workspace, keepsWorkspaces: isAdmin(session) && env.workspace == "", domains: map[string]api.Domain{},
		reportedOrigins: map[string]bool{"": true, "default": true}, defaultHost: link.SplitURL(session.BaseURL).Host,
		baseURL: strings.TrimRight(session.BaseURL, "/"),
	}
	for _, name := range session.Domains {
		d.registerDomain(api.Domain{Domain: name, Workspace: session.Workspace})
	}
	if d.keepsWorkspaces {
		domains, err := env.Domains(ctx)
		if err != nil {
			return nil, err
		}
		for _, domain := range domains {
			d.registerDomain(domain)
		}
	}
	if domainFlag == "" {
		return d, nil
	}
	d.forcedDomain = new("")
	if domainFlag != "default" && domainFlag != defaultDomain {
		name, _ := link.ParseDomain(removePort(domainFlag))
		domain, isKnown := d.findDomain(name)
		if !isKnown {
			return nil, fmt.Errorf("--domain %q is not a domain that this API key can use: add it first, with `shortfleet domains add`", domainFlag)
		}
		d.forcedDomain, d.defaultWorkspace, d.keepsWorkspaces = &domain.Domain, domain.Workspace, false
	}
	return d, nil
}

func (d *destination) registerDomain(domain api.Domain) {
	d.domains[strings.ToLower(domain.Domain)] = domain
}

func (d *destination) findDomain(name string) (api.Domain, bool) {
	domain, isKnown := d.domains[strings.ToLower(name)]
	return domain, isKnown
}

// normalizeHost returns host in the form of a stored domain: without a port, and in ASCII.
func (d *destination) normalizeHost(host string) string {
	if host != d.lastHost.input {
		name, _ := link.ParseHost(removePort(host))
		d.lastHost.input, d.lastHost.name = host, cmp.Or(name, host)
	}
	return d.lastHost.name
}

// routePath returns the custom domain that serves a path on a normalized host, as an edge selects it, and the rest of that path.
func (d *destination) routePath(host, path string) (domain api.Domain, remainingPath string, isKnown bool) {
	if len(d.domains) == 0 || host == "" {
		return api.Domain{}, path, false
	}
	segment, afterSegment, _ := strings.Cut(path, "/")
	if domain, isKnown = d.findDomain(host + "/" + segment); isKnown {
		return domain, afterSegment, true
	}
	domain, isKnown = d.findDomain(host)
	return domain, path, isKnown
}

func (d *destination) selectWorkspace(fileWorkspace string) string {
	if d.keepsWorkspaces && fileWorkspace != "" {
		return fileWorkspace
	}
	return d.defaultWorkspace
}

// canImportBlocks reports whether links keep the workspaces and short URLs by which blocks identify them.
func (d *destination) canImportBlocks() bool { return d.keepsWorkspaces && d.forcedDomain == nil }

// routeRecord sets the domain and the code of record.Link, so that its original short URL keeps resolving, and returns its workspace.
// The code is empty for the root of a domain.
func (d *destination) routeRecord(p *printer, record *linkfile.Record) (workspace string) {
	l := &record.Link
	if record.MayBeRoot {
		host := d.normalizeHost(strings.ToLower(l.Code))
		if _, _, isKnown := d.routeOrigin(host, ""); isKnown || host == d.defaultHost || strings.EqualFold(record.Origin, l.Code) {
			record.Origin, l.Code = host, ""
		}
	}
	host, basePath, _ := strings.Cut(record.Origin, "/")
	host, path := d.normalizeHost(host), l.Code
	if basePath != "" {
		path = strings.TrimSuffix(basePath+"/"+path, "/")
	}
	workspace = d.selectWorkspace(record.Workspace)
	if d.forcedDomain != nil {
		l.Domain = *d.forcedDomain
		_, domainSegment, hasSegment := strings.Cut(l.Domain, "/")
		if segment, afterSegment, _ := strings.Cut(path, "/"); hasSegment && host != "" && strings.EqualFold(segment, domainSegment) {
			path = afterSegment
		}
	} else if domain, remainingPath, isKnown := d.routeOrigin(host, path); isKnown {
		l.Domain, path, workspace = domain.Domain, remainingPath, domain.Workspace
	} else if host != d.defaultHost && !d.reportedOrigins[host] && len(d.reportedOrigins) < maxReportedOrigins {
		d.reportedOrigins[host] = true
		p.printMessage("%s is not a custom domain on this server, so its links use the default domain.", truncateText(host))
	}
	if l.Code = path; l.Alias != "" {
		l.Alias = path
	}
	return workspace
}

// routeOrigin is routePath for a visitor's request, in which "www." before a custom domain resolves to that domain.
func (d *destination) routeOrigin(host, path string) (domain api.Domain, remainingPath string, isKnown bool) {
	domain, remainingPath, isKnown = d.routePath(host, path)
	if parentHost, hasPrefix := strings.CutPrefix(host, "www."); hasPrefix && !isKnown && host != d.defaultHost {
		return d.routePath(parentHost, path)
	}
	return domain, remainingPath, isKnown
}

// listOwnTargets returns the domain and the raw path of each target of l that is on this server.
func (d *destination) listOwnTargets(l *api.NewLink) []client.Name {
	names := d.appendOwnTarget(nil, l.URL)
	for _, rule := range l.Rules {
		names = d.appendOwnTarget(names, rule.URL)
	}
	return names
}

func (d *destination) isOwnTarget(target string) bool { return d.appendOwnTarget(nil, target) != nil }

func (d *destination) appendOwnTarget(names []client.Name, text string) []client.Name {
	// The server reports an invalid target.
	target, _ := link.ParseTarget(text, nil)
	parts := link.SplitURL(target)
	path := strings.TrimPrefix(parts.Rest, "/")
	if end := strings.IndexAny(path, "?#"); end >= 0 {
		path = path[:end]
	}
	if domain, path, isKnown := d.routePath(parts.Host, path); isKnown || parts.Host == d.defaultHost {
		return append(names, client.Name{Domain: domain.Domain, Code: path})
	}
	return names
}
