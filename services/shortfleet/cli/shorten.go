package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

type shortenCommand struct {
	Targets    []string `arg:"" optional:"" name:"url" help:"The targets."`
	File       string   `env:"-" group:"File" placeholder:"FILE" help:"A CSV file or an Excel workbook with a url column, or - for stdin. It is printed as CSV with a short_url column."`
	Fresh      bool     `env:"-" group:"File" help:"Create new links even if this file was shortened in the last 24 hours."`
	Alias      string   `env:"-" group:"Link" help:"A custom code."`
	Domain     string   `group:"Link" help:"A custom domain."`
	CodeLength int      `env:"-" group:"Link" placeholder:"N" help:"A longer code, up to 20 characters."`
	Reuse      bool     `env:"-" group:"Link" help:"Return the link that was created earlier with --reuse and the same fields."`
	LinkFlags
	FileFlags
	CommonFlags
}

func (c *shortenCommand) Run(ctx context.Context, env *commandEnv) error {
	edit, err := c.buildEdit(c.DateOrder)
	if err != nil {
		return err
	}
	template := api.NewLink{Edit: edit, Alias: c.Alias, Domain: c.Domain, CodeLength: c.CodeLength}
	if c.Reuse {
		template.Reuse = new(true)
	}
	switch {
	case (c.File == "") == (len(c.Targets) == 0):
		return errors.New("specify either URLs or --file")
	case c.Alias != "" && len(c.Targets) != 1:
		return errors.New("--alias applies to one link: specify one URL, or add an alias column to the file")
	case c.File == "":
		return c.shortenTargets(ctx, env, template)
	case c.JSON:
		return errors.New("--file prints CSV, so it cannot be combined with --json")
	}
	if err := c.checkDomain(ctx, env); err != nil {
		return err
	}
	return c.readFile(env.printer, c.File, c.TimeZoneFlag, true, func(file io.Reader, options linkfile.Options) error {
		list, err := linkfile.NewListReader(file, options)
		if err != nil {
			return err
		}
		return errors.Join(c.shortenList(ctx, env, list, template), list.Close())
	})
}

// checkDomain runs before any row is sent, because the server would replay the rows' errors to a second run with the same idempotency keys.
func (c *shortenCommand) checkDomain(ctx context.Context, env *commandEnv) error {
	if c.Domain == "" {
		return nil
	}
	session, err := env.Session(ctx)
	if err != nil {
		return err
	}
	if _, ok := findWorkspaceDomain(session, c.Domain); !ok {
		return fmt.Errorf("--domain %q is not a domain of the workspace %s: add it first, with `shortfleet domains add`", c.Domain, session.Workspace)
	}
	return nil
}

func (c *shortenCommand) shortenTargets(ctx context.Context, env *commandEnv, template api.NewLink) error {
	newLinks := slices.Repeat([]api.NewLink{template}, len(c.Targets))
	for i, target := range c.Targets {
		newLinks[i].URL = target
	}
	outcomes, err := env.CreateAll(ctx, newLinks)
	if len(outcomes) == 0 {
		return err
	}
	var (
		created []*api.Link
		text    strings.Builder
	)
	for _, outcome := range outcomes {
		if outcome.Err != nil {
			env.printMessage("%s: %v", truncateText(c.Targets[outcome.Note]), outcome.Err)
			continue
		}
		created = append(created, outcome.Link)
		text.WriteString(outcome.Link.ShortURL + "\n")
	}
	if failedCount := len(outcomes) - len(created); failedCount > 0 && err == nil {
		err = fmt.Errorf("%s failed", formatCount(failedCount, "URL"))
	}
	printErr := env.printResult(created, text.String())
	return errors.Join(printErr, err)
}

// listRowInfo accompanies a row through client.Stream, to be printed with its short URL.
type listRowInfo struct {
	line            int
	cells, warnings []string
}

func (c *shortenCommand) shortenList(ctx context.Context, env *commandEnv, list *linkfile.ListReader, template api.NewLink) error {
	output := csv.NewWriter(env.stdout)
	defer output.Flush()
	writeRow := func(cells []string) error {
		escaped := make([]string, len(cells))
		for i, cell := range cells {
			escaped[i] = linkfile.EscapeFormula(cell)
		}
		return output.Write(escaped)
	}
	if err := writeRow(append(list.Header, linkfile.ShortURLColumn)); err != nil {
		return err
	}
	failedCount, warnings := 0, rowWarnings{printer: env.printer}
	defer warnings.printOmittedCount()
	for outcome, err := range client.Stream(ctx, env.Client, c.readRows(list, template)) {
		if err != nil {
			return err
		}
		shortURL := ""
		if outcome.Err != nil {
			failedCount++
			env.printMessage("line %d: %v", outcome.Note.line, outcome.Err)
		} else {
			shortURL = outcome.Link.ShortURL
			warnings.printWarnings(outcome.Note.line, outcome.Note.warnings)
		}
		if err := writeRow(append(outcome.Note.cells, shortURL)); err != nil {
			return err
		}
	}
	output.Flush()
	return errors.Join(output.Error(), checkFailedRows(failedCount))
}

func (c *shortenCommand) readRows(list *linkfile.ListReader, template api.NewLink) iter.Seq2[client.Row[listRowInfo], error] {
	identitySalt := ""
	if c.Fresh {
		identitySalt = rand.Text()
	}
	return func(yield func(client.Row[listRowInfo], error) bool) {
		for record, err := range list.Records() {
			// Every cell is part of the identity: recipients often share a target, and must not swap links.
			row := client.Row[listRowInfo]{
				Link: mergeRowFields(template, &record.Link), Note: listRowInfo{record.Line, record.Cells, record.Warnings}, Err: record.Err,
				Identity: fmt.Sprintf("%s%q", identitySalt, record.Cells),
			}
			if !yield(row, err) {
				return
			}
		}
	}
}

// mergeRowFields returns link, which holds the flags' values, with the non-empty fields of row in their place. Tags are concatenated.
func mergeRowFields(link api.NewLink, row *api.NewLink) api.NewLink {
	link.URL, link.Alias, link.Tags = row.URL, row.Alias, slices.Concat(link.Tags, row.Tags)
	link.Title, link.Ref, link.StartsAt = cmp.Or(row.Title, link.Title), cmp.Or(row.Ref, link.Ref), cmp.Or(row.StartsAt, link.StartsAt)
	if !row.ExpiresAt.IsZero() {
		link.ExpiresAt, link.ExpiresIn = row.ExpiresAt, nil
	}
	if link.Alias != "" {
		// If the file changes, the idempotency key does too. Reuse then returns the row's existing link instead of a conflict.
		link.Reuse = new(true)
	}
	return link
}
