package httpapi

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/api"
)

func (h *Handler) createBlock(ctx context.Context, req *request) error {
	var newBlock api.NewBlock
	if err := req.readJSON(ctx, &newBlock); err != nil {
		return err
	}
	isForced, err := req.parseBoolParameter("force")
	if err != nil {
		return err
	}
	return req.writeCreated(h.services.Blocks.CreateBlock(ctx, req.actor, newBlock, isForced))
}

func (h *Handler) listBlocks(ctx context.Context, req *request) error {
	return writeList(ctx, req, h.services.Blocks.ListBlocks)
}

func (h *Handler) deleteBlock(ctx context.Context, req *request) error {
	return req.writeNoContent(h.services.Blocks.DeleteBlock(ctx, req.actor, req.pathParameter))
}

func (h *Handler) inspectLink(ctx context.Context, req *request) error {
	return req.writeOK(h.services.Blocks.InspectLink(ctx, req.actor, req.getQuery("link")))
}

func (h *Handler) listReports(ctx context.Context, req *request) error {
	page, err := req.parsePageRequest()
	if err != nil {
		return err
	}
	return req.writeOK(h.services.Reports.ListReports(ctx, req.actor, page))
}

func (h *Handler) dismissReport(ctx context.Context, req *request) error {
	return req.writeNoContent(h.services.Reports.DismissReport(ctx, req.actor, req.pathParameter))
}

func (h *Handler) blockReportedResource(ctx context.Context, req *request) error {
	var body api.Verdict
	if err := req.readJSON(ctx, &body); err != nil {
		return err
	}
	return req.writeCreated(h.services.Reports.BlockReportedResource(ctx, req.actor, req.pathParameter, body.Block))
}
