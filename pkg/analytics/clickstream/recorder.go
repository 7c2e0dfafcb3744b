// Package clickstream records clicks at an edge, and transports them in batches to the aggregators.
package clickstream

import (
	"context"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/shortfleet/shortfleet/pkg/analytics/visitor"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const (
	flushInterval = 200 * time.Millisecond
	// At batchingThreshold pending clicks, Run adds them to batches, while they are still in the CPU cache.
	batchingThreshold = 256
	// Pending clicks take at most Config.BufferBytes divided by pendingBytesDivisor, or minPendingBytes if that is more.
	pendingBytesDivisor = 16
	minPendingBytes     = 512 << 10
	// MaxUserAgentBytes is the length to which a User-Agent header is truncated.
	MaxUserAgentBytes = 512
	maxReferrerBytes  = 300
	// drainTimeout bounds the time for sending or storing the remaining clicks at shutdown.
	drainTimeout = 10 * time.Second
)

// Click is one redirect. The recorder retains StatsKey and Owner, so they must not point into reused memory.
type Click struct {
	StatsKey link.StatsKey
	// LinkID is 0 for a link that is stored by code.
	LinkID  uint64
	Owner   link.ClickOwner
	Time    clock.Timestamp
	Visitor visitor.Visitor
	Rule    link.RuleMatch
	// RuleID is 0 if the ID is the position of the rule.
	RuleID uint32
	// PurgeDay is the day after which the link is purged, or 0.
	PurgeDay clock.Day
}

type pendingClick struct {
	Click
	userAgentLength, referrerLength uint16
}

// pendingClicks holds the clicks that are not in a batch yet.
type pendingClicks struct {
	clicks []pendingClick
	// headers is the concatenation of each click's User-Agent and Referer values.
	headers []byte
}

func (p *pendingClicks) sizeBytes() int64 {
	return int64(len(p.clicks)*int(unsafe.Sizeof(pendingClick{})) + len(p.headers))
}

// Config holds the limits and dependencies of a Recorder.
type Config struct {
	// PartitionCount is the number of partition buffers that clicks are distributed over.
	PartitionCount int
	// BufferBytes bounds the total size of the batches that the sink has not acknowledged.
	BufferBytes int64
	// LookupCountry returns a visitor's country. It is called when the click is added to a batch.
	LookupCountry func(visitor.Visitor) visitor.Country
	// GetTimeZone returns a workspace's zone, whose dates are the days of its statistics. If it is nil, every zone is UTC.
	GetTimeZone func(workspace string) *time.Location
	// GetVisitorKey returns the secret with which all edges hash visitors on day.
	GetVisitorKey func(ctx context.Context, day clock.Day) ([]byte, error)
	// Clock selects the current day for GetVisitorKey. If it is nil, the system clock is used.
	Clock *clock.Clock
	// Store holds handovers: the batches that this process or another could not send before its shutdown.
	Store *store.Store
}

// Recorder buffers clicks and sends them to a Sink. It never blocks a request handler on I/O.
type Recorder struct {
	config      Config
	sink        Sink
	logger      *slog.Logger
	visitorKeys *visitorKeyCache
	buffers     []*partitionBuffer
	// thresholdReached is signaled when pending reaches batchingThreshold.
	thresholdReached chan struct{}

	mu              sync.Mutex
	pending         pendingClicks
	maxPendingBytes int64

	// batchingMu guards the fields below and the builder of each buffer. It is acquired before mu.
	batchingMu sync.Mutex
	// isBatching is true from when Run has loaded the visitor keys until its last flush.
	isBatching bool
	// taken is swapped with pending, which keeps mu free while the batches are built.
	taken pendingClicks

	queuedBytes, queuedClicks atomic.Int64
	sentClicks, droppedClicks prometheus.Counter
	pendingHandovers          prometheus.Gauge
}

// NewRecorder returns a recorder that sends nothing until Run is called.
func NewRecorder(config Config, sink Sink, logger *slog.Logger, metrics prometheus.Registerer) *Recorder {
	if config.Clock == nil {
		config.Clock = clock.NewSystem()
	}
	if config.GetTimeZone == nil {
		config.GetTimeZone = func(string) *time.Location { return time.UTC }
	}
	r := &Recorder{
		config: config, sink: sink, logger: logger, thresholdReached: make(chan struct{}, 1),
		maxPendingBytes: max(config.BufferBytes/pendingBytesDivisor, minPendingBytes),
		visitorKeys:     &visitorKeyCache{getSecret: config.GetVisitorKey, clock: config.Clock, logger: logger},
	}
	for index := range config.PartitionCount {
		r.buffers = append(r.buffers, newPartitionBuffer(index))
	}
	r.registerMetrics(promauto.With(metrics))
	return r
}

func (r *Recorder) registerMetrics(factory promauto.Factory) {
	r.sentClicks = factory.NewCounter(prometheus.CounterOpts{Name: "shortfleet_clicks_sent_total", Help: "Clicks that the click stream has acknowledged."})
	r.droppedClicks = factory.NewCounter(prometheus.CounterOpts{Name: "shortfleet_clicks_dropped_total", Help: "Clicks lost because the edge's buffer was full."})
	r.pendingHandovers = factory.NewGauge(prometheus.GaugeOpts{
		Name: "shortfleet_clicks_pending_handovers", Help: "Stopped processes whose unsent clicks are in the store and not delivered yet.",
	})
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "shortfleet_clicks_buffered", Help: "Clicks queued for the click stream."},
		func() float64 { return float64(r.queuedClicks.Load()) })
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "shortfleet_clicks_buffer_ratio", Help: "The fraction of the click buffer that is in use."},
		func() float64 { return float64(r.queuedBytes.Load()) / float64(r.config.BufferBytes) })
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "shortfleet_clicks_oldest_unsent_age_seconds", Help: "Age of the oldest click that the click stream has not acknowledged, or 0 if there is none.",
	}, func() float64 { return r.getOldestBatchAge().Seconds() })
}

// RecordClick buffers click with copies of userAgent and referrer, or counts it as dropped if the buffer is full.
func (r *Recorder) RecordClick(click Click, userAgent, referrer []byte) {
	userAgent, referrer = userAgent[:min(len(userAgent), MaxUserAgentBytes)], referrer[:min(len(referrer), maxReferrerBytes)]
	for !r.appendPendingClick(&click, userAgent, referrer) {
		// The goroutine of Run is short of CPU time. Doing its work here bounds the memory without dropping clicks.
		if !r.batchPendingClicks(false) {
			r.droppedClicks.Inc()
			return
		}
	}
}

// appendPendingClick returns false if the pending clicks have reached maxPendingBytes.
func (r *Recorder) appendPendingClick(click *Click, userAgent, referrer []byte) bool {
	r.mu.Lock()
	pending := &r.pending
	pendingCount, hasRoom := len(pending.clicks), pending.sizeBytes() < r.maxPendingBytes
	if hasRoom {
		pending.clicks = append(pending.clicks, pendingClick{*click, uint16(len(userAgent)), uint16(len(referrer))})
		pending.headers = append(append(pending.headers, userAgent...), referrer...)
	}
	r.mu.Unlock()
	if pendingCount == batchingThreshold {
		trySignal(r.thresholdReached)
	}
	return hasRoom
}

// Run sends clicks and delivers handovers until ctx ends. It then has drainTimeout to send the remaining clicks or to
// store them as a handover, and returns an error if any are lost.
func (r *Recorder) Run(ctx context.Context) error {
	sendCtx, cancelSends := context.WithCancel(context.WithoutCancel(ctx))
	defer cancelSends()
	var senders, background sync.WaitGroup
	defer background.Wait()
	for _, buffer := range r.buffers {
		senders.Go(func() { r.runSender(sendCtx, buffer) })
	}
	r.visitorKeys.refreshKeys(sendCtx)
	background.Go(func() { r.visitorKeys.runRefreshLoop(ctx) })
	background.Go(func() { r.runDeliveryLoop(ctx) })

	r.runBatchingLoop(ctx)

	defer time.AfterFunc(drainTimeout, cancelSends).Stop()
	background.Go(func() {
		senders.Wait()
		cancelSends()
	})
	select {
	case <-sendCtx.Done():
	case <-time.After(handoverDelay):
		if r.storeHandover(sendCtx) {
			cancelSends()
		}
	}
	senders.Wait()
	return r.reportLostClicks()
}

// reportLostClicks returns an error if any queued batch was not handed over. The senders must have returned.
func (r *Recorder) reportLostClicks() error {
	lostCount := 0
	for _, buffer := range r.buffers {
		for _, batch := range buffer.listBatches() {
			if !batch.isHandedOver {
				lostCount += batch.clickCount
			}
		}
	}
	if lostCount == 0 {
		return nil
	}
	r.droppedClicks.Add(float64(lostCount))
	r.logger.Error("dropping clicks that the click stream did not acknowledge before shutdown", "clicks", lostCount)
	return fmt.Errorf("lost up to %d clicks that could be neither sent nor stored within %v of the shutdown", lostCount, drainTimeout)
}

// runBatchingLoop moves pending clicks into batches. It queues every incomplete batch each flushInterval, and when ctx ends.
func (r *Recorder) runBatchingLoop(ctx context.Context) {
	r.batchingMu.Lock()
	r.isBatching = true
	r.batchingMu.Unlock()
	ticker := time.NewTicker(flushInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			r.stopBatching()
			return
		case <-ticker.C:
			r.batchPendingClicks(true)
		case <-r.thresholdReached:
			r.batchPendingClicks(false)
		}
	}
}

// batchPendingClicks calls buildBatches and returns true, unless batching has not started or has stopped.
func (r *Recorder) batchPendingClicks(isFlushDue bool) bool {
	r.batchingMu.Lock()
	defer r.batchingMu.Unlock()
	if r.isBatching {
		r.buildBatches(isFlushDue)
	}
	return r.isBatching
}

// stopBatching does the last flush, after which each sender returns once its queue is empty.
func (r *Recorder) stopBatching() {
	r.batchingMu.Lock()
	defer r.batchingMu.Unlock()
	r.isBatching = false
	r.buildBatches(true)
	for _, buffer := range r.buffers {
		close(buffer.batchQueued)
	}
}

// buildBatches moves the pending clicks into batches. If isFlushDue, it also queues the incomplete ones. The caller holds r.batchingMu.
func (r *Recorder) buildBatches(isFlushDue bool) {
	r.mu.Lock()
	r.taken, r.pending = r.pending, pendingClicks{r.taken.clicks[:0], r.taken.headers[:0]}
	r.mu.Unlock()
	r.addToBatches(r.taken)
	for _, buffer := range r.buffers {
		if isFlushDue && len(buffer.builder.Links) > 0 {
			r.enqueueBatch(buffer)
		}
	}
}

// trySignal sends on a channel of capacity 1, unless a signal is already pending.
func trySignal(signal chan<- struct{}) {
	select {
	case signal <- struct{}{}:
	default:
	}
}
