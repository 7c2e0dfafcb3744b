package service

import (
	"cmp"
	"context"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// getCodeField returns the field that has the code of a named link.
func getCodeField(l *link.Link) input {
	if l.Kind == link.Kind_KIND_ALIAS {
		return bodyField("alias")
	}
	return bodyField("code")
}

func newSegmentTakenError(l *link.Link) error {
	errorCode := api.CodeCodeTaken
	if l.Kind == link.Kind_KIND_ALIAS {
		errorCode = api.CodeAliasTaken
	}
	segment, _, _ := strings.Cut(l.Code, "/")
	return getCodeField(l).errorf(apperror.Conflict, "%q is taken by a domain's path segment, %q", l.Code, segment).WithCode(errorCode)
}

// requireFreePath rejects a named link whose short URL belongs to a route, or to a domain with a path segment.
func (r *createRequest) requireFreePath(l *link.Link, row *CreateRow) error {
	if err := l.ValidateRoute(); err != nil {
		return getCodeField(l).wrapInvalid(l.Code, err)
	}
	// Workspaces share the default domain, where "docs/intro" would look like a part of another workspace's "docs".
	// Only an admin can import there.
	if l.Domain == "" && !row.isImport() && strings.Contains(l.Code, "/") {
		return getCodeField(l).invalidf("%q has a slash, which needs one of the workspace's own domains", l.Code)
	}
	if strings.Contains(l.Domain, "/") || !r.replica.HasDomains() && len(r.finder.assumedDomains) == 0 {
		return nil
	}
	if domain, _ := r.finder.routeExactly(cmp.Or(l.Domain, r.base.Host), l.Code); strings.Contains(domain.GetName(), "/") {
		return newSegmentTakenError(l)
	}
	return nil
}

// claimSegments claims the first segment of each code that has several, so that no domain can take it.
// It rejects the rows whose segment a concurrent request has claimed for a domain.
func (r *createRequest) claimSegments(ctx context.Context) {
	var claims []*store.SegmentClaim
	claimByKey, claimByRow := map[string]*store.SegmentClaim{}, map[int]*store.SegmentClaim{}
	for index := range r.pendingLinks {
		pending := &r.pendingLinks[index]
		segment, _, hasSlash := strings.Cut(pending.Link.GetCode(), "/")
		if !hasSlash || pending.Err != nil || strings.Contains(pending.Link.Domain, "/") {
			continue
		}
		key := store.NameClaimKey(pending.Link.Domain, segment)
		if claimByKey[key] == nil {
			claimByKey[key] = &store.SegmentClaim{Domain: pending.Link.Domain, Segment: segment}
			claims = append(claims, claimByKey[key])
		}
		claimByRow[index] = claimByKey[key]
	}
	r.finder.store.ClaimSegments(ctx, claims)
	for index, claim := range claimByRow {
		pending := &r.pendingLinks[index]
		if pending.Err = claim.Err; claim.Err == nil && !claim.IsGranted {
			pending.Err = newSegmentTakenError(pending.Link)
		}
	}
}
