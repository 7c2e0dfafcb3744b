package linkfile

import (
	"cmp"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

const (
	// maxCodesPerRow bounds the number of links that one row creates.
	maxCodesPerRow = 100
	// rootCode is Dub's code for the root of a domain.
	rootCode = "_root"
)

// hostName matches the first segment of a short URL without a scheme if it is a host, and not a directory such as "docs" or "v1.2".
var hostName = regexp.MustCompile(`^(localhost|.+\.\pL[\pL\d-]+|\d+(\.\d+){3}|.+:\d+)$`)

// scientificNotation matches what a spreadsheet makes of a code such as 12e3 or 123456789012.
var scientificNotation = regexp.MustCompile(`^\d([.,]\d+)?E\+\d\d+$`)

// shortURLParts is the short URL origin + "/" + code. An empty code is the root of origin.
type shortURLParts struct{ origin, code string }

// splitShortURL splits a short URL, with or without its scheme and its host, into its host and its decoded path.
func splitShortURL(text string) shortURLParts {
	if end := strings.IndexAny(text, "?#"); end >= 0 {
		text = text[:end]
	}
	_, rest, hasScheme := strings.Cut(text, "://")
	if !hasScheme {
		rest, hasScheme = strings.CutPrefix(text, "//")
	}
	if host, path, hasPath := strings.Cut(rest, "/"); hasScheme || hasPath && hostName.MatchString(host) {
		return shortURLParts{strings.ToLower(host), decodePath(path)}
	}
	return shortURLParts{code: decodePath(text)}
}

// decodePath percent-decodes path, without its leading and trailing slashes. The server rejects what is left of an invalid escape.
func decodePath(path string) string {
	path = strings.Trim(path, "/")
	if decoded, err := url.PathUnescape(path); err == nil {
		return decoded
	}
	return path
}

// parseShortURL is splitShortURL for a short URL that alone determines a code. It records an error in r.
func (r *row) parseShortURL(text string) shortURLParts {
	if strings.ContainsAny(text, "?#") {
		r.setError(fmt.Errorf("the short URL %.60q has a query or a fragment, which a code cannot contain", text))
	}
	return splitShortURL(text)
}

// findPrimaryShortURL combines the row's code and its short URL, and reports whether it has either. It records an error in r.
func (r *row) findPrimaryShortURL() (shortURLParts, bool) {
	codeText, urlText := r.text[fieldCode], r.text[fieldShortURL]
	if codeText == "" || hasScheme(codeText) {
		text := cmp.Or(codeText, urlText, r.text[fieldSource])
		return r.parseShortURL(text), text != ""
	}
	parts, code := splitShortURL(urlText), decodePath(codeText)
	if code == rootCode && parts.origin == "" && isHostName(urlText) {
		parts = shortURLParts{origin: strings.ToLower(urlText)}
	}
	basePath, hasBasePath := strings.CutSuffix(parts.code, "/"+code)
	switch {
	case code == rootCode && parts.code == "" && parts.origin+r.text[fieldDomain] != "" && !r.isOwnExport():
		return parts, true
	case hasBasePath && parts.origin != "":
		parts.origin += "/" + basePath
	case r.cells != nil && urlText == "" && strings.Contains(code, "E+") && scientificNotation.MatchString(code):
		r.setError(fmt.Errorf("the code %.60q is a number in a spreadsheet's scientific notation: restore the code from the original export", code))
	case r.cells != nil:
		r.setError(checkCodeMatches(code, parts.code))
	}
	return shortURLParts{parts.origin, code}, true
}

func isHostName(text string) bool { return !strings.Contains(text, "/") && hostName.MatchString(text) }

// mayBeHost reports whether the code of parts is the row's whole short URL, and has the form of a host.
func (r *row) mayBeHost(parts shortURLParts) bool {
	return r.text[fieldCode] == "" && parts.code == r.text[fieldShortURL] &&
		(parts.origin == "" || strings.EqualFold(parts.origin, parts.code)) && isHostName(parts.code)
}

// checkCodeMatches returns an error unless path is empty or ends in code. A spreadsheet converts a code such as 007 or 12e3 to a number.
func checkCodeMatches(code, path string) error {
	if path == "" || path == code || strings.HasSuffix(path, "/"+code) {
		return nil
	}
	return fmt.Errorf("the code %.60q differs from the short URL's code %.60q: correct it, or skip the wrong column with --ignore", code, path)
}

// listShortURLs appends the distinct short URLs of the row's link to shortURLs. It stops after maxCodesPerRow+1, and records an error in r.
func (r *row) listShortURLs(shortURLs []shortURLParts) []shortURLParts {
	primary, hasPrimary := r.findPrimaryShortURL()
	primary.origin = cmp.Or(primary.origin, r.text[fieldDomain])
	addShortURL := func(parts shortURLParts) {
		if !slices.Contains(shortURLs, parts) && len(shortURLs) <= maxCodesPerRow {
			shortURLs = append(shortURLs, parts)
		}
	}
	if hasPrimary {
		addShortURL(primary)
	}
	if alias := r.text[fieldAlias]; alias != "" {
		addShortURL(shortURLParts{primary.origin, alias})
	}
	for customURL := range strings.FieldsFuncSeq(r.text[fieldCustomURLs], isURLSeparator) {
		if parts := r.parseShortURL(customURL); parts.code != "" {
			addShortURL(shortURLParts{cmp.Or(parts.origin, primary.origin), parts.code})
		}
	}
	return shortURLs
}

func isURLSeparator(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;|[]"`, r) }
