package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/client"
)

var errNothingToChange = errors.New("nothing to change: --help lists the fields")

type linksCommand struct {
	CommonFlags
	List    linksList    `cmd:"" default:"withargs" help:"List links, newest first."`
	Show    linksShow    `cmd:"" help:"Show one link in full."`
	Edit    linksEdit    `cmd:"" help:"Change a link, or each link of a file. Its code and domain never change."`
	Delete  linksDelete  `cmd:"" help:"Delete a link, or each link of a file, and purge its target, title and ref."`
	Inspect linksInspect `cmd:"" help:"Show the workspace of a short URL, and the key that created it. Requires an admin key."`
	QR      linksQR      `cmd:"" name:"qr" help:"Save a link's QR code."`
}

type linksList struct {
	Tag   string `env:"-" help:"Only the links that have this tag."`
	Limit int    `default:"50" help:"The maximum number of links to show, or 0 for all."`
	ClickedFlags
}

func (c *linksList) Run(ctx context.Context, env *commandEnv) error {
	if err := env.checkWorkspace(ctx); err != nil {
		return err
	}
	count, err := newLinkView().printStream(env.printer, env.Links(ctx, c.buildListing(c.Tag, c.Limit)))
	if err == nil && c.Limit > 0 && count == c.Limit {
		env.printMessage("Stopped at the newest %d. --limit 0 shows all.", count)
	}
	return err
}

type linksShow struct{ LinkArgument }

func (c *linksShow) Run(ctx context.Context, env *commandEnv) error {
	name, err := c.resolveName(ctx, env)
	if err != nil {
		return err
	}
	link, err := env.Link(ctx, name, client.Clicks)
	if err != nil {
		return err
	}
	return env.printResult(link, formatDetails(describeLink(link)))
}

type linksEdit struct {
	LinkSelection
	Target *string `env:"-" group:"Link" placeholder:"URL" help:"A new target."`
	LinkFlags
	AddTag    []string `env:"-" group:"Link" sep:"none" placeholder:"TAG" help:"A tag to add to the link's other tags."`
	RemoveTag []string `env:"-" group:"Link" sep:"none" placeholder:"TAG" help:"A tag to remove, even if it has an override."`
	Disable   bool     `env:"-" group:"Link" xor:"state" help:"Disable the link."`
	Enable    bool     `env:"-" group:"Link" xor:"state" help:"Undo --disable."`
	ClearFlag
	IfVersion  int64    `env:"-" placeholder:"N" help:"Change nothing unless the link still has this version."`
	ClearEmpty []string `env:"-" group:"File" placeholder:"FIELD" enum:"title,tags,ref,starts_at,expires_at,redirect,cache_seconds,forward_query,max_clicks,rules" help:"Fields to remove from each link whose cell for them is empty. By default, an empty cell changes nothing."`
	FileFlags
}

func (c *linksEdit) Run(ctx context.Context, env *commandEnv) error {
	if err := c.validateSelection(); err != nil {
		return err
	}
	if c.File != "" {
		return c.editFromFile(ctx, env)
	}
	if len(c.ClearEmpty) > 0 {
		return errors.New("--clear-empty requires --file: for one link, use --clear")
	}
	patch, err := c.buildPatch()
	if err != nil {
		return err
	}
	name, err := c.resolveName(ctx, env)
	if err != nil {
		return err
	}
	link, err := c.sendPatch(ctx, env, name, patch)
	if err != nil {
		return err
	}
	return env.printResult(link, formatDetails(describeLink(link)))
}

func (c *linksEdit) buildPatch() (client.Patch, error) {
	edit, err := c.buildEdit(c.DateOrder)
	if err != nil {
		return nil, err
	}
	if edit.URL, err = readNonEmptyFlag("--target", c.Target); err != nil {
		return nil, err
	}
	edit.Disabled = c.Disable
	// The JSON of edit omits every unset field except url, so the patch is derived from it.
	var patch client.Patch
	if err := convertJSON(&patch, edit); err != nil {
		return nil, err
	}
	if c.Target == nil {
		delete(patch, "url")
	}
	if c.Enable {
		patch["disabled"] = false
	}
	if len(c.AddTag)+len(c.RemoveTag) > 0 {
		if c.replacesTags() {
			return nil, errors.New("--add-tag and --remove-tag cannot be combined with --tag or --clear tags")
		}
		// sendPatch computes the value from the stored link.
		patch["tags"] = []string{}
	}
	return addClearedFields(patch, c.Clear)
}

// addClearedFields sets each of fields to null in patch. It returns an error if patch already sets one, or if it would be empty.
func addClearedFields(patch client.Patch, fields []string) (client.Patch, error) {
	for _, field := range fields {
		if patch[field] != nil {
			return nil, fmt.Errorf("%s is both set and cleared", field)
		}
		patch[field] = nil
	}
	if len(patch) == 0 {
		return nil, errNothingToChange
	}
	return patch, nil
}

type linksDelete struct {
	LinkSelection
	SourceFlags
}

func (c *linksDelete) Run(ctx context.Context, env *commandEnv) error {
	if err := c.validateSelection(); err != nil {
		return err
	}
	if c.File != "" {
		return c.deleteFromFile(ctx, env)
	}
	name, err := c.resolveName(ctx, env)
	if err != nil {
		return err
	}
	return env.confirmSuccess(env.Delete(ctx, name), "Deleted %s.", c.Link)
}

type linksInspect struct {
	ShortURL string `arg:"" name:"short-url"`
}

func (c *linksInspect) Run(ctx context.Context, env *commandEnv) error {
	inspection, err := env.Inspect(ctx, c.ShortURL)
	if err != nil {
		return err
	}
	return env.printResult(inspection, formatDetails(describeInspection(inspection)))
}

type linksQR struct {
	LinkArgument
	File string `arg:"" help:"The output path, which must end in .png or .svg."`
}

func (c *linksQR) Run(ctx context.Context, env *commandEnv) error {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(c.File), "."))
	if format != "png" && format != "svg" {
		return fmt.Errorf("%q must end in .png or .svg", c.File)
	}
	name, err := c.resolveName(ctx, env)
	if err != nil {
		return err
	}
	image, err := env.QR(ctx, name, format)
	if err != nil {
		return err
	}
	return env.confirmSuccess(os.WriteFile(c.File, image, 0o644), "Saved %s.", c.File) //nolint:gosec // A QR code is public.
}
