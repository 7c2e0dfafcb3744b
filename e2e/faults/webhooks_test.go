//go:build faults

package faults

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	"github.com/shortfleet/shortfleet/e2e/faults/history"
	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/api"
)

const webhookNetworksVariable = "SHORTFLEET_WEBHOOK_NETWORKS=" + harness.WebhookNetworks

type scenarioWebhook struct {
	*harness.WebhookReceiver
	path, secret string
}

func (s *scenario) callWebhookAPI(method, path string, body []byte) (w api.Webhook) {
	s.Helper()
	status, responseBody := s.callAPI(s.writers[0], method, path, "", body)
	if status/100 != 2 {
		s.Fatalf("%s %s returned %d, expected 2xx: %s", method, path, status, responseBody)
	}
	s.requireNoError(json.Unmarshal(responseBody, &w))
	return w
}

func (s *scenario) createWebhook() scenarioWebhook {
	receiver := harness.StartWebhookReceiver(s.T)
	created := s.callWebhookAPI(http.MethodPost, "/webhooks", fmt.Appendf(nil, `{"url":%q,"include_bots":true}`, receiver.URL))
	return scenarioWebhook{receiver, "/webhooks/" + created.ID, created.Secret}
}

// clickLinks requests each code once, and adds the clicks to clickCounts.
func (s *scenario) clickLinks(codes []string, clickCounts map[string]int) {
	s.Helper()
	if statusCounts := s.requestRedirects(s.edges, codes); statusCounts[http.StatusFound] != len(codes) {
		s.Fatalf("the redirects have the statuses %v, expected %d times 302", statusCounts, len(codes))
	}
	for _, code := range codes {
		clickCounts[code]++
	}
}

// auditDeliveries waits until w has received each click of clickCounts. Without its duplicates, each link's clicks must be in order.
func (s *scenario) auditDeliveries(w scenarioWebhook, clickCounts map[string]int) {
	s.Helper()
	harness.WaitUntilWithInterval(s.T, waitTimeout, pollInterval, func() error {
		isReceived, timesByCode := map[string]bool{}, map[string][]time.Time{}
		for _, event := range w.ListEvents() {
			if !isReceived[event.ID] {
				isReceived[event.ID], timesByCode[event.Link.Code] = true, append(timesByCode[event.Link.Code], event.Time)
			}
		}
		for code, expectedCount := range clickCounts {
			if times := timesByCode[code]; len(times) != expectedCount || !slices.IsSortedFunc(times, time.Time.Compare) {
				return fmt.Errorf("the receiver has clicks of %s at %v, expected %d in order", code, times, expectedCount)
			}
		}
		return nil
	})
	w.AssertSigned(s.T, w.secret, 0)
}

// recordDeliveries adds the event log and the events that w has received to the history, whose checker compares them.
func (s *scenario) recordDeliveries(w scenarioWebhook) {
	s.auditEvents()
	s.history.WithLock(func(h *history.History) {
		h.HasWebhook = true
		for _, event := range w.ListEvents() {
			h.Deliveries = append(h.Deliveries, history.NewEvent(&event))
		}
	})
}

// runWebhookSenderFaults kills the sender during a request, and then stops its successor. It has roles of its own,
// because any writer of a store can become the sender.
func runWebhookSenderFaults(s *scenario) {
	shared, err := getSharedHarness()
	s.requireNoError(err)
	group, err := shared.AddRoleGroup(harness.GenerateName("webhooks_"), 1, 2, 1)
	s.requireNoError(err)
	s.Cleanup(func() { s.killProcesses(group.ListProcesses()...) })
	for _, writer := range group.Writers {
		writer.Env = append(writer.Env, webhookNetworksVariable)
	}
	s.requireNoError(group.Start(s.Context(), shared.Writers[0].Args[0]))
	s.apiKey, s.writers, s.edges = shared.Key, listURLs(group.Writers...), listURLs(group.Redirectors...)
	// findSender also checks that there is only one.
	findSender := func() *fleet.Process {
		senders := slices.DeleteFunc(slices.Clone(group.Writers), func(p *fleet.Process) bool { return s.readMetric(p, "shortfleet_webhook_senders") == 0 })
		if len(senders) != 1 {
			s.Fatalf("%d writers hold the webhook's lease, expected 1", len(senders))
		}
		return senders[0]
	}
	w, codes, clickCounts := s.createWebhook(), s.createLinks(100), map[string]int{}
	s.clickLinks(codes, clickCounts)
	s.auditDeliveries(w, clickCounts)

	s.injectFault("kill the sender during a request", func() {
		var hasRequest atomic.Bool
		w.SetInterceptor(func(_ http.ResponseWriter, request *http.Request) bool {
			hasRequest.Store(true)
			<-request.Context().Done()
			panic(http.ErrAbortHandler)
		})
		s.clickLinks(codes, clickCounts)
		s.waitForCondition("the receiver has a request", hasRequest.Load)
		sender := findSender()
		s.killProcesses(sender)
		w.SetInterceptor(nil)
		s.clickLinks(codes, clickCounts)
		s.ensureRunning(sender)
		s.auditDeliveries(w, clickCounts)
	})
	s.injectFault("stop the sender", func() {
		sender := findSender()
		s.requireNoError(sender.Stop(s.Context()))
		s.clickLinks(codes, clickCounts)
		s.auditDeliveries(w, clickCounts)
		s.ensureRunning(sender)
	})
	s.recordDeliveries(w)
}

// runWebhookReceiverFaults checks that failing receivers lose no event, and that another webhook continues meanwhile.
func runWebhookReceiverFaults(s *scenario) {
	s.useServe(webhookNetworksVariable)
	healthy, rejecting, disconnecting, unresponsive, endless := s.createWebhook(), s.createWebhook(), s.createWebhook(), s.createWebhook(), s.createWebhook()
	failing := []scenarioWebhook{rejecting, disconnecting, unresponsive, endless}
	rejecting.FailWithStatus(http.StatusServiceUnavailable, "")
	disconnecting.SetInterceptor(func(http.ResponseWriter, *http.Request) bool { panic(http.ErrAbortHandler) })
	unresponsive.SetInterceptor(func(_ http.ResponseWriter, request *http.Request) bool {
		<-request.Context().Done()
		panic(http.ErrAbortHandler)
	})
	endless.SetInterceptor(func(w http.ResponseWriter, _ *http.Request) bool {
		w.WriteHeader(http.StatusInternalServerError)
		for err := error(nil); err == nil; {
			_, err = io.WriteString(w, "endless response")
		}
		return false
	})
	codes, clickCounts := s.createLinks(100), map[string]int{}
	s.injectFault("the receivers fail", func() {
		for range 3 {
			s.clickLinks(codes, clickCounts)
			s.auditDeliveries(healthy, clickCounts)
		}
		for _, w := range failing {
			s.waitForCondition("a failing webhook reports its lag and its error", func() bool {
				state := s.callWebhookAPI(http.MethodGet, w.path, nil)
				return state.LagSeconds > 0 && state.LastError != ""
			})
			w.SetInterceptor(nil)
		}
	})
	for _, w := range failing {
		s.auditDeliveries(w, clickCounts)
	}
	s.recordDeliveries(rejecting)
}
