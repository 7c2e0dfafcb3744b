package aggregator

import (
	"context"
	"time"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const (
	// Events are flushed more often than rollups, because webhooks wait for them.
	eventFlushInterval = 300 * time.Millisecond
	// They are also flushed when they exceed the rollups' memory limit divided by eventBytesDivisor.
	eventBytesDivisor = 16
)

// appendEvents adds the clicks of the current batch, which has just been aggregated, to the logs of their workspaces.
func (c *partitionConsumer) appendEvents(ctx context.Context) error {
	batch, resolved, labels := &c.batch, &c.rollups.resolved, c.rollups.labels
	// workspaces has an element for each distinct owner. ownerNumbers is parallel to batch.Texts, and counts those from 1.
	var workspaces []string
	ownerNumbers := make([]int32, len(batch.Texts))
	for _, textIndex := range batch.Owners {
		if ownerNumbers[textIndex] == 0 {
			workspaces = append(workspaces, link.ClickOwner(batch.Texts[textIndex]).Workspace())
			ownerNumbers[textIndex] = int32(len(workspaces))
		}
	}
	appenders, err := c.events.StartBatch(ctx, c.checkpoint.Position(), workspaces)
	if err != nil {
		return err
	}
	firstClickIndexes := resolved.firstClickIndexes
	for i, statsKey := range batch.Links {
		userAgent, kind := &resolved.texts[batch.Agents[i]], store.HumanClick
		if userAgent.isBot {
			kind = store.BotClick
		} else if len(firstClickIndexes) > 0 && firstClickIndexes[0] == i {
			kind, firstClickIndexes = store.FirstHumanClick, firstClickIndexes[1:]
		}
		appender := appenders[ownerNumbers[batch.Owners[i]]-1]
		if appender.IsDiscarding() {
			continue
		}
		appender.AppendClick(&store.Event{
			StatsKey: link.StatsKey(statsKey), LinkID: batch.GetLinkID(i), Owner: link.ClickOwner(batch.Texts[batch.Owners[i]]),
			Kind: kind, TimeMillis: batch.BaseTime + batch.Delays[i],
			Country: batch.Texts[batch.Countries[i]], Referrer: batch.Texts[batch.Referrers[i]], Device: labels.LookupValue(userAgent.userAgentLabels[0]),
			Browser: labels.LookupValue(userAgent.userAgentLabels[1]), System: labels.LookupValue(userAgent.userAgentLabels[2]),
		})
	}
	if c.events.PendingBytes() > c.rollups.getMemoryLimit()/eventBytesDivisor {
		return c.flushEvents(ctx)
	}
	return nil
}

// flushEvents ignores the cancellation of ctx, as flush does.
func (c *partitionConsumer) flushEvents(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), storeTimeout)
	defer cancel()
	err := c.events.Flush(ctx)
	c.lastEventFlushAt = c.clock.Now().Steady
	return err
}

// flushEventsIfDue does not delay the first click after an idle interval.
func (c *partitionConsumer) flushEventsIfDue(ctx context.Context) error {
	if c.events.PendingBytes() == 0 || c.clock.Now().Steady.Sub(c.lastEventFlushAt) < eventFlushInterval {
		return nil
	}
	return c.flushEvents(ctx)
}
