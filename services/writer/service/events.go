package service

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/cespare/xxhash/v2"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// memoryPerEvent covers an api.Event, its click and its link's strings.
const memoryPerEvent = 640

type eventStore interface {
	ReadEvents(ctx context.Context, query store.EventQuery) (store.EventPage, error)
	RewindEventCursor(ctx context.Context, workspace, cursor string, since time.Time) (string, error)
	GetEndCursor(ctx context.Context, workspace string) (string, error)
	GetEventLag(ctx context.Context, workspace, cursor string) (time.Duration, error)
	GetLinkRefs(ctx context.Context, keys []store.SeriesKey, reserveMemory store.ReserveFunc) ([]store.LinkRef, error)
}

// EventFilter selects events. The zero value selects all of them.
type EventFilter struct {
	// Types has values of api.Event.Type. If it is empty, every type is selected.
	Types []string
	// Tag selects the events of the links that had it at the time.
	Tag string
	// IsFirstOnly omits every click but a link's first, and ExcludesBots the clicks of bots. Neither omits other types.
	IsFirstOnly, ExcludesBots bool
}

func (f EventFilter) isSelected(event *store.Event) bool {
	switch {
	case event.Kind == store.BotClick && (f.ExcludesBots || f.IsFirstOnly), event.Kind == store.HumanClick && f.IsFirstOnly:
		return false
	case len(f.Types) > 0 && !slices.Contains(f.Types, getEventType(event.Kind)):
		return false
	}
	return f.Tag == "" || event.Owner.HasTag(f.Tag)
}

func getEventType(kind store.EventKind) string {
	switch kind {
	case store.LinkUpdate:
		return api.EventLinkUpdated
	case store.LinkDeletion:
		return api.EventLinkDeleted
	case store.AbuseReport:
		return api.EventLinkReported
	default:
		return api.EventLinkClicked
	}
}

// EventService reads the event log. ListEvents serves the API. The other methods are for jobs, and authorize nothing.
type EventService struct {
	store eventStore
	base  *baseURL
}

// ListEvents returns a page of the events of the actor's workspace, or only of the links with tag.
func (s *EventService) ListEvents(ctx context.Context, actor Actor, page PageRequest, tag string) (api.EventPage, error) {
	if err := actor.RequireScope(api.ScopeRead); err != nil {
		return api.EventPage{}, err
	}
	if page.Limit < 1 || page.Limit > api.MaxEventPage {
		return api.EventPage{}, parameter("limit").invalidf("is %d; expected 1 to %d", page.Limit, api.MaxEventPage)
	}
	tag, err := parseTagFilter(tag)
	if err != nil {
		return api.EventPage{}, err
	}
	return s.ReadEvents(ctx, actor.workspace, page, EventFilter{Tag: tag})
}

// ReadEvents returns up to page.Limit events after page.Cursor, or from the oldest retained one if that is empty.
// NextCursor also passes the events that filter omits. At the end of the log, a call is one read and returns the same cursor.
// The error has kind Gone if the cursor has expired, and Malformed if it is invalid.
func (s *EventService) ReadEvents(ctx context.Context, workspace string, page PageRequest, filter EventFilter) (api.EventPage, error) {
	stored, err := s.store.ReadEvents(ctx, store.EventQuery{
		Workspace: workspace, Cursor: page.Cursor, Limit: page.Limit, IsSelected: filter.isSelected, ReserveMemory: ReserveMemory,
	})
	if err != nil {
		return api.EventPage{}, err
	}
	events, err := s.loadAPIEvents(ctx, workspace, stored.Events)
	return api.EventPage{Events: events, NextCursor: stored.NextCursor, HasMore: stored.HasMore}, err
}

// RewindCursor moves cursor back before the retained events from since on, and never forward.
func (s *EventService) RewindCursor(ctx context.Context, workspace, cursor string, since time.Time) (string, error) {
	return s.store.RewindEventCursor(ctx, workspace, cursor, since)
}

// GetEndCursor returns a cursor after every event that is in the log now.
func (s *EventService) GetEndCursor(ctx context.Context, workspace string) (string, error) {
	return s.store.GetEndCursor(ctx, workspace)
}

// GetLag returns how long the oldest event after cursor has been in the log, or 0 if there is none. It fails as ReadEvents does.
func (s *EventService) GetLag(ctx context.Context, workspace, cursor string) (time.Duration, error) {
	return s.store.GetEventLag(ctx, workspace, cursor)
}

// loadAPIEvents joins events with their links, each of which it reads once.
func (s *EventService) loadAPIEvents(ctx context.Context, workspace string, stored []store.LoggedEvent) ([]api.Event, error) {
	if err := ReserveMemory(ctx, memoryPerEvent*len(stored)); err != nil {
		return nil, err
	}
	var linkKeys []store.SeriesKey
	linkIndexes, indexByKey := make([]int, len(stored)), make(map[link.StatsKey]int, len(stored))
	for i := range stored {
		index, isKnown := indexByKey[stored[i].StatsKey]
		if !isKnown {
			index = len(linkKeys)
			indexByKey[stored[i].StatsKey], linkKeys = index, append(linkKeys, stored[i].SeriesKey)
		}
		linkIndexes[i] = index
	}
	refs, err := s.store.GetLinkRefs(ctx, linkKeys, ReserveMemory)
	if err != nil {
		return nil, err
	}
	links := make([]api.EventLink, len(linkKeys))
	for i, key := range linkKeys {
		domain, code := link.SplitKey(key.StatsKey.LinkKey())
		links[i] = api.EventLink{Code: code, Domain: domain, ShortURL: s.base.formatShortURL(domain, code), Ref: refs[i].Ref}
	}

	events, clicks := make([]api.Event, len(stored)), make([]api.EventClick, len(stored))
	workspaceHash, tagsByOwner := xxhash.Sum64String(workspace), map[link.ClickOwner][]string{}
	for i := range stored {
		source, event := &stored[i], &events[i]
		*event = api.Event{
			ID: formatEventID(workspaceHash, source), Type: getEventType(source.Kind), Time: time.UnixMilli(source.TimeMillis).UTC(), Link: links[linkIndexes[i]],
		}
		if event.Link.Version = source.Version; refs[linkIndexes[i]].IsLive {
			if event.Link.Tags = tagsByOwner[source.Owner]; event.Link.Tags == nil {
				event.Link.Tags = source.Owner.ListTags()
				tagsByOwner[source.Owner] = event.Link.Tags
			}
		}
		switch event.Type {
		case api.EventLinkClicked:
			clicks[i] = api.EventClick{
				First: source.Kind == store.FirstHumanClick, Bot: source.Kind == store.BotClick,
				Country: source.Country, Referrer: source.Referrer, Device: source.Device, Browser: source.Browser, System: source.System,
			}
			event.Click = &clicks[i]
		case api.EventLinkReported:
			event.Report = &api.EventReport{Reason: source.Reason}
		}
	}
	return events, nil
}

// formatEventID includes the workspace, so that one receiver can serve several, and the time, because a restore reuses sequence numbers.
func formatEventID(workspaceHash uint64, event *store.LoggedEvent) string {
	id := append(make([]byte, 0, 48), "evt"...)
	for _, part := range [...]uint64{workspaceHash + uint64(event.TimeMillis), uint64(event.Stream), event.Sequence} {
		id = strconv.AppendUint(append(id, '_'), part, 32)
	}
	return string(id)
}
