//go:build faults

package faults

import (
	"bufio"
	"bytes"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/platform/httpserver"
)

func runOverload(s *scenario) {
	const memoryLimitMiB = 1024
	p := s.useServe(fmt.Sprint("SHORTFLEET_MEMORY=", memoryLimitMiB))
	stop := s.startMixedTraffic()
	s.injectFault("three times the load", func() { s.sendExcessBatches(p) })
	s.injectFault("idle and slow connections", func() { s.holdIdleConnections(p) })
	s.injectFault("oversized requests", func() { s.sendOversizedRequests(p) })
	s.waitForCreates(5)
	stop()
	s.auditLinks()
	s.assertPeakMemory(p, memoryLimitMiB)
}

// assertPeakMemory checks the largest resident set size that p has had.
func (s *scenario) assertPeakMemory(p *fleet.Process, limitMiB int) {
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", p.PID()))
	s.requireNoError(err)
	_, line, _ := strings.Cut(string(status), "VmHWM:")
	var peakKiB int
	_, err = fmt.Sscan(line, &peakKiB)
	s.requireNoError(err)
	if s.Logf("peak memory=%d MiB", peakKiB>>10); peakKiB > limitMiB<<10 {
		s.Errorf("peak memory exceeded --memory %d", limitMiB)
	}
}

func buildBatchBody(itemCount int) []byte {
	const item = `{"url":"https://example.com/flood"}`
	return []byte(`{"links":[` + strings.Repeat(item+",", itemCount-1) + item + "]}")
}

// sendExcessBatches measures the server's throughput of maximum-size batches, and then sends three times that rate.
// The batches use another workspace, so that auditLinks does not list their million links.
func (s *scenario) sendExcessBatches(p *fleet.Process) {
	const maxRounds, roundDuration = 4, 4 * time.Second
	bulk, body := &scenario{workspace: "flood", apiKey: s.apiKey, http: &http.Client{Timeout: waitTimeout}}, buildBatchBody(api.MaxBatch)
	defer bulk.http.CloseIdleConnections()
	var served, shed atomic.Int64
	sendBatch := func() {
		switch status, _ := bulk.callAPI(p.URL, http.MethodPost, "/links/batch", "", body); status {
		case http.StatusOK:
			served.Add(1)
		case http.StatusServiceUnavailable, http.StatusTooManyRequests:
			shed.Add(1)
		default:
			s.Errorf("a batch returned status %d, expected 200, 429 or 503", status)
		}
	}

	startTime := time.Now()
	for range 3 {
		runInParallel(sendBatch, sendBatch, sendBatch, sendBatch)
	}
	// On a busy machine the measured throughput can be too low. A round that sheds nothing provides the measurement for the next.
	for range maxRounds {
		batchDuration := time.Since(startTime) / time.Duration(max(1, served.Swap(0)))
		var group sync.WaitGroup
		shed.Store(0)
		startTime = time.Now()
		for due := time.Duration(0); due < roundDuration; due += batchDuration / 3 {
			time.Sleep(time.Until(startTime.Add(due)))
			group.Go(sendBatch)
		}
		group.Wait()
		s.Logf("capacity=%.0f links/s; at three times that: served=%d shed=%d", api.MaxBatch/batchDuration.Seconds(), served.Load(), shed.Load())
		if shed.Load() > 0 && served.Load() > 0 {
			return
		}
	}
	s.Error("no round had some batches served and the rest shed")
}

func (s *scenario) dialAndSend(p *fleet.Process, text string) net.Conn {
	conn, err := net.DialTimeout("tcp", p.Address, requestTimeout)
	s.requireNoError(err)
	s.Cleanup(func() { _ = conn.Close() })
	s.requireNoError(conn.SetDeadline(time.Now().Add(waitTimeout)))
	_, err = conn.Write([]byte(text))
	s.requireNoError(err)
	return conn
}

// holdIdleConnections opens 10,000 connections while the traffic continues. Each is idle, or stalls
// in its headers or body. The server evicts those that exceed its share of --memory.
func (s *scenario) holdIdleConnections(p *fleet.Process) {
	const connectionCount = 10_000
	requestPrefixes := []string{
		"", "GET /slow HTTP/1.1\r\nHost: localhost\r\nUser-Agent: ", "GET /healthy HTTP/1.1\r\nHost: localhost\r\n\r\n",
		"POST /api/v1/links HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1000\r\n\r\n{",
	}
	conns := make([]net.Conn, connectionCount)
	for i := range conns {
		conns[i] = s.dialAndSend(p, pickRandom(s.random, requestPrefixes))
	}
	// Connections are accepted in order, so a response on one more shows that the server has accepted them all.
	response, err := http.ReadResponse(bufio.NewReader(s.dialAndSend(p, "GET /healthy HTTP/1.1\r\nHost: localhost\r\n\r\n")), nil)
	s.requireNoError(err)
	s.requireNoError(response.Body.Close())
	start := s.history.Now()
	s.waitForCreates(10)
	median, maxLatency := s.measureLatency(s.history.Since(start))
	s.Logf("after %d idle connections: open_fds=%d median=%v max=%v", connectionCount, s.readMetric(p, "process_open_fds"), median, maxLatency)
	for _, conn := range conns {
		s.requireNoError(conn.Close())
	}
	s.waitForCondition("the server has closed the connections", func() bool { return s.readMetric(p, "process_open_fds") < connectionCount/10 })
}

func (s *scenario) sendOversizedRequests(p *fleet.Process) {
	for name, body := range map[string][]byte{"a body": bytes.Repeat([]byte(" "), api.MaxBody+1), "a batch": buildBatchBody(api.MaxBatch + 1)} {
		if status, _ := s.callAPI(p.URL, http.MethodPost, "/links/batch", "", body); status != http.StatusRequestEntityTooLarge {
			s.Errorf("%s over its limit returned status %d, expected 413", name, status)
		}
	}
	post := "POST /api/v1/links/batch HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer " + s.apiKey + "\r\n"
	for text, expected := range map[string]int{
		post + "Cookie: " + strings.Repeat("a", httpserver.MaxHeaderBytes) + "\r\n\r\n": http.StatusRequestHeaderFieldsTooLarge,
		// A chunked body without a final chunk.
		post + "Transfer-Encoding: chunked\r\n\r\n" + strings.Repeat("100000\r\n"+strings.Repeat(" ", 1<<20)+"\r\n",
			api.MaxBody>>20+1): http.StatusRequestEntityTooLarge,
	} {
		status := history.StatusNoResponse
		if response, err := http.ReadResponse(bufio.NewReader(s.dialAndSend(p, text)), nil); err == nil {
			status = response.StatusCode
			_ = response.Body.Close()
		}
		if status != expected {
			s.Errorf("a request of %d bytes returned status %d, expected %d", len(text), status, expected)
		}
	}
}
