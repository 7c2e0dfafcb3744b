//go:build faults

package faults

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// upgradeObservationTime exceeds the 30 s after which a writer that finds no format 1 process upgrades the store, plus two of its checks.
const upgradeObservationTime = 45 * time.Second

// countLinksStoredByID counts the acknowledged writes of links that have an ID.
func (s *scenario) countLinksStoredByID() int {
	s.recordLinkIDs()
	return s.countWrites(func(w history.Write) bool { return w.ID != 0 })
}

func runUpgrade(s *scenario) {
	shared, err := getSharedHarness()
	s.requireNoError(err)
	format1Binary, err := fleet.BuildFormat1Binary(s.Context())
	s.requireNoError(err)
	currentBinary := shared.Writers[0].Args[0]
	group, err := shared.AddRoleGroup(harness.GenerateName("upgrade_"), 3, 2, 2)
	s.requireNoError(err)
	s.Cleanup(func() { s.killProcesses(group.ListProcesses()...) })
	s.requireNoError(group.Start(s.Context(), format1Binary))
	// The last edge is outside the load balancer, and is never replaced.
	lastEdge := group.Redirectors[2]
	s.apiKey, s.edges = shared.Key, []string{s.startLoadBalancer(shared, group.Redirectors, group.Writers)}
	s.writers = s.edges
	stopMixed, stopClicks := s.startMixedTraffic(), s.startClickTraffic(s.edges[0], 100, s.createLinks(8))

	s.injectFault("migrate", func() { s.requireNoError(group.Migrate(s.Context(), currentBinary)) })
	s.linkStore = harness.OpenFleetStore(s.T, group.Cassandra, shared.EdgeKey())
	processes := slices.Concat(group.Redirectors[:2], group.Writers, group.Aggregators)
	for _, i := range s.random.Perm(len(processes)) {
		p := processes[i]
		s.waitForCreates(5)
		s.injectFault("replace "+p.Name, func() {
			p.Args[0] = currentBinary
			s.requireNoError(p.Restart(s.Context()))
		})
	}

	s.injectFault("suspend the last format 1 edge", func() {
		s.requireNoError(lastEdge.Suspend())
		time.Sleep(upgradeObservationTime)
		if err := s.rotateKey(group.Writers[0]); err == nil || !strings.Contains(err.Error(), "earlier release") {
			s.Errorf("rotate-key returned %v, expected an error about the earlier release", err)
		}
		s.requireNoError(lastEdge.Resume())
	})
	codes := s.createLinks(4)
	s.recordFault(history.Fault{Name: "the edge resumes", AllowedStatuses: []int{http.StatusServiceUnavailable}}, func() {
		s.waitForCondition("the format 1 edge finds new links", func() bool {
			return s.requestRedirects(listURLs(lastEdge), codes)[http.StatusFound] == len(codes)
		})
	})
	if count := s.countLinksStoredByID(); count > 0 {
		s.Errorf("%d writes stored a link by ID while a format 1 edge was running", count)
	}

	s.injectFault("stop the last format 1 edge", func() { s.requireNoError(lastEdge.Stop(s.Context())) })
	harness.WaitUntilWithInterval(s.T, waitTimeout, time.Second, harness.CheckCondition("links are stored by ID", func() bool { return s.countLinksStoredByID() > 0 }))
	s.waitForCreates(20)
	runInParallel(stopMixed, stopClicks)
	s.assertNoWriteFailed()
	s.auditLinks()
	s.auditClicks(history.ClickCount{})
}
