package cli

import (
	"context"
	"fmt"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/link"
)

// LinkArgument identifies one link.
type LinkArgument struct {
	Link   string `arg:"" help:"A code or a short URL."`
	Domain string `help:"The code's domain, if not the default."`
}

// resolveName returns the domain and the code of the link. It rejects a short URL on an unknown host,
// so that a command meant for another service's link cannot change a link with the same code.
func (a LinkArgument) resolveName(ctx context.Context, env *commandEnv) (client.Name, error) {
	if err := env.checkWorkspace(ctx); err != nil {
		return client.Name{}, err
	}
	if !strings.Contains(a.Link, "/") && a.Link != "" {
		return client.Name{Domain: a.Domain, Code: a.Link}, nil
	}
	host, path := link.SplitShortURL(a.Link)
	if path == "" {
		return client.Name{}, fmt.Errorf("%q has no code", a.Link)
	}
	session, err := env.Session(ctx)
	if err != nil {
		return client.Name{}, err
	}
	if segment, code, hasSegment := strings.Cut(path, "/"); hasSegment {
		if domain, _ := findWorkspaceDomain(session, host+"/"+segment); domain != "" {
			return client.Name{Domain: domain, Code: code}, nil
		}
	}
	if domain, isKnown := findWorkspaceDomain(session, host); isKnown {
		return client.Name{Domain: domain, Code: path}, nil
	}
	// A code such as v1.2/intro can be told from a short URL only by --domain.
	if !strings.Contains(a.Link, ":/") && (a.Domain != "" || !strings.ContainsAny(host, ".:")) {
		return client.Name{Domain: a.Domain, Code: a.Link}, nil
	}
	return client.Name{}, fmt.Errorf("%q is neither the default domain nor a domain of the workspace %s: specify only the code, or another --workspace",
		link.FormatURL(host), session.Workspace)
}
