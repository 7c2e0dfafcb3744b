package linkfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"

	"encoding/json/jsontext"
)

// readJSONLines yields a row for each line. Unlike in a document, a syntax error affects only its own row.
func readJSONLines(text io.Reader, objects *objectReader) iter.Seq2[*row, error] {
	return readLineRows(text, func(line []byte, r *row) bool {
		if err := objects.readObject(line, r); err != nil {
			*r = row{line: r.line, err: fmt.Errorf("the line is not exactly one JSON object: %w", err)}
			if bytes.HasPrefix(line, []byte(`{"setting"`)) {
				r.text[fieldMetadata] = string(line)
			}
		}
		return true
	})
}

var errIterationStopped = errors.New("the consumer of the rows has stopped")

// documentReader streams the links in a sequence of JSON documents, such as the concatenated pages of an API's listing.
type documentReader struct {
	in      *input
	objects *objectReader
	yield   func(*row, error) bool

	decoder *jsontext.Decoder
	limited io.LimitedReader
	// unparsed holds the text from offset on that decoder has buffered. line is the line number at offset.
	unparsed bytes.Buffer
	offset   int64
	line     int

	row      row
	rowCount int64
	// declaredCount is the largest total number of links that a document states, and hasMorePages is set if the last document has a next page.
	declaredCount int64
	hasMorePages  bool
}

// readJSONDocuments yields a row for each value at path.
func (in *input) readJSONDocuments(text io.Reader, path []pathStep, objects *objectReader) iter.Seq2[*row, error] {
	return func(yield func(*row, error) bool) {
		d := &documentReader{in: in, objects: objects, yield: yield, limited: io.LimitedReader{R: text, N: maxRowBytes}, line: 1}
		// Detecting duplicate names needs memory for each member of a wrapper. objectReader detects them within a link.
		d.decoder = jsontext.NewDecoder(io.TeeReader(&d.limited, &d.unparsed), jsontext.AllowDuplicateNames(true))
		var err error
		for err == nil {
			if d.decoder.PeekKind() == '{' {
				d.hasMorePages = false
			}
			err = d.readLinks(path)
		}
		switch {
		case errors.Is(err, errIterationStopped):
		case d.limited.N == 0:
			yield(nil, fmt.Errorf("line %d: a JSON value exceeds the limit of %d MiB", d.line, maxRowBytes>>20))
		case !errors.Is(err, io.EOF):
			if syntaxErr, isSyntax := errors.AsType[*jsontext.SyntacticError](err); isSyntax {
				d.advanceTo(max(syntaxErr.ByteOffset, d.offset))
				err = fmt.Errorf("the JSON is invalid or truncated at byte %d: %w", syntaxErr.ByteOffset, syntaxErr.Err)
			}
			yield(nil, wrapReadError(d.line, err))
		case d.declaredCount > d.rowCount:
			in.Warnings = append(in.Warnings, fmt.Sprintf("The file has %d of the %d links that it reports: import the API's other pages too.", d.rowCount, d.declaredCount))
		case d.hasMorePages:
			in.Warnings = append(in.Warnings, "The file reports that its list is incomplete: import the API's other pages too.")
		}
	}
}

// advanceTo counts the lines before offset, and renews the limit for the next value.
func (d *documentReader) advanceTo(offset int64) {
	d.line += bytes.Count(d.unparsed.Next(int(offset-d.offset)), []byte("\n"))
	d.offset, d.limited.N = offset, maxRowBytes
}

func (d *documentReader) readToken() (jsontext.Token, error) {
	token, err := d.decoder.ReadToken()
	if err == nil {
		d.advanceTo(d.decoder.InputOffset())
	}
	return token, err
}

// readLinks reads the next value, and yields the links at path within it.
func (d *documentReader) readLinks(path []pathStep) error {
	if len(path) == 0 && d.decoder.PeekKind() != 'n' {
		return d.readLink()
	}
	token, err := d.readToken()
	switch {
	case err != nil || token.Kind() == 'n':
		return err
	case token.Kind() != path[0].container:
		return fmt.Errorf("the value starts with %s, but the one around the first link starts with %s", token.Kind(), path[0].container)
	}
	for kind := d.decoder.PeekKind(); kind != '}' && kind != ']'; kind = d.decoder.PeekKind() {
		if err := d.readChild(path); err != nil {
			return err
		}
	}
	_, err = d.readToken()
	return err
}

// readChild reads an element or a member of the container path[0].
func (d *documentReader) readChild(path []pathStep) error {
	if path[0].container == '{' {
		token, err := d.readToken()
		if err != nil {
			return err
		}
		name := token.String()
		if path[0].matchesAnyName && d.decoder.PeekKind() != '{' || !path[0].matchesAnyName && name != path[0].name {
			return d.skipMember(name)
		}
	}
	return d.readLinks(path[1:])
}

func (d *documentReader) readLink() error {
	value, err := d.decoder.ReadValue()
	if err != nil {
		return err
	}
	d.advanceTo(d.decoder.InputOffset() - int64(len(value)))
	d.rowCount++
	d.row = row{line: d.line, source: SourceRow{text: string(value)}}
	if err := d.objects.readObject(value, &d.row); err != nil {
		d.row.err = fmt.Errorf("the value is not a valid JSON object: %w", err)
	}
	if !d.yield(&d.row, nil) {
		return errIterationStopped
	}
	return nil
}

// skipMember skips the value of a wrapper's member one token at a time, so its size is not limited.
func (d *documentReader) skipMember(name string) error {
	if d.decoder.PeekKind() == '[' {
		d.in.addSkippedColumn(name)
	}
	depth, previousString := d.decoder.StackDepth(), ""
	for {
		token, err := d.readToken()
		if err != nil {
			return err
		}
		if token.Kind() == '"' && d.decoder.StackDepth() > depth {
			previousString = token.String()
		} else if d.decoder.StackDepth() <= depth+1 {
			d.readPagination(name+"."+previousString, token)
		}
		if d.decoder.StackDepth() == depth {
			return nil
		}
	}
}

// readPagination records token if the member at path says that the listing has other pages.
func (d *documentReader) readPagination(path string, token jsontext.Token) {
	switch normalizeName(path) {
	case "total", "totalcount", "count", "metatotal", "paginationtotal", "paginationtotalitems", "statstotallinks":
		if count, err := parseCount(token.String()); err == nil {
			d.declaredCount = max(d.declaredCount, count)
		}
	case "listcomplete":
		d.hasMorePages = token.Kind() == 'f'
	case "nextpagetoken":
		d.hasMorePages = token.Kind() == '"' && token.String() != ""
	}
}

func (in *input) addSkippedColumn(name string) {
	name = fmt.Sprintf("%.*s", maxPathLength, name)
	if len(in.SkippedColumns) < maxSkippedColumns && name != errorColumn && !slices.Contains(in.SkippedColumns, name) {
		in.SkippedColumns = append(in.SkippedColumns, name)
	}
}
