package bench

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

func (r *runner) startFleet() (f *fleet.Fleet, writer apiServer, edge *fleet.Process) {
	options := fleet.DefaultOptions()
	options.Redirectors, options.Writers, options.Aggregators = 1, 1, 1
	options.Env = []string{"SHORTFLEET_DRAIN=0s"}
	f = r.startProcesses(options)
	return f, apiServer{f.Writers[0], f.Key}, f.Redirectors[0]
}

// measureTableBytes makes Cassandra flush the memtable of a table, and returns the table's size on disk.
func (r *runner) measureTableBytes(f *fleet.Fleet, name string) float64 {
	session := r.openCassandraSession(f.CassandraConfig().Addresses, f.CassandraConfig().Keyspace)
	panicOnError(session.Query("ALTER TABLE " + name + " WITH memtable_flush_period_in_ms = 1000").Exec())
	time.Sleep(2 * time.Second)
	waitUntilIdle(f.Cassandra[0].PID())
	return sumFileSizes(f.Cassandra[0].Data, "/"+f.CassandraConfig().Keyspace+"/"+name+"-")
}

// measureRedisBytesPerKey returns the memory of all Redis nodes, excluding that at startup, divided by their key count.
func (r *runner) measureRedisBytesPerKey(f *fleet.Fleet) float64 {
	var memory, keys float64
	for _, p := range f.Redis {
		client := must(f.NewRedisClient(p))
		info := must(client.InfoMap(r.ctx, "memory").Result())["Memory"]
		memory += must(strconv.ParseFloat(info["used_memory"], 64)) - must(strconv.ParseFloat(info["used_memory_startup"], 64))
		keys += float64(must(client.DBSize(r.ctx).Result()))
		panicOnError(client.Close())
	}
	return memory / keys
}

func (r *runner) benchmarkFleet() {
	f, writer, edge := r.startFleet()
	setCPUAffinity(os.Getpid(), bothCores)
	// The first links warm the JVM.
	codes, _ := r.createLinks(writer, nil, 2*popularLinkCount)
	codes, batches := r.createLinks(writer, codes, 2*popularLinkCount)
	r.recordWithMinimum("Fleet, links in batches of 1,000", batches.rate, 11_574, "/s", "")
	linkCount := float64(len(codes))
	r.recordValue("Bytes for each link made in a batch", "%.0f in Cassandra's links, %.0f in its listings, %.0f in Redis",
		r.measureTableBytes(f, "link_blocks")/linkCount, r.measureTableBytes(f, "listings")/linkCount, r.measureRedisBytesPerKey(f))

	// From here on, the edge and Redis run on serverCore, and every other process on loadCore.
	setCPUAffinity(os.Getpid(), loadCore)
	var redisPIDs []int
	for _, p := range f.Processes() {
		if setCPUAffinity(p.PID(), loadCore); slices.Contains(f.Redis, p) {
			setCPUAffinity(p.PID(), serverCore)
			redisPIDs = append(redisPIDs, p.PID())
		}
	}
	r.restartOnServerCore(edge)
	codes = codes[:popularLinkCount]
	nginx, paths := r.startNginx(codes), r.writePowerLawPaths(codes)
	textbookURL, textbookPIDs := r.startTextbookServer(codes)

	// Stop the aggregator, so that it does not compete for loadCore. It processes the backlog afterward.
	panicOnError(f.Aggregators[0].Stop(r.ctx))
	var clickCount int64
	measureFirstClicks := func(tier string, linkCount int) loadResult {
		r.restartProcess(edge)
		result := r.withCPUProfile("first-"+tier, edge, func() loadResult {
			return r.verifyRedirects(edge.URL, codes[:linkCount], append(redisPIDs, edge.PID())...)
		})()
		verifyTier(edge, tier, linkCount)
		clickCount += int64(linkCount)
		return result
	}
	results := r.measureAlternately(func() loadResult { return measureFirstClicks("shared", popularLinkCount) },
		func() loadResult { return r.verifyRedirects(textbookURL, codes, textbookPIDs...) })
	r.recordWithMinimum("First clicks from Redis, edge and Redis CPU", results[1].cpuMicros/results[0].cpuMicros, 2, " × textbook",
		fmt.Sprintf("(%.1f µs against %.1f µs)", results[0].cpuMicros, results[1].cpuMicros))

	results = r.measureAlternately(r.withCPUProfile("edge", edge, r.newWrkRun(newRedirectWorkload(edge.URL, paths, edge.PID()))),
		r.newWrkRun(newRedirectWorkload(nginx.URL, paths, nginx.PID())))
	clickCount += r.verifyRedirectCount(edge, results[0].requestCount+popularLinkCount) - popularLinkCount
	r.recordWithMinimum("`redirector`, clicks to Kafka, by CPU", results[1].cpuMicros/results[0].cpuMicros, 0.95, " × nginx",
		fmt.Sprintf("(%.1f µs against %.1f µs; %s/s)", results[0].cpuMicros, results[1].cpuMicros, formatNumber(results[0].rate)))

	for _, p := range f.Redis {
		client := must(f.NewRedisClient(p))
		panicOnError(client.FlushAll(r.ctx).Err())
		panicOnError(client.Close())
	}
	cold := measureFirstClicks("tables", popularLinkCount)
	r.recordValue("First clicks from Cassandra, which shares the load's core", "%s/s, %.0f µs of edge and Redis CPU each", formatNumber(cold.rate), cold.cpuMicros)

	setCPUAffinity(os.Getpid(), bothCores)
	setCPUAffinity(f.Cassandra[0].PID(), bothCores)
	panicOnError(f.Aggregators[0].Start(r.ctx))
	r.waitForClickCount(writer, clickCount)
	startTime := time.Now()
	r.measureSMSCampaign(writer, edge.URL, 50_000)
	r.waitForClickCount(writer, clickCount+3*50_000)
	r.recordValue("Fleet, text messages, until every click is counted", "%s links/s", formatNumber(50_000/time.Since(startTime).Seconds()))
}
