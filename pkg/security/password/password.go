// Package password hashes the passwords of links, using a bounded share of the CPU.
package password

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/maypok86/otter/v2"
	"golang.org/x/crypto/bcrypt"
	"golang.org/x/text/unicode/norm"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
)

const (
	// maxCost bounds the CPU time that an edge spends to verify one password against an imported hash.
	maxCost = 12
	// One tenant can fill 80% of the queue, and waits for at most maxQueueTime.
	maxQueuedHashes = 1024
	maxQueueTime    = 10 * time.Second
	// maxCachedPasswords takes about 2 MiB.
	maxCachedPasswords = 10_000
	// bcrypt ignores the input after maxBcryptInputBytes.
	maxBcryptInputBytes = 72
	bcryptHashLength    = 60
)

// ErrBusy reports that the queue of hash computations is full, or that the wait in it timed out.
var ErrBusy error = apperror.Unavailable.Errorf("too many passwords are waiting to be hashed").WithCode("password_hashing_busy")

// Hasher never uses more than half of the cores, or half of a single one. It serves the tenants of package fairqueue in turn.
type Hasher struct {
	// RunOnCore runs each computation. It may be replaced, before the first use, to share the cores with other long computations.
	RunOnCore func(ctx context.Context, compute func())
	// AdmitAttempt is called before each attempt of a visitor. It may be replaced in the same way, to pace them.
	AdmitAttempt func(ctx context.Context)
	// A computation holds a queue slot while it waits and runs, and a CPU slot while it runs.
	queueSlots, cpuSlots *fairqueue.Semaphore
	// results caches each comparison by a digest of the password and the salted hash, so that many visitors with one password cost one computation.
	results *otter.Cache[[sha256.Size]byte, bool]
}

// New returns a Hasher. A process should have one.
func New() *Hasher {
	return &Hasher{
		RunOnCore:    func(_ context.Context, compute func()) { compute() },
		AdmitAttempt: func(context.Context) {},
		queueSlots:   fairqueue.NewSemaphoreWithHeadroom(maxQueuedHashes),
		cpuSlots:     fairqueue.NewSemaphore(int64(max(1, runtime.GOMAXPROCS(0)/2))),
		results:      otter.Must(&otter.Options[[sha256.Size]byte, bool]{MaximumSize: maxCachedPasswords}),
	}
}

// runThrottled calls compute once the tenant of ctx has a CPU slot, or returns ErrBusy.
func (h *Hasher) runThrottled(ctx context.Context, compute func()) error {
	queueSlot, ok := h.queueSlots.TryAcquire(ctx, 1)
	if !ok {
		return ErrBusy
	}
	defer queueSlot.Release()
	ctx, cancel := context.WithTimeout(ctx, maxQueueTime)
	defer cancel()
	cpuSlot, err := h.cpuSlots.Acquire(ctx, 1)
	if err != nil {
		return ErrBusy
	}
	startTime := time.Now()
	h.RunOnCore(ctx, compute)
	// On a single core, hold the slot for as long again, which limits hashing to half of the CPU time.
	var idleTime time.Duration
	if runtime.GOMAXPROCS(0) == 1 {
		idleTime = time.Since(startTime)
	}
	time.AfterFunc(idleTime, cpuSlot.Release)
	return nil
}

// normalizePassword applies NFC, so that keyboards produce the same bytes, and hashes a long password, so that bcrypt uses all of it.
func normalizePassword(password string) []byte {
	normalized := norm.NFC.Bytes([]byte(password))
	if len(normalized) <= maxBcryptInputBytes {
		return normalized
	}
	digest := sha256.Sum256(normalized)
	return base64.StdEncoding.AppendEncode(nil, digest[:])
}

// HashPassword returns a bcrypt hash.
func (h *Hasher) HashPassword(ctx context.Context, password string) (string, error) {
	var hash []byte
	var hashErr error
	err := h.runThrottled(ctx, func() { hash, hashErr = bcrypt.GenerateFromPassword(normalizePassword(password), bcrypt.DefaultCost) })
	return string(hash), errors.Join(err, hashErr)
}

func computeResultKey(hash, password string) [sha256.Size]byte {
	return sha256.Sum256([]byte(hash + password))
}

// VerifyPassword reports whether the password is the one that was hashed. A cached result needs no queue slot,
// so ErrBusy also reveals that the password is not a cached correct one: the caller must count it as a guess.
func (h *Hasher) VerifyPassword(ctx context.Context, hash, password string) (isMatch bool, err error) {
	key := computeResultKey(hash, password)
	isMatch, isCached := h.results.GetIfPresent(key)
	if isCached {
		return isMatch, nil
	}
	err = h.runThrottled(ctx, func() {
		// Another request may have compared this password while this one was queued.
		if isMatch, isCached = h.results.GetIfPresent(key); !isCached {
			isMatch = bcrypt.CompareHashAndPassword([]byte(hash), normalizePassword(password)) == nil
			h.results.Set(key, isMatch)
		}
	})
	return isMatch, err
}

// IsKnownMismatch reports whether VerifyPassword has recently rejected this password for this hash.
func (h *Hasher) IsKnownMismatch(hash, password string) bool {
	isMatch, isCached := h.results.GetIfPresent(computeResultKey(hash, password))
	return isCached && !isMatch
}

// ValidateHash returns an error if hash cannot be imported. The caller prepends the name of the field to its message.
func ValidateHash(hash string) error {
	if cost, err := bcrypt.Cost([]byte(hash)); err != nil || cost > maxCost || len(hash) != bcryptHashLength {
		return fmt.Errorf("is not a bcrypt hash with a cost of at most %d", maxCost)
	}
	return nil
}
