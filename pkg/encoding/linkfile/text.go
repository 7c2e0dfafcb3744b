package linkfile

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/runes"
	"golang.org/x/text/transform"
)

const (
	// bufferSize is the size of I/O buffers, and so of the prefix from which a file's format and header are detected.
	bufferSize = 64 << 10
	// maxRowBytes exceeds the size of the largest link in either format.
	maxRowBytes = 4 << 20
)

// openText returns the content of file as UTF-8, and a copy of its first bufferSize bytes.
func openText(file io.Reader) (text io.Reader, prefix string, err error) {
	buffered := bufio.NewReaderSize(transform.NewReader(file, unicode.BOMOverride(encoding.UTF8Validator)), bufferSize)
	peeked, err := buffered.Peek(bufferSize)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, "", wrapReadError(bytes.Count(peeked, []byte("\n"))+1, err)
	}
	text, prefix = normalizeLineEndings(buffered, string(peeked))
	return text, prefix, nil
}

// wrapReadError adds the line number to an error after which the file cannot be read.
func wrapReadError(line int, err error) error {
	if errors.Is(err, encoding.ErrInvalidUTF8) {
		return fmt.Errorf(`line %d is not UTF-8 text: save the file as "CSV UTF-8"`, line)
	}
	if errors.Is(err, bufio.ErrTooLong) {
		return fmt.Errorf("line %d exceeds the limit of %d MiB", line, maxRowBytes>>20)
	}
	return fmt.Errorf("line %d: %w", line, err)
}

// normalizeLineEndings replaces CR with LF if the first line of prefix ends in CR alone, as in Excel's "Macintosh" CSV.
// A line break within a cell of such a file is LF.
func normalizeLineEndings(text io.Reader, prefix string) (io.Reader, string) {
	if firstLine, _, hasLF := strings.Cut(prefix, "\n"); !strings.Contains(strings.TrimRight(firstLine, "\r"), "\r") && (hasLF || !strings.HasSuffix(prefix, "\r")) {
		return text, prefix
	}
	replaceCR := func(r rune) rune {
		if r == '\r' {
			return '\n'
		}
		return r
	}
	return transform.NewReader(text, runes.Map(replaceCR)), strings.Map(replaceCR, prefix)
}

// readLineRows yields a row for each non-empty line for which parseLine returns true.
func readLineRows(text io.Reader, parseLine func(line []byte, r *row) bool) iter.Seq2[*row, error] {
	return func(yield func(*row, error) bool) {
		lines := bufio.NewScanner(text)
		lines.Buffer(make([]byte, bufferSize), maxRowBytes)
		var r row
		for lines.Scan() {
			r = row{line: r.line + 1}
			if len(bytes.TrimSpace(lines.Bytes())) == 0 || !parseLine(lines.Bytes(), &r) {
				continue
			}
			// After a read error the scanner returns a partial line, which must not become a link.
			if lines.Err() != nil {
				r.line--
				break
			}
			r.source.text = lines.Text()
			if !yield(&r, nil) {
				return
			}
		}
		if err := lines.Err(); err != nil {
			yield(nil, wrapReadError(r.line+1, err))
		}
	}
}
