// Package history records the requests and responses of clients under injected faults, and checks them afterwards.
package history

import (
	"encoding/json"
	"os"
	"sync"
	"time"
)

// StatusNoResponse is the status of a request that timed out or lost its connection.
const StatusNoResponse = 0

// ListingEdge is the Edge of a Read that represents a link's entry in the API's listing. Such a read is not a click.
const ListingEdge = "listing"

// Interval is a closed time interval, relative to the start of the history.
type Interval struct{ Start, End time.Duration }

// Overlaps reports whether the intervals intersect.
func (i Interval) Overlaps(other Interval) bool { return i.Start <= other.End && other.Start <= i.End }

// IsWithin reports whether outer contains the interval.
func (i Interval) IsWithin(outer Interval) bool { return outer.Start <= i.Start && i.End <= outer.End }

// Write is one attempt to create, edit or delete one link.
type Write struct {
	Interval
	// RequestID identifies a create, and is the same in all its attempts. It is empty for an edit or a delete.
	RequestID string `json:",omitempty"`
	// Code is empty for an unacknowledged create. Target is empty for a delete.
	Code, Target string
	// IsReuse is set for a create that must return the link of an earlier one, which has the same RequestID but another idempotency key.
	IsReuse bool `json:",omitempty"`
	// ID is the ID under which the link is stored, or 0 if it has none or that is unknown.
	ID     uint64 `json:",omitempty"`
	Status int
	// IsAcknowledged is false if the outcome is unknown: the write may take effect at any later time, or never.
	IsAcknowledged bool
}

// Read is RequestCount consecutive requests for one code that all received the same response.
type Read struct {
	Interval
	Edge, Code   string
	RequestCount int
	Status       int
	Target       string `json:",omitempty"`
	// RequestID is set only for a listing entry. It identifies the create, and is read from the link's ref field.
	RequestID string `json:",omitempty"`
}

// Fault is an injected fault.
type Fault struct {
	Interval
	Name string
	// AllowedStatuses are the error statuses that reads may receive during the fault.
	AllowedStatuses []int `json:",omitempty"`
	// BlocksChangeFeed is true if no edge can receive change events during the fault.
	BlocksChangeFeed bool `json:",omitempty"`
}

// ClickCount is the number of clicks that the system reports for Code, or for all codes if Code is empty.
type ClickCount struct {
	Code             string
	Counted, Dropped int
}

// History is safe for concurrent use through its methods.
type History struct {
	// MaxStaleness is how long after a write an edge may still return the previous state.
	MaxStaleness time.Duration
	Writes       []Write
	Reads        []Read
	Faults       []Fault
	ClickCounts  []ClickCount
	// Events is the whole event log if HasEventLog is set, and Deliveries is all that its webhook received if HasWebhook is.
	Events, Deliveries      []Event
	HasEventLog, HasWebhook bool
	StartTime               time.Time

	mu sync.Mutex
}

// New returns an empty History that starts now.
func New(maxStaleness time.Duration) *History {
	return &History{MaxStaleness: maxStaleness, StartTime: time.Now()}
}

// Now returns the monotonic time since the start of the history.
func (h *History) Now() time.Duration { return time.Since(h.StartTime) }

// Since returns the interval from start until now.
func (h *History) Since(start time.Duration) Interval { return Interval{start, h.Now()} }

// WithLock calls access while holding the lock, so that it can read or modify the fields.
func (h *History) WithLock(access func(*History)) {
	h.mu.Lock()
	defer h.mu.Unlock()
	access(h)
}

// Save writes the history as JSON, with times in nanoseconds.
func (h *History) Save(path string) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	text, err := json.Marshal(h)
	if err != nil {
		return err
	}
	return os.WriteFile(path, text, 0o600)
}
