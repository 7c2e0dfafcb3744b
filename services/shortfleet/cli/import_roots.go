package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/link"
)

// maxRootChainLinks is the server's limit on the links that a home_url leads through.
const maxRootChainLinks = 10

// chainedRoot is a home_url that waits for the link that it redirects to.
type chainedRoot struct {
	location           rowLocation
	domainName, target string
}

// importRoot makes the target of root the home_url of a domain that has none.
func (im *importer) importRoot(ctx context.Context, location rowLocation, root *api.NewLink) error {
	domainName, target := root.Domain, root.URL
	if root.Deleted || root.Disabled || !root.StartsAt.IsZero() || !root.ExpiresAt.IsZero() || root.MaxClicks != nil || root.Password+root.PasswordHash != "" {
		return errors.New("the link is the root of a domain, whose home_url cannot be disabled, scheduled, limited or protected by a password")
	}
	if domainName == "" {
		return errors.New("the link is the root of the default domain: start the server with --home-url, or import it into a custom domain")
	}
	domain, err := im.loadDomain(ctx, domainName)
	if err != nil {
		return err
	}
	if index := slices.IndexFunc(im.chainedRoots, func(other chainedRoot) bool { return other.domainName == domainName }); index >= 0 {
		domain.HomeURL = im.chainedRoots[index].target
	}
	normalized, parseErr := link.ParseTarget(target, nil)
	switch {
	case domain.HomeURL != "" && domain.HomeURL != normalized && domain.HomeURL != target:
		return fmt.Errorf("the link is the root of %s, which already has another home_url", link.FormatURL(domainName))
	case domain.HomeURL != "":
		im.counts.Existing++
		return nil
	case parseErr == nil && im.isOwnTarget(target):
		im.chainedRoots = append(im.chainedRoots, chainedRoot{location, domainName, normalized})
		return nil
	}
	updated, err := im.saveHomeURL(ctx, domain, target)
	if err != nil {
		return err
	}
	im.registerDomain(*updated)
	im.counts.MetadataAdded++
	return nil
}

func (im *importer) saveHomeURL(ctx context.Context, domain api.Domain, target string) (updated *api.Domain, err error) {
	if domain.HomeURL = target; im.isDryRun && im.addedDomains[domain.Domain] {
		updated, err = im.metadataClient.AddDomain(ctx, domain)
	} else {
		updated, err = im.metadataClient.EditDomain(ctx, domain.Domain, client.Patch{"home_url": target})
	}
	if err != nil {
		return nil, fmt.Errorf("set the home_url of %s: %w", link.FormatURL(domain.Domain), err)
	}
	return updated, nil
}

// loadDomain reads a domain from the server, unless it has a home_url or this import has added it.
func (im *importer) loadDomain(ctx context.Context, name string) (api.Domain, error) {
	if domain, _ := im.findDomain(name); domain.HomeURL != "" || im.addedDomains[name] {
		return domain, nil
	}
	domain, err := im.Domain(ctx, name)
	if err != nil {
		return api.Domain{}, fmt.Errorf("read the domain %s: %w", link.FormatURL(name), err)
	}
	return *domain, nil
}

// importChainedRoots must be called after the file's links are imported.
func (im *importer) importChainedRoots(ctx context.Context) {
	for _, root := range im.chainedRoots {
		domain, err := im.loadDomain(ctx, root.domainName)
		if err == nil && im.isDryRun {
			err = im.checkChainedRoot(ctx, domain, root.target)
		} else if err == nil {
			_, err = im.saveHomeURL(ctx, domain, root.target)
		}
		if err != nil {
			im.reportFailure(root.location, "", err)
			continue
		}
		domain.HomeURL = root.target
		im.registerDomain(domain)
		im.counts.MetadataAdded++
	}
}

// checkChainedRoot follows target through the links and roots that a dry run has accepted, which the server lacks.
// The server validates the targets at which those end.
func (im *importer) checkChainedRoot(ctx context.Context, domain api.Domain, target string) error {
	for targets, linkCount := []string{target}, 0; len(targets) > 0; targets = targets[1:] {
		names := im.appendOwnTarget(nil, targets[0])
		if names == nil {
			continue
		}
		if linkCount++; linkCount > maxRootChainLinks {
			return fmt.Errorf("home_url leads through more than the limit of %d short links", maxRootChainLinks)
		}
		accepted, err := im.accepted.resolvePath(names[0])
		if err != nil {
			return err
		}
		switch other, _ := im.findDomain(names[0].Domain); {
		case accepted != nil && accepted.Workspace == domain.Workspace:
			targets = append(targets, accepted.URL)
			for _, rule := range accepted.Rules {
				targets = append(targets, rule.URL)
			}
		case names[0].Code == "" && other.Domain != domain.Domain && other.Workspace == domain.Workspace:
			targets = append(targets, other.HomeURL)
		default:
			if _, err := im.saveHomeURL(ctx, domain, targets[0]); err != nil {
				return err
			}
		}
	}
	return nil
}
