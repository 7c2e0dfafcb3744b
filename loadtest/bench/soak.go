package bench

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// The rates of 100 million links per day, each clicked ten times.
const (
	createsPerSecond   = 1157
	redirectsPerSecond = 11_574
)

// openLoopResult is the result of requests sent at a fixed rate.
type openLoopResult struct {
	// latencies is sorted. Each is measured from the request's scheduled time, which avoids coordinated omission.
	latencies    []time.Duration
	failureCount atomic.Int64
	firstErr     atomic.Pointer[error]
}

func getPercentileMillis(sortedLatencies []time.Duration, percentile float64) float64 {
	return sortedLatencies[int(percentile/100*float64(len(sortedLatencies)-1))].Seconds() * 1000
}

// runOpenLoop starts perSecond jobs each second without waiting for earlier ones, up to maxInFlight at a time.
func (r *runner) runOpenLoop(perSecond int, duration time.Duration, job func(i int) error) *openLoopResult {
	const maxInFlight = 1024
	result, startTime := &openLoopResult{latencies: make([]time.Duration, perSecond*int(duration.Seconds()))}, time.Now()
	getScheduledTime := func(i int) time.Time { return startTime.Add(time.Duration(i) * time.Second / time.Duration(perSecond)) }
	var group sync.WaitGroup
	jobs := make(chan int)
	runWorker := func() {
		for i := range jobs {
			if err := job(i); err != nil {
				result.failureCount.Add(1)
				result.firstErr.CompareAndSwap(nil, &err)
			}
			result.latencies[i] = time.Since(getScheduledTime(i))
		}
	}
	for i, workerCount := 0, 0; i < len(result.latencies) && r.ctx.Err() == nil; i++ {
		time.Sleep(time.Until(getScheduledTime(i)))
		select {
		case jobs <- i:
		default:
			if workerCount < maxInFlight {
				workerCount++
				group.Go(runWorker)
			}
			jobs <- i
		}
	}
	close(jobs)
	group.Wait()
	slices.Sort(result.latencies)
	return result
}

// benchmarkSoak runs a whole fleet and its load on both cores. It creates single links, and its redirects follow a power law.
func (r *runner) benchmarkSoak() {
	f, writer, edge := r.startFleet()
	setCPUAffinity(os.Getpid(), bothCores)
	// In production these have their own machines. Here they get a lower priority than the redirect path.
	for _, p := range []*fleet.Process{f.Cassandra[0], f.Kafka, f.Aggregators[0]} {
		for _, thread := range must(os.ReadDir(fmt.Sprintf("/proc/%d/task", p.PID()))) {
			// Ignore the error: the thread may have exited. New threads inherit the priority.
			_ = syscall.Setpriority(syscall.PRIO_PROCESS, must(strconv.Atoi(thread.Name())), 15)
		}
	}
	codes, _ := r.createLinks(writer, nil, popularLinkCount)
	drawRank, ranks := newPowerLawSampler(popularLinkCount, 1), make([]int32, 1<<22)
	for i := range ranks {
		ranks[i] = int32(drawRank())
	}
	runTraffic := func(duration time.Duration) (creates, redirects *openLoopResult) {
		var group sync.WaitGroup
		group.Go(func() {
			creates = r.runOpenLoop(createsPerSecond, duration, func(i int) error {
				return sendRequest("POST", writer.URL+"/api/v1/links", writer.adminKey, buildLinkBody(i, ""), 201, nil)
			})
		})
		redirects = r.runOpenLoop(redirectsPerSecond, duration, func(i int) error {
			n := int(ranks[i%len(ranks)])
			return verifyRedirect(edge.URL, codes[n], n)
		})
		group.Wait()
		return creates, redirects
	}
	r.logf("warming the JVMs")
	runTraffic(45 * time.Second)
	r.logf("measuring for %v", r.Soak)
	pidsByKind := map[string][]int{"the load": {os.Getpid()}}
	for _, p := range f.Processes() {
		kind := getProcessKind(p.Name)
		pidsByKind[kind] = append(pidsByKind[kind], p.PID())
	}
	initialCPUSeconds := map[string]float64{}
	for kind, pids := range pidsByKind {
		initialCPUSeconds[kind] = readCPUSeconds(pids...)
	}
	creates, redirects := runTraffic(r.Soak)
	panicOnError(r.ctx.Err())
	var cores []string
	for _, kind := range slices.Sorted(maps.Keys(pidsByKind)) {
		cores = append(cores, fmt.Sprintf("%s %.2f", kind, (readCPUSeconds(pidsByKind[kind]...)-initialCPUSeconds[kind])/r.Soak.Seconds()))
	}

	r.recordWithMaximum(fmt.Sprintf("Whole fleet at 100M links a day for %v, redirect p99", r.Soak), getPercentileMillis(redirects.latencies, 99), 10, " ms",
		fmt.Sprintf("(p50 %.1f ms, p99.9 %.0f ms)", getPercentileMillis(redirects.latencies, 50), getPercentileMillis(redirects.latencies, 99.9)))
	r.recordValue("The same, creates", "p50 %.1f ms, p99 %.0f ms", getPercentileMillis(creates.latencies, 50), getPercentileMillis(creates.latencies, 99))
	r.recordValue("The same, cores in use", "%s", strings.Join(cores, ", "))
	r.recordValue("The same, bytes of Kafka's log for each click", "%.0f", sumFileSizes(f.Kafka.Data, `clicks-\d+/\d+\.log$`)/readMetric(edge, redirectsMetric))
	for _, result := range []*openLoopResult{creates, redirects} {
		if result.failureCount.Load() > 0 {
			abortf("%d of %d requests failed, the first with: %w", result.failureCount.Load(), len(result.latencies), *result.firstErr.Load())
		}
	}
	r.waitForClickCount(writer, int64(readMetric(edge, redirectsMetric)))
	r.recordValue("The same, losses", "no error in %s requests, and every click counted", formatNumber(float64(len(creates.latencies)+len(redirects.latencies))))
}
