// Package rollup computes click statistics: it adds clicks to a rollup, and sums rollups. It does no I/O.
package rollup

import (
	"slices"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

// Clicks are counted in slots of 15 minutes, because every time zone's offset is a multiple of that.
const (
	SlotDuration = 15 * time.Minute
	SlotsPerDay  = 96
)

// MaxZoneOffset bounds every time zone's offset from UTC.
const MaxZoneOffset = 14 * time.Hour

// LocateClick returns the day and the slot of a click at timeMillis, in a zone that is zoneOffset ahead of UTC.
func LocateClick(timeMillis int64, zoneOffset time.Duration) (day clock.Day, slotIndex int64) {
	slotsSince1970 := timeMillis / SlotDuration.Milliseconds()
	day = clock.Day((slotsSince1970 + int64(zoneOffset/SlotDuration)) / SlotsPerDay)
	return day, slotsSince1970 - int64(day)*SlotsPerDay
}

// Rollup.Slots is a sequence of records with these fields, sorted by slot index.
const (
	slotIndexField = iota
	humanClicksField
	botClicksField
	fieldsPerSlot
)

// visitorSketchSize is k in the k-minimum-values sketch of visitors, whose count is exact below k and within about 3% above.
// Unlike a HyperLogLog, the sketch takes four bytes for a link with one visitor, which is the common case.
const visitorSketchSize = 1024

// CountClicks returns the human clicks of the rollup's day.
func (r *Rollup) CountClicks() (clicks uint64) {
	for i := humanClicksField; i < len(r.Slots); i += fieldsPerSlot {
		clicks += r.Slots[i]
	}
	return clicks
}

// Position returns a number that orders the messages of one partition across generations.
func (c *Checkpoint) Position() int64 { return c.Generation<<40 + c.NextOffset }

// Accumulator is the mutable, in-memory form of a Rollup. Its counts depend only on the clicks and their order.
type Accumulator struct {
	Position int64
	Lifetime Lifetime
	// FirstClickPosition is the position of the message that had a link's first human click, or 0.
	FirstClickPosition  int64
	Day, QueuedPurgeDay clock.Day
	dayStats
}

// dayStats holds the statistics of one day.
type dayStats struct {
	// PriorClicks is a link's lifetime total when the day's first click was counted.
	PriorClicks uint64
	// clicks is the sum of the human clicks in slots.
	clicks        uint64
	slots         []uint64
	visitorHashes []uint32
	breakdowns    breakdownTable
	// topLinks is nil for a link.
	topLinks *topLinkList
}

// Decode loads an encoded Rollup into a, which must be empty.
func (a *Accumulator) Decode(labels *LabelTable, data []byte) error {
	stored := Rollup{Labels: labels.scratchRollup.Labels[:0], Counts: labels.scratchRollup.Counts[:0]}
	if err := stored.UnmarshalVT(data); err != nil {
		return err
	}
	a.Position, a.Day, a.QueuedPurgeDay = stored.Position, clock.Day(stored.Day), clock.Day(stored.QueuedPurgeDay)
	a.Lifetime = Lifetime{stored.Lifetime, stored.FirstClickTime, stored.FirstClickTime + stored.LastClickOffset}
	if stored.FirstClickDistance != 0 {
		a.FirstClickPosition = 1 + stored.Position - stored.FirstClickDistance
	}
	a.PriorClicks, a.clicks, a.slots, a.visitorHashes = stored.PriorClicks, stored.CountClicks(), stored.Slots, stored.Visitors
	for i, label := range stored.Labels {
		if id := labels.InternLabel(label[0], label[1:]); label[0] != Links {
			a.breakdowns.insertCounter(labels, newLabelCounter(id, stored.Counts[i]))
		} else if isOther := len(label) == 1; !isOther {
			count, list := stored.getLinkCount(i), a.getTopLinks()
			count.StatsKeyLabel = id
			list.counts = append(list.counts, count)
		}
	}
	return nil
}

// ToRollup returns the stored form of a. The result is valid until labels or a is next used.
func (a *Accumulator) ToRollup(labels *LabelTable, hiddenFrom clock.Day) *Rollup {
	stored := &labels.scratchRollup
	stored.Position, stored.Lifetime, stored.FirstClickDistance = a.Position, a.Lifetime.Clicks, 0
	stored.FirstClickTime, stored.LastClickOffset = a.Lifetime.FirstClickMillis, a.Lifetime.LastClickMillis-a.Lifetime.FirstClickMillis
	if a.FirstClickPosition != 0 {
		stored.FirstClickDistance = 1 + a.Position - a.FirstClickPosition
	}
	stored.Day, stored.QueuedPurgeDay, stored.HiddenFrom = uint32(a.Day), uint32(a.QueuedPurgeDay), uint32(hiddenFrom)
	stored.PriorClicks, stored.Slots, stored.Visitors = a.PriorClicks, a.slots, a.visitorHashes
	stored.Labels, stored.Counts, stored.LinkIds, stored.LinkPriorClicks = stored.Labels[:0], stored.Counts[:0], stored.LinkIds[:0], stored.LinkPriorClicks[:0]
	if a.topLinks != nil {
		a.topLinks.encodeLinks(labels, stored)
	}
	for counter := range a.breakdowns.counters.all() {
		stored.Labels = append(stored.Labels, labels.labels[counter.labelID()])
		stored.Counts = append(stored.Counts, counter.encodedCounts())
	}
	return stored
}

// MoveDay moves the day's statistics to destination, which must be empty. The lifetime total stays in a.
func (a *Accumulator) MoveDay(destination *Accumulator) {
	destination.Day, destination.dayStats, a.dayStats = a.Day, a.dayStats, dayStats{}
}

// AddClick counts a click in the slot of a.Day that has slotIndex.
func (a *Accumulator) AddClick(slotIndex int64, isBot bool) {
	// Search backward, because most clicks belong to the last slot.
	i := len(a.slots) - fieldsPerSlot
	for i >= 0 && int64(a.slots[i+slotIndexField]) > slotIndex {
		i -= fieldsPerSlot
	}
	if i < 0 || int64(a.slots[i+slotIndexField]) != slotIndex {
		i += fieldsPerSlot
		a.slots = slices.Insert(a.slots, i, uint64(slotIndex), 0, 0)
	}
	if isBot {
		a.slots[i+botClicksField]++
	} else {
		a.slots[i+humanClicksField]++
		a.clicks++
	}
}

// Clicks returns the day's human clicks.
func (a *Accumulator) Clicks() uint64 { return a.clicks }

// GetLabelClicks returns the day's clicks under the label that has id.
func (a *Accumulator) GetLabelClicks(id LabelID) uint64 { return a.breakdowns.getClicks(id) }

// AddLabelToAllClicks counts each click that the day has so far under the label that has id, unless that label has any.
func (a *Accumulator) AddLabelToAllClicks(labels *LabelTable, id LabelID) {
	if a.clicks > 0 && a.GetLabelClicks(id) == 0 {
		a.breakdowns.insertCounter(labels, newLabelCounter(id, a.clicks<<recentClicksBits))
	}
}

// AddVisitor adds hash to the sketch of distinct visitors.
func (a *Accumulator) AddVisitor(hash uint32) {
	if len(a.visitorHashes) == visitorSketchSize && hash >= a.visitorHashes[visitorSketchSize-1] {
		return
	}
	if i, found := slices.BinarySearch(a.visitorHashes, hash); !found {
		a.visitorHashes = slices.Insert(a.visitorHashes[:min(len(a.visitorHashes), visitorSketchSize-1)], i, hash)
	}
}

// AddLabel counts a click under the label that has id.
func (a *Accumulator) AddLabel(labels *LabelTable, id LabelID) { a.breakdowns.addClick(labels, id) }

// SizeBytes returns the approximate memory of the day's statistics.
func (a *Accumulator) SizeBytes() int {
	return 8*cap(a.slots) + 4*cap(a.visitorHashes) + a.breakdowns.counters.sizeBytes() + a.topLinks.sizeBytes()
}
