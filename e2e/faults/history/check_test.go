package history

import (
	"maps"
	"slices"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/storage/idrange"
)

func newInterval(start, end time.Duration) Interval {
	return Interval{start * time.Millisecond, end * time.Millisecond}
}

func TestCheckReportsEachViolationKind(t *testing.T) {
	const id = 7 * idrange.SaltCount * idrange.IDsPerRange
	newCreate := func(interval Interval, request, code string, id uint64) Write {
		return Write{Interval: interval, RequestID: request, Code: code, Target: "old", ID: id, IsAcknowledged: true}
	}
	edit := Write{Interval: newInterval(100, 200), Code: "a", Target: "new", IsAcknowledged: true}
	unacknowledged := Write{Interval: newInterval(20, 30), Code: "a", Target: "maybe"}
	remove := Write{Interval: newInterval(100, 200), Code: "a", IsAcknowledged: true}
	newReads := func(interval Interval, status int, target string) []Read {
		return []Read{{Interval: interval, Code: "a", RequestCount: 2, Status: status, Target: target}}
	}
	listed := []Read{{Interval: newInterval(50, 60), Edge: ListingEdge, Code: "b", Status: 302, Target: "old", RequestID: "r"}}
	newOutage := func(interval Interval) []Fault {
		return []Fault{{Interval: interval, AllowedStatuses: []int{503}, BlocksChangeFeed: true}}
	}
	late := newInterval(1201, 1202)

	for name, testCase := range map[string]struct {
		writes      []Write
		reads       []Read
		faults      []Fault
		clickCounts []ClickCount
		expected    ViolationKind
	}{
		"old target within MaxStaleness":          {writes: []Write{edit}, reads: newReads(newInterval(1200, 9000), 302, "old")},
		"old target after MaxStaleness":           {writes: []Write{edit}, reads: newReads(late, 302, "old"), expected: StaleRead},
		"redirect after a delete":                 {writes: []Write{remove}, reads: newReads(late, 302, "old"), expected: StaleRead},
		"gone after a delete":                     {writes: []Write{remove}, reads: newReads(late, 410, "")},
		"replay undoes an edit":                   {writes: []Write{edit, newCreate(newInterval(300, 400), "r", "a", id)}, reads: newReads(late, 302, "old"), expected: StaleRead},
		"unacknowledged edit never takes effect":  {writes: []Write{unacknowledged}, reads: newReads(late, 302, "old")},
		"unacknowledged edit takes effect late":   {writes: []Write{unacknowledged, edit}, reads: newReads(late, 302, "maybe")},
		"target before it was sent":               {writes: []Write{edit}, reads: newReads(newInterval(50, 60), 302, "new"), expected: UnexpectedTarget},
		"not found":                               {reads: newReads(late, 404, ""), expected: LostLink},
		"gone with no delete":                     {reads: newReads(late, 410, ""), expected: LostLink},
		"not found in an outage":                  {reads: newReads(late, 404, ""), faults: newOutage(newInterval(0, 2000)), expected: LostLink},
		"unavailable in an outage":                {reads: newReads(late, 503, ""), faults: newOutage(newInterval(0, 2000))},
		"unavailable after an outage":             {reads: newReads(late, 503, ""), faults: newOutage(newInterval(0, 1000)), expected: FailedRedirect},
		"edit just before an outage":              {writes: []Write{edit}, reads: newReads(newInterval(3000, 3001), 302, "old"), faults: newOutage(newInterval(500, 4000))},
		"edit long before an outage":              {writes: []Write{edit}, reads: newReads(newInterval(3000, 3001), 302, "old"), faults: newOutage(newInterval(2000, 4000)), expected: StaleRead},
		"one code for two requests":               {writes: []Write{newCreate(late, "other", "a", id)}, expected: DuplicateCode},
		"two codes for one request":               {writes: []Write{newCreate(late, "r", "b", id+1)}, expected: NonIdempotentRetry},
		"reuse returns the first link":            {writes: []Write{{RequestID: "r", Code: "a", IsReuse: true, IsAcknowledged: true}}},
		"reuse returns another link":              {writes: []Write{{RequestID: "r", Code: "b", IsReuse: true, IsAcknowledged: true}}, expected: MissedReuse},
		"second link seen only in listing":        {reads: listed, expected: NonIdempotentRetry},
		"two salts for one counter value":         {writes: []Write{newCreate(late, "other", "b", id+idrange.IDsPerRange)}, expected: ReusedCounter},
		"counted and dropped add up":              {reads: newReads(late, 302, "old"), clickCounts: []ClickCount{{"a", 1, 1}, {"", 2, 0}}},
		"click lost":                              {reads: newReads(late, 302, "old"), clickCounts: []ClickCount{{"a", 1, 0}}, expected: ClickCountMismatch},
		"click counted twice":                     {reads: newReads(late, 302, "old"), clickCounts: []ClickCount{{"", 3, 0}}, expected: ClickCountMismatch},
		"click without a response may be counted": {reads: newReads(late, StatusNoResponse, ""), faults: []Fault{{Interval: late, AllowedStatuses: []int{StatusNoResponse}}}, clickCounts: []ClickCount{{"a", 1, 0}}},
	} {
		t.Run(name, func(t *testing.T) {
			h := New(time.Second)
			h.Writes = append([]Write{newCreate(newInterval(0, 10), "r", "a", id)}, testCase.writes...)
			h.Reads, h.Faults, h.ClickCounts = testCase.reads, testCase.faults, testCase.clickCounts
			var expectedKinds []ViolationKind
			if testCase.expected != "" {
				expectedKinds = []ViolationKind{testCase.expected}
			}
			if actual := h.Check().Violations; !slices.Equal(slices.Collect(maps.Keys(actual)), expectedKinds) {
				t.Errorf("violations are %v, expected %v", actual, expectedKinds)
			}
		})
	}
}
