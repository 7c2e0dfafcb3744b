// Package httpapi serves the API over HTTP. It routes and decodes a request, calls package service, and encodes the result.
package httpapi

import (
	"bytes"
	"context"
	"log/slog"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/valyala/fasthttp"
	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
	"github.com/shortfleet/shortfleet/services/writer/service"
)

const requestTimeout = 30 * time.Second

// statusClientClosedRequest is nginx's status for a request whose client disconnected. It appears only in metrics.
const statusClientClosedRequest = 499

// The route labels, in metrics and logs, of requests that reach no route.
const (
	unmatchedRouteName = "unmatched"
	preflightRouteName = "preflight"
)

// Dependencies are the components that a Handler uses.
type Dependencies struct {
	Services *service.Services
	Clock    *clock.Clock
	Logger   *slog.Logger
	Metrics  prometheus.Registerer
}

// Handler implements httpserver.Handler for the routes of the API.
type Handler struct {
	services         *service.Services
	clock            *clock.Clock
	logger           *slog.Logger
	routes           []route
	corsOrigins      CORSOrigins
	outageLogSampler rate.Sometimes
	requestCounter   *prometheus.CounterVec
	requestDuration  *prometheus.HistogramVec
}

// New returns a handler, and registers its metrics.
func New(corsOrigins CORSOrigins, deps Dependencies) *Handler {
	factory := promauto.With(deps.Metrics)
	return &Handler{
		services: deps.Services, clock: deps.Clock, logger: deps.Logger, routes: newRoutes(), corsOrigins: corsOrigins,
		outageLogSampler: rate.Sometimes{Interval: time.Second},
		requestCounter:   factory.NewCounterVec(prometheus.CounterOpts{Name: "shortfleet_api_requests_total", Help: "API responses."}, []string{"route", "status"}),
		requestDuration: factory.NewHistogramVec(prometheus.HistogramOpts{
			Name: "shortfleet_api_seconds", Help: "Duration of API requests.", Buckets: []float64{.001, .005, .025, .1, .25, 1, 5, 30},
		}, []string{"route"}),
	}
}

// request is the state of one API request.
type request struct {
	http      *fasthttp.RequestCtx
	routeName string
	// pathParameter is the decoded value of the route's variable.
	pathParameter string
	// actor is the zero value on a public route.
	actor  service.Actor
	memory service.Reservation
	// responseValue is the JSON response until finishResponse encodes it.
	responseValue any
	// holdsResponseMemory is set if memory is released after the response has been sent, instead of by Handle.
	holdsResponseMemory bool
	// metricsStatus is counted if it exceeds the response's status: the highest 429 or 5xx of a batch's rows, or 408.
	metricsStatus          int
	hasLoggedInternalError bool

	cancel            context.CancelFunc
	disconnectWatcher *httpserver.DisconnectWatcher
	isDisconnected    atomic.Bool
}

// Handle implements httpserver.Handler.
func (h *Handler) Handle(httpCtx *fasthttp.RequestCtx) {
	start := h.clock.Now().Steady
	// httpCtx is not the parent, because it is canceled as soon as the server starts to drain.
	ctx, cancel := context.WithTimeout(context.Background(), requestTimeout)
	req := h.newRequest(httpCtx)
	req.cancel = cancel
	defer req.releaseResources()
	httpserver.FlushResponse(httpCtx)

	if err := h.dispatchRequest(service.WithReservation(ctx, &req.memory), req); err != nil {
		req.writeProblem(h.reportError(req, err))
	}
	status := max(httpCtx.Response.StatusCode(), req.metricsStatus)
	if req.isDisconnected.Load() {
		status = statusClientClosedRequest
	}
	h.requestCounter.WithLabelValues(req.routeName, strconv.Itoa(status)).Inc()
	h.requestDuration.WithLabelValues(req.routeName).Observe(h.clock.Now().Steady.Sub(start).Seconds())
}

// cancelOnDisconnect cancels the request's context if its client disconnects. Only reads and batches call it:
// any other write is short, and completes even for a client that does not wait for the response.
func (r *request) cancelOnDisconnect() {
	r.disconnectWatcher = httpserver.WatchDisconnect(r.http, func() {
		r.isDisconnected.Store(true)
		r.cancel()
	})
}

func (r *request) releaseResources() {
	r.disconnectWatcher.Stop()
	r.cancel()
	if !r.holdsResponseMemory {
		r.memory.Release()
	}
}

// newRequest also sets the headers that every response has.
func (h *Handler) newRequest(httpCtx *fasthttp.RequestCtx) *request {
	httpCtx.Response.Header.Set(fasthttp.HeaderCacheControl, "no-store")
	httpCtx.Response.Header.Set(fasthttp.HeaderXContentTypeOptions, "nosniff")
	setRequestID(httpCtx)
	h.corsOrigins.setResponseHeaders(httpCtx)
	return &request{http: httpCtx, routeName: unmatchedRouteName, memory: h.services.Memory.NewReservation()}
}

func (h *Handler) dispatchRequest(ctx context.Context, req *request) error {
	if h.corsOrigins.isAllowedPreflight(req.http) {
		req.routeName = preflightRouteName
		writePreflightResponse(req.http)
		return nil
	}
	matched, err := h.matchRoute(req)
	if err != nil {
		return err
	}
	if matched.scope != noAuthentication {
		if req.actor, err = h.authenticateRequest(ctx, req, matched.scope); err != nil {
			return err
		}
		ctx = fairqueue.WithTenant(ctx, req.actor.Workspace())
		slot, err := h.services.RequestSlots.AcquireSlot(ctx, matched.scope)
		if err != nil {
			return err
		}
		defer slot.Release()
		h.services.CPU.AdmitRequest(ctx)
	}
	if err := req.validateQuery(matched.queryParameters); err != nil {
		return err
	}
	if matched.method == fasthttp.MethodGet {
		req.cancelOnDisconnect()
	}
	if err := matched.handle(h, ctx, req); err != nil {
		return err
	}
	return req.finishResponse(ctx)
}

// authenticateRequest also checks scope, so that a forbidden request is rejected before its body is read.
func (h *Handler) authenticateRequest(ctx context.Context, req *request, scope string) (service.Actor, error) {
	scheme, credential, _ := bytes.Cut(req.http.Request.Header.Peek(fasthttp.HeaderAuthorization), []byte(" "))
	if credential = bytes.TrimSpace(credential); !bytes.EqualFold(scheme, []byte("Bearer")) || len(credential) == 0 {
		return service.Actor{}, apperror.Unauthorized.Errorf("Authorization must be Bearer and an API key")
	}
	actor, err := h.services.Auth.Authenticate(ctx, string(credential))
	if err != nil {
		return service.Actor{}, err
	}
	if err := actor.RequireScope(scope); err != nil {
		return service.Actor{}, err
	}
	return actor.SelectWorkspace(req.getQuery("workspace"))
}
