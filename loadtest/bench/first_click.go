package bench

import (
	"crypto/rand"
	"fmt"
	"time"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// verifyTier aborts unless edge, since it started, has served at least 95% of clickCount redirects from tier.
func verifyTier(edge *fleet.Process, tier string, clickCount int) {
	if fraction := readMetric(edge, redirectsMetric+`,tier="`+tier+`"`) / float64(clickCount); fraction < 0.95 {
		abortf("only %.0f%% of first clicks were served from tier %q, expected at least 95%%", 100*fraction, tier)
	}
}

// emptyLinkCaches restarts the edge with a Redis prefix that has no keys.
func (r *runner) emptyLinkCaches(d *deployment) {
	d.edge.Env = append(d.edge.Env, "SHORTFLEET_REDIS_PREFIX="+d.namespace.name+":"+rand.Text()[:4]+":")
	r.restartProcess(d.edge)
}

// benchmarkFirstClick measures the median latency of one click at a time on links that are not in the edge's local cache.
func (r *runner) benchmarkFirstClick() {
	// The clicked links are far apart, so that an edge that reads adjacent links together gains nothing from that.
	const linkStride = 128
	deployments, linkCount := r.startFleetDeployments(), r.scaleLinkCount(64_000)
	indexes, campaigns := listSampleIndexes(linkCount, linkCount/linkStride), map[*deployment]campaign{}
	var warmUpClickCount int64
	for _, d := range deployments {
		panicOnError(d.aggregator.Stop(r.ctx))
		campaigns[d] = r.createCampaign(d, linkCount)
		// Warm Cassandra's read path.
		r.emptyLinkCaches(d)
		warmUpClickCount = r.verifySampleRedirects(d, campaigns[d].codes, linkCount/4)
	}
	measureLatency := func(d *deployment, tier string) float64 {
		d.waitUntilIdle()
		var latencies []float64
		for _, i := range indexes {
			startTime := time.Now()
			panicOnError(verifyRedirect(d.edge.URL, campaigns[d].codes[i], i))
			latencies = append(latencies, time.Since(startTime).Seconds()*1e6)
		}
		verifyTier(d.edge, tier, len(indexes))
		return computeMedian(latencies)
	}
	results := r.compareDeployments(deployments, func(d *deployment) loadResult {
		r.emptyLinkCaches(d)
		cassandraMicros := measureLatency(d, "tables")
		// The edge writes those links to Redis asynchronously.
		d.waitUntilIdle()
		r.restartProcess(d.edge)
		return loadResult{figures: map[figure]float64{cassandraLatencyMicros: cassandraMicros, redisLatencyMicros: measureLatency(d, "shared")}}
	})
	for _, d := range deployments {
		panicOnError(d.aggregator.Start(r.ctx))
		r.waitForTagClickCount(d.api, campaigns[d].tag, warmUpClickCount+int64(2*r.Rounds*len(indexes)))
	}
	recordLatency := func(title string, latency figure, target float64) {
		current := results[0].figures[latency]
		if len(results) == 1 {
			r.recordValue(title, "%.0f µs; a ratio needs --baseline", current)
			return
		}
		baseline := results[1].figures[latency]
		r.recordWithMaximum(title, current/baseline, target, " × baseline", fmt.Sprintf("(%.0f µs against %.0f µs)", current, baseline))
	}
	recordLatency("Latency of one first click from Redis", redisLatencyMicros, 1.10)
	recordLatency("Latency of one first click from Cassandra", cassandraLatencyMicros, 1.25)
}
