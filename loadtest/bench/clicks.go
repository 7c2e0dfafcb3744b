package bench

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/analytics/useragent"
	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/clicks"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
	"github.com/shortfleet/shortfleet/pkg/storage/table/pebble"
	"github.com/shortfleet/shortfleet/services/aggregator"
	"github.com/shortfleet/shortfleet/services/shortfleet/datadir"
)

var discardLogger = slog.New(slog.DiscardHandler)

// encodeClickBatches encodes clickCount clicks, spread over the period that ends now. Each has a new visitor, and one of
// 200 user agents, 1,000 referrers and 50 countries, drawn by a power law. Each link has one of ten tags.
func encodeClickBatches(workspace string, clickCount int, period time.Duration, getLink func(click int) store.SeriesKey) (messages [][]byte) {
	const clicksPerBatch = 2000
	random, producer, start := rand.New(rand.NewPCG(1, 1)), rand.Uint64(), time.Now().Add(-period)
	drawUserAgent, drawReferrer, drawCountry := newPowerLawSampler(200, 2), newPowerLawSampler(1000, 3), newPowerLawSampler(50, 4)
	for firstClick := 0; firstClick < clickCount; firstClick += clicksPerBatch {
		b := &clicks.Batch{Producer: producer, Sequence: uint64(len(messages) + 1), Texts: []string{""}}
		b.BaseTime = start.UnixMilli() + period.Milliseconds()*int64(firstClick)/int64(clickCount)
		textIndexes := map[string]uint32{}
		internText := func(text string) uint32 {
			if textIndexes[text] == 0 {
				textIndexes[text], b.Texts = uint32(len(b.Texts)), append(b.Texts, text)
			}
			return textIndexes[text]
		}
		for i := range clicksPerBatch {
			key, country := getLink(firstClick+i), byte(drawCountry())
			statsKey := string(key.StatsKey)
			b.LinkIds = append(b.LinkIds, key.LinkID)
			b.Links, b.Owners = append(b.Links, statsKey), append(b.Owners, internText(workspace+"\ntag"+strconv.Itoa(int(statsKey[len(statsKey)-1])%10)))
			b.Visitors, b.Agents = append(b.Visitors, random.Uint32()), append(b.Agents, internText(userAgent+"."+strconv.Itoa(drawUserAgent())))
			b.Referrers = append(b.Referrers, internText("site-"+strconv.Itoa(drawReferrer())+".example"))
			b.Countries = append(b.Countries, internText(string([]byte{'A' + country/26, 'A' + country%26})))
		}
		b.Delays, b.Rules, b.EraseDays = make([]int64, clicksPerBatch), make([]uint32, clicksPerBatch), make([]uint32, clicksPerBatch)
		messages = append(messages, must(b.MarshalVT()))
	}
	return messages
}

// preloadedPartition is a clickstream.Source with one partition. It calls cancel when the aggregator has read every message.
type preloadedPartition struct {
	messages [][]byte
	cancel   func()
}

func (b preloadedPartition) Consume(ctx context.Context, consumePartition func(context.Context, clickstream.Partition)) error {
	consumePartition(ctx, b)
	return nil
}

func (preloadedPartition) Number() int                         { return 0 }
func (preloadedPartition) Commit(context.Context, int64) error { return nil }

func (b preloadedPartition) Read(_ context.Context, offset int64) ([]clickstream.Message, int64, error) {
	endOffset := int64(len(b.messages))
	switch {
	case offset > endOffset:
		return nil, endOffset, clickstream.ErrOffsetOutOfRange
	case offset == endOffset:
		b.cancel()
		return nil, endOffset, nil
	}
	return []clickstream.Message{{Offset: offset, Value: b.messages[offset]}}, endOffset, nil
}

// measureAggregation runs an aggregator on one core until every click is stored, verifies the total, and returns clicks per second.
func (r *runner) measureAggregation(tables table.Driver, workspace string, clickCount int, period time.Duration, getLink func(int) store.SeriesKey) float64 {
	s := must(store.Open(r.ctx, tables, clock.NewSystem(), changefeed.NewLocalPublisher(new(changefeed.Listeners))))
	ctx, cancel := context.WithTimeout(r.ctx, 5*time.Minute)
	defer cancel()
	source := preloadedPartition{encodeClickBatches(workspace, clickCount, period, getLink), cancel}
	// Store a checkpoint without an anchor: looking up an anchor could read at the end offset, which cancels the run.
	checkpoint := must(s.GetCheckpoint(ctx, 0))
	panicOnError(s.PutCheckpoint(ctx, 0, &rollup.Checkpoint{Generation: checkpoint.Generation + 1}))
	runtime.GC()
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	if r.Pprof != "" {
		file := must(os.Create(filepath.Join(r.Pprof, "aggregation-"+workspace+".pprof")))
		defer file.Close()
		panicOnError(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	startTime := time.Now()
	config := aggregator.Config{RetentionDays: 400, MemoryMiB: 128}
	panicOnError(aggregator.New(config, source, s, clock.NewSystem(), useragent.New(), discardLogger, prometheus.NewRegistry()).Run(ctx))
	seconds := time.Since(startTime).Seconds()

	timeRange := rollup.TimeRange{From: startTime.Add(-period - time.Hour), To: time.Now(), Zone: time.UTC}
	firstDay, lastDay := timeRange.DayRange()
	rollups := must(s.ListRollups(r.ctx, store.SeriesKey{StatsKey: link.NewWorkspaceStatsKey(workspace)}, firstDay, lastDay))
	if actual := rollup.SumRollups(rollups, timeRange).Clicks; actual != int64(clickCount) {
		abortf("the rollups have %d clicks, expected %d", actual, clickCount)
	}
	return float64(clickCount) / seconds
}

// newMintedSeriesKey returns the key of a link whose code is unrelated to the codes of adjacent IDs.
func newMintedSeriesKey(id uint64) store.SeriesKey {
	return store.SeriesKey{StatsKey: link.StatsKey(fmt.Sprintf("%08x", uint32(id)*2654435761)), LinkID: id}
}

// newCampaignSampler returns each of linkCount consecutive links once, in random order.
func newCampaignSampler(firstID uint64, linkCount int) func(click int) store.SeriesKey {
	order := rand.New(rand.NewPCG(1, 2)).Perm(linkCount)
	return func(click int) store.SeriesKey { return newMintedSeriesKey(firstID + uint64(order[click])) }
}

func (r *runner) benchmarkClicks() {
	// Each measurement has its own range of link IDs.
	const popularID, campaignID, warmUpID = 1 << 28, 2 << 28, 3 << 28
	drawRank, idOffsets := newPowerLawSampler(popularLinkCount, 1), rand.New(rand.NewPCG(1, 3)).Perm(popularLinkCount+1)
	drawPopularLink := func(int) store.SeriesKey { return newMintedSeriesKey(popularID + uint64(idOffsets[drawRank()])) }

	tables := must(pebble.Open(pebble.Config{Dir: filepath.Join(r.tempDirectory, "rollups")}, discardLogger))
	r.recordWithMinimum("One aggregator core, power-law clicks into Pebble",
		r.measureAggregation(tables, "popular", 6_000_000, time.Minute, drawPopularLink), 500_000, "/s", "")
	r.recordValue("The same, one click for each link", "%s/s",
		formatNumber(r.measureAggregation(tables, "single", 1_000_000, time.Minute, newCampaignSampler(campaignID, 1_000_000))))
	panicOnError(tables.Close())

	s := r.startServe()
	r.createLinks(s, nil, batchSize)
	panicOnError(s.Stop(r.ctx))
	tables = must(pebble.Open(pebble.Config{Dir: filepath.Join(s.Data, datadir.TablesDirectory)}, discardLogger))
	const dayCount, busyLinkClicks = 90, 90 * 96 * 2000 / 8
	busyLink := must(link.Decode(must(tables.ScanTable(r.ctx, table.PartitionRange{Table: table.LinkBlocks, Limit: 1}))[0].Value))
	r.measureAggregation(tables, "default", busyLinkClicks, dayCount*24*time.Hour, func(int) store.SeriesKey {
		return store.SeriesKey{StatsKey: busyLink.StatsKey(), LinkID: busyLink.Id}
	})
	panicOnError(tables.Close())
	r.restartProcess(s.Process)
	query := "/stats?interval=hour&tz=Asia/Kathmandu&from=" + time.Now().AddDate(0, 0, -dayCount-1).Format(time.DateOnly)
	r.recordWithMaximum("Ninety days of a busy link's statistics, by hour", measureMedianMillis(21, func() {
		if actual := getJSON[api.Stats](s, "/api/v1/links/"+busyLink.Code+query).Clicks; actual != busyLinkClicks {
			abortf("the statistics have %d clicks, expected %d", actual, busyLinkClicks)
		}
	}), 50, " ms", "")

	f := r.startProcesses(fleet.Options{Cassandra: 1})
	setCPUAffinity(f.Cassandra[0].PID(), serverCore)
	panicOnError(cassandra.Migrate(r.ctx, f.CassandraConfig(), 1))
	cassandraTables := must(cassandra.Open(r.ctx, f.CassandraConfig(), discardLogger))
	defer cassandraTables.Close()
	r.measureAggregation(cassandraTables, "warm-up", 150_000, time.Minute, newCampaignSampler(warmUpID, 150_000))
	r.recordValue("Bytes in Cassandra for the rollup of a link with one click", "%.0f", r.measureTableBytes(f, table.RollupBlocks.String())/150_000)
	r.recordValue("Bytes in Cassandra for the event of that click", "%.0f", r.measureTableBytes(f, table.Events.String())/150_000)
	r.recordValue("One aggregator core into Cassandra, which has the other core", "%s/s power-law; %s/s with one click for each link",
		formatNumber(r.measureAggregation(cassandraTables, "cassandra-popular", 3_000_000, time.Minute, drawPopularLink)),
		formatNumber(r.measureAggregation(cassandraTables, "cassandra-single", 150_000, time.Minute, newCampaignSampler(campaignID, 150_000))))
}
