package linkfile

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"iter"
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/xuri/excelize/v2"
)

// workbook is an open .xlsx file, and the directory of its temporary files.
type workbook struct {
	file      *excelize.File
	directory string
}

// sheetRow is a non-empty row of a worksheet. number is the row number that a spreadsheet displays.
type sheetRow struct {
	number int
	cells  []string
}

// maxInMemoryPartBytes is the size above which excelize extracts a worksheet or the shared strings to a temporary file.
const maxInMemoryPartBytes = 256 << 10

func (in *input) openWorkbook(file io.Reader, matcher fieldMatcher) error {
	directory, err := os.MkdirTemp("", "shortfleet-workbook-")
	if err != nil {
		return err
	}
	w := &workbook{directory: directory}
	in.workbook = w
	path, err := writeCheckedArchive(file, directory)
	if err != nil {
		return err
	}
	options := excelize.Options{TmpDir: directory, UnzipXMLSizeLimit: maxInMemoryPartBytes, ShortDatePattern: "yyyy-mm-dd hh:mm:ss"}
	if w.file, err = excelize.OpenFile(path, options); err != nil {
		return wrapWorkbookError(err)
	}
	w.normalizeNumberFormats()
	sheet, h, err := w.selectSheet(matcher)
	if err != nil {
		return err
	}
	in.setTable(h, w.readRows(sheet, h))
	return nil
}

func (w *workbook) Close() (err error) {
	if w.file != nil {
		err = w.file.Close()
	}
	return errors.Join(err, os.RemoveAll(w.directory))
}

// The IDs of number formats. excelize formats dateFormatID with ShortDatePattern, and does not format an unknown ID.
const (
	dateFormatID    = 14
	timeFormatID    = 21
	unknownFormatID = -1
)

var (
	formatLiteral = regexp.MustCompile(`\[.*?\]|".*?"|[\\_*].`)
	zeroPadding   = regexp.MustCompile(`^0{2,30}$`)
)

// normalizeNumberFormats makes each cell yield its value instead of its display, which may be rounded, or a date in a local order.
// Only zero padding is kept, because the number 7 with the format 000 is the code 007.
func (w *workbook) normalizeNumberFormats() {
	styles := w.file.Styles
	if styles == nil || styles.CellXfs == nil {
		return
	}
	replacementIDs := map[int]int{}
	// These are the built-in date formats, including the East Asian ones, and the built-in time formats.
	for _, id := range []int{14, 15, 16, 17, 22, 27, 28, 29, 30, 31, 36, 50, 51, 52, 53, 54, 57, 58} {
		replacementIDs[id] = dateFormatID
	}
	for _, id := range []int{18, 19, 20, 21, 32, 33, 45, 47} {
		replacementIDs[id] = timeFormatID
	}
	if styles.NumFmts != nil {
		keptFormats := styles.NumFmts.NumFmt[:0]
		for _, format := range styles.NumFmts.NumFmt {
			switch code := strings.ToLower(formatLiteral.ReplaceAllString(format.FormatCode, "")); {
			case zeroPadding.MatchString(format.FormatCode):
				format.FormatCode16 = ""
				replacementIDs[format.NumFmtID], keptFormats = format.NumFmtID, append(keptFormats, format)
			case strings.ContainsAny(code, "yd"):
				replacementIDs[format.NumFmtID] = dateFormatID
			case strings.ContainsAny(code, "hs"):
				replacementIDs[format.NumFmtID] = timeFormatID
			}
		}
		styles.NumFmts.NumFmt = keptFormats
	}
	for i, style := range styles.CellXfs.Xf {
		styles.CellXfs.Xf[i].NumFmtID = new(unknownFormatID)
		if style.NumFmtID != nil {
			styles.CellXfs.Xf[i].NumFmtID = new(cmp.Or(replacementIDs[*style.NumFmtID], unknownFormatID))
		}
	}
}

// selectSheet returns the sheet that Options.Sheet names, or else the only visible one that has a header.
func (w *workbook) selectSheet(matcher fieldMatcher) (sheet string, h *header, err error) {
	sheets := w.file.GetSheetList()
	if requested := matcher.options.Sheet; requested != "" {
		if !slices.ContainsFunc(sheets, func(name string) bool { return strings.EqualFold(name, requested) }) {
			return "", nil, fmt.Errorf("--sheet is %q, but the workbook's sheets are %.300q", requested, strings.Join(sheets, ", "))
		}
		h, err = w.findHeader(requested, matcher)
		return requested, h, err
	}
	var firstErr error
	for _, name := range sheets {
		if isVisible, err := w.file.GetSheetVisible(name); err == nil && !isVisible {
			continue
		}
		switch candidate, candidateErr := w.findHeader(name, matcher); {
		case candidate == nil:
			firstErr = cmp.Or(firstErr, fmt.Errorf("sheet %.60q: %w", name, candidateErr))
		case h != nil:
			return "", nil, fmt.Errorf("the sheets %.60q and %.60q both have links: select one with --sheet", sheet, name)
		default:
			sheet, h, err = name, candidate, candidateErr
		}
	}
	if h == nil {
		return "", nil, cmp.Or(firstErr, errors.New("the workbook has no visible sheet"))
	}
	return sheet, h, err
}

// findHeader is the function findHeader for a sheet.
func (w *workbook) findHeader(sheet string, matcher fieldMatcher) (*header, error) {
	var best *header
	var firstRow sheetRow
	rowCount, columnCount := 0, 0
	for r, err := range w.readSheet(sheet) {
		if err != nil {
			return nil, err
		}
		if rowCount++; rowCount == 1 {
			firstRow = r
		} else if rowCount > maxHeaderCandidates {
			break
		}
		columnCount = max(columnCount, len(r.cells))
		candidate := newHeader(r.cells, matcher)
		if candidate.separator, candidate.endLine = ',', r.number; candidate.isBetterThan(best) {
			best = candidate
		}
	}
	switch {
	case best == nil && matcher.purpose == purposeShorten && columnCount == 1 && isBareURL(firstRow.cells[0]):
		return newTargetHeader(), nil
	case best == nil:
		return nil, matcher.newMissingHeaderError(strings.Join(firstRow.cells, ","))
	}
	// As in the CSV that a spreadsheet saves, a column needs no name.
	best.names = append(best.names, make([]string, columnCount-len(best.names))...)
	return best, best.checkNames()
}

func (w *workbook) readSheet(sheet string) iter.Seq2[sheetRow, error] {
	return func(yield func(sheetRow, error) bool) {
		rows, err := w.file.Rows(sheet)
		if err != nil {
			yield(sheetRow{}, wrapWorkbookError(err))
			return
		}
		defer func() { _ = rows.Close() }()
		for number := 1; err == nil && rows.Next(); number++ {
			var cells []string
			if cells, err = rows.Columns(); err != nil || !slices.ContainsFunc(cells, hasContent) {
				continue
			}
			for i, cell := range cells {
				if date, isMidnight := strings.CutSuffix(cell, " 00:00:00"); isMidnight && len(date) == len(time.DateOnly) {
					cells[i] = date
				}
			}
			if !yield(sheetRow{number, cells}, nil) {
				return
			}
		}
		if err = cmp.Or(err, rows.Error()); err != nil {
			yield(sheetRow{}, wrapWorkbookError(err))
		}
	}
}

// readRows yields the rows of sheet after h.
func (w *workbook) readRows(sheet string, h *header) iter.Seq2[*row, error] {
	return func(yield func(*row, error) bool) {
		var r row
		for source, err := range w.readSheet(sheet) {
			if err != nil {
				yield(nil, err)
				return
			}
			if source.number <= h.endLine {
				continue
			}
			cells := h.padCells(source.cells)
			r = row{line: source.number, source: SourceRow{cells: cells}}
			if slices.ContainsFunc(cells[len(h.names):], hasContent) {
				r.err = fmt.Errorf("the row has a value in column %d, but the header has %d columns: name the column", len(cells), len(h.names))
			}
			if h.assignCells(&r, cells); !yield(&r, nil) {
				return
			}
		}
	}
}
