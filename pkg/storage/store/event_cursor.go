package store

import (
	"encoding/base64"
	"encoding/binary"
	"maps"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/shortfleet/shortfleet/pkg/apperror"
)

const cursorChecksumBytes = 8

// eventCursor has the sequence number of the next event of each stream. A stream that it lacks is read from its start.
// It has no offset or generation of the click stream, so it stays valid whatever happens to that.
type eventCursor map[uint32]uint64

// computeCursorChecksum detects a damaged cursor, and one of another workspace. It protects no data: a cursor selects no workspace.
func computeCursorChecksum(workspace string, payload []byte) uint64 {
	return xxhash.Sum64String("event cursor 1\n" + workspace + "\n" + string(payload))
}

func (c eventCursor) encodeCursor(workspace string) string {
	var payload []byte
	for _, streamNumber := range slices.Sorted(maps.Keys(c)) {
		payload = binary.AppendUvarint(binary.AppendUvarint(payload, uint64(streamNumber)), c[streamNumber])
	}
	// The prefix keeps a command line from taking a cursor that starts with "-" for a flag.
	return "e" + base64.RawURLEncoding.EncodeToString(binary.BigEndian.AppendUint64(payload, computeCursorChecksum(workspace, payload)))
}

func decodeEventCursor(workspace, text string) (eventCursor, error) {
	data, _ := base64.RawURLEncoding.DecodeString(text[min(1, len(text)):])
	cursor := eventCursor{}
	for payload := data[:max(0, len(data)-cursorChecksumBytes)]; len(payload) > 0; {
		streamNumber, numberLength := binary.Uvarint(payload)
		sequence, sequenceLength := binary.Uvarint(payload[max(0, numberLength):])
		if numberLength <= 0 || sequenceLength <= 0 {
			break
		}
		cursor[uint32(streamNumber)], payload = sequence, payload[numberLength+sequenceLength:]
	}
	// Encoding the result again checks the checksum and the syntax.
	if cursor.encodeCursor(workspace) != text {
		return nil, apperror.Malformed.Errorf("cursor %.40q is not a next_cursor of the events of workspace %q", text, workspace).WithCode("invalid_cursor")
	}
	return cursor, nil
}
