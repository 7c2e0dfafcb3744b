package httpapi

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
)

const (
	// maxObjectBytes bounds the JSON of one link or metadata record. An array of empty objects grows a hundredfold when decoded.
	maxObjectBytes = 1 << 20
	// memoryPerBodyByte estimates the bytes that a request uses for each byte of its body.
	memoryPerBodyByte = 4
	// maxPointerBytes bounds a JSON pointer in a problem, because the client chooses the name of an unknown field.
	maxPointerBytes = 100
)

var errNotAnObject = apperror.Malformed.Errorf("the JSON must be an object")

func (r *request) readBody(ctx context.Context) ([]byte, error) {
	body, err := httpserver.ReadBody(r.http, api.MaxBody, func(byteCount int) error { return r.memory.GrowForUpload(ctx, byteCount) })
	switch _, isClassified := errors.AsType[*apperror.Error](err); {
	case err == nil:
		return bytes.TrimPrefix(body, []byte("\ufeff")), r.memory.GrowTo(ctx, memoryPerBodyByte*len(body))
	case errors.Is(err, httpserver.ErrBodyTimeout):
		r.metricsStatus = http.StatusRequestTimeout
	case errors.Is(err, httpserver.ErrBodyTooLarge):
		return nil, apperror.TooLarge.Errorf("the body is over the limit of %d MiB", api.MaxBody>>20)
	case isClassified:
		return nil, err
	}
	return nil, apperror.Malformed.Errorf("the body is incomplete")
}

func (r *request) readJSON(ctx context.Context, destination any) error {
	body, err := r.readBody(ctx)
	if err != nil {
		return err
	}
	return decodeObject(body, destination)
}

// decodeObject applies text to destination as a merge patch: an absent field keeps its value, and null clears a field.
func decodeObject(text []byte, destination any) error {
	if len(text) > maxObjectBytes {
		return apperror.TooLarge.Errorf("the JSON object has %d bytes, over the limit of %d MiB; a url is at most %d KiB", len(text), maxObjectBytes>>20, link.MaxTargetBytes>>10)
	}
	if jsontext.Value(text).Kind() == 'n' {
		return errNotAnObject
	}
	if err := json.Unmarshal(text, destination, json.RejectUnknownMembers(true)); err != nil {
		return translateDecodeError(err)
	}
	return nil
}

// translateDecodeError returns an error that names the JSON field, and no Go type.
func translateDecodeError(err error) error {
	if classified, ok := errors.AsType[*apperror.Error](err); ok {
		return classified
	}
	if syntaxErr, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		location := fmt.Sprint("byte ", syntaxErr.ByteOffset)
		if syntaxErr.JSONPointer != "" {
			location += ", in " + formatFieldName(syntaxErr.JSONPointer)
		}
		return attachPointer(apperror.Malformed.Errorf("malformed JSON at %s: %v", location, syntaxErr.Err), syntaxErr.JSONPointer)
	}
	semanticErr, ok := errors.AsType[*json.SemanticError](err)
	if !ok || semanticErr.JSONPointer == "" {
		return errNotAnObject
	}
	name := formatFieldName(semanticErr.JSONPointer)
	if errors.Is(err, json.ErrUnknownName) {
		return attachPointer(apperror.Malformed.Errorf("%s is not a known field", name).WithCode(api.CodeUnknownField), semanticErr.JSONPointer)
	}
	return attachPointer(apperror.Invalid.Errorf("%s must be %s; received %s", name, describeGoType(semanticErr.GoType), describeReceivedValue(semanticErr)), semanticErr.JSONPointer)
}

func attachPointer(err *apperror.Error, pointer jsontext.Pointer) error {
	if len(pointer) > maxPointerBytes {
		return err
	}
	return err.WithField(string(pointer))
}

// formatFieldName converts "/rules/0/url" to "rules.0.url".
func formatFieldName(pointer jsontext.Pointer) string {
	return fmt.Sprintf("%.*s", maxPointerBytes, strings.Join(slices.Collect(pointer.Tokens()), "."))
}

func describeGoType(goType reflect.Type) string {
	if goType == reflect.TypeFor[time.Time]() {
		return "an RFC 3339 time with an offset, such as 2030-01-31T09:00:00+05:30"
	}
	switch goType.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Slice:
		return "an array"
	case reflect.Int, reflect.Int64:
		return "a whole number"
	case reflect.Float64:
		return "a number"
	default:
		return "an object"
	}
}

// describeReceivedValue gives only the JSON type for a string field, whose value may be a password.
func describeReceivedValue(err *json.SemanticError) string {
	if timeErr, ok := errors.AsType[*time.ParseError](err); ok {
		return fmt.Sprintf("%.100q", timeErr.Value)
	}
	if len(err.JSONValue) > 0 && err.GoType.Kind() != reflect.String {
		return fmt.Sprintf("%.100s", string(err.JSONValue))
	}
	switch err.JSONKind {
	case '"':
		return "a string"
	case '0':
		return "a number"
	case 't', 'f':
		return "a boolean"
	case '[':
		return "an array"
	default:
		return "an object"
	}
}

// writeJSON responds with value, which finishResponse encodes after the route has returned. Its error is always nil, for a route to return.
func (r *request) writeJSON(status int, value any) error {
	r.http.SetStatusCode(status)
	r.http.SetContentType("application/json")
	r.responseValue = value
	return nil
}

// writeOK takes the results of a service method. It returns err, or else responds with 200 and value.
func (r *request) writeOK(value any, err error) error {
	if err != nil {
		return err
	}
	return r.writeJSON(http.StatusOK, value)
}

// writeCreated is writeOK with 201.
func (r *request) writeCreated(value any, err error) error {
	if err != nil {
		return err
	}
	return r.writeJSON(http.StatusCreated, value)
}

// writeNoContent returns err, or else responds with 204.
func (r *request) writeNoContent(err error) error {
	if err != nil {
		return err
	}
	r.http.SetStatusCode(http.StatusNoContent)
	return nil
}
