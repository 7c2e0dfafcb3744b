package httpapi

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
)

func (h *Handler) listOverrides(ctx context.Context, req *request) error {
	return writeList(ctx, req, h.services.Overrides.ListOverrides)
}

func (h *Handler) setOverride(ctx context.Context, req *request) error {
	var body struct {
		Disabled *bool   `json:"disabled"`
		URL      *string `json:"url"`
	}
	if err := req.readJSON(ctx, &body); err != nil {
		return err
	}
	override := api.Override{Disabled: body.Disabled != nil && *body.Disabled}
	if body.URL != nil {
		if override.URL = *body.URL; override.URL == "" && body.Disabled == nil {
			// A script's unset variable must not remove an override that disables the tag.
			return apperror.Invalid.Errorf("url is empty; use DELETE to remove the override").WithField("/url")
		}
	}
	requiresLinks, err := req.parseBoolParameter("require_links")
	if err != nil {
		return err
	}
	return req.writeOK(h.services.Overrides.SetOverride(ctx, req.actor, req.pathParameter, override, requiresLinks))
}

func (h *Handler) deleteOverride(ctx context.Context, req *request) error {
	return req.writeNoContent(h.services.Overrides.DeleteOverride(ctx, req.actor, req.pathParameter))
}
