package service

import (
	"context"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// The second limit is higher, so that reaching the first does not prevent disabling a tag. The replica also limits a workspace's bytes.
const (
	maxOverrides          = 1000
	maxDisablingOverrides = 10_000
)

const tagSearchTimeout = 2 * time.Second

// OverrideService manages tag overrides, which disable or retarget every link with a tag.
type OverrideService struct {
	listings linkListingStore
	records  metadataRecords
	replica  *metadata.Replica
	targets  *targetValidator
	clock    *clock.Clock
}

func toAPITag(override *store.Override) api.Tag {
	return api.Tag{Tag: override.Tag, Disabled: override.Disabled, URL: override.Target}
}

// ListOverrides returns the workspace's overrides in the order in which they were set.
// The last one takes precedence, so an import preserves the precedence by setting them in this order.
func (s *OverrideService) ListOverrides(ctx context.Context, actor Actor, page ListRequest) (response api.Tags, err error) {
	if err := actor.RequireScope(api.ScopeRead); err != nil {
		return api.Tags{}, err
	}
	response.Tags, response.NextCursor, err = listRecords(ctx, s.records, store.Overrides, actor.workspace, page,
		func(record *store.MetadataRecord) api.Tag { return toAPITag(record.Override) })
	return response, err
}

// SetOverride replaces a tag's override, or removes it if request is the zero value. If requiresLinks is set, some link must have the tag.
func (s *OverrideService) SetOverride(ctx context.Context, actor Actor, tag string, request api.Override, requiresLinks bool) (api.Tag, error) {
	if err := actor.RequireScope(api.ScopeWrite); err != nil {
		return api.Tag{}, err
	}
	tag, err := parseTagParameter(tag)
	if err != nil {
		return api.Tag{}, err
	}
	hasLinks := s.tagHasLinks(ctx, actor.workspace, tag)
	if requiresLinks && !hasLinks {
		return api.Tag{}, parameter("tag").invalidf("%q has no links in workspace %q; names are case-sensitive", tag, actor.workspace).WithCode(api.CodeTagHasNoLinks)
	}
	override := &store.Override{Workspace: actor.workspace, Tag: tag, Disabled: request.Disabled}
	if request.URL != "" {
		if override.Target, err = s.resolveTarget(ctx, metadata.OverrideKey(actor.workspace, tag), request.URL); err != nil {
			return api.Tag{}, err
		}
	}
	if err := s.saveOverride(ctx, override); err != nil {
		return api.Tag{}, err
	}
	response := toAPITag(override)
	response.HasLinks = &hasLinks
	return response, nil
}

// tagHasLinks returns true if the search fails or reaches its work limit, because that must not prevent disabling the links.
func (s *OverrideService) tagHasLinks(ctx context.Context, workspace, tag string) bool {
	ctx, cancel := context.WithTimeout(ctx, tagSearchTimeout)
	defer cancel()
	links, nextCursor, err := s.listings.ListLinks(ctx, store.Listing{Workspace: workspace, Tag: tag}, "", 1)
	return len(links) > 0 || nextCursor != "" || err != nil
}

// resolveTarget returns text in its stored form. An unchanged target is not validated again, so that a block
// or a failing scan hook cannot prevent disabling the tag.
func (s *OverrideService) resolveTarget(ctx context.Context, key store.MetadataKey, text string) (string, error) {
	current, err := s.records.getRecord(ctx, key)
	if err != nil || current.GetOverride().GetTarget() == text {
		return text, err
	}
	target, err := s.targets.parseTarget(bodyField("url"), text)
	if err != nil {
		return "", err
	}
	return target, s.targets.scanTargets(ctx, []string{target}).checkTarget(bodyField("url"), target)
}

// saveOverride stores override, or deletes the tag's override if it has no effect.
func (s *OverrideService) saveOverride(ctx context.Context, override *store.Override) error {
	record := &store.MetadataRecord{Override: override}
	return s.records.updateWithinQuota(ctx, metadata.OverrideKey(override.Workspace, override.Tag), func(current *store.MetadataRecord) (*store.MetadataRecord, error) {
		if record.IsDeletionMarker() {
			return nil, nil
		}
		latestSetAt, err := s.getLatestSetAt(ctx, override)
		if err != nil {
			return nil, err
		}
		// Setting the same target again is a change if that gives it precedence over a later override.
		if old := current.GetOverride(); old.GetDisabled() == override.Disabled && old.GetTarget() == override.Target && old.GetSetAt() >= latestSetAt {
			return current, nil
		}
		if err := s.checkOverrideCount(current, override); err != nil {
			return nil, err
		}
		override.SetAt = max(int64(s.clock.Now().Wall), latestSetAt+1)
		return record, nil
	})
}

// getLatestSetAt returns the time that override must exceed to take precedence, regardless of clock skew. It is 0 if override has no target.
func (s *OverrideService) getLatestSetAt(ctx context.Context, override *store.Override) (int64, error) {
	if override.Target == "" {
		return 0, nil
	}
	// The replica may lack another writer's latest override, and an earlier release did not store the time.
	storedTime, err := s.records.store.GetOverrideTime(ctx, override.Workspace)
	return max(storedTime, s.replica.GetLatestOverrideTime(override.Workspace)), err
}

func (s *OverrideService) checkOverrideCount(current *store.MetadataRecord, override *store.Override) error {
	limit, otherCount := maxOverrides, s.replica.CountOverrides(override.Workspace)
	if override.Disabled {
		limit = maxDisablingOverrides
	}
	if current != nil && !current.IsDeletionMarker() {
		otherCount--
	}
	if otherCount >= limit {
		return apperror.Invalid.Errorf("workspace %q is at its limit of %d overrides", override.Workspace, limit).WithCode(api.CodeQuotaExceeded)
	}
	return nil
}

// DeleteOverride removes a tag's override.
func (s *OverrideService) DeleteOverride(ctx context.Context, actor Actor, tag string) error {
	if err := actor.RequireScope(api.ScopeWrite); err != nil {
		return err
	}
	tag, err := parseTagParameter(tag)
	if err != nil {
		return err
	}
	return s.records.deleteRecord(ctx, metadata.OverrideKey(actor.workspace, tag), parameter("tag").errorf(apperror.NotFound, "%q has no override", tag))
}
