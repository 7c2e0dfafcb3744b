package linkfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// targetPattern matches a cell that starts like a URL, with or without its scheme.
var targetPattern = regexp.MustCompile(`(?i)^[\s"]*([a-z][\w+.-]*://|(mailto|tel|sms):\S|([\pL\d-]+\.)+\pL{2,}([/?#:]|["\s]*$))`)

// checkMergedRows returns an error if the record that starts at line is several rows of the file.
// Two stray quotes form valid CSV: everything from the first to the second becomes one cell.
func (h *header) checkMergedRows(line int, cells []string) error {
	if !slices.ContainsFunc(cells, func(cell string) bool { return strings.Contains(cell, "\n") }) {
		return nil
	}
	// A file of edits needs no column of targets.
	targetIndex := 0
	if i := slices.IndexFunc(h.columns, func(c column) bool { return c.field == fieldTarget }); i >= 0 {
		targetIndex = h.columns[i].index
	}
	separator := string(h.separator)
	lines := strings.Split(strings.Join(cells, separator), "\n")
	rowCount := 0
	for _, text := range lines {
		parts := strings.Split(text, separator)
		// A line of a multiline cell that is only a URL is not a row of a table with several columns.
		if len(parts) > targetIndex && len(parts) >= min(len(h.names), 2) && slices.ContainsFunc(parts[targetIndex:], targetPattern.MatchString) {
			rowCount++
		}
	}
	if rowCount < 2 {
		return nil
	}
	return fmt.Errorf("a quoted cell spans several rows, so nothing was read from here to line %d: close the quote on this line", line+len(lines)-1)
}

// tsvReader adapts TSV for csv.Reader. Spreadsheets quote TSV cells as in CSV, but databases write quotes literally,
// so tsvReader escapes the quotes of a line that is a complete row only when they are read literally.
//
// Read returns at most one line, so that csv.Reader buffers nothing beyond its current record.
type tsvReader struct {
	input       *bufio.Reader
	columnCount int
	// isInRecord is set once the first line of a record has been read. The caller clears it before each record.
	isInRecord bool
	pending    []byte
	err        error
}

func (t *tsvReader) Read(buffer []byte) (int, error) {
	if len(t.pending) == 0 && t.err == nil {
		t.pending, t.err = t.input.ReadBytes('\n')
		if line := bytes.TrimRight(t.pending, "\r\n"); len(line) > 0 && !t.isInRecord {
			t.isInRecord = true
			if t.hasLiteralQuotes(line) {
				escaped := strings.NewReplacer(`"`, `""`, "\t", "\"\t\"").Replace(string(line))
				t.pending = fmt.Appendf(nil, `"%s"%s`, escaped, t.pending[len(line):])
			}
		}
	}
	if len(t.pending) == 0 {
		return 0, t.err
	}
	n := copy(buffer, t.pending)
	t.pending = t.pending[n:]
	return n, nil
}

func (t *tsvReader) hasLiteralQuotes(line []byte) bool {
	if !bytes.ContainsRune(line, '"') || bytes.Count(line, []byte("\t"))+1 != t.columnCount {
		return false
	}
	cells, err := newCSVReader(bytes.NewReader(line), '\t').Read()
	if err == nil {
		return len(cells) != t.columnCount
	}
	if len(cells) < t.columnCount-1 || errors.Is(err, csv.ErrBareQuote) {
		return true
	}
	// The last cell starts with a quote. If the next line has no tab, it continues that cell.
	// A read error recurs in the next call of ReadBytes.
	lookahead, _ := t.input.Peek(bufferSize)
	nextLine, _, _ := bytes.Cut(bytes.TrimSpace(lookahead), []byte("\n"))
	return len(nextLine) == 0 || bytes.ContainsRune(nextLine, '\t')
}
