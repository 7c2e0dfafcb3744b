// Package useragent classifies a User-Agent header: bot or human, device, browser and operating system.
package useragent

import (
	"hash/maphash"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	// maxHeaderBytes is the length to which a header is truncated, here and when a click is recorded.
	maxHeaderBytes = 512
	// cacheSlotCount bounds the cache to 1.2 MiB.
	cacheSlotCount = 2048
)

// Classification describes a visitor's software. Each string is from a small closed set that includes "other",
// and never points into the header.
type Classification struct {
	IsBot bool
	// Device is mobile, tablet, desktop, tv or other.
	Device  string
	Browser string
	// System is the operating system, one of ListSystems.
	System string
}

// Classifier classifies User-Agent headers and caches the results. It is safe for concurrent use.
type Classifier struct {
	seed maphash.Seed
	// cache is direct-mapped: a miss is too cheap to pay for an eviction policy.
	cache [cacheSlotCount]atomic.Pointer[cacheEntry]
}

type cacheEntry struct {
	userAgent      string
	classification Classification
}

// compiledRules are immutable, like a compiled regular expression.
type compiledRules struct {
	crawlers, exclusions *automaton
	browsers             browserRules
}

//nolint:gochecknoglobals // The rules are constant, and only a process that classifies a header compiles them.
var getRules = sync.OnceValue(func() *compiledRules {
	crawlers, exclusions := compileCrawlerList()
	return &compiledRules{crawlers: crawlers, exclusions: exclusions, browsers: newBrowserRules()}
})

// New returns a Classifier.
func New() *Classifier { return &Classifier{seed: maphash.MakeSeed()} }

// Classify returns the classification of the first 512 bytes of userAgent. It does not retain userAgent, which may point into a reused buffer.
func (c *Classifier) Classify(userAgent string) Classification {
	userAgent = userAgent[:min(len(userAgent), maxHeaderBytes)]
	slot := &c.cache[maphash.String(c.seed, userAgent)%cacheSlotCount]
	entry := slot.Load()
	if entry == nil || entry.userAgent != userAgent {
		entry = &cacheEntry{strings.Clone(userAgent), classifyUncached(userAgent)}
		slot.Store(entry)
	}
	return entry.classification
}

func classifyUncached(userAgent string) Classification {
	h := parsedHeader{rules: getRules()}
	h.index.indexText(foldToASCII(userAgent))
	h.product = h.rules.browsers.detectProduct(userAgent, h.containsAny("tablet"))
	system := h.detectSystem()
	return Classification{IsBot: h.isBot(), Device: h.detectDevice(system), Browser: h.product.browser, System: system}
}

// parsedHeader is a User-Agent header in the two forms that the detection rules use.
type parsedHeader struct {
	rules   *compiledRules
	index   trigramIndex
	product product
}

// containsAny ignores letter case. Each keyword is in lower case and has at least three bytes.
func (h *parsedHeader) containsAny(keywords ...string) bool {
	for _, keyword := range keywords {
		if h.index.containsKeyword(keyword) {
			return true
		}
	}
	return false
}
