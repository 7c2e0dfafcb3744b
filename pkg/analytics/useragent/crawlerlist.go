package useragent

import (
	"reflect"
	"regexp"
	"strings"

	"github.com/x-way/crawlerdetect"
)

// leadingRepetitionPattern matches a prefix such as [a-z]*, which does not affect whether a text has a match.
var leadingRepetitionPattern = regexp.MustCompile(`^\[[^\]]*\]\*`)

// readCrawlerList returns the patterns of crawlerdetect, which it does not export.
// A text is a crawler's if it matches one of crawlers after the matches of exclusions are removed.
func readCrawlerList() (crawlers, exclusions []string) {
	detector := reflect.ValueOf(crawlerdetect.New()).Elem()
	readField := func(name string) (patterns []string) {
		for _, pattern := range detector.FieldByName(name).Seq2() {
			patterns = append(patterns, pattern.String())
		}
		return patterns
	}
	return readField("crawlers"), readField("exclusions")
}

// compileCrawlerList replaces crawlerdetect.IsCrawler, whose regular expression takes microseconds per byte.
func compileCrawlerList() (crawlers, exclusions *automaton) {
	crawlerPatterns, exclusionPatterns := readCrawlerList()
	for i, pattern := range crawlerPatterns {
		crawlerPatterns[i] = leadingRepetitionPattern.ReplaceAllString(pattern, "")
	}
	return mustCompileAutomaton(strings.Join(crawlerPatterns, "|")), mustCompileAutomaton(strings.Join(exclusionPatterns, "|"))
}
