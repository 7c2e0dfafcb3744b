package linkfile

import (
	"cmp"
	"errors"
	"fmt"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// row is the unparsed text of one CSV row or JSON line, by field.
type row struct {
	line int
	text [fieldCount]string
	// names and ranks hold the name that each element of text came from, and its rank.
	names    [fieldCount]string
	ranks    [fieldCount]int
	warnings []string
	// restrictions holds every non-empty value of a field that restricts access.
	restrictions []restriction
	// hasClicksColumn is set if the row has a visit count, even an empty one.
	hasClicksColumn bool
	// cells holds the unmodified cells of a CSV row, and is nil for JSON.
	cells  []string
	source SourceRow
	// copied receives the copied fields. As a variable of parseLink, it would be allocated for each row.
	copied Link
	// err is the row's first error. It does not affect other rows.
	err error
}

// setField stores the text of the column or member called name, unless a name of a lower rank has set the field.
func (r *row) setField(match fieldMatch, name, text string) {
	r.hasClicksColumn = r.hasClicksColumn || match.field == fieldClicks
	if text == "" {
		return
	}
	if match.field.restrictsAccess() {
		r.restrictions = append(r.restrictions, restriction{match.field, name, text})
	}
	if r.text[match.field] == "" || match.rank < r.ranks[match.field] {
		r.text[match.field], r.names[match.field], r.ranks[match.field] = text, name, match.rank
	}
}

// setError records err unless the row already has an error.
func (r *row) setError(err error) {
	if r.err == nil {
		r.err = err
	}
}

// setFieldError is setError for a parser's error, which may be nil. It adds the name and the text of f.
func (r *row) setFieldError(f field, err error) {
	if err != nil {
		r.setError(fmt.Errorf("%s %.60q %w", cmp.Or(f.String(), r.names[f]), strings.TrimSpace(r.text[f]), err))
	}
}

// isOwnExport reports whether the row is a link as shortfleet's API returns it.
func (r *row) isOwnExport() bool {
	return r.text[fieldWorkspace] != "" && (r.text[fieldVersion] != "" || r.isReservedCode())
}

// isReservedCode reports whether the row is the code of a deleted link, which has no target.
func (r *row) isReservedCode() bool {
	return r.text[fieldState] == api.StateDeleted && r.text[fieldTarget] == ""
}

// parseField parses the text of f, or returns the zero value if it is empty. It records an error in r.
func parseField[T any](r *row, f field, parse func(string) (T, error)) T {
	value, err := parseNonEmpty(r.text[f], parse)
	r.setFieldError(f, err)
	return value
}

var errEmptyTarget = errors.New("url is empty")

// parseLink parses every field of a link except its code and its domain. It records an error in r.
func (r *row) parseLink(specs *schema, options Options) api.NewLink {
	link := api.NewLink{
		Alias:     r.text[fieldAlias],
		CreatedAt: parseField(r, fieldCreatedAt, options.ParseTime),
		Clicks:    parseField(r, fieldClicks, parseCount),
	}
	for f := range specs {
		spec := &specs[f]
		if spec.isCopied && r.text[f] != "" {
			r.setFieldError(field(f), parseCell(r.text[f], spec.locate(&r.copied), options))
		}
	}
	link.Fields = r.copied.Fields
	r.setError(r.applyRestrictions(&link, options))
	if link.URL == "" {
		r.setError(errEmptyTarget)
	}
	r.setError(checkTargetText(link.URL))
	return link
}

// checkTargetText rejects a tab or a line break, which a browser would drop, appending the text after it to the target.
func checkTargetText(target string) error {
	switch {
	case strings.Contains(target, "\t"):
		return fmt.Errorf("%s contains a tab: if there are more columns, name them in a header row", fieldTarget)
	case strings.Contains(strings.TrimSpace(target), "\n"):
		return fmt.Errorf("%s contains a line break: check the row for an unterminated quote", fieldTarget)
	}
	return nil
}
