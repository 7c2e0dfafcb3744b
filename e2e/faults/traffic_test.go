//go:build faults

package faults

import (
	"bufio"
	"bytes"
	"context"
	"math/rand/v2"
	"net"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
)

// startLoops calls each step repeatedly in its own goroutine, at most once per period, until stop is called or the scenario ends.
func (s *scenario) startLoops(period time.Duration, steps ...func(*rand.Rand)) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var group sync.WaitGroup
	for _, step := range steps {
		random := rand.New(rand.NewPCG(s.random.Uint64(), s.random.Uint64()))
		group.Go(func() {
			for tick := time.Tick(period); ctx.Err() == nil; <-tick {
				step(random)
			}
		})
	}
	stop = func() {
		cancel()
		group.Wait()
	}
	s.Cleanup(stop)
	return stop
}

// startMixedTraffic starts two workers that create, edit and delete links, and two that request their redirects.
func (s *scenario) startMixedTraffic() (stop func()) {
	stopWriters := s.startLoops(125*time.Millisecond, s.newWriteWorker(), s.newWriteWorker())
	stopReaders := s.startLoops(20*time.Millisecond, s.requestRandomRedirect, s.requestRandomRedirect)
	s.waitForCreates(5)
	return func() {
		stopWriters()
		// Keep reading beyond MaxStaleness, so that the last writes are checked too.
		time.Sleep(s.history.MaxStaleness + 200*time.Millisecond)
		stopReaders()
	}
}

// newWriteWorker returns a step that changes only the links that it created, so the writes to each link are totally ordered.
func (s *scenario) newWriteWorker() func(*rand.Rand) {
	var existingCodes []string
	var sentRequests []createRequest
	return func(random *rand.Rand) {
		var changedCodes []string
		switch percentile := random.IntN(100); {
		case percentile < 45 || len(existingCodes) == 0:
			create := s.newCreateRequest(pickRandom(random, []int{1, 1, 4}), 0, percentile < 12)
			changedCodes = s.createWithRetry(s.writers, create)
			existingCodes, sentRequests = append(existingCodes, changedCodes...), append(sentRequests, create)
		case percentile < 55:
			s.createWithRetry(s.writers, pickRandom(random, sentRequests))
		default:
			code := pickRandom(random, existingCodes[max(0, len(existingCodes)-8):])
			if changedCodes = []string{code}; percentile < 90 {
				s.editLink(s.writers, code)
			} else {
				s.updateOrDeleteLink(s.writers, code, "")
				existingCodes = slices.DeleteFunc(existingCodes, func(other string) bool { return other == code })
			}
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		s.activeCodes = append(s.activeCodes, changedCodes...)
	}
}

// requestRandomRedirect prefers recently created or changed links, because their cache entries are the most likely to be stale.
func (s *scenario) requestRandomRedirect(random *rand.Rand) {
	s.mu.Lock()
	codes := s.activeCodes
	s.mu.Unlock()
	if len(codes) > 0 && len(s.edges) > 0 {
		recentCount := pickRandom(random, []int{4, 30, 30, len(codes)})
		s.requestRedirect(pickRandom(random, s.edges), pickRandom(random, codes[max(0, len(codes)-recentCount):]))
	}
}

// startClickTraffic sustains clicksPerSecond with pipelined requests, and catches up after a delay. Without pipelining,
// two cores cannot generate 10,000 clicks per second while also running a fleet.
func (s *scenario) startClickTraffic(edge string, clicksPerSecond int, codes []string) (stop func()) {
	conn, err := net.Dial("tcp", strings.TrimPrefix(edge, "http://"))
	s.requireNoError(err)
	s.Cleanup(func() { _ = conn.Close() })
	reader, startTime, sentCount := bufio.NewReaderSize(conn, 64<<10), time.Now(), 0
	var response fasthttp.Response
	return s.startLoops(20*time.Millisecond, func(random *rand.Rand) {
		code, count := pickRandom(random, codes), min(int(time.Since(startTime).Seconds()*float64(clicksPerSecond))-sentCount, 1000)
		sentCount += count
		start := s.history.Now()
		_ = conn.SetDeadline(time.Now().Add(requestTimeout))
		_, err := conn.Write(bytes.Repeat([]byte("GET /"+code+" HTTP/1.1\r\nHost: localhost\r\n\r\n"), count))
		requestCounts := map[history.Read]int{}
		for range count {
			read := history.Read{Edge: edge, Code: code}
			if err == nil {
				// The timeout is for each response: nginx forwards pipelined requests one at a time.
				_ = conn.SetReadDeadline(time.Now().Add(requestTimeout))
				err = response.Read(reader)
			}
			if err == nil {
				read.Status, read.Target = response.StatusCode(), string(response.Header.Peek("Location"))
			}
			requestCounts[read]++
		}
		for read, count := range requestCounts {
			read.Interval, read.RequestCount = s.history.Since(start), count
			s.recordRead(read)
		}
	})
}
