package history

import (
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
)

// ViolationKind identifies the guarantee that a history violates.
type ViolationKind string

// The kinds of violation.
const (
	LostLink           ViolationKind = "an acknowledged link is lost"
	UnexpectedTarget   ViolationKind = "a link redirects to a target that was never written"
	DuplicateCode      ViolationKind = "a code is issued twice"
	ReusedCounter      ViolationKind = "a counter value has two ranges"
	NonIdempotentRetry ViolationKind = "a retry created another link"
	MissedReuse        ViolationKind = "a reuse created another link"
	StaleRead          ViolationKind = "a change shows too late"
	FailedRedirect     ViolationKind = "a redirect failed"
	ClickCountMismatch ViolationKind = "clicks are miscounted"
	EventMismatch      ViolationKind = "an event is missing or repeated"
	WrongFirstClick    ViolationKind = "the wrong click is marked as the first"
	UndeliveredEvent   ViolationKind = "an event never reached the webhook"
)

// CheckResult is the result of checking a History.
type CheckResult struct {
	// Violations has a description of each violation, by kind.
	Violations map[ViolationKind][]string
	// WriteCount and UnacknowledgedCount count an attempt once for each of its links.
	// ReadCount and AllowedFailureCount count requests to edges.
	WriteCount, UnacknowledgedCount, ReadCount, AllowedFailureCount int
	// ObservedStaleness is the longest time from the response to a write until the start of a read that did not reflect it.
	ObservedStaleness time.Duration
}

func (result *CheckResult) addViolation(kind ViolationKind, format string, args ...any) {
	result.Violations[kind] = append(result.Violations[kind], fmt.Sprintf(format, args...))
}

// Check finds the violations in h. It uses only the recorded times, so a slow machine cannot cause a false positive.
func (h *History) Check() *CheckResult {
	h.mu.Lock()
	defer h.mu.Unlock()
	result := &CheckResult{Violations: map[ViolationKind][]string{}, WriteCount: len(h.Writes)}
	h.checkCodes(result)
	writesByCode := h.groupWritesByCode()
	for _, read := range h.Reads {
		if read.Edge != ListingEdge {
			result.ReadCount += read.RequestCount
		}
		h.checkRead(result, read, writesByCode[read.Code])
	}
	for _, clickCount := range h.ClickCounts {
		minClicks, maxClicks := h.getClickBoundsLocked(clickCount.Code)
		if sum := clickCount.Counted + clickCount.Dropped; sum < minClicks || sum > maxClicks {
			result.addViolation(ClickCountMismatch, "%+v, expected a total between %d and %d", clickCount, minClicks, maxClicks)
		}
	}
	if h.HasEventLog {
		h.checkEvents(result)
	}
	return result
}

// differsFromFirst stores the first value of each key in first, and reports whether value differs from it.
func differsFromFirst[K, V comparable](first map[K]V, key K, value V) bool {
	if _, ok := first[key]; !ok {
		first[key] = value
	}
	return first[key] != value
}

func (h *History) checkCodes(result *CheckResult) {
	codes, requests, ranges := map[string]string{}, map[string]string{}, map[uint64]uint64{}
	checkPair := func(request, code string, secondCodeKind ViolationKind) {
		if differsFromFirst(codes, request, code) {
			result.addViolation(secondCodeKind, "request %s received codes %s and %s", request, codes[request], code)
		}
		if differsFromFirst(requests, code, request) {
			result.addViolation(DuplicateCode, "code %s was issued to requests %s and %s", code, requests[code], request)
		}
	}
	for _, write := range h.Writes {
		switch {
		case !write.IsAcknowledged:
			result.UnacknowledgedCount++
		case write.IsReuse:
			checkPair(write.RequestID, write.Code, MissedReuse)
		case write.RequestID != "":
			checkPair(write.RequestID, write.Code, NonIdempotentRetry)
		}
		if rangeNumber := write.ID / idrange.IDsPerRange; write.ID != 0 && differsFromFirst(ranges, rangeNumber/idrange.SaltCount, rangeNumber) {
			result.addViolation(ReusedCounter, "code %s is in ID range %d, but range %d has the same counter value", write.Code, rangeNumber, ranges[rangeNumber/idrange.SaltCount])
		}
	}
	for _, read := range h.Reads {
		if read.RequestID != "" {
			checkPair(read.RequestID, read.Code, NonIdempotentRetry)
		}
	}
}

// groupWritesByCode returns the writes to each code. It keeps only the first acknowledged attempt of a create,
// so a replay that restores the original target is a violation.
func (h *History) groupWritesByCode() map[string][]Write {
	writesByCode := map[string][]Write{}
	for _, write := range h.Writes {
		isSameRequest := func(earlier Write) bool { return write.RequestID != "" && earlier.RequestID == write.RequestID }
		if write.Code != "" && !slices.ContainsFunc(writesByCode[write.Code], isSameRequest) {
			writesByCode[write.Code] = append(writesByCode[write.Code], write)
		}
	}
	return writesByCode
}

// checkRead checks a read of a code that was acknowledged before the read started, or that a listing contains.
func (h *History) checkRead(result *CheckResult, read Read, writes []Write) {
	switch read.Status {
	case http.StatusFound, http.StatusGone:
	case http.StatusNotFound:
		result.addViolation(LostLink, "%+v", read)
		return
	default:
		if slices.ContainsFunc(h.Faults, func(f Fault) bool {
			return f.Overlaps(read.Interval) && slices.Contains(f.AllowedStatuses, read.Status)
		}) {
			result.AllowedFailureCount += read.RequestCount
		} else {
			result.addViolation(FailedRedirect, "%+v", read)
		}
		return
	}
	var stalenesses []time.Duration
	for _, write := range writes {
		if write.Target == read.Target && write.Start <= read.End {
			stalenesses = append(stalenesses, h.computeStaleness(read, write, writes))
		}
	}
	switch {
	case len(writes) == 0 && h.matchesCreateAttempt(read):
	case len(stalenesses) == 0 && read.Status == http.StatusGone:
		result.addViolation(LostLink, "%+v", read)
	case len(stalenesses) == 0:
		result.addViolation(UnexpectedTarget, "%+v", read)
	default:
		staleness := slices.Min(stalenesses)
		if result.ObservedStaleness = max(result.ObservedStaleness, staleness); staleness > h.MaxStaleness {
			result.addViolation(StaleRead, "stale by %v: %+v", staleness, read)
		}
	}
}

// matchesCreateAttempt reports whether a listed link can result from a create whose outcome is unknown.
func (h *History) matchesCreateAttempt(listed Read) bool {
	return slices.ContainsFunc(h.Writes, func(write Write) bool {
		return write.RequestID != "" && write.RequestID == listed.RequestID && write.Target == listed.Target
	})
}

// computeStaleness returns how long before the start of read an acknowledged write had replaced observed.
func (h *History) computeStaleness(read Read, observed Write, writes []Write) (staleness time.Duration) {
	if !observed.IsAcknowledged {
		return 0
	}
	for _, later := range writes {
		// If the change feed was blocked within MaxStaleness of the write, an edge may miss the write until the fault ends.
		hidesChange := func(f Fault) bool {
			return f.BlocksChangeFeed && f.Start <= later.End+h.MaxStaleness && f.Overlaps(read.Interval)
		}
		if later.IsAcknowledged && later.Start > observed.End && !slices.ContainsFunc(h.Faults, hidesChange) {
			staleness = max(staleness, read.Start-later.End)
		}
	}
	return staleness
}

// GetClickBounds returns the minimum and maximum number of clicks on code, or on all codes if code is empty.
// A request without a response may or may not have been counted.
func (h *History) GetClickBounds(code string) (minClicks, maxClicks int) {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.getClickBoundsLocked(code)
}

func (h *History) getClickBoundsLocked(code string) (minClicks, maxClicks int) {
	for _, read := range h.Reads {
		if read.Edge == ListingEdge || code != "" && read.Code != code {
			continue
		}
		switch read.Status {
		case http.StatusFound:
			minClicks, maxClicks = minClicks+read.RequestCount, maxClicks+read.RequestCount
		case StatusNoResponse:
			maxClicks += read.RequestCount
		}
	}
	return minClicks, maxClicks
}
