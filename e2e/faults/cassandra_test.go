//go:build faults

package faults

import (
	"net/http"
	"time"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
)

func runCassandraFaults(s *scenario) {
	shared := s.useFleet()
	s.restoreOnCleanup(shared.Cassandra...)
	cached := s.createLinks(5)
	s.requestRedirects(s.edges, cached)
	// A writer does not cache aliases in Redis, so the first request for each of these must read the tables.
	createUncachedLinks := func() []string { return s.createWithRetry(s.writers, s.newCreateRequest(4, 0, true)) }
	stop := s.startMixedTraffic()

	for _, faultName := range []string{"suspend", "kill"} {
		node, codes := pickRandom(s.random, shared.Cassandra), createUncachedLinks()
		interval := s.injectFault(faultName+" "+node.Name, func() {
			if faultName == "kill" {
				s.killProcesses(node)
			} else {
				s.requireNoError(node.Suspend())
				defer s.ensureRunning(node)
			}
			s.requestRedirects(s.edges, codes)
			s.sleepWithJitter(3 * time.Second)
			s.waitForCreates(10)
		})
		median, maxLatency := s.measureLatency(interval)
		s.Logf("fault=%s on one node: median=%v max=%v unacknowledged=%d", faultName, median, maxLatency,
			s.countWrites(func(w history.Write) bool { return !w.IsAcknowledged && w.Overlaps(interval) }))
		s.sleepWithJitter(time.Second)
	}

	codes := createUncachedLinks()
	var restartTime time.Time
	s.recordFault(history.Fault{Name: "all of Cassandra down", AllowedStatuses: []int{http.StatusServiceUnavailable}, BlocksChangeFeed: true}, func() {
		s.killProcesses(shared.Cassandra...)
		for range 3 {
			if actual := s.requestRedirects(s.edges, cached); actual[http.StatusFound] != len(s.edges)*len(cached) {
				s.Errorf("cached links returned statuses %v, expected only 302", actual)
			}
			if actual := s.requestRedirects(s.edges, codes); actual[http.StatusServiceUnavailable] != len(s.edges)*len(codes) {
				s.Errorf("uncached links returned statuses %v, expected only 503", actual)
			}
			s.sleepWithJitter(600 * time.Millisecond)
		}
		s.ensureRunning(shared.Cassandra...)
		restartTime = time.Now()
		// Nodes accept clients before they have discovered each other, so the outage lasts until the ring is complete.
		s.requireNoError(shared.WaitForRing(s.Context()))
		for _, edge := range shared.Redirectors {
			s.waitForCondition(edge.Name+" reads the tables again", func() bool {
				return s.requestRedirects(listURLs(edge), codes)[http.StatusFound] == len(codes) && s.readMetric(edge, "shortfleet_feed_age_seconds") == 0
			})
		}
	})
	for _, writer := range s.writers {
		s.createWithRetry([]string{writer}, s.newCreateRequest(1, 0, false))
	}
	s.Logf("recovered=%v after the nodes had started", time.Since(restartTime).Round(time.Millisecond))
	s.waitForCreates(10)
	stop()
	s.auditLinks()
	s.auditEvents()
}
