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

// maxEditAttempts bounds the read-modify-write attempts of an edit of tags that conflicts with other edits.
const maxEditAttempts = 10

func (c *linksEdit) replacesTags() bool { return len(c.Tag) > 0 || slices.Contains(c.Clear, "tags") }

// sendPatch applies patch. New tags depend on the stored ones, so they are sent with the version that was read as If-Match.
func (c *linksEdit) sendPatch(ctx context.Context, env *commandEnv, name client.Name, patch client.Patch) (*api.Link, error) {
	if _, changesTags := patch["tags"]; !changesTags {
		return env.Edit(ctx, name, c.IfVersion, patch)
	}
	for attempt := 1; ; attempt++ {
		stored, err := env.Link(ctx, name)
		if err != nil {
			return nil, fmt.Errorf("read the link's tags: %w", err)
		}
		if c.IfVersion != 0 && c.IfVersion != stored.Version {
			return nil, fmt.Errorf("the link has version %d, but --if-version is %d (412)", stored.Version, c.IfVersion)
		}
		if c.replacesTags() {
			err = c.checkDroppedTags(ctx, env, stored.Tags)
		} else {
			patch["tags"], err = c.mergeTags(stored.Tags, env.skipsChecks)
		}
		if err != nil {
			return nil, err
		}
		edited, err := env.Edit(ctx, name, stored.Version, patch)
		if !errors.Is(err, client.ErrStale) || attempt == maxEditAttempts {
			return edited, err
		}
	}
}

// checkDroppedTags returns an error if replacing storedTags with --tag would release the link from an override.
func (c *linksEdit) checkDroppedTags(ctx context.Context, env *commandEnv, storedTags []string) error {
	keptTags, err := parseTags("--tag", c.Tag)
	if err != nil {
		return err
	}
	overrides, err := env.Overrides(ctx)
	if err != nil {
		return err
	}
	return checkKeptOverrides(overrides, storedTags, keptTags)
}

func checkKeptOverrides(overrides []api.Tag, storedTags, keptTags []string) error {
	for _, tag := range storedTags {
		if !slices.Contains(keptTags, tag) && slices.ContainsFunc(overrides, func(override api.Tag) bool { return override.Tag == tag }) {
			return fmt.Errorf("the edit would drop the tag %q, whose override applies to this link: use --add-tag to keep it, or --remove-tag to drop it", tag)
		}
	}
	return nil
}

// mergeTags returns storedTags with --remove-tag and --add-tag applied.
func (c *linksEdit) mergeTags(storedTags []string, allowsMissingTags bool) ([]string, error) {
	addedTags, err := parseTags("--add-tag", c.AddTag)
	if err != nil {
		return nil, err
	}
	removedTags, err := parseTags("--remove-tag", c.RemoveTag)
	if err != nil {
		return nil, err
	}
	for _, tag := range removedTags {
		if slices.Contains(addedTags, tag) {
			return nil, fmt.Errorf("the tag %q is passed to both --add-tag and --remove-tag", tag)
		}
		if !slices.Contains(storedTags, tag) && !allowsMissingTags {
			return nil, fmt.Errorf("--remove-tag %q is not one of the link's tags %q", tag, storedTags)
		}
	}
	tags := slices.DeleteFunc(slices.Clone(storedTags), func(tag string) bool { return slices.Contains(removedTags, tag) })
	for _, tag := range addedTags {
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags, nil
}

// parseTags normalizes the values of flag as the server does, so that they can be compared with stored tags.
func parseTags(flag string, values []string) ([]string, error) {
	tags := make([]string, len(values))
	for i, value := range values {
		tag, err := link.ParseTag(value)
		if err != nil {
			return nil, fmt.Errorf("%s %q %w", flag, value, err)
		}
		tags[i] = tag
	}
	return tags, nil
}
