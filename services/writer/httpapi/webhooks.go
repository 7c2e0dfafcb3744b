package httpapi

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/api"
)

func (h *Handler) createWebhook(ctx context.Context, req *request) error {
	var settings api.WebhookSettings
	if err := req.readJSON(ctx, &settings); err != nil {
		return err
	}
	return req.writeCreated(h.services.Webhooks.CreateWebhook(ctx, req.actor, settings))
}

func (h *Handler) listWebhooks(ctx context.Context, req *request) error {
	return req.writeOK(h.services.Webhooks.ListWebhooks(ctx, req.actor))
}

func (h *Handler) getWebhook(ctx context.Context, req *request) error {
	return req.writeOK(h.services.Webhooks.GetWebhook(ctx, req.actor, req.pathParameter))
}

func (h *Handler) updateWebhook(ctx context.Context, req *request) error {
	body, err := req.readBody(ctx)
	if err != nil {
		return err
	}
	mergePatch := func(current *api.WebhookSettings) error { return decodeObject(body, current) }
	return req.writeOK(h.services.Webhooks.UpdateWebhook(ctx, req.actor, req.pathParameter, mergePatch))
}

func (h *Handler) deleteWebhook(ctx context.Context, req *request) error {
	return req.writeNoContent(h.services.Webhooks.DeleteWebhook(ctx, req.actor, req.pathParameter))
}

func (h *Handler) testWebhook(ctx context.Context, req *request) error {
	return req.writeOK(h.services.Webhooks.TestWebhook(ctx, req.actor, req.pathParameter))
}

func (h *Handler) replayWebhook(ctx context.Context, req *request) error {
	var replay api.WebhookReplay
	if err := req.readJSON(ctx, &replay); err != nil {
		return err
	}
	return req.writeOK(h.services.Webhooks.ReplayWebhook(ctx, req.actor, req.pathParameter, replay))
}

func (h *Handler) rotateWebhookSecret(ctx context.Context, req *request) error {
	return req.writeOK(h.services.Webhooks.RotateWebhookSecret(ctx, req.actor, req.pathParameter))
}
