package link

import (
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/net/idna"
)

// latinLookAlikes are the Cyrillic, Greek and Armenian letters that resemble a Latin letter.
const latinLookAlikes = "асԁеһіјӏорԗԛѕԝхуъьҽпгѵѡкмтӏ" + "αβγεηικμνορςστυχωϲϳ" + "ագզժլհոռսցւքօ"

var leadingIDNPattern = regexp.MustCompile(`^(https?://)?([a-z0-9_-]+(?:\.[a-z0-9_-]+)+)(?:[:/]|$)`)

// FormatHost returns host for a person to read: in Unicode, unless that form could be mistaken for another host.
func FormatHost(host string) string {
	if !strings.Contains(host, "xn--") {
		return host
	}
	decoded, err := idna.Display.ToUnicode(host)
	if err != nil {
		return host
	}
	labels := strings.Split(decoded, ".")
	topLevelScripts := listScripts(labels[len(labels)-1])
	if slices.ContainsFunc(labels, func(label string) bool { return isConfusable(label, topLevelScripts) }) {
		return host
	}
	return decoded
}

// FormatURL applies FormatHost to a domain, or to the host of an HTTP or HTTPS URL. It returns any other text unchanged.
func FormatURL(text string) string {
	if !strings.Contains(text, "xn--") {
		return text
	}
	match := leadingIDNPattern.FindStringSubmatchIndex(text)
	if match == nil {
		return text
	}
	start, end := match[4], match[5]
	return text[:start] + FormatHost(text[start:end]) + text[end:]
}

// isConfusable reports whether label has a symbol, an unusual Latin letter or a mix of scripts, or only imitates Latin letters.
func isConfusable(label string, topLevelScripts []string) bool {
	if strings.ContainsFunc(label, isConfusableRune) {
		return true
	}
	scripts := listScripts(label)
	if len(scripts) > 1 {
		// Chinese, Japanese and Korean names combine these scripts, whose letters do not resemble Latin ones.
		return slices.ContainsFunc(scripts, func(script string) bool {
			return !slices.Contains([]string{"Latin", "Han", "Hiragana", "Katakana", "Hangul"}, script)
		})
	}
	hasDistinctLetter := strings.ContainsFunc(label, func(r rune) bool { return unicode.IsLetter(r) && !strings.ContainsRune(latinLookAlikes, r) })
	return len(scripts) == 1 && !hasDistinctLetter && !slices.Equal(scripts, topLevelScripts)
}

func isConfusableRune(r rune) bool {
	switch {
	case r <= unicode.MaxASCII || r == 'ー':
		return false
	case strings.ContainsRune("ıĸŀſ丿〳〵", r) || unicode.Is(unicode.Inherited, r):
		return true
	case unicode.Is(unicode.Latin, r):
		// Latin-1, Latin Extended-A and the letters of Romanian and Vietnamese. The other blocks have phonetic letters such as ɑ and ɡ.
		return r > 0x17f && !strings.ContainsRune("șțơư", r) && (r < 0x1ea0 || r > 0x1ef9)
	}
	return !unicode.In(r, unicode.Letter, unicode.Mark) || !unicode.In(r, unicode.Arabic, unicode.Armenian, unicode.Bengali, unicode.Cyrillic,
		unicode.Devanagari, unicode.Ethiopic, unicode.Georgian, unicode.Greek, unicode.Gujarati, unicode.Gurmukhi, unicode.Han, unicode.Hangul,
		unicode.Hebrew, unicode.Hiragana, unicode.Kannada, unicode.Katakana, unicode.Khmer, unicode.Lao, unicode.Malayalam, unicode.Myanmar,
		unicode.Oriya, unicode.Sinhala, unicode.Tamil, unicode.Telugu, unicode.Thai)
}

// listScripts returns the distinct scripts of label's characters, except Common.
func listScripts(label string) (scripts []string) {
	for _, r := range label {
		if unicode.Is(unicode.Common, r) || slices.ContainsFunc(scripts, func(name string) bool { return unicode.Is(unicode.Scripts[name], r) }) {
			continue
		}
		for name, table := range unicode.Scripts {
			if unicode.Is(table, r) {
				scripts = append(scripts, name)
			}
		}
	}
	return scripts
}
