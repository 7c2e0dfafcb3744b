package service

import (
	"context"
	"slices"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// Precondition restricts an update to certain versions of a link. The zero value accepts any version.
type Precondition struct {
	IsSet            bool
	ExpectedVersions []int64
	// IsBodyField is set if the one expected version is the version field of an item, and not If-Match.
	IsBodyField bool
}

func (p Precondition) checkVersion(version int64) error {
	switch {
	case !p.IsSet || slices.Contains(p.ExpectedVersions, version):
		return nil
	case p.IsBodyField:
		return parameter("version").errorf(apperror.PreconditionFailed, "is %d, but the link now has version %d", p.ExpectedVersions[0], version)
	}
	return parameter("If-Match").errorf(apperror.PreconditionFailed, `lists the versions %v, but the link's ETag is now "%d"`, p.ExpectedVersions, version)
}

// LinkChanges are the fields that a patch may name. Code, Alias and Domain are accepted only with their current values.
type LinkChanges struct {
	api.Edit
	Code   *string `json:"code"`
	Alias  *string `json:"alias"`
	Domain *string `json:"domain"`
}

// LinkPatch is a merge patch for a link.
type LinkPatch struct {
	// Changes holds the values in the patch, and the zero value for a field that is absent or cleared.
	Changes LinkChanges
	// FieldNames are the API names of the fields that the patch sets or clears.
	FieldNames []string
	// MergeInto overwrites those fields in current. It is called once per compare-and-swap attempt.
	MergeInto func(current *LinkChanges) error
}

// UpdateLinks applies each item's patch to a link of the actor's workspace, and returns the new versions.
// An item fails independently of the others, and the items of one link are applied in order.
func (s *LinkService) UpdateLinks(ctx context.Context, actor Actor, items []LinkItem) ([]LinkResult, error) {
	if err := actor.RequireScope(api.ScopeWrite); err != nil {
		return nil, err
	}
	update := updateRequest{LinkService: s, countrySource: countrySourceCheck{hasCountrySource: s.hasCountrySource}, passwordBatch: s.newPasswordBatch("send the item again")}
	return s.processItems(ctx, actor, items, bulkOperation{returnsLinks: true, modifyChunk: func(items []*LinkItem, links []store.StoredLink) {
		s.replaceLinks(ctx, actor, items, links, func(indexes []int) { update.applyPatches(ctx, items, links, indexes) })
	}}), nil
}

// DeleteLinks replaces links of the actor's workspace with their tombstones. An item fails independently of the others.
func (s *LinkService) DeleteLinks(ctx context.Context, actor Actor, items []LinkItem) ([]LinkResult, error) {
	if err := actor.RequireScope(api.ScopeWrite); err != nil {
		return nil, err
	}
	return s.processItems(ctx, actor, items, bulkOperation{modifyChunk: func(items []*LinkItem, links []store.StoredLink) {
		s.replaceLinks(ctx, actor, items, links, func(indexes []int) {
			for _, index := range indexes {
				links[index].Link = links[index].Link.ToTombstone()
			}
		})
	}}), nil
}

// replaceLinks stores the results of editLinks. Each compare-and-swap attempt checks the ownership and the precondition again.
func (s *LinkService) replaceLinks(ctx context.Context, actor Actor, items []*LinkItem, links []store.StoredLink, editLinks func(indexes []int)) {
	s.store.UpdateLinks(ctx, links, func(indexes []int) {
		editLinks(slices.DeleteFunc(slices.Clone(indexes), func(index int) bool {
			if stored := &links[index]; actor.ownsLink(stored.Link) {
				stored.Err = items[index].Precondition.checkVersion(stored.Link.Version)
			} else {
				stored.Err = newLinkNotFoundError(items[index].Name.Code, actor.workspace)
			}
			return links[index].Err != nil
		}))
	})
}

// updateRequest is the state that the chunks and compare-and-swap attempts of one request share.
type updateRequest struct {
	*LinkService
	countrySource countrySourceCheck
	passwordBatch passwordBatch
}

// applyPatches edits the links at indexes, with one call of the scan hook for the targets that they add.
func (u *updateRequest) applyPatches(ctx context.Context, items []*LinkItem, links []store.StoredLink, indexes []int) {
	addedTargets := make([][]string, len(indexes))
	for i, index := range indexes {
		stored := &links[index]
		previousTargets := stored.Link.ListTargets()
		if stored.Err = u.applyPatch(ctx, stored.Link, items[index].Patch, previousTargets); stored.Err == nil && u.targets.filter.HasScanHook() {
			addedTargets[i] = slices.DeleteFunc(stored.Link.ListTargets(), func(target string) bool { return slices.Contains(previousTargets, target) })
		}
	}
	scan := u.targets.scanTargets(ctx, slices.Concat(addedTargets...))
	for i, index := range indexes {
		stored, patch := &links[index], items[index].Patch
		if len(addedTargets[i]) > 0 {
			stored.Err = scan.selectTargets(addedTargets[i]).checkLink(stored.Link)
		}
		if stored.Err == nil && slices.Contains(patch.FieldNames, "password") {
			stored.Link.PasswordHash, stored.Err = u.passwordBatch.hashPassword(ctx, patch.Changes.Password)
		}
	}
}

// selectTargets returns the result for targets alone, so that a link keeps a current target that was rejected for another link.
func (r scanResult) selectTargets(targets []string) scanResult {
	selected := scanResult{isRejected: map[string]bool{}, err: r.err}
	for _, target := range targets {
		selected.isRejected[target] = r.isRejected[target]
	}
	return selected
}

// applyPatch applies every field but the password.
func (u *updateRequest) applyPatch(ctx context.Context, l *link.Link, patch *LinkPatch, previousTargets []string) error {
	changes := &patch.Changes
	// No block and no validation of the link's other fields may prevent disabling it.
	if len(patch.FieldNames) == 1 && changes.Disabled {
		l.Disabled = true
		return nil
	}
	if err := validateImmutableFields(l, changes); err != nil {
		return err
	}
	merged := LinkChanges{Fields: toAPIFields(l)}
	if changes.ExpiresIn != nil {
		merged.ExpiresAt = time.Time{}
	}
	if err := patch.MergeInto(&merged); err != nil {
		return err
	}
	if err := u.replica.RequireNotBlocked(l); err != nil {
		return err
	}
	parseTarget := u.targets.newUpdateParser(previousTargets...)
	if err := applyFields(l, &merged.Edit, parseTarget, u.clock.Now().Wall); err != nil {
		return err
	}
	return u.applyRules(ctx, l, patch, parseTarget)
}

func validateImmutableFields(l *link.Link, changes *LinkChanges) error {
	for _, field := range []struct {
		name, current string
		requested     *string
	}{{"code", l.Code, changes.Code}, {"alias", l.Code, changes.Alias}, {"domain", l.Domain, changes.Domain}} {
		if field.requested != nil && *field.requested != field.current {
			return bodyField(field.name).invalidf("is %.200q, but code, alias and domain never change; create a new link", *field.requested)
		}
	}
	return nil
}

// applyRules accepts unchanged rules even if it would reject them as new rules.
func (u *updateRequest) applyRules(ctx context.Context, l *link.Link, patch *LinkPatch, parseTarget targetParser) error {
	if !slices.Contains(patch.FieldNames, "rules") {
		return nil
	}
	rules, err := parseRules(patch.Changes.Rules, parseTarget)
	if err != nil {
		return err
	}
	if slices.EqualFunc(rules, l.Rules, (*link.Rule).IsEquivalent) {
		return nil
	}
	if err := validateReachability(rules); err != nil {
		return err
	}
	if err := u.countrySource.validateRules(ctx, rules); err != nil {
		return err
	}
	l.ReplaceRules(rules)
	return nil
}
