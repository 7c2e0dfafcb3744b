package link

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	whatwgerrors "github.com/nlnwa/whatwg-url/errors"
	"github.com/nlnwa/whatwg-url/url"
)

var errAuthorityTooLong = fmt.Errorf("has a host and credentials longer than the limit of %d KiB", maxAuthorityBytes>>10)

// parsedURL is a URL in the normal form of the URL standard.
type parsedURL struct{ href, scheme, hostname string }

// parseURL returns the result of url.Parse for a trimmed input that starts with a scheme. The library builds credentials,
// opaque hosts and paths by repeated concatenation, in quadratic time, so it receives placeholders for those.
// The href of a file URL, which is never a target, lacks the standard's special cases.
func parseURL(input string) (parsedURL, error) {
	scheme, rest, _ := strings.Cut(strings.NewReplacer("\t", "", "\n", "", "\r", "").Replace(input), ":")
	scheme = strings.ToLower(scheme)
	isSpecial := slices.Contains([]string{"http", "https", "ws", "wss", "ftp", "file"}, scheme)
	rest, queryAndFragment := splitBeforeAny(rest, "?#")
	var slashes, authority, path string
	switch {
	case isSpecial:
		rest = strings.ReplaceAll(rest, `\`, "/")
		slashes = rest[:len(rest)-len(strings.TrimLeft(rest, "/"))]
		authority, path = splitBeforeAny(rest[len(slashes):], "/")
	case strings.HasPrefix(rest, "//"):
		slashes = "//"
		authority, path = splitBeforeAny(rest[len(slashes):], "/")
	case strings.HasPrefix(rest, "/"):
		path = rest
	default:
		return parseWithLibrary(input)
	}
	var credentials, opaqueHost string
	if index := strings.LastIndexByte(authority, '@'); index >= 0 && scheme != "file" {
		credentials, authority = authority[:index], authority[index:]
	}
	if !isSpecial {
		opaqueHost, authority = replaceOpaqueHost(authority)
	} else if len(authority) > maxAuthorityBytes {
		// Punycode takes quadratic time by design.
		return parsedURL{}, errAuthorityTooLong
	}
	parsed, err := parseWithLibrary(scheme + ":" + slashes + authority + path[:min(len(path), 1)] + queryAndFragment)
	if err != nil {
		return parsedURL{}, err
	}

	prefix, queryAndFragment := splitBeforeAny(parsed.href, "?#")
	if path != "" || isSpecial {
		prefix, path = strings.TrimSuffix(prefix, "/"), normalizePath(path)
	}
	if hostAndPort, hasHost := strings.CutPrefix(prefix, scheme+"://"); hasHost {
		if opaqueHost != "" {
			hostAndPort, parsed.hostname = opaqueHost+hostAndPort[len(parsed.hostname):], opaqueHost
		}
		prefix = scheme + "://" + normalizeCredentials(credentials) + hostAndPort
	} else if strings.HasPrefix(path, "//") {
		// Without this segment, the path would be read as a host.
		prefix += "/."
	}
	parsed.href = prefix + path + queryAndFragment
	return parsed, nil
}

func parseWithLibrary(input string) (parsedURL, error) {
	parsed, err := url.Parse(input)
	if err != nil {
		return parsedURL{}, fmt.Errorf("is not a valid URL: %s", whatwgerrors.Type(err))
	}
	return parsedURL{href: parsed.Href(false), scheme: parsed.Scheme(), hostname: parsed.Hostname()}, nil
}

func splitBeforeAny(text, separators string) (before, rest string) {
	if index := strings.IndexAny(text, separators); index >= 0 {
		return text[:index], text[index:]
	}
	return text, ""
}

// replaceOpaqueHost returns the normalized host of an app's URL, and authority with one character in its place, which is valid if the host is.
// authority has the form [@]host[:port].
func replaceOpaqueHost(authority string) (host, shortAuthority string) {
	hostAndPort := strings.TrimPrefix(authority, "@")
	host, port := splitBeforeAny(hostAndPort, ":")
	if host == "" || host[0] == '[' {
		return "", authority
	}
	placeholder := "h"
	if strings.ContainsFunc(host, func(r rune) bool { return url.ForbiddenHostCodePoint.Test(uint(r)) }) {
		placeholder = "^"
	}
	return encodePercent(host, url.C0PercentEncodeSet), authority[:len(authority)-len(hostAndPort)] + placeholder + port
}

// normalizeCredentials returns "username:password@", without the parts that are empty.
func normalizeCredentials(credentials string) string {
	username, password, _ := strings.Cut(credentials, ":")
	credentials = encodePercent(username, url.UserInfoPercentEncodeSet)
	if password != "" {
		credentials += ":" + encodePercent(password, url.UserInfoPercentEncodeSet)
	}
	if credentials == "" {
		return ""
	}
	return credentials + "@"
}

// normalizePath resolves the dot segments of an absolute path, and percent-encodes it.
func normalizePath(path string) string {
	normalized, endsWithDotSegment := make([]byte, 0, len(path)+1), false
	for segment := range strings.SplitSeq(encodePercent(strings.TrimPrefix(path, "/"), url.PathPercentEncodeSet), "/") {
		switch endsWithDotSegment = true; strings.ToLower(segment) {
		case ".", "%2e":
		case "..", ".%2e", "%2e.", "%2e%2e":
			normalized = normalized[:max(0, bytes.LastIndexByte(normalized, '/'))]
		default:
			normalized, endsWithDotSegment = append(append(normalized, '/'), segment...), false
		}
	}
	if endsWithDotSegment {
		normalized = append(normalized, '/')
	}
	return string(normalized)
}

func encodePercent(text string, set *url.PercentEncodeSet) string {
	const hexDigits = "0123456789ABCDEF"
	encoded := make([]byte, 0, len(text))
	for _, c := range []byte(text) {
		if set.ByteShouldBeEncoded(c) {
			encoded = append(encoded, '%', hexDigits[c>>4], hexDigits[c&15])
		} else {
			encoded = append(encoded, c)
		}
	}
	return string(encoded)
}
