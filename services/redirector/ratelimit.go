package redirector

import (
	"net/netip"
	"slices"

	"github.com/shortfleet/shortfleet/pkg/analytics/visitor"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/ratelimit"
)

// rateLimitKey identifies a link, a client, or a client of one link. The zero value stands for the whole edge.
type rateLimitKey struct {
	link link.StatsKey
	// untrustedAddr distinguishes the clients behind a proxy that is not in --trusted-proxies.
	addr, untrustedAddr netip.Addr
	// isProxy is set in the key of that proxy itself.
	isProxy bool
	// isSecondary is set in the key of a second limit of the same client or link.
	isSecondary bool
}

// rateLimit is one of the limits that a request counts against.
type rateLimit struct {
	key  rateLimitKey
	rate ratelimit.Rate
}

// listClientLimits returns the limits of a client. Unless proxyMultiplier is 0, an untrusted proxy is also limited to that
// multiple of rate for all the clients that it claims to forward. Otherwise each forged address would get a new limit.
func listClientLimits(client visitor.Visitor, statsKey link.StatsKey, rate ratelimit.Rate, proxyMultiplier float64) []rateLimit {
	addr := visitor.ToClientAddr(client.Addr)
	limits := append(make([]rateLimit, 0, 4), rateLimit{rateLimitKey{link: statsKey, addr: addr, untrustedAddr: visitor.ToClientAddr(client.UntrustedAddr)}, rate})
	if client.UntrustedAddr.IsValid() && proxyMultiplier > 0 {
		proxyRate := ratelimit.Rate{PerSecond: proxyMultiplier * rate.PerSecond, Burst: proxyMultiplier * rate.Burst}
		limits = append(limits, rateLimit{rateLimitKey{link: statsKey, addr: addr, isProxy: true}, proxyRate})
	}
	return limits
}

// rateLimiter has a separate table for the limits that clients share, so that many addresses cannot evict a link's bucket.
type rateLimiter struct {
	clientBuckets, sharedBuckets ratelimit.Limiter[rateLimitKey]
}

func newRateLimiter(processClock *clock.Clock) rateLimiter {
	return rateLimiter{ratelimit.New[rateLimitKey](processClock), ratelimit.New[rateLimitKey](processClock)}
}

func (l rateLimiter) selectBuckets(key rateLimitKey) ratelimit.Limiter[rateLimitKey] {
	if key.addr.IsValid() {
		return l.clientBuckets
	}
	return l.sharedBuckets
}

// takeTokens takes a token from every limit, or from none, and reports which.
func (l rateLimiter) takeTokens(limits []rateLimit) bool {
	for i, limit := range limits {
		if l.selectBuckets(limit.key).TakeTokens(limit.key, limit.rate, 1) == 0 {
			l.returnTokens(limits[:i])
			return false
		}
	}
	return true
}

func (l rateLimiter) returnTokens(limits []rateLimit) {
	for _, limit := range limits {
		l.selectBuckets(limit.key).ReturnToken(limit.key)
	}
}

// isExhausted reports whether takeTokens would fail.
func (l rateLimiter) isExhausted(limits []rateLimit) bool {
	return slices.ContainsFunc(limits, func(limit rateLimit) bool { return l.selectBuckets(limit.key).IsExhausted(limit.key, limit.rate) })
}
