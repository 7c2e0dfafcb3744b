package useragent

import (
	"strings"

	"github.com/mileusna/useragent"
	"github.com/x-way/crawlerdetect"
)

// classifyWithLibraries is the reference of the differential tests: the same rules, with the libraries' own parser and matcher.
func classifyWithLibraries(userAgent string) Classification {
	h := parseReferenceHeader(userAgent)
	system := h.detectSystem()
	return Classification{IsBot: h.isBot(), Device: h.detectDevice(system), Browser: h.detectBrowser(), System: system}
}

func parseReferenceHeader(userAgent string) referenceHeader {
	return referenceHeader{lowerCase: strings.ToLower(userAgent), parsed: useragent.Parse(userAgent)}
}

type referenceHeader struct {
	lowerCase string
	parsed    useragent.UserAgent
}

func (h *referenceHeader) containsAny(tokens ...string) bool {
	for _, token := range tokens {
		if strings.Contains(h.lowerCase, token) {
			return true
		}
	}
	return false
}

func (h *referenceHeader) isBot() bool {
	switch {
	case h.hasContactURL(), h.isTikTokHTTPClient():
		return true
	case h.containsAny("whatsapp/", "powershell/"):
		return !h.hasModernEngine()
	case !h.hasInteractivePlatform():
		return !h.containsAny("(") || h.containsAny("compatible") || h.hasBotKeyword() || h.matchesCrawlerList()
	case h.hasModernEngine():
		return h.matchesCrawlerList()
	default:
		return h.hasBotKeyword()
	}
}

func (h *referenceHeader) isTikTokHTTPClient() bool {
	return !h.containsAny("webkit") && h.containsAny("tiktok", "com.zhiliaoapp.", "com.ss.android.", "ttnetversion", "tt-ok/")
}

func (h *referenceHeader) hasBotKeyword() bool {
	return h.containsAny("bot/", "bot ", "bot;", "bot)", "bot-", "crawl", "spider", "scan", "fetch", "preview", "monitor", "check")
}

func (h *referenceHeader) hasContactURL() bool {
	return h.containsAny("http:", "https:", "www.")
}

func (h *referenceHeader) hasInteractivePlatform() bool {
	return h.containsAny("webkit", "gecko", "msie", "opera", "browse", "lynx", "x11", "mobile", "android", "iphone", "ipad",
		"darwin", "midp", "symbian", "playstation", "nintendo", "roku", "amiga")
}

func (h *referenceHeader) hasModernEngine() bool {
	return h.containsAny("applewebkit/537", "applewebkit/6", "gecko/20100101")
}

func (h *referenceHeader) matchesCrawlerList() bool {
	uncommonTokens := extractReferenceTokens(h.lowerCase)
	return uncommonTokens != "" && crawlerdetect.IsCrawler(uncommonTokens)
}

func extractReferenceTokens(lowerCase string) string {
	var tokens strings.Builder
	for token := range strings.FieldsFuncSeq(lowerCase, func(r rune) bool { return strings.ContainsRune(" ;,()[]", r) }) {
		name, _, _ := strings.Cut(token, "/")
		if !isCommonReferenceToken(name) {
			tokens.WriteString(token)
			tokens.WriteByte(' ')
		}
	}
	return tokens.String()[max(0, tokens.Len()-maxCrawlerListInputBytes):]
}

func isCommonReferenceToken(name string) bool {
	switch strings.TrimRight(name, "0123456789._:") {
	case "", "mozilla", "applewebkit", "khtml", "like", "gecko", "version", "mobile", "rv", "u", "k", "wv", "build",
		"chrome", "crios", "safari", "firefox", "fxios", "edg", "edga", "opr", "samsungbrowser",
		"windows", "nt", "win", "wow", "x", "macintosh", "intel", "mac", "os", "cpu", "iphone", "ipad",
		"linux", "android", "ubuntu", "cros", "aarch":
		return true
	}
	return false
}

func (h *referenceHeader) detectSystem() string {
	switch {
	case h.containsAny("windows phone", "kaios", "tizen", "web0s", "xbox"):
		return other
	case h.containsAny("android"):
		return android
	case h.containsAny("iphone", "ipad", "ipod"), h.isIPadInDesktopMode():
		return ios
	case h.containsAny("windows"):
		return windows
	case h.containsAny("macintosh"):
		return macos
	case h.containsAny("; cros "):
		return chromeos
	case h.containsAny("linux"):
		return linux
	}
	return other
}

func (h *referenceHeader) isIPadInDesktopMode() bool {
	return h.containsAny("macintosh") && !h.containsAny("iphone") &&
		h.containsAny("ipad", " mobile/", " crios/", " edgios/", " fxios/", " opios/", " opt/", " gsa/")
}

func (h *referenceHeader) detectDevice(system string) string {
	switch {
	case h.containsAny("smart-tv", "smarttv", "googletv", "android tv", "appletv", "hbbtv", " tv ", "bravia",
		"crkey", "roku", "; aft", "playstation", "xbox"):
		return "tv"
	case h.parsed.Tablet, h.isIPadInDesktopMode(), system == android && h.containsAny("safari") && !h.containsAny("mobile"):
		return "tablet"
	case h.parsed.Mobile, system == android, system == ios, h.containsAny("mobile"):
		return "mobile"
	case h.parsed.Desktop, system != other:
		return "desktop"
	}
	return other
}

func (h *referenceHeader) detectBrowser() string {
	switch h.parsed.Name {
	case useragent.Chrome:
		return "chrome"
	case useragent.Safari:
		return "safari"
	case useragent.Firefox:
		return "firefox"
	case useragent.Edge:
		return "edge"
	case useragent.Opera, useragent.OperaMini, useragent.OperaTouch:
		return "opera"
	case useragent.SamsungBrowser:
		return "samsung"
	case useragent.Vivaldi:
		return "vivaldi"
	case "YaBrowser":
		return "yandex"
	case "UCBrowser":
		return "uc"
	case useragent.FacebookApp:
		return "facebook"
	case useragent.InstagramApp:
		return "instagram"
	case useragent.TiktokApp:
		return "tiktok"
	}
	return other
}
