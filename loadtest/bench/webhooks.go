package bench

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"time"

	"github.com/shortfleet/shortfleet/pkg/api"
)

const (
	webhookClicksPerSecond = 10_000
	webhookEventsPerSecond = 50_000
	maxWebhookP99Millis    = 2000
)

// webhookReceiver records the delay between each click and its delivery.
type webhookReceiver struct {
	mu                            sync.Mutex
	delays                        []time.Duration
	firstRequestAt, lastRequestAt time.Time
}

// ServeHTTP reads only the time of each event, which is much cheaper than decoding the JSON.
func (h *webhookReceiver) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	body := bytes.NewBuffer(make([]byte, 0, request.ContentLength+bytes.MinRead))
	if _, err := io.Copy(body, request.Body); err != nil {
		w.WriteHeader(http.StatusBadRequest)
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.lastRequestAt = time.Now(); len(h.delays) == 0 {
		h.firstRequestAt = h.lastRequestAt
	}
	for _, rest := range bytes.Split(body.Bytes(), []byte(`"time":"`))[1:] {
		// A time that does not parse is not counted, which fails the benchmark.
		var clickTime time.Time
		if clickTime.UnmarshalText(rest[:bytes.IndexByte(rest, '"')]) == nil {
			h.delays = append(h.delays, h.lastRequestAt.Sub(clickTime))
		}
	}
}

// takeDeliveries waits for exactly eventCount events, and resets the receiver. duration is from the first request to the last.
func (r *runner) takeDeliveries(h *webhookReceiver, eventCount int) (delays []time.Duration, duration time.Duration) {
	r.pollUntilCount("the number of delivered events", int64(eventCount), func() int64 {
		h.mu.Lock()
		defer h.mu.Unlock()
		return int64(len(h.delays))
	})
	h.mu.Lock()
	defer h.mu.Unlock()
	delays, h.delays = h.delays, nil
	return delays, h.lastRequestAt.Sub(h.firstRequestAt)
}

// benchmarkWebhookDelivery clicks each link of a campaign once at a fixed rate, and then replays those events as fast as possible.
func (r *runner) benchmarkWebhookDelivery() {
	server, receiver := r.startServeDeployment(r.builds[0], false, "--webhook-networks", "127.0.0.1/32").api, new(webhookReceiver)
	listener := httptest.NewServer(receiver)
	r.cleanups = append(r.cleanups, listener.Close)
	codes, _ := r.createLinks(server, nil, max(r.scaleLinkCount(200_000), 2*api.MaxDeliveryEvents))
	panicOnError(sendRequest("POST", server.URL+"/api/v1/webhooks", server.adminKey, fmt.Sprintf(`{"url":%q}`, listener.URL), http.StatusCreated, nil))
	webhookURL := server.URL + "/api/v1/webhooks/" + getJSON[api.Webhooks](server, "/api/v1/webhooks").Webhooks[0].ID
	waitUntilIdle(server.PID())

	start := time.Now()
	clicks := r.runConcurrently(len(codes), connectionCount, func(i int) error {
		time.Sleep(time.Until(start.Add(time.Duration(i) * time.Second / webhookClicksPerSecond)))
		return verifyRedirect(server.URL, codes[i], i)
	})
	delays, _ := r.takeDeliveries(receiver, len(codes))
	slices.Sort(delays)
	r.recordWithMaximum("`serve`, p99 from a click to its webhook delivery", delays[len(delays)*99/100].Seconds()*1000, maxWebhookP99Millis, " ms",
		fmt.Sprintf("(median %d ms, at %s clicks/s)", delays[len(delays)/2].Milliseconds(), formatNumber(clicks.rate)))

	result := r.measureAlternately(func() loadResult {
		waitUntilIdle(server.PID())
		initialCPUSeconds := readCPUSeconds(server.PID())
		panicOnError(sendRequest("POST", webhookURL+"/replay", server.adminKey, fmt.Sprintf(`{"since":%q}`, start.Format(time.RFC3339)), http.StatusOK, nil))
		_, duration := r.takeDeliveries(receiver, len(codes))
		return loadResult{
			// The first batch was read before duration starts.
			rate:      float64(len(codes)-api.MaxDeliveryEvents) / duration.Seconds(),
			cpuMicros: (readCPUSeconds(server.PID()) - initialCPUSeconds) / float64(len(codes)) * 1e6,
		}
	})[0]
	r.recordWithMinimum("`serve`, events delivered to one webhook", result.rate, webhookEventsPerSecond, "/s", fmt.Sprintf("(%.1f µs of CPU each)", result.cpuMicros))
}
