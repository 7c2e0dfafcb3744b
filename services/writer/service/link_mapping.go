package service

import (
	"cmp"
	"slices"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
)

// This file maps between link.Link and the API's types. To add a field, extend toAPIFields and applyFields:
// creates, updates, reads and the fingerprint all use them.

const (
	maxTags             = link.MaxTagCount
	secondsPerYear      = 365 * 24 * 60 * 60
	maxCacheSeconds     = secondsPerYear
	maxExpiresInSeconds = 200 * secondsPerYear
)

// toAPIFields returns the editable fields of l.
func toAPIFields(l *link.Link) api.Fields {
	fields := api.Fields{
		URL: l.Target, Title: l.Title, Tags: l.Tags, Ref: l.Ref,
		StartsAt: clock.Timestamp(l.StartsAt).Time(), ExpiresAt: clock.Timestamp(l.ExpiresAt).Time(),
		Disabled: l.Disabled, Redirect: l.RedirectStatus(), ForwardQuery: l.ForwardQuery, Rules: toAPIRules(l.Rules),
	}
	if l.CacheSeconds != nil {
		fields.CacheSeconds = new(int(*l.CacheSeconds))
	}
	if l.MaxClicks > 0 {
		fields.MaxClicks = new(l.MaxClicks)
	}
	return fields
}

// applyFields validates edit and stores it in l, except for the password and the rules, which need I/O.
func applyFields(l *link.Link, edit *api.Edit, parseTarget targetParser, now clock.Timestamp) (err error) {
	l.Title, l.Ref, l.Disabled, l.ForwardQuery = edit.Title, edit.Ref, edit.Disabled, edit.ForwardQuery
	if l.Target, err = parseTarget(bodyField("url"), edit.URL); err != nil {
		return err
	}
	if l.Tags, err = parseTags(edit.Tags); err != nil {
		return err
	}
	if l.MaxClicks, err = parseMaxClicks(edit.MaxClicks); err != nil {
		return err
	}
	if err := validateTextLength(bodyField("title"), edit.Title); err != nil {
		return err
	}
	if err := validateTextLength(bodyField("ref"), edit.Ref); err != nil {
		return err
	}
	if err := validateTextLength(bodyField("password"), edit.Password); err != nil {
		return err
	}
	if err := applySchedule(l, edit, now); err != nil {
		return err
	}
	if l.Redirect, err = parseRedirectStatus(edit.Redirect); err != nil {
		return err
	}
	l.CacheSeconds, err = parseCacheSeconds(edit.CacheSeconds)
	return err
}

// toAPILink converts a stored link. consumedClicks is its max_clicks counter.
func (s *LinkService) toAPILink(l *link.Link, consumedClicks int64, now clock.Timestamp) api.Link {
	createdAt := clock.Timestamp(cmp.Or(l.CreatedAt, l.AddedAt))
	decision := s.replica.EvaluateLinkLazily(func() *link.Link { return l })
	response := api.Link{
		Code: l.Code, ShortURL: s.base.formatShortURL(l.Domain, l.Code), Domain: l.Domain, Fields: toAPIFields(l),
		State: computeState(l, decision, consumedClicks, now), EffectiveURL: decision.Target,
		HasPassword: l.PasswordHash != "", Blocked: decision.IsBlocked, Workspace: l.Workspace, Version: l.Version,
		CreatedAt: createdAt.Time(), CreatedBy: l.CreatedBy, UpdatedAt: cmp.Or(clock.Timestamp(l.UpdatedAt), createdAt).Time(),
	}
	if l.Kind == link.Kind_KIND_ALIAS {
		response.Alias = l.Code
	}
	return response
}

func computeState(l *link.Link, decision *metadata.Decision, consumedClicks int64, now clock.Timestamp) string {
	switch {
	case l.Deleted:
		return api.StateDeleted
	case decision.IsBlocked:
		return api.StateBlocked
	case l.Disabled:
		return api.StateDisabled
	case decision.IsDisabled:
		return api.StateStopped
	case link.IsExpired(clock.Timestamp(l.ExpiresAt), now):
		return api.StateExpired
	case now < clock.Timestamp(l.StartsAt):
		return api.StateScheduled
	case l.MaxClicks > 0 && consumedClicks >= l.MaxClicks:
		return api.StateExhausted
	}
	return api.StateActive
}

func parseTags(texts []string) (tags []string, err error) {
	if len(texts) > maxTags {
		return nil, bodyField("tags").invalidf("has %d items, over the limit of %d", len(texts), maxTags)
	}
	for index, text := range texts {
		tag, err := link.ParseTag(text)
		if err != nil {
			return nil, bodyField("tags."+strconv.Itoa(index)).wrapInvalid(text, err)
		}
		if !slices.Contains(tags, tag) {
			tags = append(tags, tag)
		}
	}
	return tags, nil
}

// parseMaxClicks returns 0 for no limit.
func parseMaxClicks(maxClicks *int64) (int64, error) {
	if maxClicks == nil {
		return 0, nil
	}
	if *maxClicks < 1 {
		return 0, bodyField("max_clicks").invalidf("is %d; expected at least 1", *maxClicks)
	}
	return *maxClicks, nil
}

func applySchedule(l *link.Link, edit *api.Edit, now clock.Timestamp) error {
	if err := validateTime(bodyField("starts_at"), edit.StartsAt); err != nil {
		return err
	}
	if err := validateTime(bodyField("expires_at"), edit.ExpiresAt); err != nil {
		return err
	}
	startsAt, expiresAt := clock.FromTime(edit.StartsAt), clock.FromTime(edit.ExpiresAt)
	if seconds := edit.ExpiresIn; seconds != nil {
		if expiresAt != 0 {
			return bodyField("expires_in").invalidf("and expires_at are both set; give one of them")
		}
		if *seconds < 1 || *seconds > maxExpiresInSeconds {
			return bodyField("expires_in").invalidf("is %d; expected 1 to %d seconds", *seconds, maxExpiresInSeconds)
		}
		expiresAt = now.Add(time.Duration(*seconds) * time.Second)
	}
	if link.IsExpired(expiresAt, startsAt) {
		return bodyField("starts_at").invalidf("must be before expires_at; they are %s and %s", formatTimestamp(startsAt), formatTimestamp(expiresAt))
	}
	l.StartsAt, l.ExpiresAt = int64(startsAt), int64(expiresAt)
	return nil
}

// parseRedirectStatus returns 0 for the default, 302.
func parseRedirectStatus(status int) (uint32, error) {
	switch status {
	case 0, 302:
		return 0, nil
	case 301, 307, 308:
		return uint32(status), nil
	}
	return 0, bodyField("redirect").invalidf("is %d; expected 301, 302, 307 or 308", status)
}

func parseCacheSeconds(seconds *int) (*uint32, error) {
	if seconds == nil {
		return nil, nil
	}
	if *seconds < 0 || *seconds > maxCacheSeconds {
		return nil, bodyField("cache_seconds").invalidf("is %d; expected 0 to %d", *seconds, maxCacheSeconds)
	}
	return new(uint32(*seconds)), nil
}

func formatTimestamp(t clock.Timestamp) string { return t.Time().Format(time.RFC3339) }
