package linkfile

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"
)

// readRows yields the non-empty rows after the header. Each row is valid until the next iteration.
func (h *header) readRows(text io.Reader) iter.Seq2[*row, error] {
	return func(yield func(*row, error) bool) {
		if _, err := io.CopyN(io.Discard, text, h.endOffset); err != nil {
			yield(nil, err)
			return
		}
		// Without a limit per row, an unterminated quote would load the rest of the file into memory.
		limited := &io.LimitedReader{R: text}
		var source io.Reader = limited
		var tsv tsvReader
		if h.separator == '\t' {
			tsv = tsvReader{input: bufio.NewReaderSize(limited, bufferSize), columnCount: len(h.names)}
			source = &tsv
		}
		// unparsed holds the text that reader has buffered, from the start of its current row.
		var unparsed bytes.Buffer
		reader := newCSVReader(io.TeeReader(source, &unparsed), h.separator)
		r := row{line: h.endLine}
		for {
			limited.N, tsv.isInRecord = maxRowBytes, false
			startOffset := reader.InputOffset()
			cells, err := reader.Read()
			rowText := unparsed.Next(int(reader.InputOffset() - startOffset))
			parseErr, isMalformed := errors.AsType[*csv.ParseError](err)
			switch {
			case limited.N == 0:
				yield(nil, fmt.Errorf("the row after line %d exceeds %d MiB: check it for an unterminated quote", r.line, maxRowBytes>>20))
				return
			case errors.Is(err, io.EOF):
				return
			case isMalformed:
				r = row{line: h.endLine + parseErr.StartLine, err: h.translateParseError(parseErr), cells: cells}
			case err != nil:
				yield(nil, wrapReadError(r.line+1, err))
				return
			case !slices.ContainsFunc(cells, hasContent):
				continue
			default:
				line, _ := reader.FieldPos(0)
				r = row{line: h.endLine + line}
				r.err = h.checkMergedRows(r.line, cells)
				h.assignCells(&r, cells)
			}
			if r.source.cells = cells; r.err != nil && len(cells) <= len(h.names) || isMalformed {
				// Quoting or padding the cells would hide the error from the next import.
				r.source = SourceRow{text: string(rowText)}
			}
			if !yield(&r, nil) {
				return
			}
		}
	}
}

func hasContent(cell string) bool { return strings.TrimSpace(cell) != "" }

func (h *header) translateParseError(err *csv.ParseError) error {
	if err.Line > err.StartLine {
		return fmt.Errorf("a quote is unterminated, so nothing was read from here to line %d", h.endLine+err.Line)
	}
	return errors.New(`a quote is misplaced: enclose a cell that contains " in quotes, and double each " within it`)
}

// assignCells stores each cell in the field of r that its column matches.
func (h *header) assignCells(r *row, cells []string) {
	columnCount := len(h.names)
	r.cells = cells
	if len(cells) > columnCount && slices.ContainsFunc(cells[columnCount:], hasContent) {
		r.setError(fmt.Errorf("the row has %d cells, but the header has %d: enclose a cell that contains %q in quotes", len(cells), columnCount, h.separator))
		r.cells = append(slices.Clone(cells[:columnCount-1]), strings.Join(cells[columnCount-1:], string(h.separator)))
	}
	if i := h.errorIndex; i > 0 && i < len(cells) && hasContent(cells[i]) && !errorMessageStart.MatchString(cells[i]) {
		// Otherwise the rest of a cell with an unquoted separator would be skipped as a message.
		r.setError(fmt.Errorf("%s is %.60q, which import did not write: enclose a cell that contains %q in quotes", errorColumn, cells[i], h.separator))
	}
	for _, c := range h.columns {
		if c.index < len(cells) {
			if cells[c.index] == uncalculatedMarker && h.matcher.readsField(c.field) {
				r.setError(fmt.Errorf("%.60s is a formula without a cached value: open and save the workbook in a spreadsheet, or enter the value", h.names[c.index]))
			}
			r.setField(c.fieldMatch, h.names[c.index], unescapeCell(strings.TrimSpace(cells[c.index])))
		} else if (c.field == fieldVersion || c.field == fieldState && r.text[fieldMetadata] == "") && h.hasField(fieldGateWithheld) {
			// Every link in shortfleet's exports has these cells. A truncated row may lack its gate or a part of its target.
			r.err = fmt.Errorf("the row is truncated: it has %d of %d cells", len(cells), columnCount)
		}
	}
	for i, cell := range cells[:min(len(cells), columnCount)] {
		if !strings.HasPrefix(cell, "{") {
			continue
		}
		if h.objects == nil {
			h.objects = newObjectReader(h.matcher, func(string) {})
		}
		h.objects.readCell(h.names[i], cell, r)
	}
}
