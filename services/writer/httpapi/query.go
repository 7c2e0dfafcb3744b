package httpapi

import (
	"cmp"
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/services/writer/service"
)

const defaultPageLimit = 100

// getQuery returns "" for an absent parameter.
func (r *request) getQuery(name string) string { return string(r.http.QueryArgs().Peek(name)) }

// validateQuery rejects a parameter that the handler would ignore: a mistyped "domain" would otherwise select another link.
func (r *request) validateQuery(allowedNames []string) error {
	args := r.http.QueryArgs()
	for key := range args.All() {
		switch name := string(key); {
		case !slices.Contains(allowedNames, name):
			return apperror.Malformed.Errorf("unknown query parameter %.100q; this route takes %s", name, cmp.Or(strings.Join(allowedNames, ", "), "none")).
				WithCode(api.CodeUnknownParameter)
		case name != "include" && len(args.PeekMulti(name)) > 1:
			return apperror.Malformed.Errorf("query parameter %q is repeated; give it once", name)
		}
	}
	return nil
}

// parseBoolParameter returns false for an absent parameter.
func (r *request) parseBoolParameter(name string) (bool, error) {
	if !r.http.QueryArgs().Has(name) {
		return false, nil
	}
	value, err := strconv.ParseBool(r.getQuery(name))
	if err != nil {
		return false, apperror.Invalid.Errorf("%s is %.20q; expected true or false", name, r.getQuery(name))
	}
	return value, nil
}

func (r *request) parsePageRequest() (page service.PageRequest, err error) {
	page = service.PageRequest{Cursor: r.getQuery("cursor"), Limit: defaultPageLimit}
	if text := r.getQuery("limit"); text != "" {
		if page.Limit, err = strconv.Atoi(text); err != nil {
			return page, apperror.Invalid.Errorf("limit is %.20q; expected a whole number from 1 to %d", text, api.MaxPage)
		}
	}
	return page, nil
}

// writeList responds with a page of tags, keys, blocks, domains or workspaces. Without limit, the page has all that remain,
// because a client of the first release does not follow next_cursor.
func writeList[T any](ctx context.Context, req *request, listPage func(context.Context, service.Actor, service.ListRequest) (T, error)) error {
	page, err := req.parsePageRequest()
	if err != nil {
		return err
	}
	listRequest := service.ListRequest{Cursor: page.Cursor}
	if req.getQuery("limit") != "" {
		listRequest.Limit = &page.Limit
	}
	return req.writeOK(listPage(ctx, req.actor, listRequest))
}

func (r *request) parseInclude() (include service.Include, err error) {
	for _, value := range r.http.QueryArgs().PeekMulti("include") {
		for part := range strings.SplitSeq(string(value), ",") {
			switch part {
			case "":
			case "clicks":
				include.Clicks = true
			case "gates":
				include.Gates = true
			case "deleted":
				include.Deleted = true
			default:
				return include, apperror.Invalid.Errorf("include takes clicks, gates and deleted, not %.20q", part)
			}
		}
	}
	return include, nil
}

func (r *request) getLinkName() service.LinkName {
	return service.LinkName{Domain: r.getQuery("domain"), Code: r.pathParameter}
}

func (r *request) getStatsRange() service.StatsRange {
	// An unescaped plus sign, as in an offset or in Etc/GMT+5, is decoded as a space.
	getWithPlusSigns := func(name string) string { return strings.ReplaceAll(r.getQuery(name), " ", "+") }
	return service.StatsRange{From: getWithPlusSigns("from"), To: getWithPlusSigns("to"), TimeZone: getWithPlusSigns("tz"), Interval: r.getQuery("interval")}
}
