package api

import "time"

const (
	// MaxWebhooks is the number of webhooks that a workspace can have.
	MaxWebhooks = 20
	// MaxDeliveryEvents is the largest number of events in one delivery.
	MaxDeliveryEvents = 1000
	// EventWebhookTest is the type of the event in a test delivery. The event log never contains it.
	EventWebhookTest = "webhook.test"
)

// WebhookSettings are the fields of a webhook that a request can set. An event is delivered if it passes every filter.
type WebhookSettings struct {
	URL string `json:"url"`
	// Types are the event types to deliver. If it is empty, all are delivered.
	Types []string `json:"types,omitempty"`
	// Tag restricts delivery to the links that have this tag.
	Tag string `json:"tag,omitzero"`
	// FirstOnly omits every click except a link's first non-bot click.
	FirstOnly   bool `json:"first_only,omitzero"`
	IncludeBots bool `json:"include_bots,omitzero"`
	// Paused stops delivery. A webhook resumes with the first event that it has not delivered.
	Paused bool `json:"paused,omitzero"`
}

// Webhook delivers a workspace's events to a URL.
type Webhook struct {
	ID string `json:"id"`
	// Secret signs the deliveries. Only the response to a create or a rotation contains it.
	Secret string `json:"secret,omitzero"`
	WebhookSettings
	CreatedAt time.Time `json:"created_at"`
	// LagSeconds is the age of the next event to deliver, or 0 if there is none.
	LagSeconds      float64   `json:"lag_seconds"`
	LastDeliveredAt time.Time `json:"last_delivered_at,omitzero"`
	// FailureCount is the number of attempts that have failed since the last successful one.
	FailureCount int `json:"failure_count"`
	// LastError describes the most recent failed attempt, and remains after a later success.
	LastError   string    `json:"last_error,omitzero"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
	// EventsExpiredAt is when the webhook last skipped events because they were past retention.
	EventsExpiredAt time.Time `json:"events_expired_at,omitzero"`
}

// Webhooks lists all webhooks of a workspace, oldest first.
type Webhooks struct {
	Webhooks []Webhook `json:"webhooks"`
}

// WebhookReplay is a request to deliver the events from a time on again.
type WebhookReplay struct {
	Since time.Time `json:"since"`
}

// WebhookTestResult is the result of a test delivery.
type WebhookTestResult struct {
	// Delivered reports whether the receiver responded with a 2xx status. If it is false, Error gives the cause.
	Delivered bool `json:"delivered"`
	// Status is the receiver's HTTP status, or 0 if it did not respond.
	Status int    `json:"status,omitzero"`
	Error  string `json:"error,omitzero"`
}

// Delivery is the body of a request to a webhook's receiver.
type Delivery struct {
	Events []Event `json:"events"`
}
