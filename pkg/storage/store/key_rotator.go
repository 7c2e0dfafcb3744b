package store

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/keyring"
)

const (
	keyringPollInterval = time.Second
	startupTimeout      = 5 * time.Second
	// A format 1 process that restarts or reconnects is absent for a while, so a writer upgrades the format only after upgradeDelay without one.
	upgradeDelay         = 30 * time.Second
	processCheckInterval = 5 * time.Second
)

// KeyRotator completes the rotations of the permutation key. The first rotation is the upgrade to format 2:
// a format 1 process cannot find a link that is stored by ID, so it starts only once none is left.
type KeyRotator struct {
	store *Store
	// countFormat1Clients returns how many connections format 1 processes have to the tables. It is nil if no other process uses the tables.
	countFormat1Clients func(context.Context) (int, error)
	logger              *slog.Logger
	logSampler          rate.Sometimes
	// hasReadFormat1 is set once the store's version has been 1. A format 1 process may then be running, even after the version is 2.
	hasReadFormat1 bool
	// isFormat1Absent is set if every check since firstAbsentAt has found no format 1 process.
	isFormat1Absent bool
	firstAbsentAt   clock.SteadyTime
}

// NewKeyRotator returns a rotator for a store that has its code key. countFormat1Clients is nil if no other process uses the tables.
func (s *Store) NewKeyRotator(countFormat1Clients func(context.Context) (int, error), logger *slog.Logger) *KeyRotator {
	return &KeyRotator{store: s, countFormat1Clients: countFormat1Clients, logger: logger, logSampler: rate.Sometimes{Interval: time.Minute}}
}

// StartRotation adds a generation, which Run activates. If the store has format 1, it upgrades it, unless a format 1 process
// is connected. If that is unknown, it upgrades the store only with force.
func (r *KeyRotator) StartRotation(ctx context.Context, force bool) (*keyring.Snapshot, error) {
	if r.store.keyring.Snapshot().NewestGeneration() == 0 {
		if err := r.requireNoFormat1Process(ctx, force); err != nil {
			return nil, err
		}
		if err := r.store.UpgradeFormat(ctx); err != nil {
			return nil, err
		}
		// A format 1 process may have started between the first check and the upgrade.
		if err := r.requireNoFormat1Process(ctx, force); err != nil {
			return nil, err
		}
	}
	return r.store.keyring.StartRotation(ctx)
}

func (r *KeyRotator) requireNoFormat1Process(ctx context.Context, ignoresUnknown bool) error {
	if r.countFormat1Clients == nil {
		return nil
	}
	switch clientCount, err := r.countFormat1Clients(ctx); {
	case clientCount > 0:
		return apperror.Conflict.Errorf("processes of an earlier release have %d connections to Cassandra; replace them first", clientCount)
	case err != nil && !ignoresUnknown:
		return apperror.Conflict.Errorf("cannot tell whether a process of an earlier release remains (%v); once none does, run `shortfleet rotate-key --force`", err)
	}
	return nil
}

// AdvanceRotation completes a rotation that is in progress, and starts the first one if that is safe. It must not be called concurrently.
func (r *KeyRotator) AdvanceRotation(ctx context.Context) error {
	keys := r.store.keyring
	snapshot, err := keys.ReloadSnapshot(ctx)
	if err == nil && snapshot.NewestGeneration() == 0 {
		snapshot, err = r.startFirstRotation(ctx)
	}
	if err != nil {
		return err
	}
	if snapshot.IsRotating() {
		if err := keys.CompleteRotation(ctx, r.countFormat1Clients != nil); err != nil {
			return err
		}
		r.logger.Info("minting with a new permutation key", "generation", keys.Snapshot().ActiveGeneration())
	}
	// Load the generation's excluded ranges before a request needs them.
	_, err = keys.GetMinter(ctx)
	return err
}

// startFirstRotation returns a snapshot without a generation until upgradeDelay has passed.
func (r *KeyRotator) startFirstRotation(ctx context.Context) (*keyring.Snapshot, error) {
	version, err := r.store.GetFormatVersion(ctx)
	if err != nil {
		return nil, err
	}
	r.hasReadFormat1 = r.hasReadFormat1 || version < FormatVersion
	if r.hasReadFormat1 && r.countFormat1Clients != nil {
		if err := r.requireNoFormat1Process(ctx, false); err != nil {
			r.isFormat1Absent = false
			return nil, fmt.Errorf("links are still stored in format 1: %w", err)
		}
		now := r.store.clock.Now().Steady
		if !r.isFormat1Absent {
			r.isFormat1Absent, r.firstAbsentAt = true, now
		}
		if now.Sub(r.firstAbsentAt) < upgradeDelay {
			return r.store.keyring.Snapshot(), nil
		}
	}
	// If this finds a format 1 process, upgradeDelay starts again.
	r.isFormat1Absent = false
	return r.StartRotation(ctx, !r.hasReadFormat1)
}

// Run calls AdvanceRotation until ctx ends.
func (r *KeyRotator) Run(ctx context.Context) error {
	for {
		interval := keyringPollInterval
		if r.store.keyring.Snapshot().NewestGeneration() == 0 {
			interval = processCheckInterval
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(interval):
		}
		r.logFailure(r.AdvanceRotation(ctx))
	}
}

// PrepareMinting is the first AdvanceRotation call, for use before requests are served, so that a new store has no links of
// generation 0. It gives up after startupTimeout or a failure: the active generation then mints until Run has finished the work.
func (r *KeyRotator) PrepareMinting(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, startupTimeout)
	defer cancel()
	r.logFailure(r.AdvanceRotation(ctx))
}

func (r *KeyRotator) logFailure(err error) {
	if err != nil && !errors.Is(err, context.Canceled) {
		r.logSampler.Do(func() { r.logger.Warn("cannot rotate the permutation key yet", "error", err) })
	}
}
