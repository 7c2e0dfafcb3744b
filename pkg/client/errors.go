package client

import (
	"fmt"
	"io"
	"net/http"
	"strconv"
	"strings"
	"time"

	"encoding/json/v2"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// Kind is the HTTP status of an Error, to be matched with errors.Is.
type Kind int

// The kinds of Error.
const (
	ErrMalformed    Kind = http.StatusBadRequest
	ErrUnauthorized Kind = http.StatusUnauthorized
	ErrForbidden    Kind = http.StatusForbidden
	ErrNotFound     Kind = http.StatusNotFound
	ErrConflict     Kind = http.StatusConflict
	ErrGone         Kind = http.StatusGone
	ErrStale        Kind = http.StatusPreconditionFailed
	ErrTooLarge     Kind = http.StatusRequestEntityTooLarge
	ErrInvalid      Kind = http.StatusUnprocessableEntity
	ErrThrottled    Kind = http.StatusTooManyRequests
	ErrUnavailable  Kind = http.StatusServiceUnavailable
)

func (k Kind) Error() string { return strings.ToLower(http.StatusText(int(k))) }

// Error is the server's error response to a request, or to one row of a batch.
// To distinguish errors of one Kind, compare Code, such as "alias_taken" or "code_taken". The text of Detail may change.
type Error struct {
	api.Problem
	// RetryAfter is the delay in the Retry-After header, or zero.
	RetryAfter time.Duration
}

// Unwrap returns the error's Kind.
func (e *Error) Unwrap() error { return Kind(e.Status) }

const maxProblemBytes = 64 << 10

// readErrorResponse decodes a problem document. It builds one if the body is anything else, such as a proxy's error page.
func readErrorResponse(response *http.Response) *Error {
	e := &Error{RetryAfter: parseRetryAfter(response.Header)}
	if json.UnmarshalRead(io.LimitReader(response.Body, maxProblemBytes), &e.Problem) != nil || e.Detail == "" {
		e.Problem = api.Problem{Title: http.StatusText(response.StatusCode)}
		e.Detail = fmt.Sprintf("%s returned %q without a problem document of shortfleet's API", response.Request.URL.Host, e.Title)
		if location := response.Header.Get("Location"); location != "" {
			e.Detail += fmt.Sprintf(": it redirects to %q", location)
		}
	}
	e.Status = response.StatusCode
	return e
}

func parseRetryAfter(header http.Header) time.Duration {
	value := header.Get("Retry-After")
	if seconds, err := strconv.ParseUint(value, 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if retryTime, err := http.ParseTime(value); err == nil {
		return max(time.Until(retryTime), 0)
	}
	return 0
}
