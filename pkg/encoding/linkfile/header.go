package linkfile

import (
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"
)

const (
	separators = ",;\t|"
	// maxHeaderCandidates is the number of initial rows that findHeader considers.
	maxHeaderCandidates = 30
)

// header is the row that names the columns of a CSV file.
type header struct {
	separator rune
	// endOffset and endLine are the number of bytes and lines before the first data row.
	endOffset int64
	endLine   int
	names     []string
	// columns holds the columns that match a field.
	columns []column
	matcher fieldMatcher
	// objects reads the cells that hold JSON objects. It is nil until the first one.
	objects *objectReader
	// errorIndex is the index of errorColumn, or 0 if the file is not the output of a FailedRowWriter.
	errorIndex int
}

type column struct {
	fieldMatch
	index int
}

func newHeader(names []string, matcher fieldMatcher) *header {
	matcher = matcher.specializeFor(names)
	return &header{names: names, columns: matchColumns(names, matcher), matcher: matcher, errorIndex: max(slices.Index(names, errorColumn), 0)}
}

func newCSVReader(text io.Reader, separator rune) *csv.Reader {
	reader := csv.NewReader(text)
	reader.Comma, reader.FieldsPerRecord, reader.TrimLeadingSpace = separator, -1, separator != '\t'
	return reader
}

// findHeader parses the first rows of prefix with each separator. It returns the row that has the required field
// and the most other fields, which distinguishes the header from a title or a comment above it.
func findHeader(prefix string, matcher fieldMatcher) (*header, error) {
	var best *header
	for _, separator := range separators {
		reader := newCSVReader(strings.NewReader(prefix), separator)
		for range maxHeaderCandidates {
			names, err := reader.Read()
			if errors.Is(err, io.EOF) {
				break
			}
			if err != nil {
				continue
			}
			candidate := newHeader(names, matcher)
			candidate.separator, candidate.endOffset = separator, reader.InputOffset()
			if candidate.endLine = strings.Count(prefix[:candidate.endOffset], "\n"); candidate.isBetterThan(best) {
				best = candidate
			}
		}
	}
	if best == nil {
		return nil, matcher.newMissingHeaderError(getFirstLine(prefix))
	}
	return best, best.checkNames()
}

// urlCell matches a line in which a cell after the first is a URL, so that the line is neither a header nor a title.
var urlCell = regexp.MustCompile(`[,;\t|] *"?https?://`)

func (m fieldMatcher) newMissingHeaderError(firstLine string) error {
	if m.purpose == purposeImport && urlCell.MatchString(firstLine) {
		return fmt.Errorf("the file has no header row: it starts with %.100q. Add a row that names the columns, "+
			"such as keyword,url,title,timestamp,ip,clicks for YOURLS", firstLine)
	}
	names, flag, requestedName := `of targets, such as "url" or "Long URL"`, "--column", m.options.TargetColumn
	if m.purpose == purposeEdit {
		names, flag, requestedName = `"code" or "short_url"`, "--code-column", m.options.CodeColumn
	}
	if requestedName != "" {
		return fmt.Errorf("%s is %q, but no header row has that name: the file starts with %.100q", flag, requestedName, firstLine)
	}
	return fmt.Errorf("no header row names a column %s: the file starts with %.100q. If the column has another name, specify it with %s", names, firstLine, flag)
}

func hasScheme(cell string) bool { return strings.Contains(cell, "://") }

// matchColumns returns the lowest-ranked column of each field, and every column of a field that restricts access.
func matchColumns(names []string, matcher fieldMatcher) []column {
	var columns []column
	for i, name := range names {
		match, isKnown := matcher.matchName(name)
		if !isKnown {
			continue
		}
		previous := slices.IndexFunc(columns, func(c column) bool { return c.field == match.field })
		if previous < 0 || match.field.restrictsAccess() {
			columns = append(columns, column{match, i})
		} else if match.rank < columns[previous].rank {
			columns[previous] = column{match, i}
		}
	}
	return columns
}

func (h *header) hasField(f field) bool {
	return slices.ContainsFunc(h.columns, func(c column) bool { return c.field == f })
}

// padCells returns a copy of cells that has a cell for each column.
func (h *header) padCells(cells []string) []string {
	return slices.Concat(cells, make([]string, max(len(h.names)-len(cells), 0)))
}

func (h *header) hasCodes() bool {
	return slices.ContainsFunc([]field{fieldCode, fieldShortURL, fieldSource, fieldCustomURLs, fieldAlias}, h.hasField)
}

// isBetterThan reports whether h can be the header, and is more likely to be than other, which may be nil.
func (h *header) isBetterThan(other *header) bool {
	hasRequiredField := h.hasField(fieldTarget)
	if h.matcher.purpose == purposeEdit {
		hasRequiredField = h.hasCodes()
	}
	if !hasRequiredField || slices.ContainsFunc(h.names, hasScheme) {
		return false
	}
	if other == nil {
		return true
	}
	if len(h.columns) != len(other.columns) {
		return len(h.columns) > len(other.columns)
	}
	return len(h.names) > len(other.names) && (h.endLine <= other.endLine || len(other.names) == 1)
}

// checkNames returns an error if the header lacks Options.CodeColumn or repeats a name.
func (h *header) checkNames() error {
	if name := h.matcher.options.CodeColumn; name != "" && !h.hasField(h.matcher.getCodeField()) {
		return fmt.Errorf("--code-column is %q, but the columns are %.300q", name, strings.Join(h.names, ", "))
	}
	for _, c := range h.columns {
		for _, name := range h.names[c.index+1:] {
			if match, isKnown := h.matcher.matches[normalizeName(name)]; isKnown && match == c.fieldMatch {
				return fmt.Errorf("two columns are named %q: rename or remove one", name)
			}
		}
	}
	return nil
}

// listSkippedColumns returns the names of the columns that are not imported.
func (h *header) listSkippedColumns() []string {
	var names []string
	for i, name := range h.names {
		isImported := slices.ContainsFunc(h.columns, func(c column) bool { return c.index == i && h.matcher.readsField(c.field) })
		if name = strings.TrimSpace(name); name != "" && name != errorColumn && !isImported {
			names = append(names, name)
		}
	}
	return names
}
