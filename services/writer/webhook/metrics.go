package webhook

import (
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/jobs"
)

// backlog describes the undelivered events of a webhook that is not paused.
type backlog struct {
	// since is the time of the oldest one.
	since             time.Time
	isReceiverFailing bool
}

// metrics have no label for the workspace or the webhook, whose number is unbounded.
type metrics struct {
	clock                             *clock.Clock
	senders                           prometheus.Gauge
	deliveredEvents, expiredCursors   prometheus.Counter
	succeededAttempts, failedAttempts prometheus.Counter

	mu       sync.Mutex
	backlogs map[jobs.Key]backlog
}

func newMetrics(registerer prometheus.Registerer, processClock *clock.Clock) *metrics {
	factory := promauto.With(registerer)
	attempts := factory.NewCounterVec(prometheus.CounterOpts{Name: "shortfleet_webhook_attempts_total", Help: "Requests to webhook receivers."}, []string{"result"})
	m := &metrics{
		clock: processClock, backlogs: map[jobs.Key]backlog{},
		succeededAttempts: attempts.WithLabelValues("delivered"), failedAttempts: attempts.WithLabelValues("failed"),
		senders:         factory.NewGauge(prometheus.GaugeOpts{Name: "shortfleet_webhook_senders", Help: "Webhooks whose lease this process holds."}),
		deliveredEvents: factory.NewCounter(prometheus.CounterOpts{Name: "shortfleet_webhook_events_total", Help: "Events that receivers have acknowledged."}),
		expiredCursors: factory.NewCounter(prometheus.CounterOpts{
			Name: "shortfleet_webhook_expired_cursors_total", Help: "Times that a webhook skipped events that were past retention.",
		}),
	}
	for label, isReceiverFailing := range map[string]bool{"healthy": false, "failing": true} {
		factory.NewGaugeFunc(prometheus.GaugeOpts{
			Name: "shortfleet_webhook_lag_seconds", ConstLabels: prometheus.Labels{"receiver": label},
			Help: "Age of the oldest undelivered event of this process's unpaused webhooks, by the result of their last attempt.",
		}, func() float64 { return m.getMaxLag(isReceiverFailing).Seconds() })
	}
	return m
}

func (m *metrics) getMaxLag(isReceiverFailing bool) (lag time.Duration) {
	now := m.clock.WallTime()
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, b := range m.backlogs {
		if b.isReceiverFailing == isReceiverFailing {
			lag = max(lag, now.Sub(b.since))
		}
	}
	return lag
}

// setBacklog removes the webhook's backlog if b.since is zero.
func (m *metrics) setBacklog(key jobs.Key, b backlog) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.backlogs[key] = b; b.since.IsZero() {
		delete(m.backlogs, key)
	}
}
