package aggregator

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/shortfleet/shortfleet/pkg/analytics/clickstream"
	"github.com/shortfleet/shortfleet/pkg/clicks"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// dumpRollups formats every rollup without its position, and sums the lifetime clicks of all links.
func dumpRollups(t *testing.T, s *store.Store) (lines []string, lifetimeClicks int64) {
	t.Helper()
	keys, links := []store.SeriesKey{{StatsKey: link.NewWorkspaceStatsKey("w")}, {StatsKey: link.NewTagStatsKey("w", "t")}}, []*link.Link{}
	for i := range randomLinkCount {
		l := newTestLink(i)
		keys, links = append(keys, store.NewLinkSeriesKey(l)), append(links, l)
	}
	for _, key := range keys {
		rollups, err := s.ListRollups(t.Context(), key, 1, 100_000)
		requireNoError(t, err)
		for _, r := range rollups {
			lines = append(lines, fmt.Sprintln(key, r.Day, formatDayStats(r), r.Lifetime, r.FirstClickTime, r.LastClickOffset))
		}
	}
	totals, err := s.GetLifetimeClicks(t.Context(), links)
	requireNoError(t, err)
	for _, total := range totals {
		lifetimeClicks += total
	}
	slices.Sort(lines)
	return lines, lifetimeClicks
}

func TestAnyMixOfFaultsGivesTheRollupsOfOneCleanPass(t *testing.T) {
	for seed := range uint64(12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 1))
			reference, injectsFaults := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64), false
			faulty := newTestAggregator(t, tabletest.FaultyDriver{Driver: tabletest.OpenInMemory(t, nil), NextFault: func(isWrite bool) tabletest.Fault {
				if injectsFaults && isWrite && random.IntN(3) == 0 {
					return tabletest.Fault(1 + random.IntN(4))
				}
				return tabletest.NoFault
			}}, int(seed%2))
			var expectedClicks int64
			// The second iteration is a recreated topic, whose offsets restart at 0.
			for range 2 {
				messages, humanClickCount := encodeRandomBatches(random, 20+random.IntN(30))
				expectedClicks += humanClickCount
				consumeToEnd(t, reference, &fakePartition{messages: messages})
				withDuplicates := new(fakePartition)
				for i, message := range messages {
					if withDuplicates.messages = append(withDuplicates.messages, message); random.IntN(4) == 0 {
						withDuplicates.messages = append(withDuplicates.messages, messages[random.IntN(i+1)])
					}
				}
				injectsFaults = true
				interleaveConsumers(t.Context(), random, faulty, withDuplicates)
				injectsFaults = false
				consumeToEnd(t, faulty, withDuplicates)
			}
			expected, _ := dumpRollups(t, reference.store)
			actual, actualClicks := dumpRollups(t, faulty.store)
			if !slices.Equal(actual, expected) {
				t.Errorf("the %d rollups differ from the %d of a run without faults", len(actual), len(expected))
			}
			if actualClicks != expectedClicks {
				t.Errorf("the lifetime clicks are %d, expected %d", actualClicks, expectedClicks)
			}
		})
	}
}

// interleaveConsumers makes up to three consumers of one partition read, flush and restart in random order.
func interleaveConsumers(ctx context.Context, random *rand.Rand, a testAggregator, partition *fakePartition) {
	var consumers [3]*partitionConsumer
	for range 200 {
		var err error
		i := random.IntN(len(consumers))
		switch action := random.IntN(20); {
		case consumers[i] == nil || action == 0:
			consumers[i], err = resumeConsumer(ctx, a, partition)
		case action < 5:
			err = consumers[i].flush(ctx)
		default:
			err = processNextMessage(ctx, consumers[i])
		}
		if err != nil {
			consumers[i] = nil
		}
	}
}

func TestExpiredAndMalformedBatchesAreCounted(t *testing.T) {
	a := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64)
	messages, _ := encodeRandomBatches(rand.New(rand.NewPCG(1, 1)), 10)
	consumeToEnd(t, a, &fakePartition{messages: messages[:2]})
	consumeToEnd(t, a, &fakePartition{messages: append(messages, []byte("not a batch")), firstOffset: 5})
	if expired, malformed := testutil.ToFloat64(a.metrics.expiredBatches), testutil.ToFloat64(a.metrics.malformedBatches); expired != 3 || malformed != 1 {
		t.Errorf("%v batches expired and %v were malformed, expected 3 and 1", expired, malformed)
	}
}

// switchableStore fails every write of rollups until isAvailable is set.
type switchableStore struct {
	Store
	isAvailable atomic.Bool
}

func (s *switchableStore) PutRollups(ctx context.Context, partition int, position int64, rows []store.RollupPut) error {
	if !s.isAvailable.Load() {
		return context.DeadlineExceeded
	}
	return s.Store.PutRollups(ctx, partition, position, rows)
}

func TestLagGrowsDuringAStoreOutageAndAggregationResumesPromptly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		a := newTestAggregator(t, tabletest.OpenInMemory(t, nil), 64)
		stream, rollupStore := openStoredLog(t, a), &switchableStore{Store: a.store}
		a.source, a.Aggregator.store = stream, rollupStore
		requireNoError(t, stream.Send(t.Context(), 0, [][]byte{encodeCampaignBatch(1, time.Now(), 0, 1)}))
		ctx, cancel := context.WithCancel(t.Context())
		runErr := make(chan error)
		go func() { runErr <- a.Run(ctx) }()

		// One attempt is a restart delay, a flush interval, and a Read that waits for messages.
		const outageDuration, maxAttemptDuration = 10 * time.Minute, maxRestartDelay + minFlushInterval + 500*time.Millisecond
		time.Sleep(outageDuration)
		if actual, expected := testutil.ToFloat64(a.metrics.lagSeconds), (outageDuration - maxAttemptDuration).Seconds(); actual < expected {
			t.Errorf("the lag is %v s, expected at least %v s", actual, expected)
		}
		rollupStore.isAvailable.Store(true)
		time.Sleep(maxAttemptDuration)
		if actual := testutil.ToFloat64(a.metrics.aggregatedClicks); actual != 1 {
			t.Errorf("%v clicks are aggregated %v after the outage, expected 1", actual, maxAttemptDuration)
		}
		cancel()
		requireNoError(t, <-runErr)
	})
}

func measureLiveHeapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// eventDiscardingDriver stores no row of the event log, which an in-memory driver would keep on the heap.
type eventDiscardingDriver struct{ table.Driver }

func (d eventDiscardingDriver) Put(ctx context.Context, puts ...table.Put) error {
	if len(puts) > 0 && puts[0].Table == table.Events {
		return nil
	}
	return d.Driver.Put(ctx, puts...)
}

func TestMemoryStaysBoundedWithAMillionAgentsAndReferrers(t *testing.T) {
	const batchCount, clicksPerBatch, maxGrowthBytes = 1000, 1000, 8 << 20
	consumer, err := resumeConsumer(t.Context(), newTestAggregator(t, eventDiscardingDriver{tabletest.OpenInMemory(t, nil)}, 4), new(fakePartition))
	requireNoError(t, err)
	var earlyHeapBytes int64
	for offset := range batchCount {
		b := &clicks.Batch{Producer: 1, Sequence: uint64(offset + 1), BaseTime: time.Now().UnixMilli(), Texts: []string{"", "w"}}
		for i := range clicksPerBatch {
			b.Texts = append(b.Texts, fmt.Sprint(browserUserAgent, ".", offset, ".", i), fmt.Sprint("site", offset, "-", i))
			b.Links, b.Owners, b.Delays = append(b.Links, fmt.Sprint("c", i%20)), append(b.Owners, 1), append(b.Delays, 0)
			b.Visitors = append(b.Visitors, uint32(offset*clicksPerBatch+i))
			b.Agents, b.Referrers = append(b.Agents, uint32(len(b.Texts)-2)), append(b.Referrers, uint32(len(b.Texts)-1))
		}
		b.Countries, b.Rules, b.EraseDays = make([]uint32, clicksPerBatch), make([]uint32, clicksPerBatch), make([]uint32, clicksPerBatch)
		data, err := b.MarshalVT()
		requireNoError(t, err)
		requireNoError(t, consumer.processMessages(t.Context(), []clickstream.Message{{Offset: int64(offset), Value: data}}))
		if offset == batchCount/4 {
			earlyHeapBytes = measureLiveHeapBytes()
		}
	}
	if finalHeapBytes := measureLiveHeapBytes(); finalHeapBytes > earlyHeapBytes+maxGrowthBytes {
		t.Errorf("the heap grew from %d to %d bytes, expected at most %d more", earlyHeapBytes, finalHeapBytes, maxGrowthBytes)
	}
	runtime.KeepAlive(consumer)
}
