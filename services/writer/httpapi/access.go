package httpapi

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/services/writer/service"
)

// maxSignInBodyBytes keeps an unauthenticated request from reserving memory.
const maxSignInBodyBytes = 1024

func (h *Handler) createKey(ctx context.Context, req *request) error {
	var newKey api.NewKey
	if err := req.readJSON(ctx, &newKey); err != nil {
		return err
	}
	return req.writeCreated(h.services.Keys.CreateKey(ctx, req.actor, newKey))
}

func (h *Handler) listKeys(ctx context.Context, req *request) error {
	return writeList(ctx, req, h.services.Keys.ListKeys)
}

func (h *Handler) revokeKey(ctx context.Context, req *request) error {
	return req.writeNoContent(h.services.Keys.RevokeKey(ctx, req.actor, req.pathParameter))
}

func (h *Handler) listWorkspaces(ctx context.Context, req *request) error {
	return writeList(ctx, req, h.services.Workspaces.ListWorkspaces)
}

func (h *Handler) getWorkspace(ctx context.Context, req *request) error {
	return req.writeOK(h.services.Workspaces.GetWorkspace(ctx, req.actor, req.pathParameter))
}

func (h *Handler) updateWorkspace(ctx context.Context, req *request) error {
	body, err := req.readBody(ctx)
	if err != nil {
		return err
	}
	mergePatch := func(current *api.WorkspaceEdit) error { return decodeObject(body, current) }
	return req.writeOK(h.services.Workspaces.UpdateWorkspace(ctx, req.actor, req.pathParameter, mergePatch))
}

func (h *Handler) getSession(ctx context.Context, req *request) error {
	return req.writeOK(h.services.Workspaces.GetSession(ctx, req.actor))
}

func (h *Handler) createSessionToken(_ context.Context, req *request) error {
	return req.writeOK(h.services.Auth.CreateSessionToken(req.actor))
}

func (h *Handler) exchangeSignInToken(ctx context.Context, req *request) error {
	if length := req.http.Request.Header.ContentLength(); length < 0 || length > maxSignInBodyBytes {
		return service.ErrInvalidSignInToken
	}
	var body struct {
		Token string `json:"token"`
	}
	if err := req.readJSON(ctx, &body); err != nil {
		return err
	}
	return req.writeOK(h.services.Auth.ExchangeSignInToken(body.Token))
}
