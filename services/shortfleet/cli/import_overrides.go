package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

var (
	// errPolicyNotApplied aborts an import: later links would lack their restrictions, and a second run does not change existing links.
	errPolicyNotApplied   = errors.New("cannot apply the file's overrides and blocks")
	errOverrideConflict   = errors.New("an existing override on one of the link's tags would redirect it to another target: lift that override first")
	errExistingLinkActive = errors.New("the link is stopped in the file, but already exists and is active: disable it, or its tag")
)

// loadOverrides returns the stored overrides of workspace in the order in which they were set, and caches them.
// It returns none if the API key lacks the read scope.
func (im *importer) loadOverrides(ctx context.Context, workspace string) ([]api.Tag, error) {
	overrides, isCached := im.storedOverrides[workspace]
	if isCached {
		return overrides, nil
	}
	overrides, err := im.In(workspace).Overrides(ctx)
	if err != nil && !errors.Is(err, client.ErrForbidden) {
		return nil, fmt.Errorf("%w: %w", errPolicyNotApplied, err)
	}
	im.storedOverrides[workspace] = overrides
	return overrides, nil
}

// importOverride stores override only if it would apply to no link outside the file.
// Otherwise applyPolicy writes its effect into the file's links.
func (im *importer) importOverride(ctx context.Context, override linkfile.Override) error {
	workspace, tag := im.selectWorkspace(override.Workspace), override.Tag
	im.fileOverrides[override.Workspace] = append(im.fileOverrides[override.Workspace], tag)
	stored, err := im.loadOverrides(ctx, workspace)
	if err != nil || slices.Contains(stored, tag) {
		return err
	}
	if slices.ContainsFunc(stored, func(other api.Tag) bool { return other.Tag == tag.Tag }) {
		return fmt.Errorf("the tag %q already has another override, which is kept", tag.Tag)
	}
	// Other links can have the tag if the import merges workspaces, or if the destination already uses it.
	isTagShared := workspace != override.Workspace
	for _, err = range im.In(workspace).Links(ctx, client.Listing{Tag: tag.Tag, Limit: 1}) {
		isTagShared = true
	}
	if !isTagShared {
		_, err = im.metadataClient.In(workspace).Override(ctx, tag.Tag, tag.Override)
	}
	switch {
	case errors.Is(err, client.ErrInvalid):
		return fmt.Errorf("override the tag %q: %w", tag.Tag, err)
	case err != nil && !errors.Is(err, client.ErrForbidden):
		return fmt.Errorf("%w: %w", errPolicyNotApplied, err)
	case err != nil || isTagShared:
		im.printMessage("The override on the tag %q is not stored. Its effect is written into the imported links instead.", tag.Tag)
	default:
		im.storedOverrides[workspace] = append(stored, tag)
		im.counts.MetadataAdded++
	}
	return nil
}

// combineOverrides returns the effect of overrides on a link with tags: Disabled if any has it, and the URL that was set last.
func combineOverrides(overrides []api.Tag, tags []string) (combined api.Override) {
	for _, override := range overrides {
		if slices.Contains(tags, override.Tag) {
			combined = api.Override{Disabled: combined.Disabled || override.Disabled, URL: cmp.Or(override.URL, combined.URL)}
		}
	}
	return combined
}

// applyPolicy changes record.Link so that it behaves in the destination as it did under the file's blocks and overrides,
// or sets record.Err. It reports whether that required disabling the link.
func (im *importer) applyPolicy(ctx context.Context, record *linkfile.Record, workspace string) (isDisabled bool, err error) {
	l := &record.Link
	l.Blocked = record.IsBlocked && im.blocks != nil
	if isDisabled = record.IsBlocked && !l.Blocked && !l.Disabled && !l.Deleted; isDisabled {
		im.disabledBlockedCount++
	}
	if len(l.Tags) > 0 {
		overrides, err := im.loadOverrides(ctx, workspace)
		if err != nil {
			return false, err
		}
		exported, stored := combineOverrides(im.fileOverrides[record.Workspace], l.Tags), combineOverrides(overrides, l.Tags)
		// record.Override covers an override that was set during the export, or whose line is missing.
		exported = api.Override{Disabled: exported.Disabled || record.Override.Disabled, URL: cmp.Or(record.Override.URL, exported.URL)}
		switch {
		case exported.URL == stored.URL && exported.URL != "" && !l.Blocked && im.hasBlockedTarget(l):
			// No visitor gets the link's own target while the override exists, but the server rejects it unless Blocked is set.
			l.Blocked = true
		case exported.URL == stored.URL:
		case stored.URL != "":
			record.Err = errOverrideConflict
		default:
			l.URL, l.Rules = exported.URL, nil
		}
		isDisabled = isDisabled || exported.Disabled && !stored.Disabled
	}
	l.Disabled = l.Disabled || isDisabled
	return isDisabled, nil
}
