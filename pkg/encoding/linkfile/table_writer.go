package linkfile

import (
	"bufio"
	"encoding/csv"
	"io"
)

// TableWriter writes CSV with any columns. It escapes each cell as an export does, so that a spreadsheet evaluates none.
type TableWriter struct{ output *csv.Writer }

// NewTableWriter returns a writer that buffers its output until Flush.
func NewTableWriter(output io.Writer) TableWriter {
	return TableWriter{csv.NewWriter(bufio.NewWriterSize(output, bufferSize))}
}

// WriteRow writes one row. It overwrites the elements of cells.
func (w TableWriter) WriteRow(cells ...string) error {
	for i, cell := range cells {
		cells[i] = escapeCell(cell)
	}
	return w.output.Write(cells)
}

// Flush writes the buffer, and returns the first error of any write.
func (w TableWriter) Flush() error {
	w.output.Flush()
	return w.output.Error()
}
