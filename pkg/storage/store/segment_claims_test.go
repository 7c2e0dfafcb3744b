package store

import "testing"

func TestSegmentClaimOfADomainExpiresButThatOfCodesDoesNot(t *testing.T) {
	s, testClock := openEmptyStore(t)
	assertClaim := func(segment string, isForDomain, expected bool) {
		t.Helper()
		claim := &SegmentClaim{Domain: "go.example", Segment: segment, IsForDomain: isForDomain}
		if s.ClaimSegments(t.Context(), []*SegmentClaim{claim}); claim.Err != nil || claim.IsGranted != expected {
			t.Errorf("claim = %+v, expected IsGranted = %v", claim, expected)
		}
	}
	assertClaim("docs", true, true)
	assertClaim("Docs", false, false)
	assertClaim("docs", true, true)
	testClock.Advance(claimTTL)
	assertClaim("Docs", false, true)
	testClock.Advance(claimTTL)
	assertClaim("docs", true, false)
	assertClaim("docs", false, true)
}
