package service

import (
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
)

// input names a value of a request in errors. An error quotes the value unless it may be a secret:
// an API key, a token, a password or its hash, or any part of a target other than its host.
type input struct {
	name        string
	isBodyField bool
}

// bodyField names a field of the request body by a dotted path such as "rules.1.url".
func bodyField(path string) input { return input{name: path, isBodyField: true} }

// parameter names a path parameter, a query parameter or a header.
func parameter(name string) input { return input{name: name} }

// errorf returns an error whose message is the input's name followed by the formatted text.
func (i input) errorf(kind apperror.Kind, format string, args ...any) *apperror.Error {
	err := kind.Errorf("%s %s", i.name, fmt.Sprintf(format, args...))
	if i.isBodyField {
		err.Field = "/" + strings.ReplaceAll(i.name, ".", "/")
	}
	return err
}

func (i input) invalidf(format string, args ...any) *apperror.Error {
	return i.errorf(apperror.Invalid, format, args...)
}

// wrapInvalid converts a validation error of package link, whose text continues the input's name, and adds value to it.
func (i input) wrapInvalid(value string, cause error) *apperror.Error {
	if strings.Contains(cause.Error(), strconv.Quote(value)) {
		return i.invalidf("%v", cause)
	}
	return i.invalidf("%v; received %.100q", cause, value)
}

const (
	maxTextLength = link.MaxTextLength
	minTimeYear   = 1970
	maxTimeYear   = 9999
)

func validateTextLength(field input, text string) error {
	if length := utf8.RuneCountInString(text); length > maxTextLength {
		return field.invalidf("has %d characters, over the limit of %d", length, maxTextLength)
	}
	return nil
}

func validateTime(field input, t time.Time) error {
	if year := t.UTC().Year(); !t.IsZero() && (year < minTimeYear || year > maxTimeYear) {
		return field.invalidf("is %s; expected a year from %d to %d in UTC", t.Format(time.RFC3339), minTimeYear, maxTimeYear)
	}
	return nil
}

func validatePageLimit(limit int) error {
	if limit < 1 || limit > api.MaxPage {
		return parameter("limit").invalidf("is %d; expected 1 to %d", limit, api.MaxPage)
	}
	return nil
}
