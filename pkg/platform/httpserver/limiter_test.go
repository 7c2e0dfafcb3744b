package httpserver

import (
	"crypto/tls"
	"fmt"
	"io"
	"math/rand/v2"
	"net"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/valyala/fasthttp"
)

func TestConnectionLimitFollowsFileLimitAndMemory(t *testing.T) {
	for _, test := range []struct {
		cfg          Config
		maxOpenFiles int64
		expected     int
	}{
		{Config{}, 128, 16},
		{Config{}, 256, 256 - minReservedFiles},
		{Config{}, 400, 200},
		{Config{}, 20_000, 20_000 - maxReservedFiles},
		{Config{}, 1 << 20, maxConnections},
		{Config{MemoryBytes: 48 << 20}, 1 << 20, 768},
		{Config{MemoryBytes: 48 << 20, TLS: new(tls.Config)}, 1 << 20, 512},
	} {
		if actual := computeConnectionLimit(test.cfg, test.maxOpenFiles); actual != test.expected {
			t.Errorf("the limit for %+v is %d", test, actual)
		}
	}
}

func TestEvictionOrderIsIdleThenSlowAndOldestFirst(t *testing.T) {
	l := newLimiter(nil, 1, "test", nil)
	var evictedNames []string
	addWaitingSlot := func(name string, kind waitState, startTick int64) *connSlot {
		slot := &connSlot{abort: func() { evictedNames = append(evictedNames, name) }}
		l.addSlot(slot)
		slot.beginWait(kind, startTick)
		return slot
	}
	addWaitingSlot("slow 2", waitingSlow, 2)
	addWaitingSlot("idle 9", waitingIdle, 9)
	addWaitingSlot("slow 1", waitingSlow, 1)
	oldest := addWaitingSlot("idle 5", waitingIdle, 5)
	resumed := addWaitingSlot("resumed", waitingIdle, 7)
	addWaitingSlot("just accepted", waitingIdle, 99)
	addWaitingSlot("in its handler", waitingIdle, 0).endWait()
	l.clock.ticks.Store(100)
	for l.evictConnection() {
		resumed.endWait()
	}
	if expected := []string{"idle 5", "idle 9", "slow 1", "slow 2"}; !slices.Equal(evictedNames, expected) || !oldest.endWait() || l.countSlots() != 3 {
		t.Errorf("evicted %q and kept %d; expected %q and 3", evictedNames, l.countSlots(), expected)
	}
}

func sumMetric(t *testing.T, registry *prometheus.Registry, name string) (sum float64) {
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == name {
			for _, metric := range family.GetMetric() {
				sum += metric.GetCounter().GetValue() + metric.GetGauge().GetValue()
			}
		}
	}
	return sum
}

func TestNewConnectionIsServedAtTheLimit(t *testing.T) {
	const limit = 3
	for name, sentText := range map[string]string{
		"silent": "", "idle": formatRequest(1), "incomplete headers": "GET / HT", "incomplete body": formatRequest(100_000)[:10_000],
		"unread response": "GET /endless HTTP/1.1\r\nHost: x\r\n\r\n",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			registry := prometheus.NewRegistry()
			cfg := Config{MemoryBytes: limit * bytesPerConnection, Metrics: registry}
			url, stop := startServerWithConfig(t, cfg, listenOnLoopback(t), func(ctx *fasthttp.RequestCtx) {
				if ctx.IsGet() {
					ctx.SetBodyStream(rand.NewChaCha8([32]byte{}), -1)
				} else {
					writeBodyLength(ctx)
				}
			})
			defer stop()
			for range limit {
				c := dialServer(t, url)
				defer c.Close()
				if fmt.Fprint(c, sentText); name == "idle" {
					c.assertResponse("200 1")
				}
			}
			dialReusedConn(t, url)
			evictedCount, openCount := sumMetric(t, registry, "shortfleet_connections_evicted_total"), sumMetric(t, registry, "shortfleet_connections_open")
			if evictedCount != 1 || openCount != limit {
				t.Errorf("%v connections were evicted and %v are open; expected 1 and %d", evictedCount, openCount, limit)
			}
		})
	}
}

// exhaustedListener fails its first calls of Accept as if the process had no free file descriptor.
type exhaustedListener struct {
	net.Listener
	failureCount int
}

func (l *exhaustedListener) Accept() (net.Conn, error) {
	if l.failureCount > 0 {
		l.failureCount--
		return nil, &net.OpError{Op: "accept", Err: syscall.EMFILE}
	}
	return l.Listener.Accept()
}

func TestServerSurvivesFileDescriptorExhaustion(t *testing.T) {
	registry := prometheus.NewRegistry()
	url, stop := startServerWithConfig(t, Config{Metrics: registry}, &exhaustedListener{listenOnLoopback(t), 3}, writeBodyLength)
	defer stop()
	dialReusedConn(t, url)
	if errorCount := sumMetric(t, registry, "shortfleet_accept_errors_total"); errorCount != 3 {
		t.Errorf("shortfleet_accept_errors_total is %v, expected 3", errorCount)
	}
}

func TestOpsPortEvictsIdleConnectionsAtItsLimit(t *testing.T) {
	registry, ln := prometheus.NewRegistry(), listenOnLoopback(t)
	stopServer := StartOpsServer(ln, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "alive") }), registry)
	t.Cleanup(func() { _ = stopServer() })
	url := "http://" + ln.Addr().String()
	for range maxOpsConnections + 5 {
		dialServer(t, url)
	}
	if actual := sendPost(url, strings.NewReader("")); actual != "200 alive" {
		t.Errorf("the response is %q, expected 200 alive", actual)
	}
	if evictedCount := sumMetric(t, registry, "shortfleet_connections_evicted_total"); evictedCount != 6 {
		t.Errorf("%v connections were evicted, expected 6", evictedCount)
	}
}
