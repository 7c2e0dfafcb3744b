package link

import (
	"iter"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// Up to maxSingleTrims trailing punctuation characters are trimmed one at a time,
	// because an imported code may end in one. The remaining ones are trimmed together.
	maxSingleTrims = 2
	// maxPathBytes allows for the longest code and some trailing punctuation.
	maxPathBytes = utf8.UTFMax*MaxCodeLength + 32
)

// IterateCandidateCodes yields the codes that a raw path may refer to, longest first, and whether each requests a preview.
func IterateCandidateCodes(path string) iter.Seq2[string, bool] {
	return func(yield func(string, bool) bool) {
		code, err := url.PathUnescape(path)
		if err != nil || isWellKnownPath(code) || len(code) > maxPathBytes {
			return
		}
		for trimCount, isPreview := 0, false; code != "" && yield(code, isPreview); trimCount++ {
			trimmed := TrimPunctuation(code)
			switch _, size := utf8.DecodeLastRuneInString(code); {
			case trimmed != code && trimCount < maxSingleTrims:
				code = code[:len(code)-size]
			case trimmed != code:
				code = trimmed
			case !isPreview && strings.HasSuffix(code, "+"):
				code, isPreview = code[:len(code)-1], true
			default:
				return
			}
		}
	}
}

// TrimPunctuation removes the trailing punctuation, spaces and invisible characters that a link acquires when it is copied from text or a chat.
func TrimPunctuation(code string) string {
	return strings.TrimRightFunc(code, func(r rune) bool {
		return r != '-' && r != '_' && unicode.IsPunct(r) && !isEmojiOutsideSo(r) || r == '>' || r == '`' || r == '|' ||
			unicode.IsSpace(r) || r == '\u200b' || r == '\u200e' || r == '\u200f' || r == '\u2060' || r == '\ufeff'
	})
}

// SplitShortURL returns the lowercase host and port of a short URL, with or without its scheme, and its decoded path without outer slashes.
// The registered domains decide whether the path's first segment belongs to the domain or to the code.
func SplitShortURL(shortURL string) (host, path string) {
	if _, rest, hasScheme := strings.Cut(shortURL, "://"); hasScheme {
		shortURL = rest
	}
	if end := strings.IndexAny(shortURL, "?#"); end >= 0 {
		shortURL = shortURL[:end]
	}
	host, path, _ = strings.Cut(strings.TrimRight(shortURL, "/"), "/")
	if unescaped, err := url.PathUnescape(path); err == nil {
		path = unescaped
	}
	return strings.ToLower(host), path
}
