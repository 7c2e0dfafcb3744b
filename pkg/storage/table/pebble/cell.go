package pebble

import (
	"cmp"
	"encoding/binary"
	"io"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// appendKey appends the table ID, the length-prefixed partition, and the row key.
func appendKey(dst []byte, key table.Key) []byte {
	dst = binary.AppendUvarint(append(dst, byte(key.Table)), uint64(len(key.Partition)))
	return append(append(dst, key.Partition...), key.Row...)
}

// encodeBounds returns the stored keys that bound keyRange. ok is false if the range is empty.
func encodeBounds(keyRange table.KeyRange) (lowerBound, upperBound []byte, ok bool) {
	// Valid UTF-8 never contains 0xff, so that bound is above every row key.
	from, to := keyRange.From, cmp.Or(keyRange.To, "\xff")
	lowerBound = appendKey(nil, table.Key{Table: keyRange.Table, Partition: keyRange.Partition, Row: from})
	upperBound = appendKey(nil, table.Key{Table: keyRange.Table, Partition: keyRange.Partition, Row: to})
	return lowerBound, upperBound, from < to
}

// decodeKey is the inverse of appendKey.
func decodeKey(data []byte) table.Key {
	partitionLength, n := binary.Uvarint(data[1:])
	text := string(data[1+n:])
	return table.Key{Table: table.ID(data[0]), Partition: text[:partitionLength], Row: text[partitionLength:]}
}

// cell is a stored value. A cell with an empty value is a tombstone, which is kept for its write timestamp.
type cell struct {
	writeTimestamp int64
	// expirySeconds is a Unix time, or zero for no expiry.
	expirySeconds int64
	value         []byte
}

func newCell(writeTimestamp int64, expiresAt time.Time, value []byte) cell {
	if expiresAt.IsZero() {
		return cell{writeTimestamp, 0, value}
	}
	return cell{writeTimestamp, max(expiresAt.Unix(), 1), value}
}

func (c cell) appendTo(dst []byte) []byte {
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(c.writeTimestamp)), uint64(c.expirySeconds))
	return append(dst, c.value...)
}

func decodeCell(data []byte) cell {
	writeTimestamp, n := binary.Uvarint(data)
	expirySeconds, m := binary.Uvarint(data[n:])
	return cell{int64(writeTimestamp), int64(expirySeconds), data[n+m:]}
}

func (c cell) isExpired(now time.Time) bool {
	return c.expirySeconds != 0 && now.Unix() >= c.expirySeconds
}

// getLiveValue returns the value, or nil if the row is deleted or expired.
func (c cell) getLiveValue(now time.Time) []byte {
	if len(c.value) == 0 || c.isExpired(now) {
		return nil
	}
	return c.value
}

// timestampMerger is a merge operator that keeps the cell with the highest write timestamp, so a put needs no read.
type timestampMerger struct{ winner []byte }

func newMerger() *pebble.Merger {
	return &pebble.Merger{Name: "shortfleet.highest-stamp", Merge: func(_, value []byte) (pebble.ValueMerger, error) {
		return &timestampMerger{append([]byte(nil), value...)}, nil
	}}
}

func (m *timestampMerger) MergeNewer(value []byte) error {
	if decodeCell(value).writeTimestamp >= decodeCell(m.winner).writeTimestamp {
		m.winner = append(m.winner[:0], value...)
	}
	return nil
}

func (m *timestampMerger) MergeOlder(value []byte) error {
	if decodeCell(value).writeTimestamp > decodeCell(m.winner).writeTimestamp {
		m.winner = append(m.winner[:0], value...)
	}
	return nil
}

func (m *timestampMerger) Finish(bool) ([]byte, io.Closer, error) { return m.winner, nil, nil }
