package cli

import (
	"bufio"
	"context"
	"encoding/json/v2"
	"errors"
	"iter"
	"maps"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
	"github.com/shortfleet/shortfleet/pkg/link"
)

// A batch of a dry run ends once it reaches one of these. With the earlier links of its last row, it stays within the API's limits.
const (
	maxDryRunLinks = 2_000
	maxDryRunBytes = 1 << 20
	// maxDryRunDomains bounds the request's query.
	maxDryRunDomains = 40
	// maxEarlierLinks bounds the earlier links of one row. It exceeds the server's limit on a chain of links.
	maxEarlierLinks = 100
)

// dryRun lets the server validate rows. The server keeps nothing between requests, so each one repeats
// the earlier links on which its rows depend: those with the same code, and those that they redirect to.
type dryRun struct {
	*importer
	output *bufio.Writer
}

// dryRunBatch is one request.
type dryRunBatch struct {
	workspace string
	rows      []importRow
	// earlierLinks are sent before the rows. isIncluded has their offsets in acceptedLinks.
	earlierLinks []api.NewLink
	isIncluded   map[int64]bool
	newDomains   map[string]bool
	sizeBytes    int
}

func newDryRun(im *importer) (*dryRun, error) {
	var err error
	im.accepted, err = newAcceptedLinks()
	return &dryRun{importer: im, output: bufio.NewWriter(im.stdout)}, err
}

// Close removes the temporary file.
func (r *dryRun) Close() { r.accepted.file.Close() }

// checkRows replaces client.Stream. It also prints each link that the server accepts.
func (r *dryRun) checkRows(ctx context.Context, c *client.Client, rows iter.Seq2[importRow, error]) iter.Seq2[importOutcome, error] {
	return func(yield func(importOutcome, error) bool) {
		var batch *dryRunBatch
		// flushBatch yields the batch's outcomes and then any error. It reports whether the iteration continues.
		flushBatch := func(finalErr error) bool {
			outcomes, err := r.checkBatch(ctx, c, batch)
			batch = nil
			for _, outcome := range outcomes {
				if !yield(outcome, nil) {
					return false
				}
			}
			if err = errors.Join(err, finalErr); err != nil {
				yield(importOutcome{}, err)
			}
			return err == nil
		}
		for row, err := range rows {
			if err == nil && batch != nil && !batch.canAddRow(&row) && !flushBatch(nil) {
				return
			}
			if batch == nil {
				batch = &dryRunBatch{workspace: row.Workspace, isIncluded: map[int64]bool{}, newDomains: map[string]bool{}}
			}
			if err == nil {
				err = r.addRow(batch, &row)
			}
			if err != nil {
				flushBatch(err)
				return
			}
		}
		flushBatch(nil)
	}
}

func (b *dryRunBatch) canAddRow(row *importRow) bool {
	return row.Workspace == b.workspace && len(b.rows)+len(b.earlierLinks) < maxDryRunLinks && b.sizeBytes < maxDryRunBytes && len(b.newDomains) < maxDryRunDomains
}

func (r *dryRun) addRow(batch *dryRunBatch, row *importRow) error {
	batch.rows = append(batch.rows, *row)
	if row.Err != nil {
		return nil //nolint:nilerr // An invalid row keeps its position, but is not sent.
	}
	// links is a queue: the row's link, and then the earlier links that it depends on.
	for links, index := []api.NewLink{row.Link}, 0; index < min(len(links), maxEarlierLinks); index++ {
		batch.sizeBytes += estimateLinkBytes(&links[index])
		for _, name := range r.listDependencies(&links[index]) {
			if domain, _ := r.findDomain(name.Domain); r.addedDomains[name.Domain] && domain.Workspace == batch.workspace {
				batch.newDomains[name.Domain] = true
			}
			found, err := r.accepted.findLinks(name, batch.isIncluded)
			if err != nil {
				return err
			}
			for _, l := range found {
				links, batch.earlierLinks = append(links, *l.NewLink), append(batch.earlierLinks, *l.NewLink)
			}
		}
	}
	return nil
}

// listDependencies returns the name of l, and each name that one of its targets can resolve to.
func (r *dryRun) listDependencies(l *api.NewLink) []client.Name {
	names := []client.Name{{Domain: l.Domain, Code: l.Code}}
	for _, target := range r.listOwnTargets(l) {
		// The target may be the domain's home page.
		names = append(names, client.Name{Domain: target.Domain})
		for code := range link.IterateCandidateCodes(target.Code) {
			names = append(names, client.Name{Domain: target.Domain, Code: code})
		}
	}
	return names
}

func estimateLinkBytes(l *api.NewLink) int {
	byteCount := len(l.URL) + len(l.Code) + len(l.Title) + len(l.Ref) + len(l.Password)
	for _, rule := range l.Rules {
		byteCount += len(rule.URL) + len(`"xx-XX",`)*(len(rule.Countries)+len(rule.Languages))
	}
	return byteCount
}

// checkBatch returns the outcome of each row of batch, which may be nil.
func (r *dryRun) checkBatch(ctx context.Context, c *client.Client, batch *dryRunBatch) ([]importOutcome, error) {
	if batch == nil {
		return nil, nil
	}
	links := batch.earlierLinks
	for i := range batch.rows {
		if batch.rows[i].Err == nil {
			links = append(links, batch.rows[i].Link)
		}
	}
	results, err := c.In(batch.workspace).CheckLinks(ctx, links, slices.Sorted(maps.Keys(batch.newDomains))...)
	if err != nil {
		return nil, err
	}
	results = results[len(batch.earlierLinks):]
	outcomes := make([]importOutcome, len(batch.rows))
	for i := range batch.rows {
		row := &batch.rows[i]
		if outcomes[i] = (importOutcome{Note: row.Note, Err: row.Err}); row.Err != nil {
			continue
		}
		result := results[0]
		results, outcomes[i] = results[1:], importOutcome{Note: row.Note, Link: result.Link, Existed: result.Existed, Err: result.Err}
		if result.Err == nil {
			if err := r.recordLink(row, result.Existed); err != nil {
				return nil, err
			}
		}
	}
	return outcomes, r.output.Flush()
}

// recordLink prints an accepted row as a line of JSON, with its password redacted, and remembers it if it would be created.
func (r *dryRun) recordLink(row *importRow, exists bool) error {
	if row.Link.Password != "" {
		row.Link.Password = "(hidden)"
	}
	encoded, err := json.Marshal(acceptedLink{row.Workspace, &row.Link})
	if err != nil {
		return err
	}
	// Flush reports a write error.
	_, _ = r.output.Write(append(encoded, '\n'))
	if exists {
		return nil
	}
	return r.accepted.addLink(client.Name{Domain: row.Link.Domain, Code: row.Link.Code}, encoded)
}
