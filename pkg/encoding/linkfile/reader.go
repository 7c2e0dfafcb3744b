package linkfile

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/link"
)

// Reader reads an export of shortfleet or of another shortener.
type Reader struct{ *input }

// NewReader detects the format and the product from the content, and for a table also the header. The caller must call Close.
func NewReader(file io.Reader, options Options) (*Reader, error) {
	in, err := openInput(file, newImportMatcher(options))
	if err != nil {
		return nil, err
	}
	if in.header != nil && !in.header.hasCodes() {
		err := errors.New(`the file has no column of codes, such as "code" or "Short URL": specify it with --code-column or, for new codes, use shorten --file`)
		return nil, errors.Join(err, in.Close())
	}
	return &Reader{in}, nil
}

// Records yields the file's records, and can be iterated once. A row with several codes yields a record for each.
// An invalid row yields a record with Err set. A yielded error means that the rest of the file cannot be read.
func (r *Reader) Records() iter.Seq2[Record, error] {
	return func(yield func(Record, error) bool) {
		rowCount := 0
		for row, err := range r.rows {
			if err != nil {
				yield(Record{}, err)
				return
			}
			rowCount++
			row.source.number, row.source.line = rowCount, row.line
			row.removeNullMarkers()
			row.applyProduct(&r.Product)
			if !row.yieldRecords(r.specs, r.options, yield) {
				return
			}
		}
	}
}

// applyProduct applies the meanings that product gives to values.
func (r *row) applyProduct(product *Product) {
	if product.isZeroExpiryNever {
		r.restrictions = slices.DeleteFunc(r.restrictions, func(value restriction) bool { return value.field == fieldExpiresAt && value.text == "0" })
	}
	for i, value := range r.restrictions {
		if product.hasPasswordFlags && value.field == fieldPassword {
			if _, err := parseBool(value.text); err == nil {
				r.restrictions[i].field = fieldHasPassword
			}
		}
	}
	if code := r.text[fieldCode]; product.hasPunycodeCodes && strings.Contains(code, "xn--") && len(code) <= link.MaxCodeLength {
		if decoded, err := idna.Punycode.ToUnicode(code); err == nil {
			// Both spellings resolve, and either may have been shared.
			r.text[fieldCode], r.text[fieldCustomURLs] = decoded, "/"+code
			r.text[fieldShortURL] = strings.Replace(r.text[fieldShortURL], "/"+code, "/"+decoded, 1)
		}
	}
	if marker := product.templateMarker; marker != "" && strings.Contains(r.text[fieldTarget], marker) {
		r.setError(fmt.Errorf("the target is a template, since it contains %s: replace it with a URL", marker))
	}
}

// yieldRecords yields the row's records, and reports whether the iteration continues.
func (r *row) yieldRecords(specs *schema, options Options, yield func(Record, error) bool) bool {
	if r.text[fieldMetadata] != "" {
		metadata := parseField(r, fieldMetadata, parseJSON[Metadata])
		return yield(Record{Line: r.line, Metadata: &metadata, Source: r.source, Err: r.err}, nil)
	}
	record := Record{
		Line: r.line, Source: r.source, Workspace: parseField(r, fieldWorkspace, parseWorkspace), IsBlocked: parseField(r, fieldBlocked, parseBool),
	}
	if r.isReservedCode() {
		record.Link.Deleted = true
	} else {
		record.Link = r.parseLink(specs, options)
		record.Link.Rules = append(record.Link.Rules, r.parseTargetingRules()...)
	}
	if r.isOwnExport() {
		record.Override = api.Override{Disabled: r.text[fieldState] == api.StateStopped, URL: r.text[fieldEffectiveURL]}
	} else {
		r.truncateFields(&record.Link.Fields)
	}
	record.Warnings = r.warnings
	isGateWithheld := parseField(r, fieldGateWithheld, parseBool)
	shortURLs := r.listShortURLs(make([]shortURLParts, 0, 1))
	if errors.Is(r.err, errEmptyTarget) && len(shortURLs) == 1 && shortURLs[0].code == "" && shortURLs[0].origin != "" {
		// Dub exports a root link for each domain, even if it does not redirect.
		return true
	}
	r.setError(checkShortURLs(shortURLs, &record))
	if isGateWithheld {
		r.setError(errors.New("the link is gated, but the file lacks its password hash or its used click count: export with a key that has the write scope too"))
	}
	if r.err != nil {
		invalid := Record{Line: r.line, Source: r.source, Err: r.err}
		if len(shortURLs) > 0 {
			invalid.Link.Code = shortURLs[0].code
		}
		return yield(invalid, nil)
	}
	for _, shortURL := range shortURLs {
		record.Link.Code, record.Link.Alias = shortURL.code, ""
		if shortURL.code == r.text[fieldAlias] {
			record.Link.Alias = shortURL.code
		}
		if r.isOwnExport() || record.Workspace != "" && r.text[fieldDomain] != "" {
			record.Link.Domain = r.text[fieldDomain]
		} else {
			record.Origin = shortURL.origin
		}
		record.MayBeRoot = !record.IsBlocked && r.mayBeHost(shortURL)
		if !yield(record, nil) {
			return false
		}
		// Only the first link gets the row's clicks, so that they are counted once.
		record.Link.Clicks, record.Warnings = 0, nil
	}
	return true
}

// checkShortURLs returns an error unless each of shortURLs can become a copy of record.
func checkShortURLs(shortURLs []shortURLParts, record *Record) error {
	newLink := &record.Link
	switch {
	case len(shortURLs) == 0:
		return errors.New("the row has no code")
	case len(shortURLs) > maxCodesPerRow:
		return fmt.Errorf("the row has more than the limit of %d codes", maxCodesPerRow)
	case len(shortURLs) > 1 && newLink.MaxClicks != nil && newLink.Used < *newLink.MaxClicks:
		return fmt.Errorf("the row's %d codes share one visit limit, but each would become a link with a limit of its own", len(shortURLs))
	case shortURLs[0].code == "" && (record.IsBlocked || isRestricted(newLink)):
		return errors.New("the link is the root of a domain, whose home_url cannot be disabled, scheduled, limited or protected by a password")
	}
	return nil
}

func isRestricted(l *api.NewLink) bool {
	return l.Deleted || l.Disabled || !l.StartsAt.IsZero() || !l.ExpiresAt.IsZero() || l.MaxClicks != nil || l.Password+l.PasswordHash != ""
}
