package service

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

type reportStore interface {
	ListReports(ctx context.Context, cursor string, limit int) ([]*store.Report, error)
	CloseReport(ctx context.Context, id string, handleReport func(*store.Report) error) error
}

// ReportService manages the queue of abuse reports.
type ReportService struct {
	store  reportStore
	blocks *BlockService
	base   *baseURL
}

// ListReports returns a page of the open reports, newest first.
func (s *ReportService) ListReports(ctx context.Context, actor Actor, page PageRequest) (api.Reports, error) {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return api.Reports{}, err
	}
	if err := validatePageLimit(page.Limit); err != nil {
		return api.Reports{}, err
	}
	reports, err := s.store.ListReports(ctx, page.Cursor, page.Limit+1)
	if err != nil {
		return api.Reports{}, err
	}
	var response api.Reports
	if len(reports) > page.Limit {
		reports, response.NextCursor = reports[:page.Limit], reports[page.Limit-1].Id
	}
	for _, report := range reports {
		response.Reports = append(response.Reports, api.Report{
			ID: report.Id, ShortURL: s.base.formatShortURL(link.SplitKey(report.LinkKey)), URL: report.Target, Host: link.SplitURL(report.Target).Host,
			Workspace: report.Workspace, Reason: report.Reason, Comment: report.Comment, CreatedAt: clock.Timestamp(report.CreatedAt).Time(),
		})
	}
	return response, nil
}

// DismissReport closes a report without blocking anything.
func (s *ReportService) DismissReport(ctx context.Context, actor Actor, id string) error {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return err
	}
	return s.store.CloseReport(ctx, id, func(*store.Report) error { return nil })
}

// BlockReportedResource blocks the link, host or workspace of a report, as blockKind selects, and then closes the report.
func (s *ReportService) BlockReportedResource(ctx context.Context, actor Actor, id, blockKind string) (api.Block, error) {
	if err := actor.RequireScope(api.ScopeAdmin); err != nil {
		return api.Block{}, err
	}
	ctx = fairqueue.WithPriority(ctx)
	var block api.Block
	err := s.store.CloseReport(ctx, id, func(report *store.Report) (err error) {
		resource := map[string]string{
			metadata.BlockLink: report.LinkKey, metadata.BlockHost: link.SplitURL(report.Target).Host, metadata.BlockWorkspace: report.Workspace,
		}[blockKind]
		if resource == "" {
			return bodyField("block").invalidf("is %.20q; expected link, workspace or, if the target has one, host", blockKind)
		}
		block, err = s.blocks.saveBlock(ctx, &store.Block{Kind: blockKind, Resource: resource, Reason: "reported as " + report.Reason})
		return err
	})
	if err != nil {
		return api.Block{}, err
	}
	return block, nil
}
