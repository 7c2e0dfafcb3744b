package bench

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// measureMedianMillis returns the median duration of callCount calls.
func measureMedianMillis(callCount int, call func()) float64 {
	var durations []float64
	for range callCount {
		startTime := time.Now()
		call()
		durations = append(durations, time.Since(startTime).Seconds()*1000)
	}
	return computeMedian(durations)
}

// benchmarkScale measures one store as it grows to ten million links.
func (r *runner) benchmarkScale() {
	s := r.startServe()
	var codes []string
	growStore := func(linkCount int) {
		var result loadResult
		codes, result = r.createLinks(s, codes, linkCount-len(codes))
		waitUntilIdle(s.PID())
		r.logf("%d links, created at %.0f per second", linkCount, result.rate)
	}
	measurePageMillis := func() float64 {
		cursor := ""
		return measureMedianMillis(400, func() { cursor = getJSON[api.Page](s, "/api/v1/links?limit=100&cursor="+cursor).NextCursor })
	}
	recordFootprint := func() {
		memory := readResidentMB(s.PID())
		// A restart flushes the write-ahead log to SSTables.
		r.restartProcess(s.Process)
		waitUntilIdle(s.PID())
		r.recordValue(fmt.Sprintf("`serve` with %s links", formatNumber(float64(len(codes)))),
			"%.0f bytes of disk a link; %.0f MB of memory after making them, %.0f MB after a restart",
			sumFileSizes(s.Data, `\.sst$`)/float64(len(codes)), memory, readResidentMB(s.PID()))
	}
	growStore(50_000)
	smallStoreMillis := measurePageMillis()
	growStore(1_000_000)
	recordFootprint()
	growStore(5_000_000)
	largeStoreMillis := measurePageMillis()
	r.recordWithMaximum("A page of 100 at 5 million links", largeStoreMillis/smallStoreMillis, 2, " × its time at 50,000",
		fmt.Sprintf("(%.2f ms against %.2f ms)", largeStoreMillis, smallStoreMillis))
	growStore(10_000_000)
	recordFootprint()
}

// benchmarkUniformReads measures redirects that miss every cache of serve, within a memory limit.
func (r *runner) benchmarkUniformReads() {
	const memoryMiB = 1024
	d := r.startServeDeployment(r.builds[0], true, "--memory", strconv.Itoa(memoryMiB))
	codes, _ := r.createLinks(d.api, nil, r.scaleLinkCount(10_000_000))
	d.waitUntilIdle()
	nginxCodes := codes[:min(len(codes), popularLinkCount)]
	nginx := r.startNginx(nginxCodes)
	random := rand.New(rand.NewPCG(1, 1))
	// Each round uses a new random sample, because the link cache would otherwise hold the repeated one.
	measureUniformReads := func(isCached bool) loadResult {
		paths := r.writeLinesFile(int(r.Round.Seconds())*100_000, func() string { return codes[random.IntN(len(codes))] })
		setPageCache(d.api.Data, isCached)
		return r.measureWithCPU(d, r.newWrkRun(newRedirectWorkload(d.edge.URL, paths)))
	}
	results := r.measureAlternately(func() loadResult { return measureUniformReads(true) },
		r.newWrkRun(newRedirectWorkload(nginx.URL, r.writePowerLawPaths(nginxCodes), nginx.PID())))
	cold := measureUniformReads(false)
	clickCount := results[0].requestCount + cold.requestCount + r.verifySampleRedirects(d, codes, 20_000)
	r.waitForClickCount(d.api, r.verifyRedirectCount(d.edge, clickCount))
	r.recordRatio(fmt.Sprintf("`serve`, uniform reads over %s links", formatNumber(float64(len(codes)))), results[0].rate, results[1].rate, 0.40, "nginx")
	r.recordCPU(d.name, results[0])
	r.recordValue("The same, with the page cache emptied", "%s/s", formatNumber(cold.rate))
	r.recordWithMaximum("The same, peak RSS with `--memory 1024`, creates included", readPeakResidentBytes(d.edge.PID())/(1<<20), memoryMiB, " MiB", "")
}
