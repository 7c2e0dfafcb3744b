// Package api defines the JSON types of the HTTP API, which the writer and the client share.
// proto/openapi.yaml describes the same types.
package api

import (
	"fmt"
	"time"
)

// Limits of one request.
const (
	MaxBatch = 10_000
	MaxBody  = 16 << 20
	MaxPage  = 1_000
)

// Problem is an error in the form of RFC 9457. Detail names the field and the cause.
type Problem struct {
	Status int    `json:"status"`
	Title  string `json:"title"`
	Detail string `json:"detail"`
	// Code is a stable identifier of the cause, such as CodeAliasTaken.
	Code string `json:"code,omitzero"`
	// Field is a JSON pointer such as "/rules/1/url", if one field of the body is the cause.
	// In the result of a batch row, it is relative to that row.
	Field string `json:"field,omitzero"`
}

func (p *Problem) Error() string { return fmt.Sprintf("%s (%d)", p.Detail, p.Status) }

// Fields are the parts of a link that its owner sets and may edit.
type Fields struct {
	URL          string    `json:"url"`
	Title        string    `json:"title,omitzero"`
	Tags         []string  `json:"tags,omitempty"`
	Ref          string    `json:"ref,omitzero"`
	StartsAt     time.Time `json:"starts_at,omitzero"`
	ExpiresAt    time.Time `json:"expires_at,omitzero"`
	Disabled     bool      `json:"disabled,omitzero"`
	Redirect     int       `json:"redirect,omitzero"`
	CacheSeconds *int      `json:"cache_seconds,omitzero"`
	ForwardQuery bool      `json:"forward_query,omitzero"`
	MaxClicks    *int64    `json:"max_clicks,omitzero"`
	Rules        []Rule    `json:"rules,omitempty"`
}

// Rule redirects the visitors who match all its conditions to another target.
type Rule struct {
	URL string `json:"url"`
	// A nil list is no condition. An empty list is rejected, as it would match every visitor.
	Countries []string `json:"countries,omitzero"`
	Languages []string `json:"languages,omitzero"`
	Systems   []string `json:"systems,omitzero"`
	Percent   *int     `json:"percent,omitzero"`
}

// Edit is the document that PATCH merges into.
type Edit struct {
	Fields
	ExpiresIn *int64 `json:"expires_in,omitzero"`
	Password  string `json:"password,omitzero"`
}

// NewLink is a request to create a link.
type NewLink struct {
	Edit
	Domain     string `json:"domain,omitzero"`
	Alias      string `json:"alias,omitzero"`
	CodeLength int    `json:"code_length,omitzero"`
	Reuse      *bool  `json:"reuse,omitzero"`

	// Code marks an import, and is kept exactly. With an Alias of the same text, an alias is imported.
	// The fields below it are for imports only.
	Code         string    `json:"code,omitzero"`
	CreatedAt    time.Time `json:"created_at,omitzero"`
	Clicks       int64     `json:"clicks,omitzero"`
	PasswordHash string    `json:"password_hash,omitzero"`
	// Used is how many of MaxClicks are consumed.
	Used int64 `json:"used,omitzero"`
	// Blocked imports a link that a block covers. The block must exist, and the key needs the admin scope.
	Blocked bool `json:"blocked,omitzero"`
	// Deleted reserves Code for the workspace without creating a link. URL must be empty.
	Deleted bool `json:"deleted,omitzero"`
}

// The values of Link.State. If several apply, the first in this list is reported.
const (
	StateDeleted  = "deleted"
	StateBlocked  = "blocked"
	StateDisabled = "disabled"
	// StateStopped means that a tag override disables the link.
	StateStopped   = "stopped"
	StateExpired   = "expired"
	StateScheduled = "scheduled"
	// StateExhausted means that the link has reached MaxClicks.
	StateExhausted = "exhausted"
	StateActive    = "active"
)

// Link is a link in a response.
type Link struct {
	Code     string `json:"code"`
	ShortURL string `json:"short_url"`
	Domain   string `json:"domain,omitzero"`
	// Alias repeats Code if the code is an alias.
	Alias string `json:"alias,omitzero"`
	Fields
	State string `json:"state"`
	// EffectiveURL is the URL of the tag override that replaces URL and Rules, if there is one.
	EffectiveURL string `json:"effective_url,omitzero"`
	HasPassword  bool   `json:"has_password,omitzero"`
	// Blocked is set if the operator has blocked the link, its target or its workspace.
	Blocked   bool      `json:"blocked,omitzero"`
	Workspace string    `json:"workspace"`
	CreatedAt time.Time `json:"created_at"`
	CreatedBy string    `json:"created_by"`
	UpdatedAt time.Time `json:"updated_at"`
	Version   int64     `json:"version"`

	// Clicks is the lifetime total, returned with include=clicks.
	Clicks *int64 `json:"clicks,omitzero"`
	// FirstClickedAt and LastClickedAt are returned with include=clicks, and exclude bots. Either can be zero although Clicks is not:
	// an import has no times, and the first release recorded none.
	FirstClickedAt time.Time `json:"first_clicked_at,omitzero"`
	LastClickedAt  time.Time `json:"last_clicked_at,omitzero"`
	// PasswordHash and Used are returned with include=gates, which needs the write scope as well.
	PasswordHash string `json:"password_hash,omitzero"`
	Used         int64  `json:"used,omitzero"`
}

// Result is the result of one row of a batch, with the status that a request for that link alone would get.
type Result struct {
	Status int      `json:"status"`
	Link   *Link    `json:"link,omitzero"`
	Error  *Problem `json:"error,omitzero"`
}

// Results is the response to a batch, in the order of its rows.
type Results struct {
	Results []Result `json:"results"`
}

// Page is one page of a listing. Only an empty NextCursor marks the last page: an earlier one may be short or empty.
type Page struct {
	Links      []Link `json:"links"`
	NextCursor string `json:"next_cursor,omitzero"`
}
