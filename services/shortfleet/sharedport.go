package main

import (
	"bytes"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/services/redirector"
	"github.com/shortfleet/shortfleet/services/writer"
)

// sharedPortHandler shares a port between the redirector and the writer.
type sharedPortHandler struct {
	edge *redirector.Redirector
	api  *writer.Writer
	// isConsoleHome is set if / on the default domain redirects to the console.
	isConsoleHome bool
	metadata      *metadata.Replica
}

func (o sharedPortHandler) Handle(ctx *fasthttp.RequestCtx) {
	if path := ctx.URI().PathOriginal(); writer.IsWriterPath(path) && !o.isLinkRequest(ctx) || o.isConsoleHome && string(path) == "/" && o.isDefaultDomain(ctx) {
		o.api.Handle(ctx)
	} else {
		o.api.RecordRedirect()
		o.edge.Handle(ctx)
	}
}

// isLinkRequest reports whether a visitor requests a link such as /console on a custom domain. An API call is never one.
func (o sharedPortHandler) isLinkRequest(ctx *fasthttp.RequestCtx) bool {
	isAPICall := bytes.HasPrefix(ctx.URI().PathOriginal(), []byte("/api/v1/")) || ctx.IsOptions() || len(ctx.Request.Header.Peek(fasthttp.HeaderAuthorization)) > 0
	return !isAPICall && o.edge.IsCustomDomainLink(ctx)
}

func (o sharedPortHandler) isDefaultDomain(ctx *fasthttp.RequestCtx) bool {
	domain, _ := o.metadata.RouteRequest(httpserver.GetHostName(ctx), "")
	return domain == nil
}

func (o sharedPortHandler) WriteError(ctx *fasthttp.RequestCtx, status int, reason string) {
	if writer.IsWriterPath(ctx.Request.Header.RequestURI()) {
		o.api.WriteError(ctx, status, reason)
	} else {
		o.edge.WriteError(ctx, status, reason)
	}
}
