//go:build faults

package faults

import (
	"encoding/json/v2"
	"math/rand/v2"
	"net/http"
	"net/url"
	"time"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
	"github.com/shortfleet/shortfleet/pkg/api"
)

// readEventPage records the page after s.eventCursor, and reports whether that reached the end of the log.
func (s *scenario) readEventPage(writer, limit string) (isAtEnd bool) {
	query := url.Values{"workspace": {s.workspace}, "cursor": {s.eventCursor}, "limit": {limit}}
	request, err := http.NewRequestWithContext(s.Context(), http.MethodGet, writer+"/api/v1/events?"+query.Encode(), nil)
	if err != nil {
		panic(err)
	}
	request.Header.Set("Authorization", "Bearer "+s.apiKey)
	response, err := s.http.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK && !isRetryableStatus(response.StatusCode) {
		s.Errorf("the events after cursor %q have status %d", s.eventCursor, response.StatusCode)
		return true
	}
	var page api.EventPage
	if response.StatusCode != http.StatusOK || json.UnmarshalRead(response.Body, &page) != nil {
		return false
	}
	s.eventCursor = page.NextCursor
	s.history.WithLock(func(h *history.History) {
		for i := range page.Events {
			h.Events = append(h.Events, history.NewEvent(&page.Events[i]))
		}
	})
	return !page.HasMore
}

// startEventReader follows the event log with one cursor, through any writer. Stop it before auditEvents.
func (s *scenario) startEventReader() (stop func()) {
	return s.startLoops(50*time.Millisecond, func(random *rand.Rand) {
		s.readEventPage(pickRandom(random, s.writers), pickRandom(random, []string{"7", "1000"}))
	})
}

// auditEvents reads the rest of the event log. Call it after auditClicks: a click is in the log before it is counted.
func (s *scenario) auditEvents() {
	s.waitForCondition("the event log is read to its end", func() bool { return s.readEventPage(s.writers[0], "10000") })
	s.history.WithLock(func(h *history.History) { h.HasEventLog = true })
}

// runEventRebalance moves partitions between aggregators while one reader follows the log.
func runEventRebalance(s *scenario) {
	shared := s.useFleet()
	s.restoreOnCleanup(shared.Aggregators...)
	codes := s.createLinks(32)
	stopReader, stopMixedTraffic, stopClicks := s.startEventReader(), s.startMixedTraffic(), s.startClickTraffic(s.edges[0], 1000, codes)
	s.waitForClickCounts(history.ClickCount{})
	s.injectFault("add an aggregator", func() { s.startForTest(shared.thirdAggregator) })
	for _, aggregator := range shared.Aggregators {
		s.sleepWithJitter(2 * time.Second)
		// Events are written more often than checkpoints, so the next consumer replays batches that are already in the log.
		s.injectFault("kill "+aggregator.Name, func() {
			s.killProcesses(aggregator)
			s.waitForClickCounts(history.ClickCount{})
			s.ensureRunning(aggregator)
		})
	}
	s.injectFault("stop an aggregator", func() { s.requireNoError(shared.thirdAggregator.Stop(s.Context())) })
	s.sleepWithJitter(time.Second)
	runInParallel(stopMixedTraffic, stopClicks)
	s.auditClicks(newClickCounts(append(codes, "")...)...)
	stopReader()
	s.auditEvents()
}
