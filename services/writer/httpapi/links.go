package httpapi

import (
	"context"
	"encoding/json/jsontext"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/services/writer/service"
)

func (h *Handler) getLink(ctx context.Context, req *request) error {
	include, err := req.parseInclude()
	if err != nil {
		return err
	}
	return req.writeSingleResult(h.services.Links.GetLinks(ctx, req.actor, []service.LinkItem{{Name: req.getLinkName()}}, include))
}

// writeSingleResult responds with the result of a bulk call of one item.
func (r *request) writeSingleResult(results []service.LinkResult, err error) error {
	if err != nil {
		return err
	}
	if results[0].Link == nil {
		return r.writeNoContent(results[0].Err)
	}
	return r.writeLink(http.StatusOK, results[0].Link)
}

func (h *Handler) listLinks(ctx context.Context, req *request) error {
	page, err := req.parsePageRequest()
	if err != nil {
		return err
	}
	include, err := req.parseInclude()
	if err != nil {
		return err
	}
	filter := service.LinkFilter{Tag: req.getQuery("tag")}
	if req.http.QueryArgs().Has("clicked") {
		isClicked, err := req.parseBoolParameter("clicked")
		if err != nil {
			return err
		}
		filter.Clicked = &isClicked
	}
	return req.writeOK(h.services.Links.ListLinks(ctx, req.actor, filter, page, include))
}

func (h *Handler) updateLink(ctx context.Context, req *request) error {
	body, err := req.readBody(ctx)
	if err != nil {
		return err
	}
	patch, err := decodeLinkPatch(body)
	if err != nil {
		return err
	}
	item := service.LinkItem{Name: req.getLinkName(), Precondition: req.parseIfMatch(), Patch: patch}
	return req.writeSingleResult(h.services.Links.UpdateLinks(ctx, req.actor, []service.LinkItem{item}))
}

func decodeLinkPatch(body []byte) (*service.LinkPatch, error) {
	patch := &service.LinkPatch{MergeInto: func(current *service.LinkChanges) error { return decodeObject(body, current) }}
	if err := decodeObject(body, &patch.Changes); err != nil {
		return nil, err
	}
	// Rejecting the patch now frees its rules, which take far more memory than their text.
	if err := service.ValidateRuleCount(len(patch.Changes.Rules)); err != nil {
		return nil, err
	}
	var valueByName map[string]jsontext.Value
	if err := decodeObject(body, &valueByName); err != nil {
		return nil, err
	}
	if string(valueByName["password"]) == `""` {
		// A script's unset variable must not remove the password.
		return nil, apperror.Invalid.Errorf("password is empty; give null to remove it").WithField("/password")
	}
	patch.FieldNames = slices.Collect(maps.Keys(valueByName))
	return patch, nil
}

func (h *Handler) deleteLink(ctx context.Context, req *request) error {
	item := service.LinkItem{Name: req.getLinkName(), Precondition: req.parseIfMatch()}
	return req.writeSingleResult(h.services.Links.DeleteLinks(ctx, req.actor, []service.LinkItem{item}))
}

func (h *Handler) getQRCode(ctx context.Context, req *request) error {
	image, err := h.services.Links.GetQRCode(ctx, req.actor, req.getLinkName(), req.getQuery("format"))
	if err != nil {
		return err
	}
	req.http.Success(image.MediaType, image.Data)
	return nil
}

func formatETag(version int64) string { return `"` + strconv.FormatInt(version, 10) + `"` }

func (r *request) writeLink(status int, l *api.Link) error {
	r.http.Response.Header.Set(fasthttp.HeaderETag, formatETag(l.Version))
	return r.writeJSON(status, l)
}

// parseIfMatch omits an entity tag that formatETag cannot produce, because it matches no version.
func (r *request) parseIfMatch() service.Precondition {
	header := string(r.http.Request.Header.Peek(fasthttp.HeaderIfMatch))
	precondition := service.Precondition{IsSet: header != ""}
	for entityTag := range strings.SplitSeq(header, ",") {
		// A proxy that compresses responses makes their ETags weak.
		entityTag = strings.TrimPrefix(strings.TrimSpace(entityTag), "W/")
		if entityTag == "*" {
			return service.Precondition{}
		}
		if version, err := strconv.ParseInt(strings.Trim(entityTag, `"`), 10, 64); err == nil && entityTag == formatETag(version) {
			precondition.ExpectedVersions = append(precondition.ExpectedVersions, version)
		}
	}
	return precondition
}
