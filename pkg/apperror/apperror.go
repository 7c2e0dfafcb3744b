// Package apperror defines the errors that clients are told about, and their kinds.
package apperror

import (
	"context"
	"errors"
	"fmt"
)

// Kind classifies an error. The numbers are stored in idempotency records.
type Kind uint32

// The closed set of kinds.
const (
	Unavailable        Kind = 0
	Malformed          Kind = 1
	Unauthorized       Kind = 2
	Forbidden          Kind = 3
	NotFound           Kind = 4
	Conflict           Kind = 5
	PreconditionFailed Kind = 6
	TooLarge           Kind = 7
	Invalid            Kind = 8
	RateLimited        Kind = 9
	MethodNotAllowed   Kind = 10
	// Internal is the kind of every error that nothing has classified, such as a corrupt record.
	Internal Kind = 11
	Gone     Kind = 12
)

// Error is an error whose Message is meant for the client.
type Error struct {
	Kind Kind
	// Code is a stable identifier such as "alias_taken". If it is empty, the API derives one from Kind.
	Code string
	// Field is a JSON pointer such as "/rules/1/url", if one field of the request is the cause.
	Field   string
	Message string
	// Cause is logged, and never shown to the client.
	Cause error
}

func (e *Error) Error() string {
	if e.Cause != nil {
		return e.Cause.Error()
	}
	return e.Message
}

func (e *Error) Unwrap() error { return e.Cause }

// Errorf returns an error of this kind.
func (k Kind) Errorf(format string, args ...any) *Error {
	return &Error{Kind: k, Message: fmt.Sprintf(format, args...)}
}

// WithCode returns a copy of e with Code set.
func (e Error) WithCode(code string) *Error {
	e.Code = code
	return &e
}

// WithField returns a copy of e with Field set to a JSON pointer.
func (e Error) WithField(pointer string) *Error {
	e.Field = pointer
	return &e
}

// MarkUnavailable classifies cause as an outage of a back end, which a retry may outlast. It returns nil for nil.
func MarkUnavailable(cause error) error {
	if cause == nil {
		return nil
	}
	return newOutage(cause)
}

func newOutage(cause error) *Error {
	return &Error{Kind: Unavailable, Code: "storage_unavailable", Message: "storage is unavailable; a write may or may not have been applied", Cause: cause}
}

// Classify returns the *Error in err's chain. Without one, a timeout or a cancellation is an outage, and any other error is Internal.
func Classify(err error) *Error {
	if classified, ok := errors.AsType[*Error](err); ok {
		return classified
	}
	if errors.Is(err, context.DeadlineExceeded) || errors.Is(err, context.Canceled) {
		return newOutage(err)
	}
	return &Error{Kind: Internal, Message: "internal error; the server's log has the cause", Cause: err}
}

// KindOf returns the kind of an error that is not nil.
func KindOf(err error) Kind { return Classify(err).Kind }

// IsRetryable reports whether the same request may succeed later.
func (k Kind) IsRetryable() bool { return k == Unavailable || k == RateLimited }
