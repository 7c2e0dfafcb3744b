package httpserver

import (
	"cmp"
	"crypto/tls"
	"errors"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

const (
	maxConnections = 30_000
	// bytesPerConnection is the read and write buffers, fasthttp's request and response, and two goroutine stacks.
	bytesPerConnection = 64 << 10
	// tlsBytesPerConnection is what the record buffers of TLS add.
	tlsBytesPerConnection = 32 << 10
	// Half of the open-file limit, within these bounds, is left for the tables, the back-end clients and the ops port.
	minReservedFiles, maxReservedFiles = 160, 4096
	// A connection cannot be evicted until it has waited minEvictionAgeTicks, because its request is probably on its way.
	minEvictionAgeTicks = 3
	acceptRetryDelay    = 10 * time.Millisecond
)

func computeReservedFiles(maxOpenFiles int64) int64 {
	return min(max(maxOpenFiles/2, minReservedFiles), maxReservedFiles, maxOpenFiles*7/8)
}

// CountAvailableFiles returns how many file descriptors remain if the public port and the ops port are at their limits.
func CountAvailableFiles() int {
	return int(computeReservedFiles(getMaxOpenFiles())) - maxOpsConnections
}

// ComputeMinConnectionLimit returns how many connections a server with Config.MemoryBytes of memoryBytes holds, with or without TLS.
func ComputeMinConnectionLimit(memoryBytes int64) int {
	return computeConnectionLimit(Config{MemoryBytes: memoryBytes, TLS: new(tls.Config)}, getMaxOpenFiles())
}

// computeConnectionLimit returns how many connections fit in cfg.MemoryBytes and in a limit of maxOpenFiles.
func computeConnectionLimit(cfg Config, maxOpenFiles int64) int {
	limit := min(maxConnections, maxOpenFiles-computeReservedFiles(maxOpenFiles))
	if cfg.MemoryBytes > 0 {
		connectionBytes := int64(bytesPerConnection)
		if cfg.TLS != nil {
			connectionBytes += tlsBytesPerConnection
		}
		limit = min(limit, cfg.MemoryBytes/connectionBytes)
	}
	return int(max(1, limit))
}

// waitState is what a connection waits for, plus the tick at which it began to. Connections are evicted in ascending order of it.
type waitState int64

const (
	// notWaiting means that the server, not the client, has the next step. Such a connection is never evicted.
	notWaiting waitState = iota << 56
	// waitingIdle means that no byte of the next request has arrived.
	waitingIdle
	// waitingSlow means that the client has not sent all of its request, or has not read all of its response.
	waitingSlow
	evicted

	tickMask = waitingIdle - 1
)

// connSlot is one connection's entry in a limiter.
type connSlot struct {
	state atomic.Int64
	// abort closes the connection from another goroutine.
	abort func()
}

func (s *connSlot) beginWait(kind waitState, startTick int64) { s.state.Store(int64(kind) + startTick) }

// endWait reports whether the connection was evicted during the wait.
func (s *connSlot) endWait() (isEvicted bool) {
	return waitState(s.state.Swap(int64(notWaiting))) == evicted
}

type evictionCandidate struct {
	slot  *connSlot
	state waitState
}

// limiter is a listener that bounds its open connections. At the limit, a new connection evicts one that is waiting for its client.
type limiter struct {
	net.Listener
	limit int
	clock coarseClock
	// isSaturated is set while a new connection waits because none can be evicted.
	isSaturated atomic.Bool
	isClosed    atomic.Bool
	slotFreed   chan struct{}

	mu    sync.Mutex
	slots map[*connSlot]struct{}

	// Only the accepting goroutine uses candidates. It lists them at most once per tick, so that a flood does not cost a scan per connection.
	candidates     []evictionCandidate
	candidatesTick int64

	idleEvictions, slowEvictions, acceptErrors prometheus.Counter
}

// newLimiter registers metrics with the label portName. The caller must run the limiter's clock.
func newLimiter(ln net.Listener, limit int, portName string, metrics prometheus.Registerer) *limiter {
	l := &limiter{Listener: ln, limit: limit, slotFreed: make(chan struct{}, 1), slots: map[*connSlot]struct{}{}}
	factory, labels := promauto.With(metrics), prometheus.Labels{"port": portName}
	factory.NewGaugeFunc(prometheus.GaugeOpts{Name: "shortfleet_connections_open", Help: "Open client connections.", ConstLabels: labels},
		func() float64 { return float64(l.countSlots()) })
	factory.NewGauge(prometheus.GaugeOpts{
		Name: "shortfleet_connections_limit", Help: "The maximum of open client connections.", ConstLabels: labels,
	}).Set(float64(limit))
	evictions := factory.NewCounterVec(prometheus.CounterOpts{
		Name: "shortfleet_connections_evicted_total", Help: "Connections closed at the limit to admit new ones.", ConstLabels: labels,
	}, []string{"state"})
	l.idleEvictions, l.slowEvictions = evictions.WithLabelValues("idle"), evictions.WithLabelValues("slow")
	l.acceptErrors = factory.NewCounter(prometheus.CounterOpts{
		Name: "shortfleet_accept_errors_total", Help: "Failed attempts to accept a connection, usually at the open-file limit.", ConstLabels: labels,
	})
	return l
}

// acceptWithinLimit returns the next connection once the limit allows it. The caller must call addSlot before it calls this again.
// It fails only if the listener is closed: other errors, such as EMFILE, are temporary, and a server would exit on them.
func (l *limiter) acceptWithinLimit() (net.Conn, error) {
	c, err := l.Accept()
	for ; err != nil; c, err = l.Accept() {
		if errors.Is(err, net.ErrClosed) || l.isClosed.Load() {
			return nil, net.ErrClosed
		}
		l.acceptErrors.Inc()
		l.evictConnection()
		time.Sleep(acceptRetryDelay)
	}
	defer l.isSaturated.Store(false)
	for l.countSlots() >= l.limit {
		if l.isClosed.Load() {
			_ = c.Close()
			return nil, net.ErrClosed
		}
		if !l.evictConnection() {
			l.isSaturated.Store(true)
			select {
			case <-l.slotFreed:
			case <-time.After(acceptRetryDelay):
			}
		}
	}
	return c, nil
}

func (l *limiter) Close() error {
	l.isClosed.Store(true)
	return l.Listener.Close()
}

func (l *limiter) countSlots() int {
	l.mu.Lock()
	defer l.mu.Unlock()
	return len(l.slots)
}

func (l *limiter) addSlot(slot *connSlot) {
	slot.beginWait(waitingIdle, l.clock.readTicks())
	l.mu.Lock()
	defer l.mu.Unlock()
	l.slots[slot] = struct{}{}
}

// removeSlot can be called more than once.
func (l *limiter) removeSlot(slot *connSlot) {
	l.mu.Lock()
	delete(l.slots, slot)
	l.mu.Unlock()
	select {
	case l.slotFreed <- struct{}{}:
	default:
	}
}

// evictConnection closes the connection that has been idle for longest, or else the slowest. It reports whether it found one.
func (l *limiter) evictConnection() bool {
	if now := l.clock.readTicks(); now != l.candidatesTick {
		l.candidates, l.candidatesTick = l.listCandidates(now), now
	}
	for len(l.candidates) > 0 {
		candidate := l.candidates[0]
		l.candidates = l.candidates[1:]
		// The swap fails if the wait has ended since the scan.
		if !candidate.slot.state.CompareAndSwap(int64(candidate.state), int64(evicted)) {
			continue
		}
		if candidate.state < waitingSlow {
			l.idleEvictions.Inc()
		} else {
			l.slowEvictions.Inc()
		}
		candidate.slot.abort()
		l.removeSlot(candidate.slot)
		return true
	}
	return false
}

func (l *limiter) listCandidates(now int64) []evictionCandidate {
	l.mu.Lock()
	slots := slices.Collect(maps.Keys(l.slots))
	l.mu.Unlock()
	var candidates []evictionCandidate
	for _, slot := range slots {
		if state := waitState(slot.state.Load()); state != notWaiting && now-int64(state&tickMask) >= minEvictionAgeTicks {
			candidates = append(candidates, evictionCandidate{slot, state})
		}
	}
	slices.SortFunc(candidates, func(a, b evictionCandidate) int { return cmp.Compare(a.state, b.state) })
	return candidates
}
