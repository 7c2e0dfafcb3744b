package bench

import (
	cryptorand "crypto/rand"
	"fmt"
	"math/rand/v2"
	"os"
	"strings"
	"time"
)

// campaign is a set of links with a tag of its own. The link at index i redirects to buildTargetURL(i).
type campaign struct {
	tag   string
	codes []string
}

// createCampaign creates linkCount links in batches, each link with the tag and a ref, and each batch with an Idempotency-Key.
func (r *runner) createCampaign(d *deployment, linkCount int) campaign {
	c := campaign{tag: "campaign-" + strings.ToLower(cryptorand.Text()[:8]), codes: make([]string, linkCount)}
	r.runConcurrently(linkCount/batchSize, batchConnectionCount, func(batchIndex int) error {
		firstIndex := batchIndex * batchSize
		body := joinBatchItems(firstIndex, func(i int) string { return buildLinkBody(i, fmt.Sprintf(`,"tags":["%s"],"ref":"order-%d"`, c.tag, i)) })
		return sendRequest("POST", d.api.URL+"/api/v1/links/batch", d.api.adminKey, body, 200, newCodeExtractor(c.codes[firstIndex:firstIndex+batchSize]),
			header{"Idempotency-Key", fmt.Sprint(c.tag, "-", batchIndex)})
	})
	return c
}

// clickInRandomOrder clicks each link once, and verifies its target.
func (r *runner) clickInRandomOrder(d *deployment, c campaign) {
	order := rand.New(rand.NewPCG(1, 1)).Perm(len(c.codes))
	r.runConcurrently(len(order), connectionCount, func(i int) error { return verifyRedirect(d.edge.URL, c.codes[order[i]], order[i]) })
}

// listSampleIndexes returns up to sampleSize evenly spaced indexes below itemCount.
func listSampleIndexes(itemCount, sampleSize int) []int {
	indexes := make([]int, min(sampleSize, itemCount))
	for i := range indexes {
		indexes[i] = i * itemCount / len(indexes)
	}
	return indexes
}

// verifySampleRedirects clicks up to sampleSize of codes, verifies their targets, and returns the number of clicks.
func (r *runner) verifySampleRedirects(d *deployment, codes []string, sampleSize int) int64 {
	indexes := listSampleIndexes(len(codes), sampleSize)
	return r.runConcurrently(len(indexes), connectionCount, func(i int) error { return verifyRedirect(d.edge.URL, codes[indexes[i]], indexes[i]) }).requestCount
}

// verifyOneClickPerLink checks the total of the campaign's tag, and the statistics of a sample of its links.
func (r *runner) verifyOneClickPerLink(d *deployment, c campaign) {
	r.waitForTagClickCount(d.api, c.tag, int64(len(c.codes)))
	for _, i := range listSampleIndexes(len(c.codes), 50) {
		// A flush may write the tag's rollup before the link's.
		r.waitForStats(d.api, "/api/v1/links/"+c.codes[i]+"/stats", 1)
	}
}

// runCampaign creates linkCount links, clicks each once, and waits until all the clicks are counted.
func (r *runner) runCampaign(d *deployment, linkCount int) (campaign, loadResult) {
	initialClickCount := readMetric(d.aggregator, aggregatedClicksMetric)
	startTime := time.Now()
	c := r.createCampaign(d, linkCount)
	createdAt := time.Now()
	r.clickInRandomOrder(d, c)
	clickedAt := time.Now()
	r.pollUntilCount("the aggregator's click count", int64(linkCount), func() int64 {
		return int64(readMetric(d.aggregator, aggregatedClicksMetric) - initialClickCount)
	})
	return c, loadResult{requestCount: int64(linkCount), rate: float64(linkCount) / time.Since(startTime).Seconds(), figures: map[figure]float64{
		createSeconds: createdAt.Sub(startTime).Seconds(), clickSeconds: clickedAt.Sub(createdAt).Seconds(), countSeconds: time.Since(clickedAt).Seconds(),
	}}
}

func (r *runner) benchmarkFleetCampaign() {
	results := r.compareDeployments(r.startFleetDeployments(), func(d *deployment) loadResult {
		var c campaign
		result := r.measureWithCPU(d, func() (result loadResult) {
			c, result = r.runCampaign(d, r.scaleLinkCount(100_000))
			return result
		})
		r.verifyOneClickPerLink(d, c)
		return result
	})
	r.recordSpeedup("Fleet campaign: links created, clicked once and counted", results, 2.5)
	for i, result := range results {
		r.recordValue("The same, phases: "+r.builds[i].name, "%.1f s creating, %.1f s clicking, then %.1f s until counted",
			result.figures[createSeconds], result.figures[clickSeconds], result.figures[countSeconds])
	}
}

// benchmarkFleetAggregator measures an aggregator on one core, and Cassandra on the other, on a backlog from the build's own edge.
func (r *runner) benchmarkFleetAggregator() {
	deployments := r.startFleetDeployments()
	setCassandraCores := func(cores string) {
		for _, pid := range r.backEnds.pidsByKind["cassandra"] {
			setCPUAffinity(pid, cores)
		}
	}
	for _, d := range deployments {
		panicOnError(d.aggregator.Stop(r.ctx))
	}
	results := r.compareDeployments(deployments, func(d *deployment) loadResult {
		c := r.createCampaign(d, r.scaleLinkCount(60_000))
		r.clickInRandomOrder(d, c)
		// An edge sends its buffered clicks before it exits.
		r.restartProcess(d.edge)
		d.waitUntilIdle()

		setCassandraCores(serverCore)
		defer setCassandraCores(bothCores)
		setCPUAffinity(os.Getpid(), loadCore)
		defer setCPUAffinity(os.Getpid(), bothCores)
		panicOnError(d.aggregator.Launch(r.ctx))
		r.waitForAssignment(d)
		result := r.measureWithCPU(d, func() loadResult { return r.measureBacklog(d, len(c.codes)) })
		r.verifyOneClickPerLink(d, c)
		panicOnError(d.aggregator.Stop(r.ctx))
		return result
	})
	r.recordSpeedup("One aggregator writing to Cassandra, one click for each link", results, 4)
	for i, result := range results {
		r.recordValue("The same, with the waits for the flush interval: "+r.builds[i].name, "%s/s", formatNumber(result.figures[elapsedRate]))
	}
}

// waitForAssignment returns as soon as the consumer group has assigned a partition to the aggregator.
func (r *runner) waitForAssignment(d *deployment) {
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(10 * time.Millisecond) {
		// The gauge exists only for assigned partitions.
		_, err := d.aggregator.ReadMetric(r.ctx, "shortfleet_aggregator_lag_seconds")
		if err == nil {
			return
		}
		if time.Now().After(deadline) || d.aggregator.PID() == 0 || r.ctx.Err() != nil {
			abortf("the aggregator was assigned no partition: %w", err)
		}
	}
}

// measureBacklog waits until the aggregator has stored clickCount clicks. The rate excludes the poll intervals in which both
// it and Cassandra are idle: the last flush waits up to 3 s for its timer, which would dominate a short backlog.
func (r *runner) measureBacklog(d *deployment, clickCount int) loadResult {
	const maxIdleAggregatorCores, maxIdleCassandraCores = 0.08, 0.5
	readSeconds := func() (aggregator, cassandra float64) {
		return readCPUSeconds(d.aggregator.PID()), readCPUSeconds(d.backEnds.pidsByKind["cassandra"]...)
	}
	startTime := time.Now()
	lastPollTime, busySeconds := startTime, 0.0
	lastAggregatorSeconds, lastCassandraSeconds := readSeconds()
	r.pollUntilCount("the aggregator's click count", int64(clickCount), func() int64 {
		actual := int64(readMetric(d.aggregator, aggregatedClicksMetric))
		now := time.Now()
		seconds := now.Sub(lastPollTime).Seconds()
		aggregatorSeconds, cassandraSeconds := readSeconds()
		isIdle := aggregatorSeconds-lastAggregatorSeconds < maxIdleAggregatorCores*seconds && cassandraSeconds-lastCassandraSeconds < maxIdleCassandraCores*seconds
		if !isIdle || actual == int64(clickCount) {
			busySeconds += seconds
		}
		lastPollTime, lastAggregatorSeconds, lastCassandraSeconds = now, aggregatorSeconds, cassandraSeconds
		return actual
	})
	return loadResult{
		requestCount: int64(clickCount), rate: float64(clickCount) / busySeconds,
		figures: map[figure]float64{elapsedRate: float64(clickCount) / time.Since(startTime).Seconds()},
	}
}
