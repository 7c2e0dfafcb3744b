package changefeed

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/platform/fairqueue"
)

// publishLinkEvents returns the time that the change waited, on the clock of synctest.
func publishLinkEvents(ctx context.Context, publisher Publisher, eventCount int) (time.Duration, error) {
	start := time.Now()
	err := publisher.PublishChange(ctx, Events{Links: make([]LinkEvent, eventCount)}, func() {})
	return time.Since(start), err
}

func TestBacklogOfOneTenantRejectsOnlyItsOwnChanges(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		publisher, noisyCtx := WithRateLimit(NewLocalPublisher(new(Listeners))), fairqueue.WithTenant(t.Context(), "noisy")
		if _, err := publishLinkEvents(noisyCtx, publisher, maxEventBurst); err != nil {
			t.Fatal(err)
		}
		var group sync.WaitGroup
		var rejectedCount atomic.Int64
		for range 3 * maxEventsPerSecond {
			group.Go(func() {
				if _, err := publishLinkEvents(noisyCtx, publisher, 1); err != nil && apperror.KindOf(err) == apperror.RateLimited {
					rejectedCount.Add(1)
				}
			})
		}
		synctest.Wait()
		if delay, err := publishLinkEvents(fairqueue.WithTenant(t.Context(), "quiet"), publisher, 1); err != nil || delay > 2*time.Millisecond {
			t.Errorf("the other tenant waited %s, expected at most 2ms; error = %v", delay, err)
		}
		if delay, err := publishLinkEvents(fairqueue.WithPriority(noisyCtx), publisher, 1); err != nil || delay != 0 {
			t.Errorf("a change with priority waited %s, expected 0; error = %v", delay, err)
		}
		if group.Wait(); rejectedCount.Load() == 0 {
			t.Error("no change of a backlog of 3s was rejected")
		}
	})
}

func TestChangeIsChargedByEventCountAndSharesTheRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		publisher := WithRateLimit(NewLocalPublisher(new(Listeners)))
		var group sync.WaitGroup
		group.Go(func() {
			delay, err := publishLinkEvents(fairqueue.WithTenant(t.Context(), "bulk"), publisher, maxEventBurst+5*maxEventsPerSecond)
			if err != nil || delay < 5*time.Second {
				t.Errorf("the large change waited %s, expected at least 5s; error = %v", delay, err)
			}
		})
		synctest.Wait()
		const eventCount = maxEventsPerSecond / 2
		if delay, err := publishLinkEvents(fairqueue.WithTenant(t.Context(), "other"), publisher, eventCount); err != nil || delay > 1100*time.Millisecond {
			t.Errorf("%d events waited %s, expected 1s at half of the rate; error = %v", eventCount, delay, err)
		}
		group.Wait()
	})
}

func TestFeedHasALowerMetadataRateThatPriorityBypasses(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		publisher, _ := WithRateLimit(new(FeedPublisher)).(rateLimitedPublisher)
		publisher.Publisher = NewLocalPublisher(new(Listeners))
		start, events := time.Now(), Events{Metadata: make([]MetadataEvent, 2*maxFeedMetadataRate)}
		for _, ctx := range []context.Context{t.Context(), fairqueue.WithPriority(t.Context())} {
			if err := publisher.PublishChange(ctx, events, func() {}); err != nil || time.Since(start).Round(10*time.Millisecond) != time.Second {
				t.Errorf("%s have passed, expected 1s; error = %v", time.Since(start), err)
			}
		}
	})
}

func TestCampaignIsNotDelayedUnlessItsKeysAreLong(t *testing.T) {
	for key, isDelayExpected := range map[string]bool{"t4PfiBc9": false, strings.Repeat("k", 10*keyBytesPerToken): true} {
		synctest.Test(t, func(t *testing.T) {
			start, publisher := time.Now(), WithRateLimit(NewLocalPublisher(new(Listeners)))
			events := Events{Links: slices.Repeat([]LinkEvent{{RecordKey: key}}, 1000)}
			var err error
			for range 100 {
				err = errors.Join(err, publisher.PublishChange(t.Context(), events, func() {}))
			}
			if err != nil || (time.Since(start) > 0) != isDelayExpected {
				t.Errorf("events with keys of %d bytes waited %s; error = %v", len(key), time.Since(start), err)
			}
		})
	}
}
