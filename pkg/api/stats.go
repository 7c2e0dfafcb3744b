package api

import "time"

// Stats are the statistics of a link, a tag or a workspace over a time range.
type Stats struct {
	// Clicks excludes recognized bots.
	Clicks    int64 `json:"clicks"`
	BotClicks int64 `json:"bot_clicks"`
	// Visitors is an approximate sum of daily unique visitors.
	Visitors int64   `json:"visitors"`
	Series   []Point `json:"series"`
	// Countries is empty if no click had a known country, as when no edge has a country source.
	Countries []Count `json:"countries"`
	Referrers []Count `json:"referrers"`
	Devices   []Count `json:"devices"`
	Browsers  []Count `json:"browsers"`
	Systems   []Count `json:"systems"`
	// Rules counts a link's clicks by the rule that matched: "1" for the one that is now first, "default" for none,
	// and "removed" for rules that the link no longer has.
	Rules []Count `json:"rules,omitempty"`
	// TopLinks is returned for a tag or a workspace.
	TopLinks []TopLink `json:"top_links,omitzero"`
	// ClicksRange is what Clicks, BotClicks and Series cover, and BreakdownRange what the other figures cover.
	// Each is zero if that is the requested range.
	ClicksRange    TimeRange `json:"clicks_range,omitzero"`
	BreakdownRange TimeRange `json:"breakdown_range,omitzero"`
}

// TimeRange is the time from From up to, and excluding, To.
type TimeRange struct {
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Point is the clicks of one hour or day.
type Point struct {
	Start  time.Time `json:"start"`
	Clicks int64     `json:"clicks"`
}

// Count is one row of a breakdown.
type Count struct {
	Name   string `json:"name"`
	Clicks int64  `json:"clicks"`
}

// TopLink is one of the most clicked links. Name repeats Code, so that a client can treat it as a Count.
type TopLink struct {
	Count
	Code     string `json:"code"`
	Domain   string `json:"domain,omitzero"`
	ShortURL string `json:"short_url"`
}
