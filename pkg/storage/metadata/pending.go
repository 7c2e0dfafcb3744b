package metadata

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// maxRereadsPerPoll limits the records that a poll reads without a new event. An acknowledged change has
// a confirmation event, so only one whose writer crashed or returned 503 depends on these reads.
const maxRereadsPerPoll = 128

// absentToken is the token of a record that does not exist. Every other token is random, so only this one can recur.
const absentToken = 0

// pendingRecord is a record with a published change that may not have been applied yet.
type pendingRecord struct {
	key store.MetadataKey
	// deadlines maps the token that each change replaces to the time until which the change is awaited.
	// A compare-and-swap that timed out can commit at any time while the stored token is the one that it expects.
	deadlines map[uint64]clock.SteadyTime
	// eventSequence is the sequence number of the latest event, and readSequence that of the start of the latest read.
	eventSequence, readSequence uint64
	// storedToken is the result of the latest read, which started at readAt.
	storedToken uint64
	readAt      clock.SteadyTime
}

func (p *pendingRecord) hasUnreadEvent() bool { return p.eventSequence > p.readSequence }

// limitInsertDeadline is for a record that exists. An insert can then commit only after a deletion, so it is awaited only briefly.
func (p *pendingRecord) limitInsertDeadline(now clock.SteadyTime) {
	if deadline, ok := p.deadlines[absentToken]; ok {
		p.deadlines[absentToken] = min(deadline, now.Add(changefeed.UncertaintyWindow))
	}
}

// removeResolvedChanges removes the changes that can no longer commit or are no longer awaited. There must be no unread event.
func (p *pendingRecord) removeResolvedChanges(now clock.SteadyTime) {
	if p.storedToken != absentToken {
		p.limitInsertDeadline(now)
	}
	maps.DeleteFunc(p.deadlines, func(replacedToken uint64, deadline clock.SteadyTime) bool {
		if replacedToken == p.storedToken {
			// The change may have committed since readAt, which is long ago after an outage.
			return p.readAt > deadline
		}
		return replacedToken != absentToken || now > deadline
	})
}

// pendingSet decides which records have to be read. It is safe for concurrent use.
type pendingSet struct {
	mu      sync.Mutex
	records map[store.MetadataKey]*pendingRecord
	// sequence orders events and the starts of reads.
	sequence uint64
	// ownKeys are those of this process's changes that wait for a read.
	ownKeys []store.MetadataKey
}

// readRequest asks for a read of keys that starts at sequence or later.
type readRequest struct {
	keys     []store.MetadataKey
	sequence uint64
}

// addEvents returns the request that applies the changes of events, if they have committed.
func (s *pendingSet) addEvents(events []changefeed.MetadataEvent, areOwn bool, now clock.SteadyTime) (request readRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, event := range events {
		key := store.MetadataKey{Kind: store.MetadataKind(event.Kind), ID: event.ID}
		record := s.records[key]
		if record == nil {
			record = &pendingRecord{key: key, deadlines: map[uint64]clock.SteadyTime{}}
			s.records[key] = record
		}
		s.sequence++
		record.eventSequence = s.sequence
		if !event.IsConfirmation {
			record.limitInsertDeadline(now)
			record.deadlines[event.ReplacedToken] = now.Add(changefeed.HistoryWindow)
		}
		request = readRequest{append(request.keys, key), s.sequence}
	}
	if areOwn {
		s.ownKeys = append(s.ownKeys, request.keys...)
	}
	return request
}

// planPoll requests each record with an unread event, tag overrides last, and up to maxRereadsPerPoll whose change may still commit.
func (s *pendingSet) planPoll(now clock.SteadyTime) readRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	var unread, uncommitted []*pendingRecord
	for key, record := range s.records {
		if record.hasUnreadEvent() {
			unread = append(unread, record)
			continue
		}
		record.removeResolvedChanges(now)
		if _, canCommit := record.deadlines[record.storedToken]; canCommit {
			uncommitted = append(uncommitted, record)
		} else if len(record.deadlines) == 0 {
			delete(s.records, key)
		}
	}
	slices.SortFunc(unread, func(a, b *pendingRecord) int { return cmp.Compare(a.eventSequence, b.eventSequence) })
	var keys, overrideKeys []store.MetadataKey
	for _, record := range append(unread, selectRereads(uncommitted)...) {
		if record.key.Kind == store.Overrides {
			overrideKeys = append(overrideKeys, record.key)
		} else {
			keys = append(keys, record.key)
		}
	}
	s.sequence++
	return readRequest{append(keys, overrideKeys...), s.sequence}
}

// selectRereads divides maxRereadsPerPoll equally between the kinds and, for overrides, the workspaces. It prefers the least recently read records.
func selectRereads(records []*pendingRecord) []*pendingRecord {
	slices.SortFunc(records, func(a, b *pendingRecord) int { return cmp.Compare(a.readAt, b.readAt) })
	var rounds [maxRereadsPerPoll][]*pendingRecord
	countByGroup := map[store.MetadataKey]int{}
	for _, record := range records {
		group := store.MetadataKey{Kind: record.key.Kind}
		if group.Kind == store.Overrides {
			group.ID, _, _ = strings.Cut(record.key.ID, "/")
		}
		if round := countByGroup[group]; round < len(rounds) {
			rounds[round] = append(rounds[round], record)
			countByGroup[group]++
		}
	}
	selected := slices.Concat(rounds[:]...)
	return selected[:min(len(selected), maxRereadsPerPoll)]
}

// startRead returns the keys of request that no other read has covered. If there are any, it adds ownKeys, so that concurrent changes share a read.
func (s *pendingSet) startRead(request readRequest) readRequest {
	s.mu.Lock()
	defer s.mu.Unlock()
	keys := slices.DeleteFunc(slices.Clone(request.keys), func(key store.MetadataKey) bool {
		return s.records[key] == nil || s.records[key].readSequence >= request.sequence
	})
	if len(keys) > 0 {
		for _, key := range s.ownKeys {
			if !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
		s.ownKeys = nil
	}
	return readRequest{keys, s.sequence}
}

// finishRead records that the replica has applied stored, the result of read.
func (s *pendingSet) finishRead(read readRequest, stored []*store.MetadataRecord, readAt clock.SteadyTime) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for i, key := range read.keys {
		if record := s.records[key]; record != nil {
			record.readSequence, record.storedToken, record.readAt = read.sequence, stored[i].GetToken(), readAt
			if !record.hasUnreadEvent() {
				record.removeResolvedChanges(readAt)
			}
		}
	}
}
