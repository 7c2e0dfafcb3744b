package store

import (
	"context"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/table"
)

// The short URL go.example/docs/intro can belong to the code "docs/intro" of go.example, or to the code "intro" of the
// domain go.example/docs. A segment claim decides which. It is the name claim of "docs/", which is not a valid code.
// The claim of codes is permanent. That of a domain lasts for claimTTL, by which time every replica has the domain.

// SegmentClaim is a request for the first path segment of a domain without one, and its result.
type SegmentClaim struct {
	// Domain is empty for the default domain. Segment matches in any letter case.
	Domain, Segment string
	// IsForDomain is set for a new domain with this path segment, and unset for codes that start with it.
	IsForDomain bool

	IsGranted bool
	Err       error
}

// segmentClaimAttempt is a SegmentClaim with the last known value of its row.
type segmentClaimAttempt struct {
	*SegmentClaim
	rowKey    table.Key
	value     []byte
	needsSwap bool
}

func (a *segmentClaimAttempt) markFailed(err error) { a.Err, a.needsSwap = err, false }

// ClaimSegments sets the result of each of claims, which must name distinct segments.
func (s *Store) ClaimSegments(ctx context.Context, claims []*SegmentClaim) {
	attempts, rowKeys := make([]*segmentClaimAttempt, len(claims)), make([]table.Key, len(claims))
	for i, claim := range claims {
		rowKeys[i] = newNameClaimRowKey(NameClaimKey(claim.Domain, claim.Segment+"/"))
		attempts[i] = &segmentClaimAttempt{SegmentClaim: claim, rowKey: rowKeys[i]}
	}
	values, err := s.getRows(ctx, rowKeys)
	for i, attempt := range attempts {
		if err != nil {
			attempt.markFailed(err)
		} else {
			s.evaluateSegmentClaim(attempt, values[i])
		}
	}
	retryPendingLinks(attempts, func(a *segmentClaimAttempt) bool { return a.needsSwap }, func(pending []*segmentClaimAttempt) {
		s.swapSegmentClaims(ctx, pending)
	})
}

// evaluateSegmentClaim grants or denies attempt, or sets needsSwap, according to the value of its row.
func (s *Store) evaluateSegmentClaim(attempt *segmentClaimAttempt, value []byte) {
	current, err := link.DecodeNameClaim(value)
	attempt.value, attempt.needsSwap = value, false
	switch {
	case err != nil:
		attempt.markFailed(err)
	case current.GetKind() == link.Kind_KIND_IMPORTED:
		attempt.IsGranted = !attempt.IsForDomain
	default:
		attempt.needsSwap = current == nil || attempt.IsForDomain || s.now().Sub(clock.Timestamp(current.AddedAt)) >= claimTTL
	}
}

func (s *Store) swapSegmentClaims(ctx context.Context, attempts []*segmentClaimAttempt) {
	operations := make([]table.CAS, len(attempts))
	for i, attempt := range attempts {
		claim := &link.NameClaim{Domain: attempt.Domain, Code: attempt.Segment + "/", AddedAt: int64(s.now())}
		if !attempt.IsForDomain {
			claim.Kind = link.Kind_KIND_IMPORTED
		}
		operations[i] = table.CAS{Key: attempt.rowKey, OldValue: attempt.value, NewValue: encodeMessage(claim)}
	}
	for i, result := range s.compareAndSwap(ctx, operations...) {
		switch attempt := attempts[i]; {
		case result.Err != nil:
			attempt.markFailed(result.Err)
		case result.Applied:
			attempt.IsGranted, attempt.needsSwap = true, false
		default:
			s.evaluateSegmentClaim(attempt, result.CurrentValue)
		}
	}
}
