//go:build faults

package faults

import (
	"fmt"
	"time"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// startLoadBalancer starts nginx in front of the first two of edges and of writers, and returns its URL. With its defaults, nginx retries on the
// next upstream only when that is safe: it never sends a POST twice.
func (s *scenario) startLoadBalancer(shared *fleetHarness, edges, writers []*fleet.Process) string {
	p, err := shared.StartNginx(s.Context(), fmt.Sprintf(`keepalive_requests 1000000;
		upstream edges { server %s max_fails=0; server %s max_fails=0; keepalive 8; }
		upstream writers { server %s max_fails=0; server %s max_fails=0; keepalive 8; }
		proxy_http_version 1.1; proxy_set_header Connection "";`,
		edges[0].Address, edges[1].Address, writers[0].Address, writers[1].Address),
		"proxy_pass http://edges; location /api/ { proxy_pass http://writers; }")
	s.requireNoError(err)
	s.Cleanup(func() { s.killProcesses(p) })
	return p.URL
}

func (s *scenario) assertNoWriteFailed() {
	if failed := s.countWrites(func(w history.Write) bool { return !w.IsAcknowledged }); failed > 0 {
		s.Errorf("%d writes were retried, expected 0", failed)
	}
}

func runRollingRestart(s *scenario) {
	shared := s.useFleet()
	s.edges = []string{s.startLoadBalancer(shared, shared.Redirectors, shared.Writers)}
	s.writers = s.edges
	stopMixed, stopClicks := s.startMixedTraffic(), s.startClickTraffic(s.edges[0], 300, s.createLinks(8))
	for _, i := range s.random.Perm(2) {
		processes := []*fleet.Process{shared.Redirectors[i], shared.Writers[i], shared.Aggregators[i]}
		s.restoreOnCleanup(processes...)
		s.sleepWithJitter(500 * time.Millisecond)
		s.injectFault(fmt.Sprint("restart process ", i+1, " of each role"), func() {
			s.requireNoError(forEachProcess(processes, func(p *fleet.Process) error { return p.Restart(s.Context()) }))
		})
	}
	s.waitForCreates(5)
	runInParallel(stopMixed, stopClicks)
	s.assertNoWriteFailed()
	s.auditLinks()
	s.auditClicks(history.ClickCount{})
	s.auditEvents()
}
