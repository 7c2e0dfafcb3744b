package history

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
)

func TestCheckReportsEachViolationOfEventDelivery(t *testing.T) {
	newClick := func(id string, isFirst, isBot bool) Event {
		return Event{ID: id, Type: api.EventLinkClicked, Code: "a", IsFirst: isFirst, IsBot: isBot}
	}
	newUpdate := func(id string) Event { return Event{ID: id, Type: api.EventLinkUpdated, Code: "a"} }
	bot, first, update := newClick("1", false, true), newClick("2", true, false), newUpdate("3")
	for name, testCase := range map[string]struct {
		events, deliveries []Event
		expected           []ViolationKind
	}{
		"complete":                   {events: []Event{bot, first, update}},
		"unacknowledged edit logged": {events: []Event{bot, first, update, newUpdate("4")}},
		"delivered twice":            {events: []Event{bot, first, update}, deliveries: []Event{bot, first, first, update}},
		"not delivered":              {events: []Event{bot, first, update}, deliveries: []Event{bot, update}, expected: []ViolationKind{UndeliveredEvent}},
		"click missing":              {events: []Event{first, update}, expected: []ViolationKind{EventMismatch}},
		"click logged twice":         {events: []Event{bot, first, newClick("4", false, false), update}, expected: []ViolationKind{EventMismatch}},
		"one click read twice":       {events: []Event{bot, bot, update}, expected: []ViolationKind{EventMismatch}},
		"acknowledged edit missing":  {events: []Event{bot, first}, expected: []ViolationKind{EventMismatch}},
		"edit that was never sent":   {events: []Event{bot, first, update, newUpdate("4"), newUpdate("5")}, expected: []ViolationKind{EventMismatch}},
		"two first clicks":           {events: []Event{newClick("1", true, false), first, update}, expected: []ViolationKind{WrongFirstClick}},
		"no first click":             {events: []Event{bot, newClick("2", false, false), update}, expected: []ViolationKind{WrongFirstClick}},
	} {
		t.Run(name, func(t *testing.T) {
			h := New(time.Second)
			h.Writes = []Write{{Code: "a", Target: "new", IsAcknowledged: true}, {Code: "a", Target: "maybe"}}
			h.Reads, h.ClickCounts = []Read{{Code: "a", RequestCount: 2, Status: 302, Target: "new"}}, []ClickCount{{Code: "a", Counted: 2}}
			h.HasEventLog, h.Events, h.HasWebhook, h.Deliveries = true, testCase.events, testCase.deliveries != nil, testCase.deliveries
			if actual := h.Check().Violations; !slices.Equal(slices.Collect(maps.Keys(actual)), testCase.expected) {
				t.Errorf("violations are %v, expected %v", actual, testCase.expected)
			}
		})
	}
}
