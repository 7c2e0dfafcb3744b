package httpapi

import (
	"context"
	"net/http"
)

func (h *Handler) getKeyring(ctx context.Context, req *request) error {
	return req.writeOK(h.services.Keyring.GetKeyring(ctx, req.actor))
}

func (h *Handler) rotateKey(ctx context.Context, req *request) error {
	force, err := req.parseBoolParameter("force")
	if err != nil {
		return err
	}
	keyring, err := h.services.Keyring.RotateKey(ctx, req.actor, force)
	if err != nil {
		return err
	}
	return req.writeJSON(http.StatusAccepted, keyring)
}
