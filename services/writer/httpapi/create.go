package httpapi

import (
	"context"
	"net/http"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/services/writer/service"
)

const (
	idempotencyKeyHeader = "Idempotency-Key"
	rowsPerAdmission     = 8
)

func (h *Handler) createLinks(ctx context.Context, req *request) error {
	return h.handleBatchCreate(ctx, req, func(rows []*service.CreateRow, body []byte) (service.CreateResults, error) {
		return h.services.Links.CreateLinks(ctx, req.actor, rows, req.newIdempotency(body))
	})
}

func (h *Handler) handleBatchCreate(ctx context.Context, req *request, create func(rows []*service.CreateRow, body []byte) (service.CreateResults, error)) error {
	omitsCreated, err := req.parseBoolParameter("omit_created")
	if err != nil {
		return err
	}
	body, err := req.readBody(ctx)
	if err != nil {
		return err
	}
	req.cancelOnDisconnect()
	rows, err := decodeBatchOf(ctx, body, decodeRow)
	if err != nil {
		return err
	}
	created, err := create(rows, body)
	if err != nil {
		return err
	}
	req.setRetryAfter(created.RetryAfter)
	results := make([]api.Result, len(rows))
	for index := range results {
		if results[index] = h.buildRowResult(req, created, index); omitsCreated && results[index].Status == http.StatusCreated {
			results[index].Link = nil
		}
	}
	return req.writeJSON(http.StatusOK, api.Results{Results: results})
}

func (h *Handler) createLink(ctx context.Context, req *request) error {
	return h.handleSingleCreate(ctx, req, h.services.Links.CreateLink)
}

func (h *Handler) shortenURL(ctx context.Context, req *request) error {
	return h.handleSingleCreate(ctx, req, h.services.Links.ShortenURL)
}

type singleCreateMethod func(context.Context, service.Actor, *service.CreateRow, service.Idempotency) (service.CreateResults, error)

func (h *Handler) handleSingleCreate(ctx context.Context, req *request, create singleCreateMethod) error {
	body, err := req.readBody(ctx)
	if err != nil {
		return err
	}
	row := decodeRow(body)
	if row.DecodeErr != nil {
		return row.DecodeErr
	}
	created, err := create(ctx, req.actor, row, req.newIdempotency(body))
	if err != nil {
		return err
	}
	req.setRetryAfter(created.RetryAfter)
	result := h.buildRowResult(req, created, 0)
	if result.Link == nil {
		req.writeProblem(result.Error)
		return nil
	}
	return req.writeLink(result.Status, result.Link)
}

func (r *request) newIdempotency(body []byte) service.Idempotency {
	return service.Idempotency{Key: string(r.http.Request.Header.Peek(idempotencyKeyHeader)), Body: body}
}

// buildRowResult also records a row's failure in Retry-After and req.metricsStatus.
func (h *Handler) buildRowResult(req *request, created service.CreateResults, index int) api.Result {
	l, isCreated, err := created.Row(index)
	switch {
	case isCreated:
		return api.Result{Status: http.StatusCreated, Link: l}
	case err == nil:
		return api.Result{Status: http.StatusOK, Link: l}
	}
	return h.buildErrorResult(req, err)
}

// rowJSON is the JSON of one link to create.
type rowJSON struct {
	service.CreateRow
	// These shadow the fields of NewLink, to distinguish an empty string, such as a script's unset variable, from an absent field.
	PasswordInput     *string `json:"password"`
	PasswordHashInput *string `json:"password_hash"`
}

// decodeRow returns a row that has only DecodeErr if text is invalid.
func decodeRow(text []byte) *service.CreateRow {
	decoded := new(rowJSON)
	if err := decoded.decodeAndValidate(text); err != nil {
		decoded.CreateRow = service.CreateRow{DecodeErr: err}
	}
	return &decoded.CreateRow
}

func (r *rowJSON) decodeAndValidate(text []byte) error {
	if err := decodeObject(text, r); err != nil {
		return err
	}
	// Rejecting the row now frees its rules, which take far more memory than their text.
	if err := service.ValidateRuleCount(len(r.Rules)); err != nil {
		return err
	}
	if r.PasswordInput != nil {
		if r.Password = *r.PasswordInput; r.Password == "" {
			return apperror.Invalid.Errorf("password is empty; omit it to create a link without a password").WithField("/password")
		}
	}
	if r.PasswordHashInput != nil {
		if r.PasswordHash = *r.PasswordHashInput; r.PasswordHash == "" {
			return apperror.Invalid.Errorf("password_hash is empty; omit it to import a link without a password").WithField("/password_hash")
		}
	}
	return nil
}
