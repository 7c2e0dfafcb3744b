package linkfile

import (
	"archive/zip"
	"bufio"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const zipSignature = "PK\x03\x04"

// The limits of a workbook. excelize streams worksheets and shared strings, but holds other parts and each row in memory.
const (
	maxWorkbookBytes     = 32 << 20
	maxWorkbookXMLBytes  = 128 << 20
	maxWorkbookPartCount = 2000
	// Cells compress about tenfold. The ratio is not limited below minRatioCheckBytes.
	maxCompressionRatio = 100
	minRatioCheckBytes  = 16 << 20
	// maxItemBytes and maxItemElementCount apply to a row, to a shared string, and to a whole part that is not streamed.
	maxItemBytes        = maxRowBytes
	maxItemElementCount = 100_000
	// maxSharedStringBytes and maxRowValueCount bound a row whose cells all refer to one long string.
	maxSharedStringBytes = 128 << 10
	maxRowValueCount     = 256
	maxSharedStringCount = 1_000_000
	maxXMLDepth          = 32
)

func newWorkbookLimitError(limit int, unit string) error {
	return fmt.Errorf("the workbook exceeds the limit of %d %s: save it as CSV, which has no limit", limit, unit)
}

func wrapWorkbookError(err error) error {
	return fmt.Errorf("the workbook cannot be read: %w", err)
}

// writeCheckedArchive writes the parts of a workbook that hold cells to an archive in directory, and returns its path.
// excelize treats malformed XML as the end of a sheet, and has no limits of its own on a row, so each part is checked first.
func writeCheckedArchive(file io.Reader, directory string) (path string, err error) {
	original, err := os.CreateTemp(directory, "")
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, original.Close()) }()
	size, err := io.Copy(original, io.LimitReader(file, maxWorkbookBytes+1))
	if err != nil {
		return "", err
	}
	parts, err := selectWorkbookParts(original, size)
	if err != nil {
		return "", err
	}
	checked, err := os.Create(filepath.Join(directory, "checked.xlsx"))
	if err != nil {
		return "", err
	}
	defer func() { err = errors.Join(err, checked.Close()) }()
	archive := zip.NewWriter(checked)
	for _, part := range parts {
		var formulas uncalculatedFormulas
		if err := checkWorkbookPart(part, &formulas); err != nil {
			return "", err
		}
		if err := formulas.copyPart(archive, part); err != nil {
			return "", err
		}
	}
	return checked.Name(), archive.Close()
}

// selectWorkbookParts omits images, charts and caches. archive/zip fails if a part is larger than the size that is checked here.
func selectWorkbookParts(file io.ReaderAt, size int64) ([]*zip.File, error) {
	if size > maxWorkbookBytes {
		return nil, newWorkbookLimitError(maxWorkbookBytes>>20, "MiB")
	}
	archive, err := zip.NewReader(file, size)
	if err != nil {
		return nil, wrapWorkbookError(err)
	}
	if len(archive.File) > maxWorkbookPartCount {
		return nil, newWorkbookLimitError(maxWorkbookPartCount, "parts")
	}
	var parts []*zip.File
	var totalBytes uint64
	for _, part := range archive.File {
		if name := normalizePartName(part); isStreamedPart(part) || slices.Contains([]string{
			"[content_types].xml", "_rels/.rels", "xl/workbook.xml", "xl/_rels/workbook.xml.rels", "xl/styles.xml",
		}, name) {
			parts = append(parts, part)
			totalBytes += min(part.UncompressedSize64, maxWorkbookXMLBytes+1)
		}
	}
	switch {
	case !slices.ContainsFunc(parts, func(part *zip.File) bool { return normalizePartName(part) == "xl/workbook.xml" }):
		return nil, errors.New("the file is a ZIP archive, but not an .xlsx workbook: extract an archive, or save a spreadsheet as .xlsx or CSV")
	case totalBytes > maxWorkbookXMLBytes:
		return nil, newWorkbookLimitError(maxWorkbookXMLBytes>>20, "MiB when uncompressed")
	case totalBytes > max(minRatioCheckBytes, maxCompressionRatio*uint64(size)):
		return nil, newWorkbookLimitError(maxCompressionRatio, "times its size when uncompressed")
	}
	return parts, nil
}

func normalizePartName(part *zip.File) string {
	return strings.ToLower(strings.ReplaceAll(part.Name, `\`, "/"))
}

func isStreamedPart(part *zip.File) bool {
	name := normalizePartName(part)
	return name == "xl/sharedstrings.xml" || strings.HasPrefix(name, "xl/worksheets/") && strings.HasSuffix(name, ".xml")
}

// checkWorkbookPart returns an error unless part is complete XML within the limits. It passes each token to formulas.
func checkWorkbookPart(part *zip.File, formulas *uncalculatedFormulas) error {
	content, err := part.Open()
	if err != nil {
		return wrapWorkbookError(err)
	}
	defer func() { _ = content.Close() }()
	limited := &io.LimitedReader{R: content, N: maxItemBytes}
	decoder := xml.NewDecoder(bufio.NewReader(limited))
	counter := itemCounter{isStreamed: isStreamedPart(part)}
	for {
		startOffset := decoder.InputOffset()
		token, err := decoder.Token()
		switch {
		case limited.N == 0:
			return newWorkbookLimitError(maxItemBytes>>20, "MiB in one row or in its styles")
		case errors.Is(err, io.EOF):
			return nil
		case err != nil:
			return wrapWorkbookError(fmt.Errorf("%.100s: %w", part.Name, err))
		}
		if err := errors.Join(counter.addToken(token, decoder.InputOffset()), formulas.addToken(token, startOffset)); err != nil {
			return err
		}
		if counter.itemOffset == decoder.InputOffset() {
			limited.N = maxItemBytes
		}
	}
}

// itemCounter measures the items of a part: the pieces that excelize holds in memory at once.
type itemCounter struct {
	isStreamed bool
	// itemDepth is the depth of the open row or shared string, or 0 outside one.
	depth, itemDepth int
	// itemOffset is the end of the previous item.
	itemOffset                                  int64
	elementCount, valueCount, sharedStringCount int
}

func (c *itemCounter) addToken(token xml.Token, endOffset int64) error {
	switch element := token.(type) {
	case xml.StartElement:
		c.depth++
		c.elementCount++
		if name := element.Name.Local; name == "v" {
			c.valueCount++
		} else if c.itemDepth == 0 && (name == "row" || name == "si") {
			c.itemDepth = c.depth
		}
	case xml.EndElement:
		if element.Name.Local == "si" {
			if c.sharedStringCount++; endOffset-c.itemOffset > maxSharedStringBytes {
				return newWorkbookLimitError(maxSharedStringBytes>>10, "KiB in one cell")
			}
		}
		if c.depth == c.itemDepth {
			c.itemDepth = 0
		}
		if c.depth--; c.isStreamed && c.itemDepth == 0 {
			c.itemOffset, c.elementCount, c.valueCount = endOffset, 0, 0
		}
	}
	switch {
	case c.depth > maxXMLDepth:
		return newWorkbookLimitError(maxXMLDepth, "levels of XML")
	case c.elementCount > maxItemElementCount:
		return newWorkbookLimitError(maxItemElementCount, "XML elements in one row or in its styles")
	case c.valueCount > maxRowValueCount:
		return newWorkbookLimitError(maxRowValueCount, "values in one row")
	case c.sharedStringCount > maxSharedStringCount:
		return newWorkbookLimitError(maxSharedStringCount, "distinct texts")
	}
	return nil
}
