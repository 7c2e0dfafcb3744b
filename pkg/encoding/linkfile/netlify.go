package linkfile

import (
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"slices"
	"strings"
)

var (
	// netlifyRule matches a line of _redirects that has a source path or a status. Two bare URLs could be in either order.
	netlifyRule = regexp.MustCompile(`(?im)^[ \t]*(/[^\s,;|]*[ \t]+(\S+=\S+[ \t]+)*(/|https?://)|https?://\S+[ \t]+\S+[ \t]+30\d!?\s*$)`)
	// netlifyPattern matches a splat or a placeholder in a source path.
	netlifyPattern = regexp.MustCompile(`\*|/:`)
	netlifyStatus  = regexp.MustCompile(`^\d{3}!?$`)
)

func isNetlifyFile(prefix string) bool { return netlifyRule.MatchString(prefix) }

// readNetlifyRows yields a row for each rule of a _redirects file.
func readNetlifyRows(text io.Reader) iter.Seq2[*row, error] {
	var patterns netlifyPatterns
	return readLineRows(text, func(line []byte, r *row) bool {
		words := strings.Fields(string(line))
		if index := slices.IndexFunc(words, func(word string) bool { return word[0] == '#' }); index >= 0 {
			words = words[:index]
		}
		if len(words) > 0 {
			if r.err = r.assignNetlifyRule(words); r.err == nil {
				r.err = patterns.checkSource(words[0])
			} else {
				patterns.addRule(r.line, words)
			}
		}
		return len(words) > 0
	})
}

// assignNetlifyRule stores the words of a rule: a source, a target and an optional status.
func (r *row) assignNetlifyRule(words []string) error {
	r.text[fieldSource], r.text[fieldRedirect] = words[0], "301"
	if len(words) > 2 {
		r.text[fieldRedirect] = strings.TrimSuffix(words[2], "!")
	}
	switch status := r.text[fieldRedirect]; {
	case len(words) < 2 || !strings.HasPrefix(words[0], "/") && !hasScheme(words[0]):
		return errors.New("the line is not a rule such as /path https://example.com/ 302")
	case netlifyPattern.MatchString(words[0]):
		return errors.New("the rule has a splat or a placeholder: add a rule for each path")
	case len(words) > 3 || strings.Contains(status, "=") || strings.Contains(words[1], "=:"):
		return errors.New("the rule has a condition on the query, the country, the language, a cookie or a role, which import does not support")
	case !hasScheme(words[1]) && strings.HasPrefix(words[1], "/"):
		return fmt.Errorf("the target %.60q is a path on the same site: replace it with a full URL", words[1])
	case !strings.HasPrefix(status, "3"):
		return fmt.Errorf("the status %.60q is not a redirect", status)
	}
	// Netlify passes the query of a request on to the target.
	r.text[fieldTarget], r.text[fieldForwardQuery] = words[1], "true"
	return nil
}

// maxNetlifyPatternBytes bounds the sources in netlifyPatterns.
const maxNetlifyPatternBytes = 64 << 10

// netlifyPatterns holds the unconditional rules with a splat or a placeholder. Netlify applies only the first rule that matches.
type netlifyPatterns struct {
	sources   []netlifySource
	sizeBytes int
}

type netlifySource struct {
	line int
	// origin is the scheme and the host, or "" for any.
	origin   string
	segments []string
}

func parseNetlifySource(line int, text string) netlifySource {
	parts := splitShortURL(text)
	source := netlifySource{line: line, segments: strings.Split(parts.code, "/")}
	if parts.origin != "" {
		scheme, _, _ := strings.Cut(text, "//")
		source.origin = scheme + "//" + parts.origin
	}
	return source
}

func (p *netlifyPatterns) addRule(line int, words []string) {
	isUnconditional := len(words) == 2 || len(words) == 3 && netlifyStatus.MatchString(words[2])
	if isUnconditional && netlifyPattern.MatchString(words[0]) {
		if p.sizeBytes += len(words[0]); p.sizeBytes <= maxNetlifyPatternBytes {
			p.sources = append(p.sources, parseNetlifySource(line, strings.Clone(words[0])))
		}
	}
}

// checkSource returns an error if an earlier rule matches the source text.
func (p *netlifyPatterns) checkSource(text string) error {
	if p.sizeBytes > maxNetlifyPatternBytes {
		return fmt.Errorf("the earlier splats and placeholders exceed the limit of %d KiB, and one may match this path: remove them", maxNetlifyPatternBytes>>10)
	}
	source := parseNetlifySource(0, text)
	for _, pattern := range p.sources {
		if (pattern.origin == "" || pattern.origin == source.origin) && matchSegments(pattern.segments, source.segments) {
			return fmt.Errorf("the rule never applied, because the splat or placeholder on line %d matches its path first: "+
				"enter the target that the path had, and remove that line", pattern.line)
		}
	}
	return nil
}

// matchSegments reports whether pattern matches path. A splat matches the rest of path, even if that is empty.
func matchSegments(pattern, path []string) bool {
	for i, segment := range pattern {
		actual := ""
		if i < len(path) {
			actual = path[i]
		}
		if prefix, _, hasSplat := strings.Cut(segment, "*"); hasSplat {
			return strings.HasPrefix(actual, prefix)
		}
		if segment != actual && (actual == "" || !strings.HasPrefix(segment, ":")) {
			return false
		}
	}
	return len(pattern) == len(path)
}
