package harness

import (
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"testing"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/shortfleet/shortfleet/pkg/api"
)

// WebhookNetworks is the value of --webhook-networks that allows a WebhookReceiver.
const WebhookNetworks = "127.0.0.1/32"

// WebhookReceiver is a loopback server that records the deliveries which it accepts.
type WebhookReceiver struct {
	URL string

	mu         sync.Mutex
	intercept  func(http.ResponseWriter, *http.Request) bool
	deliveries []receivedDelivery
}

type receivedDelivery struct {
	api.Delivery
	header http.Header
	body   []byte
}

// StartWebhookReceiver starts a receiver, and stops it when the test ends.
func StartWebhookReceiver(t *testing.T) *WebhookReceiver {
	t.Helper()
	r := new(WebhookReceiver)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		body, err := io.ReadAll(request.Body)
		r.mu.Lock()
		intercept := r.intercept
		r.mu.Unlock()
		if err != nil || intercept != nil && !intercept(w, request) {
			return
		}
		delivery := receivedDelivery{header: request.Header, body: body}
		if err := json.Unmarshal(body, &delivery.Delivery, json.RejectUnknownMembers(true)); err != nil || len(delivery.Events) > api.MaxDeliveryEvents {
			t.Errorf("a delivery has %d events and the decoding error %v", len(delivery.Events), err)
		}
		r.mu.Lock()
		defer r.mu.Unlock()
		r.deliveries = append(r.deliveries, delivery)
	}))
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	r.URL = server.URL + "/events"
	return r
}

// SetInterceptor sets a function that sees each request first. Unless it returns true, its response stands and the delivery is not recorded.
func (r *WebhookReceiver) SetInterceptor(intercept func(http.ResponseWriter, *http.Request) (accepts bool)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.intercept = intercept
}

// FailWithStatus makes the receiver respond with status until SetInterceptor is called.
func (r *WebhookReceiver) FailWithStatus(status int, body string) {
	r.SetInterceptor(func(w http.ResponseWriter, _ *http.Request) bool {
		http.Error(w, body, status)
		return false
	})
}

func (r *WebhookReceiver) listDeliveries() []receivedDelivery {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.deliveries)
}

// ListEvents returns the accepted events in their order of arrival, including duplicates.
func (r *WebhookReceiver) ListEvents() (events []api.Event) {
	for _, delivery := range r.listDeliveries() {
		events = append(events, delivery.Events...)
	}
	return events
}

// WaitForEvents returns ListEvents once that has at least minCount events.
func (r *WebhookReceiver) WaitForEvents(t *testing.T, minCount int) (events []api.Event) {
	t.Helper()
	WaitUntil(t, time.Minute, func() error {
		if events = r.ListEvents(); len(events) < minCount {
			return fmt.Errorf("the receiver has %d events, expected at least %d", len(events), minCount)
		}
		return nil
	})
	return events
}

// AssertSigned checks with the Standard Webhooks library that secret has signed every delivery from firstIndex on.
func (r *WebhookReceiver) AssertSigned(t *testing.T, secret string, firstIndex int) {
	t.Helper()
	verifier, err := standardwebhooks.NewWebhook(secret)
	RequireNoError(t, err)
	deliveries := r.listDeliveries()
	if len(deliveries) <= firstIndex {
		t.Fatalf("the receiver has %d deliveries, expected more than %d", len(deliveries), firstIndex)
	}
	for _, delivery := range deliveries[firstIndex:] {
		RequireNoError(t, verifier.Verify(delivery.body, delivery.header))
	}
}
