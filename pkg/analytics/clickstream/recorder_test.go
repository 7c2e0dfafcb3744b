package clickstream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/netip"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/shortfleet/shortfleet/pkg/analytics/visitor"
	"github.com/shortfleet/shortfleet/pkg/clicks"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

const testPartitionCount = 3

// flakySink appends the messages of every call, but returns an error from the first call for each partition.
type flakySink struct {
	mu                  sync.Mutex
	messagesByPartition map[int][][]byte
	// isDown makes calls fail without appending.
	isDown atomic.Bool
}

func newFlakySink() *flakySink { return &flakySink{messagesByPartition: map[int][][]byte{}} }

func (s *flakySink) Send(_ context.Context, partition int, messages [][]byte) error {
	if s.isDown.Load() {
		return errors.New("the sink is down")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	isFirstCall := s.messagesByPartition[partition] == nil
	s.messagesByPartition[partition] = append(s.messagesByPartition[partition], messages...)
	if isFirstCall {
		return errors.New("the acknowledgment was lost")
	}
	return nil
}

func requireNoError(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func openStore(tb testing.TB, tables table.Driver) *store.Store {
	tb.Helper()
	clickStore, err := store.Open(tb.Context(), tables, clock.NewSystem(), changefeed.NewLocalPublisher(new(changefeed.Listeners)))
	requireNoError(tb, err)
	return clickStore
}

func openMemoryStore(tb testing.TB) *store.Store {
	tb.Helper()
	return openStore(tb, tabletest.OpenInMemory(tb, nil))
}

func newTestRecorder(clickStore *store.Store, sink Sink, bufferBytes int64) *Recorder {
	return NewRecorder(Config{
		PartitionCount: testPartitionCount, BufferBytes: bufferBytes, Store: clickStore,
		LookupCountry: func(visitor.Visitor) visitor.Country { return visitor.Country{'I', 'N'} },
		GetVisitorKey: func(context.Context, clock.Day) ([]byte, error) { return []byte("key"), nil },
	}, sink, slog.New(slog.DiscardHandler), prometheus.NewRegistry())
}

// startRecorder must be called in a synctest bubble. stop returns the result of Run.
func startRecorder(t *testing.T, recorder *Recorder) (stop func() error) {
	ctx, cancel := context.WithCancel(t.Context())
	runErr := make(chan error, 1)
	go func() { runErr <- recorder.Run(ctx) }()
	synctest.Wait()
	return func() error {
		cancel()
		return <-runErr
	}
}

// recordClicks records clicks on 50 links, with 3,000 User-Agents of the maximum length.
func recordClicks(recorder *Recorder, clickCount int) {
	for i := range clickCount {
		click := Click{StatsKey: link.StatsKey(fmt.Sprint("c", i%50)), Owner: "w", Time: clock.FromTime(time.Now()), Visitor: visitor.Visitor{Addr: netip.MustParseAddr("203.0.113.9")}}
		recorder.RecordClick(click, fmt.Appendf(nil, "agent \xff%d %0600d", i%3000, 0), []byte("https://Example.org/private?token=1"))
	}
}

// recordAndSendClicks calls Run with a canceled context, so that the flush at shutdown sends every click.
func recordAndSendClicks(tb testing.TB, clickCount int) *flakySink {
	tb.Helper()
	sink := newFlakySink()
	recorder := newTestRecorder(openMemoryStore(tb), sink, 1<<30)
	recordClicks(recorder, clickCount)
	ctx, cancel := context.WithCancel(tb.Context())
	cancel()
	requireNoError(tb, recorder.Run(ctx))
	return sink
}

func TestClicksOfOneIDBlockShareAPartitionAndCarryTheirIDs(t *testing.T) {
	const clickCount = 20 * link.IDsPerBlock
	sink := newFlakySink()
	recorder := newTestRecorder(openMemoryStore(t), sink, 1<<30)
	idByStatsKey := map[string]uint64{}
	for i := range uint64(clickCount) {
		// Every fifth link is stored by code.
		statsKey := fmt.Sprint("c", i)
		idByStatsKey[statsKey] = i * min(i%5, 1)
		recorder.RecordClick(Click{StatsKey: link.StatsKey(statsKey), LinkID: idByStatsKey[statsKey], Time: clock.FromTime(time.Now())}, nil, nil)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	requireNoError(t, recorder.Run(ctx))

	partitionByBlock, isPartitionUsed := map[uint64]int{}, map[int]bool{}
	for partition, messages := range sink.messagesByPartition {
		var batch clicks.Batch
		requireNoError(t, batch.Decode(messages[0]))
		for i, statsKey := range batch.Links {
			id := batch.GetLinkID(i)
			if id != idByStatsKey[statsKey] {
				t.Fatalf("the link ID of %s is %d, expected %d", statsKey, id, idByStatsKey[statsKey])
			}
			if id == 0 {
				continue
			}
			if previous, ok := partitionByBlock[id/link.IDsPerBlock]; ok && previous != partition {
				t.Fatalf("the block of ID %d was sent to partitions %d and %d", id, previous, partition)
			}
			partitionByBlock[id/link.IDsPerBlock], isPartitionUsed[partition] = partition, true
		}
	}
	if len(isPartitionUsed) != testPartitionCount {
		t.Errorf("the blocks were sent to %d partitions, expected %d", len(isPartitionUsed), testPartitionCount)
	}
}

func TestEveryClickIsSentInOrderWithoutAddressOrReferrerPath(t *testing.T) {
	const expectedClickCount = 20_000
	sink := recordAndSendClicks(t, expectedClickCount)
	clickCount, partitionByStatsKey := 0, map[string]int{}
	for partition, messages := range sink.messagesByPartition {
		var lastSequence uint64
		for _, message := range messages {
			var batch clicks.Batch
			if err := batch.Decode(message); err != nil || len(message) > MaxMessageBytes || batch.Sequence > lastSequence+1 {
				t.Fatalf("batch %d follows batch %d and has %d bytes; Decode returned %v", batch.Sequence, lastSequence, len(message), err)
			}
			referrer := batch.Texts[batch.Referrers[0]]
			if bytes.Contains(message, []byte("token")) || bytes.Contains(message, []byte{203, 0, 113}) || referrer != "example.org" {
				t.Fatalf("batch %d contains a query or an address, or its referrer %q is not example.org", batch.Sequence, referrer)
			}
			if batch.Sequence > lastSequence {
				lastSequence, clickCount = batch.Sequence, clickCount+len(batch.Links)
			}
			for _, statsKey := range batch.Links {
				if previous, ok := partitionByStatsKey[statsKey]; ok && previous != partition {
					t.Fatalf("%s was sent to partitions %d and %d", statsKey, previous, partition)
				}
				partitionByStatsKey[statsKey] = partition
			}
		}
	}
	if clickCount != expectedClickCount || len(sink.messagesByPartition) != testPartitionCount {
		t.Errorf("%d clicks were sent to %d partitions, expected %d and %d", clickCount, len(sink.messagesByPartition), expectedClickCount, testPartitionCount)
	}
}

func TestBufferOverflowIsCountedAsDroppedClicks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const clickCount = 20_000
		sink := newFlakySink()
		sink.isDown.Store(true)
		recorder := newTestRecorder(openMemoryStore(t), sink, 1<<20)
		stop := startRecorder(t, recorder)
		recordClicks(recorder, clickCount)
		sink.isDown.Store(false)
		requireNoError(t, stop())
		sent, dropped := testutil.ToFloat64(recorder.sentClicks), testutil.ToFloat64(recorder.droppedClicks)
		if sent == 0 || dropped == 0 || sent+dropped != clickCount {
			t.Errorf("%v clicks were sent and %v dropped, expected more than 0 of each, and %d in total", sent, dropped, clickCount)
		}
	})
}

func TestPendingClicksStayBoundedAndAreNotDroppedIfBatchingFallsBehind(t *testing.T) {
	const clickCount, bufferBytes = 20_000, 16 << 20
	recorder := newTestRecorder(nil, nil, bufferBytes)
	// Batching has started, but the goroutine of Run never runs.
	recorder.visitorKeys.refreshKeys(t.Context())
	recorder.isBatching = true
	recordClicks(recorder, clickCount)
	if headerBytes := cap(recorder.pending.headers) + cap(recorder.taken.headers); headerBytes > bufferBytes/4 {
		t.Errorf("the headers of pending clicks take %d bytes, expected at most %d", headerBytes, bufferBytes/4)
	}
	recorder.stopBatching()
	if queuedCount := recorder.queuedClicks.Load(); queuedCount != clickCount {
		t.Errorf("%d clicks are queued, expected %d", queuedCount, clickCount)
	}
}

func TestClicksBeyondThePendingLimitAreCountedAsDroppedAfterShutdown(t *testing.T) {
	const clickCount = 2000
	recorder := newTestRecorder(nil, nil, 1<<20)
	recorder.stopBatching()
	recordClicks(recorder, clickCount)
	if dropped := int(testutil.ToFloat64(recorder.droppedClicks)); dropped == 0 || dropped+len(recorder.pending.clicks) != clickCount {
		t.Errorf("%d clicks were dropped and %d are pending, expected more than 0 dropped and %d in total", dropped, len(recorder.pending.clicks), clickCount)
	}
}

func TestReferrerIsReducedToAValidLowerCaseHost(t *testing.T) {
	for input, expected := range map[string]string{
		"https://u:p@WWW.Example.org.:8/x": "www.example.org", "android-app://com.example.mail": "com.example.mail",
		"": "", "example.org": "", "https://<b>/": "", "https://" + strings.Repeat("a", maxReferrerBytes-8): "",
	} {
		if actual := string(parseReferrerHost([]byte(input))); actual != expected {
			t.Errorf("parseReferrerHost(%q) = %q, expected %q", input, actual, expected)
		}
	}
}

// Package clicks cannot import package link, so this test keeps its check consistent with link.StatsKey.
func TestDecodeAcceptsOnlyTheStatsKeysOfLinks(t *testing.T) {
	for _, statsKey := range []link.StatsKey{
		(&link.Link{Code: "abc", Kind: link.Kind_KIND_MINTED}).StatsKey(), link.NewWorkspaceStatsKey("w"), link.NewTagStatsKey("w", "t"),
	} {
		builder := &newPartitionBuffer(0).builder
		builder.appendClick(&Click{StatsKey: statsKey, Time: clock.FromTime(time.Now())}, 0, 0, visitor.Country{}, nil, nil)
		message, err := builder.MarshalVT()
		if err != nil {
			t.Fatal(err)
		}
		if err := new(clicks.Batch).Decode(message); (err == nil) != statsKey.IsLink() {
			t.Errorf("Decode returned %v for %q, whose IsLink is %v", err, statsKey, statsKey.IsLink())
		}
	}
}

func FuzzDecodedBatchHasValidIndexes(f *testing.F) {
	sink := recordAndSendClicks(f, 1)
	for _, messages := range sink.messagesByPartition {
		f.Add(messages[0])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var b clicks.Batch
		if b.Decode(data) != nil {
			return
		}
		for i, statsKey := range b.Links {
			_ = fmt.Sprint(b.Texts[b.Owners[i]], b.Texts[b.Agents[i]], b.Texts[b.Referrers[i]], b.Texts[b.Countries[i]], b.Visitors[i], b.Rules[i], b.EraseDays[i])
			if statsKey == "" || b.BaseTime+b.Delays[i] <= 0 {
				t.Fatalf("click %d has no link or no time", i)
			}
		}
	})
}
