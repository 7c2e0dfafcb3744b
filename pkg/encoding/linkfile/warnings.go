package linkfile

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/link"
)

func (r *row) addWarning(format string, args ...any) {
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

// isNullMarker reports whether text is what a database or a person writes instead of a value of f.
func isNullMarker(f field, text string) bool {
	if len(text) > len("null") {
		return false
	}
	switch strings.ToLower(text) {
	case "null", `\n`, "n/a":
		return true
	case "#n/a":
		// This is a failed lookup in a spreadsheet, so the restriction is unknown, not absent.
		return !f.restrictsAccess()
	case "-", "–", "—", "none", "nan", "nat":
		return slices.Contains([]field{fieldClicks, fieldCreatedAt, fieldStartsAt, fieldExpiresAt, fieldMaxClicks}, f)
	}
	return false
}

// removeNullMarkers empties the fields that have a null marker, except in shortfleet's exports, which are exact.
func (r *row) removeNullMarkers() {
	if r.isOwnExport() {
		return
	}
	for index, text := range &r.text {
		f := field(index)
		if text == "" || !isNullMarker(f, text) || r.isCode(f) || r.isJSONPassword(f) {
			continue
		}
		// NULL is the usual way in which a database says that a link has no such restriction.
		if r.text[f] = ""; f.isImported() && (!f.restrictsAccess() || text != "NULL" && text != `\N`) {
			r.addWarning("%s %q is read as empty", r.names[f], text)
		}
	}
	r.restrictions = slices.DeleteFunc(r.restrictions, func(restriction restriction) bool {
		return isNullMarker(restriction.field, strings.TrimSpace(restriction.text)) && !r.isJSONPassword(restriction.field)
	})
}

// isJSONPassword reports whether f is a password in JSON, which has its own null, so that the string "null" is the password.
func (r *row) isJSONPassword(f field) bool { return f == fieldPassword && r.cells == nil }

// isCode reports whether f identifies the link, in which case a text such as "null" is its code.
func (r *row) isCode(f field) bool {
	return f == fieldCode && (r.text[fieldShortURL] == "" || strings.HasSuffix(r.text[fieldShortURL], r.text[f]))
}

// truncateFields fits the fields that only describe a link into the server's limits, so that they cannot make the import lose it.
func (r *row) truncateFields(fields *api.Fields) {
	fields.Title = r.truncateText("the title", fields.Title, link.MaxTextLength)
	fields.Ref = r.truncateText("the ref", fields.Ref, link.MaxTextLength)
	tags, droppedTags := fields.Tags[:0], []string(nil)
	for _, tag := range fields.Tags {
		if strings.ContainsFunc(tag, unicode.IsControl) {
			r.addWarning("the control characters in the tag %.60q are replaced with spaces", tag)
			tag = strings.Join(strings.FieldsFunc(tag, unicode.IsControl), " ")
		}
		switch tag = r.truncateText("a tag", strings.TrimSpace(tag), link.MaxTagLength); {
		case tag == "" || slices.Contains(tags, tag):
		case len(tags) == link.MaxTagCount:
			droppedTags = append(droppedTags, tag)
		default:
			tags = append(tags, tag)
		}
	}
	if fields.Tags = tags; len(droppedTags) > 0 {
		r.addWarning("the tags are truncated to the limit of %d, without %.200q", link.MaxTagCount, strings.Join(droppedTags, ", "))
	}
}

func (r *row) truncateText(description, text string, maxLength int) string {
	if len(text) <= maxLength || utf8.RuneCountInString(text) <= maxLength {
		return text
	}
	r.addWarning("%s is truncated from %d to %d characters", description, utf8.RuneCountInString(text), maxLength)
	return string([]rune(text)[:maxLength])
}
