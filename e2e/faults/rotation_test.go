//go:build faults

package faults

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"net/http"
	"time"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

const rotationCount = 4

func (s *scenario) rotateKey(writer *fleet.Process) error {
	return writer.RunCommand(s.Context(), "rotate-key", "--url", writer.URL, "--key", s.apiKey)
}

// newReuseWorker returns a step that creates links with reuse, or requests earlier ones again under a new idempotency key.
// It never edits them, so each must keep its code.
func (s *scenario) newReuseWorker() func(*rand.Rand) {
	var sentRequests []createRequest
	return func(random *rand.Rand) {
		var create createRequest
		if len(sentRequests) == 0 || random.IntN(3) == 0 {
			create = s.newCreateRequest(2, 0, false)
			create.body = bytes.ReplaceAll(create.body, []byte(`{"url"`), []byte(`{"reuse":true,"url"`))
			sentRequests = append(sentRequests, create)
		} else {
			create = pickRandom(random, sentRequests)
			create.idempotencyKey, create.isReuse = s.generateName(), true
		}
		s.createWithRetry(s.writers, create)
	}
}

// rotateUnderTraffic rotates the key rotationCount times. restartWriter kills and starts a writer, which interrupts every second rotation.
func (s *scenario) rotateUnderTraffic(writers []*fleet.Process, restartWriter func(*fleet.Process)) {
	stopMixed, stopReuse := s.startMixedTraffic(), s.startLoops(125*time.Millisecond, s.newReuseWorker())
	var creates []createRequest
	var codes []string
	for i := range rotationCount {
		creates = append(creates, s.newCreateRequest(70, 0, false))
		codes = append(codes, s.createWithRetry(s.writers, creates[i])[0])
		s.injectFault("rotate the key", func() {
			writer := pickRandom(s.random, writers)
			if i%2 == 1 {
				if status, body := s.callAPI(writer.URL, http.MethodPost, "/keyring/rotate", "", nil); status != http.StatusAccepted {
					s.Fatalf("the rotation returned %d, expected 202: %s", status, body)
				}
				time.Sleep(time.Duration(s.random.Int64N(int64(2 * time.Second))))
				restartWriter(writer)
			}
			s.requireNoError(s.rotateKey(writer))
		})
		s.waitForCreates(10)
		// These codes are new to every cache, and the edges may not have read their generation yet.
		s.requestRedirects(s.edges, s.createLinks(4))
		s.requestRedirects(s.edges, codes)
		for _, create := range creates {
			s.createWithRetry(s.writers, create)
		}
	}
	runInParallel(stopMixed, stopReuse)
	otherWorkspace := &scenario{T: s.T, http: s.http, apiKey: s.apiKey, writers: s.writers, workspace: s.workspace + "-other"}
	for _, code := range codes {
		s.updateOrDeleteLink(s.writers, code, "")
		otherWorkspace.requireAPIStatus(http.StatusConflict, http.MethodPost, "/links", fmt.Sprintf(`{"url":%q,"alias":%q}`, buildTarget("other"), code))
	}
	s.auditLinks()
}

func runServeRotation(s *scenario) {
	s.rotateUnderTraffic([]*fleet.Process{s.useServe()}, func(p *fleet.Process) {
		s.recordFault(history.Fault{Name: "kill serve", AllowedStatuses: []int{history.StatusNoResponse}}, func() {
			s.killProcesses(p)
			s.ensureRunning(p)
		})
	})
}

func runFleetRotation(s *scenario) {
	shared := s.useFleet()
	s.startForTest(shared.targetWriters...)
	s.writers = listURLs(shared.targetWriters...)
	firstGeneration := s.linkStore.Keyring().Snapshot().ActiveGeneration()
	s.rotateUnderTraffic(shared.targetWriters, func(p *fleet.Process) {
		s.injectFault("kill "+p.Name, func() {
			s.killProcesses(p)
			s.ensureRunning(p)
		})
	})
	s.auditClicks(history.ClickCount{})
	snapshot, err := s.linkStore.Keyring().ReloadSnapshot(s.Context())
	if s.requireNoError(err); snapshot.ActiveGeneration() < firstGeneration+rotationCount {
		s.Errorf("generation %d is active, expected at least %d", snapshot.ActiveGeneration(), firstGeneration+rotationCount)
	}
}
