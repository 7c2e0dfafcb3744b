package bench

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// benchmarkRedirects compares serve, which counts every click, with nginx and the Textbook server.
func (r *runner) benchmarkRedirects() {
	s := r.startServe()
	time.Sleep(2 * time.Second)
	r.recordWithMaximum("`serve`, memory when idle", readResidentMB(s.PID()), 60, " MB", "")
	codes, _ := r.createLinks(s, nil, popularLinkCount)
	r.verifyRedirects(s.URL, codes)
	nginx, paths := r.startNginx(codes), r.writePowerLawPaths(codes)
	textbookURL, textbookPIDs := r.startTextbookServer(codes)

	results := r.measureAlternately(r.withCPUProfile("redirects", s.Process, r.newWrkRun(newRedirectWorkload(s.URL, paths, s.PID()))),
		r.newWrkRun(newRedirectWorkload(nginx.URL, paths, nginx.PID())), r.newWrkRun(newRedirectWorkload(textbookURL, paths, textbookPIDs...)))
	r.verifyRedirects(s.URL, codes)
	r.waitForClickCount(s, r.verifyRedirectCount(s.Process, results[0].requestCount+2*popularLinkCount))
	r.recordRatio("`serve`, power-law redirects, all clicks counted", results[0].rate, results[1].rate, 0.85, "nginx")
	r.recordValue("The same, beside the textbook design", "%s × (%s/s)", formatNumber(results[0].rate/results[2].rate), formatNumber(results[2].rate))
	r.recordValue("The same, CPU for each", "%.1f µs; nginx %.1f µs, textbook %.1f µs", results[0].cpuMicros, results[1].cpuMicros, results[2].cpuMicros)

	measureWithoutKeepAlive := func(url string, pid int) loadResult {
		w := newRedirectWorkload(url, paths, pid)
		w.suffix = strings.TrimSuffix(w.suffix, "\r\n") + "Connection: close\r\n\r\n"
		return r.newWrkRun(w)()
	}
	r.recordValue("A new connection for each click", "%s/s; nginx %s/s",
		formatNumber(measureWithoutKeepAlive(s.URL, s.PID()).rate), formatNumber(measureWithoutKeepAlive(nginx.URL, nginx.PID()).rate))
	tlsResult := r.measureTLSHandshakes(s, codes[:10_000])
	r.recordValue("The same with TLS", "%s/s, %.0f µs of CPU each", formatNumber(tlsResult.rate), tlsResult.cpuMicros)
}

// measureTLSHandshakes enables TLS, and requests each link over a new connection. It uses Go's client, which offers
// the same key exchange as browsers, whereas that of wrk depends on the machine's OpenSSL configuration.
func (r *runner) measureTLSHandshakes(s apiServer, codes []string) loadResult {
	cert, key, err := fleet.GenerateCertificate("go.example", "bench")
	panicOnError(err)
	pemPath := r.writeTempFile("pair.pem", cert+key)
	s.Args = append(s.Args, "--tls-cert", pemPath, "--tls-key", pemPath)
	r.restartProcess(s.Process)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(cert))
	client := &http.Transport{DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots, ServerName: "go.example"}}
	return r.runConcurrently(len(codes), connectionCount, func(i int) error {
		response, err := client.RoundTrip(must(http.NewRequestWithContext(r.ctx, http.MethodGet, strings.Replace(s.URL, "http:", "https:", 1)+"/"+codes[i], nil)))
		if err != nil {
			return err
		}
		return errors.Join(response.Body.Close(), verifyLocation(codes[i], response.Header.Get("Location"), i))
	}, s.PID())
}

// benchmarkGuards measures how much blocks and code enumeration slow the redirects of unaffected links.
func (r *runner) benchmarkGuards() {
	var hosts strings.Builder
	for n := range 1_000_000 {
		fmt.Fprintf(&hosts, "host-%d.blocked.example\n", n)
	}
	baseline, withBlocks := r.startServe(), r.startServe("--blocklist", r.writeTempFile("hosts", hosts.String()))
	r.runConcurrently(1000, 8, func(n int) error {
		return sendRequest("POST", withBlocks.URL+"/api/v1/blocks", withBlocks.adminKey, fmt.Sprintf(`{"host":"host-%d.banned.example"}`, n), 201, nil)
	})
	var measureFuncs []func() loadResult
	var codes []string
	for _, s := range []apiServer{baseline, withBlocks} {
		codes, _ = r.createLinks(s, nil, popularLinkCount)
		r.verifyRedirects(s.URL, codes)
		measureFuncs = append(measureFuncs, r.newWrkRun(newRedirectWorkload(s.URL, r.writePowerLawPaths(codes), s.PID())))
	}
	results := r.measureAlternately(measureFuncs...)
	r.recordRatio("Redirects with a million blocked hosts loaded", results[1].rate, results[0].rate, 0.97, "without")

	// --miss-budget does not apply to loopback clients, so every random code causes a table read.
	drawRank, n := newPowerLawSampler(popularLinkCount, 2), 0
	enumeration := newRedirectWorkload(withBlocks.URL, r.writeLinesFile(1_000_000, func() string {
		if n++; n%2 == 0 {
			return rand.Text()[:8]
		}
		return codes[drawRank()]
	}), withBlocks.PID())
	enumeration.allowsErrorResponses = true
	measure := r.withCPUProfile("scan", withBlocks.Process, r.newWrkRun(enumeration))
	measure()
	memory := readResidentMB(withBlocks.PID())
	served, hits := readMetric(withBlocks.Process, redirectsMetric), readMetric(withBlocks.Process, redirectsMetric+`,tier="own"`)
	result := r.measureAlternately(measure)[0]
	served, hits = readMetric(withBlocks.Process, redirectsMetric)-served, readMetric(withBlocks.Process, redirectsMetric+`,tier="own"`)-hits
	r.recordValue("Half of all requests guessing", "%s/s; %.2f%% of links from the edge's own cache; memory %.0f MB, then %.0f MB after %s more guesses",
		formatNumber(result.rate), 100*hits/served, memory, readResidentMB(withBlocks.PID()), formatNumber(float64(result.requestCount)/2))
}

func (r *runner) benchmarkHotRedirects(deployments []*deployment, linkCount int) {
	r.recordSpeedup(deployments[0].formatTitle("hot redirects"), r.measureHotRedirects(deployments, linkCount), 1)
}

// measureHotRedirects measures power-law redirects of linkCount cached links, with the edge on one core and the load on the other.
func (r *runner) measureHotRedirects(deployments []*deployment, linkCount int) []loadResult {
	setCPUAffinity(os.Getpid(), loadCore)
	campaigns, wrkRuns := map[*deployment]campaign{}, map[*deployment]func() loadResult{}
	for _, d := range deployments {
		if d.isFleet() {
			// The aggregator would compete for the cores. It processes the backlog afterward.
			panicOnError(d.aggregator.Stop(r.ctx))
			r.restartOnServerCore(d.edge)
		}
		campaigns[d] = r.createCampaign(d, linkCount)
		r.verifyRedirects(d.edge.URL, campaigns[d].codes)
		d.waitUntilIdle()
		wrkRuns[d] = r.newWrkRun(newRedirectWorkload(d.edge.URL, r.writePowerLawPaths(campaigns[d].codes)))
	}
	results := r.compareDeployments(deployments, func(d *deployment) loadResult { return r.measureWithCPU(d, wrkRuns[d]) })
	setCPUAffinity(os.Getpid(), bothCores)
	for i, d := range deployments {
		if d.isFleet() {
			panicOnError(d.aggregator.Start(r.ctx))
		}
		r.waitForTagClickCount(d.api, campaigns[d].tag, r.verifyRedirectCount(d.edge, results[i].requestCount+int64(linkCount)))
	}
	return results
}
