package aggregator

import (
	"context"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/analytics/useragent"
	"github.com/shortfleet/shortfleet/pkg/clicks"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	randomLinkCount  = 300
	browserUserAgent = "Mozilla/5.0 (X11; Linux x86_64; rv:140.0) Gecko/20100101 Firefox/140.0"
)

var userAgents = useragent.New()

func requireNoError(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

// newTestLink returns a link with the code "c" + index. Two in three are stored by ID, including that of index 0.
func newTestLink(index int) *link.Link {
	l := &link.Link{Code: fmt.Sprint("c", index), Kind: link.Kind_KIND_MINTED, Workspace: "w", Version: 1}
	if index%3 != 1 {
		l.Id = uint64(1000 + index)
	}
	return l
}

// fakePartition returns one message for each Read. The messages before firstOffset have expired.
type fakePartition struct {
	messages    [][]byte
	firstOffset int64
}

func (*fakePartition) Number() int                         { return 0 }
func (*fakePartition) Commit(context.Context, int64) error { return nil }

func (p *fakePartition) Read(_ context.Context, offset int64) ([]clickstream.Message, int64, error) {
	endOffset := int64(len(p.messages))
	if offset = max(offset, p.firstOffset); offset > endOffset {
		return nil, endOffset, clickstream.ErrOffsetOutOfRange
	} else if offset == endOffset {
		return nil, endOffset, nil
	}
	return []clickstream.Message{{Offset: offset, Value: p.messages[offset]}}, endOffset, nil
}

// testAggregator adds the concrete store, whose queries are not in the Store interface.
type testAggregator struct {
	*Aggregator
	store *store.Store
}

func newTestAggregator(tb testing.TB, tables table.Driver, memoryMiB int) testAggregator {
	tb.Helper()
	return newTestAggregatorWithClock(tb, tables, Config{RetentionDays: 400, MemoryMiB: memoryMiB}, clock.NewSystem())
}

func newTestAggregatorWithClock(tb testing.TB, tables table.Driver, config Config, processClock *clock.Clock) testAggregator {
	tb.Helper()
	s, err := store.Open(tb.Context(), tables, processClock, changefeed.NewLocalPublisher(new(changefeed.Listeners)))
	requireNoError(tb, err)
	return testAggregator{New(config, nil, s, processClock, userAgents, slog.New(slog.DiscardHandler), prometheus.NewRegistry()), s}
}

func openStoredLog(tb testing.TB, a testAggregator) *clickstream.StoredLog {
	tb.Helper()
	log, err := clickstream.OpenStoredLog(tb.Context(), a.store, a.logger)
	requireNoError(tb, err)
	return log
}

// resumeConsumer returns a consumer at its checkpoint, which the test then advances one operation at a time.
func resumeConsumer(ctx context.Context, a testAggregator, partition clickstream.Partition) (*partitionConsumer, error) {
	consumer := newPartitionConsumer(a.Aggregator, partition, newLagTracker(a.metrics.lagSeconds.WithLabelValues("0"), a.clock))
	return consumer, consumer.resumeFromCheckpoint(ctx)
}

// processNextMessage never flushes.
func processNextMessage(ctx context.Context, consumer *partitionConsumer) error {
	messages, _, err := consumer.partition.Read(ctx, consumer.checkpoint.NextOffset)
	if len(messages) == 0 {
		return err
	}
	return consumer.processMessage(ctx, messages[0])
}

// consumeToEnd aggregates and flushes every message after the checkpoint.
func consumeToEnd(tb testing.TB, a testAggregator, partition clickstream.Partition) {
	tb.Helper()
	consumer, err := resumeConsumer(tb.Context(), a, partition)
	requireNoError(tb, err)
	for {
		messages, _, err := partition.Read(tb.Context(), consumer.checkpoint.NextOffset)
		requireNoError(tb, err)
		if len(messages) == 0 {
			break
		}
		requireNoError(tb, consumer.processMessages(tb.Context(), messages))
	}
	requireNoError(tb, consumer.flush(tb.Context()))
}

// encodeRandomBatches spreads clicks over three days, up to eight hours out of order. About one in ten is by a bot.
func encodeRandomBatches(random *rand.Rand, batchCount int) (messages [][]byte, humanClickCount int64) {
	startMillis, producers := time.Now().Add(-96*time.Hour).UnixMilli(), []uint64{random.Uint64(), random.Uint64()}
	for i := range batchCount {
		b := &clicks.Batch{
			Producer: producers[i%2], Sequence: uint64(i/2 + 1), BaseTime: startMillis + int64(i)*72*3600_000/int64(batchCount),
			Texts: []string{"", "w", "w\nt", browserUserAgent, "curl/8.0", "IN"},
		}
		for range 1 + random.IntN(150) {
			linkIndex, botCount := random.IntN(1+random.IntN(randomLinkCount)), random.IntN(10)/9
			humanClickCount += int64(1 - botCount)
			b.Texts, b.LinkIds = append(b.Texts, fmt.Sprint("site", random.IntN(500))), append(b.LinkIds, newTestLink(linkIndex).Id)
			b.Links, b.Owners, b.Delays = append(b.Links, fmt.Sprint("c", linkIndex)), append(b.Owners, uint32(1+linkIndex%2)), append(b.Delays, random.Int64N(8*3600_000))
			b.Visitors, b.Agents, b.Referrers = append(b.Visitors, random.Uint32()), append(b.Agents, uint32(3+botCount)), append(b.Referrers, uint32(len(b.Texts)-1))
			b.Countries, b.Rules, b.EraseDays = append(b.Countries, 5), append(b.Rules, random.Uint32N(3)), append(b.EraseDays, 0)
		}
		data, _ := b.MarshalVT()
		messages = append(messages, data)
	}
	return messages, humanClickCount
}

// encodeCampaignBatch encodes one click at clickTime for each of linkCount links, numbered from firstLink.
func encodeCampaignBatch(sequence uint64, clickTime time.Time, firstLink, linkCount int) []byte {
	links := make([]*link.Link, linkCount)
	for i := range links {
		links[i] = newTestLink(firstLink + i)
	}
	return encodeLinkClicks(sequence, clickTime, links...)
}

// encodeLinkClicks encodes one click at clickTime for each of links.
func encodeLinkClicks(sequence uint64, clickTime time.Time, links ...*link.Link) []byte {
	b := &clicks.Batch{Producer: 1, Sequence: sequence, BaseTime: clickTime.UnixMilli(), Texts: []string{"", "w\nt", browserUserAgent, "referrer.example", "IN"}}
	for _, l := range links {
		b.Links, b.LinkIds, b.Owners, b.Delays = append(b.Links, string(l.StatsKey())), append(b.LinkIds, l.Id), append(b.Owners, 1), append(b.Delays, 0)
		b.Visitors, b.Agents, b.Referrers = append(b.Visitors, rand.Uint32()), append(b.Agents, 2), append(b.Referrers, 3)
		b.Countries, b.Rules, b.EraseDays = append(b.Countries, 4), append(b.Rules, 0), append(b.EraseDays, uint32(l.PurgeDay()))
	}
	data, _ := b.MarshalVT()
	return data
}

// formatDayStats formats the statistics of a rollup's day, independently of the order of its labels.
func formatDayStats(r *rollup.Rollup) string {
	countsByLabel := map[string]uint64{}
	for i, label := range r.Labels {
		countsByLabel[label] = r.Counts[i]
	}
	return fmt.Sprint(r.Slots, r.Visitors, countsByLabel, r.PriorClicks)
}
