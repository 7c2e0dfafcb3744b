package changefeed

import (
	"context"
	"time"

	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
)

const (
	// Every edge reads every event, so each writer has a limit. The burst lets a campaign change as fast as the tables allow.
	// A link event counts once more for every keyBytesPerToken of its key, so a writer adds at most 64 MB to a partition of the feed.
	maxEventsPerSecond = 10_000
	maxEventBurst      = 1_000_000
	keyBytesPerToken   = 32

	maxLocalMetadataRate  = 2000
	maxLocalMetadataBurst = 20_000
	// maxFeedMetadataRate is both a rate per second and a burst. It is lower, because every follower also reads the record of a metadata event.
	maxFeedMetadataRate = 500
	// admissionTimeout is how long a change waits for its first turn. Tenants take turns, so only a tenant's own backlog takes that long.
	admissionTimeout = 2 * time.Second
)

type rateLimitedPublisher struct {
	Publisher
	// The limiters are separate, so that a flood of link edits cannot delay a tag override.
	linkLimiter, metadataLimiter fairLimiter
}

// WithRateLimit returns a publisher that delays changes to the rate that edges can follow. It divides that rate equally between
// the fairqueue tenants that are waiting. A change whose context has priority is neither delayed nor counted.
func WithRateLimit(publisher Publisher) Publisher {
	metadataLimiter := newFairLimiter(maxLocalMetadataRate, maxLocalMetadataBurst)
	if _, hasFollowers := publisher.(*FeedPublisher); hasFollowers {
		metadataLimiter = newFairLimiter(maxFeedMetadataRate, maxFeedMetadataRate)
	}
	return rateLimitedPublisher{publisher, newFairLimiter(maxEventsPerSecond, maxEventBurst), metadataLimiter}
}

func (p rateLimitedPublisher) PublishChange(ctx context.Context, events Events, commit func()) error {
	if !fairqueue.HasPriority(ctx) {
		if err := p.linkLimiter.waitForTokens(ctx, countLinkTokens(events.Links)); err != nil {
			return err
		}
		if err := p.metadataLimiter.waitForTokens(ctx, len(events.Metadata)); err != nil {
			return err
		}
	}
	return p.Publisher.PublishChange(ctx, events, commit)
}

func countLinkTokens(events []LinkEvent) (tokenCount int) {
	for _, event := range events {
		tokenCount += 1 + len(event.RecordKey)/keyBytesPerToken
	}
	return tokenCount
}

// fairLimiter is a token bucket at which tenants take turns.
type fairLimiter struct {
	turns  *fairqueue.Semaphore
	tokens *rate.Limiter
}

func newFairLimiter(tokensPerSecond rate.Limit, burst int) fairLimiter {
	return fairLimiter{turns: fairqueue.NewSemaphore(1), tokens: rate.NewLimiter(tokensPerSecond, burst)}
}

// waitForTokens takes one token per turn, so that a change with many events gets no larger share than many changes with one.
func (l fairLimiter) waitForTokens(ctx context.Context, tokenCount int) error {
	if tokenCount == 0 || l.tokens.AllowN(time.Now(), tokenCount) {
		return nil
	}
	admissionCtx, cancel := context.WithTimeout(ctx, admissionTimeout)
	defer cancel()
	err := l.waitForToken(admissionCtx)
	for takenCount := 1; takenCount < tokenCount && err == nil; takenCount++ {
		err = l.waitForToken(ctx)
	}
	if err != nil {
		return apperror.RateLimited.Errorf("this workspace exceeds its share of the writer's %.0f changes per second; use a tag override to change many links at once", l.tokens.Limit()).
			WithCode("change_rate_exceeded")
	}
	return nil
}

func (l fairLimiter) waitForToken(ctx context.Context) error {
	turn, err := l.turns.Acquire(ctx, 1)
	if err != nil {
		return err
	}
	defer turn.Release()
	return l.tokens.Wait(ctx)
}
