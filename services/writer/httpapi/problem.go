package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
)

const defaultRetryAfter = time.Second

// mapErrorKind returns the status of an error kind, and the code of an error that has none of its own.
func mapErrorKind(kind apperror.Kind) (status int, defaultCode string) {
	switch kind {
	case apperror.Malformed:
		return http.StatusBadRequest, api.CodeMalformedRequest
	case apperror.Unauthorized:
		return http.StatusUnauthorized, api.CodeUnauthorized
	case apperror.Forbidden:
		return http.StatusForbidden, api.CodeForbidden
	case apperror.NotFound:
		return http.StatusNotFound, api.CodeNotFound
	case apperror.MethodNotAllowed:
		return http.StatusMethodNotAllowed, api.CodeMethodNotAllowed
	case apperror.Conflict:
		return http.StatusConflict, api.CodeConflict
	case apperror.Gone:
		return http.StatusGone, api.CodeGone
	case apperror.PreconditionFailed:
		return http.StatusPreconditionFailed, api.CodePreconditionFailed
	case apperror.TooLarge:
		return http.StatusRequestEntityTooLarge, api.CodeTooLarge
	case apperror.Invalid:
		return http.StatusUnprocessableEntity, api.CodeInvalidValue
	case apperror.RateLimited:
		return http.StatusTooManyRequests, api.CodeRateLimited
	case apperror.Unavailable:
		return http.StatusServiceUnavailable, api.CodeUnavailable
	default:
		return http.StatusInternalServerError, api.CodeInternalError
	}
}

func isRetryableStatus(status int) bool {
	return status == http.StatusTooManyRequests || status == http.StatusServiceUnavailable
}

// reportError returns the problem for err, and logs the cause that the problem omits.
// It logs one internal error per request, since the rows of a batch usually share a cause, and samples the errors of an outage.
func (h *Handler) reportError(req *request, err error) *api.Problem {
	classified := apperror.Classify(err)
	switch classified.Kind {
	case apperror.Internal:
		if !req.hasLoggedInternalError {
			req.hasLoggedInternalError = true
			h.logError(req, "API request failed with an internal error", err)
		}
	case apperror.Unavailable:
		if !req.isDisconnected.Load() {
			h.outageLogSampler.Do(func() { h.logError(req, "API request failed because a dependency is unavailable", err) })
		}
	}
	status, defaultCode := mapErrorKind(classified.Kind)
	return &api.Problem{
		Status: status, Title: http.StatusText(status), Detail: classified.Message,
		Code: cmp.Or(classified.Code, defaultCode), Field: classified.Field,
	}
}

func (h *Handler) logError(req *request, message string, err error) {
	h.logger.Error(message, "request_id", req.getRequestID(), "route", req.routeName, "error", err)
}

// WriteError implements httpserver.Handler.
func (h *Handler) WriteError(httpCtx *fasthttp.RequestCtx, status int, reason string) {
	req := h.newRequest(httpCtx)
	problem := &api.Problem{Status: status, Title: http.StatusText(status), Detail: reason}
	switch status {
	case http.StatusRequestTimeout:
		problem.Code = api.CodeRequestTimeout
	case http.StatusRequestHeaderFieldsTooLarge:
		problem.Code = api.CodeHeadersTooLarge
	case http.StatusInternalServerError:
		// The server has just logged the panic, but it does not know the request ID.
		problem.Code = h.reportError(req, errors.New(reason)).Code
	default:
		problem.Code = api.CodeMalformedRequest
	}
	req.writeProblem(problem)
}

func (r *request) writeProblem(problem *api.Problem) {
	if problem.Status == http.StatusUnauthorized {
		r.http.Response.Header.Set(fasthttp.HeaderWWWAuthenticate, "Bearer")
	}
	if isRetryableStatus(problem.Status) {
		r.setRetryAfter(defaultRetryAfter)
	}
	r.http.SetStatusCode(problem.Status)
	r.http.SetContentType("application/problem+json")
	r.http.ResetBody()
	// A problem holds only numbers and strings, which always encode.
	_ = encodeJSON(r.http, problem)
}

// setRetryAfter does nothing if delay is 0 or the header is already set, so that the default never replaces a rate limit's delay.
func (r *request) setRetryAfter(delay time.Duration) {
	if delay > 0 && r.http.Response.Header.Peek(fasthttp.HeaderRetryAfter) == nil {
		r.http.Response.Header.Set(fasthttp.HeaderRetryAfter, strconv.Itoa(int(delay/time.Second)))
	}
}
