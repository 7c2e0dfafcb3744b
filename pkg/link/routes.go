package link

import (
	"fmt"
	"strings"
)

// The first path segments of the writer's routes.
const (
	APISegment     = "api"
	ShortenSegment = "shorten"
	ConsoleSegment = "console"
)

// IsWriterSegment reports whether the writer serves the paths with this first segment. It is case-sensitive.
func IsWriterSegment(segment string) bool {
	return segment == APISegment || segment == ShortenSegment || segment == ConsoleSegment
}

// isReservedSegment reports whether a domain cannot have this path segment.
func isReservedSegment(segment string) bool {
	return IsWriterSegment(strings.ToLower(segment)) || isWellKnownPath(segment)
}

// isWellKnownPath reports whether browsers and crawlers request path by themselves. It is never a code, and needs no lookup.
func isWellKnownPath(path string) bool {
	firstSegment, _, _ := strings.Cut(path, "/")
	lastSegment := path[strings.LastIndexByte(path, '/')+1:]
	return strings.EqualFold(firstSegment, ".well-known") || strings.EqualFold(lastSegment, "favicon.ico") || strings.EqualFold(path, "robots.txt")
}

// ValidateRoute returns an error if the writer, on a port that it shares with a redirector, serves the short URL of l.
// It serves its routes on every host, but on a custom domain a link takes precedence over all except those under /api/v1.
func (l *Link) ValidateRoute() error {
	path := l.Code
	if l.Kind == Kind_KIND_ALIAS {
		path = FoldCase(path)
	}
	firstSegment, rest, _ := strings.Cut(path, "/")
	secondSegment, _, _ := strings.Cut(rest, "/")
	switch {
	case l.Domain == "" && IsWriterSegment(firstSegment):
		return fmt.Errorf("%q is the name of a route on the default domain; use a custom domain", l.Code)
	case firstSegment == APISegment && secondSegment == "v1" && !strings.Contains(l.Domain, "/"):
		return fmt.Errorf("%q is under the API's path, /api/v1", l.Code)
	}
	return nil
}
