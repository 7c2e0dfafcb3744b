package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/alecthomas/kong"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

type exportCommand struct {
	Format string `enum:"jsonl,csv" default:"jsonl" help:"jsonl or csv. Both have the same content."`
	ConnectionFlags
}

// exporter writes the metadata before the links, so that a truncated file never has a link without its blocks and overrides.
type exporter struct {
	*commandEnv
	writer            linkfile.Writer
	canReadGates      bool
	linkCount         int
	withheldGateCount int
	reservedCodeCount int
}

func (c *exportCommand) Run(ctx context.Context, kongContext *kong.Context) error {
	env, err := c.buildCommandEnv(kongContext, false)
	if err != nil {
		return err
	}
	session, err := env.Session(ctx)
	if err != nil {
		return err
	}
	workspaces := []string{session.Workspace}
	if isAdmin(session) {
		if workspaces, err = env.Workspaces(ctx); err != nil {
			return err
		}
		if workspaces = slices.DeleteFunc(workspaces, env.excludesWorkspace); len(workspaces) == 0 && env.workspace != "" && !env.skipsChecks {
			return fmt.Errorf("the workspace %q has never had a link: check --workspace and SHORTFLEET_WORKSPACE, or use --force", env.workspace)
		}
	}
	e := exporter{commandEnv: env, writer: linkfile.NewJSONWriter(env.stdout), canReadGates: isAdmin(session) || slices.Contains(session.Scopes, api.ScopeWrite)}
	if c.Format == "csv" {
		e.writer = linkfile.NewCSVWriter(env.stdout)
	}
	env.startProgress("Exporting", unknownTotal, unitLinks, true)
	defer env.stopProgress()
	err = e.writeRecords(ctx, workspaces, isAdmin(session))
	// Flush after an error too, so that the output ends with a complete row.
	if flushErr := e.writer.Flush(); err == nil {
		err = flushErr
	}
	if err != nil {
		return fmt.Errorf("the export is incomplete: %w", err)
	}
	env.printMessage("Exported %s%s from %s. API keys and statistics by day are not included.", formatCount(e.linkCount, "link"),
		formatIf(e.reservedCodeCount > 0, " and "+formatCount(e.reservedCodeCount, "reserved code")), formatCount(len(workspaces), "workspace"))
	if e.withheldGateCount > 0 {
		env.printMessage("Import will reject %s: only a key that also has the write scope can export password hashes and used click counts.",
			formatCount(e.withheldGateCount, "gated link"))
	}
	return nil
}

func (e *exporter) writeRecords(ctx context.Context, workspaces []string, includesBlocks bool) error {
	records, err := e.loadMetadata(ctx, workspaces, includesBlocks)
	if err != nil {
		return err
	}
	for _, metadata := range records {
		if err := e.writer.WriteMetadata(metadata); err != nil {
			return err
		}
	}
	for _, workspace := range workspaces {
		if err := e.writeLinks(ctx, workspace); err != nil {
			return err
		}
	}
	return nil
}

func (e *exporter) loadMetadata(ctx context.Context, workspaces []string, includesBlocks bool) ([]linkfile.Metadata, error) {
	domains, err := e.listDomains(ctx)
	if err != nil {
		return nil, err
	}
	var records []linkfile.Metadata
	for _, domain := range domains {
		records = append(records, linkfile.Metadata{Domain: &domain})
	}
	for _, workspace := range workspaces {
		tags, err := e.In(workspace).Overrides(ctx)
		if err != nil {
			return nil, err
		}
		for _, tag := range tags {
			records = append(records, linkfile.Metadata{Override: &linkfile.Override{Workspace: workspace, Tag: tag}})
		}
	}
	if !includesBlocks {
		return records, nil
	}
	blocks, err := e.Blocks(ctx)
	if err != nil {
		return nil, err
	}
	for _, block := range blocks {
		if isRelevant, err := e.isBlockRelevant(ctx, block.NewBlock); err != nil {
			return nil, err
		} else if isRelevant {
			records = append(records, linkfile.Metadata{Block: &block.NewBlock})
		}
	}
	return records, nil
}

// isBlockRelevant reports whether block can cover an exported link.
func (e *exporter) isBlockRelevant(ctx context.Context, block api.NewBlock) (bool, error) {
	if block.Link == "" {
		return block.Host != "" || !e.excludesWorkspace(block.Workspace), nil
	}
	inspection, err := e.Inspect(ctx, block.Link)
	if errors.Is(err, client.ErrNotFound) {
		// The block was forced on a short URL that has no link, and so no workspace.
		return e.workspace == "", nil
	}
	return err == nil && !e.excludesWorkspace(inspection.Link.Workspace), err
}

func (e *exporter) writeLinks(ctx context.Context, workspace string) error {
	listing := client.Listing{Include: []client.Include{client.Clicks, client.Deleted}}
	if e.canReadGates {
		listing.Include = append(listing.Include, client.Gates)
	}
	var exported linkfile.Link
	for link, err := range e.In(workspace).Links(ctx, listing) {
		if err != nil {
			return err
		}
		// No import can restore these, and CSV has no column for them.
		link.FirstClickedAt, link.LastClickedAt = time.Time{}, time.Time{}
		exported = linkfile.Link{Link: link, IsGateWithheld: !e.canReadGates && (link.HasPassword || link.MaxClicks != nil)}
		if exported.IsGateWithheld {
			e.withheldGateCount++
		}
		if err := e.writer.WriteLink(&exported); err != nil {
			return err
		}
		if link.State == api.StateDeleted {
			e.reservedCodeCount++
		} else {
			e.linkCount++
		}
		e.progress.addCount(1)
	}
	return nil
}
