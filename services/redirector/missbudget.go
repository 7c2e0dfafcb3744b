package redirector

import (
	"regexp"

	"github.com/shortfleet/shortfleet/pkg/analytics/visitor"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/platform/ratelimit"
)

// proxyMissMultiplier is how many budgets an untrusted proxy has for all the clients that it claims to forward.
const proxyMissMultiplier = 20

// browserFilePattern matches the files that browsers and crawlers request by themselves, and that an alias can also name.
// Their misses are not counted, so it must match only a small set. The resolver never looks up favicon.ico, robots.txt or .well-known/.
var browserFilePattern = regexp.MustCompile(`^(apple-touch-icon(-(57x57|60x60|72x72|76x76|114x114|120x120|144x144|152x152|167x167|180x180))?(-precomposed)?\.png|` +
	`favicon\.(png|svg|gif)|(browserconfig|sitemap)\.xml|manifest\.json|(site|manifest)\.webmanifest|(sw|service-worker)\.js|` +
	`apple-app-site-association|(app-)?ads\.txt)$`)

// missBudget limits how many unknown codes a client may request.
type missBudget struct {
	rate    ratelimit.Rate
	limiter rateLimiter
}

func newMissBudget(missesPerMinute int, processClock *clock.Clock) missBudget {
	return missBudget{ratelimit.Rate{PerSecond: float64(missesPerMinute) / 60, Burst: float64(missesPerMinute)}, newRateLimiter(processClock)}
}

// listLimits takes a result of IdentifyPublicClient. A request with no public hop is exempt:
// every visitor may come through an internal proxy, and limiting it would reject them all.
func (b missBudget) listLimits(client visitor.Visitor) []rateLimit {
	if b.rate.Burst == 0 || !client.Addr.IsValid() {
		return nil
	}
	return listClientLimits(client, "", b.rate, proxyMissMultiplier)
}

func (b missBudget) recordMiss(client visitor.Visitor) { b.limiter.takeTokens(b.listLimits(client)) }

func (b missBudget) isExhausted(client visitor.Visitor) bool {
	return b.limiter.isExhausted(b.listLimits(client))
}
