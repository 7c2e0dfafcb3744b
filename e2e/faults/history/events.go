package history

import "github.com/shortfleet/shortfleet/pkg/api"

// Event is an entry of the event log, or of a webhook's delivery.
type Event struct {
	ID, Type, Code string
	IsFirst, IsBot bool `json:",omitempty"`
}

// NewEvent returns the fields of event that the checker uses.
func NewEvent(event *api.Event) Event {
	click := api.EventClick{}
	if event.Click != nil {
		click = *event.Click
	}
	return Event{ID: event.ID, Type: event.Type, Code: event.Link.Code, IsFirst: click.First, IsBot: click.Bot}
}

// checkEvents compares the log with the click counts, the writes and the deliveries.
func (h *History) checkEvents(result *CheckResult) {
	isSeen, hasHumanClick, clickCounts, changeCounts := map[string]bool{}, map[string]bool{}, map[string]int{}, map[string]int{}
	for _, event := range h.Events {
		if isSeen[event.ID] {
			result.addViolation(EventMismatch, "a reader received %+v twice", event)
		}
		if isSeen[event.ID] = true; event.Type != api.EventLinkClicked {
			changeCounts[event.Code]++
			continue
		}
		if event.IsFirst != (!event.IsBot && !hasHumanClick[event.Code]) {
			result.addViolation(WrongFirstClick, "%+v", event)
		}
		hasHumanClick[event.Code] = hasHumanClick[event.Code] || !event.IsBot
		clickCounts[event.Code]++
		clickCounts[""]++
	}
	for _, clickCount := range h.ClickCounts {
		if actual := clickCounts[clickCount.Code]; actual != clickCount.Counted {
			result.addViolation(EventMismatch, "%+v, but the log has %d clicks", clickCount, actual)
		}
	}
	h.checkChangeEvents(result, changeCounts)
	if !h.HasWebhook {
		return
	}
	for _, delivered := range h.Deliveries {
		delete(isSeen, delivered.ID)
	}
	for id := range isSeen {
		result.addViolation(UndeliveredEvent, "event %s", id)
	}
}

// checkChangeEvents requires an event for each acknowledged edit or delete, and allows one for each that has an unknown outcome.
func (h *History) checkChangeEvents(result *CheckResult, changeCounts map[string]int) {
	minCounts, maxCounts := map[string]int{}, map[string]int{}
	for _, write := range h.Writes {
		if write.RequestID != "" {
			continue
		}
		maxCounts[write.Code]++
		if write.IsAcknowledged {
			minCounts[write.Code]++
		}
	}
	for code, minCount := range minCounts {
		if changeCounts[code] < minCount {
			result.addViolation(EventMismatch, "code %s has %d acknowledged changes, but the log has %d", code, minCount, changeCounts[code])
		}
	}
	for code, count := range changeCounts {
		if count > maxCounts[code] {
			result.addViolation(EventMismatch, "code %s has %d attempted changes, but the log has %d", code, maxCounts[code], count)
		}
	}
}
