package redirector

import (
	"context"
	"slices"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/ratelimit"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const maxCommentLength = 1000

func listReportReasons() []string { return []string{"phishing", "malware", "spam", "other"} }

// handlePreview shows a link's targets without counting a click, and accepts abuse reports about it.
func (r *Redirector) handlePreview(req *request, entry *linkcache.Entry, decision *metadata.Decision) {
	ctx, cancel := context.WithTimeout(context.Background(), formTimeout)
	defer cancel()
	l := entry.DecodeLink()
	if decision.Target != "" {
		l.Target, l.Rules = decision.Target, nil
	}
	if !r.requireRemainingClicks(ctx, req, l, 0) {
		return
	}
	if req.IsPost() {
		r.handleReport(ctx, req, l)
		return
	}
	page := previewPage{Path: buildLinkPath(l), IsGated: l.IsGated(), Reasons: listReportReasons(), MaxCommentLength: maxCommentLength}
	if !page.IsGated {
		for _, url := range l.ListTargets() {
			if target := (previewTarget{link.FormatHost(link.SplitURL(url).Host), url}); !slices.Contains(page.Targets, target) {
				page.Targets = append(page.Targets, target)
			}
		}
	}
	r.pages.writePage(req.RequestCtx, fasthttp.StatusOK, "preview", page)
}

// buildLinkPath returns an absolute path, because a relative one would resolve to another link from "/docs%2Fintro+" or "/docs+/".
func buildLinkPath(l *link.Link) string {
	if _, segment, hasSegment := strings.Cut(l.Domain, "/"); hasSegment {
		return "/" + segment + "/" + link.EscapeCode(l.Code)
	}
	return "/" + link.EscapeCode(l.Code)
}

// listReportLimits returns the limits of the client, the link and the edge. The last one bounds the size of a day's partition of reports.
func listReportLimits(req *request, l *link.Link) []rateLimit {
	return append(listClientLimits(req.visitor, "", ratelimit.Rate{PerSecond: 1.0 / 60, Burst: 10}, proxyFormMultiplier),
		rateLimit{rateLimitKey{link: l.StatsKey()}, ratelimit.Rate{PerSecond: 1.0 / 600, Burst: 20}},
		rateLimit{rateLimitKey{}, ratelimit.Rate{PerSecond: 0.1, Burst: 300}})
}

func (r *Redirector) handleReport(ctx context.Context, req *request, l *link.Link) {
	form := r.readForm(req)
	if form == nil {
		return
	}
	if !r.reportLimiter.takeTokens(listReportLimits(req, l)) {
		r.pages.writeStatusPage(req.RequestCtx, fasthttp.StatusTooManyRequests)
		return
	}
	reason := string(form.Peek("reason"))
	if !slices.Contains(listReportReasons(), reason) {
		reason = "other"
	}
	comment := []rune(strings.TrimSpace(string(form.Peek("comment"))))
	// A rule may have sent this visitor to another host than the link's own, and that is the host to block.
	target := l.Target
	if len(l.Rules) > 0 {
		target, _, _ = r.applyRules(req, l)
	}
	report := &store.Report{LinkKey: l.Key(), Target: target, Workspace: l.Workspace, Reason: reason, Comment: string(comment[:min(len(comment), maxCommentLength)])}
	if err := r.Store.AddReport(ctx, report); err != nil {
		r.writeErrorPage(req, err)
		return
	}
	r.metrics.reports.Inc()
	r.pages.writePage(req.RequestCtx, fasthttp.StatusOK, "message", messagePage{"Thank you", "Your report has gone to the people who run this service."})
}
