// Package redirector handles the requests of people who follow links. It holds no state of its own, and never the code key.
package redirector

import (
	"bytes"
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"
	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/analytics/useragent"
	"github.com/shortfleet/shortfleet/pkg/analytics/visitor"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
	"github.com/shortfleet/shortfleet/pkg/security/password"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// Config is the configuration of a redirector.
type Config struct {
	HomeURL    string `name:"home-url" placeholder:"URL" help:"Redirect target for / on the default domain."`
	GoneURL    string `name:"gone-url" placeholder:"URL" help:"Redirect target for inactive links of the default domain, instead of a 410 page."`
	MissBudget int    `name:"miss-budget" default:"1200" placeholder:"N" help:"Unknown codes that one address may request per minute, on each edge. 0 for no limit."`
}

// ClickRecorder accepts clicks without blocking.
type ClickRecorder interface {
	RecordClick(click clickstream.Click, userAgent, referrer []byte)
}

// Store is the part of store.Store that a redirector calls directly. It reads links through the cache.
type Store interface {
	IsExhausted(ctx context.Context, l *link.Link, formID uint64) (bool, error)
	ConsumeClicks(ctx context.Context, l *link.Link, formIDs []uint64) ([]store.ClickGrant, error)
	AddReport(ctx context.Context, report *store.Report) error
}

// Dependencies are the components that a redirector uses.
type Dependencies struct {
	Links      *linkcache.Cache
	Metadata   *metadata.Replica
	ChangeFeed changefeed.Status
	Store      Store
	Clock      *clock.Clock
	Clicks     ClickRecorder
	Visitors   *visitor.Locator
	UserAgents *useragent.Classifier
	Passwords  *password.Hasher
	Logger     *slog.Logger
	Metrics    prometheus.Registerer
}

// Redirector implements httpserver.Handler.
type Redirector struct {
	Dependencies
	defaultDomain   *store.Domain
	pages           pageWriter
	missBudget      missBudget
	passwordChecker *passwordChecker
	reportLimiter   rateLimiter
	clickLimiter    *clickLimiter
	metrics         *metrics
	logLimiter      rate.Sometimes
	// bufferPool saves 2 allocations and 30% of the handler's time for a custom domain with a forwarded query.
	bufferPool sync.Pool
}

// New returns a redirector.
func New(config Config, deps Dependencies) *Redirector {
	return &Redirector{
		Dependencies: deps, defaultDomain: &store.Domain{HomeUrl: config.HomeURL, GoneUrl: config.GoneURL},
		pages: newPageWriter(), missBudget: newMissBudget(config.MissBudget, deps.Clock),
		passwordChecker: &passwordChecker{hasher: deps.Passwords, limiter: newRateLimiter(deps.Clock)}, reportLimiter: newRateLimiter(deps.Clock),
		clickLimiter: newClickLimiter(deps.Store), metrics: newMetrics(deps), logLimiter: rate.Sometimes{Interval: time.Second},
		bufferPool: sync.Pool{New: func() any { return new([]byte) }},
	}
}

// request is the state of one redirect request.
type request struct {
	*fasthttp.RequestCtx
	now     clock.Instant
	visitor visitor.Visitor
	domain  *store.Domain
	// missClient is whose miss budget the request uses. The first lookup sets it, so a path that cannot be a code uses none.
	missClient visitor.Visitor
	// isBrowserFile exempts the request from the miss budget.
	isBrowserFile bool
	// tier is the farthest tier that any lookup reached.
	tier linkcache.Tier
	// lookupErr is the error of a lookup that was treated as "not found". A later candidate
	// may still match, so that cached links work in an outage, but the request cannot end in 404.
	lookupErr error
	// buffer is taken from the pool on first use.
	buffer *[]byte
}

// getBuffer returns the request's buffer, emptied. The caller stores the result of appending to it in req.buffer.
func (r *Redirector) getBuffer(req *request) []byte {
	if req.buffer == nil {
		req.buffer, _ = r.bufferPool.Get().(*[]byte)
	}
	return (*req.buffer)[:0]
}

// Handle implements httpserver.Handler.
func (r *Redirector) Handle(ctx *fasthttp.RequestCtx) {
	req := request{RequestCtx: ctx, now: r.Clock.Now(), domain: r.defaultDomain}
	req.visitor = r.Visitors.IdentifyVisitor(httpserver.GetPeerAddr(ctx), &ctx.Request.Header)
	r.ChangeFeed.WaitUntilFresh(req.now.Steady)
	r.routeRequest(&req)
	if req.buffer != nil {
		r.bufferPool.Put(req.buffer)
	}
	r.metrics.observeRequest(&req)
}

// IsCustomDomainLink reports whether the request's path is, or in an outage may be, a link of a custom domain.
func (r *Redirector) IsCustomDomainLink(ctx *fasthttp.RequestCtx) bool {
	req := request{RequestCtx: ctx, now: r.Clock.Now(), domain: r.defaultDomain}
	path := r.selectDomain(&req)
	if req.domain == r.defaultDomain {
		return false
	}
	entry, _, err := r.resolvePath(&req, path)
	return entry != nil || err != nil
}

// selectDomain sets req.domain, and returns the path after that domain.
func (r *Redirector) selectDomain(req *request) (path string) {
	// Use the raw path: fasthttp's normalized path would turn "/x/../abc" into a link.
	path = httpserver.UnsafeString(bytes.TrimPrefix(req.URI().PathOriginal(), []byte("/")))
	if r.Metadata.HasDomains() {
		if domain, remainingPath := r.Metadata.RouteRequest(httpserver.GetHostName(req.RequestCtx), path); domain != nil {
			req.domain, path = domain, remainingPath
		}
	}
	return path
}

func (r *Redirector) routeRequest(req *request) {
	path := r.selectDomain(req)
	if path == "" {
		r.writeRedirectOrPage(req, req.domain.HomeUrl, fasthttp.StatusNotFound)
		return
	}
	switch entry, isPreview, err := r.resolvePath(req, path); {
	case err != nil:
		r.writeErrorPage(req, err)
	case entry == nil:
		r.missBudget.recordMiss(req.missClient)
		r.pages.writeStatusPage(req.RequestCtx, fasthttp.StatusNotFound)
	default:
		r.handleLink(req, entry, isPreview)
	}
}

func (r *Redirector) handleLink(req *request, entry *linkcache.Entry, isPreview bool) {
	switch decision, status := entry.GetDecision(r.Metadata), int(entry.RedirectStatus); {
	case entry.IsDisabledOrDeleted || decision.IsBlocked || decision.IsDisabled || link.IsExpired(entry.ExpiresAt, req.now.Wall):
		r.writeGone(req)
	case req.now.Wall < entry.StartsAt:
		r.pages.writeStatusPage(req.RequestCtx, fasthttp.StatusNotFound)
	case isPreview:
		r.handlePreview(req, entry, decision)
	case entry.IsGated:
		r.handleGate(req, entry, decision)
	case req.IsGet() || req.IsHead() || status == fasthttp.StatusTemporaryRedirect || status == fasthttp.StatusPermanentRedirect:
		r.redirectToTarget(req, entry, decision, status, req.Referer(), isClick(req.RequestCtx))
	case req.IsPost():
		// This is the form of a gate that has since been removed.
		r.redirectToTarget(req, entry, decision, fasthttp.StatusSeeOther, req.Referer(), true)
	default:
		r.pages.writeStatusPage(req.RequestCtx, fasthttp.StatusMethodNotAllowed)
	}
}

func (r *Redirector) writeGone(req *request) {
	r.writeRedirectOrPage(req, req.domain.GoneUrl, fasthttp.StatusGone)
}

func (r *Redirector) writeErrorPage(req *request, err error) {
	r.pages.writeStatusPage(req.RequestCtx, r.reportError(err))
}

// reportError returns the response status for err, and logs a sample of internal errors.
func (r *Redirector) reportError(err error) int {
	switch apperror.KindOf(err) {
	case apperror.RateLimited:
		return fasthttp.StatusTooManyRequests
	case apperror.Internal:
		r.logLimiter.Do(func() { r.Logger.Error("redirect request failed with an internal error", "error", err) })
		return fasthttp.StatusInternalServerError
	}
	return fasthttp.StatusServiceUnavailable
}

// WriteError implements httpserver.Handler.
func (r *Redirector) WriteError(ctx *fasthttp.RequestCtx, status int, _ string) {
	r.pages.writeStatusPage(ctx, status)
}
