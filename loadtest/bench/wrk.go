package bench

import (
	_ "embed"
	"fmt"
	"os/exec"
	"strconv"
	"strings"
	"time"
)

//go:embed wrk.lua
var wrkScript string

// loadResult is the result of one load test.
type loadResult struct {
	requestCount, errorResponseCount int64
	// rate is in requests per second, and cpuMicros is the server's CPU time per request.
	rate, cpuMicros float64
	// cpuMicrosByKind is set by measureWithCPU, which makes cpuMicros its sum.
	cpuMicrosByKind map[string]float64
	figures         map[figure]float64
}

// figure identifies a value that only some benchmarks measure.
type figure int

const (
	createSeconds figure = iota
	clickSeconds
	countSeconds
	elapsedRate
	p99BeforeMillis
	p99DuringMillis
	redisLatencyMicros
	cassandraLatencyMicros
)

// workload configures a run of wrk, with one thread and no pipelining. Each request is prefix, a line of linesFile, and suffix.
type workload struct {
	url, linesFile, prefix, suffix string
	// pids are the processes whose CPU time is measured.
	pids                 []int
	connectionCount      int
	allowsErrorResponses bool
}

// newRedirectWorkload returns a workload that requests each path in pathsFile with a browser's headers.
func newRedirectWorkload(url, pathsFile string, pids ...int) workload {
	return workload{
		url: url, linesFile: pathsFile, prefix: "GET /", suffix: " HTTP/1.1\r\nHost: go.example\r\n" + browserHeaders + "\r\n",
		pids: pids, connectionCount: connectionCount,
	}
}

// newPostWorkload returns a workload that posts each of bodies, padded to one Content-Length.
func (r *runner) newPostWorkload(s apiServer, path string, bodies ...string) workload {
	size, next := 0, -1
	for _, body := range bodies {
		size = max(size, len(body))
	}
	prefix := fmt.Sprintf("POST %s HTTP/1.1\r\nHost: go.example\r\nAuthorization: Bearer %s\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n",
		path, s.adminKey, size)
	linesFile := r.writeLinesFile(len(bodies), func() string { next++; return bodies[next] + strings.Repeat(" ", size-len(bodies[next])) })
	return workload{url: s.URL, linesFile: linesFile, prefix: prefix, pids: []int{s.PID()}, connectionCount: connectionCount}
}

// newWrkRun returns a function that runs w for one round.
func (r *runner) newWrkRun(w workload) func() loadResult {
	return func() loadResult {
		initialCPUSeconds := readCPUSeconds(w.pids...)
		out := must(exec.CommandContext(r.ctx, "wrk", "-t1", "-c"+strconv.Itoa(w.connectionCount), fmt.Sprintf("-d%.0fs", r.Round.Seconds()), "--timeout", "20s",
			"-s", r.writeTempFile("wrk.lua", wrkScript), w.url, "--", w.linesFile, r.writeTempFile("prefix", w.prefix), r.writeTempFile("suffix", w.suffix)).CombinedOutput())
		var result loadResult
		var durationMicros, socketErrorCount int64
		_, summary, _ := strings.Cut(string(out), "result ")
		_, err := fmt.Sscan(summary, &result.requestCount, &durationMicros, &result.errorResponseCount, &socketErrorCount)
		if err != nil || result.requestCount == 0 || socketErrorCount > 0 || result.errorResponseCount > 0 && !w.allowsErrorResponses {
			abortf("wrk against %s reported errors:\n%s", w.url, out)
		}
		result.rate = float64(result.requestCount) / float64(durationMicros) * 1e6
		// Deferred work, such as flushing rollups, is part of the server's cost, and must not overlap another server's round.
		result.cpuMicros = (waitUntilIdle(w.pids...) - initialCPUSeconds) / float64(result.requestCount) * 1e6
		return result
	}
}

// waitUntilIdle waits until pids use almost no CPU, and returns their total CPU time.
func waitUntilIdle(pids ...int) float64 {
	if len(pids) == 0 {
		return 0
	}
	return waitUntilCPUBelow(0.08, time.Minute, pids...)
}

// waitUntilCPUBelow waits, at most for timeout, until pids together use less than maxCores, and returns their total CPU time.
func waitUntilCPUBelow(maxCores float64, timeout time.Duration, pids ...int) float64 {
	const samplePeriod = 600 * time.Millisecond
	seconds := readCPUSeconds(pids...)
	for range timeout / samplePeriod {
		time.Sleep(samplePeriod)
		previousSeconds := seconds
		if seconds = readCPUSeconds(pids...); seconds-previousSeconds < maxCores*samplePeriod.Seconds() {
			break
		}
	}
	return seconds
}
