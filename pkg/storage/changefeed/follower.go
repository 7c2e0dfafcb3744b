package changefeed

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// UncertaintyWindow is how long after its event a change that is acknowledged may commit, including clock skew.
	UncertaintyWindow = 10 * time.Second
	// MaxClockSkew is how far another process's clock may be ahead of this one's.
	MaxClockSkew = time.Second

	pollInterval = 150 * time.Millisecond
	// A poll starts this far before the end of the previous one, to find rows that were slow to commit.
	pollOverlap = maxPublishDelay + MaxClockSkew
	// WaitUntilFresh does not block for freshnessWindow after the start of a successful poll.
	freshnessWindow = 900 * time.Millisecond
	pollTimeout     = time.Second
	// catchUpTimeout replaces pollTimeout after a failed poll, when there is more to read.
	catchUpTimeout = 30 * time.Second
	// A follower that is further behind skips to the last HistoryWindow and resets its listeners, before rows that it has not read expire.
	maxLag        = (HistoryWindow + rowRetention) / 2
	maxRowsPerGet = 256
)

// Status tells whether a process has received the changes of its peers.
type Status interface {
	// WaitUntilFresh returns once the listeners have received every change that was acknowledged a second before now,
	// or the tables are known to be unavailable. It blocks only when polls are late, as after the process was suspended.
	WaitUntilFresh(now clock.SteadyTime)
	// IsDown reports whether the last poll failed, which indicates that the tables are unavailable.
	IsDown() bool
}

// WaitForNextPoll returns once the listeners have received every change that was acknowledged before now.
// It fails if the tables are unavailable.
func WaitForNextPoll(status Status, now clock.SteadyTime) error {
	if status.WaitUntilFresh(now.Add(freshnessWindow)); status.IsDown() {
		return apperror.MarkUnavailable(errors.New("the last poll of the change feed failed"))
	}
	return nil
}

// NoPeers is the Status of a process that makes every change itself.
type NoPeers struct{}

// WaitUntilFresh returns immediately.
func (NoPeers) WaitUntilFresh(clock.SteadyTime) {}

// IsDown returns false.
func (NoPeers) IsDown() bool { return false }

// Follower polls the feed and delivers its events. It implements Status.
type Follower struct {
	tables    table.Driver
	clock     *clock.Clock
	listeners *Listeners
	logger    *slog.Logger

	// lastPollStart is the clock.SteadyTime at which the last successful poll started.
	lastPollStart atomic.Int64
	isDown        atomic.Bool
	// pollDone is closed and replaced at the end of each poll.
	pollDone atomic.Pointer[chan struct{}]

	// position is the time up to which the feed has been read. It advances during a poll, so a failed poll loses no progress.
	position clock.SteadyTime
	// historyStart is the time from which no row was skipped. needsReset is set until the listeners have been told.
	historyStart clock.SteadyTime
	needsReset   bool
	stepCount    int
	// deliveredRows has the key of each recent row, so that overlapping polls deliver it once.
	deliveredRows map[string]deliveredRow
}

type deliveredRow struct {
	time      clock.SteadyTime
	byteCount int
}

// NewFollower returns a follower whose first poll reads the last HistoryWindow of the feed, and then resets listeners.
func NewFollower(tables table.Driver, processClock *clock.Clock, listeners *Listeners, logger *slog.Logger) *Follower {
	f := &Follower{tables: tables, clock: processClock, listeners: listeners, logger: logger, deliveredRows: map[string]deliveredRow{}}
	f.restartAt(processClock.Now().Steady.Add(-HistoryWindow))
	f.lastPollStart.Store(int64(f.position))
	f.pollDone.Store(new(make(chan struct{})))
	return f
}

func (f *Follower) restartAt(position clock.SteadyTime) {
	f.position, f.historyStart, f.needsReset = position, position, true
}

func (f *Follower) getAge(now clock.SteadyTime) time.Duration {
	return now.Sub(clock.SteadyTime(f.lastPollStart.Load()))
}

// RegisterMetrics registers the follower's metrics.
func (f *Follower) RegisterMetrics(registerer prometheus.Registerer) {
	factory := promauto.With(registerer)
	factory.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "shortfleet_feed_age_seconds", Help: "Time since the change feed was last read.",
	}, func() float64 { return f.getAge(f.clock.Now().Steady).Seconds() })
	factory.NewCounterFunc(prometheus.CounterOpts{
		Name: "shortfleet_clock_steps_total", Help: "Steps of the wall clock that this process has detected.",
	}, func() float64 { return float64(f.clock.EstimateTime().StepCount) })
}

// Run polls until ctx ends.
func (f *Follower) Run(ctx context.Context) error {
	for ticks := time.Tick(pollInterval); ; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticks:
		}
		timeout := pollTimeout
		if f.IsDown() {
			timeout = catchUpTimeout
		}
		pollCtx, cancel := context.WithTimeout(ctx, timeout)
		err := f.PollFeed(pollCtx)
		cancel()
		if wasDown := f.isDown.Swap(err != nil); err != nil && !wasDown && ctx.Err() == nil {
			f.logger.Warn("cannot read the change feed; serving what is cached", "error", err)
		} else if err == nil && wasDown {
			f.logger.Info("reading the change feed again")
		}
		close(*f.pollDone.Swap(new(make(chan struct{}))))
	}
}

// PollFeed delivers the events since the last poll. After an error, the next call resumes where this one stopped.
// It must succeed once before the process handles requests, and must not be called while Run runs.
func (f *Follower) PollFeed(ctx context.Context) error {
	now := f.clock.EstimateTime()
	hasStepped := now.StepCount != f.stepCount
	if hasStepped {
		f.logger.Warn("the wall clock stepped", "step_count", now.StepCount)
	}
	if hasStepped || now.Steady.Sub(f.position) > maxLag {
		f.stepCount = now.StepCount
		f.restartAt(now.Steady.Add(-HistoryWindow))
	}
	from := f.position.Add(-pollOverlap)
	maps.DeleteFunc(f.deliveredRows, func(_ string, row deliveredRow) bool { return row.time < from.Add(-pollOverlap) })
	for i, wallTime := range now.WallTimes {
		// The position may advance only during the last pass, when the other passes are complete.
		isLastPass := i == len(now.WallTimes)-1
		if err := f.readRows(ctx, from, clock.Instant{Wall: wallTime, Steady: now.Steady}, isLastPass); err != nil {
			return err
		}
	}
	if err := f.synchronizeListeners(ctx); err != nil {
		return err
	}
	f.lastPollStart.Store(int64(now.Steady))
	return nil
}

// readRows delivers the rows between from and now. It converts between steady and wall-clock times by their difference in now.
func (f *Follower) readRows(ctx context.Context, from clock.SteadyTime, now clock.Instant, savesPosition bool) error {
	toSteadyTime := func(wallTime clock.Timestamp) clock.SteadyTime { return now.Steady.Add(wallTime.Sub(now.Wall)) }
	savePosition := func(wallTime clock.Timestamp) {
		if savesPosition {
			f.position = max(f.position, min(toSteadyTime(wallTime), now.Steady))
		}
	}
	for start := now.Wall.Add(from.Sub(now.Steady)); start <= now.Wall.Add(MaxClockSkew); {
		keyRange := table.KeyRange{Table: table.Changes, Partition: formatPartition(start), From: formatRowPrefix(start)}
		err := f.scanNewRows(ctx, keyRange, func(row table.Row) error {
			rowTime, err := parseRowTime(row.Key)
			if err != nil {
				return err
			}
			events, err := decodeEvents(row.Value)
			if err != nil {
				return err
			}
			f.listeners.dispatchEvents(events)
			if now.Wall.Sub(rowTime) <= 2*pollOverlap {
				f.deliveredRows[row.Key] = deliveredRow{time: toSteadyTime(rowTime), byteCount: len(row.Value)}
			}
			savePosition(rowTime)
			return nil
		})
		if err != nil {
			return err
		}
		start += partitionMicros - start%partitionMicros
		savePosition(start)
	}
	return nil
}

// scanNewRows calls visit, in order, for each row of keyRange that has not been delivered. Twenty polls overlap each row,
// so while the recent rows are large, it scans only keys, and reads the new rows in a second round trip.
func (f *Follower) scanNewRows(ctx context.Context, keyRange table.KeyRange, visit func(table.Row) error) error {
	recentBytes := 0
	for _, row := range f.deliveredRows {
		recentBytes += row.byteCount
	}
	keyRange.OmitValues = recentBytes > 4*maxRowBytes
	var unreadKeys []table.Key
	err := table.ScanAll(ctx, f.tables, keyRange, func(row table.Row) error {
		if _, isDelivered := f.deliveredRows[row.Key]; isDelivered {
			return nil
		}
		if !keyRange.OmitValues {
			return visit(row)
		}
		unreadKeys = append(unreadKeys, table.Key{Table: keyRange.Table, Partition: keyRange.Partition, Row: row.Key})
		return nil
	})
	if err != nil {
		return err
	}
	for keys := range slices.Chunk(unreadKeys, maxRowsPerGet) {
		values, err := f.tables.Get(ctx, keys...)
		if err != nil {
			return err
		}
		for i, value := range values {
			// A row whose write is not acknowledged yet may be on only some replicas. A later poll reads it.
			if value == nil {
				continue
			}
			if err := visit(table.Row{Key: keys[i].Row, Value: value}); err != nil {
				return err
			}
		}
	}
	return nil
}

func (f *Follower) synchronizeListeners(ctx context.Context) error {
	if f.needsReset {
		for _, listener := range f.listeners.Metadata {
			if err := listener.Reload(ctx); err != nil {
				return err
			}
		}
		// The link cache is reset last, so that it keeps its entries for as long as the tables are unavailable.
		for _, listener := range f.listeners.Links {
			listener.Reset(f.historyStart)
		}
		f.needsReset = false
	}
	for _, listener := range f.listeners.Metadata {
		if err := listener.RefreshPendingRecords(ctx); err != nil {
			return err
		}
	}
	return nil
}

// IsDown implements Status.
func (f *Follower) IsDown() bool { return f.isDown.Load() }

// WaitUntilFresh implements Status.
func (f *Follower) WaitUntilFresh(now clock.SteadyTime) {
	if f.getAge(now) < freshnessWindow {
		return
	}
	for timeout := time.After(2 * pollTimeout); ; {
		pollDone := *f.pollDone.Load()
		if f.getAge(now) < freshnessWindow || f.IsDown() {
			return
		}
		select {
		case <-pollDone:
		case <-timeout:
			return
		}
	}
}
