package shortcode

import (
	"strings"
	"testing"
)

func TestEdgeKeyMatchesOnlyItsCodeKey(t *testing.T) {
	codec, _ := New(strings.Repeat("5a", keyBytes))
	otherCodec, _ := New(strings.Repeat("5b", keyBytes))
	text := codec.DeriveEdgeKey().Encode()
	edgeKey, err := ParseEdgeKey(text)
	if err != nil || !edgeKey.MatchesFingerprint(codec.Fingerprint()) || edgeKey.MatchesFingerprint(otherCodec.Fingerprint()) {
		t.Fatalf("the parsed key does not match exactly its own code key; error %v", err)
	}
	edgeKey.key[3]++
	if edgeKey.MatchesFingerprint(codec.Fingerprint()) {
		t.Error("a mistyped key matches")
	}
	if _, err := ParseEdgeKey(strings.Repeat("5a", keyBytes)); err == nil {
		t.Error("the code key was accepted as an edge key")
	}
}
