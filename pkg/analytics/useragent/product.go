package useragent

import (
	"bytes"
	"cmp"
	"math/bits"
	"strings"
)

// product is what a header's tokens say about the browser and the device. It equals the result of github.com/mileusna/useragent,
// which the tests compare it with. That parser allocates for each token and searches all of them for each rule.
// isMobile is not set for the word "Mobile", which detectDevice searches for itself.
type product struct {
	browser                       string
	isMobile, isTablet, isDesktop bool
}

// minNameLength is the length of the shortest name that a rule or a platform has.
const minNameLength = len("Edg")

// mobileEffect is how a browser changes the device that the platform implies.
type mobileEffect uint8

const (
	keepMobile mobileEffect = iota
	setMobile
	// clearMobile does not apply to Android.
	clearMobile
)

// browserRule matches the first token with this name.
type browserRule struct {
	name, browser string
	needsVersion  bool
	mobile        mobileEffect
}

// browserRules has at most 64 rules. The first one that matches decides.
type browserRules struct {
	rules       []browserRule
	indexByName map[string]int
	// nameLengths has a bit for the length of each name, by its first byte. It saves most map lookups.
	nameLengths [256]uint32
}

func newBrowserRules() browserRules {
	r := browserRules{indexByName: map[string]int{}}
	addRules := func(rule browserRule, names ...string) {
		for _, rule.name = range names {
			r.indexByName[rule.name], r.rules = len(r.rules), append(r.rules, rule)
			r.nameLengths[rule.name[0]] |= 1 << len(rule.name)
		}
	}
	addRules(browserRule{browser: other, mobile: clearMobile}, "Googlebot")
	addRules(browserRule{browser: other}, "GoogleProber", "GoogleProducer")
	addRules(browserRule{browser: other, mobile: clearMobile}, "Bytespider", "Applebot")
	addRules(browserRule{browser: "opera", needsVersion: true, mobile: setMobile}, "Opera Mini")
	addRules(browserRule{browser: "opera", needsVersion: true, mobile: clearMobile}, "OPR", "OPT", "OPiOS")
	addRules(browserRule{browser: "chrome", needsVersion: true, mobile: clearMobile}, "CriOS")
	addRules(browserRule{browser: "firefox", needsVersion: true, mobile: clearMobile}, "FxiOS", "Firefox")
	addRules(browserRule{browser: "vivaldi", needsVersion: true}, "Vivaldi")
	addRules(browserRule{browser: other}, "MSIE")
	addRules(browserRule{browser: "edge", needsVersion: true, mobile: clearMobile}, "EdgiOS", "Edge", "Edg", "EdgA")
	addRules(browserRule{browser: other, needsVersion: true, mobile: clearMobile}, "bingbot", "YandexBot", "YandexAdNet")
	addRules(browserRule{browser: "samsung", needsVersion: true, mobile: setMobile}, "SamsungBrowser")
	addRules(browserRule{browser: other, needsVersion: true, mobile: clearMobile}, "HeadlessChrome")
	addRules(browserRule{browser: other}, "AdsBot-Google-Mobile", "Mediapartners-Google", "AdsBot-Google", "Yahoo Ad monitoring", "XiaoMi")
	addRules(browserRule{browser: "facebook"}, "FBAN", "FB_IAB")
	addRules(browserRule{browser: "instagram"}, "Instagram")
	addRules(browserRule{browser: "tiktok"}, "BytedanceWebview")
	addRules(browserRule{browser: other, needsVersion: true, mobile: clearMobile}, "HuaweiBrowser")
	addRules(browserRule{browser: other}, "BlackBerry")
	addRules(browserRule{browser: other, mobile: setMobile}, "NetFront")
	addRules(browserRule{browser: "chrome", mobile: clearMobile}, "Chrome", "Brave Chrome")
	addRules(browserRule{browser: "safari", mobile: clearMobile}, "Safari")
	return r
}

// platform is a class of platform tokens. If a header has several, the greatest decides.
type platform uint8

const (
	noPlatform platform = iota
	otherMobilePlatform
	unixPlatform
	windowsPhonePlatform
	windowsPlatform
	iPadPlatform
	iPhonePlatform
	androidPlatform
)

// classifyName returns the platform that a token names, and whether so many browsers send the token that it identifies none.
func classifyName(name []byte) (_ platform, isGeneric bool) {
	switch string(name) {
	case "Android":
		return androidPlatform, true
	case "iPhone":
		return iPhonePlatform, false
	case "iPad":
		return iPadPlatform, false
	case "Windows NT":
		return windowsPlatform, true
	case "Windows Phone OS":
		return windowsPhonePlatform, true
	case "Macintosh", "Linux", "CrOS":
		return unixPlatform, true
	case "FreeBSD":
		return unixPlatform, false
	case "BlackBerry":
		return otherMobilePlatform, false
	case "OpenHarmony":
		return otherMobilePlatform, true
	case "Chrome", "Firefox", "Safari", "Version", "Mobile", "Mobile Safari", "AppleWebKit", "GSA", "Tablet":
		return noPlatform, true
	}
	return noPlatform, len(name) > 0 && name[0] >= '0' && name[0] <= '9'
}

// isDeviceModel reports whether the token after "Android" is a model, which must not be mistaken for a browser.
func isDeviceModel(name []byte) bool {
	switch string(name) {
	case "Chrome", "Firefox", "Safari", "Opera Mini", "Presto", "Version", "Mobile", "Mobile Safari", "AppleWebKit",
		"Android", "Windows NT", "Windows Phone OS", "Macintosh", "Linux", "CrOS":
		return false
	}
	isLanguageTag := len(name) == 2 || len(name) == 5 && name[2] == '-'
	return !isLanguageTag
}

// getBrowserByName returns the browser of a token that matches no rule. It is "" only for an empty name.
func getBrowserByName(name string) string {
	switch name {
	case "":
		return ""
	case "Firefox":
		return "firefox"
	case "Edge":
		return "edge"
	case "Opera", "Opera Mini", "Opera Touch":
		return "opera"
	case "Samsung Browser":
		return "samsung"
	case "Vivaldi":
		return "vivaldi"
	case "YaBrowser":
		return "yandex"
	case "UCBrowser":
		return "uc"
	case "Facebook App":
		return "facebook"
	case "Instagram App":
		return "instagram"
	case "TikTok App":
		return "tiktok"
	}
	return other
}

// tokenSummary accumulates the tokens of one header.
type tokenSummary struct {
	*browserRules
	// seenRules and matchedRules have a bit for each rule.
	seenRules, matchedRules uint64
	platform                platform
	// firstBrowser is that of the first token that is not generic, and versionedBrowser that of the first one with a version.
	firstBrowser, versionedBrowser       string
	hasFirstBrowser, hasVersionedBrowser bool

	hasTabletKeyword, isAfterAndroid, hasTabletToken, hasVersionToken, hasVersionNumber, isMIUIBrowser bool
}

// needsToken is a fast check that is false for most tokens that addToken would ignore.
func (s *tokenSummary) needsToken(name, version []byte) bool {
	return len(name) >= minNameLength || s.isAfterAndroid || !s.hasFirstBrowser || !s.hasVersionedBrowser && len(version) > 0
}

func (s *tokenSummary) addToken(name, version []byte) {
	if s.isAfterAndroid {
		if s.isAfterAndroid = false; isDeviceModel(name) {
			s.hasTabletToken = s.hasTabletToken || s.hasTabletKeyword && strings.Contains(foldToASCII(string(name)), "tablet")
			return
		}
	}
	tokenPlatform, isGeneric := classifyName(name)
	if tokenPlatform > s.platform {
		s.platform, s.isAfterAndroid = tokenPlatform, tokenPlatform == androidPlatform
	}
	if !isGeneric && !s.hasFirstBrowser {
		s.firstBrowser, s.hasFirstBrowser = getBrowserByName(string(name)), true
	}
	if !isGeneric && !s.hasVersionedBrowser && len(version) > 0 {
		s.versionedBrowser, s.hasVersionedBrowser = getBrowserByName(string(name)), true
	}
	switch {
	case len(name) < minNameLength:
	case string(name) == "Tablet":
		s.hasTabletToken = true
	case string(name) == "Version" && !s.hasVersionToken:
		s.hasVersionToken, s.hasVersionNumber = true, len(version) > 0
	case len(name) >= len("Instagram") && string(name[:len("Instagram")]) == "Instagram":
		s.matchRule(name[:len("Instagram")], version)
	default:
		s.matchRule(name, version)
	}
}

func (s *tokenSummary) matchRule(name, version []byte) {
	if s.nameLengths[name[0]]>>len(name)&1 == 0 {
		return
	}
	index, ok := s.indexByName[string(name)]
	if !ok || s.seenRules&(1<<index) != 0 {
		return
	}
	s.seenRules |= 1 << index
	if len(version) > 0 || !s.rules[index].needsVersion {
		s.matchedRules |= 1 << index
	}
	if string(name) == "XiaoMi" {
		s.isMIUIBrowser = bytes.HasPrefix(version, []byte("MiuiBrowser"))
	}
}

// getUnlistedBrowser returns the browser of a header that no rule identifies, or "".
func (s *tokenSummary) getUnlistedBrowser() string {
	if s.hasVersionedBrowser {
		return s.versionedBrowser
	}
	return s.firstBrowser
}

func (r *browserRules) detectProduct(header string, hasTabletKeyword bool) product {
	s := tokenSummary{browserRules: r, hasTabletKeyword: hasTabletKeyword}
	s.scanTokens(header)
	var rule browserRule
	if s.matchedRules != 0 {
		rule = r.rules[bits.TrailingZeros64(s.matchedRules)]
	}
	isAndroid := s.platform == androidPlatform
	isTablet := s.platform == iPadPlatform || isAndroid && hasTabletKeyword
	isMobile := s.platform == iPhonePlatform || s.platform == windowsPhonePlatform || s.platform == otherMobilePlatform
	switch rule.name {
	case "":
		// A version without a browser's name is the stock Android browser.
		if !isAndroid || !s.hasVersionNumber {
			rule.browser = cmp.Or(s.getUnlistedBrowser(), getBrowserByName(header))
		}
	case "GoogleProber", "GoogleProducer":
		rule.browser = s.getUnlistedBrowser()
	case "Applebot":
		isAndroid = false
	case "Firefox":
		isTablet = s.hasTabletToken
	case "AdsBot-Google-Mobile", "Mediapartners-Google", "AdsBot-Google", "Yahoo Ad monitoring":
		isMobile = s.platform == iPhonePlatform
	case "XiaoMi":
		isMobile = isMobile || s.isMIUIBrowser
	case "Chrome":
		// A browser that is based on Chrome adds its own product.
		if s.matchedRules&(1<<r.indexByName["Safari"]) != 0 && s.versionedBrowser != "" {
			rule = browserRule{browser: s.versionedBrowser}
		}
	}
	return product{
		browser: cmp.Or(rule.browser, other), isTablet: isTablet, isDesktop: s.platform == windowsPlatform || s.platform == unixPlatform,
		isMobile: isAndroid || rule.mobile == setMobile || rule.mobile == keepMobile && isMobile,
	}
}
