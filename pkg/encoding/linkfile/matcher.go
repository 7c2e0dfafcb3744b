package linkfile

import (
	"maps"
	"strings"
	"unicode"
)

// fieldMatch is the field that a name refers to. If a file has two names for one field, the lower rank takes precedence.
type fieldMatch struct {
	field field
	rank  int
}

// purpose is the command for which a file is read.
type purpose int

const (
	purposeImport purpose = iota
	purposeShorten
	purposeEdit
)

// fieldMatcher maps the names of columns and JSON members to fields. The keys of its maps are results of normalizeName.
type fieldMatcher struct {
	purpose      purpose
	options      Options
	product      Product
	matches      map[string]fieldMatch
	ignoredNames map[string]bool
}

func newMatcher(purpose purpose, options Options) fieldMatcher {
	return fieldMatcher{purpose: purpose, options: options, matches: map[string]fieldMatch{}, ignoredNames: map[string]bool{}}
}

func newImportMatcher(options Options) fieldMatcher {
	matcher := newMatcher(purposeImport, options)
	for f, spec := range newSchema() {
		matcher.addNames(field(f), spec.names, 0)
	}
	matcher.applyOptions()
	return matcher
}

// newListMatcher knows few names, because a list's other columns describe its recipients:
// their "password" or "domain" is not the link's.
func newListMatcher(options Options) fieldMatcher {
	matcher := newMatcher(purposeShorten, options)
	matcher.addNames(fieldTarget, newSchema()[fieldTarget].names+" link", 0)
	for _, f := range []field{fieldAlias, fieldTitle, fieldTags, fieldRef, fieldStartsAt, fieldExpiresAt} {
		matcher.addNames(f, f.String(), 0)
	}
	matcher.applyOptions()
	return matcher
}

// specializeFor returns the matcher for a file with the given names, which adds the names of its product to an import.
func (m fieldMatcher) specializeFor(names []string) fieldMatcher {
	if m.purpose != purposeImport {
		return m
	}
	if m.product = detectProduct(names); m.product.Name == "" {
		return m
	}
	// productRank is higher than the rank of any name in the schema.
	const productRank = 100
	m.matches, m.ignoredNames = maps.Clone(m.matches), maps.Clone(m.ignoredNames)
	for f, names := range m.product.names {
		m.addNames(f, names, productRank)
	}
	m.ignoreNames(m.product.ignoredNames)
	m.applyOptions()
	return m
}

func (m fieldMatcher) addNames(f field, names string, firstRank int) {
	for i, name := range strings.Fields(names) {
		m.matches[normalizeName(name)] = fieldMatch{f, firstRank + i}
	}
}

func (m fieldMatcher) ignoreNames(names []string) {
	for _, name := range names {
		delete(m.matches, normalizeName(name))
		m.ignoredNames[normalizeName(name)] = true
	}
}

func (m fieldMatcher) applyOptions() {
	m.ignoreNames(m.options.IgnoredColumns)
	m.replaceNames(fieldTarget, m.options.TargetColumn)
	m.replaceNames(m.getCodeField(), m.options.CodeColumn)
}

// getCodeField returns the field that Options.CodeColumn names. The code of a new link is its alias.
func (m fieldMatcher) getCodeField() field {
	if m.purpose == purposeShorten {
		return fieldAlias
	}
	return fieldCode
}

// replaceNames makes name the only name of f, unless it is empty.
func (m fieldMatcher) replaceNames(f field, name string) {
	if name != "" {
		maps.DeleteFunc(m.matches, func(_ string, match fieldMatch) bool { return match.field == f })
		m.matches[normalizeName(name)] = fieldMatch{field: f}
	}
}

// readsField reports whether a column of f has an effect.
func (m fieldMatcher) readsField(f field) bool {
	return f.isImported() || m.purpose != purposeImport || m.product.Name == ownProductName && !f.restrictsAccess()
}

// matchName returns the field of a column name, or of a nested member's path such as "meta.validUntil".
func (m fieldMatcher) matchName(name string) (fieldMatch, bool) {
	normalized := normalizeName(name)
	if match, isKnown := m.matches[normalized]; isKnown || !m.inspectsName(name) {
		return match, isKnown
	}
	// APIs group a link's restrictions and counts in objects such as Shlink's "meta".
	for _, group := range []string{"meta", "metadata", "settings", "options", "stats", "statistics", "analytics"} {
		if match, isKnown := m.matches[strings.TrimPrefix(normalized, group)]; isKnown && (match.field.restrictsAccess() || match.field == fieldClicks) {
			return match, true
		}
	}
	return classifyUnknownName(name)
}

// inspectsName reports whether an unknown name, and the members nested under it, are searched for restrictions.
func (m fieldMatcher) inspectsName(name string) bool {
	return m.purpose == purposeImport && !m.ignoredNames[normalizeName(name)]
}

// normalizeName returns the letters and digits of name in lowercase: "Long URL" and "long_url" both become "longurl".
func normalizeName(name string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToLower(r)
		}
		return -1
	}, name)
}
