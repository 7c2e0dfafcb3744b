package useragent

import (
	"runtime"
	"strconv"
	"strings"
	"testing"
	"unsafe"
)

func readLiveHeapBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestCacheSizeIsBounded(t *testing.T) {
	const maxCacheBytes = 5 << 18
	getRules()
	initialBytes, classifier, padding := readLiveHeapBytes(), New(), strings.Repeat("x", 2*maxHeaderBytes)
	for i := range 10 * cacheSlotCount {
		classifier.Classify(strconv.Itoa(i) + padding)
	}
	if cachedBytes := readLiveHeapBytes() - initialBytes; cachedBytes > maxCacheBytes {
		t.Errorf("the cache holds %d bytes, expected at most %d", cachedBytes, maxCacheBytes)
	}
	runtime.KeepAlive(classifier)
}

func TestCacheCopiesTheHeader(t *testing.T) {
	classifier := New()
	buffer := []byte("curl/8.14.1")
	classifier.Classify(unsafe.String(&buffer[0], len(buffer)))
	clear(buffer)
	for i := range classifier.cache {
		if entry := classifier.cache[i].Load(); entry != nil && entry.userAgent == "curl/8.14.1" {
			return
		}
	}
	t.Error("the cache entry is missing after the caller's buffer was overwritten")
}
