package aggregator

import (
	"context"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v5"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
)

// A link's latest row holds both its last active day and its lifetime total, so that a click costs one write.
// A retention scan scans these rows, and moves each day to a row that expires before its retention ends.
const (
	// The aggregator that consumes scannerPartition runs the scans and processes the purge queue. Concurrent runs are safe.
	scannerPartition = 0
	// scanPageDelay limits a scan to 20,000 rows a second.
	scanPageDelay = 50 * time.Millisecond
	// scanPollInterval is the interval between checks of whether a scan is due, and the maximum delay after an error.
	scanPollInterval      = time.Minute
	initialScanRetryDelay = 10 * time.Second
	// maxScanRetentionDays keeps the interval of a very long retention from overflowing a time.Duration.
	maxScanRetentionDays = 3650
)

// retentionScanner runs scans one page at a time.
type retentionScanner struct {
	*Aggregator
	// scan is nil until it has been loaded from the store.
	scan *rollup.RetentionScan
}

// pagedJob is background work that is processed one page at a time.
type pagedJob struct {
	processPage    func(context.Context) (hasMore bool, err error)
	failureMessage string
	retryDelays    *backoff.ExponentialBackOff
	dueAt          time.Time
}

func newPagedJob(processPage func(context.Context) (bool, error), failureMessage string) *pagedJob {
	return &pagedJob{processPage: processPage, failureMessage: failureMessage, retryDelays: newBackOff(initialScanRetryDelay, scanPollInterval)}
}

// runRetentionJobs runs the scans and the purger until ctx ends. Their pages never overlap,
// because in Pebble a scan's rewrite would recreate a row that the purger has deleted since the scan read it.
func (a *Aggregator) runRetentionJobs(ctx context.Context) {
	jobs := []*pagedJob{
		newPagedJob((&retentionScanner{Aggregator: a}).scanPage, "retention scan of statistics failed; retrying"),
		newPagedJob(a.store.NewPurger().PurgePage, "cannot remove the statistics of purged links; retrying"),
	}
	for {
		job := slices.MinFunc(jobs, func(a, b *pagedJob) int { return a.dueAt.Compare(b.dueAt) })
		if sleepUnlessCanceled(ctx, time.Until(job.dueAt)); ctx.Err() != nil {
			return
		}
		delay := a.runJobPage(ctx, job)
		job.dueAt = time.Now().Add(delay)
	}
}

// runJobPage returns the delay before the job's next page.
func (a *Aggregator) runJobPage(ctx context.Context, job *pagedJob) time.Duration {
	pageCtx, cancel := context.WithTimeout(ctx, storeTimeout)
	defer cancel()
	hasMore, err := job.processPage(pageCtx)
	if err != nil && ctx.Err() == nil {
		delay := job.retryDelays.NextBackOff()
		a.logger.Warn(job.failureMessage, "delay", delay, "error", err)
		return delay
	}
	job.retryDelays.Reset()
	if hasMore {
		return scanPageDelay
	}
	return scanPollInterval
}

// scanPage processes the next page if a scan is in progress or due, and reports whether another page follows.
func (s *retentionScanner) scanPage(ctx context.Context) (hasMore bool, err error) {
	if s.scan == nil {
		stored, err := s.store.GetRetentionScan(ctx)
		if err != nil {
			return false, err
		}
		s.scan = stored
	}
	now, retentionDays := s.clock.WallTime(), int64(s.config.RetentionDays)
	interval := max(time.Duration(min(retentionDays, maxScanRetentionDays))*24*time.Hour/4, time.Hour)
	next := s.scan.CloneVT()
	if isFinished := next.Cursor == ""; isFinished {
		// The last scan looked ahead by its own interval, so a changed retention starts a scan immediately.
		if age := now.Sub(time.UnixMicro(next.StartedAt)); age.Abs() < interval && next.RetentionDays == retentionDays {
			return false, nil
		}
		next.StartedAt, next.RetentionDays = now.UnixMicro(), retentionDays
	}
	// Looking two intervals ahead lets the next scan take a whole interval to reach a row that this one skips.
	if next.Cursor, err = s.store.ScanRetentionPage(ctx, next.Cursor, now.Add(2*interval)); err != nil {
		return false, err
	}
	if err := s.store.PutRetentionScan(ctx, next); err != nil {
		return false, err
	}
	s.scan = next
	return next.Cursor != "", nil
}
