package clickstream

import (
	"context"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/shortfleet/shortfleet/pkg/clicks"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// handoverClickCount clicks of recordClicks take several segments for each partition buffer.
const handoverClickCount = 12_000

type sinkFunc func(ctx context.Context, bufferIndex int, messages [][]byte) error

func (f sinkFunc) Send(ctx context.Context, bufferIndex int, messages [][]byte) error {
	return f(ctx, bufferIndex, messages)
}

// countDistinctClicks applies the aggregator's duplicate filter to each partition.
func (s *flakySink) countDistinctClicks(t *testing.T) (clickCount int) {
	t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, messages := range s.messagesByPartition {
		lastSequences := map[uint64]uint64{}
		for _, message := range messages {
			var batch clicks.Batch
			requireNoError(t, batch.Decode(message))
			if batch.Sequence > lastSequences[batch.Producer] {
				lastSequences[batch.Producer], clickCount = batch.Sequence, clickCount+len(batch.Links)
			}
		}
	}
	return clickCount
}

// openSwitchableStore returns a store whose calls fail while isDown is set.
func openSwitchableStore(t *testing.T) (clickStore *store.Store, isDown *atomic.Bool) {
	t.Helper()
	isDown = new(atomic.Bool)
	return openStore(t, tabletest.FaultyDriver{Driver: tabletest.OpenInMemory(t, nil), NextFault: func(bool) tabletest.Fault {
		if isDown.Load() {
			return tabletest.FailBeforeWrite
		}
		return tabletest.NoFault
	}}), isDown
}

// recordAndStop runs a recorder for handoverClickCount clicks, and checks the duration of its shutdown.
func recordAndStop(t *testing.T, clickStore *store.Store, sink Sink) (*Recorder, error) {
	t.Helper()
	recorder := newTestRecorder(clickStore, sink, 64<<20)
	stop := startRecorder(t, recorder)
	recordClicks(recorder, handoverClickCount)
	stoppingSince := time.Now()
	err := stop()
	if elapsed := time.Since(stoppingSince); elapsed > drainTimeout {
		t.Errorf("the shutdown took %v, expected at most %v", elapsed, drainTimeout)
	}
	return recorder, err
}

func waitForCancellation(ctx context.Context, _ int, _ [][]byte) error {
	<-ctx.Done()
	return ctx.Err()
}

func countStoredBatches(t *testing.T, tables table.Driver) (batchCount int) {
	t.Helper()
	rows, err := tables.ScanTable(t.Context(), table.PartitionRange{Table: table.ClickLog, Limit: 10_000})
	requireNoError(t, err)
	for _, row := range rows {
		if !strings.HasPrefix(row.Partition, "handovers/") {
			batchCount++
		}
	}
	return batchCount
}

func TestHandoverIsCountedOnceUnderAnyMixOfFaults(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var randomMu sync.Mutex
				random := rand.New(rand.NewPCG(seed, 1))
				drawInt := func(limit int) int {
					randomMu.Lock()
					defer randomMu.Unlock()
					return random.IntN(limit)
				}
				tables, topic := tabletest.OpenInMemory(t, nil), newFlakySink()
				var injectsFaults, isTopicUp atomic.Bool
				clickStore := openStore(t, tabletest.FaultyDriver{Driver: tables, NextFault: func(isWrite bool) tabletest.Fault {
					if isWrite && injectsFaults.Load() && drawInt(4) == 0 {
						return tabletest.Fault(1 + drawInt(2))
					}
					return tabletest.NoFault
				}})
				injectsFaults.Store(true)
				// A send that fails has appended any prefix of its messages.
				sink := sinkFunc(func(ctx context.Context, bufferIndex int, messages [][]byte) error {
					time.Sleep(time.Duration(drawInt(2000)) * time.Millisecond)
					if isTopicUp.Load() && drawInt(3) > 0 {
						return topic.Send(ctx, bufferIndex, messages)
					}
					_ = topic.Send(ctx, bufferIndex, messages[:drawInt(len(messages)+1)])
					return tabletest.ErrInjected
				})
				_, err := recordAndStop(t, clickStore, sink)
				requireNoError(t, err)

				// Pairs of recorders deliver concurrently, and stop at random times.
				isTopicUp.Store(true)
				for hasPending := true; hasPending; {
					stopFirst, stopSecond := startRecorder(t, newTestRecorder(clickStore, sink, 1<<20)), startRecorder(t, newTestRecorder(clickStore, sink, 1<<20))
					time.Sleep(time.Duration(drawInt(20)) * time.Second)
					requireNoError(t, stopFirst())
					requireNoError(t, stopSecond())
					pending, err := clickStore.ListPendingHandovers(t.Context())
					requireNoError(t, err)
					hasPending = len(pending) > 0
				}
				if clickCount, batchCount := topic.countDistinctClicks(t), countStoredBatches(t, tables); clickCount != handoverClickCount || batchCount != 0 {
					t.Errorf("%d clicks were delivered and %d batches remain stored, expected %d and 0", clickCount, batchCount, handoverClickCount)
				}
			})
		})
	}
}

func TestRunningRecorderDeliversHandoverOnceTheSinkRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clickStore, topic := openMemoryStore(t), newFlakySink()
		topic.isDown.Store(true)
		survivor := newTestRecorder(clickStore, topic, 1<<20)
		stopSurvivor := startRecorder(t, survivor)
		_, err := recordAndStop(t, clickStore, sinkFunc(waitForCancellation))
		requireNoError(t, err)
		time.Sleep(time.Minute)
		pendingBefore := testutil.ToFloat64(survivor.pendingHandovers)
		topic.isDown.Store(false)
		time.Sleep(2 * time.Minute)
		requireNoError(t, stopSurvivor())
		if pendingAfter := testutil.ToFloat64(survivor.pendingHandovers); pendingBefore != 1 || pendingAfter != 0 {
			t.Errorf("%v handovers were pending during the outage and %v after it, expected 1 and 0", pendingBefore, pendingAfter)
		}
		if clickCount := topic.countDistinctClicks(t); clickCount != handoverClickCount {
			t.Errorf("%d clicks were delivered, expected %d", clickCount, handoverClickCount)
		}
	})
}

func TestUndeliveredHandoverIsKeptForAWeekAndThenExpires(t *testing.T) {
	testClock := tabletest.NewClock()
	tables, processClock := tabletest.OpenInMemory(t, testClock.Now), testClock.NewProcessClock()
	clickStore, err := store.Open(t.Context(), tables, processClock, nil)
	requireNoError(t, err)
	recorder := newTestRecorder(clickStore, nil, 1<<20)
	recorder.config.Clock = processClock
	recorder.visitorKeys.refreshKeys(t.Context())
	recordClicks(recorder, 10)
	recorder.stopBatching()
	if !recorder.storeHandover(t.Context()) {
		t.Fatal("storeHandover failed")
	}
	for _, step := range []struct {
		delay     time.Duration
		isPending bool
	}{{7 * 24 * time.Hour, true}, {24 * time.Hour, false}} {
		testClock.Advance(step.delay)
		pending, err := clickStore.ListPendingHandovers(t.Context())
		requireNoError(t, err)
		if batchCount := countStoredBatches(t, tables); (len(pending) > 0) != step.isPending || (batchCount > 0) != step.isPending {
			t.Errorf("%d handovers and %d batches remain after another %v, expected isPending = %v", len(pending), batchCount, step.delay, step.isPending)
		}
	}
}

func TestShutdownThatLosesClicksReturnsTheirCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clickStore, isStoreDown := openSwitchableStore(t)
		isStoreDown.Store(true)
		recorder, err := recordAndStop(t, clickStore, sinkFunc(waitForCancellation))
		dropped := testutil.ToFloat64(recorder.droppedClicks)
		if err == nil || !strings.Contains(err.Error(), fmt.Sprint(handoverClickCount, " clicks")) || dropped != handoverClickCount {
			t.Errorf("Run returned %v with %v clicks dropped, expected an error that reports all %d", err, dropped, handoverClickCount)
		}
	})
}

func TestShutdownKeepsSendingWhileTheStoreIsDown(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		clickStore, isStoreDown := openSwitchableStore(t)
		topic := newFlakySink()
		isStoreDown.Store(true)
		topic.isDown.Store(true)
		time.AfterFunc(drainTimeout-time.Second, func() { topic.isDown.Store(false) })
		_, err := recordAndStop(t, clickStore, topic)
		requireNoError(t, err)
		if clickCount := topic.countDistinctClicks(t); clickCount != handoverClickCount {
			t.Errorf("%d clicks were sent, expected %d", clickCount, handoverClickCount)
		}
	})
}
