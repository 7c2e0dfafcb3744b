package shortcode

import (
	"slices"
	"strings"
	"testing"
)

func TestWordFilterMatchesASubstringSearch(t *testing.T) {
	additionalWords := []string{"L0an", "cbd"}
	filter, err := NewWordFilter(additionalWords)
	if err != nil {
		t.Fatal(err)
	}
	codec, err := New(strings.Repeat("5a", keyBytes))
	if err != nil {
		t.Fatal(err)
	}
	words := append(strings.Fields(offensiveWords), additionalWords...)
	codes := []string{"xl0ANxyz", "12345CbD", "SHITabcd"}
	for id := range uint64(20_000) {
		codes = append(codes, codec.Encode(id, int(id%MaxLength)))
	}
	matchCount := 0
	for _, code := range codes {
		expected := slices.ContainsFunc(words, func(word string) bool { return strings.Contains(strings.ToLower(code), strings.ToLower(word)) })
		if actual := filter.ContainsWord(code); actual != expected {
			t.Errorf("ContainsWord(%q) = %t; expected %t", code, actual, expected)
		} else if actual {
			matchCount++
		}
	}
	if matchCount < 10 || matchCount > len(codes)/100 {
		t.Errorf("%d of %d codes match; expected some, and at most 1%%", matchCount, len(codes))
	}
}

func TestWordThatNoCodeCanContainIsRejected(t *testing.T) {
	for _, word := range []string{"ab", "two words", "naïve", "a-b-c", strings.Repeat("a", MaxLength+1)} {
		if _, err := NewWordFilter([]string{word}); err == nil {
			t.Errorf("the word %q was accepted", word)
		}
	}
}
