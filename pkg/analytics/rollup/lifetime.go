package rollup

import (
	"fmt"

	"google.golang.org/protobuf/encoding/protowire"
)

// The numbers of the fields of Rollup that DecodeLifetime reads.
const (
	lifetimeFieldNumber        = 7
	firstClickTimeFieldNumber  = 11
	lastClickOffsetFieldNumber = 12
)

// Lifetime describes the human clicks of all days.
type Lifetime struct {
	Clicks uint64
	// The times are milliseconds since 1970, or 0 if unknown: format 1 counted clicks without recording them.
	FirstClickMillis, LastClickMillis int64
}

// AddClick counts a click at clickMillis.
func (l *Lifetime) AddClick(clickMillis int64) { l.AddLifetime(Lifetime{1, clickMillis, clickMillis}) }

// AddLifetime adds the clicks of other. The first click's time is then unknown if that of either is.
func (l *Lifetime) AddLifetime(other Lifetime) {
	if l.Clicks == 0 {
		*l = other
	} else if other.Clicks > 0 {
		*l = Lifetime{l.Clicks + other.Clicks, min(l.FirstClickMillis, other.FirstClickMillis), max(l.LastClickMillis, other.LastClickMillis)}
	}
}

// DecodeLifetime returns the Lifetime of an encoded Rollup. It skips the other fields, so it allocates nothing.
func DecodeLifetime(data []byte) (Lifetime, error) {
	var values [lastClickOffsetFieldNumber + 1]uint64
	for len(data) > 0 {
		number, wireType, fieldLength := protowire.ConsumeField(data)
		if fieldLength < 0 {
			return Lifetime{}, fmt.Errorf("decode a rollup: %w", protowire.ParseError(fieldLength))
		}
		if int(number) < len(values) && wireType == protowire.VarintType {
			_, _, tagLength := protowire.ConsumeTag(data)
			values[number], _ = protowire.ConsumeVarint(data[tagLength:])
		}
		data = data[fieldLength:]
	}
	firstClickMillis := int64(values[firstClickTimeFieldNumber])
	return Lifetime{values[lifetimeFieldNumber], firstClickMillis, firstClickMillis + int64(values[lastClickOffsetFieldNumber])}, nil
}
