package jobs

import (
	"context"
	"math"
	"strconv"
	"time"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// One heartbeat row renews all of a session's leases, so an idle job costs no write.
// Each process measures these durations on its own monotonic clock, so clock skew has no effect.
const (
	heartbeatInterval = 2 * time.Second
	// leaseTTL is how long a session runs its jobs after the start of its last successful heartbeat.
	leaseTTL = 10 * time.Second
	// takeoverDelay is how long another process must observe the same heartbeat. It exceeds leaseTTL, so that the owner stops first.
	takeoverDelay = 12 * time.Second
	// heartbeatRowTTL removes the row of a process that was killed.
	heartbeatRowTTL = 24 * time.Hour
	releaseTimeout  = time.Second
)

func newHeartbeatKey(sessionID string) table.Key {
	return table.Key{Table: table.Meta, Partition: "job-session/" + sessionID}
}

// sendHeartbeats runs until ctx ends. It closes started after the first heartbeat, and calls expireSession if the leases expire.
func (s *session) sendHeartbeats(ctx context.Context, started chan<- struct{}, expireSession func()) {
	expiry := time.AfterFunc(leaseTTL, expireSession)
	defer expiry.Stop()
	for sequence := int64(1); ; sequence++ {
		start := time.Now()
		err := s.store.tables.Put(ctx, table.Put{
			Key: newHeartbeatKey(s.id), Value: strconv.AppendInt(nil, sequence, 10), WriteTimestamp: sequence, ExpiresAt: start.Add(heartbeatRowTTL),
		})
		s.logFailure(ctx, err)
		if err == nil && expiry.Stop() {
			expiry.Reset(leaseTTL - time.Since(start))
			if started != nil {
				close(started)
				started = nil
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(heartbeatInterval):
		}
	}
}

// deleteHeartbeat lets other processes take the session's jobs at their next poll. If it fails, they do so after takeoverDelay.
func (s *session) deleteHeartbeat(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	key := newHeartbeatKey(s.id)
	s.logFailure(ctx, s.store.tables.DeleteRange(ctx, table.RangeDelete{Table: key.Table, Partition: key.Partition, WriteTimestamp: math.MaxInt32}))
}

// observation is the last heartbeat that was read of another session.
type observation struct {
	heartbeat   string
	firstReadAt time.Time
	hasExpired  bool
}

// observeOwners reads the heartbeat of each other owner of records. A session writes its heartbeat before it takes a job,
// and this read follows that of records, so an absent heartbeat means that the session has ended.
func (s *session) observeOwners(ctx context.Context, records map[Key]*Record) error {
	observations := map[string]observation{}
	for _, record := range records {
		if _, isObserved := observations[record.Owner]; isObserved || record.Owner == "" || record.Owner == s.id {
			continue
		}
		start := time.Now()
		values, err := s.store.tables.Get(ctx, newHeartbeatKey(record.Owner))
		if err != nil {
			return err
		}
		latest := s.observations[record.Owner]
		if latest.heartbeat != string(values[0]) {
			latest = observation{heartbeat: string(values[0]), firstReadAt: time.Now()}
		}
		latest.hasExpired = values[0] == nil || start.Sub(latest.firstReadAt) >= takeoverDelay
		observations[record.Owner] = latest
	}
	s.observations = observations
	return nil
}
