package httpapi

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/api"
)

func (h *Handler) createDomain(ctx context.Context, req *request) error {
	var domain api.Domain
	if err := req.readJSON(ctx, &domain); err != nil {
		return err
	}
	return req.writeCreated(h.services.Domains.CreateDomain(ctx, req.actor, domain))
}

func (h *Handler) listDomains(ctx context.Context, req *request) error {
	return writeList(ctx, req, h.services.Domains.ListDomains)
}

func (h *Handler) getDomain(ctx context.Context, req *request) error {
	return req.writeOK(h.services.Domains.GetDomain(ctx, req.actor, req.pathParameter))
}

func (h *Handler) updateDomain(ctx context.Context, req *request) error {
	body, err := req.readBody(ctx)
	if err != nil {
		return err
	}
	mergePatch := func(current *api.Domain) error { return decodeObject(body, current) }
	return req.writeOK(h.services.Domains.UpdateDomain(ctx, req.actor, req.pathParameter, mergePatch))
}

func (h *Handler) deleteDomain(ctx context.Context, req *request) error {
	return req.writeNoContent(h.services.Domains.DeleteDomain(ctx, req.actor, req.pathParameter))
}
