//go:build faults

package faults

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/api"
)

const (
	// Quiet and noisy phases alternate, so that a drift in the machine's speed affects both.
	noiseRoundCount    = 3
	quietPhaseDuration = 5 * time.Second
	noisyPhaseDuration = 10 * time.Second
	// noiseDrainDuration lets the servers finish the noisy requests before a quiet phase.
	noiseDrainDuration = 3 * time.Second
	minLatencySamples  = 2000
	maxClickDelay      = 5 * time.Second
	gatePassword       = "correct"
)

func runServeNoisyNeighbor(s *scenario) { s.runNoisyNeighbor(s.useServe()) }

func runFleetNoisyNeighbor(s *scenario) {
	shared := s.useFleet()
	s.runNoisyNeighbor(slices.DeleteFunc(shared.Processes(), func(p *fleet.Process) bool { return p.PID() == 0 })...)
}

// runNoisyNeighbor checks that the scenario's workspace is unaffected by another one's load.
func (s *scenario) runNoisyNeighbor(processes ...*fleet.Process) {
	pids := map[*fleet.Process]int{}
	for _, p := range processes {
		pids[p] = p.PID()
	}
	admin := s.newCaller(s.workspace, s.apiKey)
	config := s.prepareNoisyWorkspace(admin)
	s.apiKey = admin.createKey(s.workspace, 0).Key
	codes := s.createLinks(3)
	measuredCode, gatedCode, clickedCode := codes[0], codes[1], codes[2]
	s.expectStatus(http.StatusOK, s.writers[0], http.MethodPatch, "/links/"+gatedCode, fmt.Sprintf(`{"password":%q}`, gatePassword), nil)
	time.Sleep(s.history.MaxStaleness)

	var clickDelays []time.Duration
	stopMixed := s.startMixedTraffic()
	stopChecks := s.startLoops(500*time.Millisecond,
		func(random *rand.Rand) { s.readOwnLinks(pickRandom(random, s.writers), measuredCode) },
		func(random *rand.Rand) { s.visitGate(pickRandom(random, s.edges), gatedCode) },
		func(random *rand.Rand) { admin.blockHostAndRevokeKey(pickRandom(random, s.writers)) },
		func(random *rand.Rand) {
			clickDelays = append(clickDelays, s.measureClickDelay(random, clickedCode, len(clickDelays)+1))
		},
	)
	var quietLatencies, noisyLatencies []time.Duration
	counts := noiseCounts{}
	for range noiseRoundCount {
		quietLatencies = append(quietLatencies, s.sampleRedirectLatencies(measuredCode, quietPhaseDuration)...)
		s.injectFault("noisy neighbor", func() {
			stopNoise := s.startNoise(config)
			noisyLatencies = append(noisyLatencies, s.sampleRedirectLatencies(measuredCode, noisyPhaseDuration)...)
			counts.addCounts(stopNoise())
		})
		time.Sleep(noiseDrainDuration)
	}
	runInParallel(stopChecks, stopMixed)

	s.assertNoiseReachedServers(counts)
	s.assertLatencyAtMostDoubles(quietLatencies, noisyLatencies)
	if s.Logf("the slowest of %d clicks appeared after %v", len(clickDelays), slices.Max(clickDelays)); slices.Max(clickDelays) > maxClickDelay {
		s.Errorf("a click took more than %v to appear", maxClickDelay)
	}
	// The mixed traffic retries a write, but the history has every attempt.
	if failedCount := s.countWrites(func(w history.Write) bool { return !w.IsAcknowledged }); failedCount > 0 {
		s.Errorf("%d creates, edits or deletes failed, expected none", failedCount)
	}
	for p, pid := range pids {
		if p.PID() != pid {
			s.Errorf("%s has exited; see %s", p.Name, p.Log)
		}
	}
	s.auditLinks()
}

// newCaller returns a scenario that can only call the API, with another workspace or key.
func (s *scenario) newCaller(workspace, apiKey string) *scenario {
	return &scenario{T: s.T, workspace: workspace, apiKey: apiKey, http: s.http, writers: s.writers}
}

// expectStatus sends one attempt, and reports whether it got expectedStatus. It decodes the body into result, unless that is nil.
func (s *scenario) expectStatus(expectedStatus int, writer, method, path, body string, result any) bool {
	status, responseBody := s.callAPI(writer, method, path, "", []byte(body))
	if status != expectedStatus {
		s.Errorf("%s %s returned status %d, expected %d: %.200s", method, path, status, expectedStatus, responseBody)
		return false
	}
	if result != nil {
		if err := json.Unmarshal(responseBody, result); err != nil {
			s.Errorf("%s %s: %v", method, path, err)
			return false
		}
	}
	return true
}

func (s *scenario) createKey(workspace string, linksPerSecond int) (key api.Key) {
	body := fmt.Sprintf(`{"workspace":%q,"scopes":["create","read","write"],"links_per_second":%d}`, workspace, linksPerSecond)
	if !s.expectStatus(http.StatusCreated, s.writers[0], http.MethodPost, "/keys", body, &key) {
		s.FailNow()
	}
	return key
}

// prepareNoisyWorkspace creates the keys and the links that the noise uses.
func (s *scenario) prepareNoisyWorkspace(admin *scenario) noiseConfig {
	workspace := s.workspace + "-noisy"
	config := noiseConfig{Key: admin.createKey(workspace, 0).Key, RateLimitedKey: admin.createKey(workspace, 10).Key}
	for _, writer := range s.writers {
		config.Writers = append(config.Writers, strings.TrimPrefix(writer, "http://"))
	}
	for _, edge := range s.edges {
		config.Edges = append(config.Edges, strings.TrimPrefix(edge, "http://"))
	}
	createLinks := func(row string, rowCount int) (codes []string) {
		var batch api.Results
		if !s.newCaller(workspace, config.Key).expectStatus(http.StatusOK, s.writers[0], http.MethodPost, "/links/batch", repeatRow(row, rowCount), &batch) {
			s.FailNow()
		}
		for _, result := range batch.Results {
			if result.Link == nil {
				s.Fatalf("a row returned status %d, expected 201: %v", result.Status, result.Error)
			}
			codes = append(codes, result.Link.Code)
		}
		return codes
	}
	for range 4 {
		createLinks(fmt.Sprintf(`{"url":%q,"tags":[%q]}`, buildTarget(strings.Repeat("a", 8000)), largeLinksTag), 250)
	}
	config.VisitedCode = createLinks(`{"url":"https://example.com/"}`, 1)[0]
	config.GatedCodes = createLinks(`{"url":"https://example.com/","password":"noise"}`, 100)
	return config
}

// startNoise runs the noise in another process at the lowest CPU priority, so that generating it does not delay the measuring client.
func (s *scenario) startNoise(config noiseConfig) (stop func() noiseCounts) {
	encodedConfig, err := json.Marshal(config)
	s.requireNoError(err)
	executable, err := os.Executable()
	s.requireNoError(err)
	command := exec.CommandContext(s.Context(), "nice", "-n", "19", executable)
	command.Env, command.Stderr = []string{noiseConfigVariable + "=" + string(encodedConfig), "GOMAXPROCS=1"}, os.Stderr
	stdin, err := command.StdinPipe()
	s.requireNoError(err)
	stdout, err := command.StdoutPipe()
	s.requireNoError(err)
	s.requireNoError(command.Start())
	reader := bufio.NewReader(stdout)
	_, err = reader.ReadString('\n')
	s.requireNoError(err)
	return func() (counts noiseCounts) {
		s.requireNoError(stdin.Close())
		s.requireNoError(json.NewDecoder(reader).Decode(&counts))
		s.requireNoError(command.Wait())
		return counts
	}
}

func (s *scenario) readOwnLinks(writer, code string) {
	for _, path := range []string{"/links", "/links/" + code, "/stats"} {
		s.expectStatus(http.StatusOK, writer, http.MethodGet, path, "", nil)
	}
}

func (s *scenario) visitGate(edge, code string) {
	response, err := s.http.PostForm(edge+"/"+code, url.Values{"password": {gatePassword}})
	if err != nil {
		s.Errorf("submit the correct password: %v", err)
		return
	}
	defer response.Body.Close()
	if _, _ = io.Copy(io.Discard, response.Body); response.StatusCode != http.StatusSeeOther {
		s.Errorf("the correct password returned status %d, expected 303", response.StatusCode)
	}
}

func (s *scenario) blockHostAndRevokeKey(writer string) {
	s.expectStatus(http.StatusCreated, writer, http.MethodPost, "/blocks", fmt.Sprintf(`{"host":"%s.example"}`, s.generateName()), nil)
	var key api.Key
	if s.expectStatus(http.StatusCreated, writer, http.MethodPost, "/keys", `{"scopes":["read"]}`, &key) {
		s.expectStatus(http.StatusNoContent, writer, http.MethodDelete, "/keys/"+key.ID, "", nil)
	}
}

// measureClickDelay clicks code, and returns how long its statistics take to reach expectedClicks, or a duration over maxClickDelay.
func (s *scenario) measureClickDelay(random *rand.Rand, code string, expectedClicks int) time.Duration {
	s.requestRedirect(pickRandom(random, s.edges), code)
	startTime := time.Now()
	for ; time.Since(startTime) < 2*maxClickDelay; time.Sleep(pollInterval) {
		var stats api.Stats
		s.expectStatus(http.StatusOK, pickRandom(random, s.writers), http.MethodGet, "/links/"+code+"/stats", "", &stats)
		if int(stats.Clicks+stats.BotClicks) >= expectedClicks {
			break
		}
	}
	return time.Since(startTime)
}

// sampleRedirectLatencies requests code from each edge in turn. The history checks the responses.
func (s *scenario) sampleRedirectLatencies(code string, duration time.Duration) (latencies []time.Duration) {
	deadline := time.Now().Add(duration)
	for tick := time.Tick(2 * time.Millisecond); time.Now().Before(deadline); <-tick {
		startTime := time.Now()
		s.requestRedirect(s.edges[len(latencies)%len(s.edges)], code)
		latencies = append(latencies, time.Since(startTime))
	}
	return latencies
}

func (s *scenario) assertLatencyAtMostDoubles(quietLatencies, noisyLatencies []time.Duration) {
	computeP99 := func(phase string, latencies []time.Duration) time.Duration {
		slices.Sort(latencies)
		p99 := latencies[len(latencies)*99/100]
		s.Logf("%s redirects: samples=%d median=%v p99=%v max=%v", phase, len(latencies), latencies[len(latencies)/2], p99, slices.Max(latencies))
		if len(latencies) < minLatencySamples {
			s.Errorf("the %s phases have %d samples, expected at least %d", phase, len(latencies), minLatencySamples)
		}
		return p99
	}
	if quietP99, noisyP99 := computeP99("quiet", quietLatencies), computeP99("noisy", noisyLatencies); noisyP99 > 2*quietP99 {
		s.Errorf("the redirect p99 is %v with noise, over twice the %v without", noisyP99, quietP99)
	}
}
