package redis

import (
	"errors"
	"strings"
	"testing"
	"testing/quick"

	"math/rand"
)

func TestSlotKeysCoverTheSlotOfAnyKeyWithThePrefix(t *testing.T) {
	for prefix, expectedCount := range map[string]int{"sf:STORE:": slotCount, "": slotCount, "{tag}STORE:": 1} {
		keys, hasKey := listSlotKeys(prefix), map[uint16]bool{}
		for _, key := range keys {
			hasKey[computeHashSlot(key)] = strings.HasPrefix(key, prefix)
		}
		isCovered := func(suffix string) bool { return hasKey[computeHashSlot(prefix+suffix)] }
		if err := quick.Check(isCovered, &quick.Config{Rand: rand.New(rand.NewSource(1))}); err != nil || len(keys) != expectedCount {
			t.Errorf("prefix %q: key count = %d, expected %d; error = %v", prefix, len(keys), expectedCount, err)
		}
	}
}

func TestSlotOwnerIsParsedFromTheReply(t *testing.T) {
	for reply, expected := range map[string]string{
		"MOVED 1 other:7": "other:7", "MOVED 1 ::1:7": "[::1]:7", "MOVED 1 :7": "queried:7", "ASK 1 other:7": "queried:9", "NOPERM get": "", "MOVED": "",
	} {
		if actual, err := parseSlotOwner(errors.New(reply), "queried:9"); actual != expected || (err != nil) != (expected == "") {
			t.Errorf("parseSlotOwner(%q) = %q, %v; expected %q", reply, actual, err, expected)
		}
	}
}

func FuzzParseSlotOwner(f *testing.F) {
	f.Add("MOVED 1 other:7")
	f.Fuzz(func(t *testing.T, reply string) {
		if address, err := parseSlotOwner(errors.New(reply), "queried:9"); (address == "") == (err == nil) {
			t.Errorf("parseSlotOwner(%q) = %q, %v; expected either an address or an error", reply, address, err)
		}
	})
}
