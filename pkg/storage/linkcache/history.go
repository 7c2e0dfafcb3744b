package linkcache

import (
	"hash/maphash"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
)

const (
	// bytesPerChange covers a slot of the map and of the queue, just after both have grown.
	bytesPerChange = 128
	maxFilterCount = 16
	// Each event sets two keys. With four keys per word, a filter has about 0.5% false positives.
	eventsPerFilterWord = 2
)

// change is the latest event of one key.
type change struct {
	version    int64
	receivedAt clock.SteadyTime
	// ownCommitAt is when this process's own compare-and-swap returned, or 0.
	ownCommitAt clock.SteadyTime
}

type queuedChange struct {
	keyHash    uint64
	receivedAt clock.SteadyTime
}

// changeHistory holds the last changefeed.HistoryWindow of events in bounded memory. It is not safe for concurrent use.
//
// The newest events are exact. Older ones move to Bloom filters, at 4 bytes each, so that a campaign's changes do not discredit
// the remote copies of other links. A hash collision or a false positive can only make a current entry look outdated.
type changeHistory struct {
	seed                        maphash.Seed
	maxChanges, filterWordCount int

	changes       map[uint64]change
	evictionQueue []queuedChange
	// filters is ordered from oldest to newest.
	filters []eventFilter
	// start is the time after which every event is in changes or in a filter.
	start clock.SteadyTime
}

func newChangeHistory(maxBytes uint64) changeHistory {
	exactBytes, filterBytes := int(maxBytes/4), int(maxBytes*3/4/maxFilterCount)
	return changeHistory{seed: maphash.MakeSeed(), maxChanges: exactBytes / bytesPerChange, filterWordCount: max(1, filterBytes/8), changes: map[uint64]change{}}
}

func (h *changeHistory) addEvent(event changefeed.LinkEvent, now clock.SteadyTime, isOwn bool) {
	keyHash := maphash.String(h.seed, event.RecordKey)
	latest := h.changes[keyHash]
	if latest.receivedAt != now {
		h.evictionQueue = append(h.evictionQueue, queuedChange{keyHash, now})
	}
	if latest.version, latest.receivedAt = max(latest.version, event.Version), now; isOwn {
		latest.ownCommitAt = now
	}
	h.changes[keyHash] = latest
	h.evictEvents(now)
}

func (h *changeHistory) evictEvents(now clock.SteadyTime) {
	expiredBefore := now.Add(-changefeed.HistoryWindow)
	for len(h.evictionQueue) > h.maxChanges || len(h.evictionQueue) > 0 && h.evictionQueue[0].receivedAt < expiredBefore {
		oldest := h.evictionQueue[0]
		h.evictionQueue = h.evictionQueue[1:]
		latest := h.changes[oldest.keyHash]
		if latest.receivedAt != oldest.receivedAt {
			continue
		}
		delete(h.changes, oldest.keyHash)
		if latest.receivedAt < expiredBefore {
			h.start = max(h.start, latest.receivedAt)
		} else {
			h.addToFilter(oldest.keyHash, latest)
		}
	}
	for len(h.filters) > maxFilterCount || len(h.filters) > 0 && h.filters[0].lastEventAt < expiredBefore {
		h.start, h.filters = max(h.start, h.filters[0].lastEventAt), slices.Delete(h.filters, 0, 1)
	}
}

func (h *changeHistory) addToFilter(keyHash uint64, event change) {
	if len(h.filters) == 0 || h.filters[len(h.filters)-1].eventCount == h.filterWordCount*eventsPerFilterWord {
		h.filters = append(h.filters, eventFilter{words: make([]uint64, h.filterWordCount)})
	}
	filter := &h.filters[len(h.filters)-1]
	filter.addHash(keyHash)
	filter.addHash(h.hashVersion(keyHash, event.version))
	filter.eventCount, filter.lastEventAt = filter.eventCount+1, event.receivedAt
}

func (h *changeHistory) hashVersion(keyHash uint64, version int64) uint64 {
	return maphash.Comparable(h.seed, [2]uint64{keyHash, uint64(version)})
}

// findChange returns the latest known event of key, for comparison with an entry of entryVersion.
// Events of key that were received at or before completeAfter may be unknown.
func (h *changeHistory) findChange(key string, entryVersion int64) (latest change, completeAfter clock.SteadyTime) {
	keyHash := maphash.String(h.seed, key)
	latest, completeAfter = h.changes[keyHash], h.start
	for i := range h.filters {
		filter := &h.filters[i]
		if !filter.containsHash(keyHash) {
			continue
		}
		completeAfter = max(completeAfter, filter.lastEventAt)
		// The change that replaces entryVersion may commit late, long after completeAfter.
		if filter.containsHash(h.hashVersion(keyHash, entryVersion+1)) {
			latest.version, latest.receivedAt = max(latest.version, entryVersion+1), max(latest.receivedAt, filter.lastEventAt)
		}
	}
	return latest, completeAfter
}

// eventFilter is a blocked Bloom filter: the bits of one hash are in one word.
type eventFilter struct {
	words       []uint64
	eventCount  int
	lastEventAt clock.SteadyTime
}

func (f *eventFilter) locateHash(hash uint64) (word *uint64, mask uint64) {
	return &f.words[(hash>>30)%uint64(len(f.words))], 1<<(hash&63) | 1<<(hash>>6&63) | 1<<(hash>>12&63) | 1<<(hash>>18&63) | 1<<(hash>>24&63)
}

func (f *eventFilter) addHash(hash uint64) {
	word, mask := f.locateHash(hash)
	*word |= mask
}

func (f *eventFilter) containsHash(hash uint64) bool {
	word, mask := f.locateHash(hash)
	return *word&mask == mask
}
