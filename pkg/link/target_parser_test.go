package link

import (
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"unicode/utf8"
)

func assertParsedAsByLibrary(t *testing.T, input string) {
	t.Helper()
	input = strings.TrimFunc(strings.ToValidUTF8(input, string(utf8.RuneError)), func(r rune) bool { return r <= ' ' })
	if input = strings.ToValidUTF8(input[:min(len(input), maxAuthorityBytes-16)], ""); !schemePattern.MatchString(input) {
		input = "https://" + input
	}
	actual, actualErr := parseURL(input)
	expected, expectedErr := parseWithLibrary(input)
	if expected.scheme == "file" {
		actual.href = expected.href
	}
	if actual != expected || fmt.Sprint(actualErr) != fmt.Sprint(expectedErr) {
		t.Fatalf("parseURL(%q) = %q, %v; expected %q, %v", input, actual, actualErr, expected, expectedErr)
	}
}

func TestGeneratedURLsAreParsedAsByTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	prefixes := strings.Fields(`https:// HTTP://Example.com/ https://a.example https: ws:\ ftp:/ file: file:// app: app:/ app:// App://h/ mailto:`)
	fragments := append(strings.Fields(`/ / / // \ . .. /. /.. /%2e /%2E%2e .%2e % %41 %zz @ @ : :80 :443 :99999 ? # a B.c 1 0x7f [ ] [::1] é ． xn-- ^ | C| ' " { ; =`),
		" ", "\t", "\n", "\x00", "\x7f", "\ufffd")
	for range 30_000 {
		input := prefixes[random.IntN(len(prefixes))]
		for range random.IntN(9) {
			input += fragments[random.IntN(len(fragments))]
		}
		assertParsedAsByLibrary(t, input)
	}
}

func FuzzURLIsParsedAsByTheLibrary(f *testing.F) {
	for _, seed := range []string{`https://u@:p:@Example.com:443\a/../%2e/b c?d'#e`, "app://@é%:1//a/..", "app:/.//a", "tel:+1 2?x", "file://h/C|/.."} {
		f.Add(seed)
	}
	f.Fuzz(assertParsedAsByLibrary)
}

// listRepetitiveTargets returns a target of about sizeBytes for each part of a URL that can be long.
func listRepetitiveTargets(sizeBytes int) map[string]string {
	repeatUnit := func(unit string) string { return strings.Repeat(unit, sizeBytes/len(unit)) }
	return map[string]string{
		"slashes":         "https://Example.com" + repeatUnit("/"),
		"backslashes":     "https://Example.com" + repeatUnit(`\`),
		"segments":        "https://Example.com" + repeatUnit("/a"),
		"dot-segments":    "https://Example.com" + repeatUnit("/a/b/./.."),
		"percent-signs":   "https://Example.com/" + repeatUnit("%"),
		"query":           "https://Example.com/?" + repeatUnit("%"),
		"fragment":        "https://Example.com/#" + repeatUnit("%"),
		"leading-slashes": "ftp:" + repeatUnit("/") + "example.com",
		"scheme":          repeatUnit("a") + ":b",
		"at-signs":        "https://" + repeatUnit("@") + "example.com",
		"username":        "ftp:" + repeatUnit("a") + "@example.com",
		"label":           "https://" + repeatUnit("A"),
		"labels":          "ftp:" + repeatUnit("é."),
		"port":            "app:/\t/h:" + repeatUnit("0"),
		"app-host":        "app:/\t/" + repeatUnit("%"),
		"app-path":        "app:" + repeatUnit("/a"),
		"opaque-path":     "mailto:" + repeatUnit("%"),
		"file-path":       "file://" + repeatUnit("/a"),
	}
}

// Each quadratic step of the library copies a string, so allocated bytes measure it without a clock.
func TestParseTargetAllocatesLinearly(t *testing.T) {
	const maxAllocatedBytesPerByte = 400
	for _, sizeBytes := range []int{2000, 30_000} {
		for name, input := range listRepetitiveTargets(sizeBytes) {
			var before, after runtime.MemStats
			// The first call fills the pools of package regexp.
			_, _ = ParseTarget(input, []string{"app"})
			runtime.ReadMemStats(&before)
			_, _ = ParseTarget(input, []string{"app"})
			runtime.ReadMemStats(&after)
			if actual := int(after.TotalAlloc-before.TotalAlloc) / len(input); actual > maxAllocatedBytesPerByte {
				t.Errorf("%s of %d bytes: %d bytes allocated per byte, expected at most %d", name, sizeBytes, actual, maxAllocatedBytesPerByte)
			}
		}
	}
}

func BenchmarkParseRepetitiveTarget(b *testing.B) {
	for _, sizeBytes := range []int{2000, 30_000} {
		targets := listRepetitiveTargets(sizeBytes)
		targets["punycode"] = "https://"
		for i := range rune(sizeBytes / 3) {
			targets["punycode"] += string('一' + i)
		}
		for name, input := range targets {
			b.Run(fmt.Sprint(name, "/", sizeBytes), func(b *testing.B) {
				b.SetBytes(int64(len(input)))
				for b.Loop() {
					_, _ = ParseTarget(input, []string{"app"})
				}
			})
		}
	}
}
