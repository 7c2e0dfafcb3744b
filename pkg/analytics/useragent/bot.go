package useragent

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// maxCrawlerListInputBytes is how much of a header is compared with the crawler list.
const maxCrawlerListInputBytes = 64

// isBot applies general heuristics before the crawler list, because they are cheap and also match unlisted bots.
func (h *parsedHeader) isBot() bool {
	switch {
	case h.hasContactURL(), h.isTikTokHTTPClient():
		return true
	case h.containsAny("whatsapp/", "powershell/"):
		// These HTTP clients name a platform, like a browser. Only the in-app browser also names an engine.
		return !h.hasModernEngine()
	case !h.hasInteractivePlatform():
		// A browser sends a comment in parentheses. A script sends only a product name, or "Mozilla/5.0 (compatible; ...)".
		return !strings.Contains(h.index.text, "(") || h.containsAny("compatible") || h.hasBotKeyword() || h.matchesCrawlerList()
	case h.hasModernEngine():
		return h.matchesCrawlerList()
	default:
		// The crawler list matches substrings, so it has too many false positives among apps and old browsers.
		return h.hasBotKeyword()
	}
}

// isTikTokHTTPClient matches the native HTTP client of TikTok and other ByteDance apps, which fetches a page that
// nobody has opened. It names the device but no browser engine, whereas the in-app browser always sends AppleWebKit.
func (h *parsedHeader) isTikTokHTTPClient() bool {
	return !h.containsAny("webkit") && h.containsAny("tiktok", "com.zhiliaoapp.", "com.ss.android.", "ttnetversion", "tt-ok/")
}

// hasBotKeyword matches words that are common in the names of bots.
func (h *parsedHeader) hasBotKeyword() bool {
	return h.containsAny("bot/", "bot ", "bot;", "bot)", "bot-", "crawl", "spider", "scan", "fetch", "preview", "monitor", "check")
}

// hasContactURL matches the URL of its operator, which a crawler conventionally sends.
func (h *parsedHeader) hasContactURL() bool {
	return h.containsAny("http:", "https:", "www.")
}

// hasInteractivePlatform matches a browser engine or an end-user device. It excludes "Linux" and "Windows",
// because HTTP libraries also send their operating system.
func (h *parsedHeader) hasInteractivePlatform() bool {
	return h.containsAny("webkit", "gecko", "msie", "opera", "browse", "lynx", "x11", "mobile", "android", "iphone", "ipad",
		"darwin", "midp", "symbian", "playstation", "nintendo", "roku", "amiga")
}

// hasModernEngine matches current browsers, which are the ones that crawlers imitate.
func (h *parsedHeader) hasModernEngine() bool {
	return h.containsAny("applewebkit/537", "applewebkit/6", "gecko/20100101")
}

func (h *parsedHeader) matchesCrawlerList() bool {
	uncommonTokens := strings.TrimSpace(extractUncommonTokens(h.index.text))
	symbols := appendSymbols(make([]byte, 0, maxCrawlerListInputBytes), uncommonTokens)
	return h.rules.crawlers.hasMatch(h.rules.exclusions.removeMatches(symbols))
}

// extractUncommonTokens removes version numbers and the tokens that common browsers send, which are most of a header.
// It returns the end of the remainder in lower case, because a crawler appends its name to a browser's header.
func extractUncommonTokens(text string) string {
	// The buffer is filled backward, and the last character can exceed the limit.
	var buffer [utf8.UTFMax + maxCrawlerListInputBytes]byte
	offset := len(buffer)
	for end := len(text); end > 0 && offset > utf8.UTFMax; {
		start, nameEnd := end, end
		for ; start > 0; start-- {
			c := text[start-1]
			if c > ']' {
				continue
			}
			if isTokenSeparator(c) {
				break
			}
			if c == '/' {
				nameEnd = start - 1
			}
		}
		if start < nameEnd && !isCommonToken(text[start:nameEnd]) {
			offset--
			buffer[offset] = ' '
			for end > start && offset > utf8.UTFMax {
				if c := text[end-1]; c < utf8.RuneSelf {
					end, offset, buffer[offset-1] = end-1, offset-1, c
					continue
				}
				r, length := utf8.DecodeLastRuneInString(text[start:end])
				r = unicode.ToLower(r)
				end, offset = end-length, offset-utf8.RuneLen(r)
				utf8.EncodeRune(buffer[offset:], r)
			}
		}
		end = start - 1
	}
	return string(buffer[max(offset, utf8.UTFMax):])
}

func isTokenSeparator(c byte) bool {
	return c == ' ' || c == ';' || c == ',' || c == '(' || c == ')' || c == '[' || c == ']'
}

func isVersionByte(c byte) bool { return c >= '0' && c <= '9' || c == '.' || c == '_' || c == ':' }

func isCommonToken(name string) bool {
	for name != "" && isVersionByte(name[len(name)-1]) {
		name = name[:len(name)-1]
	}
	switch name {
	case "", "mozilla", "applewebkit", "khtml", "like", "gecko", "version", "mobile", "rv", "u", "k", "wv", "build",
		"chrome", "crios", "safari", "firefox", "fxios", "edg", "edga", "opr", "samsungbrowser",
		"windows", "nt", "win", "wow", "x", "macintosh", "intel", "mac", "os", "cpu", "iphone", "ipad",
		"linux", "android", "ubuntu", "cros", "aarch":
		return true
	}
	return false
}
