package linkfile

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"encoding/json/jsontext"
)

// maxWrapperDepth is the number of arrays and objects around a link that layoutProbe searches.
const maxWrapperDepth = 6

// pathStep selects every element of an array, or members of an object.
type pathStep struct {
	// container is '[' or '{'.
	container jsontext.Kind
	name      string
	// matchesAnyName selects every member that is an object, as in YOURLS's {"link_1": {...}, "link_2": {...}}.
	matchesAnyName bool
}

// jsonLayout is the position and the member names of a link in a document.
type jsonLayout struct {
	path   []pathStep
	header *header
}

// layoutProbe searches the prefix of a JSON file for its first link. The prefix may end anywhere.
type layoutProbe struct {
	matcher fieldMatcher
	decoder *jsontext.Decoder
	// err is the error that ended the search.
	err error
	// elementNames holds the member names of the first object in an array, and hasArray is set if there is an array.
	elementNames []string
	hasArray     bool
}

// openJSON opens JSON Lines, or documents that have links in an array or a wrapper.
func (in *input) openJSON(text io.Reader, prefix string, matcher fieldMatcher) error {
	probe := &layoutProbe{matcher: matcher}
	layout := probe.findLayout(prefix)
	objects := newObjectReader(matcher, in.addSkippedColumn)
	if layout == nil {
		return in.openJSONWithoutLink(text, prefix, probe, objects)
	}
	objects.matcher, in.Product = layout.header.matcher, layout.header.matcher.product
	path := layout.path
	// The row includes the objects around a single link, because the siblings of a member such as "attributes" may restrict it.
	for len(path) > 0 && path[len(path)-1].container == '{' && !path[len(path)-1].matchesAnyName {
		objects.linkPath, path = "."+path[len(path)-1].name+objects.linkPath, path[:len(path)-1]
	}
	if len(path) == 0 && isJSONLines(prefix) {
		in.rows = readJSONLines(text, objects)
	} else {
		in.rows = in.readJSONDocuments(text, path, objects)
	}
	return nil
}

// openJSONWithoutLink opens a file whose prefix has no link, unless its objects lack the names of a link.
func (in *input) openJSONWithoutLink(text io.Reader, prefix string, probe *layoutProbe, objects *objectReader) error {
	switch isValid := jsontext.Value(prefix).IsValid(); {
	case probe.elementNames == nil && probe.hasArray && isValid && !strings.Contains(prefix, "://"):
		in.rows = func(func(*row, error) bool) {}
	case probe.elementNames == nil && isJSONLines(prefix):
		in.rows = readJSONLines(text, objects)
	case probe.elementNames == nil && !isValid && len(prefix) < bufferSize:
		return fmt.Errorf("the JSON is invalid or truncated: %w", probe.err)
	default:
		return fmt.Errorf(`no object in the first %d KiB of the JSON has the members of a link, such as "code" and "url": the first names are %.200q. `+
			"Specify other names with --code-column and --column", bufferSize>>10, strings.Join(probe.elementNames, ", "))
	}
	return nil
}

// isJSONLines reports whether the first two lines of prefix can each be a whole object. The first may be malformed.
func isJSONLines(prefix string) bool {
	firstLine, rest, _ := strings.Cut(strings.TrimSpace(prefix), "\n")
	if secondLine := getFirstLine(rest); strings.HasPrefix(firstLine, "[") || secondLine != "" && secondLine[0] != '{' {
		return firstLine[0] == '{' && jsontext.Value(firstLine).IsValid()
	}
	return true
}

// findLayout returns the layout of the first top-level value that has a link, or nil.
func (p *layoutProbe) findLayout(prefix string) *jsonLayout {
	for range maxHeaderCandidates {
		p.decoder, p.err = jsontext.NewDecoder(strings.NewReader(prefix), jsontext.AllowDuplicateNames(true)), nil
		for p.err == nil {
			if layout := p.searchValue(nil); layout != nil {
				return layout
			}
		}
		// In JSON Lines, the search resumes after a malformed line.
		_, rest, _ := strings.Cut(prefix[max(p.decoder.InputOffset()-1, 0):], "\n")
		if !isJSONLines(prefix) || !strings.HasPrefix(rest, "{") {
			break
		}
		prefix = rest
	}
	return nil
}

// searchValue reads the next value, which is at path, and returns the layout of the link that it is or contains, or nil.
func (p *layoutProbe) searchValue(path []pathStep) *jsonLayout {
	switch kind := p.decoder.PeekKind(); {
	case kind == '[' && len(path) < maxWrapperDepth:
		return p.searchArray(slices.Concat(path, []pathStep{{container: '['}}))
	case kind == '{' && len(path) <= maxWrapperDepth:
		return p.searchObject(path)
	}
	p.err = p.decoder.SkipValue()
	return nil
}

// hasChild reports whether the current array or object has another child. Otherwise it reads the closing token.
func (p *layoutProbe) hasChild() bool {
	if kind := p.decoder.PeekKind(); p.err == nil && (kind == ']' || kind == '}') {
		_, p.err = p.decoder.ReadToken()
		return false
	}
	return p.err == nil
}

func (p *layoutProbe) searchArray(elementPath []pathStep) (layout *jsonLayout) {
	p.hasArray = true
	for _, p.err = p.decoder.ReadToken(); p.hasChild(); {
		if layout == nil {
			layout = p.searchValue(elementPath)
		} else {
			p.err = p.decoder.SkipValue()
		}
	}
	return layout
}

func (p *layoutProbe) searchObject(path []pathStep) (best *jsonLayout) {
	var names []string
	linkCount := 0
	for _, p.err = p.decoder.ReadToken(); p.hasChild(); {
		var token jsontext.Token
		if token, p.err = p.decoder.ReadToken(); p.err != nil {
			break
		}
		name := token.String()
		names = append(names, name)
		if slices.Contains([]string{"setting", "rules", "tags"}, normalizeName(name)) {
			p.err = p.decoder.SkipValue()
			continue
		}
		child := p.searchValue(slices.Concat(path, []pathStep{{container: '{', name: name}}))
		if child != nil && len(child.path) == len(path)+1 {
			linkCount++
		}
		if child.isBetterThan(best) {
			best = child
		}
	}
	if best != nil && len(best.path) == len(path)+1 {
		step := &best.path[len(path)]
		step.matchesAnyName = linkCount > 1 || strings.ContainsAny(step.name, "0123456789")
	}
	if len(path) > 0 && path[len(path)-1].container == '[' && p.elementNames == nil {
		p.elementNames = names
	}
	// A wrapper may have a status called "code", but only a link has a target too.
	if h := newHeader(names, p.matcher); h.hasCodes() && (h.hasField(fieldTarget) || best == nil && p.matcher.purpose == purposeEdit) {
		return &jsonLayout{path: path, header: h}
	}
	return best
}

func (l *jsonLayout) isBetterThan(other *jsonLayout) bool {
	return l != nil && (other == nil || len(l.header.columns) > len(other.header.columns))
}
