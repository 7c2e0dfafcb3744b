//go:build faults

package faults

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"net/http"
	"path"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const (
	// waitTimeout limits every wait for a condition. It prevents a hang, and is not a guarantee under test.
	waitTimeout       = 2 * time.Minute
	pollInterval      = 100 * time.Millisecond
	requestTimeout    = 15 * time.Second
	fleetMaxStaleness = time.Second
)

var scenarioCount atomic.Int32

// scenario is the state of one run of a scenario, which has its own workspace and history.
type scenario struct {
	*testing.T
	seed      uint64
	random    *rand.Rand
	workspace string
	history   *history.History
	http      *http.Client
	// expectedViolation, if set, is a violation that the history must contain.
	expectedViolation history.ViolationKind

	// The API key and the base URLs for the traffic.
	apiKey         string
	writers, edges []string
	// linkStore is nil unless the scenario uses a fleet.
	linkStore *store.Store
	// eventCursor follows the events in the history.
	eventCursor string

	nameCount atomic.Int64
	mu        sync.Mutex
	// activeCodes lists the codes that readers may request. A code is appended again after each change to it.
	activeCodes []string
}

func newScenario(t *testing.T, seed uint64) *scenario {
	transport := &http.Transport{MaxIdleConnsPerHost: 16}
	s := &scenario{
		T: t, seed: seed, workspace: fmt.Sprint("scenario-", scenarioCount.Add(1)), history: history.New(fleetMaxStaleness),
		random: rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(t.Name()))))),
		http: &http.Client{
			Transport: transport, Timeout: requestTimeout,
			CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		},
	}
	t.Cleanup(func() {
		transport.CloseIdleConnections()
		s.checkHistory()
	})
	return s
}

// useFleet directs the traffic to the shared fleet.
func (s *scenario) useFleet() *fleetHarness {
	shared, err := getSharedHarness()
	s.requireNoError(err)
	s.apiKey, s.writers, s.edges = shared.Key, listURLs(shared.Writers...), listURLs(shared.Redirectors...)
	s.linkStore = harness.OpenFleetStore(s.T, shared.CassandraConfig(), shared.EdgeKey())
	return shared
}

func (s *scenario) checkHistory() {
	result := s.history.Check()
	s.Logf("%s: writes=%d unknown=%d reads=%d allowed_failures=%d faults=%d lost=%d staleness=%v",
		path.Base(s.Name()), result.WriteCount, result.UnacknowledgedCount,
		result.ReadCount, result.AllowedFailureCount, len(s.history.Faults),
		len(result.Violations[history.LostLink]), result.ObservedStaleness.Round(time.Millisecond))
	report := s.Errorf
	if s.expectedViolation != "" {
		if report = s.Logf; result.Violations[s.expectedViolation] == nil {
			s.Errorf("the checker did not report the expected violation: %s", s.expectedViolation)
		}
	}
	for kind, violations := range result.Violations {
		report("%s, %d times; first %s", kind, len(violations), violations[0])
	}
	if s.Failed() {
		file := filepath.Join(outputDirectory, s.workspace+".json")
		s.requireNoError(s.history.Save(file))
		s.Logf("the history is in %s; to repeat it: make test-faults SEEDS=%d ONLY='^%s'", file, s.seed, s.Name())
	}
}

func (s *scenario) requireNoError(err error) {
	s.Helper()
	harness.RequireNoError(s.T, err)
}

func (s *scenario) waitForCondition(description string, condition func() bool) {
	s.Helper()
	harness.WaitUntilWithInterval(s.T, waitTimeout, pollInterval, harness.CheckCondition(description, condition))
}

// sleepWithJitter sleeps for a seeded random time between minDuration and 1.5 times minDuration.
func (s *scenario) sleepWithJitter(minDuration time.Duration) {
	time.Sleep(minDuration + time.Duration(s.random.Int64N(int64(minDuration/2))))
}

func pickRandom[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

// recordFault runs action, and records fault with the interval that action took.
func (s *scenario) recordFault(fault history.Fault, action func()) (interval history.Interval) {
	start := s.history.Now()
	defer s.history.WithLock(func(h *history.History) {
		interval = h.Since(start)
		fault.Interval = interval
		h.Faults = append(h.Faults, fault)
	})
	action()
	return interval
}

// injectFault is recordFault for a fault during which every read must still succeed.
func (s *scenario) injectFault(name string, action func()) history.Interval {
	return s.recordFault(history.Fault{Name: name}, action)
}

// forEachProcess calls action concurrently for each process, and joins the errors.
func forEachProcess(processes []*fleet.Process, action func(*fleet.Process) error) error {
	errs := harness.RunConcurrently(len(processes), func(i int) error { return action(processes[i]) })
	return errors.Join(errs...)
}

func ensureProcessRunning(p *fleet.Process) error {
	if p.PID() != 0 {
		return p.Resume()
	}
	return p.Start(context.Background())
}

// ensureRunning resumes each process that is suspended, and starts each one that has exited.
func (s *scenario) ensureRunning(processes ...*fleet.Process) {
	s.requireNoError(forEachProcess(processes, ensureProcessRunning))
}

// restoreOnCleanup ensures that processes are running after the scenario ends, even if it fails.
func (s *scenario) restoreOnCleanup(processes ...*fleet.Process) {
	s.Cleanup(func() { s.ensureRunning(processes...) })
}

// startForTest starts processes, and kills them when the scenario ends.
func (s *scenario) startForTest(processes ...*fleet.Process) {
	s.Cleanup(func() { s.killProcesses(processes...) })
	s.ensureRunning(processes...)
}

func (s *scenario) killProcesses(processes ...*fleet.Process) {
	s.requireNoError(forEachProcess(processes, (*fleet.Process).Kill))
}

// measureLatency returns the median and maximum latency of the reads that overlap interval.
func (s *scenario) measureLatency(interval history.Interval) (median, maxLatency time.Duration) {
	var latencies []time.Duration
	s.history.WithLock(func(h *history.History) {
		for _, read := range h.Reads {
			if read.Overlaps(interval) {
				latencies = append(latencies, read.End-read.Start)
			}
		}
	})
	if len(latencies) == 0 {
		s.Fatalf("no read overlaps the interval %+v", interval)
	}
	slices.Sort(latencies)
	return latencies[len(latencies)/2], latencies[len(latencies)-1]
}

// countWrites returns the number of write attempts for which matches returns true.
func (s *scenario) countWrites(matches func(history.Write) bool) (count int) {
	s.history.WithLock(func(h *history.History) {
		for _, w := range h.Writes {
			if matches(w) {
				count++
			}
		}
	})
	return count
}

// waitForCreates waits until count link creates that start after this call are acknowledged.
func (s *scenario) waitForCreates(count int) {
	s.Helper()
	now := s.history.Now()
	s.waitForCondition("more creates are acknowledged", func() bool {
		return s.countWrites(func(w history.Write) bool { return w.IsAcknowledged && w.RequestID != "" && w.Start > now }) >= count
	})
}
