package linkfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"encoding/json/jsontext"
	"encoding/json/v2"
)

const (
	// maxNestingDepth bounds the search for restrictions in unknown members.
	maxNestingDepth = 16
	// maxCachedMembers and maxPathLength bound the memory of an objectReader's tree of members.
	maxCachedMembers = 1024
	maxPathLength    = 200
)

// objectReader converts JSON members to text, so that JSON and CSV share name matching and value parsing.
type objectReader struct {
	matcher fieldMatcher
	// linkPath is the path of the link within a row, such as ".node", or "" if the row is the link.
	linkPath string
	// reportSkipped receives the path of each member that is not read.
	reportSkipped func(path string)

	// root caches how each path matches, since matchName costs more than the rest of a member. envelope does so outside linkPath.
	root, envelope    member
	cachedMemberCount int
	input             bytes.Buffer
	decoder           jsontext.Decoder
}

// member is a path such as "meta.validUntil", with its field if isKnown is set.
type member struct {
	fieldMatch
	path                             string
	isKnown, isInspected, isReported bool
	// isInEnvelope is set outside linkPath, and leadsToLink for linkPath and its prefixes.
	isInEnvelope, leadsToLink bool
	// children is keyed by the quoted name.
	children map[string]*member
}

func newObjectReader(matcher fieldMatcher, reportSkipped func(path string)) *objectReader {
	return &objectReader{matcher: matcher, reportSkipped: reportSkipped, envelope: member{isInEnvelope: true}}
}

func (o *objectReader) setInput(text []byte) {
	o.input.Reset()
	o.input.Write(text)
	o.decoder.Reset(&o.input)
}

// readObject stores the members of object in r. It returns a syntax error, and records any other error in r.
func (o *objectReader) readObject(object []byte, r *row) error {
	if o.setInput(object); o.decoder.PeekKind() != '{' {
		return errors.New("it does not start with {")
	}
	top := &o.root
	if o.linkPath != "" {
		top = &o.envelope
	}
	if err := o.readChildren(r, top); err != nil {
		return err
	}
	if len(bytes.TrimSpace(object[o.decoder.InputOffset():])) > 0 {
		return errors.New("it has trailing data after }")
	}
	return nil
}

// readCell stores the members of cell in r, if it is valid JSON in a column that matches no field.
func (o *objectReader) readCell(columnName, cell string, r *row) {
	if m := o.resolveMember(&o.root, []byte(columnName), columnName); m.hasNestedFields() && jsontext.Value(cell).IsValid() {
		o.setInput([]byte(cell))
		r.setError(o.readChildren(r, m))
	}
}

// readChildren reads an object or an array. The elements of an array have the array's own path.
func (o *objectReader) readChildren(r *row, parent *member) error {
	if o.decoder.StackDepth() > maxNestingDepth {
		r.setError(fmt.Errorf("%.60s is nested more than %d levels deep: skip it with --ignore", parent.path, maxNestingDepth))
		return o.decoder.SkipValue()
	}
	token, err := o.decoder.ReadToken()
	if err != nil {
		return err
	}
	isObject := token.Kind() == '{'
	for kind := o.decoder.PeekKind(); kind != '}' && kind != ']'; kind = o.decoder.PeekKind() {
		child := parent
		if isObject {
			name, err := o.decoder.ReadValue()
			if err != nil {
				return err
			}
			if child = parent.children[string(name)]; child == nil {
				child = o.resolveMember(parent, name, decodeText(name))
			}
		}
		if err := o.readValue(r, child); err != nil {
			return err
		}
	}
	_, err = o.decoder.ReadToken()
	return err
}

func (o *objectReader) readValue(r *row, m *member) error {
	kind := o.decoder.PeekKind()
	if kind == '{' && m.leadsToLink {
		if o.linkPath[1:] == m.path {
			m = &o.root
		}
		return o.readChildren(r, m)
	}
	if (kind == '{' || kind == '[') && m.hasNestedFields() {
		if m.isKnown {
			r.setField(m.fieldMatch, m.path, "{}")
		}
		err := o.readChildren(r, m)
		if m.children == nil {
			o.reportOnce(m)
		}
		return err
	}
	value, err := o.decoder.ReadValue()
	if err != nil {
		return err
	}
	if m.isKnown {
		r.setField(m.fieldMatch, m.path, decodeField(m.field, value))
	}
	if !m.isKnown || !o.matcher.readsField(m.field) {
		o.reportOnce(m)
	}
	return nil
}

func (m *member) hasNestedFields() bool {
	return m.isInspected && (!m.isKnown || m.field == fieldUnknownCount)
}

func (o *objectReader) reportOnce(m *member) {
	if !m.isReported {
		m.isReported = true
		o.reportSkipped(m.path)
	}
}

// resolveMember returns the child of parent that is called name, and caches it under key.
func (o *objectReader) resolveMember(parent *member, key []byte, name string) *member {
	if cached := parent.children[string(key)]; cached != nil {
		return cached
	}
	m := &member{path: name}
	if parent != &o.root && parent != &o.envelope {
		m.path = fmt.Sprintf("%.*s.%s", maxPathLength, parent.path, name)
	}
	m.fieldMatch, m.isKnown = o.matcher.matchName(m.path)
	if m.isInEnvelope = parent.isInEnvelope; m.isInEnvelope {
		// An envelope's "code" or "url" is not the link's.
		m.isKnown = m.isKnown && (m.field.restrictsAccess() || m.field == fieldClicks)
		m.leadsToLink = strings.HasPrefix(o.linkPath+".", "."+m.path+".")
	}
	m.isInspected = o.matcher.inspectsName(m.path)
	if o.cachedMemberCount < maxCachedMembers && len(key) < maxPathLength {
		if parent.children == nil {
			parent.children = map[string]*member{}
		}
		parent.children[string(key)] = m
		o.cachedMemberCount++
	}
	return m
}

// decodeField is decodeText, but reduces an object such as Rebrandly's "domain" to the member that holds the value of f.
func decodeField(f field, value jsontext.Value) string {
	if value.Kind() == '{' {
		switch f {
		case fieldDomain:
			return findMemberText(value, "fullname", "hostname", "host", "authority", "domain", "address", "name", "slug")
		case fieldTarget, fieldShortURL:
			return findMemberText(value, "url", "href")
		case fieldClicks:
			return findMemberText(value, "total", "count")
		default:
		}
	}
	return decodeText(value)
}

// findMemberText returns the text of the first of names that object has, or the text of object if it has none.
func findMemberText(object jsontext.Value, normalizedNames ...string) string {
	var members map[string]jsontext.Value
	if json.Unmarshal(object, &members) == nil {
		for _, normalizedName := range normalizedNames {
			for name, value := range members {
				if normalizeName(name) == normalizedName {
					return decodeText(value)
				}
			}
		}
	}
	return decodeText(object)
}

// decodeText returns a string's content, "" for null, and the compact JSON text of any other valid value.
func decodeText(value jsontext.Value) string {
	// The decoder has validated value, so neither call can fail.
	switch value.Kind() {
	case 'n':
		return ""
	case '"':
		if !bytes.ContainsRune(value, '\\') {
			return string(value[1 : len(value)-1])
		}
		text, _ := jsontext.AppendUnquote(nil, value)
		return string(text)
	case '{', '[':
		value = value.Clone()
		_ = value.Compact()
	}
	return string(value)
}
