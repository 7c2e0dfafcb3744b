package store

import (
	"fmt"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

// eventRowEncoder keeps its buffers between rows. The zero value is ready for use.
type eventRowEncoder struct {
	row         EventRow
	textIndexes map[string]uint32
	linkIndexes map[EventLink]uint32
}

// encodeRow encodes events, which are either all clicks or all changes.
func (e *eventRowEncoder) encodeRow(firstSequence uint64, loggedAt clock.Timestamp, events []Event) []byte {
	e.resetRow()
	row := &e.row
	row.FirstSequence, row.LoggedAt = firstSequence, int64(loggedAt)
	var lastLinkID uint64
	var lastMillis int64
	for i := range events {
		event := &events[i]
		linkIndex, isKnown := e.linkIndexes[event.EventLink]
		if !isKnown {
			linkIndex = uint32(len(row.LinkKeys))
			e.linkIndexes[event.EventLink] = linkIndex
			row.LinkKeys, row.Texts = append(row.LinkKeys, uint32(len(row.Texts))), append(row.Texts, string(event.StatsKey))
			row.LinkOwners = e.appendText(row.LinkOwners, string(event.Owner))
			row.LinkIdDeltas, lastLinkID = append(row.LinkIdDeltas, int64(event.LinkID-lastLinkID)), event.LinkID
		}
		row.Links, row.Kinds = append(row.Links, linkIndex), append(row.Kinds, uint32(event.Kind))
		row.Times, lastMillis = append(row.Times, event.TimeMillis-lastMillis), event.TimeMillis
		if event.Kind >= LinkUpdate {
			row.Versions, row.Reasons = append(row.Versions, event.Version), e.appendText(row.Reasons, event.Reason)
			continue
		}
		row.Countries, row.Referrers = e.appendText(row.Countries, event.Country), e.appendText(row.Referrers, event.Referrer)
		row.Devices, row.Browsers = e.appendText(row.Devices, event.Device), e.appendText(row.Browsers, event.Browser)
		row.Systems = e.appendText(row.Systems, event.System)
	}
	return encodeMessage(row)
}

func (e *eventRowEncoder) resetRow() {
	if e.textIndexes == nil {
		e.textIndexes, e.linkIndexes = map[string]uint32{}, map[EventLink]uint32{}
	}
	clear(e.textIndexes)
	clear(e.linkIndexes)
	row := &e.row
	*row = EventRow{
		Texts: append(row.Texts[:0], ""), LinkKeys: row.LinkKeys[:0], LinkOwners: row.LinkOwners[:0], LinkIdDeltas: row.LinkIdDeltas[:0],
		Times: row.Times[:0], Links: row.Links[:0], Kinds: row.Kinds[:0], Countries: row.Countries[:0], Referrers: row.Referrers[:0],
		Devices: row.Devices[:0], Browsers: row.Browsers[:0], Systems: row.Systems[:0], Versions: row.Versions[:0], Reasons: row.Reasons[:0],
	}
}

// appendText appends the index of text to column.
func (e *eventRowEncoder) appendText(column []uint32, text string) []uint32 {
	if text == "" {
		return append(column, 0)
	}
	// Consecutive events often have the same text, and a comparison is cheaper than a hash.
	if last := len(column) - 1; last >= 0 && e.row.Texts[column[last]] == text {
		return append(column, column[last])
	}
	index, isKnown := e.textIndexes[text]
	if !isKnown {
		index = uint32(len(e.row.Texts))
		e.textIndexes[text], e.row.Texts = index, append(e.row.Texts, text)
	}
	return append(column, index)
}

// decodeEventRow returns a validated row that references value. Its Times and LinkIdDeltas hold absolute values.
func decodeEventRow(value []byte) (*EventRow, error) {
	row := new(EventRow)
	if err := row.UnmarshalVTUnsafe(value); err != nil {
		return nil, fmt.Errorf("decode a row of events: %w", err)
	}
	if err := row.validateColumns(); err != nil {
		return nil, err
	}
	for _, column := range [][]int64{row.Times, row.LinkIdDeltas} {
		for i := 1; i < len(column); i++ {
			column[i] += column[i-1]
		}
	}
	return row, nil
}

func (r *EventRow) validateColumns() error {
	eventCount, linkCount, textCount := len(r.Times), len(r.LinkKeys), len(r.Texts)
	clickCount, changeCount := eventCount-len(r.Versions), len(r.Versions)
	isValid := eventCount > 0 && (clickCount == 0 || changeCount == 0) && len(r.LinkIdDeltas) == linkCount
	for _, column := range []struct {
		values             []uint32
		length, valueLimit int
	}{
		{r.LinkKeys, linkCount, textCount}, {r.LinkOwners, linkCount, textCount}, {r.Links, eventCount, linkCount},
		{r.Kinds, eventCount, int(AbuseReport) + 1}, {r.Reasons, changeCount, textCount},
		{r.Countries, clickCount, textCount}, {r.Referrers, clickCount, textCount},
		{r.Devices, clickCount, textCount}, {r.Browsers, clickCount, textCount}, {r.Systems, clickCount, textCount},
	} {
		isValid = isValid && len(column.values) == column.length && (column.length == 0 || int(slices.Max(column.values)) < column.valueLimit)
	}
	if !isValid {
		return fmt.Errorf("the row of events at sequence number %d has a column of the wrong length, or an index that is out of range", r.FirstSequence)
	}
	return nil
}

// getEvent returns an event of a row that decodeEventRow has returned.
func (r *EventRow) getEvent(index int) Event {
	linkIndex := r.Links[index]
	event := Event{
		StatsKey: link.StatsKey(r.Texts[r.LinkKeys[linkIndex]]), LinkID: uint64(r.LinkIdDeltas[linkIndex]),
		Owner: link.ClickOwner(r.Texts[r.LinkOwners[linkIndex]]), Kind: EventKind(r.Kinds[index]), TimeMillis: r.Times[index],
	}
	if len(r.Versions) > 0 {
		event.Version, event.Reason = r.Versions[index], r.Texts[r.Reasons[index]]
		return event
	}
	event.Country, event.Referrer = r.Texts[r.Countries[index]], r.Texts[r.Referrers[index]]
	event.Device, event.Browser, event.System = r.Texts[r.Devices[index]], r.Texts[r.Browsers[index]], r.Texts[r.Systems[index]]
	return event
}
