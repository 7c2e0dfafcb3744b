package aggregator

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/shortfleet/shortfleet/pkg/analytics/rollup"
	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

const (
	// rollupOverheadBytes is the approximate memory of a cachedRollup without clicks, and of the pointers to it.
	rollupOverheadBytes = 272
	// cachePercent of Config.MemoryMiB is for rollups and labels. The rest is for the messages that are being read and the rows that are being written.
	cachePercent = 75
	// One write of a flush holds rows of up to the cache's limit divided by writeBytesDivisor. A row is copied several times on its way
	// to the disk, so a single write would take more memory than the cache. putOverheadBytes covers the copies of a row's key.
	writeBytesDivisor = 8
	putOverheadBytes  = 384
	// The values of a write share buffers of valueBufferBytes, which saves an allocation for each.
	valueBufferBytes = 8 << 10
	// maxRetentionDays keeps the expiry of a very long retention from overflowing a clock.Timestamp.
	maxRetentionDays = 100_000_000
)

// cachedRollup is a rollup in memory. Its Position is that of its last load or flush.
// A message at or below that position is already included, because a previous consumer aggregated it.
type cachedRollup struct {
	rollup.Accumulator
	// key has the stats key even if it has a link ID.
	key store.SeriesKey
	// statsKeyLabel is the stats key in the Links dimension, under which a workspace or a tag counts this link's clicks.
	statsKeyLabel rollup.LabelID
	// isPastDay is false for the latest rollup of key, which holds its newest day and its lifetime total.
	isPastDay bool
	isDirty   bool
	// needsPurgeEntry is set if the link is not yet in the purge queue for QueuedPurgeDay.
	needsPurgeEntry bool
	// isFirstClickClaimed is set once claimFirstClick has returned true, or if another partition has counted a human click.
	isFirstClickClaimed bool
	// accountedBytes is this rollup's part of workingSet.rollupBytes.
	accountedBytes int
}

func (r *cachedRollup) getStoreKey() store.RollupKey {
	if r.isPastDay {
		return store.RollupKey{SeriesKey: r.key, Day: r.Day}
	}
	return store.RollupKey{SeriesKey: r.key}
}

// getExpiry returns when the stored row expires. A link's latest row never does, for its lifetime total: a retention scan
// moves its day to a row that expires, and the purge queue removes it. Every other row expires at hiddenFrom.
func (r *cachedRollup) getExpiry(hiddenFrom clock.Day) time.Time {
	if r.isPastDay || !r.key.StatsKey.IsLink() {
		return hiddenFrom.Start().Time()
	}
	return time.Time{}
}

// requestPurge makes the next flush add the link to the purge queue for purgeDay, unless that is 0 or was requested last.
func (r *cachedRollup) requestPurge(purgeDay clock.Day) {
	if purgeDay != 0 && purgeDay != r.QueuedPurgeDay {
		r.QueuedPurgeDay, r.needsPurgeEntry = purgeDay, true
	}
}

// claimFirstClick reports whether a human click in the message at position is the link's first. Call it for each one, before addClick.
// The stored position gives a replay the same result, although the rollup then already includes the click.
func (r *cachedRollup) claimFirstClick(position int64) bool {
	if r.Lifetime.Clicks == 0 && position > r.Position && !r.isFirstClickClaimed {
		r.FirstClickPosition = position
	}
	if position != r.FirstClickPosition || r.isFirstClickClaimed {
		return false
	}
	r.isFirstClickClaimed = true
	return true
}

// workingSet is a write-back cache of the rollups of one partition.
type workingSet struct {
	*Aggregator
	partitionNumber int
	labels          *rollup.LabelTable
	// latest is indexed by cachedRollup.statsKeyLabel.
	latest []*cachedRollup
	// pastDays are rarely needed again, so they are cached only until the next flush.
	pastDays           map[store.RollupKey]*cachedRollup
	dirty, pendingLoad []*cachedRollup
	rollupBytes        int
	blocks             blockIndex
	// clickedElsewhere has a bit for each link in blocks that had a human click in another partition, before partitions were added.
	clickedElsewhere blockIndex
	// resolved is reused for each batch to avoid allocations.
	resolved resolvedBatch
}

func newWorkingSet(a *Aggregator, partitionNumber int) *workingSet {
	return &workingSet{
		Aggregator: a, partitionNumber: partitionNumber, labels: rollup.NewLabelTable(), pastDays: map[store.RollupKey]*cachedRollup{},
		blocks: blockIndex{}, clickedElsewhere: blockIndex{},
	}
}

// getLatestRollup returns the latest rollup of statsKey. Call loadPendingRollups before using it.
func (s *workingSet) getLatestRollup(statsKey link.StatsKey, linkID uint64) *cachedRollup {
	label := s.labels.InternLabel(rollup.Links, string(statsKey))
	for len(s.latest) <= int(label) {
		s.latest = append(s.latest, nil)
	}
	r := s.latest[label]
	if r == nil {
		// Use the table's copy of statsKey, which does not retain the message.
		r = &cachedRollup{key: store.SeriesKey{StatsKey: link.StatsKey(s.labels.LookupValue(label)), LinkID: linkID}, statsKeyLabel: label}
		s.latest[label], s.pendingLoad = r, append(s.pendingLoad, r)
	}
	return r
}

// loadDayRollup returns the rollup of day in the series of latest. Only a late click's is not latest itself.
func (s *workingSet) loadDayRollup(ctx context.Context, latest *cachedRollup, day clock.Day) (*cachedRollup, error) {
	if day >= latest.Day {
		return latest, nil
	}
	key := store.RollupKey{SeriesKey: latest.key, Day: day}
	r := s.pastDays[key]
	if r == nil {
		r = &cachedRollup{key: latest.key, isPastDay: true}
		r.Day = day
		s.pastDays[key], s.pendingLoad = r, append(s.pendingLoad, r)
	}
	return r, s.loadPendingRollups(ctx)
}

// advanceDay starts newDay in latest, and moves the statistics of its previous day to a rollup of their own.
func (s *workingSet) advanceDay(latest *cachedRollup, newDay clock.Day) {
	if latest.Day != 0 {
		previousDay := &cachedRollup{key: latest.key, isPastDay: true}
		latest.MoveDay(&previousDay.Accumulator)
		s.pastDays[previousDay.getStoreKey()] = previousDay
		s.markDirty(previousDay)
		s.updateSize(previousDay)
		s.updateSize(latest)
	}
	latest.Day = newDay
}

func (s *workingSet) markDirty(r *cachedRollup) {
	if !r.isDirty {
		r.isDirty, s.dirty = true, append(s.dirty, r)
	}
}

func (s *workingSet) updateSize(r *cachedRollup) {
	sizeBytes := rollupOverheadBytes + r.SizeBytes()
	s.rollupBytes += sizeBytes - r.accountedBytes
	r.accountedBytes = sizeBytes
}

// getMemoryLimit returns the limit of this partition's rollups and labels, in bytes.
func (s *workingSet) getMemoryLimit() int {
	return s.config.MemoryMiB << 20 / 100 * cachePercent / int(max(1, s.assignedPartitionCount.Load()))
}

func (s *workingSet) exceedsMemoryLimit() bool {
	return s.rollupBytes+s.labels.SizeBytes()+s.blocks.sizeBytes() > s.getMemoryLimit() || s.labels.IsFull()
}

// flush writes the dirty rollups with position as their write timestamp, and then evicts rollups if memory is short.
func (s *workingSet) flush(ctx context.Context, position int64) error {
	// The rows of one series must be in the same write. Its latest rollup is dirty whenever a past day is.
	dirtyPastDays := map[store.SeriesKey][]*cachedRollup{}
	for _, r := range s.pastDays {
		if r.isDirty {
			dirtyPastDays[r.key] = append(dirtyPastDays[r.key], r)
		}
	}
	// The rows of one block are then adjacent, so they are stored with one request.
	slices.SortFunc(s.dirty, func(a, b *cachedRollup) int { return cmp.Compare(a.key.LinkID, b.key.LinkID) })
	var rollups []*cachedRollup
	writeBytes, maxWriteBytes := 0, s.getMemoryLimit()/writeBytesDivisor
	for _, latest := range s.dirty {
		if latest.isPastDay {
			continue
		}
		if writeBytes > maxWriteBytes {
			if err := s.writeRollups(ctx, position, rollups); err != nil {
				return err
			}
			rollups, writeBytes = rollups[:0], 0
		}
		previousCount := len(rollups)
		rollups = append(append(rollups, latest), dirtyPastDays[latest.key]...)
		for _, r := range rollups[previousCount:] {
			writeBytes += putOverheadBytes + r.accountedBytes
		}
	}
	if err := s.writeRollups(ctx, position, rollups); err != nil {
		return err
	}
	s.releaseMemory()
	for _, r := range s.dirty {
		r.isDirty = false
	}
	clear(s.dirty)
	s.dirty = s.dirty[:0]
	return nil
}

func (s *workingSet) writeRollups(ctx context.Context, position int64, rollups []*cachedRollup) error {
	retentionDays := clock.Day(min(s.config.RetentionDays, maxRetentionDays))
	puts := make([]store.RollupPut, len(rollups))
	var buffer []byte
	for i, r := range rollups {
		r.Position = position
		hiddenFrom := r.Day + 1 + retentionDays
		stored := r.ToRollup(s.labels, hiddenFrom)
		valueBytes := stored.SizeVT()
		if len(buffer) < valueBytes {
			buffer = make([]byte, max(valueBytes, valueBufferBytes))
		}
		value := buffer[:valueBytes:valueBytes]
		buffer = buffer[valueBytes:]
		if _, err := stored.MarshalToSizedBufferVT(value); err != nil {
			return err
		}
		puts[i] = store.RollupPut{RollupKey: r.getStoreKey(), Value: value, ExpiresAt: r.getExpiry(hiddenFrom)}
		if r.needsPurgeEntry {
			puts[i].PurgeDay, r.needsPurgeEntry = r.QueuedPurgeDay, false
		}
	}
	return s.store.PutRollups(ctx, s.partitionNumber, position, puts)
}

// releaseMemory runs when every rollup is stored, but isDirty still marks those that were clicked since the previous flush.
func (s *workingSet) releaseMemory() {
	for _, r := range s.pastDays {
		s.rollupBytes -= r.accountedBytes
	}
	clear(s.pastDays)
	if s.blocks.sizeBytes() > s.getMemoryLimit()/blockIndexBytesDivisor {
		s.blocks, s.clickedElsewhere = blockIndex{}, blockIndex{}
	}
	if s.labels.SizeBytes() > s.getMemoryLimit()/3 || s.labels.IsFull() {
		// A LabelTable cannot remove single labels, and replacing it invalidates the IDs in every rollup.
		s.labels, s.rollupBytes = rollup.NewLabelTable(), 0
		clear(s.latest)
	} else if s.exceedsMemoryLimit() {
		s.evictRollups(func(r *cachedRollup) bool { return !r.isDirty })
		s.evictRollups(func(*cachedRollup) bool { return true })
	}
}

// evictRollups evicts latest rollups for which canEvict is true, until two thirds of the memory limit are in use.
func (s *workingSet) evictRollups(canEvict func(*cachedRollup) bool) {
	targetBytes := s.getMemoryLimit()*2/3 - s.labels.SizeBytes() - s.blocks.sizeBytes()
	for label, r := range s.latest {
		if s.rollupBytes <= targetBytes {
			return
		}
		if r != nil && canEvict(r) {
			s.rollupBytes -= r.accountedBytes
			s.latest[label] = nil
		}
	}
}
