// Package linkcache looks up links: in the edge's local cache, then in the remote cache, then in the tables.
package linkcache

import (
	"context"
	"hash/maphash"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
	"unsafe"

	"github.com/maypok86/otter/v2"
	"golang.org/x/sync/singleflight"
	"golang.org/x/time/rate"

	"github.com/shortfleet/shortfleet/pkg/apperror"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const (
	readTimeout        = 2 * time.Second
	maxConcurrentReads = 1024
	// largeRecordBytes is the size from which an insertion waits for the eviction that it causes.
	largeRecordBytes = 4 << 10
)

// ErrBusy reports that a read was shed.
var ErrBusy error = apperror.Unavailable.Errorf("%d table reads are already in flight", maxConcurrentReads)

// Tier is the source of a lookup's result.
type Tier int

// The tiers, nearest first. StaleTier is an entry whose TTL has passed, served because the tables are unavailable.
const (
	LocalTier Tier = iota
	RemoteTier
	TableTier
	StaleTier
)

// RecordReader reads the tables.
type RecordReader interface {
	// GetRecord returns the stored bytes of a link or a name claim, or nil.
	// isNameClaimAbsent is set if the read of a link has also shown that its code has no name claim.
	GetRecord(ctx context.Context, key string) (record []byte, isNameClaimAbsent bool, err error)
}

// Dependencies are the components that a Cache uses.
type Dependencies struct {
	Store      RecordReader
	Remote     RemoteCache
	ChangeFeed changefeed.Status
	Clock      *clock.Clock
	Logger     *slog.Logger
}

// Cache is safe for concurrent use. It must be registered as a changefeed.LinkListener.
type Cache struct {
	store      RecordReader
	remote     RemoteCache
	changeFeed changefeed.Status
	clock      *clock.Clock
	logger     *slog.Logger
	logLimiter rate.Sometimes

	entries       *otter.Cache[string, *Entry]
	negativeCache negativeCache
	loads         singleflight.Group
	readSlots     chan struct{}

	// mu guards the change history. It is also held while an entry is inserted, so that an event either finds the entry or is already recorded.
	mu      sync.RWMutex
	history changeHistory
	// Events before gapEnd may never have been delivered.
	gapEnd clock.SteadyTime
}

// New returns a cache that uses at most maxBytes, and up to an eighth of that more for the change history.
func New(maxBytes uint64, deps Dependencies) *Cache {
	history := newChangeHistory(maxBytes / 8)
	// The reserve is for the negative cache, and for the hash table and frequency counters that remain when large entries replace small ones.
	maxBytes -= min(maxBytes/2, uint64(unsafe.Sizeof(negativeCache{}))+maxBytes/12)
	return &Cache{
		store: deps.Store, remote: deps.Remote, changeFeed: deps.ChangeFeed, clock: deps.Clock,
		logger: deps.Logger, logLimiter: rate.Sometimes{Interval: 10 * time.Second},
		entries:       otter.Must(&otter.Options[string, *Entry]{MaximumWeight: maxBytes, Weigher: estimateEntryBytes}),
		negativeCache: negativeCache{seed: maphash.MakeSeed()},
		readSlots:     make(chan struct{}, maxConcurrentReads), history: history,
	}
}

// SizeBytes returns an estimate of the memory that the entries use.
func (c *Cache) SizeBytes() uint64 { return c.entries.WeightedSize() }

// HasEntry reports whether the local cache has an entry for key, valid or not.
func (c *Cache) HasEntry(key string) bool {
	_, ok := c.entries.GetEntryQuietly(key)
	return ok
}

// WasNotFound reports whether the last read of key, however long ago, did not find it.
func (c *Cache) WasNotFound(key string) bool { return c.negativeCache.getReadTime(key) != 0 }

// GetIfValid returns the local cache's entry if it is valid at now, or nil. It allocates nothing and does not retain key.
func (c *Cache) GetIfValid(key string, now clock.SteadyTime) *Entry {
	if entry, ok := c.entries.GetIfPresent(key); ok && entry.isValid(now) {
		return entry
	}
	return nil
}

type loadResult struct {
	entry *Entry
	tier  Tier
}

// Get returns the entry for key as of now, or nil if there is none. An outage is an error. It does not retain key.
// Concurrent calls share one load, so a load uses the values of ctx and has its own timeout.
func (c *Cache) Get(ctx context.Context, key string, now clock.SteadyTime) (*Entry, Tier, error) {
	expiredEntry, _ := c.entries.GetIfPresent(key)
	if expiredEntry != nil && expiredEntry.isValid(now) {
		return expiredEntry, LocalTier, nil
	}
	if expiredEntry == nil && c.negativeCache.hasValidKey(key, now) {
		return nil, LocalTier, nil
	}
	key = strings.Clone(key)
	for attempt := 0; ; attempt++ {
		var isLeader bool
		value, err, _ := c.loads.Do(key, func() (any, error) {
			isLeader = true
			result, err := c.loadEntry(context.WithoutCancel(ctx), key)
			// The cache evicts in the background, and can lag by hundreds of entries, whatever their size.
			if result.entry != nil && len(result.entry.record) >= largeRecordBytes {
				c.entries.CleanUp()
			}
			return result, err
		})
		result, _ := value.(loadResult)
		// A load that this call only joined may have started before a change that was acknowledged before now. The next load cannot have.
		if isLeader || attempt > 0 || err != nil || result.tier == StaleTier ||
			result.entry != nil && result.entry.isValid(now) || result.entry == nil && c.negativeCache.hasValidKey(key, now) {
			return result.entry, result.tier, err
		}
	}
}

// loadEntry reads the remote cache, and then the tables.
func (c *Cache) loadEntry(ctx context.Context, key string) (loadResult, error) {
	// expiredEntry is the fallback for an outage. It is read inside the load, so that it cannot replace a newer entry from another load.
	cached, _ := c.entries.GetEntryQuietly(key)
	expiredEntry := cached.Value
	if expiredEntry != nil && expiredEntry.isValid(c.clock.Now().Steady) {
		// Another load finished after this caller's lookup.
		return loadResult{expiredEntry, LocalTier}, nil
	}
	remoteEntry := c.readRemoteEntry(ctx, key)
	isNewer := remoteEntry != nil && (expiredEntry == nil || remoteEntry.version >= expiredEntry.version && remoteEntry.readAt > expiredEntry.readAt)
	if isNewer && c.insertRemoteEntry(key, remoteEntry) {
		if remoteEntry.isValid(c.clock.Now().Steady) {
			return loadResult{remoteEntry, RemoteTier}, nil
		}
		expiredEntry = remoteEntry
	}
	if expiredEntry != nil && c.changeFeed.IsDown() && c.extendStaleEntry(key, expiredEntry) {
		return loadResult{expiredEntry, StaleTier}, nil
	}
	entry, err := c.readTableEntry(ctx, key)
	if err != nil {
		c.logLimiter.Do(func() { c.logger.Warn("cannot read a link", "error", err) })
		if expiredEntry != nil && c.extendStaleEntry(key, expiredEntry) {
			return loadResult{expiredEntry, StaleTier}, nil
		}
	}
	return loadResult{entry, TableTier}, err
}

func (c *Cache) readTableEntry(ctx context.Context, key string) (*Entry, error) {
	select {
	case c.readSlots <- struct{}{}:
		defer func() { <-c.readSlots }()
	default:
		return nil, ErrBusy
	}
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	now := c.clock.EstimateTime()
	record, isNameClaimAbsent, err := c.store.GetRecord(ctx, key)
	if err != nil {
		return nil, err
	}
	entry, err := decodeEntry(key, record, now.Steady)
	if err != nil {
		return nil, err
	}
	if entry == nil || entry.isPurged(now.Wall) {
		c.entries.Invalidate(key)
		c.negativeCache.addKey(key, now.Steady)
		if isNameClaimAbsent {
			// The resolver looks for an alias next.
			c.negativeCache.addKey(store.NameClaimKey(link.SplitKey(key)), now.Steady)
		}
		return nil, nil
	}
	if c.insertTableEntry(key, entry) {
		SetRemoteRecord(c.remote, key, record, slices.Min(now.WallTimes))
	}
	return entry, nil
}
