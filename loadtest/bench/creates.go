package bench

import (
	"crypto/rand"
	"strconv"
	"time"
)

func buildLinkBody(linkIndex int, extraFields string) string {
	return `{"url":"` + buildTargetURL(linkIndex) + `"` + extraFields + "}"
}

const batchConnectionCount = 4

func buildCreateBodies() (singles, batches []string) {
	for n := range popularLinkCount {
		if singles = append(singles, buildLinkBody(n, "")); n%batchSize == 0 {
			batches = append(batches, buildBatchBody(n))
		}
	}
	return singles, batches
}

// benchmarkCreates measures each way to create or edit a link in serve. Every write is synced to disk before its response.
func (r *runner) benchmarkCreates() {
	s := r.startServe()
	codes, _ := r.createLinks(s, nil, popularLinkCount)
	nginx := r.startNginx(codes)
	singles, batches := buildCreateBodies()
	// Batches use a separate store, so that their compactions do not slow the single creates.
	batchServer := r.startServe()
	batchWorkload := r.newPostWorkload(batchServer, "/api/v1/links/batch", batches...)
	batchWorkload.connectionCount = batchConnectionCount
	results := r.measureAlternately(r.withCPUProfile("creates", s.Process, r.newWrkRun(r.newPostWorkload(s, "/api/v1/links", singles...))),
		r.withCPUProfile("batches", batchServer.Process, r.newWrkRun(batchWorkload)),
		r.newWrkRun(newRedirectWorkload(nginx.URL, r.writePowerLawPaths(codes), nginx.PID())))
	if createdCount := int64(readMetric(batchServer.Process, createdLinksMetric)); createdCount < results[1].requestCount*batchSize {
		abortf("%d batches created only %d links", results[1].requestCount, createdCount)
	}
	r.recordRatio("`serve`, single durable creates, 64 connections", results[0].rate, results[2].rate, 0.15, "nginx")
	r.recordRatio("`serve`, links in batches of 1,000", results[1].rate*batchSize, results[2].rate, 0.70, "nginx")

	r.recordValue("Single creates from one client, in turn", "%s/s", formatNumber(r.runConcurrently(5000, 1, func(i int) error {
		return sendRequest("POST", s.URL+"/api/v1/links", s.adminKey, singles[i], 201, nil)
	}).rate))

	const requestCount = 40_000
	measureRate := func(status int, buildRequest func(i int) (method, path, body string)) string {
		return formatNumber(r.runConcurrently(requestCount, connectionCount, func(i int) error {
			method, path, body := buildRequest(i)
			return sendRequest(method, s.URL+path, s.adminKey, body, status, nil)
		}).rate)
	}
	buildShortenRequest := func(i int) (string, string, string) { return "POST", "/shorten", singles[i] }
	r.recordValue("`/shorten` with reuse", "%s/s for new targets, %s/s for known ones", measureRate(201, buildShortenRequest), measureRate(200, buildShortenRequest))
	r.recordValue("Aliases", "%s/s", measureRate(201, func(i int) (string, string, string) {
		return "POST", "/api/v1/links", buildLinkBody(i, `,"alias":"order-`+strconv.Itoa(i)+`"`)
	}))
	// The edit count is below the burst of a writer's change rate limit, which then allows 2,000 per second.
	r.recordValue("Edits", "%s/s", formatNumber(r.runConcurrently(15_000, connectionCount, func(i int) error {
		return sendRequest("PATCH", s.URL+"/api/v1/links/"+codes[i], s.adminKey, `{"title":"edited"}`, 200, nil)
	}).rate))

	campaignServer := r.startServe()
	r.recordValue("Text messages: batches, then three clicks on each link", "%s links/s",
		formatNumber(r.measureSMSCampaign(campaignServer, campaignServer.URL, 300_000)))
	r.waitForClickCount(campaignServer, 3*300_000)
}

// measureSMSCampaign creates links 10,000 at a time, and then clicks each of those three times. It returns links per second.
func (r *runner) measureSMSCampaign(writer apiServer, edgeURL string, linkCount int) float64 {
	var codes []string
	startTime := time.Now()
	for len(codes) < linkCount {
		firstIndex := len(codes)
		codes, _ = r.createLinks(writer, codes, 10*batchSize)
		r.runConcurrently(3*10*batchSize, connectionCount, func(i int) error {
			i = firstIndex + i%(10*batchSize)
			return verifyRedirect(edgeURL, codes[i], i)
		})
	}
	return float64(linkCount) / time.Since(startTime).Seconds()
}

// compareCreates posts bodies, each of linksPerRequest links, to path. Its results count links, not requests.
func (r *runner) compareCreates(deployments []*deployment, path string, bodies []string, clientCount, linksPerRequest int) []loadResult {
	wrkRuns := map[*deployment]func() loadResult{}
	for _, d := range deployments {
		posts := r.newPostWorkload(d.api, path, bodies...)
		// measureWithCPU accounts for the processes.
		posts.connectionCount, posts.pids = clientCount, nil
		wrkRuns[d] = r.newWrkRun(posts)
	}
	return r.compareDeployments(deployments, func(d *deployment) loadResult {
		initialLinkCount := readMetric(d.api.Process, createdLinksMetric)
		result := r.measureWithCPU(d, func() loadResult {
			result := wrkRuns[d]()
			return loadResult{requestCount: result.requestCount * int64(linksPerRequest), rate: result.rate * float64(linksPerRequest)}
		})
		// A batch has status 200 even if its items fail.
		if createdCount := int64(readMetric(d.api.Process, createdLinksMetric) - initialLinkCount); createdCount < result.requestCount {
			abortf("the %s build created %d links, expected at least %d", d.name, createdCount, result.requestCount)
		}
		return result
	})
}

func (r *runner) benchmarkSingleCreates(deployments []*deployment) {
	singles, _ := buildCreateBodies()
	r.recordSpeedup(deployments[0].formatTitle("single creates, 64 connections"), r.compareCreates(deployments, "/api/v1/links", singles, connectionCount, 1), 1)
}

func (r *runner) benchmarkServeBatches() {
	_, batches := buildCreateBodies()
	r.recordSpeedup("`serve`, batch creates", r.compareCreates(r.startServeDeployments(true), "/api/v1/links/batch", batches, batchConnectionCount, batchSize), 1.6)
}

// benchmarkFleetBatches compares batch creates with gocql alone: 256 concurrent prepared inserts of a link's size, keyed by code.
func (r *runner) benchmarkFleetBatches() {
	d := r.startFleetDeployments()[0]
	session := r.openCassandraSession(d.backEnds.listAddresses("cassandra"), d.namespace.name)
	panicOnError(session.Query("CREATE TABLE bare (code text PRIMARY KEY, value blob)").Exec())
	insertRows := func() loadResult {
		result := r.runConcurrently(r.scaleLinkCount(50_000), 256, func(i int) error {
			return session.Query("INSERT INTO bare (code, value) VALUES (?, ?)", rand.Text()[:8], buildTargetURL(i)+rand.Text()).Exec()
		})
		d.waitUntilIdle()
		return result
	}
	// Warm the JVM for this statement too.
	insertRows()
	var codes []string
	results := r.measureAlternately(func() loadResult {
		return r.measureWithCPU(d, func() (result loadResult) {
			codes, result = r.createLinks(d.api, codes, r.scaleLinkCount(150_000))
			return result
		})
	}, insertRows)
	r.verifySampleRedirects(d, codes, batchSize)
	r.recordRatio("Fleet, batch creates beside bare inserts keyed by code", results[0].rate, results[1].rate, 3, "gocql")
	r.recordCPU(d.name, results[0])
}
