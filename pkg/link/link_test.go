package link

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/nlnwa/whatwg-url/url"
)

func TestParseTargetNormalizesOrRejects(t *testing.T) {
	for input, expected := range map[string]string{
		"example.com":                 "https://example.com/",
		"//example.com/a":             "https://example.com/a",
		"example.com:8080":            "https://example.com:8080/",
		"localhost:3000/a":            "https://localhost:3000/a",
		"192.0.2.1/a?b=c@d":           "https://192.0.2.1/a?b=c@d",
		"\u00a0https://example.com\n": "https://example.com/",
		"https://example.com:443/./a": "https://example.com/a",
		"http://0xC0.0.2.1/":          "http://192.0.2.1/",
		`https:\\example.com\a`:       "https://example.com/a",
		"tel:5550100":                 "tel:5550100",
		"SMS:+15550100?body=a%20b":    "sms:+15550100?body=a%20b",
		"myapp://open/7":              "myapp://open/7",
		"":                            "is required",
		"/a/path":                     "is not a URL",
		"help@example.com":            "is not a URL",
		"see example.com":             "is not a URL",
		"java\nscript:alert(1)":       "is not a URL",
		"data:text/html,x":            "has the scheme",
		"http:" + strings.Repeat("a@", 2000) + "b.example": "has a host and credentials",
		"mailto:":                    "has nothing",
		"https://exa mple.com/":      "is not a valid URL",
		"https://example.com:99999/": "is not a valid URL",
		"https://example.com/\xff":   "is not valid UTF-8",
	} {
		actual, err := ParseTarget(input, []string{"myapp"})
		if err == nil && actual != expected || err != nil && !strings.HasPrefix(err.Error(), expected) {
			t.Errorf("ParseTarget(%q) = %q, %v; expected %q", input, actual, err, expected)
		}
	}
}

// checkTarget compares isNormalizedURL and SplitURL with the full parser, and checks that a stored target is a safe header value.
func checkTarget(t *testing.T, input string) {
	normalized, parseErr := normalizeURL(input, nil)
	if isNormalizedURL(input) && len(input) <= MaxTargetBytes && (parseErr != nil || normalized != input) {
		t.Fatalf("isNormalizedURL(%q) = true, but normalizeURL returns %q, %v", input, normalized, parseErr)
	}
	if parseErr != nil {
		return
	}
	if strings.ContainsFunc(normalized, func(r rune) bool { return r < ' ' || r > '~' }) {
		t.Fatalf("%q was normalized to %q, which is not printable ASCII", input, normalized)
	}
	parsed, err := url.Parse(normalized)
	if err != nil {
		t.Fatalf("%q was normalized to %q, which does not parse", input, normalized)
	}
	if p, host := SplitURL(normalized), strings.ToLower(strings.TrimRight(parsed.Hostname(), ".")); p.Host != host || p.Port != parsed.Port() {
		t.Fatalf("SplitURL(%q) = %+v, expected the host %q", normalized, p, parsed.Host())
	}
}

func TestFastPathAcceptsOnlyTargetsThatTheParserLeavesUnchanged(t *testing.T) {
	random := rand.New(rand.NewPCG(7, 7))
	hosts := strings.Fields("a b.c example .com . - -- xn-- 0 9 0x1 A _ : :80 @ [::1]")
	paths := append(strings.Fields(`/ / / . .. %2e %2E % %zz ? # a Z 0 & = + ; : @ [ ] ~ ! $ ( * , ' " \ ^ | { é`), " ", "\t")
	fastPathCount := 0
	for range 60_000 {
		input := []string{"https://", "http://"}[random.IntN(2)]
		for range 1 + random.IntN(3) {
			input += hosts[random.IntN(len(hosts))]
		}
		input += "/"
		for range random.IntN(7) {
			input += paths[random.IntN(len(paths))]
		}
		if checkTarget(t, input); isNormalizedURL(input) {
			fastPathCount++
		}
	}
	if fastPathCount < 2000 {
		t.Errorf("%d cases took the fast path, expected at least 2000", fastPathCount)
	}
}

func FuzzParseTarget(f *testing.F) {
	for _, seed := range []string{"https://example.com/a?b#c", "a.b:1", "mailto:a@b", "http://u:p@[::1]:8/", "https://a/%2e/"} {
		f.Add(seed)
	}
	f.Fuzz(checkTarget)
}

func TestQueryIsInsertedBeforeTheFragment(t *testing.T) {
	for target, expected := range map[string]string{
		"https://e.example/":       "https://e.example/?q=%C3%A9%20",
		"https://e.example/?":      "https://e.example/?q=%C3%A9%20",
		"https://e.example/?a&":    "https://e.example/?a&q=%C3%A9%20",
		"https://e.example/?a#b?c": "https://e.example/?a&q=%C3%A9%20#b?c",
	} {
		if actual := string(AppendWithQuery(nil, target, "q=é ")); actual != expected {
			t.Errorf("location = %q, expected %q", actual, expected)
		}
	}
}

func TestAliasOfAnyScriptMatchesAfterCaseFolding(t *testing.T) {
	for alias, variant := range map[string]string{
		"Menu_2-b": "mENU_2-B", "Docs/Menu.pdf": "docs/menu.PDF", "caf\u00e9": "CAFE\u0301", "ΟΔΟΣ": "οδος", "डबा": "डबा", "❤\ufe0f": "❤", "👩🏽\u200d🍳": "👩🏽\u200d🍳", "🇮🇳": "🇮🇳", "↔\ufe0f‼\ufe0f": "↔‼", "1\ufe0f\u20e3": "1\u20e3",
	} {
		if stored, err := ParseAlias(alias); err != nil || FoldCase(stored) != FoldCase(variant) {
			t.Errorf("alias %q: error = %v, folded forms = %q and %q; expected equal forms", alias, err, FoldCase(stored), FoldCase(variant))
		}
	}
	for _, alias := range []string{"", "a b", ".a", "a.", "a..b", "a+", "/a", "a/", "a//b", "a/./b", "a.\u0301b", "\u0301a", "\u3164", "a\u200b", "Robots.txt", "a/favicon.ico", strings.Repeat("é", 65)} {
		if _, err := ParseAlias(alias); err == nil {
			t.Errorf("ParseAlias(%q) succeeded, expected an error", alias)
		}
	}
}

func FuzzStoredAliasMatchesItsInput(f *testing.F) {
	f.Add("Straße")
	f.Add("‼\ufe0f")
	f.Fuzz(func(t *testing.T, input string) {
		alias, err := ParseAlias(input)
		if err == nil && (!IsCodeSyntaxValid(alias) || TrimPunctuation(alias) != alias || FoldCase(alias) != FoldCase(input) || FoldCase(alias) == "") {
			t.Fatalf("%q is stored as %q", input, alias)
		}
	})
}

func TestPercentsAccumulateOverMatchingRules(t *testing.T) {
	l := &Link{Code: "c", Rules: []*Rule{{Systems: []string{"ios"}, Percent: 90}, {Percent: 20}, {Percent: 30}}}
	visitorCounts := map[int]int{}
	for i := range 10_000 {
		visitorCounts[l.SelectRule(Visitor{System: "android", Identity: fmt.Sprint(i)})]++
	}
	for rule, expected := range map[int]int{0: 0, 1: 2000, 2: 3000, -1: 5000} {
		if actual := visitorCounts[rule]; actual < expected*9/10 || actual > expected*11/10 {
			t.Errorf("rule %d was selected for %d of 10,000 visitors, expected about %d", rule, actual, expected)
		}
	}
}

func TestLinkFromALaterReleaseFailsClosed(t *testing.T) {
	data, _ := (&Link{Target: "https://example.com/", ReaderVersion: ReaderVersion + 1}).MarshalVT()
	if l, err := Decode(data); l != nil || !errors.Is(err, ErrUnsupportedVersion) {
		t.Errorf("Decode returned %v, %v; expected nil, ErrUnsupportedVersion", l, err)
	}
}
