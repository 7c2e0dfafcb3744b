// Package ratelimit provides a token bucket for each of many keys, in bounded memory.
package ratelimit

import (
	"hash/maphash"
	"sync"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

// A Limiter has 16,384 buckets, in 528 KiB.
const (
	setCount      = 2048
	bucketsPerSet = 8
)

// Rate is the refill rate and the capacity of a token bucket.
type Rate struct{ PerSecond, Burst float64 }

// Limiter holds a token bucket for each key, in a set-associative table of a fixed size. It stores a seeded hash and does not retain the key.
// A new key replaces the bucket of its set that has consumed the fewest tokens, so many keys that are used once do not reset an exhausted one.
type Limiter[K comparable] struct {
	sets  *[setCount]bucketSet
	seed  maphash.Seed
	clock *clock.Clock
}

type bucketSet struct {
	mu      sync.Mutex
	buckets [bucketsPerSet]bucket
}

// bucket counts consumed tokens, so its zero value is full. Unlike x/time/rate, it can take a token back at any time.
type bucket struct {
	keyHash                         uint64
	consumedTokens, tokensPerSecond float64
	refilledAt                      clock.SteadyTime
}

// New returns a limiter in which every bucket is full.
func New[K comparable](processClock *clock.Clock) Limiter[K] {
	return Limiter[K]{new([setCount]bucketSet), maphash.MakeSeed(), processClock}
}

func (b *bucket) refillTokens(now clock.SteadyTime) {
	b.consumedTokens, b.refilledAt = max(0, b.consumedTokens-now.Sub(b.refilledAt).Seconds()*b.tokensPerSecond), now
}

// lockSet returns the locked set of key.
func (l Limiter[K]) lockSet(key K) (set *bucketSet, keyHash uint64) {
	keyHash = maphash.Comparable(l.seed, key)
	set = &l.sets[keyHash%setCount]
	set.mu.Lock()
	return set, keyHash
}

func (s *bucketSet) findBucket(keyHash uint64) *bucket {
	for i := range s.buckets {
		if s.buckets[i].keyHash == keyHash {
			return &s.buckets[i]
		}
	}
	return nil
}

func (s *bucketSet) insertBucket(keyHash uint64, now clock.SteadyTime) *bucket {
	evicted := &s.buckets[0]
	for i := range s.buckets {
		b := &s.buckets[i]
		if b.refillTokens(now); b.consumedTokens < evicted.consumedTokens {
			evicted = b
		}
	}
	*evicted = bucket{keyHash: keyHash, refilledAt: now}
	return evicted
}

// TakeTokens takes up to tokenCount tokens from the bucket of key, and returns how many it took.
func (l Limiter[K]) TakeTokens(key K, rate Rate, tokenCount int) int {
	set, keyHash := l.lockSet(key)
	defer set.mu.Unlock()
	b, now := set.findBucket(keyHash), l.clock.Now().Steady
	if b == nil {
		b = set.insertBucket(keyHash, now)
	}
	b.tokensPerSecond = rate.PerSecond
	b.refillTokens(now)
	tokenCount = int(max(0, min(float64(tokenCount), rate.Burst-b.consumedTokens)))
	b.consumedTokens += float64(tokenCount)
	return tokenCount
}

// ReturnToken returns one token to the bucket of key.
func (l Limiter[K]) ReturnToken(key K) {
	set, keyHash := l.lockSet(key)
	defer set.mu.Unlock()
	if b := set.findBucket(keyHash); b != nil {
		b.consumedTokens = max(0, b.consumedTokens-1)
	}
}

// IsExhausted reports whether TakeTokens would return 0.
func (l Limiter[K]) IsExhausted(key K, rate Rate) bool {
	set, keyHash := l.lockSet(key)
	defer set.mu.Unlock()
	b := set.findBucket(keyHash)
	if b == nil {
		return false
	}
	b.refillTokens(l.clock.Now().Steady)
	return rate.Burst-b.consumedTokens < 1
}
