package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/link"
)

type tagsCommand struct {
	CommonFlags
	List    tagsList    `cmd:"" default:"withargs" help:"List the tags that have an override."`
	Disable tagsDisable `cmd:"" help:"Disable every link that has the tag."`
	Point   tagsPoint   `cmd:"" help:"Redirect every link that has the tag to another target."`
	Lift    tagsLift    `cmd:"" help:"Remove the tag's override."`
}

func newTagView() tableView[api.Tag] {
	return tableView[api.Tag]{"tag overrides", []string{"TAG", "DISABLED", "TARGET"}, func(t *api.Tag) []string {
		return []string{t.Tag, formatIf(t.Disabled, "yes"), t.URL}
	}}
}

type tagsList struct{ ListFlags }

func (c *tagsList) Run(ctx context.Context, env *commandEnv) error {
	if err := env.checkWorkspace(ctx); err != nil {
		return err
	}
	tags, err := client.Collect(env.IterateOverrides(ctx, int(c.Limit)))
	if err != nil {
		return err
	}
	return newTagView().printList(env.printer, tags)
}

// setOverride sets and prints an override. It needs only the write scope, and sends no other request first that could prevent disabling.
func (env *commandEnv) setOverride(ctx context.Context, tag string, override api.Override) error {
	putOverride := env.OverrideExistingTag
	if env.skipsChecks {
		putOverride = env.Override
	}
	stored, err := putOverride(ctx, tag, override)
	if errors.Is(err, client.ErrInvalid) {
		// An unknown workspace is the more specific cause.
		if err := env.checkWorkspace(ctx); err != nil {
			return err
		}
		return fmt.Errorf("override the tag %q: %w", tag, err)
	}
	if err != nil {
		return err
	}
	return newTagView().printItem(env.printer, stored)
}

type tagsDisable struct {
	Tag string `arg:""`
}

func (c *tagsDisable) Run(ctx context.Context, env *commandEnv) error {
	return env.setOverride(ctx, c.Tag, api.Override{Disabled: true})
}

type tagsPoint struct {
	Tag    string `arg:""`
	Target string `arg:""`
	Enable bool   `env:"-" help:"Re-enable the tag's links if the tag is disabled."`
}

func (c *tagsPoint) Run(ctx context.Context, env *commandEnv) error {
	if strings.TrimSpace(c.Target) == "" {
		return errors.New("the target is empty: to remove an override, use `shortfleet tags lift`")
	}
	if !c.Enable {
		if err := c.checkNotDisabled(ctx, env); err != nil {
			return err
		}
	}
	return env.setOverride(ctx, c.Tag, api.Override{URL: c.Target})
}

func (c *tagsPoint) checkNotDisabled(ctx context.Context, env *commandEnv) error {
	tag, err := link.ParseTag(c.Tag)
	if err != nil {
		return fmt.Errorf("the tag %w", err)
	}
	overrides, err := env.Overrides(ctx)
	if err != nil {
		return fmt.Errorf("check whether the tag %q is disabled (--enable skips this check): %w", tag, err)
	}
	if slices.ContainsFunc(overrides, func(override api.Tag) bool { return override.Tag == tag && override.Disabled }) {
		return fmt.Errorf("the tag %q is disabled: use --enable to re-enable its links with the new target", tag)
	}
	return nil
}

type tagsLift struct {
	Tag string `arg:""`
}

func (c *tagsLift) Run(ctx context.Context, env *commandEnv) error {
	if err := env.checkWorkspace(ctx); err != nil {
		return err
	}
	return env.confirmSuccess(env.LiftOverride(ctx, c.Tag), "Lifted the override on %s.", c.Tag)
}
