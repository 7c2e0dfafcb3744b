package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
	"github.com/shortfleet/shortfleet/pkg/link"
)

// LinkSelection identifies one link, or the links of a file.
type LinkSelection struct {
	Link   string `arg:"" optional:"" help:"A code or a short URL."`
	Domain string `help:"The code's domain, if not the default."`
	File   string `env:"-" group:"File" placeholder:"FILE" help:"A CSV, JSON or Excel file with a code or short_url column, such as an export, or - for stdin."`
	DryRun bool   `env:"-" group:"File" help:"Print what --file would change, and change nothing."`
}

func (s *LinkSelection) validateSelection() error {
	switch {
	case (s.Link == "") == (s.File == ""):
		return errors.New("specify either a link or --file")
	case s.DryRun && s.File == "":
		return errors.New("--dry-run requires --file")
	}
	return nil
}

func (s *LinkSelection) resolveName(ctx context.Context, env *commandEnv) (client.Name, error) {
	return LinkArgument{Link: s.Link, Domain: s.Domain}.resolveName(ctx, env)
}

// linkRow is a row of --file whose link is identified.
type linkRow struct {
	linkfile.EditRecord
	name client.Name
}

// fileCounts is the result of a command with --file, in rows.
type fileCounts struct {
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	Failed    int `json:"failed"`
}

// fileJob passes the rows of --file to processRows in batches. A batch has distinct links of one workspace.
type fileJob struct {
	*LinkSelection
	env    *commandEnv
	counts fileCounts
	// processRows counts each row as changed, unchanged or failed. Its error ends the job.
	processRows func(ctx context.Context, apiClient *client.Client, rows []linkRow) error

	// sessions has the key "" for the workspace of the API key or of --workspace.
	sessions map[string]*api.Session
	// domainsByOrigin holds the origins that are domains, because parsing one costs more than the rest of a row.
	domainsByOrigin map[workspaceOrigin]string
	// rowsByWorkspace holds the unprocessed rows, and isCodePending their folded codes.
	rowsByWorkspace map[string][]linkRow
	isCodePending   map[string]bool
}

type workspaceOrigin struct{ workspace, origin string }

// maxPendingFileBytes bounds the part of a file whose rows are in memory.
const maxPendingFileBytes = 8 << 20

// processFile returns the names of the columns that it skipped.
func (j *fileJob) processFile(ctx context.Context, flags FileFlags, timeZone TimeZoneFlag) (skippedColumns []string, err error) {
	if err := j.env.checkWorkspace(ctx); err != nil {
		return nil, err
	}
	session, err := j.env.Session(ctx)
	if err != nil {
		return nil, err
	}
	j.sessions, j.rowsByWorkspace, j.isCodePending = map[string]*api.Session{"": session}, map[string][]linkRow{}, map[string]bool{}
	j.domainsByOrigin = map[workspaceOrigin]string{}
	err = flags.readFile(j.env.printer, j.File, timeZone, j.DryRun, func(file io.Reader, options linkfile.Options) error {
		reader, err := linkfile.NewEditReader(file, options)
		if err != nil {
			return err
		}
		defer func() { _ = reader.Close() }()
		pendingByteCount, warnings := 0, rowWarnings{printer: j.env.printer}
		defer warnings.printOmittedCount()
		for record, err := range reader.Records() {
			if err != nil {
				return errors.Join(j.flushRows(ctx), err)
			}
			warnings.printWarnings(record.Line, record.Warnings)
			row, workspace, err := j.resolveRow(ctx, record)
			if err != nil {
				return err
			}
			if row.Err != nil {
				j.failRow(row.Line, row.Err)
				continue
			}
			foldedCode := link.FoldCase(row.name.Code)
			if len(j.isCodePending) == api.MaxBatch || pendingByteCount > maxPendingFileBytes || j.isCodePending[foldedCode] {
				if err := j.flushRows(ctx); err != nil {
					return fmt.Errorf("stopped before line %d: %w", record.Line, err)
				}
				pendingByteCount = 0
			}
			pendingByteCount += record.ByteCount
			j.rowsByWorkspace[workspace], j.isCodePending[foldedCode] = append(j.rowsByWorkspace[workspace], row), true
		}
		for _, warning := range reader.Warnings {
			j.env.printMessage("%s", warning)
		}
		skippedColumns = reader.SkippedColumns
		return j.flushRows(ctx)
	})
	return skippedColumns, err
}

// resolveRow selects the record's workspace and domain. Like resolveName, it rejects a short URL on an unknown host, in row.Err.
func (j *fileJob) resolveRow(ctx context.Context, record linkfile.EditRecord) (row linkRow, workspace string, err error) {
	row = linkRow{EditRecord: record, name: client.Name{Domain: cmp.Or(record.Domain, j.Domain), Code: record.Code}}
	if isAdmin(j.sessions[""]) && j.env.workspace == "" {
		workspace = record.Workspace
	}
	if record.Err != nil || record.Origin == "" {
		return row, workspace, nil //nolint:nilerr // A failed row does not stop the others.
	}
	if j.sessions[workspace] == nil {
		if j.sessions[workspace], err = j.env.In(workspace).Session(ctx); err != nil {
			return row, workspace, err
		}
	}
	if segment, code, hasSegment := strings.Cut(record.Code, "/"); hasSegment && record.IsWholePath {
		if domain, isKnown := j.findDomain(workspaceOrigin{workspace, record.Origin + "/" + segment}); isKnown {
			row.name = client.Name{Domain: domain, Code: code}
			return row, workspace, nil
		}
	}
	var isKnown bool
	if row.name.Domain, isKnown = j.findDomain(workspaceOrigin{workspace, record.Origin}); !isKnown {
		row.Err = fmt.Errorf("%.100q is neither the default domain nor a domain of the workspace %s", record.Origin, j.sessions[workspace].Workspace)
	}
	return row, workspace, nil
}

func (j *fileJob) findDomain(key workspaceOrigin) (domain string, isKnown bool) {
	if domain, isKnown = j.domainsByOrigin[key]; !isKnown {
		if domain, isKnown = findWorkspaceDomain(j.sessions[key.workspace], key.origin); isKnown {
			j.domainsByOrigin[key] = domain
		}
	}
	return domain, isKnown
}

func (j *fileJob) flushRows(ctx context.Context) error {
	for _, workspace := range slices.Sorted(maps.Keys(j.rowsByWorkspace)) {
		if err := j.processRows(ctx, j.env.In(workspace), j.rowsByWorkspace[workspace]); err != nil {
			return err
		}
	}
	j.rowsByWorkspace, j.isCodePending = map[string][]linkRow{}, map[string]bool{}
	return nil
}

func (j *fileJob) failRow(line int, err error) {
	j.counts.Failed++
	j.env.printMessage("line %d: %v", line, err)
}

// countResults counts the results of a write, which are parallel to lines. It returns requestErr, and does not repeat it for each row.
func (j *fileJob) countResults(lines []int, results []client.LinkResult, requestErr error) error {
	for i, result := range results {
		switch {
		case result.Err == nil:
			j.counts.Changed++
		case requestErr != nil && errors.Is(result.Err, requestErr):
			j.counts.Failed++
		default:
			j.failRow(lines[i], result.Err)
		}
	}
	return requestErr
}

// printPlannedChange counts a row of a dry run as changed.
func (j *fileJob) printPlannedChange(line int, stored *api.Link, description string) error {
	if j.counts.Changed++; j.env.printsJSON {
		return nil
	}
	_, err := fmt.Fprintf(j.env.stdout, "line %d: %s: %s\n", line, stored.ShortURL, description)
	return err
}

// reportCounts prints the counts, also of a job that jobErr has ended, and returns an error unless every row succeeded.
func (j *fileJob) reportCounts(jobErr error, verb, dryRunVerb string) error {
	if jobErr != nil && j.counts == (fileCounts{}) {
		return jobErr
	}
	if j.DryRun {
		verb = dryRunVerb
	}
	j.env.printMessage("%s %s%s.", verb, formatCount(j.counts.Changed, "link"), formatIf(j.counts.Unchanged > 0, fmt.Sprintf("; %d unchanged", j.counts.Unchanged)))
	return errors.Join(jobErr, j.env.printResult(j.counts, ""), checkFailedRows(j.counts.Failed))
}

func getRowLinks(ctx context.Context, apiClient *client.Client, rows []linkRow) ([]client.LinkResult, error) {
	names := make([]client.Name, len(rows))
	for i, row := range rows {
		names[i] = row.name
	}
	results, err := apiClient.GetLinks(ctx, names)
	if err != nil {
		return nil, fmt.Errorf("read the links: %w", err)
	}
	return results, nil
}

// checkVersion keeps the old values in an export from undoing a later edit.
func (r *linkRow) checkVersion(stored *api.Link) error {
	if r.Version == 0 || r.Version == stored.Version {
		return nil
	}
	return fmt.Errorf("the link has version %d, but the row has %d: export it again, or overwrite the later edits with --ignore version", stored.Version, r.Version)
}

func (c *linksDelete) deleteFromFile(ctx context.Context, env *commandEnv) error {
	job := &fileJob{LinkSelection: &c.LinkSelection, env: env}
	if job.processRows = job.deleteRows; c.DryRun {
		job.processRows = job.planDeletions
	}
	_, err := job.processFile(ctx, FileFlags{SourceFlags: c.SourceFlags}, TimeZoneFlag{})
	return job.reportCounts(err, "Deleted", "Would delete")
}

func (j *fileJob) deleteRows(ctx context.Context, apiClient *client.Client, rows []linkRow) error {
	lines, deletions := make([]int, len(rows)), make([]client.LinkDeletion, len(rows))
	for i, row := range rows {
		lines[i], deletions[i] = row.Line, client.LinkDeletion{Name: row.name, Version: row.Version}
	}
	results, err := apiClient.DeleteLinks(ctx, deletions)
	return j.countResults(lines, results, err)
}

func (j *fileJob) planDeletions(ctx context.Context, apiClient *client.Client, rows []linkRow) error {
	results, err := getRowLinks(ctx, apiClient, rows)
	if err != nil {
		return err
	}
	for i, result := range results {
		if result.Err == nil {
			result.Err = rows[i].checkVersion(result.Link)
		}
		if result.Err != nil {
			j.failRow(rows[i].Line, result.Err)
		} else if err := j.printPlannedChange(rows[i].Line, result.Link, "delete"); err != nil {
			return err
		}
	}
	return nil
}
