package linkcache

import (
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
)

const (
	// shortTTL applies to an entry that a change may be about to replace, and to "not found".
	shortTTL = 500 * time.Millisecond
	// An entry is read again before the events that could invalidate its remote copy are evicted.
	entryTTL = changefeed.HistoryWindow - 2*changefeed.UncertaintyWindow
)

// HandleLinkEvents implements changefeed.LinkListener.
func (c *Cache) HandleLinkEvents(events []changefeed.LinkEvent) { c.recordEvents(events, false) }

// HandleOwnLinkEvents implements changefeed.LinkListener.
func (c *Cache) HandleOwnLinkEvents(events []changefeed.LinkEvent) { c.recordEvents(events, true) }

// HandleNamesCreated implements changefeed.LinkListener.
func (c *Cache) HandleNamesCreated() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.negativeCache.clearedAt.Store(int64(c.clock.Now().Steady))
}

// Reset implements changefeed.LinkListener. The TTL of an entry from before historyStart has passed, so it only has to be withheld in an outage.
func (c *Cache) Reset(historyStart clock.SteadyTime) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.history.start, c.gapEnd = max(c.history.start, historyStart), historyStart
}

// recordEvents invalidates by version, not by time, so no clock can make an outdated entry valid.
func (c *Cache) recordEvents(events []changefeed.LinkEvent, areOwn bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	now := c.clock.Now().Steady
	for _, event := range events {
		c.history.addEvent(event, now, areOwn)
		if cached, ok := c.entries.GetEntryQuietly(event.RecordKey); ok && cached.Value.version < event.Version {
			cached.Value.isOutdated.Store(true)
			cached.Value.validUntil.Store(0)
		}
	}
}

// isCurrent reports whether entry, which is not in the local cache yet, includes every change to key that was
// published so far. That cannot be known of an entry that is older than the change history. The caller holds mu.
func (c *Cache) isCurrent(key string, entry *Entry) bool {
	latest, completeAfter := c.history.findChange(key, entry.version)
	return entry.version >= latest.version && entry.readAt >= completeAfter.Add(changefeed.UncertaintyWindow)
}

// insertTableEntry caches an entry that was just read from the tables, and reports whether it is current.
// An entry that is not has a short TTL for as long as the change is in the history, so a late commit is still seen.
func (c *Cache) insertTableEntry(key string, entry *Entry) (isCurrent bool) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if c.isCurrent(key, entry) {
		c.insertEntry(key, entry, entry.readAt.Add(entryTTL))
		return true
	}
	latest, completeAfter := c.history.findChange(key, entry.version)
	entry.isOutdated.Store(entry.readAt < max(latest.receivedAt, completeAfter).Add(changefeed.UncertaintyWindow))
	if entry.readAt <= max(latest.ownCommitAt, completeAfter) {
		c.insertEntry(key, entry, 0)
	} else {
		c.insertEntry(key, entry, entry.readAt.Add(shortTTL))
	}
	return false
}

// insertRemoteEntry caches an entry from the remote cache if it is current, and reports whether it was.
func (c *Cache) insertRemoteEntry(key string, entry *Entry) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if !c.isCurrent(key, entry) {
		return false
	}
	c.insertEntry(key, entry, entry.readAt.Add(entryTTL))
	return true
}

// extendStaleEntry reports whether an entry whose TTL has passed may be served in an outage. If so, it extends
// the TTL briefly, so that the outage does not send every request to the remote cache.
func (c *Cache) extendStaleEntry(key string, entry *Entry) bool {
	c.mu.RLock()
	defer c.mu.RUnlock()
	now := c.clock.Now()
	latest, _ := c.history.findChange(key, entry.version)
	// entry may have been evicted before an event arrived, and then isOutdated was not set.
	missedEvent := entry.version < latest.version && entry.readAt < latest.receivedAt.Add(changefeed.UncertaintyWindow)
	if entry.isOutdated.Load() || missedEvent || entry.readAt < c.gapEnd.Add(changefeed.UncertaintyWindow) || entry.isPurged(now.Wall) {
		return false
	}
	c.entries.Set(key, entry)
	entry.validUntil.Store(int64(now.Steady.Add(shortTTL / 2)))
	return true
}

// insertEntry adds a new entry to the local cache. The caller holds mu.
func (c *Cache) insertEntry(key string, entry *Entry, validUntil clock.SteadyTime) {
	if key == string(entry.StatsKey) {
		// Share the record's bytes, so that the cache does not retain a second copy of the key.
		key = string(entry.StatsKey)
	}
	now := c.clock.Now()
	if entry.isPurged(now.Wall.Add(validUntil.Sub(now.Steady))) {
		validUntil = now.Steady.Add(entry.purgeAt.Sub(now.Wall))
	}
	entry.validUntil.Store(int64(validUntil))
	c.entries.Set(key, entry)
}
