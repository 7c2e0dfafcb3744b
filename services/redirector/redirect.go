package redirector

import (
	"cmp"
	"strconv"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/analytics/visitor"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
)

// redirectToTarget writes the link's redirect, and records a click from referrer if isCounted is set.
func (r *Redirector) redirectToTarget(req *request, entry *linkcache.Entry, decision *metadata.Decision, status int, referrer []byte, isCounted bool) {
	target, rule, ruleID := entry.Target, link.NoRules, uint32(0)
	if decision.Target != "" {
		target = decision.Target
	} else if entry.HasRules {
		target, rule, ruleID = r.applyRules(req, entry.DecodeLink())
	}
	if query := req.URI().QueryString(); entry.ForwardQuery && len(query) > 0 {
		buffer := link.AppendWithQuery(r.getBuffer(req), target, httpserver.UnsafeString(query))
		*req.buffer, target = buffer, httpserver.UnsafeString(buffer)
	}
	maxAgeSeconds := int64(entry.MaxAge)
	if entry.ExpiresAt != 0 {
		// Not Timestamp.Sub: the expiry may be further away than a time.Duration can hold.
		maxAgeSeconds = min(maxAgeSeconds, int64(entry.ExpiresAt-req.now.Wall)/time.Second.Microseconds())
	}
	r.writeRedirect(req, status, target, maxAgeSeconds)
	if isCounted {
		r.Clicks.RecordClick(clickstream.Click{
			StatsKey: entry.StatsKey, LinkID: entry.LinkID, Owner: entry.Owner, PurgeDay: entry.PurgeDay,
			Time: req.now.Wall, Visitor: req.visitor, Rule: rule, RuleID: ruleID,
		}, req.UserAgent(), referrer)
	}
}

// applyRules returns the target for this visitor, and the rule that selected it.
func (r *Redirector) applyRules(req *request, l *link.Link) (target string, rule link.RuleMatch, ruleID uint32) {
	userAgent := httpserver.UnsafeString(req.UserAgent()[:min(len(req.UserAgent()), clickstream.MaxUserAgentBytes)])
	index := l.SelectRule(link.Visitor{
		Country:  r.Visitors.LookupCountry(req.visitor).String(),
		Language: visitor.ParsePreferredLanguage(req.Request.Header.Peek(fasthttp.HeaderAcceptLanguage)),
		System:   r.UserAgents.Classify(userAgent).System,
		Identity: visitor.ToClientAddr(cmp.Or(req.visitor.UntrustedAddr, req.visitor.Addr)).String() + userAgent,
	})
	if index < 0 {
		return l.Target, link.NoRuleMatched, 0
	}
	return l.Rules[index].Target, link.NewRuleMatch(index), l.Rules[index].Id
}

// writeRedirect sets Location to target byte for byte: fasthttp's Redirect would parse and re-encode it.
func (r *Redirector) writeRedirect(req *request, status int, target string, maxAgeSeconds int64) {
	header := &req.Response.Header
	header.SetStatusCode(status)
	header.DisableNormalizing()
	header.Add(fasthttp.HeaderLocation, target)
	if maxAgeSeconds == 0 || status == fasthttp.StatusSeeOther {
		header.Add(fasthttp.HeaderCacheControl, "no-store")
		return
	}
	buffer := strconv.AppendInt(append(r.getBuffer(req), "public, max-age="...), maxAgeSeconds, 10)
	*req.buffer = buffer
	header.AddBytesV(fasthttp.HeaderCacheControl, buffer)
}

// writeRedirectOrPage redirects to target, or writes the page for status if target is empty.
func (r *Redirector) writeRedirectOrPage(req *request, target string, status int) {
	if target == "" {
		r.pages.writeStatusPage(req.RequestCtx, status)
		return
	}
	r.writeRedirect(req, fasthttp.StatusFound, target, 0)
}
