package changefeed

import (
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

const (
	// HistoryWindow is how far back a process reads the feed, and how long it remembers an event.
	HistoryWindow = time.Hour
	rowRetention  = 2 * HistoryWindow

	// A partition holds the rows of one minute. A row's key is its time in hex, followed by a random suffix.
	partitionMicros = clock.Timestamp(time.Minute / time.Microsecond)
	timeDigits      = 14
	// A row ends with the event that takes it past maxRowBytes, which bounds the memory of one scan.
	maxRowBytes = 16 << 10
	// No code or domain can contain this prefix.
	metadataKeyPrefix = "#"
)

func formatPartition(at clock.Timestamp) string {
	return strconv.FormatInt(int64(at/partitionMicros), 10)
}

func formatRowPrefix(at clock.Timestamp) string { return fmt.Sprintf("%0*x", timeDigits, int64(at)) }

func generateRowKey(at clock.Timestamp) table.Key {
	return table.Key{Table: table.Changes, Partition: formatPartition(at), Row: fmt.Sprintf("%s%08x", formatRowPrefix(at), rand.Uint32())}
}

func parseRowTime(rowKey string) (clock.Timestamp, error) {
	micros, err := strconv.ParseInt(rowKey[:min(len(rowKey), timeDigits)], 16, 64)
	return clock.Timestamp(micros), err
}

// encodeEvents returns the values of one or more rows.
func encodeEvents(batch []Events) (values [][]byte, err error) {
	var storedEvents []*StoredEvent
	for _, events := range batch {
		for _, event := range events.Links {
			storedEvents = append(storedEvents, &StoredEvent{Key: event.RecordKey, Version: event.Version})
		}
		for _, event := range events.Metadata {
			storedEvents = append(storedEvents, &StoredEvent{Key: metadataKeyPrefix + event.Kind + "/" + event.ID, ReplacedToken: event.ReplacedToken, IsConfirmation: event.IsConfirmation})
		}
	}
	start, rowBytes := 0, 0
	for i, event := range storedEvents {
		if rowBytes += event.SizeVT(); rowBytes < maxRowBytes && i < len(storedEvents)-1 {
			continue
		}
		value, err := (&StoredEvents{Events: storedEvents[start : i+1]}).MarshalVT()
		if err != nil {
			return nil, err
		}
		values, start, rowBytes = append(values, value), i+1, 0
	}
	return values, nil
}

func decodeEvents(value []byte) (events Events, err error) {
	var stored StoredEvents
	if err := stored.UnmarshalVT(value); err != nil {
		return events, fmt.Errorf("decode a row of the change feed: %w", err)
	}
	for _, event := range stored.Events {
		if metadataKey, isMetadata := strings.CutPrefix(event.Key, metadataKeyPrefix); isMetadata {
			kind, id, _ := strings.Cut(metadataKey, "/")
			events.Metadata = append(events.Metadata, MetadataEvent{Kind: kind, ID: id, ReplacedToken: event.ReplacedToken, IsConfirmation: event.IsConfirmation})
		} else {
			events.Links = append(events.Links, LinkEvent{RecordKey: event.Key, Version: event.Version})
		}
	}
	return events, nil
}
