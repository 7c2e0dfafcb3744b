// Package clicks defines Batch, the message of the click topic.
package clicks

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	millisPerDay = 24 * 60 * 60 * 1000
	// maxZoneOffset is 14 hours, in quarter hours.
	maxZoneOffset = 56
	// The range of a click's time, in milliseconds since 1970. It excludes day 0, which means "no day" in a rollup.
	minClickMillis int64 = millisPerDay
	maxClickMillis int64 = 500_000 * millisPerDay

	// reservedLinkPrefix starts the keys of workspace and tag statistics, which a click must not name as its link.
	reservedLinkPrefix = "#"
)

// Clear removes every click, and keeps the capacity of the columns.
func (b *Batch) Clear() {
	*b = Batch{
		Texts: b.Texts[:0], Links: b.Links[:0], Owners: b.Owners[:0], Delays: b.Delays[:0], Visitors: b.Visitors[:0],
		Agents: b.Agents[:0], Referrers: b.Referrers[:0], Countries: b.Countries[:0], Rules: b.Rules[:0], EraseDays: b.EraseDays[:0],
		RuleIds: b.RuleIds[:0], LinkIds: b.LinkIds[:0], ZoneOffsets: b.ZoneOffsets[:0],
	}
}

// GetLinkID returns the ID of the link of the click at index, or 0 if that link is stored by code.
func (b *Batch) GetLinkID(index int) uint64 {
	if index < len(b.LinkIds) {
		return b.LinkIds[index]
	}
	return 0
}

// GetZoneOffset returns the offset from UTC of the workspace's time zone at the click at index.
func (b *Batch) GetZoneOffset(index int) time.Duration {
	if index < len(b.ZoneOffsets) {
		return time.Duration(b.ZoneOffsets[index]) * 15 * time.Minute
	}
	return 0
}

// Decode decodes data into b, reusing its columns, and validates the column lengths, the indexes into Texts,
// the links and the click times.
func (b *Batch) Decode(data []byte) error {
	b.Clear()
	if err := b.UnmarshalVT(data); err != nil {
		return fmt.Errorf("invalid click batch: %w", err)
	}
	if err := b.validateColumnLengths(); err != nil {
		return err
	}
	if err := b.validateTexts(); err != nil {
		return err
	}
	return b.validateClicks()
}

func (b *Batch) validateColumnLengths() error {
	for _, column := range []struct {
		name   string
		length int
	}{
		{"Owners", len(b.Owners)}, {"Delays", len(b.Delays)}, {"Visitors", len(b.Visitors)}, {"Agents", len(b.Agents)},
		{"Referrers", len(b.Referrers)}, {"Countries", len(b.Countries)}, {"Rules", len(b.Rules)}, {"EraseDays", len(b.EraseDays)},
	} {
		if column.length != len(b.Links) {
			return fmt.Errorf("invalid click batch: len(%s) is %d, expected len(Links) = %d", column.name, column.length, len(b.Links))
		}
	}
	if len(b.RuleIds) > len(b.Links) {
		return fmt.Errorf("invalid click batch: len(RuleIds) is %d, expected at most len(Links) = %d", len(b.RuleIds), len(b.Links))
	}
	if len(b.LinkIds) > len(b.Links) {
		return fmt.Errorf("invalid click batch: len(LinkIds) is %d, expected at most len(Links) = %d", len(b.LinkIds), len(b.Links))
	}
	if len(b.ZoneOffsets) > len(b.Links) {
		return fmt.Errorf("invalid click batch: len(ZoneOffsets) is %d, expected at most len(Links) = %d", len(b.ZoneOffsets), len(b.Links))
	}
	return nil
}

// validateTexts checks Texts and the columns that index it.
func (b *Batch) validateTexts() error {
	for i, text := range b.Texts {
		if !utf8.ValidString(text) {
			return fmt.Errorf("invalid click batch: Texts[%d] is not valid UTF-8", i)
		}
	}
	for _, column := range []struct {
		name        string
		textIndexes []uint32
	}{{"Owners", b.Owners}, {"Agents", b.Agents}, {"Referrers", b.Referrers}, {"Countries", b.Countries}} {
		for i, textIndex := range column.textIndexes {
			if int(textIndex) >= len(b.Texts) {
				return fmt.Errorf("invalid click batch: %s[%d] is %d, expected less than len(Texts) = %d", column.name, i, textIndex, len(b.Texts))
			}
		}
	}
	return nil
}

// validateClicks checks each click's link and time. Its errors are logged, so they omit the link.
func (b *Batch) validateClicks() error {
	for i, offset := range b.ZoneOffsets {
		if offset < -maxZoneOffset || offset > maxZoneOffset {
			return fmt.Errorf("invalid click batch: ZoneOffsets[%d] is %d, expected %d to %d", i, offset, -maxZoneOffset, maxZoneOffset)
		}
	}
	for i, link := range b.Links {
		switch clickMillis := b.BaseTime + b.Delays[i]; {
		case link == "":
			return fmt.Errorf("invalid click batch: Links[%d] is empty", i)
		case strings.HasPrefix(link, reservedLinkPrefix):
			return fmt.Errorf("invalid click batch: Links[%d] starts with the reserved prefix %q", i, reservedLinkPrefix)
		case !utf8.ValidString(link):
			return fmt.Errorf("invalid click batch: Links[%d] is not valid UTF-8", i)
		case clickMillis < minClickMillis || clickMillis > maxClickMillis:
			return fmt.Errorf("invalid click batch: BaseTime+Delays[%d] is %d, expected %d to %d", i, clickMillis, minClickMillis, maxClickMillis)
		case b.GetZoneOffset(i) < 0 && clickMillis+b.GetZoneOffset(i).Milliseconds() < minClickMillis:
			return fmt.Errorf("invalid click batch: ZoneOffsets[%d] moves the time %d before %d", i, clickMillis, minClickMillis)
		}
	}
	return nil
}
