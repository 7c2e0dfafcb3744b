package service

import (
	"context"
	"maps"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/security/urlfilter"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// targetParser validates the target in a field, and returns it in the form in which it is stored.
type targetParser func(field input, text string) (string, error)

// targetValidator decides which URLs the service redirects to.
type targetValidator struct {
	replica    *metadata.Replica
	filter     *urlfilter.Filter
	base       *baseURL
	appSchemes []string
}

// targetPolicy lists the targets that are accepted in addition to the usual ones.
type targetPolicy struct{ allowsBlockedHost, allowsOwnURL bool }

// parseTarget rejects a target that is invalid, is blocked or would redirect to this service.
func (v *targetValidator) parseTarget(field input, text string) (string, error) {
	return v.parseTargetWith(targetPolicy{}, field, text)
}

func (v *targetValidator) parseTargetWith(policy targetPolicy, field input, text string) (string, error) {
	target, err := link.ParseTarget(text, v.appSchemes)
	if err != nil {
		return "", field.invalidf("%v", err)
	}
	parts := link.SplitURL(target)
	if !policy.allowsOwnURL {
		// "www." before a custom domain is a valid target: it is often the owner's web site, on another server.
		if domain, _ := v.replica.RouteExactly(parts.Host, extractPath(parts)); v.isOwnURL(parts, domain) {
			return "", field.invalidf("is under one of this service's own domains; its host is %q", parts.Host)
		}
	}
	switch {
	case v.filter.IsBlocklisted(target):
		return "", field.invalidf("is on a blocklist; its host is %q", parts.Host).WithCode(api.CodeTargetBlocked)
	case !policy.allowsBlockedHost && v.replica.IsHostBlocked(parts.Host):
		return "", field.invalidf("has a host that the operator has blocked: %q", parts.Host).WithCode(api.CodeTargetBlocked)
	}
	return target, nil
}

// newUpdateParser returns a parser that accepts currentTargets unchecked, so that blocking a host does not prevent edits of its links.
func (v *targetValidator) newUpdateParser(currentTargets ...string) targetParser {
	return func(field input, text string) (string, error) {
		if text != "" && slices.Contains(currentTargets, text) {
			return text, nil
		}
		return v.parseTarget(field, text)
	}
}

// isOwnURL reports whether this service serves target. domain is the custom domain that target matches, or nil.
func (v *targetValidator) isOwnURL(target link.URLParts, domain *store.Domain) bool {
	isHTTP := target.Scheme == "http" || target.Scheme == "https"
	return isHTTP && (domain != nil && !domain.Retired || target.Host == v.base.Host && target.Port == v.base.Port)
}

// isOwnTarget is isOwnURL for a target that finder routes.
func (v *targetValidator) isOwnTarget(finder *linkFinder, target string) bool {
	parts := link.SplitURL(target)
	domain, _ := finder.routeExactly(parts.Host, extractPath(parts))
	return v.isOwnURL(parts, domain)
}

// scanResult is the result of one call of the scan hook. The zero value accepts every target.
type scanResult struct {
	isRejected map[string]bool
	err        error
}

// scanTargets sends targets to the scan hook, if there is one, in a single call. It modifies targets.
func (v *targetValidator) scanTargets(ctx context.Context, targets []string) scanResult {
	if !v.filter.HasScanHook() || len(targets) == 0 {
		return scanResult{}
	}
	slices.Sort(targets)
	targets = slices.Compact(targets)
	isRejected, err := v.filter.CallScanHook(ctx, targets)
	if err != nil {
		return scanResult{err: err}
	}
	// An update sends only its new targets, and the hook must not reject the others.
	maps.DeleteFunc(isRejected, func(target string, _ bool) bool {
		_, wasSent := slices.BinarySearch(targets, target)
		return !wasSent
	})
	return scanResult{isRejected: isRejected}
}

// checkTarget returns an error if the hook rejected target or failed.
func (r scanResult) checkTarget(field input, target string) error {
	if r.isRejected[target] {
		return field.invalidf("was rejected by the operator's scanner; its host is %q", link.SplitURL(target).Host).WithCode(api.CodeTargetBlocked)
	}
	return r.err
}

// checkLink is checkTarget for the link's own target and those of its rules.
func (r scanResult) checkLink(l *link.Link) error {
	if err := r.checkTarget(bodyField("url"), l.Target); err != nil {
		return err
	}
	for index, rule := range l.Rules {
		if r.isRejected[rule.Target] {
			return r.checkTarget(ruleField(index, "url"), rule.Target)
		}
	}
	return nil
}
