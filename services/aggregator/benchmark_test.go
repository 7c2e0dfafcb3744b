package aggregator

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/clicks"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

const benchmarkBatchSize = 1000

// BenchmarkCampaignClicks aggregates and stores 1,000 clicks per iteration, each the first of its link.
func BenchmarkCampaignClicks(b *testing.B) {
	benchmarkAggregation(b, 1, func(offset int) []byte {
		return encodeCampaignBatch(uint64(offset+1), time.Now(), offset*benchmarkBatchSize, benchmarkBatchSize)
	})
}

// BenchmarkPowerLawClicks aggregates 1,000 clicks per iteration, and stores them every 200 iterations.
func BenchmarkPowerLawClicks(b *testing.B) {
	random := rand.New(rand.NewPCG(1, 1))
	benchmarkAggregation(b, 200, func(offset int) []byte { return encodePowerLawBatch(random, uint64(offset+1)) })
}

// benchmarkAggregation also reports the heap memory of the working set for each cached rollup.
func benchmarkAggregation(b *testing.B, batchesPerFlush int, encodeBatch func(offset int) []byte) {
	consumer, err := resumeConsumer(b.Context(), newTestAggregator(b, tabletest.OpenInMemory(b, nil), 128), new(fakePartition))
	requireNoError(b, err)
	for offset := 0; b.Loop(); offset++ {
		b.StopTimer()
		messages := []clickstream.Message{{Offset: int64(offset), Value: encodeBatch(offset)}}
		b.StartTimer()
		requireNoError(b, consumer.processMessages(b.Context(), messages))
		if (offset+1)%batchesPerFlush == 0 {
			requireNoError(b, consumer.flush(b.Context()))
		}
	}
	b.ReportMetric(float64(b.N*benchmarkBatchSize)/b.Elapsed().Seconds(), "clicks/s")

	rollupCount := 0
	for _, r := range consumer.rollups.latest {
		if r != nil {
			rollupCount++
		}
	}
	// The first collection only moves the contents of each sync.Pool to its victim cache.
	runtime.GC()
	heapBytes := measureLiveHeapBytes()
	consumer.rollups = nil
	b.ReportMetric(float64(heapBytes-measureLiveHeapBytes())/float64(max(1, rollupCount)), "heap-B/rollup")
	runtime.KeepAlive(consumer)
}

// encodePowerLawBatch draws each click from 100,000 links, 200 user agents, 1,000 referrers and 50 countries,
// with a probability that is inversely proportional to rank. Each link has one of ten tags.
func encodePowerLawBatch(random *rand.Rand, sequence uint64) []byte {
	b := &clicks.Batch{Producer: 1, Sequence: sequence, BaseTime: time.Now().UnixMilli(), Texts: []string{""}}
	drawRank := func(count float64) int { return int(math.Pow(count+1, random.Float64())) }
	textIndexes := map[string]uint32{}
	internText := func(format string, args ...any) uint32 {
		text := fmt.Sprintf(format, args...)
		if textIndexes[text] == 0 {
			textIndexes[text], b.Texts = uint32(len(b.Texts)), append(b.Texts, text)
		}
		return textIndexes[text]
	}
	for range benchmarkBatchSize {
		linkRank, countryRank := drawRank(100_000), drawRank(50)
		b.Links, b.Owners = append(b.Links, fmt.Sprint("c", linkRank)), append(b.Owners, internText("w\nt%d", linkRank%10))
		b.Visitors, b.Agents = append(b.Visitors, random.Uint32()), append(b.Agents, internText("%s.%d", browserUserAgent, drawRank(200)))
		b.Referrers = append(b.Referrers, internText("site-%d.example", drawRank(1000)))
		b.Countries = append(b.Countries, internText("%c%c", 'A'+countryRank/26, 'A'+countryRank%26))
		b.Delays, b.Rules, b.EraseDays = append(b.Delays, 0), append(b.Rules, 0), append(b.EraseDays, 0)
	}
	data, _ := b.MarshalVT()
	return data
}
