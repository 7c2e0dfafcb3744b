//go:build faults

package faults

import (
	"time"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
)

func runKafkaOutage(s *scenario) {
	const (
		outageDuration  = time.Minute
		clicksPerSecond = 10_000
		droppedMetric   = "shortfleet_clicks_dropped_total"
	)
	shared := s.useFleet()
	s.restoreOnCleanup(shared.Kafka)
	s.startForTest(shared.highTrafficEdge, shared.smallBufferEdge)
	codes := s.createLinks(9)
	bufferedCodes, overflowingCodes := codes[:8], codes[8:]
	s.requestRedirects(listURLs(shared.highTrafficEdge, shared.smallBufferEdge), codes)
	stopHighTraffic, stopSmallBufferTraffic := s.startClickTraffic(shared.highTrafficEdge.URL, clicksPerSecond, bufferedCodes),
		s.startClickTraffic(shared.smallBufferEdge.URL, clicksPerSecond/4, overflowingCodes)

	start := s.history.Now()
	s.sleepWithJitter(2 * time.Second)
	baselineMedian, _ := s.measureLatency(s.history.Since(start))
	interval := s.injectFault("Kafka down", func() {
		s.killProcesses(shared.Kafka)
		time.Sleep(outageDuration)
	})
	stopSmallBufferTraffic()
	s.ensureRunning(shared.Kafka)
	s.sleepWithJitter(time.Second)
	stopHighTraffic()

	// An edge that blocked on Kafka would not sustain the rate, and a pipelined burst would take at least one retry delay.
	outageMedian, maxLatency := s.measureLatency(interval)
	clicks := 0
	s.history.WithLock(func(h *history.History) {
		for _, read := range h.Reads {
			if read.Edge == shared.highTrafficEdge.URL && read.IsWithin(interval) {
				clicks += read.RequestCount
			}
		}
	})
	if clicks < clicksPerSecond*int(outageDuration.Seconds())*98/100 || outageMedian > 2*baselineMedian+5*time.Millisecond {
		s.Errorf("redirects slowed: %d clicks during the outage, and the median latency of a burst changed from %v to %v",
			clicks, baselineMedian, outageMedian)
	}
	overflow := history.ClickCount{Code: overflowingCodes[0], Dropped: s.readMetric(shared.smallBufferEdge, droppedMetric)}
	if droppedCount := s.readMetric(shared.highTrafficEdge, droppedMetric); droppedCount > 0 || overflow.Dropped == 0 {
		s.Errorf("the default buffer dropped %d clicks and the small one %d, expected 0 and more than 0", droppedCount, overflow.Dropped)
	}
	s.Logf("in the outage: clicks=%d median=%v before=%v max=%v; small buffer: dropped=%d",
		clicks, outageMedian, baselineMedian, maxLatency, overflow.Dropped)
	s.auditClicks(append(newClickCounts(bufferedCodes...), overflow, history.ClickCount{Dropped: overflow.Dropped})...)
	s.auditEvents()
}
