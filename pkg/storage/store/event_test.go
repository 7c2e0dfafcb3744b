package store

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
	"github.com/shortfleet/shortfleet/pkg/storage/table/tabletest"
)

// newTestClick returns a click whose time is number, and whose other fields vary with it.
func newTestClick(number int) Event {
	return Event{
		StatsKey: link.StatsKey(fmt.Sprint("c", number%7)), LinkID: uint64(number % 7 * 1e9), Owner: link.ClickOwner(fmt.Sprint(testWorkspace, "\nt", number%2)),
		Kind: EventKind(number % 3), TimeMillis: int64(number), Country: []string{"", "IN"}[number%2], Referrer: fmt.Sprint("r", number%5), Device: "mobile",
	}
}

func listTestClicks(firstNumber, count int) (events []Event) {
	for i := range count {
		events = append(events, newTestClick(firstNumber+i))
	}
	return events
}

func appendClicks(t testing.TB, writer *ClickEventWriter, position int64, events ...Event) error {
	t.Helper()
	appenders, err := writer.StartBatch(t.Context(), position, []string{testWorkspace})
	requireSuccess(t, err)
	for i := 0; i < len(events) && !appenders[0].IsDiscarding(); i++ {
		appenders[0].AppendClick(&events[i])
	}
	return writer.Flush(t.Context())
}

func readEventPage(t testing.TB, s *Store, cursor string, limit int) (EventPage, error) {
	return s.ReadEvents(t.Context(), EventQuery{Workspace: testWorkspace, Cursor: cursor, Limit: limit, ReserveMemory: skipReservation})
}

// readEventsToEnd returns the events after cursor, and the cursor after those.
func readEventsToEnd(t testing.TB, s *Store, cursor string, limit int) (events []Event, nextCursor string) {
	t.Helper()
	for page := (EventPage{NextCursor: cursor, HasMore: true}); page.HasMore; nextCursor = page.NextCursor {
		var err error
		page, err = readEventPage(t, s, page.NextCursor, limit)
		requireSuccess(t, err)
		for _, logged := range page.Events {
			events = append(events, logged.Event)
		}
	}
	return events, nextCursor
}

func assertEventsAfter(t *testing.T, s *Store, cursor string, expected []Event) (nextCursor string) {
	t.Helper()
	actual, nextCursor := readEventsToEnd(t, s, cursor, 1000)
	if !slices.Equal(actual, expected) {
		t.Fatalf("the log has %d events that start with %v, expected %d that start with %v",
			len(actual), actual[:min(1, len(actual))], len(expected), expected[:min(1, len(expected))])
	}
	return nextCursor
}

func TestEventsOfAllPartitionsAreReadOnceInTimeOrderWhilePartitionsAreAdded(t *testing.T) {
	for seed := range uint64(5) {
		random := rand.New(rand.NewPCG(seed, 1))
		s, _ := openEmptyStore(t)
		var expected, actual []Event
		cursor := ""
		for position := range int64(60) {
			clicks := listTestClicks(len(expected), 1+random.IntN(1+random.IntN(600)))
			requireSuccess(t, appendClicks(t, s.NewClickEventWriter(random.IntN(1+int(position)/10)), position+1, clicks...))
			expected = append(expected, clicks...)
			page, err := readEventPage(t, s, cursor, 1+random.IntN(200))
			requireSuccess(t, err)
			for _, logged := range page.Events {
				actual = append(actual, logged.Event)
			}
			cursor = page.NextCursor
		}
		if !slices.Equal(actual, expected[:len(actual)]) {
			t.Fatalf("seed %d: the first %d events differ from those that were appended", seed, len(actual))
		}
		assertEventsAfter(t, s, cursor, expected[len(actual):])
	}
}

func TestBusyStreamIsSplitIntoBoundedPartitions(t *testing.T) {
	const partitionSize = clicksPerEventBlock * eventBlocksPerPartition
	s, _ := openEmptyStore(t)
	clicks := listTestClicks(0, 2*partitionSize+1)
	requireSuccess(t, appendClicks(t, s.NewClickEventWriter(0), 1, clicks...))
	rows, err := s.tables.ScanTable(t.Context(), table.PartitionRange{Table: table.Events, Limit: 1000})
	requireSuccess(t, err)
	rowCounts := map[string]int{}
	for _, row := range rows {
		rowCounts[row.Partition]++
	}
	if actual, expected := fmt.Sprint(rowCounts), "map[w:1 w/1/0:128 w/1/1:128 w/1/2:1]"; actual != expected {
		t.Errorf("the row counts by partition are %s, expected %s", actual, expected)
	}
	assertEventsAfter(t, s, "", clicks)
}

func TestUnpublishedRowsOfALostClickStreamAreNeverRead(t *testing.T) {
	s, testClock := openEmptyStore(t)
	writeCount := 0
	failing := openStore(t, s.tables, testClock)
	failing.tables = tabletest.FaultyDriver{Driver: s.tables, NextFault: func(isWrite bool) tabletest.Fault {
		if isWrite {
			writeCount++
		}
		return tabletest.Fault(writeCount / 2)
	}}
	if appendClicks(t, failing.NewClickEventWriter(0), 1, listTestClicks(1000, 5)...) == nil {
		t.Fatal("the write of the head succeeded, expected the injected fault")
	}
	cursor := assertEventsAfter(t, s, "", nil)
	clicks := listTestClicks(0, 10)
	requireSuccess(t, appendClicks(t, s.NewClickEventWriter(0), 1<<40, clicks...))
	assertEventsAfter(t, s, cursor, clicks)
}

func TestOnlyACursorBeforeAnExpiredEventExpires(t *testing.T) {
	s, testClock := openEmptyStore(t)
	writer, startCursor := s.NewClickEventWriter(0), assertEventsAfter(t, s, "", nil)
	oldClicks, newClicks := listTestClicks(0, 1000), listTestClicks(1000, 1000)
	requireSuccess(t, appendClicks(t, writer, 1, oldClicks...))
	idleCursor := assertEventsAfter(t, s, startCursor, oldClicks)

	// A reader that has started at the oldest event can finish during the grace period.
	testClock.Advance(defaultEventRetention + time.Minute)
	assertEventsAfter(t, s, "", nil)
	assertEventsAfter(t, s, startCursor, oldClicks)

	testClock.Advance(10 * defaultEventRetention)
	assertEventsAfter(t, s, idleCursor, nil)
	requireSuccess(t, appendClicks(t, writer, 2, newClicks...))
	assertEventsAfter(t, s, idleCursor, newClicks)
	assertEventsAfter(t, s, "", newClicks)
	_, err := readEventPage(t, s, startCursor, 1)
	assertErrorClass(t, err, apperror.Gone, "cursor_expired", "")

	// A shorter retention also applies to the rows that are stored.
	testClock.Advance(2 * time.Hour)
	s.ConfigureEvents(EventConfig{Retention: time.Hour})
	assertEventsAfter(t, s, "", nil)
	_, err = readEventPage(t, s, idleCursor, 1)
	assertErrorClass(t, err, apperror.Gone, "cursor_expired", "")
}

func TestCursorPastTheEndOfARestoredLogIsRejected(t *testing.T) {
	s, _ := openEmptyStore(t)
	requireSuccess(t, appendClicks(t, s.NewClickEventWriter(0), 1, newTestClick(0)))
	for _, cursor := range []eventCursor{{1: 2}, {2: 1}} {
		_, err := readEventPage(t, s, cursor.encodeCursor(testWorkspace), 1)
		assertErrorClass(t, err, apperror.Gone, "cursor_expired", "")
	}
}

func TestEventCursorIsRewoundToATimeAndHasItsLag(t *testing.T) {
	s, testClock := openEmptyStore(t)
	const batchCount, batchSize = 20, 100
	writer, clicks, start := s.NewClickEventWriter(0), listTestClicks(0, batchCount*batchSize), testClock.Now()
	for i := range batchCount {
		requireSuccess(t, appendClicks(t, writer, int64(i+1), clicks[i*batchSize:][:batchSize]...))
		testClock.Advance(time.Minute)
	}
	endCursor := assertEventsAfter(t, s, "", clicks)
	for i := range batchCount + 1 {
		cursor, err := s.RewindEventCursor(t.Context(), testWorkspace, endCursor, start.Add(time.Duration(i)*time.Minute-time.Second))
		requireSuccess(t, err)
		assertEventsAfter(t, s, cursor, clicks[i*batchSize:])
		lag, err := s.GetEventLag(t.Context(), testWorkspace, cursor)
		if expected := time.Duration(batchCount-i) * time.Minute; err != nil || lag.Round(time.Minute) != expected {
			t.Errorf("the lag before batch %d is %v, error %v; expected %v", i, lag, err, expected)
		}
		if actual, err := s.GetEndCursor(t.Context(), testWorkspace); actual != endCursor {
			t.Errorf("the end cursor is %q, error %v; expected %q", actual, err, endCursor)
		}
	}
}

func TestRewindingACursorSkipsNoUnreadEvent(t *testing.T) {
	s, testClock := openEmptyStore(t)
	clicks := listTestClicks(0, 4)
	requireSuccess(t, appendClicks(t, s.NewClickEventWriter(0), 1, clicks[:2]...))
	requireSuccess(t, appendClicks(t, s.NewClickEventWriter(1), 1, clicks[2:]...))
	page, err := readEventPage(t, s, "", 1)
	requireSuccess(t, err)
	// The unread events are then in the grace period, so no search by time finds them.
	testClock.Advance(defaultEventRetention + time.Minute)
	cursor, err := s.RewindEventCursor(t.Context(), testWorkspace, page.NextCursor, testClock.Now())
	requireSuccess(t, err)
	assertEventsAfter(t, s, cursor, clicks[1:])
}

func TestPollingAnIdleLogIsOneRead(t *testing.T) {
	s, _ := openEmptyStore(t)
	for partition := range 8 {
		requireSuccess(t, appendClicks(t, s.NewClickEventWriter(partition), 1, newTestClick(partition)))
	}
	cursor, callCount := assertEventsAfter(t, s, "", listTestClicks(0, 8)), 0
	s.tables = tabletest.FaultyDriver{Driver: s.tables, NextFault: func(bool) tabletest.Fault { callCount++; return tabletest.NoFault }}
	if nextCursor := assertEventsAfter(t, s, cursor, nil); callCount != 1 || nextCursor != cursor {
		t.Errorf("the poll made %d calls and returned the cursor %q, expected 1 and %q", callCount, nextCursor, cursor)
	}
}

func TestFilteredPageStopsAtItsWorkLimitAndAdvancesTheCursor(t *testing.T) {
	s, _ := openEmptyStore(t)
	clicks := slices.Repeat([]Event{newTestClick(0)}, maxExaminedEvents+1)
	requireSuccess(t, appendClicks(t, s.NewClickEventWriter(0), 1, clicks...))
	page, err := s.ReadEvents(t.Context(), EventQuery{
		Workspace: testWorkspace, Limit: 10, IsSelected: func(*Event) bool { return false }, ReserveMemory: skipReservation,
	})
	if err != nil || len(page.Events) > 0 || !page.HasMore {
		t.Fatalf("the page is %+v, error %v; expected no events and HasMore", page, err)
	}
	if remaining, _ := readEventsToEnd(t, s, page.NextCursor, 1000); len(remaining) == 0 || len(remaining) > len(clicks)/2 {
		t.Errorf("%d events follow the cursor, expected 1 to %d", len(remaining), len(clicks)/2)
	}
}

// changeLink applies edit through UpdateLinks, and returns the result.
func changeLink(ctx context.Context, s *Store, linkKey string, edit func(*StoredLink)) StoredLink {
	reader := s.NewChunkReader(skipReservation)
	links, _ := reader.ReadChunk(ctx, []string{linkKey})
	s.UpdateLinks(ctx, links, func([]int) { edit(&links[0]) })
	return links[0]
}

func TestEachAcknowledgedChangeOfConcurrentWritersIsLoggedOnceAndNoFailedOneIs(t *testing.T) {
	s, testClock := openEmptyStore(t)
	const writerCount, changesPerWriter = 4, 60
	isAcknowledged, isApplied := make([]map[int64]bool, writerCount), make([]map[int64]bool, writerCount)
	var group sync.WaitGroup
	for index := range writerCount {
		linkKey, random := fmt.Sprint("link", index), rand.New(rand.NewPCG(uint64(index), 1))
		createLink(t, s, &link.Link{Code: linkKey})
		writer := openStore(t, s.tables, testClock)
		writer.tables = tabletest.FaultyDriver{Driver: s.tables, NextFault: func(isWrite bool) tabletest.Fault {
			if isWrite && random.IntN(3) == 0 {
				return tabletest.Fault(1 + random.IntN(2))
			}
			return tabletest.NoFault
		}}
		isAcknowledged[index], isApplied[index] = map[int64]bool{}, map[int64]bool{}
		group.Go(func() {
			for range changesPerWriter {
				if stored := changeLink(t.Context(), writer, linkKey, func(*StoredLink) {}); stored.Err == nil {
					isAcknowledged[index][stored.Link.Version] = true
				}
				changeLink(t.Context(), writer, linkKey, func(stored *StoredLink) { stored.Err = apperror.Invalid.Errorf("rejected") })
				current, _ := s.getLink(t.Context(), linkKey)
				isApplied[index][current.GetVersion()] = true
			}
		})
	}
	group.Wait()
	events, _ := readEventsToEnd(t, s, "", 7)
	for _, event := range events {
		index := event.StatsKey[len("link")] - '0'
		if !isApplied[index][event.Version] {
			t.Errorf("%+v is in the log twice, or was never stored", event)
		}
		delete(isApplied[index], event.Version)
		delete(isAcknowledged[index], event.Version)
	}
	if len(events) < changesPerWriter || slices.ContainsFunc(isAcknowledged, func(missing map[int64]bool) bool { return len(missing) > 0 }) {
		t.Errorf("the log has %d events, and lacks the acknowledged versions %v", len(events), isAcknowledged)
	}
}

func TestWorkspaceWithEventsDisabledLogsNothingUntilTheyAreEnabled(t *testing.T) {
	s, _ := openEmptyStore(t)
	isEnabled, writer := true, s.NewClickEventWriter(0)
	s.ConfigureEvents(EventConfig{Retention: time.Hour, IsEnabled: func(string) bool { return isEnabled }})
	createLink(t, s, &link.Link{Code: "a"})
	requireSuccess(t, appendClicks(t, writer, 1, newTestClick(1)))
	isEnabled = false
	requireSuccess(t, appendClicks(t, writer, 2, newTestClick(2)))
	requireSuccess(t, changeLink(t.Context(), s, "a", func(*StoredLink) {}).Err)
	requireSuccess(t, s.AddReport(t.Context(), &Report{LinkKey: "a"}))
	isEnabled = true
	requireSuccess(t, appendClicks(t, writer, 3, newTestClick(3)))
	assertEventsAfter(t, s, "", []Event{newTestClick(1), newTestClick(3)})
}

func FuzzEventCursorIsAcceptedOnlyUnchangedAndInItsWorkspace(f *testing.F) {
	valid := eventCursor{0: 1024, 3: 1 << 40}.encodeCursor(testWorkspace)
	for _, text := range []string{"e", valid[:len(valid)-1], valid + "A", valid[1:], valid[:3] + "_" + valid[4:], eventCursor{}.encodeCursor("other")} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		if cursor, err := decodeEventCursor(testWorkspace, text); err != nil {
			assertErrorClass(t, err, apperror.Malformed, "invalid_cursor", "")
		} else if text != valid {
			t.Errorf("%q was accepted as %v", text, cursor)
		}
	})
}

func FuzzDecodedEventRowHasOnlyValidIndexes(f *testing.F) {
	var encoder eventRowEncoder
	f.Add(encoder.encodeRow(0, 1, listTestClicks(0, 3)))
	f.Add(encoder.encodeRow(0, 1, []Event{{Kind: AbuseReport, Reason: "spam"}}))
	f.Add(encodeMessage(&EventRow{Times: []int64{1}, Links: []uint32{5}}))
	f.Fuzz(func(t *testing.T, value []byte) {
		row, _ := decodeEventRow(value)
		for i := range row.GetTimes() {
			if event := row.getEvent(i); event.Kind > AbuseReport {
				t.Errorf("event %d has the unknown kind %d", i, event.Kind)
			}
		}
	})
}
