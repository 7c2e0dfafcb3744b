package api

import "time"

// The values of Event.Type. A later release may add others, so skip an unknown one.
const (
	EventLinkClicked  = "link.clicked"
	EventLinkUpdated  = "link.updated"
	EventLinkDeleted  = "link.deleted"
	EventLinkReported = "link.reported"
)

// MaxEventPage is the highest limit of a page of events.
const MaxEventPage = 10_000

// Event is one entry of a workspace's event log.
type Event struct {
	// ID is unique, and the same in every response and delivery.
	ID   string    `json:"id"`
	Type string    `json:"type"`
	Time time.Time `json:"time"`
	Link EventLink `json:"link"`
	// Click is set for EventLinkClicked, and Report for EventLinkReported.
	Click  *EventClick  `json:"click,omitzero"`
	Report *EventReport `json:"report,omitzero"`
}

// EventLink identifies the link of an event. Ref and Tags are empty once the link is deleted.
type EventLink struct {
	Code     string `json:"code"`
	Domain   string `json:"domain,omitzero"`
	ShortURL string `json:"short_url"`
	// Ref is the current value, whereas Tags are those that the link had at the time of the event.
	Ref  string   `json:"ref,omitzero"`
	Tags []string `json:"tags,omitempty"`
	// Version is the version that an update or a delete stored.
	Version int64 `json:"version,omitzero"`
}

// EventClick describes a click. Its strings are those of the breakdowns in Stats, and are empty if unknown.
type EventClick struct {
	// First marks the link's first click that is not by a bot.
	First    bool   `json:"first"`
	Bot      bool   `json:"bot"`
	Country  string `json:"country,omitzero"`
	Referrer string `json:"referrer,omitzero"`
	Device   string `json:"device,omitzero"`
	Browser  string `json:"browser,omitzero"`
	System   string `json:"system,omitzero"`
}

// EventReport describes a visitor's abuse report.
type EventReport struct {
	Reason string `json:"reason"`
}

// EventPage is a page of events, oldest first.
type EventPage struct {
	Events []Event `json:"events"`
	// NextCursor is never empty. At the end of the log, poll with it for later events.
	NextCursor string `json:"next_cursor"`
	// HasMore is false at the end of the log. A filtered page may be short or empty before then.
	HasMore bool `json:"has_more"`
}
