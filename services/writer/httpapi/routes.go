package httpapi

import (
	"context"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/services/writer/service"
)

// noAuthentication is the scope of a public route.
const noAuthentication = "public"

type routeHandler func(h *Handler, ctx context.Context, req *request) error

// route has at most one variable in its path, between prefix and suffix.
type route struct {
	// name is the method and the path, as in the OpenAPI file.
	name, method   string
	prefix, suffix string
	// variable is "" for none. Only "domain" may contain a slash.
	variable string
	// scope is the one that the route's service method requires.
	scope  string
	handle routeHandler
	// queryParameters are those that the route takes. Any other gets 400.
	queryParameters []string
}

func newRoutes() []route {
	return []route{
		newRoute("POST /api/v1/links", api.ScopeCreate, (*Handler).createLink),
		newRoute("POST /api/v1/links/batch", api.ScopeCreate, (*Handler).createLinks, "omit_created"),
		newRoute("POST /api/v1/links/batch/get", api.ScopeRead, (*Handler).getLinks, "include"),
		newRoute("POST /api/v1/links/batch/update", api.ScopeWrite, (*Handler).updateLinks),
		newRoute("POST /api/v1/links/batch/delete", api.ScopeWrite, (*Handler).deleteLinks),
		newRoute("POST /api/v1/shorten", api.ScopeCreate, (*Handler).shortenURL),
		newRoute("POST /shorten", api.ScopeCreate, (*Handler).shortenURL),
		newRoute("GET /api/v1/links", api.ScopeRead, (*Handler).listLinks, "limit", "cursor", "tag", "clicked", "include"),
		newRoute("GET /api/v1/links/{code}", api.ScopeRead, (*Handler).getLink, "domain", "include"),
		newRoute("PATCH /api/v1/links/{code}", api.ScopeWrite, (*Handler).updateLink, "domain"),
		newRoute("DELETE /api/v1/links/{code}", api.ScopeWrite, (*Handler).deleteLink, "domain"),
		newRoute("GET /api/v1/links/{code}/qr", api.ScopeRead, (*Handler).getQRCode, "domain", "format"),
		newRoute("GET /api/v1/links/{code}/stats", api.ScopeRead, (*Handler).getLinkStats, "domain", "from", "to", "interval", "tz", "format"),
		newRoute("GET /api/v1/stats", api.ScopeRead, (*Handler).getGroupStats, "tag", "from", "to", "interval", "tz", "format"),
		newRoute("GET /api/v1/events", api.ScopeRead, (*Handler).listEvents, "limit", "cursor", "tag"),
		newRoute("GET /api/v1/tags", api.ScopeRead, (*Handler).listOverrides, "limit", "cursor"),
		newRoute("PUT /api/v1/tags/{tag}", api.ScopeWrite, (*Handler).setOverride, "require_links"),
		newRoute("DELETE /api/v1/tags/{tag}", api.ScopeWrite, (*Handler).deleteOverride),
		newRoute("POST /api/v1/webhooks", api.ScopeManage, (*Handler).createWebhook),
		newRoute("GET /api/v1/webhooks", api.ScopeManage, (*Handler).listWebhooks),
		newRoute("GET /api/v1/webhooks/{id}", api.ScopeManage, (*Handler).getWebhook),
		newRoute("PATCH /api/v1/webhooks/{id}", api.ScopeManage, (*Handler).updateWebhook),
		newRoute("DELETE /api/v1/webhooks/{id}", api.ScopeManage, (*Handler).deleteWebhook),
		newRoute("POST /api/v1/webhooks/{id}/test", api.ScopeManage, (*Handler).testWebhook),
		newRoute("POST /api/v1/webhooks/{id}/replay", api.ScopeManage, (*Handler).replayWebhook),
		newRoute("POST /api/v1/webhooks/{id}/rotate", api.ScopeManage, (*Handler).rotateWebhookSecret),
		newRoute("POST /api/v1/keys", api.ScopeAdmin, (*Handler).createKey),
		newRoute("GET /api/v1/keys", api.ScopeAdmin, (*Handler).listKeys, "limit", "cursor"),
		newRoute("DELETE /api/v1/keys/{id}", api.ScopeAdmin, (*Handler).revokeKey),
		newRoute("POST /api/v1/domains", api.ScopeAdmin, (*Handler).createDomain),
		newRoute("GET /api/v1/domains", api.ScopeRead, (*Handler).listDomains, "limit", "cursor"),
		newRoute("GET /api/v1/domains/{domain}", api.ScopeRead, (*Handler).getDomain),
		newRoute("PATCH /api/v1/domains/{domain}", api.ScopeAdmin, (*Handler).updateDomain),
		newRoute("DELETE /api/v1/domains/{domain}", api.ScopeAdmin, (*Handler).deleteDomain),
		newRoute("POST /api/v1/blocks", api.ScopeAdmin, (*Handler).createBlock, "force"),
		newRoute("GET /api/v1/blocks", api.ScopeAdmin, (*Handler).listBlocks, "limit", "cursor"),
		newRoute("DELETE /api/v1/blocks/{id}", api.ScopeAdmin, (*Handler).deleteBlock),
		newRoute("POST /api/v1/dry-run/links/batch", api.ScopeCreate, (*Handler).checkLinks, "omit_created", "new_domains"),
		newRoute("PUT /api/v1/dry-run/tags/{tag}", api.ScopeWrite, asDryRun((*Handler).setOverride), "require_links"),
		newRoute("POST /api/v1/dry-run/domains", api.ScopeAdmin, asDryRun((*Handler).createDomain)),
		newRoute("PATCH /api/v1/dry-run/domains/{domain}", api.ScopeAdmin, asDryRun((*Handler).updateDomain)),
		newRoute("POST /api/v1/dry-run/blocks", api.ScopeAdmin, asDryRun((*Handler).createBlock), "force"),
		newRoute("GET /api/v1/reports", api.ScopeAdmin, (*Handler).listReports, "limit", "cursor"),
		newRoute("DELETE /api/v1/reports/{id}", api.ScopeAdmin, (*Handler).dismissReport),
		newRoute("POST /api/v1/reports/{id}/block", api.ScopeAdmin, (*Handler).blockReportedResource),
		newRoute("GET /api/v1/inspect", api.ScopeAdmin, (*Handler).inspectLink, "link"),
		newRoute("GET /api/v1/workspaces", api.ScopeAdmin, (*Handler).listWorkspaces, "limit", "cursor"),
		newRoute("GET /api/v1/workspaces/{name}", service.AnyScope, (*Handler).getWorkspace),
		newRoute("PATCH /api/v1/workspaces/{name}", api.ScopeManage, (*Handler).updateWorkspace),
		newRoute("GET /api/v1/backup", api.ScopeAdmin, (*Handler).streamBackup),
		newRoute("GET /api/v1/keyring", api.ScopeAdmin, (*Handler).getKeyring),
		newRoute("POST /api/v1/keyring/rotate", api.ScopeAdmin, (*Handler).rotateKey, "force"),
		newRoute("GET /api/v1/session", service.AnyScope, (*Handler).getSession),
		newRoute("POST /api/v1/session", service.AnyScope, (*Handler).createSessionToken),
		newRoute("POST /api/v1/signin", noAuthentication, (*Handler).exchangeSignInToken),
		newRoute("GET /api/v1/openapi.yaml", noAuthentication, (*Handler).getSpecification),
	}
}

func newRoute(name, scope string, handle routeHandler, queryParameters ...string) route {
	r := route{name: name, scope: scope, handle: handle, queryParameters: queryParameters}
	if scope != noAuthentication {
		r.queryParameters = append(r.queryParameters, "workspace")
	}
	method, path, _ := strings.Cut(name, " ")
	r.method = method
	r.prefix, r.suffix, _ = strings.Cut(path, "{")
	r.variable, r.suffix, _ = strings.Cut(r.suffix, "}")
	return r
}

// ListRoutes returns the method and path of every route, as the OpenAPI file writes them.
func ListRoutes() []string {
	var names []string
	for _, r := range newRoutes() {
		names = append(names, r.name)
	}
	return names
}

// ListQueryParameters returns the query parameters that a route takes. routeName must be one that ListRoutes returns.
func ListQueryParameters(routeName string) []string {
	routes := newRoutes()
	return routes[slices.IndexFunc(routes, func(r route) bool { return r.name == routeName })].queryParameters
}

// matchPath returns the decoded value of the route's variable in a raw path.
func (r *route) matchPath(path string) (pathParameter string, isMatch bool) {
	rest, hasPrefix := strings.CutPrefix(path, r.prefix)
	if !hasPrefix || r.variable == "" {
		return "", hasPrefix && rest == ""
	}
	escaped, hasSuffix := strings.CutSuffix(rest, r.suffix)
	if !hasSuffix || escaped == "" || r.variable != "domain" && strings.Contains(escaped, "/") {
		return "", false
	}
	pathParameter, err := url.PathUnescape(escaped)
	return pathParameter, err == nil && utf8.ValidString(pathParameter)
}

// matchRoute returns the request's route, and sets req.routeName and req.pathParameter.
func (h *Handler) matchRoute(req *request) (*route, error) {
	path := string(req.http.URI().PathOriginal())
	var allowedMethods, literalPathMethods []string
	for i := range h.routes {
		r := &h.routes[i]
		pathParameter, isMatch := r.matchPath(path)
		if !isMatch {
			continue
		}
		if string(req.http.Method()) == r.method || req.http.IsHead() && r.method == fasthttp.MethodGet {
			req.routeName, req.pathParameter = r.name, pathParameter
			return r, nil
		}
		allowedMethods = append(allowedMethods, r.method)
		if r.variable == "" {
			literalPathMethods = append(literalPathMethods, r.method)
		}
	}
	// As in OpenAPI, a literal path takes precedence: Allow for /api/v1/links/batch omits the methods of /api/v1/links/{code}.
	if literalPathMethods != nil {
		allowedMethods = literalPathMethods
	}
	if allowedMethods == nil {
		return nil, apperror.NotFound.Errorf("no route has the path %.200q; /api/v1/openapi.yaml lists the routes", path).WithCode(api.CodeRouteNotFound)
	}
	allow := strings.Join(allowedMethods, ", ")
	req.http.Response.Header.Set(fasthttp.HeaderAllow, allow)
	return nil, apperror.MethodNotAllowed.Errorf("the method is %.20q; this path takes %s", req.http.Method(), allow)
}
