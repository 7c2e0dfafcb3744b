package httpapi

import (
	"context"
	"strings"

	"github.com/shortfleet/shortfleet/services/writer/service"
)

// A dry run has its own routes, and not a query parameter: the first release ignores an unknown parameter, and would apply the request.

// asDryRun returns handle with services that change nothing.
func asDryRun(handle routeHandler) routeHandler {
	return func(h *Handler, ctx context.Context, req *request) error {
		return handle(&Handler{services: h.services.NewDryRun(), clock: h.clock, logger: h.logger}, ctx, req)
	}
}

func (h *Handler) checkLinks(ctx context.Context, req *request) error {
	newDomains := strings.FieldsFunc(req.getQuery("new_domains"), func(r rune) bool { return r == ',' })
	return h.handleBatchCreate(ctx, req, func(rows []*service.CreateRow, _ []byte) (service.CreateResults, error) {
		return h.services.Links.CheckLinks(ctx, req.actor, rows, newDomains)
	})
}
