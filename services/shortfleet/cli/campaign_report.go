package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/alecthomas/kong"

	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

// ClickedFlags holds the flags that select links by whether they have a click.
type ClickedFlags struct {
	Clicked   bool `env:"-" xor:"clicked" help:"Only the links that a person has clicked."`
	Unclicked bool `env:"-" xor:"clicked" help:"Only the links that no person has clicked."`
}

// buildListing selects the links that have tag, or all if it is empty, with their clicks.
func (f ClickedFlags) buildListing(tag string, limit int) client.Listing {
	listing := client.Listing{Tag: tag, Limit: limit, Include: []client.Include{client.Clicks}}
	if f.Clicked || f.Unclicked {
		listing.Clicked = &f.Clicked
	}
	return listing
}

type campaignReportCommand struct {
	Tag string `env:"-" required:"" help:"The tag of the campaign's links."`
	ClickedFlags
	ConnectionFlags
}

func (c *campaignReportCommand) Run(ctx context.Context, kongContext *kong.Context) error {
	if c.Tag == "" {
		// A script's unset variable must not select the whole workspace.
		return errors.New("--tag is empty; expected the tag of the campaign's links")
	}
	env, err := c.buildCommandEnv(kongContext, false)
	if err != nil {
		return err
	}
	if err := env.checkWorkspace(ctx); err != nil {
		return err
	}
	env.startProgress("Reading", unknownTotal, unitLinks, true)
	defer env.stopProgress()
	table := linkfile.NewTableWriter(env.stdout)
	rowCount, err := c.writeRows(ctx, env, table)
	if err != nil && rowCount == 0 {
		return err
	}
	// Flush after an error too, so that the output ends with a complete row.
	if flushErr := table.Flush(); err == nil {
		err = flushErr
	}
	if err != nil {
		return fmt.Errorf("the report is incomplete: %w", err)
	}
	if rowCount == 0 {
		env.printMessage("No %s%slink has the tag %q.", formatIf(c.Clicked, "clicked "), formatIf(c.Unclicked, "unclicked "), c.Tag)
	}
	return nil
}

func (c *campaignReportCommand) writeRows(ctx context.Context, env *commandEnv, table linkfile.TableWriter) (rowCount int, err error) {
	if err := table.WriteRow("ref", "short_url", "url", "clicks", "first_clicked_at", "last_clicked_at"); err != nil {
		return 0, err
	}
	for l, err := range env.Links(ctx, c.buildListing(c.Tag, 0)) {
		if err != nil {
			return rowCount, err
		}
		if err := table.WriteRow(l.Ref, l.ShortURL, l.URL, formatOptional(l.Clicks), formatClickTime(l.FirstClickedAt), formatClickTime(l.LastClickedAt)); err != nil {
			return rowCount, err
		}
		rowCount++
		env.progress.addCount(1)
	}
	return rowCount, nil
}

// formatClickTime has a fixed width, so that times sort as text. It returns "" for the zero time.
func formatClickTime(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000Z")
}
