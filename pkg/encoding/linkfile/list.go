package linkfile

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// ShortURLColumn is the name of the column that shortening adds to a list.
const ShortURLColumn = "short_url"

// ListReader reads a CSV file or a workbook of targets to shorten, such as a list of recipients.
type ListReader struct {
	// Header holds the names of the file's columns.
	Header []string

	*input
}

// ListRecord is one row of a list. If Err is set, Link is empty.
type ListRecord struct {
	Line int
	// Cells has the length of the header, and capacity for one more cell.
	Cells []string
	Link  api.NewLink
	// Warnings describes each value that is read as empty.
	Warnings []string
	Err      error
}

// NewListReader detects the file's format and header. A file with one URL per line needs no header. The caller must call Close.
func NewListReader(file io.Reader, options Options) (*ListReader, error) {
	in, err := openInput(file, newListMatcher(options))
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(in.header.names, func(name string) bool { return normalizeName(name) == normalizeName(ShortURLColumn) }) {
		err := fmt.Errorf("the file already has a %s column: remove it to create new links, or use import to keep the existing ones", ShortURLColumn)
		return nil, errors.Join(err, in.Close())
	}
	return &ListReader{Header: in.header.names, input: in}, nil
}

func isBareURL(text string) bool {
	return strings.HasPrefix(strings.ToLower(text), "http") && hasScheme(text)
}

// newTargetHeader returns the header of a file that has only targets.
func newTargetHeader() *header {
	return &header{separator: ',', names: []string{fieldTarget.String()}, columns: []column{{field: fieldTarget}}, matcher: newMatcher(purposeShorten, Options{})}
}

// newImplicitHeader returns a header for a file with one URL per line, or an error if its lines may be rows of several cells.
func newImplicitHeader(prefix string) (*header, error) {
	lines := slices.DeleteFunc(strings.Split(prefix, "\n"), func(line string) bool { return !hasContent(line) })
	if len(prefix) == bufferSize && len(lines) > 1 {
		// The last line may be truncated.
		lines = lines[:len(lines)-1]
	}
	for _, separator := range separators {
		if !slices.ContainsFunc(lines, func(line string) bool { return !strings.ContainsRune(line, separator) }) {
			return nil, fmt.Errorf("every line contains %q, which may be a separator or a part of the URLs: add a header row that names the columns, such as url", separator)
		}
	}
	return newTargetHeader(), nil
}

// Records yields the non-empty rows, and can be iterated once. An error means that the rest of the file cannot be read.
func (l *ListReader) Records() iter.Seq2[ListRecord, error] {
	return func(yield func(ListRecord, error) bool) {
		for r, err := range l.rows {
			if err != nil {
				yield(ListRecord{}, err)
				return
			}
			r.removeNullMarkers()
			record := ListRecord{Line: r.line, Warnings: r.warnings, Cells: make([]string, len(l.Header), len(l.Header)+1), Link: r.parseLink(l.specs, l.options)}
			copy(record.Cells, r.cells)
			if record.Err = r.err; record.Err != nil {
				record.Link = api.NewLink{}
			}
			if !yield(record, nil) {
				return
			}
		}
	}
}
