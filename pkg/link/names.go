package link

import (
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

// The error messages in this file are predicates, to which the caller prepends the name of the field.

// Limits, in characters.
const (
	MaxAliasLength = 64
	MaxCodeLength  = 200
	MaxTagLength   = 100
	// maxNameLength applies to a workspace and to a domain's path segment.
	maxNameLength = 64
)

// DefaultWorkspace is the workspace of an admin key's request that specifies none.
const DefaultWorkspace = "default"

var (
	workspacePattern = regexp.MustCompile(fmt.Sprintf(`^[A-Za-z0-9][A-Za-z0-9._-]{0,%d}$`, maxNameLength-1))
	segmentPattern   = regexp.MustCompile(fmt.Sprintf(`^[A-Za-z0-9_-]{1,%d}$`, maxNameLength))
)

// ParseAlias validates an alias, and returns its normalized form.
func ParseAlias(input string) (string, error) {
	alias := norm.NFC.String(input)
	if utf8.RuneCountInString(alias) > MaxAliasLength {
		return "", fmt.Errorf("is longer than the limit of %d characters", MaxAliasLength)
	}
	isWordStart := true
	for i, r := range alias {
		isSeparator := r == '.' || r == '/'
		switch {
		case isSeparator && (isWordStart || i == len(alias)-1):
			return "", fmt.Errorf("may hold %q only between two other characters", r)
		case !isSeparator && !isAliasRune(r, isWordStart):
			return "", fmt.Errorf("may hold only letters, digits, emoji, -, _, . and /, not %q", r)
		}
		isWordStart = isSeparator
	}
	return alias, ValidateCode(alias)
}

// ParseImportedAlias validates an imported code that matches in any letter case, and returns its normalized form.
func ParseImportedAlias(input string) (string, error) {
	alias := norm.NFC.String(input)
	if !IsCodeSyntaxValid(FoldCase(alias)) && IsCodeSyntaxValid(alias) {
		return "", errors.New("is not a valid code after case folding")
	}
	return alias, ValidateCode(alias)
}

func isAliasRune(r rune, isFirst bool) bool {
	switch {
	case r == '-' || r == '_' || unicode.IsDigit(r):
		return true
	case unicode.IsLetter(r):
		return !unicode.Is(unicode.Other_Default_Ignorable_Code_Point, r)
	case unicode.Is(unicode.So, r):
		return r != utf8.RuneError
	case isEmojiOutsideSo(r):
		return true
	}
	// Marks, joiners and the tags of regional flags can only continue a grapheme cluster.
	return !isFirst && (unicode.IsMark(r) || r == '\u200c' || r == '\u200d' || r >= 0xe0020 && r <= 0xe007f)
}

// isEmojiOutsideSo matches the emoji that the category unicode.So lacks: those classified
// as punctuation or mathematical symbols, skin tones, and those newer than Go's tables.
func isEmojiOutsideSo(r rune) bool {
	return r >= 0x1f000 && r <= 0x1faff || strings.ContainsRune("‼⁉↔◻◼◽◾⤴⤵〰〽", r)
}

// ValidateCode returns an error if code cannot be stored unchanged on any domain. See also ValidateRoute.
func ValidateCode(code string) error {
	switch {
	case !hasOnlyCodeCharacters(code):
		return fmt.Errorf(`must have 1 to %d characters, and no space, control character or any of \ ? # %%`, MaxCodeLength)
	case !IsCodeSyntaxValid(code):
		return errors.New("has a path segment that is empty or consists of dots")
	case isWellKnownPath(code):
		return fmt.Errorf("%q is the name of a route", code)
	}
	return nil
}

// IsCodeSyntaxValid reports whether text could be a stored code, and so needs a lookup.
func IsCodeSyntaxValid(text string) bool {
	for segment := range strings.SplitSeq(text, "/") {
		if strings.Trim(segment, ".") == "" {
			return false
		}
	}
	return hasOnlyCodeCharacters(text)
}

func hasOnlyCodeCharacters(text string) bool {
	return text != "" && utf8.RuneCountInString(text) <= MaxCodeLength && utf8.ValidString(text) &&
		!strings.ContainsFunc(text, func(r rune) bool {
			return r == keySlash || r == '?' || r == '#' || r == '%' || unicode.IsSpace(r) || unicode.IsControl(r)
		})
}

// EscapeCode returns code as the path of a URL.
func EscapeCode(code string) string { return strings.ReplaceAll(url.PathEscape(code), "%2F", "/") }

// FoldCase returns the same string for every letter case and Unicode normalization form of code.
func FoldCase(code string) string {
	if !strings.ContainsFunc(code, func(r rune) bool { return r >= utf8.RuneSelf }) {
		return strings.ToLower(code)
	}
	// Some keyboards add a variation selector to an emoji, and others do not.
	code = strings.NewReplacer("\ufe0f", "", "\ufe0e", "").Replace(code)
	return norm.NFC.String(cases.Fold().String(norm.NFD.String(code)))
}

// ParseTag validates a tag, and returns its normalized form.
func ParseTag(input string) (string, error) {
	tag := norm.NFC.String(strings.TrimSpace(input))
	if tag == "" || utf8.RuneCountInString(tag) > MaxTagLength || !utf8.ValidString(tag) || strings.ContainsFunc(tag, unicode.IsControl) {
		return "", fmt.Errorf("must have 1 to %d characters, and no control character", MaxTagLength)
	}
	return tag, nil
}

// ValidateWorkspace returns an error if name is not a valid workspace name.
func ValidateWorkspace(name string) error {
	if !workspacePattern.MatchString(name) {
		return fmt.Errorf("must be 1 to %d ASCII letters, digits, dots, - and _, starting with a letter or a digit", maxNameLength)
	}
	return nil
}

// ParseDomain validates a host with an optional first path segment, and returns its normalized form.
func ParseDomain(input string) (string, error) {
	host, segment, _ := strings.Cut(strings.TrimRight(strings.TrimSpace(input), "/"), "/")
	host, err := ParseHost(host)
	if err != nil || segment != "" && (!segmentPattern.MatchString(segment) || isReservedSegment(segment)) {
		return "", errors.New("must be a host with an optional first path segment, such as go.example.com or example.in/SENDER")
	}
	if segment == "" {
		return host, nil
	}
	return host + "/" + segment, nil
}
