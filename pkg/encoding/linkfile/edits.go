package linkfile

import (
	"cmp"
	"errors"
	"io"
	"iter"
	"slices"
	"strings"
)

// EditReader reads a file whose rows identify existing links, such as an export or the output of shorten --file.
type EditReader struct{ *input }

// EditRecord is one row of an EditReader.
type EditRecord struct {
	// Line is the 1-based line at which the row starts.
	Line int
	Code string
	// Origin is the domain of the row's short URL. Without a short URL it is empty, and Domain applies.
	Origin, Domain string
	// IsWholePath is set if Code is the whole path of a short URL, so that its first segment may belong to the domain.
	IsWholePath bool
	Workspace   string
	// Version is the version from which the row was exported, or 0.
	Version int64
	// Values holds the value of each editable field whose cell is not empty, by its name in the API.
	Values map[string]any
	// ByteCount is the size of the text from which the record was parsed.
	ByteCount int
	// Warnings describes each value that is read as empty.
	Warnings []string
	// Err is set if the row is unreadable or identifies no link, and ValuesErr if one of its editable fields is invalid.
	Err, ValuesErr error
}

func listEditableFields() []field {
	return []field{
		fieldTarget, fieldTitle, fieldTags, fieldRef, fieldStartsAt, fieldExpiresAt, fieldDisabled, fieldRedirect,
		fieldCacheSeconds, fieldForwardQuery, fieldRules, fieldMaxClicks,
	}
}

// newEditMatcher knows few names, for the same reason as newListMatcher.
func newEditMatcher(options Options) fieldMatcher {
	matcher := newMatcher(purposeEdit, options)
	// The last three identify the rows of an export that are truncated or are not links.
	for _, f := range append(listEditableFields(), fieldDomain, fieldWorkspace, fieldVersion, fieldMetadata, fieldState, fieldGateWithheld) {
		matcher.addNames(f, f.String(), 0)
	}
	matcher.addNames(fieldCode, "code short_code", 0)
	matcher.addNames(fieldShortURL, "short_url short_link", 0)
	matcher.addNames(fieldTarget, newSchema()[fieldTarget].names, 0)
	matcher.applyOptions()
	return matcher
}

// NewEditReader detects the format from the content, as NewReader does. The caller must call Close.
func NewEditReader(file io.Reader, options Options) (*EditReader, error) {
	in, err := openInput(file, newEditMatcher(options))
	if err != nil {
		return nil, err
	}
	return &EditReader{in}, nil
}

// Records yields a record for each row but an export's metadata and reserved codes, and can be iterated once.
// A yielded error means that the rest of the file cannot be read.
func (r *EditReader) Records() iter.Seq2[EditRecord, error] {
	return func(yield func(EditRecord, error) bool) {
		for row, err := range r.rows {
			if err != nil {
				yield(EditRecord{}, err)
				return
			}
			isSkipped := row.err == nil && (row.text[fieldMetadata] != "" && row.text[fieldCode]+row.text[fieldShortURL] == "" || row.isReservedCode())
			if !isSkipped && !yield(row.parseEdit(r.specs, r.options), nil) {
				return
			}
		}
	}
}

func (r *row) parseEdit(specs *schema, options Options) EditRecord {
	r.removeNullMarkers()
	record := EditRecord{
		Line: r.line, Domain: r.text[fieldDomain], Workspace: parseField(r, fieldWorkspace, parseWorkspace),
		Version: parseField(r, fieldVersion, parseCount), Values: map[string]any{}, ByteCount: len(r.source.text), Warnings: r.warnings,
	}
	for _, cell := range r.cells {
		record.ByteCount += len(cell)
	}
	r.identifyLink(&record)
	record.Err, r.err = r.err, nil

	parsed := new(Link)
	for _, f := range listEditableFields() {
		if strings.TrimSpace(r.text[f]) != "" {
			name, _, _ := strings.Cut(specs[f].names, " ")
			record.Values[name] = specs[f].locate(parsed)
			r.setFieldError(f, parseCell(r.text[f], record.Values[name], options))
		}
	}
	// A cell such as "," must not clear the tags. An explicit [] does.
	if text := strings.TrimSpace(r.text[fieldTags]); len(parsed.Tags) == 0 && !slices.Contains([]string{"", "[]"}, text) {
		r.setFieldError(fieldTags, errors.New("has no tag"))
	}
	r.setError(checkTargetText(parsed.URL))
	record.ValuesErr = r.err
	return record
}

// identifyLink sets the origin and the code of record. It records an error in r.
func (r *row) identifyLink(record *EditRecord) {
	codeText, urlText := r.text[fieldCode], r.text[fieldShortURL]
	parts := splitShortURL(cmp.Or(urlText, codeText))
	record.IsWholePath = true
	if codeText != "" && !hasScheme(codeText) && urlText+record.Domain != "" {
		parts, _ = r.findPrimaryShortURL()
		record.IsWholePath = false
		r.setError(checkCodeMatches(parts.code, splitShortURL(urlText).code))
	}
	if record.Origin, record.Code = parts.origin, parts.code; record.Code == "" {
		r.setError(errors.New("the row has neither a code nor a short URL"))
	}
}
