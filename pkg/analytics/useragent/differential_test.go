package useragent

import (
	"bytes"
	"math/rand/v2"
	"regexp"
	"regexp/syntax"
	"strings"
	"testing"
)

const modernPrefix = "Mozilla/5.0 (X11) AppleWebKit/537.36 "

func assertEqualsReference(t *testing.T, header string) {
	t.Helper()
	header = header[:min(len(header), maxHeaderBytes)]
	if actual, expected := classifyUncached(header), classifyWithLibraries(header); actual != expected {
		t.Fatalf("the classification of %q is %+v, expected %+v", header, actual, expected)
	}
}

func chooseString(random *rand.Rand, choices ...string) string {
	return choices[random.IntN(len(choices))]
}

// generateMatch returns a random text that tree matches.
func generateMatch(random *rand.Rand, tree *syntax.Regexp) (text string) {
	switch tree.Op {
	case syntax.OpLiteral:
		return string(tree.Rune)
	case syntax.OpCharClass:
		return string(tree.Rune[random.IntN(len(tree.Rune))])
	case syntax.OpAnyCharNotNL:
		return chooseString(random, "/", "x", " ", "é", "\xff")
	case syntax.OpAlternate:
		return generateMatch(random, tree.Sub[random.IntN(len(tree.Sub))])
	case syntax.OpStar, syntax.OpQuest:
		if random.IntN(2) == 0 {
			return ""
		}
	}
	for _, child := range tree.Sub {
		text += generateMatch(random, child)
	}
	return text
}

func generateMatches(t *testing.T, random *rand.Rand, patterns []string) (texts []string) {
	t.Helper()
	for _, pattern := range patterns {
		tree, err := syntax.Parse(pattern, syntax.Perl)
		if err != nil {
			t.Fatal(err)
		}
		texts = append(texts, generateMatch(random, tree.Simplify()))
	}
	return texts
}

func TestCrawlerListHasOnlySupportedSyntax(t *testing.T) {
	crawlers, exclusions := readCrawlerList()
	if len(crawlers) < 1000 || len(exclusions) < 10 {
		t.Fatalf("the list has %d crawlers and %d exclusions, expected at least 1000 and 10", len(crawlers), len(exclusions))
	}
	unsupportedPattern := regexp.MustCompile(`[^ -~]|\\[bBpPx]|\(\?[^:]`)
	for _, pattern := range append(crawlers, exclusions...) {
		if unsupportedPattern.MatchString(pattern) || regexp.MustCompile(pattern).MatchString("") {
			t.Errorf("automaton does not support the pattern %q", pattern)
		}
	}
}

func TestEveryCrawlerPatternMatchesAsInTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	crawlers, exclusions := readCrawlerList()
	excludedTexts := generateMatches(t, random, exclusions)
	for _, text := range generateMatches(t, random, crawlers) {
		index := random.IntN(len(text))
		mutated := text[:index] + chooseString(random, "", "ſ", "\u212a", "İ", chooseString(random, excludedTexts...)) + text[index+random.IntN(2):]
		assertEqualsReference(t, modernPrefix+text)
		assertEqualsReference(t, modernPrefix+chooseString(random, "", "q")+mutated)
		// A header loses some characters of a pattern, such as parentheses, before it reaches the automaton.
		if !getRules().crawlers.hasMatch(appendSymbols(nil, strings.ToLower(text))) {
			t.Errorf("the automaton does not match %q", text)
		}
	}
}

func TestExclusionsAreRemovedAsByRegexp(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	_, exclusions := readCrawlerList()
	reference := regexp.MustCompile("(?i)" + strings.Join(exclusions, "|"))
	for range 50 {
		texts := append(generateMatches(t, random, exclusions), "1.2", "like ", " mini/1.2.3/4.", "é", "\n")
		for range 100 {
			text := strings.ToLower(chooseString(random, texts...) + chooseString(random, texts...) + chooseString(random, texts...))
			if actual, expected := getRules().exclusions.removeMatches(appendSymbols(nil, text)), appendSymbols(nil, reference.ReplaceAllString(text, "")); !bytes.Equal(actual, expected) {
				t.Fatalf("removeMatches(%q) = %q, expected %q", text, actual, expected)
			}
		}
	}
}

func generateHeader(random *rand.Rand, maxTokenCount int) string {
	platforms := strings.Split("Android|Android 15|iPhone|iPad|Windows NT 10.0|Windows Phone OS 7|Macintosh|Linux x86_64|FreeBSD|"+
		"CrOS x86_64 1|CrOS|BlackBerry|OpenHarmony 5|Tizen|Chrome|Safari|Version|Firefox", "|")
	names := strings.Split("Mozilla|KHTML, like Gecko|compatible|Browser|U|en|en-us|de-de|Mobile|Mobile Safari|AppleWebKit|GSA|Tablet|My tablet|"+
		"Presto|MSIE 9|Opera|Opera Touch|Samsung Browser|YaBrowser|UCBrowser|Facebook App|Instagram App|Instagram 1|TikTok App|9x|"+
		"http|https://x|http:|TiKTo\u212a|ANDROİD|ẞẞẞẞẞẞẞẞẞẞẞẞ|𐐀|\x90\x80|@Z`{|Linux a b|Ⱥ|\xff\xe2\x84|\u00a0| |||whatsapp|bot|rv:1|cubot|Roku|www.", "|")
	var header strings.Builder
	for range 1 + random.IntN(maxTokenCount) {
		rules := getRules().browsers.rules
		header.WriteString(chooseString(random, chooseString(random, platforms...), chooseString(random, names...), rules[random.IntN(len(rules))].name))
		header.WriteString(chooseString(random, "", "", "", "/1.0", "/1.0", "/537", "/", "/\t", "/:", "/MiuiBrowser/1", ":1"))
		header.WriteString(chooseString(random, ";", "; ", ";", " (", ") ", "[", "]", " ", " ", ": ", ""))
	}
	return header.String()
}

func TestGeneratedHeadersAreClassifiedAsByTheLibraries(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	for i := range 3000 {
		assertEqualsReference(t, generateHeader(random, []int{2, 5, 60}[i%3]))
	}
}

// The reference's crawler list is too slow for this many headers, so the test compares its input instead.
func TestGeneratedHeadersAreParsedAsByTheLibrary(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for i := range 100_000 {
		header := generateHeader(random, []int{2, 4, 7, 30}[i%4])
		header = header[:min(len(header), maxHeaderBytes)]
		actual, reference := classifyUncached(header), parseReferenceHeader(header)
		system := reference.detectSystem()
		if expected := (Classification{actual.IsBot, reference.detectDevice(system), reference.detectBrowser(), system}); actual != expected {
			t.Fatalf("the classification of %q is %+v, expected %+v", header, actual, expected)
		}
		if actual, expected := extractUncommonTokens(foldToASCII(header)), extractReferenceTokens(reference.lowerCase); actual != expected {
			t.Fatalf("the uncommon tokens of %q are %q, expected %q", header, actual, expected)
		}
	}
}

func FuzzHeaderIsClassifiedAsByTheLibraries(f *testing.F) {
	random := rand.New(rand.NewPCG(5, 5))
	for range 30 {
		f.Add(generateHeader(random, 8))
	}
	for _, seed := range []string{"", "Firefox", "Chrome", "Safari", "Edge", modernPrefix + "ſpider"} {
		f.Add(seed)
	}
	f.Fuzz(assertEqualsReference)
}
