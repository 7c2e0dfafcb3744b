package jobs

import (
	"context"
	"crypto/rand"
	"errors"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
)

const pollInterval = 2 * time.Second

// Handler runs one job. It must return once ctx ends or the lease reports ErrLeaseLost. If it returns earlier, a later poll calls it again.
// The tenant of ctx is the job's workspace.
type Handler func(ctx context.Context, lease *Lease)

// Runner runs the jobs of a store that no other process runs.
type Runner struct {
	store  *Store
	handle Handler
	// hasPeers is false if no other process uses the tables. Every other owner is then a process that has exited.
	hasPeers   bool
	logger     *slog.Logger
	logSampler rate.Sometimes
}

// NewRunner returns a runner. hasPeers says whether other processes may use the tables.
func NewRunner(store *Store, handle Handler, hasPeers bool, logger *slog.Logger) *Runner {
	return &Runner{store: store, handle: handle, hasPeers: hasPeers, logger: logger, logSampler: rate.Sometimes{Interval: time.Minute}}
}

// Run runs jobs until ctx ends, and then releases them.
func (r *Runner) Run(ctx context.Context) error {
	for ctx.Err() == nil {
		s := &session{Runner: r, id: rand.Text(), runningJobs: map[Key]*runningJob{}}
		s.runUntilExpired(ctx)
	}
	return nil
}

func (r *Runner) logFailure(ctx context.Context, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, ErrLeaseLost) {
		r.logSampler.Do(func() { r.logger.Warn("cannot read or renew the leases of jobs", "error", err) })
	}
}

// session is the period in which a runner's leases are valid. After they expire, the runner continues under a new ID.
type session struct {
	*Runner
	id           string
	goroutines   sync.WaitGroup
	runningJobs  map[Key]*runningJob
	observations map[string]observation
}

type runningJob struct {
	lease      *Lease
	revision   uint64
	isAcquired atomic.Bool
	// wasAcquiredBeforeScan is set if the latest scan must have found this session as the owner.
	wasAcquiredBeforeScan bool
	cancel                context.CancelFunc
	done                  chan struct{}
}

func (s *session) runUntilExpired(ctx context.Context) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	if s.hasPeers {
		defer s.deleteHeartbeat(ctx)
		started := make(chan struct{})
		s.goroutines.Go(func() { s.sendHeartbeats(ctx, started, cancel) })
		select {
		case <-started:
		case <-ctx.Done():
		}
	}
	for ctx.Err() == nil {
		s.logFailure(ctx, s.pollJobs(ctx))
		select {
		case <-ctx.Done():
		case <-s.store.updated:
		case <-time.After(pollInterval):
		}
	}
	s.goroutines.Wait()
}

func (s *session) pollJobs(ctx context.Context) error {
	for _, job := range s.runningJobs {
		job.wasAcquiredBeforeScan = job.isAcquired.Load()
	}
	records, err := s.store.scanRecords(ctx)
	if err != nil {
		return err
	}
	for key, job := range s.runningJobs {
		select {
		case <-job.done:
			delete(s.runningJobs, key)
		default:
			job.applyRecord(records[key])
		}
	}
	if s.hasPeers {
		if err := s.observeOwners(ctx, records); err != nil {
			return err
		}
	}
	for key, record := range records {
		if other, hasOtherOwner := s.observations[record.Owner]; s.runningJobs[key] == nil && (!hasOtherOwner || other.hasExpired) {
			s.startJob(ctx, key, record)
		}
	}
	return nil
}

// applyRecord stops the job or notifies its handler. record is nil if the job was deleted.
func (j *runningJob) applyRecord(record *Record) {
	switch {
	case record == nil || record.Owner != j.lease.owner && j.wasAcquiredBeforeScan:
		j.cancel()
	case record.Revision != j.revision:
		j.revision = record.Revision
		select {
		case j.lease.changed <- struct{}{}:
		default:
		}
	}
}

func (s *session) startJob(ctx context.Context, key Key, record *Record) {
	ctx, cancel := context.WithCancel(fairqueue.WithTenant(ctx, key.Workspace))
	lease := &Lease{Key: key, store: s.store, owner: s.id, changed: make(chan struct{}, 1)}
	job := &runningJob{lease: lease, revision: record.Revision, cancel: cancel, done: make(chan struct{})}
	s.runningJobs[key] = job
	s.goroutines.Go(func() {
		defer close(job.done)
		defer cancel()
		if err := lease.takeOver(ctx, record.Owner); err != nil {
			s.logFailure(ctx, err)
			return
		}
		job.isAcquired.Store(true)
		s.handle(ctx, lease)
	})
}
