// Package writer assembles the writer role: the API, from packages service and httpapi, and the console.
package writer

import (
	"bytes"
	"context"
	"log/slog"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/services/writer/console"
	"github.com/shortfleet/shortfleet/services/writer/httpapi"
	"github.com/shortfleet/shortfleet/services/writer/service"
)

// Config is the configuration of a writer.
type Config struct {
	service.Config
	CORSOrigins httpapi.CORSOrigins
}

// Dependencies are the components that a writer uses.
type Dependencies struct {
	service.Dependencies
	Logger *slog.Logger
}

// Writer implements httpserver.Handler.
type Writer struct {
	services *service.Services
	api      *httpapi.Handler
}

// New returns a writer.
func New(config Config, deps Dependencies) *Writer {
	services := service.New(config.Config, deps.Dependencies)
	api := httpapi.New(config.CORSOrigins, httpapi.Dependencies{Services: services, Clock: deps.Clock, Logger: deps.Logger, Metrics: deps.Metrics})
	return &Writer{services: services, api: api}
}

// Handle implements httpserver.Handler.
func (w *Writer) Handle(ctx *fasthttp.RequestCtx) {
	switch path := ctx.URI().PathOriginal(); {
	case string(path) == "/":
		ctx.Response.Header.Set(fasthttp.HeaderLocation, "/"+link.ConsoleSegment)
		ctx.SetStatusCode(fasthttp.StatusFound)
	case string(extractFirstSegment(path)) == link.ConsoleSegment:
		console.Handle(ctx)
	default:
		w.api.Handle(ctx)
	}
}

// WriteError implements httpserver.Handler.
func (w *Writer) WriteError(ctx *fasthttp.RequestCtx, status int, reason string) {
	w.api.WriteError(ctx, status, reason)
}

// RegisterDefaultHost stores the host of the base URL, so that no edge resolves it to a custom domain. Call it at startup.
func (w *Writer) RegisterDefaultHost(ctx context.Context) error {
	return w.services.Domains.RegisterDefaultHost(ctx)
}

// RunWebhookSenders delivers events to webhooks until ctx ends.
func (w *Writer) RunWebhookSenders(ctx context.Context) error {
	return w.services.Webhooks.RunSenders(ctx)
}

// IsWriterPath reports whether the writer serves a raw path, on a port that it shares with a redirector.
func IsWriterPath(path []byte) bool { return link.IsWriterSegment(string(extractFirstSegment(path))) }

func extractFirstSegment(path []byte) []byte {
	segment, _, _ := bytes.Cut(bytes.TrimPrefix(path, []byte("/")), []byte("/"))
	return segment
}

// ListRoutes returns the method and path of every API route, as the OpenAPI file writes them.
func ListRoutes() []string { return httpapi.ListRoutes() }

// ListQueryParameters returns the query parameters that a route takes. routeName must be one that ListRoutes returns.
func ListQueryParameters(routeName string) []string { return httpapi.ListQueryParameters(routeName) }
