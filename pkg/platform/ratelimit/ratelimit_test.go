package ratelimit

import (
	"runtime"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
)

func TestBucketRefillsAtItsRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		limiter, rate := New[string](clock.NewSystem()), Rate{PerSecond: 2, Burst: 10}
		assertTakenCount := func(key string, expected int) {
			t.Helper()
			if actual := limiter.TakeTokens(key, rate, 100); actual != expected || !limiter.IsExhausted(key, rate) {
				t.Errorf("TakeTokens(%q) = %d, expected %d and an exhausted bucket", key, actual, expected)
			}
		}
		assertTakenCount("a", 10)
		assertTakenCount("b", 10)
		limiter.ReturnToken("a")
		assertTakenCount("a", 1)
		time.Sleep(2 * time.Second)
		assertTakenCount("a", 4)
		time.Sleep(time.Hour)
		assertTakenCount("a", 10)
	})
}

func TestManyKeysDoNotResetAnExhaustedBucket(t *testing.T) {
	limiter, rate := New[int](clock.NewSystem()), Rate{Burst: 10}
	limiter.TakeTokens(-1, rate, 10)
	for key := range 20 * setCount * bucketsPerSet {
		if actual := limiter.TakeTokens(key, rate, 9); actual != 9 {
			t.Fatalf("new key %d got %d tokens, expected 9", key, actual)
		}
	}
	if !limiter.IsExhausted(-1, rate) {
		t.Error("the exhausted bucket was evicted")
	}
}

func TestMemoryDoesNotDependOnTheKeys(t *testing.T) {
	readLiveHeapBytes := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	initialBytes, limiter := readLiveHeapBytes(), New[string](clock.NewSystem())
	for i := range 50_000 {
		limiter.TakeTokens(strconv.Itoa(i)+strings.Repeat("x", 200), Rate{Burst: 10}, 1)
	}
	if actual := readLiveHeapBytes() - initialBytes; actual > 600<<10 {
		t.Errorf("the limiter holds %d bytes, expected at most 600 KiB", actual)
	}
	runtime.KeepAlive(limiter)
}
