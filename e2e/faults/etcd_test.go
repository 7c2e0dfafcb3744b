//go:build faults

package faults

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
)

func runEtcdFaults(s *scenario) {
	const quarterRangeSize, availableIDsMetric = idrange.IDsPerRange / 4, "shortfleet_ids_in_hand"
	shared := s.useFleet()
	s.restoreOnCleanup(shared.Etcd)
	s.startForTest(shared.targetWriters...)
	activeWriter, idleWriter := shared.targetWriters[0], shared.targetWriters[1]
	stop := s.startMixedTraffic()
	newQuarterRangeRequest := func() createRequest { return s.newCreateRequest(4, quarterRangeSize-4, false) }

	snapshot := filepath.Join(s.TempDir(), "etcd")
	s.requireNoError(shared.Etcd.Suspend())
	s.requireNoError(exec.Command("cp", "-a", shared.Etcd.Data, snapshot).Run())
	s.ensureRunning(shared.Etcd)
	for range 5 {
		s.createWithRetry(listURLs(activeWriter), newQuarterRangeRequest())
	}
	s.waitForCondition("the writer has a prefetched ID range", func() bool { return s.readMetric(activeWriter, availableIDsMetric) > idrange.IDsPerRange })

	rejectedRequest := s.newCreateRequest(4, quarterRangeSize*12/10, false)
	s.injectFault("etcd down", func() {
		s.killProcesses(shared.Etcd)
		// Minting skips some IDs, so the number that a request consumes varies.
		for s.readMetric(activeWriter, availableIDsMetric) > quarterRangeSize*11/10 {
			s.createWithRetry(listURLs(activeWriter), newQuarterRangeRequest())
		}
		if _, problem := s.attemptCreate(activeWriter.URL, rejectedRequest); problem.Status != http.StatusServiceUnavailable {
			s.Errorf("with no IDs available, the problem is %+v, expected 503", problem)
		}
	})
	s.injectFault("etcd wiped", func() {
		s.requireNoError(os.RemoveAll(shared.Etcd.Data))
		s.ensureRunning(shared.Etcd)
		s.createWithRetry(listURLs(activeWriter), rejectedRequest)
	})
	s.injectFault("etcd restored from an old snapshot", func() {
		s.killProcesses(shared.Etcd)
		s.requireNoError(os.RemoveAll(shared.Etcd.Data))
		s.requireNoError(exec.Command("cp", "-a", snapshot, shared.Etcd.Data).Run())
		s.ensureRunning(shared.Etcd)
		for range 5 {
			s.requestRedirects(s.edges, s.createWithRetry(listURLs(idleWriter), newQuarterRangeRequest()))
		}
	})
	stop()
	s.auditLinks()
}
