package httpapi

import (
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"net/http"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/services/writer/service"
)

const patchPointer = "/patch"

func (h *Handler) getLinks(ctx context.Context, req *request) error {
	include, err := req.parseInclude()
	if err != nil {
		return err
	}
	getLinks := func(ctx context.Context, actor service.Actor, items []service.LinkItem) ([]service.LinkResult, error) {
		return h.services.Links.GetLinks(ctx, actor, items, include)
	}
	return h.handleBulkRequest(ctx, req, decodeGetItem, getLinks, http.StatusOK)
}

func (h *Handler) updateLinks(ctx context.Context, req *request) error {
	return h.handleBulkRequest(ctx, req, decodeUpdateItem, h.services.Links.UpdateLinks, http.StatusOK)
}

func (h *Handler) deleteLinks(ctx context.Context, req *request) error {
	return h.handleBulkRequest(ctx, req, decodeDeleteItem, h.services.Links.DeleteLinks, http.StatusNoContent)
}

type (
	itemDecoder func(text []byte) (service.LinkItem, error)
	bulkMethod  func(context.Context, service.Actor, []service.LinkItem) ([]service.LinkResult, error)
)

func (h *Handler) handleBulkRequest(ctx context.Context, req *request, decodeItem itemDecoder, processItems bulkMethod, successStatus int) error {
	body, err := req.readBody(ctx)
	if err != nil {
		return err
	}
	req.cancelOnDisconnect()
	items, err := decodeBatchOf(ctx, body, func(text []byte) service.LinkItem {
		item, err := decodeItem(text)
		if err != nil {
			return service.LinkItem{DecodeErr: err}
		}
		return item
	})
	if err != nil {
		return err
	}
	linkResults, err := processItems(ctx, req.actor, items)
	if err != nil {
		return err
	}
	results := make([]api.Result, len(items))
	for index, linkResult := range linkResults {
		switch {
		case linkResult.Err == nil:
			results[index] = api.Result{Status: successStatus, Link: linkResult.Link}
		case items[index].Patch != nil:
			results[index] = h.buildErrorResult(req, prefixPatchPointer(linkResult.Err))
		default:
			results[index] = h.buildErrorResult(req, linkResult.Err)
		}
	}
	return req.writeJSON(http.StatusOK, api.Results{Results: results})
}

// buildErrorResult also records the failure in Retry-After and req.metricsStatus.
func (h *Handler) buildErrorResult(req *request, err error) api.Result {
	problem := h.reportError(req, err)
	if isRetryableStatus(problem.Status) {
		req.setRetryAfter(defaultRetryAfter)
	}
	if isRetryableStatus(problem.Status) || problem.Status == http.StatusInternalServerError {
		req.metricsStatus = max(req.metricsStatus, problem.Status)
	}
	return api.Result{Status: problem.Status, Error: problem}
}

// prefixPatchPointer makes a pointer into a patch relative to the item that has the patch.
func prefixPatchPointer(err error) error {
	if classified := apperror.Classify(err); classified.Field != "" {
		return classified.WithField(patchPointer + classified.Field)
	}
	return err
}

func newLinkItem(name api.LinkName, version *int64) (service.LinkItem, error) {
	if name.Code == "" {
		return service.LinkItem{}, apperror.Invalid.Errorf("code is required").WithField("/code")
	}
	item := service.LinkItem{Name: service.LinkName{Domain: name.Domain, Code: name.Code}}
	if version != nil {
		item.Precondition = service.Precondition{IsSet: true, IsBodyField: true, ExpectedVersions: []int64{*version}}
	}
	return item, nil
}

func decodeGetItem(text []byte) (service.LinkItem, error) {
	var name api.LinkName
	if err := decodeObject(text, &name); err != nil {
		return service.LinkItem{}, err
	}
	return newLinkItem(name, nil)
}

func decodeDeleteItem(text []byte) (service.LinkItem, error) {
	var deletion api.LinkDeletion
	if err := decodeObject(text, &deletion); err != nil {
		return service.LinkItem{}, err
	}
	return newLinkItem(deletion.LinkName, deletion.Version)
}

func decodeUpdateItem(text []byte) (service.LinkItem, error) {
	var update api.LinkUpdate
	if err := decodeObject(text, &update); err != nil {
		return service.LinkItem{}, err
	}
	item, err := newLinkItem(update.LinkName, update.Version)
	if err != nil {
		return item, err
	}
	if update.Patch.Kind() != '{' {
		return item, apperror.Invalid.Errorf("patch is required, and must be an object").WithField(patchPointer)
	}
	if item.Patch, err = decodeLinkPatch(update.Patch); err != nil {
		return item, prefixPatchPointer(err)
	}
	return item, nil
}

// decodeBatchOf decodes {"links": [...]}. decodeItem must not retain text, and reports an invalid item in its result.
func decodeBatchOf[T any](ctx context.Context, body []byte, decodeItem func(text []byte) T) ([]T, error) {
	var batch struct {
		Links batchItems[T] `json:"links"`
	}
	batch.Links.decodeItem = decodeItem
	batch.Links.admitItems = func() error {
		if err := ctx.Err(); err != nil {
			return apperror.Classify(err)
		}
		return service.ReserveMemory(ctx, rowsPerAdmission*service.BytesPerLink)
	}
	// A duplicate name or invalid UTF-8 fails only its own item, when decodeItem finds it.
	err := json.Unmarshal(body, &batch, json.RejectUnknownMembers(true), jsontext.AllowDuplicateNames(true), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return nil, translateDecodeError(err)
	}
	if batch.Links.items == nil {
		return nil, apperror.Invalid.Errorf("links is required").WithField("/links")
	}
	return batch.Links.items, nil
}

// batchItems decodes one item at a time, so that an invalid item fails alone and decoding stops at api.MaxBatch items.
type batchItems[T any] struct {
	items      []T
	decodeItem func(text []byte) T
	// admitItems is called before each rowsPerAdmission items are decoded. Its error fails the batch.
	admitItems func() error
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (b *batchItems[T]) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	if token.Kind() != '[' {
		return apperror.Invalid.Errorf("links must be an array").WithField("/links")
	}
	b.items = []T{}
	for decoder.PeekKind() != ']' {
		text, err := decoder.ReadValue()
		if err != nil {
			return err
		}
		if len(b.items) == api.MaxBatch {
			return apperror.TooLarge.Errorf("links has more than the limit of %d,%03d items", api.MaxBatch/1000, api.MaxBatch%1000).WithField("/links")
		}
		if len(b.items)%rowsPerAdmission == 0 {
			if err := b.admitItems(); err != nil {
				return err
			}
		}
		b.items = append(b.items, b.decodeItem(text))
	}
	_, err = decoder.ReadToken()
	return err
}
