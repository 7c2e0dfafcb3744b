package linkfile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"
)

// maxSkippedColumns bounds input.SkippedColumns for JSON, where each row can have new names.
const maxSkippedColumns = 256

// input is an open file of any format. Every reader embeds it.
type input struct {
	// Product is the shortener that wrote the file, or the zero Product if it is unknown.
	Product Product
	// SkippedColumns names the columns that are not read. For JSON, it grows while Records is iterated.
	SkippedColumns []string
	// Warnings describes problems of the whole file. It is complete once Records has been iterated.
	Warnings []string

	// rows yields the non-empty rows. Each row is valid until the next iteration.
	rows iter.Seq2[*row, error]
	// header is nil unless the file is a table, and workbook is nil unless the table is a worksheet.
	header   *header
	workbook *workbook
	specs    *schema
	options  Options
}

// openInput detects the format of file from its content.
func openInput(file io.Reader, matcher fieldMatcher) (*input, error) {
	in := &input{specs: newSchema(), options: matcher.options}
	buffered := bufio.NewReader(file)
	// A read error recurs in the next read.
	signature, _ := buffered.Peek(len(sqliteSignature))
	switch {
	case strings.HasPrefix(string(signature), zipSignature):
		if err := in.openWorkbook(buffered, matcher); err != nil {
			return nil, errors.Join(err, in.Close())
		}
		return in, nil
	case in.options.Sheet != "":
		return nil, fmt.Errorf("--sheet is %q, but the file is not an Excel workbook", in.options.Sheet)
	}
	if err := checkBinaryFormat(string(signature)); err != nil {
		return nil, err
	}
	text, prefix, err := openText(buffered)
	if err != nil {
		return nil, err
	}
	return in, in.openTextFormat(text, prefix, matcher)
}

// jsonStart does not match a title above a header, such as "[draft] Links".
var jsonStart = regexp.MustCompile(`^\s*(\{\s*("|\}|$)|\[\s*([\[{"\]]|$)|$)`)

var jsonLineStart = regexp.MustCompile(`\n\[?\s*\{\s*"`)

// openTextFormat opens text, which starts with prefix.
func (in *input) openTextFormat(text io.Reader, prefix string, matcher fieldMatcher) error {
	isJSON := jsonStart.MatchString(prefix)
	switch {
	case isJSON && matcher.purpose != purposeShorten:
		return in.openJSON(text, prefix, matcher)
	case strings.TrimSpace(prefix) == "":
		return errors.New("the file is empty")
	case isJSON:
		return errors.New("the file is JSON: specify CSV or an Excel workbook, or use import to keep existing codes")
	case sqlDumpStart.MatchString(prefix):
		return errSQLDump
	}
	h, err := findHeader(prefix, matcher)
	if h == nil {
		switch firstLine := getFirstLine(prefix); {
		case matcher.purpose == purposeShorten && isBareURL(firstLine):
			h, err = newImplicitHeader(prefix)
		case matcher.purpose == purposeImport && isNetlifyFile(prefix):
			in.Product = findProduct(func(product Product) bool { return product.Name == netlifyProductName })
			in.rows = readNetlifyRows(text)
			return nil
		case jsonLineStart.MatchString(prefix):
			return fmt.Errorf("the file has text before its JSON: remove %.100q", firstLine)
		case strings.HasPrefix(firstLine, "<"):
			return errors.New("the file is XML or HTML: export the links as CSV or JSON")
		}
	}
	if err != nil {
		return err
	}
	in.setTable(h, h.readRows(text))
	return nil
}

func (in *input) setTable(h *header, rows iter.Seq2[*row, error]) {
	in.header, in.rows, in.Product, in.SkippedColumns = h, rows, h.matcher.product, h.listSkippedColumns()
}

// Close removes the temporary files of a workbook. It does not close the file that was read.
func (in *input) Close() error {
	if in.workbook == nil {
		return nil
	}
	return in.workbook.Close()
}

func getFirstLine(text string) string {
	line, _, _ := strings.Cut(strings.TrimSpace(text), "\n")
	return line
}
