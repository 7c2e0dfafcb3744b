package redirector

import (
	"context"
	"errors"
	"slices"

	"golang.org/x/sync/singleflight"

	"github.com/shortfleet/shortfleet/pkg/analytics/visitor"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
	"github.com/shortfleet/shortfleet/pkg/platform/ratelimit"
	"github.com/shortfleet/shortfleet/pkg/security/password"
)

// visitorTenantPrefix separates a workspace's visitors from its API calls. No workspace name has a slash.
const visitorTenantPrefix = "visitors/"

var errTooManyAttempts = errors.New("too many wrong passwords")

// passwordChecker limits the rate of guesses. A guess is an attempt whose password is neither correct nor already known to be wrong.
type passwordChecker struct {
	hasher   *password.Hasher
	limiter  rateLimiter
	attempts singleflight.Group
}

// listLimits returns the limits that count each wrong attempt, and those that count only guesses. After its first few guesses,
// a client also counts against half of the link's limit, so that persistent clients leave the other half to everyone else.
func (c *passwordChecker) listLimits(client visitor.Visitor, statsKey link.StatsKey) (attemptLimits, guessLimits []rateLimit) {
	attemptLimits = listClientLimits(client, statsKey, ratelimit.Rate{PerSecond: 5.0 / 60, Burst: 10}, proxyFormMultiplier)
	guessLimits = listClientLimits(client, statsKey, ratelimit.Rate{PerSecond: 3.0 / 3600, Burst: 3}, proxyFormMultiplier)
	for i := range guessLimits {
		guessLimits[i].key.isSecondary = true
	}
	if c.limiter.isExhausted(guessLimits) {
		guessLimits = []rateLimit{{rateLimitKey{link: statsKey, isSecondary: true}, ratelimit.Rate{PerSecond: 0.25, Burst: 50}}}
	}
	return attemptLimits, append(guessLimits, rateLimit{rateLimitKey{link: statsKey}, ratelimit.Rate{PerSecond: 0.5, Burst: 100}})
}

// checkPassword runs the attempts with one password one at a time, so that any number of them hold one token and cost one comparison.
func (c *passwordChecker) checkPassword(ctx context.Context, client visitor.Visitor, l *link.Link, candidate string) (bool, error) {
	ctx = fairqueue.WithTenant(ctx, visitorTenantPrefix+l.Workspace)
	c.hasher.AdmitAttempt(ctx)
	// Reject before waiting for another attempt: the delay would reveal that someone else has sent the same password.
	if c.limiter.isExhausted(slices.Concat(c.listLimits(client, l.StatsKey()))) {
		return false, errTooManyAttempts
	}
	for key := string(l.StatsKey()) + l.PasswordHash + candidate; ; {
		var isLeader, isCorrect bool
		_, err, _ := c.attempts.Do(key, func() (_ any, err error) {
			isLeader = true
			isCorrect, err = c.runAttempt(ctx, client, l, candidate)
			return nil, err
		})
		if isLeader || errors.Is(err, password.ErrBusy) {
			return isCorrect, err
		}
	}
}

// runAttempt takes tokens before the comparison, so that concurrent attempts cannot exceed a limit, and returns them only on a match.
// An error keeps them: a cached correct password never gets one, so an error also tells the client that its guess was wrong.
func (c *passwordChecker) runAttempt(ctx context.Context, client visitor.Visitor, l *link.Link, candidate string) (bool, error) {
	limits, guessLimits := c.listLimits(client, l.StatsKey())
	isKnownMismatch := c.hasher.IsKnownMismatch(l.PasswordHash, candidate)
	if !isKnownMismatch {
		limits = append(limits, guessLimits...)
	}
	if !c.limiter.takeTokens(limits) {
		return false, errTooManyAttempts
	}
	if isKnownMismatch {
		return false, nil
	}
	isCorrect, err := c.hasher.VerifyPassword(ctx, l.PasswordHash, candidate)
	if isCorrect {
		c.limiter.returnTokens(limits)
	}
	return isCorrect, err
}
