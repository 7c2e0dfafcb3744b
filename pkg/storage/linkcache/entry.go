package linkcache

import (
	"bytes"
	"sync/atomic"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

// Entry is a cached link or name claim. Its exported fields are all that a redirect without rules or a gate needs.
type Entry struct {
	// validUntil is a clock.SteadyTime.
	validUntil atomic.Int64
	decision   atomic.Pointer[metadata.Decision]

	// Target is the link's target. For a name claim, it is the key of the link that has the alias.
	Target              string
	StatsKey            link.StatsKey
	LinkID              uint64
	Owner               link.ClickOwner
	StartsAt, ExpiresAt clock.Timestamp
	PurgeDay            clock.Day
	MaxAge              uint32
	RedirectStatus      uint16

	IsDisabledOrDeleted, IsSuperseded, ForwardQuery, IsGated, HasRules bool

	// isOutdated is set if a change may have replaced this version, which is then not served even in an outage.
	isOutdated atomic.Bool

	readAt  clock.SteadyTime
	purgeAt clock.Timestamp
	version int64
	record  []byte
}

// decodeEntry returns nil if record is nil, or is the name claim of an imported code, which matches only exactly.
func decodeEntry(key string, record []byte, readAt clock.SteadyTime) (*Entry, error) {
	// record may be part of a larger buffer, which the entry would retain. The capacity of a copy is its real size.
	record = bytes.Clone(record)
	if store.IsNameClaimKey(key) {
		claim, err := link.DecodeNameClaim(record)
		if claim.GetKind() != link.Kind_KIND_ALIAS {
			return nil, err
		}
		return &Entry{Target: claim.LinkKey(), readAt: readAt, version: claim.Version, record: record}, nil
	}
	l, err := link.Decode(record)
	if l == nil {
		return nil, err
	}
	return &Entry{
		Target: l.Target, StatsKey: l.StatsKey(), LinkID: l.Id, Owner: l.ClickOwner(),
		StartsAt: clock.Timestamp(l.StartsAt), ExpiresAt: clock.Timestamp(l.ExpiresAt), PurgeDay: l.PurgeDay(),
		MaxAge: uint32(l.MaxAge()), RedirectStatus: uint16(l.RedirectStatus()),
		IsDisabledOrDeleted: l.Disabled || l.Deleted, IsSuperseded: l.IsSuperseded(), ForwardQuery: l.ForwardQuery, IsGated: l.IsGated(), HasRules: len(l.Rules) > 0,
		readAt: readAt, purgeAt: l.PurgeTime(), version: l.Version, record: record,
	}, nil
}

func (e *Entry) isValid(now clock.SteadyTime) bool { return int64(now) < e.validUntil.Load() }

func (e *Entry) isPurged(now clock.Timestamp) bool { return link.IsExpired(e.purgeAt, now) }

// DecodeLink returns a copy of the whole link.
func (e *Entry) DecodeLink() *link.Link {
	// decodeEntry has already decoded this record without an error.
	l, _ := link.Decode(e.record)
	return l
}

// GetDecision returns the effect of blocks and overrides on the link. It evaluates them again only after they have changed.
func (e *Entry) GetDecision(replica *metadata.Replica) *metadata.Decision {
	decision := e.decision.Load()
	if !replica.IsDecisionCurrent(decision) {
		decision = replica.EvaluateLinkLazily(e.DecodeLink)
		e.decision.Store(decision)
	}
	return decision
}

// estimateEntryBytes returns an upper bound of the heap memory that an entry retains.
func estimateEntryBytes(key string, e *Entry) uint32 {
	// The Entry, its Decision, and the cache's node, hash slot and frequency counters.
	const overheadBytes = 368
	stringBytes := len(key) + len(e.StatsKey) + len(e.Owner)
	if store.IsNameClaimKey(key) {
		stringBytes += len(e.Target)
	}
	// The allocator rounds a string up to its size class.
	return uint32(overheadBytes + stringBytes + stringBytes/4 + cap(e.record))
}
