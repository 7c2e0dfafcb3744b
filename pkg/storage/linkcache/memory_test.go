package linkcache

import (
	"context"
	"log/slog"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/pkg/link"
	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
)

// generatedStore has a link like template under every key.
type generatedStore struct {
	template *link.Link
	// paddingBytes is how much larger than the record its buffer is, as in a driver's response.
	paddingBytes int
}

func (s *generatedStore) GetRecord(_ context.Context, key string) ([]byte, bool, error) {
	s.template.Domain, s.template.Code = link.SplitKey(key)
	record, err := s.template.MarshalVT()
	return slices.Grow(record, s.paddingBytes)[:len(record):len(record)], false, err
}

// workload is a phase in which each of many similar links is visited once.
type workload struct {
	name, keyPrefix string
	store           generatedStore
}

func listWorkloads() []workload {
	newLink := func(targetBytes int, kind link.Kind, tags ...string) *link.Link {
		return &link.Link{Target: strings.Repeat("t", targetBytes), Workspace: "default", Kind: kind, Tags: tags, RequestToken: 1 << 60}
	}
	return []workload{
		{"small", "", generatedStore{template: newLink(20, link.Kind_KIND_MINTED)}},
		{"32-KiB", "", generatedStore{template: newLink(32<<10, link.Kind_KIND_MINTED)}},
		{"campaign", "", generatedStore{template: newLink(120, link.Kind_KIND_MINTED, "campaign")}},
		{"600-KiB", "", generatedStore{template: newLink(600<<10, link.Kind_KIND_MINTED)}},
		{"alias", "go.example/" + strings.Repeat("a", 50), generatedStore{template: newLink(120, link.Kind_KIND_ALIAS, slices.Repeat([]string{strings.Repeat("t", 60)}, 10)...)}},
		{"shared-buffer", "", generatedStore{template: newLink(120, link.Kind_KIND_MINTED), paddingBytes: 1000}},
	}
}

func readLiveHeapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// measureWorkloads runs the workloads on one cache, each until it has read fillCount times maxBytes, and reports the cache's live heap after each.
func measureWorkloads(t testing.TB, maxBytes, fillCount int64, reportHeap func(name string, linkCount int, heapBytes int64)) {
	t.Helper()
	workloads, linkStore, processClock := listWorkloads(), new(generatedStore), clock.NewSystem()
	initialBytes := readLiveHeapBytes()
	c := New(uint64(maxBytes), Dependencies{Store: linkStore, Remote: NoRemoteCache{}, ChangeFeed: changefeed.NoPeers{}, Clock: processClock, Logger: slog.New(slog.DiscardHandler)})
	for phase, w := range workloads {
		*linkStore = w.store
		// The cache admits few new keys once it is full, so the previous phase's entries are removed.
		c.entries.InvalidateAll()
		linkCount := 0
		for readBytes := int64(0); readBytes < fillCount*maxBytes; linkCount++ {
			key := w.keyPrefix + strconv.Itoa((phase+1)*10_000_000+linkCount)
			entry, _, err := c.Get(t.Context(), key, processClock.Now().Steady)
			if entry == nil {
				t.Fatalf("Get(%q) = nil, %v", key, err)
			}
			entry.decision.Store(new(metadata.Decision))
			readBytes += int64(estimateEntryBytes(key, entry))
		}
		if len(w.store.template.Target) < largeRecordBytes {
			c.entries.CleanUp()
		}
		reportHeap(w.name, linkCount, readLiveHeapBytes()-initialBytes)
	}
	runtime.KeepAlive(c)
	runtime.KeepAlive(workloads)
}

func TestLiveHeapStaysWithinTheConfiguredSize(t *testing.T) {
	const maxBytes = 12 << 20
	measureWorkloads(t, maxBytes, 2, func(name string, _ int, heapBytes int64) {
		if heapBytes > maxBytes || heapBytes < maxBytes*6/10 {
			t.Errorf("%s: the cache holds %d bytes, expected 60%% to 100%% of %d", name, heapBytes, maxBytes)
		}
	})
}

func BenchmarkLiveHeapOf60MiBCache(b *testing.B) {
	for b.Loop() {
		measureWorkloads(b, 60<<20, 8, func(name string, linkCount int, heapBytes int64) {
			b.Logf("%s: %.1f MiB after %d links", name, float64(heapBytes)/(1<<20), linkCount)
		})
	}
}
