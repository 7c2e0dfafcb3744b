package service

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const (
	maxBreakdownRows = 50
	// maxCountryRows exceeds the number of two-letter codes, so that every country is returned.
	maxCountryRows = 700
	maxTopLinks    = 20
)

type statsStore interface {
	LoadSummary(ctx context.Context, key store.SeriesKey, timeRange rollup.TimeRange, reserveMemory store.ReserveFunc) (*rollup.Summary, error)
	LoadTopLinks(ctx context.Context, summary *rollup.Summary, tagKey link.StatsKey, limit int, reserveMemory store.ReserveFunc) ([]rollup.TopLink, error)
}

// StatsService reads click statistics.
type StatsService struct {
	store   statsStore
	replica *metadata.Replica
	finder  *linkFinder
	base    *baseURL
	clock   *clock.Clock
}

// GetLinkStats returns the statistics of a link of the actor's workspace.
func (s *StatsService) GetLinkStats(ctx context.Context, actor Actor, name LinkName, statsRange StatsRange) (api.Stats, error) {
	if err := actor.RequireScope(api.ScopeRead); err != nil {
		return api.Stats{}, err
	}
	l, err := s.finder.findOwnLink(ctx, actor, name)
	if err != nil {
		return api.Stats{}, err
	}
	stats, summary, err := s.loadStats(ctx, actor, store.NewLinkSeriesKey(l), statsRange)
	if err != nil {
		return api.Stats{}, err
	}
	stats.Rules = toAPIRuleCounts(l, summary.ListTopCounts(rollup.Rules, math.MaxInt))
	return stats, nil
}

// GetGroupStats returns the statistics of a tag, or of the actor's whole workspace if tag is empty.
func (s *StatsService) GetGroupStats(ctx context.Context, actor Actor, tag string, statsRange StatsRange) (api.Stats, error) {
	if err := actor.RequireScope(api.ScopeRead); err != nil {
		return api.Stats{}, err
	}
	tag, err := parseTagFilter(tag)
	if err != nil {
		return api.Stats{}, err
	}
	var tagKey link.StatsKey
	if tag != "" {
		tagKey = link.NewTagStatsKey(actor.workspace, tag)
	}
	stats, summary, err := s.loadStats(ctx, actor, store.SeriesKey{StatsKey: cmp.Or(tagKey, link.NewWorkspaceStatsKey(actor.workspace))}, statsRange)
	if err != nil {
		return api.Stats{}, err
	}
	topLinks, err := s.store.LoadTopLinks(ctx, summary, tagKey, maxTopLinks, ReserveMemory)
	if err != nil {
		return api.Stats{}, err
	}
	stats.TopLinks = make([]api.TopLink, len(topLinks))
	for i, topLink := range topLinks {
		domain, code := link.SplitKey(topLink.StatsKey.LinkKey())
		stats.TopLinks[i] = api.TopLink{Name: code, Clicks: int64(topLink.Clicks), Code: code, Domain: domain, ShortURL: s.base.formatShortURL(domain, code)}
	}
	return stats, nil
}

// loadStats returns the figures that links, tags and workspaces have in common, and their summary.
func (s *StatsService) loadStats(ctx context.Context, actor Actor, key store.SeriesKey, statsRange StatsRange) (api.Stats, *rollup.Summary, error) {
	r, err := parseStatsRange(statsRange, s.replica.GetTimeZone(actor.workspace), s.clock.Now().Wall)
	if err != nil {
		return api.Stats{}, nil, err
	}
	summary, err := s.store.LoadSummary(ctx, key, r.TimeRange, ReserveMemory)
	if err != nil {
		return api.Stats{}, nil, err
	}
	stats := toAPIStats(summary)
	from, to := r.RoundToSlots()
	if r.isRounded {
		stats.ClicksRange = api.TimeRange{From: from.In(r.Zone), To: to.In(r.Zone)}
	}
	if r.isRounded || summary.BreakdownFrom.Before(from) || summary.BreakdownTo.After(to) {
		stats.BreakdownRange = api.TimeRange{From: summary.BreakdownFrom.In(r.Zone), To: summary.BreakdownTo.In(r.Zone)}
	}
	return stats, summary, nil
}

func toAPIStats(summary *rollup.Summary) api.Stats {
	listCounts := func(dimension rollup.Dimension, limit int) []api.Count {
		var counts []api.Count
		for _, count := range summary.ListTopCounts(dimension, limit) {
			counts = append(counts, api.Count{Name: cmp.Or(count.Name, "other"), Clicks: count.Clicks})
		}
		return counts
	}
	stats := api.Stats{
		Clicks: summary.Clicks, BotClicks: summary.Bots, Visitors: summary.Visitors, Series: make([]api.Point, len(summary.IntervalStarts)),
		Countries: listCounts(rollup.Countries, maxCountryRows), Referrers: listCounts(rollup.Referrers, maxBreakdownRows),
		Devices: listCounts(rollup.Devices, maxBreakdownRows), Browsers: listCounts(rollup.Browsers, maxBreakdownRows),
		Systems: listCounts(rollup.Systems, maxBreakdownRows),
	}
	for i, start := range summary.IntervalStarts {
		stats.Series[i] = api.Point{Start: start, Clicks: summary.Series[i]}
	}
	return stats
}

// toAPIRuleCounts names each count by the current position of its rule. countsByID is named by rule ID, or "default".
func toAPIRuleCounts(l *link.Link, countsByID []rollup.Count) []api.Count {
	nameByID := map[string]string{"default": "default", "": "other"}
	for index := range l.Rules {
		nameByID[strconv.Itoa(int(l.RuleID(index)))] = strconv.Itoa(index + 1)
	}
	var counts []api.Count
	removed := api.Count{Name: "removed"}
	for _, count := range countsByID {
		if name, ok := nameByID[count.Name]; ok {
			counts = append(counts, api.Count{Name: name, Clicks: count.Clicks})
		} else {
			removed.Clicks += count.Clicks
		}
	}
	if removed.Clicks > 0 {
		counts = append(counts, removed)
	}
	slices.SortFunc(counts, func(a, b api.Count) int { return cmp.Or(cmp.Compare(b.Clicks, a.Clicks), cmp.Compare(a.Name, b.Name)) })
	return counts
}
