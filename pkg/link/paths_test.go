package link

import (
	"math/rand/v2"
	"strings"
	"testing"
)

func TestLinkKeyDeterminesDomainAndCode(t *testing.T) {
	random, parts := rand.New(rand.NewPCG(19, 19)), strings.Fields("a B . / / go.example é +")
	for range 5000 {
		domain, code := []string{"", "go.example", "go.example/a"}[random.IntN(3)], ""
		for range 1 + random.IntN(5) {
			code += parts[random.IntN(len(parts))]
		}
		key := JoinKey(domain, code)
		if actualDomain, actualCode := SplitKey(key); actualDomain != domain || actualCode != code || string(AppendKey(nil, domain, code)) != key {
			t.Fatalf("the key %q of %q and %q splits into %q and %q", key, domain, code, actualDomain, actualCode)
		}
	}
}

func TestRouteNameIsACodeWhereItsPathIsFree(t *testing.T) {
	for _, testCase := range []struct {
		domain, code string
		kind         Kind
		isFree       bool
	}{
		{"", "api", Kind_KIND_IMPORTED, false}, {"", "console/a", Kind_KIND_IMPORTED, false}, {"", "API", Kind_KIND_ALIAS, false},
		{"", "API", Kind_KIND_IMPORTED, true}, {"", "docs/api", Kind_KIND_IMPORTED, true},
		{"go.example", "api", Kind_KIND_ALIAS, true}, {"go.example", "console", Kind_KIND_ALIAS, true}, {"go.example", "api/v10", Kind_KIND_ALIAS, true},
		{"go.example", "API/v1/links", Kind_KIND_ALIAS, false}, {"go.example/a", "api/v1", Kind_KIND_ALIAS, true},
	} {
		if err := (&Link{Domain: testCase.domain, Code: testCase.code, Kind: testCase.kind}).ValidateRoute(); (err == nil) != testCase.isFree {
			t.Errorf("%+v: ValidateRoute returned %v", testCase, err)
		}
	}
}

func TestHostIsShownInUnicodeUnlessItIsConfusable(t *testing.T) {
	for host, isShown := range map[string]bool{
		"bücher.example": true, "пример.example": true, "сахар.рф": true, "例えテスト.example": true, "उदाहरण.भारत": true, "mañana-2.example": true,
		// A Cyrillic letter among Latin ones, only Cyrillic look-alikes, a phonetic letter, and a symbol.
		"ex\u0430mple.com": false, "\u0441\u043e\u0440\u0443.com": false, "ex\u0251mple.com": false, "a\u2044b.example": false,
	} {
		stored, err := ParseHost(host)
		if err != nil {
			t.Fatalf("ParseHost(%q): %v", host, err)
		}
		expected := stored
		if isShown {
			expected = host
		}
		if actual := FormatURL("https://" + stored + ":8443/" + stored); actual != "https://"+expected+":8443/"+stored {
			t.Errorf("%q is shown as %q, expected the host %q", host, actual, expected)
		}
	}
}

func FuzzValidCodeIsTheFirstCandidateOfItsPath(f *testing.F) {
	f.Add("docs/intro.pdf")
	f.Add("메뉴/a+")
	f.Fuzz(func(t *testing.T, code string) {
		if ValidateCode(code) != nil {
			return
		}
		actual := ""
		for actual = range IterateCandidateCodes(EscapeCode(code)) {
			break
		}
		if actual != code {
			t.Fatalf("the path of %q resolves to %q first", code, actual)
		}
	})
}
