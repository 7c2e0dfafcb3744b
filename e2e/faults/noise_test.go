//go:build faults

package faults

import (
	"bufio"
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"maps"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/valyala/fasthttp"

	"github.com/shortfleet/shortfleet/pkg/api"
)

const (
	// noiseConfigVariable holds a noiseConfig as JSON. If it is set, the test binary generates noise and runs no test.
	noiseConfigVariable = "FAULTS_NOISE_CONFIG"
	mobileUserAgent     = "Mozilla/5.0 (Linux; Android 14; SM-S911B) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/126.0.0.0 Mobile Safari/537.36"
	largeLinksTag       = "large"
	// noiseRetryDelay keeps a worker from spinning on a connection that fails.
	noiseRetryDelay = 50 * time.Millisecond
)

var codeFieldPattern = regexp.MustCompile(`"code":"(\w+)"`)

// noiseConfig describes the noisy workspace. Writers and Edges are the HOST:PORT of the scenario's own processes.
type noiseConfig struct {
	Writers, Edges []string
	// RateLimitedKey has a links_per_second, and Key has none.
	Key, RateLimitedKey string
	VisitedCode         string
	GatedCodes          []string
}

// noiseCounts counts responses by kind of noise and status. Status 0 counts the connections that read no response by design.
type noiseCounts map[string]map[int]int

// noiseGenerator writes requests as raw bytes and parses little, so that it needs far less CPU than the servers that it loads.
type noiseGenerator struct {
	noiseConfig
	mu     sync.Mutex
	counts noiseCounts
}

// runNoiseProcess prints a line once all noise has started. When its standard input closes, or after waitTimeout, it prints its noiseCounts.
func runNoiseProcess(encodedConfig string) {
	g := &noiseGenerator{counts: noiseCounts{}}
	if err := json.Unmarshal([]byte(encodedConfig), &g.noiseConfig); err != nil {
		log.Fatalf("decode %s: %v", noiseConfigVariable, err)
	}
	conns := g.openStalledConnections()
	g.startAPINoise()
	g.startVisitorNoise()
	fmt.Println("started")

	stdinClosed := make(chan struct{})
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin)
		close(stdinClosed)
	}()
	select {
	case <-stdinClosed:
	case <-time.After(waitTimeout):
	}
	for _, conn := range conns {
		_ = conn.Close()
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if err := json.NewEncoder(os.Stdout).Encode(g.counts); err != nil {
		log.Print(err)
	}
}

func formatAPIRequest(key, method, path, extraHeaders, body string) []byte {
	return fmt.Appendf(nil, "%s /api/v1%s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\n%sContent-Length: %d\r\n\r\n%s",
		method, path, key, extraHeaders, len(body), body)
}

func repeatRow(row string, rowCount int) string {
	return `{"links":[` + strings.Repeat(row+",", rowCount-1) + row + "]}"
}

func (g *noiseGenerator) countResponse(kind string, status int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.counts[kind] == nil {
		g.counts[kind] = map[int]int{}
	}
	g.counts[kind][status]++
}

// openStalledConnections returns connections that have sent a request, or a part of one, and never read.
func (g *noiseGenerator) openStalledConnections() (conns []net.Conn) {
	openConnections := func(kind string, addresses []string, connectionCount int, request []byte) {
		for i := range connectionCount {
			conn, err := net.DialTimeout("tcp", addresses[i%len(addresses)], requestTimeout)
			if err != nil {
				log.Fatalf("%s: %v", kind, err)
			}
			conns = append(conns, conn)
			g.countResponse(kind, 0)
			// The write blocks if the server does not read.
			go func() { _, _ = conn.Write(request) }()
		}
	}
	const stalledUploadBytes = 1 << 20
	upload := formatAPIRequest(g.Key, http.MethodPost, "/links/batch", "", strings.Repeat(" ", api.MaxBody))
	openConnections("idle connections", g.Edges, 2000, []byte("GET /"+g.VisitedCode+" HTTP/1.1\r\nHost: localhost\r\n\r\n"))
	openConnections("stalled uploads", g.Writers, 8*len(g.Writers), upload[:stalledUploadBytes])
	openConnections("unread pages", g.Writers, 150, formatAPIRequest(g.Key, http.MethodGet, "/links?limit=1000&tag="+largeLinksTag, "", ""))
	return conns
}

// noiseConnection is the keep-alive connection of one worker.
type noiseConnection struct {
	generator     *noiseGenerator
	kind, address string
	conn          net.Conn
	reader        *bufio.Reader
	response      fasthttp.Response
}

// sendRequests pipelines requestCount requests, and returns the body of the last response, or nil if the connection fails.
func (c *noiseConnection) sendRequests(requests []byte, requestCount int) []byte {
	if c.conn == nil {
		conn, err := net.DialTimeout("tcp", c.address, requestTimeout)
		if err != nil {
			time.Sleep(noiseRetryDelay)
			return nil
		}
		c.conn, c.reader = conn, bufio.NewReader(conn)
	}
	_, err := c.conn.Write(requests)
	for ; requestCount > 0 && err == nil; requestCount-- {
		if err = c.response.Read(c.reader); err == nil {
			c.generator.countResponse(c.kind, c.response.StatusCode())
		}
	}
	if err != nil {
		_ = c.conn.Close()
		c.conn = nil
		time.Sleep(noiseRetryDelay)
		return nil
	}
	return c.response.Body()
}

// startWorkers starts workers that each repeat step on one of addresses, with no delay, until the process exits.
func (g *noiseGenerator) startWorkers(kind string, addresses []string, workerCount int, step func(*noiseConnection)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.counts[kind] = map[int]int{}
	for i := range workerCount {
		go func() {
			for c := (&noiseConnection{generator: g, kind: kind, address: addresses[i%len(addresses)]}); ; {
				step(c)
			}
		}()
	}
}

func (g *noiseGenerator) startAPINoise() {
	repeatRequests := func(kind string, workerCount int, requests ...[]byte) {
		pipeline := bytes.Join(requests, nil)
		g.startWorkers(kind, g.Writers, workerCount, func(c *noiseConnection) { c.sendRequests(pipeline, len(requests)) })
	}
	formatRequest := func(method, path, body string) []byte { return formatAPIRequest(g.Key, method, path, "", body) }

	createBatch := formatRequest(http.MethodPost, "/links/batch", string(buildBatchBody(200)))
	g.startWorkers("bulk deletes", g.Writers, 16, func(c *noiseConnection) {
		var deletes [][]byte
		c.kind = "bulk creates"
		if body := c.sendRequests(createBatch, 1); c.response.StatusCode() == http.StatusOK {
			for _, match := range codeFieldPattern.FindAllSubmatch(body, -1) {
				deletes = append(deletes, formatRequest(http.MethodDelete, "/links/"+string(match[1]), ""))
			}
		}
		c.kind = "bulk deletes"
		c.sendRequests(bytes.Join(deletes, nil), len(deletes))
	})
	repeatRequests("gated creates", 70, formatRequest(http.MethodPost, "/links", `{"url":"https://example.com/","password":"noise"}`))
	g.startWorkers("no-op overrides", g.Writers, 4, func(c *noiseConnection) {
		c.sendRequests(formatRequest(http.MethodPut, "/tags/"+rand.Text(), "{}"), 1)
	})
	g.startWorkers("churning overrides", g.Writers, 4, func(c *noiseConnection) {
		path := "/tags/" + rand.Text()
		c.sendRequests(slices.Concat(formatRequest(http.MethodPut, path, `{"disabled":true}`), formatRequest(http.MethodDelete, path, "")), 2)
	})
	for kind, body := range map[string]string{"invalid batches": repeatRow("{}", 1000), "rate-limited batches": string(buildBatchBody(1000))} {
		g.startWorkers(kind, g.Writers, 2, func(c *noiseConnection) {
			c.sendRequests(formatAPIRequest(g.RateLimitedKey, http.MethodPost, "/links/batch", "Idempotency-Key: "+rand.Text()+"\r\n", body), 1)
		})
	}
	repeatRequests("slash-heavy targets", 2,
		formatAPIRequest(g.RateLimitedKey, http.MethodPost, "/links/batch", "", repeatRow(`{"url":"https://Example.com`+strings.Repeat("/", 30_000)+`"}`, 10)))
	repeatRequests("large statistics", 4,
		formatRequest(http.MethodGet, "/stats?tz=America/New_York&from="+time.Now().AddDate(-10, 0, 0).Format(time.DateOnly), ""),
		formatRequest(http.MethodGet, "/stats?interval=hour&from="+time.Now().AddDate(0, 0, -400).Format(time.DateOnly), ""))
}

func (g *noiseGenerator) startVisitorNoise() {
	// The visits are paced, because an unpaced pipeline would measure the capacity of an edge and not its fairness.
	const visitsPerPipeline, pipelineInterval = 50, 10 * time.Millisecond
	visitPrefix, tick := "GET /"+g.VisitedCode+" HTTP/1.1\r\nHost: localhost\r\nUser-Agent: "+mobileUserAgent+" Instagram 339.0 ", time.Tick(pipelineInterval)
	g.startWorkers("distinct user agents", g.Edges, len(g.Edges), func(c *noiseConnection) {
		var requests []byte
		for range visitsPerPipeline {
			requests = append(strconv.AppendUint(append(requests, visitPrefix...), mathrand.Uint64(), 10), "\r\n\r\n"...)
		}
		<-tick
		c.sendRequests(requests, visitsPerPipeline)
	})
	g.startWorkers("wrong passwords", g.Edges, 32, func(c *noiseConnection) {
		const form = "password=wrong"
		c.sendRequests(fmt.Appendf(nil, "POST /%s HTTP/1.1\r\nHost: localhost\r\nX-Forwarded-For: 198.51.100.%d\r\n"+
			"Content-Type: application/x-www-form-urlencoded\r\nContent-Length: %d\r\n\r\n%s",
			g.GatedCodes[mathrand.IntN(len(g.GatedCodes))], mathrand.IntN(256), len(form), form), 1)
	})
}

// addCounts adds other to c.
func (c noiseCounts) addCounts(other noiseCounts) {
	for kind, countByStatus := range other {
		if c[kind] == nil {
			c[kind] = map[int]int{}
		}
		for status, count := range countByStatus {
			c[kind][status] += count
		}
	}
}

// assertNoiseReachedServers fails if a kind of noise got no response, or only those of a malformed or unauthorized request.
func (s *scenario) assertNoiseReachedServers(counts noiseCounts) {
	isIneffective := func(status int) bool {
		return slices.Contains([]int{http.StatusBadRequest, http.StatusUnauthorized, http.StatusNotFound, http.StatusUnprocessableEntity}, status)
	}
	for _, kind := range slices.Sorted(maps.Keys(counts)) {
		s.Logf("%s, by status: %v", kind, counts[kind])
		if len(slices.DeleteFunc(slices.Collect(maps.Keys(counts[kind])), isIneffective)) == 0 {
			s.Errorf("the noise of %s had no effect", kind)
		}
	}
}
