package linkfile

import (
	"bufio"
	"encoding/csv"
	"fmt"
	"io"
	"regexp"
	"strings"

	"encoding/json/jsontext"
)

// errorColumn is the column in which a FailedRowWriter writes the cause. Readers skip it.
const errorColumn = "import_error"

// errorMessageStart matches the text of errorColumn.
var errorMessageStart = regexp.MustCompile(`^('")?line \d+: `)

// SourceRow is a row as its file has it.
type SourceRow struct {
	// number is the 1-based position among the file's rows. Unlike a line number, it is unique in minified JSON.
	number, line int
	// cells is set for a well-formed row of a table, and text for any other row.
	cells []string
	text  string
}

// EstimateBytes returns the approximate memory that s retains.
func (s SourceRow) EstimateBytes() int {
	const stringHeaderBytes = 16
	byteCount := len(s.text)
	for _, cell := range s.cells {
		byteCount += stringHeaderBytes + len(cell)
	}
	return byteCount
}

// FailedRowWriter writes rows in a form that can be corrected and imported again: with all their cells, and the cause of the failure.
type FailedRowWriter struct {
	output *bufio.Writer
	// header and table are nil unless the input is a table.
	header      *header
	table       *csv.Writer
	hasComments bool
	lastNumber  int
}

// FailedRowExtension returns the file name extension of the format that a FailedRowWriter of r writes.
func (r *Reader) FailedRowExtension() string {
	if r.header != nil {
		return ".csv"
	}
	if r.Product.Name == netlifyProductName {
		return ".txt"
	}
	return ".jsonl"
}

// NewFailedRowWriter returns a writer of r's rows. It writes nothing before the first row, and buffers its output until Flush.
func (r *Reader) NewFailedRowWriter(output io.Writer) *FailedRowWriter {
	w := &FailedRowWriter{output: bufio.NewWriterSize(output, bufferSize), header: r.header, hasComments: r.Product.Name == netlifyProductName}
	if r.header != nil {
		// csv.NewWriter uses w.output as its buffer, so text and cells stay in order.
		w.table = csv.NewWriter(w.output)
		w.table.Comma = r.header.separator
	}
	return w
}

// WriteRow writes source, unless it was the previous row, as for a row with several codes.
func (w *FailedRowWriter) WriteRow(source SourceRow, cause error) error {
	if source.number == w.lastNumber || source.number == 0 {
		return nil
	}
	if w.header != nil && w.lastNumber == 0 {
		if err := w.writeCells(w.header.names, errorColumn); err != nil {
			return err
		}
	}
	w.lastNumber = source.number
	message := fmt.Sprintf("line %d: %v", source.line, cause)
	if source.cells != nil {
		return w.writeCells(source.cells, message)
	}
	text := strings.TrimRight(source.text, "\r\n")
	if w.header != nil && mayHaveFormula(text) {
		// A malformed row has no known cell boundaries at which to escape. As one cell, it lacks a code or a target and fails again.
		return w.writeCells([]string{text}, message)
	}
	if w.hasComments {
		text = "# " + strings.Join(strings.Fields(message), " ") + "\n" + text
	} else if w.header == nil {
		text = addErrorMember(text, message)
	}
	_, err := w.output.WriteString(text + "\n")
	return err
}

// mayHaveFormula reports whether rowText has a formula without an apostrophe at any position that could start a cell.
func mayHaveFormula(rowText string) bool {
	return hasFormulaAfter("\n"+strings.ReplaceAll(rowText, "'", "_"), separators+"\r\n")
}

// writeCells writes cells and then message, which replaces the message of an earlier import.
func (w *FailedRowWriter) writeCells(cells []string, message string) error {
	cells = w.header.padCells(cells)
	if index := w.header.errorIndex; index == 0 {
		cells = append(cells, message)
	} else if !hasContent(cells[index]) || errorMessageStart.MatchString(cells[index]) {
		cells[index] = message
	}
	for i, cell := range cells {
		cell = strings.TrimSpace(cell)
		if w.table.Comma != ',' && hasFormulaAfter(cell, ",") {
			// A spreadsheet may split a .csv file at commas, whatever its separator.
			cells[i] = strings.ReplaceAll(quoteCell(cell), ",", `\x2c`)
		} else {
			cells[i] = EscapeFormula(cell)
		}
	}
	return w.table.Write(cells)
}

// addErrorMember returns object on one line, with message as its last member. It returns invalid JSON unchanged.
func addErrorMember(object, message string) string {
	value := jsontext.Value(object)
	if value.Compact() != nil {
		return object
	}
	if value.Kind() != '{' || len(value) == len("{}") {
		return string(value)
	}
	members := string(value[:len(value)-1])
	const prefix = `,"` + errorColumn + `":`
	if before, after, found := strings.CutLast(members, prefix); found && jsontext.Value(after).IsValid() {
		members = before
	}
	// AppendQuote replaces invalid UTF-8, which is its only error.
	quoted, _ := jsontext.AppendQuote(nil, message)
	return members + prefix + string(quoted) + "}"
}

// Flush writes any buffered rows.
func (w *FailedRowWriter) Flush() error { return w.output.Flush() }
