package webhook

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

func TestNewEventsAreDeliveredInOrderAndNotRepeatedAfterRestart(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		h.log.appendEvents(5, api.Event{})
		w := h.addWebhook("a", respondWithStatus(200))
		h.log.appendEvents(2500, api.Event{})
		stopManager := h.startManager(h.Manager)
		h.assertDelivered(w, 5, 2505)
		assertEqual(h.T, "the request count", len(w.listRequests()), 3)
		assertEqual(h.T, "the delivered events metric", testutil.ToFloat64(h.metrics.deliveredEvents), 2500)
		stopManager()
		h.log.appendEvents(1, api.Event{})
		h.startManager(h.newManager(h.tables))
		h.assertDelivered(w, 5, 2506)
	})
}

func TestOnlyBacklogWaitsForCore(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		var waitCount atomic.Int32
		h.config.RunOnCore = func(_ context.Context, compute func()) { waitCount.Add(1); compute() }
		w := h.addWebhook("a", respondWithStatus(200))
		h.log.appendEvents(2500, api.Event{})
		h.startManager(h.Manager)
		time.Sleep(time.Second)
		h.log.appendEvents(1, api.Event{})
		time.Sleep(time.Second)
		h.assertDelivered(w, 0, 2501)
		assertEqual(h.T, "the number of waits for a core", waitCount.Load(), 2)
	})
}

func TestRetriesBackOffAndContinueForMoreThanOneDay(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		const outage, sleepDuration = 25 * time.Hour, 30 * time.Minute
		w := h.addWebhook("a", respondWithStatus(500))
		h.log.appendEvents(3, api.Event{})
		h.startManager(h.Manager)
		time.Sleep(time.Millisecond)
		h.log.appendEvents(2, api.Event{})
		time.Sleep(sleepDuration - time.Millisecond)
		h.skippedTime.Add(int64(outage - 2*sleepDuration))
		time.Sleep(sleepDuration)
		requests, stored := w.listRequests(), h.getStored(w)
		for i, expected := 1, initialRetryDelay; i < len(requests); i, expected = i+1, min(2*expected, maxRetryDelay) {
			if delay := requests[i].time.Sub(requests[i-1].time); (delay - expected).Abs() > expected/4 {
				h.Fatalf("the delay of retry %d is %v, expected about %v", i, delay, expected)
			}
			assertEqual(h.T, "the ID of a retry", requests[i].header.Get("Webhook-Id"), requests[0].header.Get("Webhook-Id"))
		}
		lag, err := h.GetLag(h.Context(), testWorkspace, stored)
		requireNoError(h.T, err)
		assertEqual(h.T, "the lag", lag, outage)
		assertEqual(h.T, "the lag metrics", [2]time.Duration{h.metrics.getMaxLag(false), h.metrics.getMaxLag(true)}, [2]time.Duration{0, outage})
		assertEqual(h.T, "the failure count", int(stored.Status.FailureCount), len(requests))
		assertEqual(h.T, "the last error", stored.Status.LastError, "the receiver responded with status 500; expected 2xx")

		w.setResponse(respondWithStatus(200))
		time.Sleep(maxRetryDelay * 5 / 4)
		h.assertDelivered(w, 0, 5)
		assertEqual(h.T, "the failure count", h.getStored(w).Status.FailureCount, 0)
		assertEqual(h.T, "the lag metric", h.metrics.getMaxLag(true)+h.metrics.getMaxLag(false), 0)
	})
}

func TestRetryAfterDelaysRetryUntilWebhookIsChanged(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		w := h.addWebhook("a", func(_ recordedRequest, header http.Header) int { header.Set("Retry-After", "120"); return 429 })
		h.log.appendEvents(1, api.Event{})
		h.startManager(h.Manager)
		time.Sleep(119 * time.Second)
		assertEqual(h.T, "the request count", len(w.listRequests()), 1)
		h.updateSettings(w, func(*Settings) {})
		assertEqual(h.T, "the request count after a change", len(w.listRequests()), 2)
	})
}

func TestUnresponsiveReceiversDelayNoOtherWebhook(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		var unresponsive []testWebhook
		for index := range api.MaxWebhooks - 1 {
			unresponsive = append(unresponsive, h.addWebhook(strconv.Itoa(index), respondWithStatus(0)))
		}
		event := api.Event{Link: api.EventLink{Ref: strings.Repeat("r", 400)}}
		h.log.appendEvents(1000, event)
		h.startManager(h.Manager)
		heldBytes := 0
		for _, w := range unresponsive {
			if request := w.listRequests()[0]; len(request.eventIDs) > smallBatchSize {
				heldBytes += len(request.body)
			}
		}
		if limit := int(h.bodyMemory.MaxWeight()); heldBytes > limit || heldBytes < limit/2 {
			h.Errorf("the large batches hold %d bytes, expected almost %d", heldBytes, limit)
		}
		healthy := h.addWebhook("healthy", respondWithStatus(200))
		h.log.appendEvents(2000, event)
		time.Sleep(idlePollInterval)
		h.assertDelivered(healthy, 1000, 3000)

		time.Sleep(attemptTimeout)
		assertEqual(h.T, "the last error", h.getStored(unresponsive[0]).Status.LastError, "the receiver did not respond within 15s")
	})
}

func TestBatchShrinksUntilReceiverAcceptsItAndGrowsSlowly(t *testing.T) {
	for name, status := range map[string]int{"too large": http.StatusRequestEntityTooLarge, "timeout": 0} {
		t.Run(name, func(t *testing.T) {
			runSenderTest(t, func(h *testHarness) {
				w := h.addWebhook("a", func(request recordedRequest, _ http.Header) int {
					if len(request.eventIDs) > 100 {
						return status
					}
					return 200
				})
				h.log.appendEvents(1000, api.Event{})
				h.startManager(h.Manager)
				time.Sleep(10 * time.Minute)
				h.assertDelivered(w, 0, 1000)
				rejected := slices.DeleteFunc(w.listRequests(), func(request recordedRequest) bool { return request.isDelivered })
				// Their sizes are 1000, 500, 250 and 125.
				assertEqual(h.T, "the number of rejected requests", len(rejected), 4)
			})
		})
	}
}

func TestBodyOfLargeEventsStaysWithinLimit(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		w := h.addWebhook("a", respondWithStatus(200))
		h.log.appendEvents(1000, api.Event{Link: api.EventLink{Ref: strings.Repeat("r", 3000) + "\xff"}})
		h.startManager(h.Manager)
		h.assertDelivered(w, 0, 1000)
		for _, request := range w.listRequests() {
			if len(request.body) > maxBodyBytes {
				h.Errorf("a body has %d bytes, over the limit of %d", len(request.body), maxBodyBytes)
			}
		}
	})
}

// The sender runs in another process than the changes, so no notification precedes its next read.
func TestWebhookPausedDuringRequestResumesAtItsCursor(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		w := h.addWebhook("a", func(recordedRequest, http.Header) int { time.Sleep(time.Second); return 200 })
		h.log.appendEvents(3, api.Event{})
		sendingManager := h.newManager(h.tables)
		h.startManager(sendingManager)
		time.Sleep(time.Millisecond)
		h.updateSettings(w, func(settings *Settings) { settings.Paused = true })
		h.log.appendEvents(2, api.Event{})
		time.Sleep(time.Minute)
		h.assertDelivered(w, 0, 3)
		assertEqual(h.T, "the lag metric of a paused webhook", sendingManager.metrics.getMaxLag(false), 0)
		h.updateSettings(w, func(settings *Settings) { settings.Paused = false })
		time.Sleep(time.Minute)
		h.assertDelivered(w, 0, 5)
	})
}

func TestChangeInAnotherProcessAppliesToNextEvent(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		w := h.addWebhook("a", respondWithStatus(200), api.EventLinkDeleted)
		h.log.appendEvents(2, api.Event{})
		h.startManager(h.newManager(h.tables))
		h.assertDelivered(w)
		h.updateSettings(w, func(settings *Settings) { settings.Types = nil })
		h.log.appendEvents(1, api.Event{})
		time.Sleep(idlePollInterval)
		h.assertDelivered(w, 2, 3)

		requireNoError(h.T, h.DeleteWebhook(h.Context(), testWorkspace, w.id))
		h.log.appendEvents(1, api.Event{})
		time.Sleep(time.Minute)
		h.assertDelivered(w, 2, 3)
	})
}

func TestCursorPassesFilteredEventsSoThatItDoesNotExpire(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		w := h.addWebhook("a", respondWithStatus(200), api.EventLinkDeleted)
		h.startManager(h.Manager)
		for range 3 {
			h.log.appendEvents(1, api.Event{})
			time.Sleep(time.Second)
		}
		time.Sleep(skipCheckpointInterval)
		assertEqual(h.T, "the stored cursor", h.getStored(w).Cursor, "3")
	})
}

func TestReplayDuringRequestRepeatsEventsUnderNewMessageID(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		w := h.addWebhook("a", func(recordedRequest, http.Header) int { time.Sleep(time.Second); return 200 })
		h.log.appendEvents(3, api.Event{})
		h.startManager(h.Manager)
		time.Sleep(time.Millisecond)
		_, err := h.ReplayEvents(h.Context(), testWorkspace, w.id, time.Now().Add(-time.Hour))
		requireNoError(h.T, err)
		time.Sleep(time.Minute)
		h.assertDelivered(w, 0, 3, 0, 3)
		if requests := w.listRequests(); requests[0].header.Get("Webhook-Id") == requests[1].header.Get("Webhook-Id") {
			h.Error("the replay has the message ID of the first delivery")
		}
	})
}

func TestReplayStartsAtItsTimeAndSkipsNoUndeliveredEvent(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		w := h.addWebhook("a", respondWithStatus(200))
		for range 4 {
			h.log.appendEvents(1, api.Event{})
			time.Sleep(time.Minute)
		}
		replayEvents := func() {
			_, err := h.ReplayEvents(h.Context(), testWorkspace, w.id, h.log.events[2].Time)
			requireNoError(h.T, err)
		}
		replayEvents()
		h.startManager(h.Manager)
		h.assertDelivered(w, 0, 4)
		replayEvents()
		h.assertDelivered(w, 0, 4, 2, 4)
	})
}

func TestExpiredCursorContinuesAtOldestEventAndIsReported(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		w := h.addWebhook("a", respondWithStatus(200))
		h.log.appendEvents(5, api.Event{})
		h.log.expireEvents(3)
		h.startManager(h.Manager)
		h.assertDelivered(w, 3, 5)
		assertEqual(h.T, "events_expired_at", h.getStored(w).Status.EventsExpiredAt, time.Now().UnixMicro())
		assertEqual(h.T, "the expired cursors metric", testutil.ToFloat64(h.metrics.expiredCursors), 1)
	})
}

func TestConcurrentCreatesStopAtLimit(t *testing.T) {
	runSenderTest(t, func(h *testHarness) {
		var rejectedCount atomic.Int32
		var group sync.WaitGroup
		for range api.MaxWebhooks + 5 {
			group.Go(func() {
				if _, _, err := h.CreateWebhook(h.Context(), testWorkspace, new(Settings)); err != nil && apperror.Classify(err).Code == api.CodeQuotaExceeded {
					rejectedCount.Add(1)
				}
			})
		}
		group.Wait()
		webhooks, err := h.ListWebhooks(h.Context(), testWorkspace)
		requireNoError(h.T, err)
		assertEqual(h.T, "the counts of stored and rejected webhooks", [2]int{len(webhooks), int(rejectedCount.Load())}, [2]int{api.MaxWebhooks, 5})
		requireNoError(h.T, h.DeleteWebhook(h.Context(), testWorkspace, webhooks[7].Id))
		h.addWebhook("replacement", nil)
	})
}

func TestRandomFaultsLoseAndReorderNoEvent(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			runSenderTest(t, func(h *testHarness) {
				var mu sync.Mutex
				random, hasFaults := rand.New(rand.NewPCG(seed, 1)), true
				drawFault := func(count int) int {
					mu.Lock()
					defer mu.Unlock()
					if !hasFaults || random.IntN(4) > 0 {
						return 0
					}
					return random.IntN(count)
				}
				tables := tabletest.FaultyDriver{Driver: h.tables, NextFault: func(bool) tabletest.Fault { return tabletest.Fault(drawFault(3)) }}
				w := h.addWebhook("a", func(recordedRequest, http.Header) int { return []int{200, 500, 413, 0}[drawFault(4)] })
				for range 30 {
					stopManager := h.startManager(h.newManager(tables))
					for range 3 {
						h.log.appendEvents(10, api.Event{})
						time.Sleep(2 * time.Second)
					}
					stopManager()
				}
				mu.Lock()
				hasFaults = false
				mu.Unlock()
				h.startManager(h.Manager)
				nextIndex := 0
				for _, id := range w.listDeliveredIDs() {
					index, _ := strconv.Atoi(id)
					if index > nextIndex {
						h.Fatalf("event %d was delivered before event %d", index, nextIndex)
					}
					nextIndex = max(nextIndex, index+1)
				}
				assertEqual(h.T, "the number of distinct events", nextIndex, 900)
				bodies := map[string][]byte{}
				if slices.ContainsFunc(w.listRequests(), func(request recordedRequest) bool {
					previous := bodies[request.header.Get("Webhook-Id")]
					bodies[request.header.Get("Webhook-Id")] = request.body
					return previous != nil && !bytes.Equal(previous, request.body)
				}) {
					h.Error("two different bodies have the same message ID")
				}
			})
		})
	}
}
