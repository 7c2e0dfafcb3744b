package cli

import (
	"fmt"
	"io"
	"os"
	"time"
	_ "time/tzdata" // --tz must work where the system has no zone files.

	"github.com/shortfleet/shortfleet/pkg/encoding/linkfile"
)

// TimeZoneFlag holds the time zone of times that have no offset.
type TimeZoneFlag struct {
	TZ string `name:"tz" default:"UTC" help:"The time zone of days, and of times without an offset, such as Asia/Kolkata."`
}

func (z TimeZoneFlag) buildOptions() (linkfile.Options, error) {
	location, err := time.LoadLocation(z.TZ)
	if err != nil {
		return linkfile.Options{}, fmt.Errorf("--tz %q is not an IANA time zone, such as Asia/Kolkata", z.TZ)
	}
	return linkfile.Options{Location: location}, nil
}

// parseTime parses text, the value of flag. It returns the zero time if text is empty.
func (z TimeZoneFlag) parseTime(flag, text, dateOrder string) (time.Time, error) {
	options, err := z.buildOptions()
	if err != nil || text == "" {
		return time.Time{}, err
	}
	options.DateOrder = dateOrder
	parsed, err := options.ParseTime(text)
	if err != nil {
		return parsed, fmt.Errorf("%s %q is not a time such as 2025-03-04 or 2025-03-04T10:00", flag, text)
	}
	return parsed, nil
}

// SourceFlags holds the flags that select the cells of an input file.
type SourceFlags struct {
	CodeColumn string   `env:"-" group:"File" placeholder:"NAME" help:"The column of codes, if it has an unusual name."`
	Sheet      string   `env:"-" group:"File" placeholder:"NAME" help:"The sheet of a workbook, if several have links."`
	Ignore     []string `env:"-" group:"File" placeholder:"NAME" help:"Columns to skip."`
}

// FileFlags holds the flags that resolve ambiguities in an input file.
type FileFlags struct {
	Column string `env:"-" group:"File" placeholder:"NAME" help:"The column of targets, if it has an unusual name."`
	SourceFlags
	DateOrder string `group:"File" enum:"dmy,mdy," default:"" placeholder:"dmy|mdy" help:"The order of day and month in a date such as 03/04/2025."`
}

// readFile opens path, or stdin for "-", and passes it to process. It shows a progress bar of the bytes read.
func (f FileFlags) readFile(p *printer, path string, timeZone TimeZoneFlag, printsResults bool, process func(io.Reader, linkfile.Options) error) error {
	options, err := timeZone.buildOptions()
	if err != nil {
		return err
	}
	options.TargetColumn, options.CodeColumn, options.IgnoredColumns, options.DateOrder = f.Column, f.CodeColumn, f.Ignore, f.DateOrder
	options.Sheet = f.Sheet

	file, size := os.Stdin, int64(unknownTotal)
	if path != "-" {
		if file, err = os.Open(path); err != nil {
			return err
		}
		defer func() { _ = file.Close() }()
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() && info.Size() > 0 {
		size = info.Size()
	}
	p.startProgress("Reading", size, unitBytes, printsResults)
	defer p.stopProgress()
	return process(io.TeeReader(file, p.progress), options)
}

// checkFailedRows returns an error unless failedCount is zero, to set the exit status. Each row's error has been printed already.
func checkFailedRows(failedCount int) error {
	if failedCount == 0 {
		return nil
	}
	return fmt.Errorf("%s failed", formatCount(failedCount, "row"))
}

// maxPrintedRowWarnings keeps a column of NULL from hiding the errors of a large file.
const maxPrintedRowWarnings = 100

// rowWarnings prints the first warnings about a file's rows, and counts the rest.
type rowWarnings struct {
	printer *printer
	count   int
}

func (w *rowWarnings) printWarnings(line int, warnings []string) {
	for _, warning := range warnings {
		if w.count++; w.count <= maxPrintedRowWarnings {
			w.printer.printMessage("line %d: warning: %s", line, warning)
		}
	}
}

func (w *rowWarnings) printOmittedCount() {
	if w.count > maxPrintedRowWarnings {
		w.printer.printMessage("Omitted %s.", formatCount(w.count-maxPrintedRowWarnings, "more warning"))
	}
}
