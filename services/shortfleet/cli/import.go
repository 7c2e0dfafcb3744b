package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

const (
	// maxChainedRows bounds the rows that wait in memory for the links that they redirect to. Later ones are sent in their turn.
	maxChainedRows = 20_000
	// maxDeferredBytes bounds the size of those rows, and that of the rows that wait for their link blocks.
	maxDeferredBytes = 16 << 20
)

var errChainIncomplete = errors.New("url is under one of this service's own domains, but is not a link of this workspace: " +
	"that link is missing or has failed, or the links form a cycle")

type importCommand struct {
	File       string `arg:"" help:"An export in CSV, JSON or Excel, a _redirects file, or - for stdin."`
	DryRun     bool   `help:"Change nothing: let the server validate each row, and print the links that it accepts."`
	Domain     string `help:"Import every link into this domain, or into the default one with \"default\"."`
	IgnoreCase *bool  `env:"-" negatable:"" help:"Make the codes match in any letter case. It is the default for a product whose codes do."`
	FailedRows string `env:"-" placeholder:"FILE" help:"Where to write the rows that fail. By default, a new file next to the input."`
	FileFlags
	TimeZoneFlag
	CommonFlags
}

type (
	importRow     = client.Row[rowInfo]
	importOutcome = client.Outcome[rowInfo]
)

// rowInfo accompanies a row through client.Stream, for evaluating and reporting its outcome.
type rowInfo struct {
	rowLocation
	warnings          []string
	name              client.Name
	workspace, target string
	isBlocked         bool
	// isDisabledByImport is set if the link is disabled as a substitute for a block or an override.
	isDisabledByImport bool
	// isReservation is set for the code of a deleted link.
	isReservation bool
	// isReservedByBlock is set if blockRow reserved the code, in which case the server reports that it existed.
	isReservedByBlock bool
	// chainedRow is the whole row, if it was deferred because it redirects to a link on this server.
	chainedRow *importRow
}

// rowLocation identifies a row of the file, in a message and in the file of failed rows.
type rowLocation struct {
	line   int
	source linkfile.SourceRow
}

// importCounts is the result of an import.
type importCounts struct {
	Imported      int `json:"imported"`
	Existing      int `json:"already_there"`
	Failed        int `json:"failed"`
	MetadataAdded int `json:"settings_added"`
	ReservedCodes int `json:"codes_reserved"`
}

type importer struct {
	*commandEnv
	*destination
	isDryRun bool
	// metadataClient writes domains, overrides and blocks. In a dry run it changes nothing.
	metadataClient *client.Client
	// sendRows imports rows, or validates them in a dry run.
	sendRows func(context.Context, *client.Client, iter.Seq2[importRow, error]) iter.Seq2[importOutcome, error]
	// caseFolding is nil if codes match exactly.
	caseFolding *caseFolding
	failedRows  *failedRowFile
	// accepted is nil unless isDryRun is set.
	accepted     *acceptedLinks
	warnings     rowWarnings
	addedDomains map[string]bool
	// chainedRoots holds the root links that redirect to this server, one for each domain.
	chainedRoots []chainedRoot
	counts       importCounts
	recordCount  int
	// disabledBlockedCount counts the blocked links that were disabled because their blocks are not imported.
	disabledBlockedCount int

	// These hold the overrides of each workspace, in the order in which they were set.
	storedOverrides, fileOverrides map[string][]api.Tag
	// blocks is nil until the file has a block that can be imported.
	blocks *blockImport
	// isPropagating is set while imported metadata may not have reached every edge.
	isPropagating bool
}

func (c *importCommand) Run(ctx context.Context, env *commandEnv) error {
	return c.readFile(env.printer, c.File, c.TimeZoneFlag, c.DryRun, func(file io.Reader, options linkfile.Options) error {
		input, err := openImportInput(c.File, file, options)
		if err != nil {
			return err
		}
		defer input.Close()
		im, err := c.newImporter(ctx, env, input)
		if err != nil {
			return err
		}
		if c.DryRun {
			run, err := newDryRun(im)
			if err != nil {
				return err
			}
			defer run.Close()
			im.metadataClient, im.sendRows = env.DryRun(), run.checkRows
		}
		if err = im.importLinks(ctx, input.reader); err == nil {
			im.importChainedRoots(ctx)
			err = im.storeBlocksWithoutRows(ctx)
		}
		env.stopProgress()
		if skipped := input.reader.SkippedColumns; len(skipped) > 0 {
			env.printMessage("Columns that are not read: %s.", strings.Join(skipped, ", "))
		}
		for _, warning := range input.reader.Warnings {
			env.printMessage("%s", warning)
		}
		// The summary is printed after an error too, since earlier rows were imported.
		return errors.Join(im.printSummary(), im.failedRows.closeAndReport(env.printer), err, checkFailedRows(im.counts.Failed))
	})
}

func (c *importCommand) newImporter(ctx context.Context, env *commandEnv, input *importInput) (im *importer, err error) {
	im = &importer{
		commandEnv: env, isDryRun: c.DryRun, metadataClient: env.Client, sendRows: client.Stream[rowInfo], addedDomains: map[string]bool{},
		storedOverrides: map[string][]api.Tag{}, fileOverrides: map[string][]api.Tag{}, warnings: rowWarnings{printer: env.printer},
	}
	if im.destination, err = loadDestination(ctx, env, c.Domain); err != nil {
		return nil, err
	}
	product := input.reader.Product
	if product.Name != "" {
		env.printMessage("Detected product: %s.", product.Name)
	}
	if *cmp.Or(c.IgnoreCase, &product.IgnoresCase) {
		if im.caseFolding, err = im.findCaseCollisions(ctx, input); err != nil {
			return nil, err
		}
	}
	input.stopRecording()
	im.failedRows, err = newFailedRowFile(input.reader, c.File, c.FailedRows, c.DryRun)
	return im, err
}

// importLinks sends the rows that redirect to a link on this server last, and again while any of them succeeds.
// The server accepts such a row only once that link exists, so the rows of a cycle remain.
func (im *importer) importLinks(ctx context.Context, reader *linkfile.Reader) error {
	var chainedRows []*importRow
	chainedRowByName, chainedBytes := map[client.Name]*importRow{}, 0
	rows := func(yield func(importRow, error) bool) {
		for row, err := range im.applyBlocksFirst(ctx, im.readRows(ctx, reader)) {
			// This row would reach the server before the deferred one, and take its code.
			if first := chainedRowByName[row.Note.name]; first != nil && row.Err == nil && row.Link.URL != first.Link.URL {
				row.Err = fmt.Errorf("code %q is taken by line %d, which has another target", row.Link.Code, first.Note.line)
			}
			if err == nil && row.Err == nil && len(chainedRows) < maxChainedRows && chainedBytes < maxDeferredBytes && im.listOwnTargets(&row.Link) != nil {
				chainedBytes += estimateRowBytes(&row)
				chainedRow := new(row)
				chainedRow.Note.chainedRow, chainedRows = chainedRow, append(chainedRows, chainedRow)
				chainedRowByName[row.Note.name] = chainedRow
			} else if !yield(row, err) {
				return
			}
		}
	}
	if _, err := im.importRows(ctx, rows); err != nil {
		return err
	}
	for len(chainedRows) > 0 {
		waitingRows, err := im.importRows(ctx, func(yield func(importRow, error) bool) {
			for _, row := range chainedRows {
				if !yield(*row, nil) {
					return
				}
			}
		})
		if err != nil {
			return err
		}
		if len(waitingRows) == len(chainedRows) {
			break
		}
		chainedRows = waitingRows
	}
	for _, row := range chainedRows {
		im.reportFailure(row.Note.rowLocation, row.Link.Code, errChainIncomplete)
	}
	return nil
}

func estimateRowBytes(row *importRow) int {
	return estimateLinkBytes(&row.Link) + row.Note.source.EstimateBytes()
}

// importRows sends rows and reports their outcomes, except for the returned rows, whose target is not a link yet.
func (im *importer) importRows(ctx context.Context, rows iter.Seq2[importRow, error]) (waitingRows []*importRow, err error) {
	for outcome, err := range im.sendRows(client.OmitCreatedLinks(ctx), im.Client, rows) {
		if err != nil {
			return nil, fmt.Errorf("the import stopped, and is safe to run again: %w", err)
		}
		if problem, ok := errors.AsType[*client.Error](outcome.Err); ok && problem.Code == api.CodeTargetLinkNotFound && outcome.Note.chainedRow != nil {
			waitingRows = append(waitingRows, outcome.Note.chainedRow)
		} else {
			im.reportOutcome(ctx, outcome)
		}
	}
	return waitingRows, nil
}

func (im *importer) reportOutcome(ctx context.Context, outcome importOutcome) {
	info := outcome.Note
	problem, _ := errors.AsType[*client.Error](outcome.Err)
	isNameTaken := problem != nil && (problem.Code == api.CodeCodeTaken || problem.Code == api.CodeAliasTaken)
	if outcome.Err != nil && !isNameTaken && info.isBlocked && im.blocks == nil || errors.Is(outcome.Err, errOverrideConflict) {
		// On a second run, a block or an override can reject the row before the server finds that its link exists.
		if exists, err := isAlreadyImported(ctx, im.Client, info); exists && err == nil {
			outcome.Existed, outcome.Err = true, nil
		}
	}
	if info.isDisabledByImport && outcome.Link != nil && !outcome.Link.Disabled && !outcome.Link.Blocked {
		outcome.Err = errExistingLinkActive
	}
	if isNameTaken && problem.Code == api.CodeAliasTaken && im.caseFolding != nil {
		outcome.Err = fmt.Errorf("%w; a code that differs only in letter case from an exact code needs --no-ignore-case", outcome.Err)
	}
	switch {
	case outcome.Err != nil:
		im.reportFailure(info.rowLocation, info.name.Code, outcome.Err)
	case outcome.Existed && !info.isReservedByBlock:
		im.counts.Existing++
	case info.isReservation:
		im.counts.ReservedCodes++
	default:
		im.counts.Imported++
		im.warnings.printWarnings(info.line, info.warnings)
	}
}

func (im *importer) reportFailure(location rowLocation, code string, err error) {
	im.counts.Failed++
	im.printMessage("%s: %v", formatRowName(location.line, code), err)
	im.failedRows.writeRow(location.source, err)
}

func formatRowName(line int, code string) string {
	return fmt.Sprintf("line %d%s", line, formatIf(code != "", " ("+truncateText(code)+")"))
}

// readRows yields the file's links, and imports each metadata record when it reaches it.
func (im *importer) readRows(ctx context.Context, reader *linkfile.Reader) iter.Seq2[importRow, error] {
	return func(yield func(importRow, error) bool) {
		workspace := ""
		for record, err := range reader.Records() {
			im.recordCount++
			location := rowLocation{record.Line, record.Source}
			if record.Metadata != nil && record.Err != nil {
				// The record may be a block or an override, without which the links after it would redirect.
				err = fmt.Errorf("line %d: %w: %w", record.Line, errPolicyNotApplied, record.Err)
			} else if record.Metadata != nil {
				if record.Err = im.importMetadata(ctx, location, *record.Metadata); record.Err == nil {
					continue
				} else if errors.Is(record.Err, errPolicyNotApplied) {
					err = record.Err
				}
			}
			// An invalid row keeps the previous row's workspace, because a change of workspace starts a new batch.
			isDisabled := false
			if err == nil && record.Err == nil {
				workspace = im.routeRecord(im.printer, &record)
				im.caseFolding.applyTo(&record.Link)
				if record.Link.Code != "" {
					isDisabled, err = im.applyPolicy(ctx, &record, workspace)
				} else if record.Err = im.importRoot(ctx, location, &record.Link); record.Err == nil {
					continue
				}
			}
			link := record.Link
			info := rowInfo{
				rowLocation: location, warnings: record.Warnings,
				name: client.Name{Domain: link.Domain, Code: link.Code}, workspace: workspace, target: link.URL,
				isBlocked: record.IsBlocked, isDisabledByImport: isDisabled, isReservation: link.Deleted,
			}
			if !yield(importRow{Link: link, Workspace: workspace, Err: record.Err, Note: info}, err) {
				return
			}
		}
	}
}

// applyBlocksFirst yields each row only after the metadata that restricts it has reached every edge.
// It defers the rows that have a link block, so that many of them share one propagationDelay.
func (im *importer) applyBlocksFirst(ctx context.Context, rows iter.Seq2[importRow, error]) iter.Seq2[importRow, error] {
	return func(yield func(importRow, error) bool) {
		yieldRow := func(row importRow, err error) bool {
			if err == nil && row.Err == nil {
				err = im.waitForPropagation(ctx)
			}
			return yield(row, err) && err == nil
		}
		var deferred []importRow
		deferredBytes := 0
		flushDeferred := func() bool {
			for i := range deferred {
				if deferred[i].Err = im.blockRow(ctx, &deferred[i]); errors.Is(deferred[i].Err, errPolicyNotApplied) {
					return yieldRow(deferred[i], deferred[i].Err)
				}
			}
			for _, row := range deferred {
				if !yieldRow(row, nil) {
					return false
				}
			}
			deferred, deferredBytes = nil, 0
			return true
		}
		for row, err := range rows {
			if err != nil || len(im.findPendingBlocks(&row)) == 0 {
				if !yieldRow(row, err) {
					return
				}
				continue
			}
			deferred, deferredBytes = append(deferred, row), deferredBytes+estimateRowBytes(&row)
			if (len(deferred) == maxDeferredRows || deferredBytes >= maxDeferredBytes) && !flushDeferred() {
				return
			}
		}
		flushDeferred()
	}
}

func (im *importer) printSummary() error {
	if im.recordCount == 0 {
		im.printMessage("The file has no rows.")
	}
	im.warnings.printOmittedCount()
	if im.disabledBlockedCount > 0 {
		im.printMessage("Disabled %s, because blocks are imported only with an admin key, from an admin's export, and without --workspace or --domain.",
			formatCount(im.disabledBlockedCount, "blocked link"))
	}
	counts := im.counts
	text := fmt.Sprintf("%s%s; %d already there; %d failed.", formatCount(counts.Imported, "link"),
		formatIf(counts.MetadataAdded > 0, " and "+formatCount(counts.MetadataAdded, "setting")), counts.Existing, counts.Failed)
	if counts.ReservedCodes > 0 {
		text += fmt.Sprintf(" Reserved codes of deleted links: %d.", counts.ReservedCodes)
	}
	if im.isDryRun {
		im.printMessage("Would import %s", text)
		return nil
	}
	return im.printResult(counts, "Imported "+text+"\n")
}
