package webhook

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

const testWorkspace = "team"

// memoryLog is an EventLog whose cursors and event IDs are indexes. Of the filters it applies only Types.
type memoryLog struct {
	mu           sync.Mutex
	events       []api.Event
	expiredCount int
}

func (l *memoryLog) appendEvents(count int, template api.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for range count {
		template.ID, template.Time, template.Type = strconv.Itoa(len(l.events)), time.Now(), cmp.Or(template.Type, api.EventLinkClicked)
		l.events = append(l.events, template)
	}
}

func (l *memoryLog) expireEvents(count int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.expiredCount = count
}

func (l *memoryLog) ReadEvents(_ context.Context, _, cursor string, settings *Settings, limit int) (page api.EventPage, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	index, _ := strconv.Atoi(cmp.Or(cursor, strconv.Itoa(l.expiredCount)))
	if index < l.expiredCount {
		return page, apperror.Gone.Errorf("the cursor has expired")
	}
	for ; index < len(l.events) && len(page.Events) < limit; index++ {
		if len(settings.Types) == 0 || slices.Contains(settings.Types, l.events[index].Type) {
			page.Events = append(page.Events, l.events[index])
		}
	}
	page.NextCursor, page.HasMore = strconv.Itoa(index), index < len(l.events)
	return page, nil
}

func (l *memoryLog) RewindCursor(_ context.Context, _, cursor string, since time.Time) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	endIndex, err := strconv.Atoi(cursor)
	index, _ := slices.BinarySearchFunc(l.events[:endIndex], since, func(event api.Event, since time.Time) int { return event.Time.Compare(since) })
	return strconv.Itoa(index), err
}

func (l *memoryLog) GetEndCursor(context.Context, string) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return strconv.Itoa(len(l.events)), nil
}

func (*memoryLog) GetLag(context.Context, string, string) (time.Duration, error) {
	panic("a page of memoryLog is empty only at the end of the log")
}

// recordedRequest is one request to a fakeReceiver.
type recordedRequest struct {
	time        time.Time
	header      http.Header
	body        []byte
	eventIDs    []string
	isDelivered bool
}

// respondFunc returns the status of a response, or 0 for none until the request is canceled.
type respondFunc func(request recordedRequest, responseHeader http.Header) int

func respondWithStatus(status int) respondFunc {
	return func(recordedRequest, http.Header) int { return status }
}

type fakeReceiver struct {
	mu       sync.Mutex
	respond  respondFunc
	requests []recordedRequest
}

func (r *fakeReceiver) setResponse(respond respondFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.respond = respond
}

func (r *fakeReceiver) listRequests() []recordedRequest {
	synctest.Wait()
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.requests)
}

// testHarness has a manager whose requests go to fake receivers, without a connection.
type testHarness struct {
	*testing.T
	*Manager
	log       *memoryLog
	tables    table.Driver
	receivers sync.Map
	// skippedTime advances the managers' clocks without running every timer in between, as a sleep of a day would.
	skippedTime atomic.Int64
}

func runSenderTest(t *testing.T, test func(*testHarness)) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		h := &testHarness{T: t, log: new(memoryLog), tables: tabletest.OpenInMemory(t, nil)}
		h.Manager = h.newManager(h.tables)
		test(h)
	})
}

func (h *testHarness) newManager(tables table.Driver) *Manager {
	processClock := clock.New(func() (wall, monotonic int64) {
		now := time.Now().Add(time.Duration(h.skippedTime.Load())).UnixMicro()
		return now, now
	})
	config := Config{Tables: tables, RunOnCore: func(_ context.Context, compute func()) { compute() }, Logger: slog.New(slog.DiscardHandler)}
	m := NewManager(config, [32]byte{1}, h.log, processClock, prometheus.NewRegistry())
	m.transport = h
	return m
}

func (h *testHarness) startManager(m *Manager) (stopManager func()) {
	ctx, cancel := context.WithCancel(h.Context())
	var group sync.WaitGroup
	group.Go(func() { _ = m.Run(ctx) })
	stopManager = func() { cancel(); group.Wait() }
	h.Cleanup(stopManager)
	return stopManager
}

func (h *testHarness) RoundTrip(request *http.Request) (*http.Response, error) {
	recorded, delivery := recordedRequest{time: time.Now(), header: request.Header}, api.Delivery{}
	recorded.body, _ = io.ReadAll(request.Body)
	if err := json.Unmarshal(recorded.body, &delivery); err != nil {
		return nil, err
	}
	for _, event := range delivery.Events {
		recorded.eventIDs = append(recorded.eventIDs, event.ID)
	}
	value, _ := h.receivers.Load(request.URL.String())
	receiver, _ := value.(*fakeReceiver)
	receiver.mu.Lock()
	respond := receiver.respond
	receiver.mu.Unlock()
	response := &http.Response{Header: http.Header{}, Body: http.NoBody}
	response.StatusCode = respond(recorded, response.Header)
	recorded.isDelivered = response.StatusCode == http.StatusOK
	receiver.mu.Lock()
	receiver.requests = append(receiver.requests, recorded)
	receiver.mu.Unlock()
	if response.StatusCode == 0 {
		<-request.Context().Done()
		return nil, request.Context().Err()
	}
	return response, nil
}

type testWebhook struct {
	*fakeReceiver
	id, secret string
}

func (h *testHarness) addWebhook(name string, respond respondFunc, types ...string) testWebhook {
	receiver, receiverURL := &fakeReceiver{respond: respond}, "https://"+name+".invalid/"
	h.receivers.Store(receiverURL, receiver)
	w, secret, err := h.CreateWebhook(h.Context(), testWorkspace, &Settings{Url: receiverURL, Types: types})
	requireNoError(h.T, err)
	return testWebhook{receiver, w.Id, secret}
}

func (h *testHarness) getStored(w testWebhook) *Webhook {
	synctest.Wait()
	stored, err := h.GetWebhook(h.Context(), testWorkspace, w.id)
	requireNoError(h.T, err)
	return stored
}

func (h *testHarness) updateSettings(w testWebhook, modify func(*Settings)) {
	_, err := h.UpdateWebhook(h.Context(), testWorkspace, w.id, func(stored *Webhook) error { modify(stored.Settings); return nil })
	requireNoError(h.T, err)
}

func (w testWebhook) listDeliveredIDs() (ids []string) {
	for _, request := range w.listRequests() {
		if request.isDelivered {
			ids = append(ids, request.eventIDs...)
		}
	}
	return ids
}

// assertDelivered checks that w has received exactly the events in ranges, which are pairs of a first and an end index.
func (h *testHarness) assertDelivered(w testWebhook, ranges ...int) {
	h.Helper()
	var expected []string
	for pair := range slices.Chunk(ranges, 2) {
		for index := pair[0]; index < pair[1]; index++ {
			expected = append(expected, strconv.Itoa(index))
		}
	}
	if actual := w.listDeliveredIDs(); !slices.Equal(actual, expected) {
		h.Fatalf("%d events were delivered, starting with %v; expected the ranges %v", len(actual), actual[:min(20, len(actual))], ranges)
	}
}

func requireNoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func assertEqual[T comparable](t *testing.T, name string, actual, expected T) {
	t.Helper()
	if actual != expected {
		t.Errorf("%s is %v, expected %v", name, actual, expected)
	}
}
