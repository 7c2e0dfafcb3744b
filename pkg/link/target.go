package link

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

// MaxTargetBytes is the maximum length of a target.
const MaxTargetBytes = 32 << 10

const (
	maxHostBytes      = 253
	maxAuthorityBytes = 2 << 10
	// maxHostInputBytes allows for a Unicode host, whose ASCII form can be shorter.
	maxHostInputBytes = 1024
)

var (
	errTargetTooLong    = fmt.Errorf("is longer than the limit of %d KiB", MaxTargetBytes>>10)
	errTwoSchemes       = errors.New("has two schemes")
	secondSchemePattern = regexp.MustCompile(`^(?i:https?)://[^/?#]*://`)
	authorityPattern    = regexp.MustCompile(`^((?i:https?):[/\\\s]*|[^:]*://)[^/?#]*`)
	// The URL standard allows hosts that DNS does not, such as "example,com". The parser has already checked an IPv6 address.
	validHostPattern   = regexp.MustCompile(`^(([a-z0-9_-]+\.)*[a-z0-9_-]+\.?|\[.*\])$`)
	schemePattern      = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9+.-]*:`)
	hostAndPortPattern = regexp.MustCompile(`^([^:/]*\.[^:/]*|(?i:localhost)):[0-9]+([/?#]|$)`)
	leadingHostPattern = regexp.MustCompile(`^(//)?([^/?#@.\s]+[.。][^/?#@\s]+|(?i:localhost)(:[0-9]+)?|\[[^/?#@]+)([/?#]|$)`)
)

// ParseTarget validates a target, and returns it normalized as a browser would. appSchemes are allowed in addition
// to http, https, mailto, tel and sms. The caller prepends the name of the field to an error's message.
func ParseTarget(input string, appSchemes []string) (string, error) {
	switch {
	case len(input) > MaxTargetBytes:
		return "", errTargetTooLong
	case isNormalizedURL(input):
		return input, nil
	}
	return normalizeURL(input, appSchemes)
}

func normalizeURL(input string, appSchemes []string) (string, error) {
	input = strings.TrimFunc(input, func(r rune) bool { return r <= ' ' || unicode.IsSpace(r) || r == '\ufeff' || r == '\u200b' })
	switch {
	case input == "":
		return "", errors.New("is required")
	case !utf8.ValidString(input):
		return "", errors.New("is not valid UTF-8")
	case !schemePattern.MatchString(input) || hostAndPortPattern.MatchString(input):
		if !leadingHostPattern.MatchString(input) {
			return "", errors.New("is not a URL: it has neither a scheme nor a host name")
		}
		input = "https://" + strings.TrimPrefix(input, "//")
	}
	if len(authorityPattern.FindString(input)) > maxAuthorityBytes {
		return "", errAuthorityTooLong
	}
	if secondSchemePattern.MatchString(input) {
		return "", errTwoSchemes
	}
	parsed, err := parseURL(input)
	if err != nil {
		return "", err
	}
	target := parsed.href
	switch scheme := parsed.scheme; {
	case !slices.Contains([]string{"http", "https", "mailto", "tel", "sms"}, scheme) && !slices.Contains(appSchemes, scheme):
		return "", fmt.Errorf("has the scheme %.40q, which is not allowed", scheme)
	case len(target) == len(scheme)+1:
		return "", errors.New("has nothing after its scheme")
	case len(target) > MaxTargetBytes:
		return "", errTargetTooLong
	case (scheme == "http" || scheme == "https") && isScheme(parsed.hostname):
		return "", errTwoSchemes
	case (scheme == "http" || scheme == "https") && !validHostPattern.MatchString(parsed.hostname):
		return "", fmt.Errorf("has the invalid host %.80q: a host name consists of letters, digits, - and _, with single dots between labels", parsed.hostname)
	}
	return target, nil
}

// isScheme detects a scheme in the position of the host, as in https://https//example.com.
func isScheme(host string) bool { return host == "http" || host == "https" }

// isNormalizedURL reports whether input is an HTTP or HTTPS URL that normalizeURL would return unchanged.
// It is a fast path: most targets are, and that parser is the most expensive step of a create.
// A batch of 1,000 links takes 11 ms with it, and 28 ms without.
func isNormalizedURL(input string) bool {
	rest, ok := strings.CutPrefix(input, "https://")
	if !ok {
		if rest, ok = strings.CutPrefix(input, "http://"); !ok {
			return false
		}
	}
	slashIndex := strings.IndexByte(rest, '/')
	if slashIndex < 0 || slashIndex > maxHostBytes || !isNormalizedHost(rest[:slashIndex]) {
		return false
	}
	for i := slashIndex; i < len(rest); i++ {
		switch c := rest[i]; c {
		case '"', '\'', '<', '>', '\\', '^', '`', '{', '|', '}':
			return false
		case '/':
			if next := rest[i+1:]; strings.HasPrefix(next, ".") || strings.HasPrefix(next, "%2") {
				return false
			}
		default:
			if c <= ' ' || c > '~' {
				return false
			}
		}
	}
	return true
}

func isNormalizedHost(host string) bool {
	label := ""
	for label = range strings.SplitSeq(host, ".") {
		if label == "" || strings.Contains(label, "--") ||
			strings.ContainsFunc(label, func(r rune) bool { return (r < 'a' || r > 'z') && (r < '0' || r > '9') && r != '-' }) {
			return false
		}
	}
	// A last label that starts with a digit may make the host an IPv4 address.
	return label[0] >= 'a' && !isScheme(host)
}

// URLParts are the components of a stored target. Host is lower-case, without a trailing dot, and empty if there is none.
// Rest is the path, the query and the fragment.
type URLParts struct{ Scheme, Host, Port, Rest string }

// SplitURL splits a target that ParseTarget returned.
func SplitURL(target string) URLParts {
	var parts URLParts
	parts.Scheme, parts.Rest, _ = strings.Cut(target, ":")
	authority, ok := strings.CutPrefix(parts.Rest, "//")
	if !ok {
		return parts
	}
	parts.Rest = ""
	if end := strings.IndexAny(authority, "/?#"); end >= 0 {
		authority, parts.Rest = authority[:end], authority[end:]
	}
	parts.Host = authority[strings.LastIndexByte(authority, '@')+1:]
	if colonIndex := strings.LastIndexByte(parts.Host, ':'); colonIndex > strings.LastIndexByte(parts.Host, ']') {
		parts.Host, parts.Port = parts.Host[:colonIndex], parts.Host[colonIndex+1:]
	}
	parts.Host = strings.ToLower(strings.TrimRight(parts.Host, "."))
	return parts
}

// MatchHostOrParent reports whether isMatch is true for host or for one of its parent domains.
func MatchHostOrParent(host string, isMatch func(host string) bool) bool {
	for host != "" {
		// A longer name cannot be registered or blocked, and hashing each suffix would take quadratic time.
		if len(host) <= maxHostBytes && isMatch(host) {
			return true
		}
		_, host, _ = strings.Cut(host, ".")
	}
	return false
}

// ParseHost returns a host in the form of URLParts.Host. The caller prepends the name of the field to an error's message.
func ParseHost(input string) (string, error) {
	input = strings.TrimSpace(input)
	if len(input) <= maxHostInputBytes && !strings.ContainsAny(input, `/?#@\*`) {
		if target, err := ParseTarget("https://"+input+"/", nil); err == nil {
			if parts := SplitURL(target); parts.Port == "" && parts.Host != "" && parts.Host[0] != '.' && len(parts.Host) <= maxHostBytes {
				return parts.Host, nil
			}
		}
	}
	return "", errors.New("is not a host name, such as example.com")
}
