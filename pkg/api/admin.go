package api

import "time"

// The scopes of a key. None implies another, except that ScopeAdmin, which is valid only in the default workspace, can do everything.
const (
	ScopeCreate = "create"
	ScopeRead   = "read"
	ScopeWrite  = "write"
	// ScopeManage administers one workspace: its webhooks and its settings.
	ScopeManage = "manage"
	ScopeAdmin  = "admin"
)

// NewKey is a request to create an API key.
type NewKey struct {
	Workspace string   `json:"workspace,omitzero"`
	Name      string   `json:"name,omitzero"`
	Scopes    []string `json:"scopes"`
	// LinksPerSecond limits the key's creates on each writer; zero means no limit.
	LinksPerSecond float64 `json:"links_per_second,omitzero"`
}

// Key is an API key. Its secret, Key, is returned only when it is created.
type Key struct {
	ID  string `json:"id"`
	Key string `json:"key,omitzero"`
	NewKey
	CreatedAt time.Time `json:"created_at,omitzero"`
}

// Keys lists keys.
type Keys struct {
	Keys []Key `json:"keys"`
	// NextCursor is empty on the last page.
	NextCursor string `json:"next_cursor,omitzero"`
}

// Domain is a host with an optional first path segment.
type Domain struct {
	Domain    string `json:"domain"`
	Workspace string `json:"workspace,omitzero"`
	HomeURL   string `json:"home_url,omitzero"`
	GoneURL   string `json:"gone_url,omitzero"`
}

// Domains lists domains.
type Domains struct {
	Domains []Domain `json:"domains"`
	// NextCursor is empty on the last page.
	NextCursor string `json:"next_cursor,omitzero"`
}

// Override disables or retargets every link of a workspace that has a tag.
type Override struct {
	Disabled bool   `json:"disabled,omitzero"`
	URL      string `json:"url,omitzero"`
}

// Tag is a tag that has an override.
type Tag struct {
	Tag string `json:"tag"`
	Override
	// HasLinks reports whether any link has the tag. It is set only in the response to PUT.
	HasLinks *bool `json:"has_links,omitzero"`
}

// Tags lists a workspace's overrides.
type Tags struct {
	Tags []Tag `json:"tags"`
	// NextCursor is empty on the last page.
	NextCursor string `json:"next_cursor,omitzero"`
}

// NewBlock names exactly one of a short URL, a target host and a workspace.
type NewBlock struct {
	Link      string `json:"link,omitzero"`
	Host      string `json:"host,omitzero"`
	Workspace string `json:"workspace,omitzero"`
	Reason    string `json:"reason,omitzero"`
}

// Block is an active block.
type Block struct {
	ID string `json:"id"`
	NewBlock
	CreatedAt time.Time `json:"created_at"`
}

// Blocks lists blocks.
type Blocks struct {
	Blocks []Block `json:"blocks"`
	// NextCursor is empty on the last page.
	NextCursor string `json:"next_cursor,omitzero"`
}

// Report is a visitor's abuse report. URL, Host and Workspace are those of the link when it was reported.
type Report struct {
	ID        string    `json:"id"`
	ShortURL  string    `json:"short_url"`
	URL       string    `json:"url"`
	Host      string    `json:"host,omitzero"`
	Workspace string    `json:"workspace"`
	Reason    string    `json:"reason"`
	Comment   string    `json:"comment,omitzero"`
	CreatedAt time.Time `json:"created_at"`
}

// Reports is a page of the open reports, newest first.
type Reports struct {
	Reports    []Report `json:"reports"`
	NextCursor string   `json:"next_cursor,omitzero"`
}

// Verdict closes a report by blocking its "link", "host" or "workspace".
type Verdict struct {
	Block string `json:"block"`
}

// Inspection describes a link of any workspace to the operator. Key, which created the link, is nil if it has been revoked.
type Inspection struct {
	Link    Link    `json:"link"`
	Deleted bool    `json:"deleted,omitzero"`
	Key     *Key    `json:"key,omitzero"`
	Blocks  []Block `json:"blocks"`
}

// Workspaces lists the workspaces that have, or have had, a link.
type Workspaces struct {
	Workspaces []string `json:"workspaces"`
	// NextCursor is empty on the last page.
	NextCursor string `json:"next_cursor,omitzero"`
}

// Session describes the caller and the service to a client that has just signed in.
type Session struct {
	Workspace string   `json:"workspace"`
	Scopes    []string `json:"scopes"`
	BaseURL   string   `json:"base_url"`
	// Domains are the workspace's own.
	Domains []string `json:"domains"`
	Version string   `json:"version"`
}

// Workspace is a workspace that exists: the default one, or one that has a key, a domain or a link.
type Workspace struct {
	Name string `json:"name"`
	// TimeZone is the IANA name of the zone whose dates are the days of its statistics.
	TimeZone string `json:"timezone"`
	// Events is false if the workspace has disabled its event log.
	Events bool `json:"events"`
}

// WorkspaceEdit is the document that a PATCH of a workspace merges into. A nil field has its default.
type WorkspaceEdit struct {
	// Name cannot change. It is accepted so that a Workspace is a valid patch.
	Name     string  `json:"name,omitzero"`
	TimeZone *string `json:"timezone,omitzero"`
	Events   *bool   `json:"events,omitzero"`
}

// SessionToken is a bearer credential that has the scopes of an API key until ExpiresAt.
type SessionToken struct {
	Key       string    `json:"key"`
	ExpiresAt time.Time `json:"expires_at"`
}

// Keyring is the state of the permutation key, which maps IDs to codes.
type Keyring struct {
	// Generation is the generation that mints.
	Generation int `json:"generation"`
	// Rotating is set while the next generation is being prepared.
	Rotating bool `json:"rotating"`
}
