package httpapi

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
)

func (h *Handler) listEvents(ctx context.Context, req *request) error {
	page, err := req.parsePageRequest()
	if err != nil {
		return apperror.Invalid.Errorf("limit is %.20q; expected a whole number from 1 to %d", req.getQuery("limit"), api.MaxEventPage)
	}
	return req.writeOK(h.services.Events.ListEvents(ctx, req.actor, page, req.getQuery("tag")))
}
