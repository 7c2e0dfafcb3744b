//go:build fleet

package drivers

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"strconv"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	goredis "github.com/redis/go-redis/v9"
	"golang.org/x/sync/errgroup"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/storage/linkcache/redis"
)

// redisTimeout is far above what a busy machine adds, so that waiting for a node is distinguishable from scheduling delay.
const redisTimeout = time.Second

func TestRedisCluster(t *testing.T) {
	t.Parallel()
	f := startFleet(t, fleet.Options{Redis: 3, RedisReplicas: 1})
	cache := openCache(t, f.RedisConfig(), newDiscardLogger())
	cache.waitUntilStored(t, "first")
	const keyCount = 30000

	t.Run("StoresABurstOfWrites", func(t *testing.T) {
		for i := range keyCount {
			cache.Set(strconv.Itoa(i), buildValue(strconv.Itoa(i)))
		}
		waitUntil(t, 20*time.Second, func() error {
			if stored := cache.readCounter(t, "shortfleet_redis_sets_total", "stored"); stored <= keyCount {
				return fmt.Errorf("%v writes are stored", stored)
			}
			return nil
		})
	})

	t.Run("ReadsSharePipelines", func(t *testing.T) {
		const readers = 200
		var group errgroup.Group
		for reader := range readers {
			group.Go(func() (err error) {
				for i := reader; i < keyCount && err == nil; i += readers {
					err = cache.verifyValue(strconv.Itoa(i))
				}
				return err
			})
		}
		requireNoError(t, group.Wait())
		if pipelines := cache.readCounter(t, "shortfleet_redis_read_pipelines_total", ""); pipelines > keyCount/4 {
			t.Fatalf("%d reads took %v round trips", keyCount, pipelines)
		}
	})

	t.Run("RoutesAnyKey", func(t *testing.T) {
		for _, key := range []string{"", "é🍕", "a{b}c", "{}x", "x{", "}{y}{z}", "a b\r\n"} {
			cache.waitUntilStored(t, key)
		}
		if value, err := cache.Get(t.Context(), "absent"); value != nil || err != nil {
			t.Fatalf("Get of an absent key = %q, %v; expected nil", value, err)
		}
	})

	t.Run("SuspendedNodeCostsOneTimeout", func(t *testing.T) {
		suspendedNodeKey, otherNodeKey := pickKeyOnNode(t, f, f.Redis[0]), pickKeyOnNode(t, f, f.Redis[1])
		// With its replica suspended too, no node can replace the master.
		for _, node := range []*fleet.Process{f.Redis[3], f.Redis[0]} {
			requireNoError(t, node.Suspend())
		}
		startTime := time.Now()
		var first errgroup.Group
		first.Go(func() error { return cache.verifyValue(suspendedNodeKey) })
		for time.Since(startTime) < redisTimeout/4 {
			requireNoError(t, cache.verifyValue(otherNodeKey))
		}
		if elapsed := time.Since(startTime); elapsed >= redisTimeout {
			t.Errorf("another node's key waited %v", elapsed)
		}
		requireErrorContains(t, first.Wait(), f.Redis[0].Address)
		// This spans several probes, none of which may be a visitor's read.
		for time.Since(startTime) < 4*redisTimeout {
			readStart := time.Now()
			requireErrorContains(t, cache.verifyValue(suspendedNodeKey), "unreachable")
			if elapsed := time.Since(readStart); elapsed >= redisTimeout {
				t.Fatalf("a later read waited %v", elapsed)
			}
			requireNoError(t, cache.verifyValue(otherNodeKey))
			time.Sleep(10 * time.Millisecond)
		}
		for _, node := range []*fleet.Process{f.Redis[0], f.Redis[3]} {
			requireNoError(t, node.Resume())
		}
		waitUntil(t, 30*time.Second, func() error { return cache.verifyValue(suspendedNodeKey) })
	})

	t.Run("FollowsAFailover", func(t *testing.T) {
		key := pickKeyOnNode(t, f, f.Redis[2])
		requireNoError(t, f.Redis[2].Kill())
		t.Log("followed in", waitUntil(t, time.Minute, func() error { return cache.verifyValue(key) }))
	})
}

func TestSingleRedisMayStartLate(t *testing.T) {
	t.Parallel()
	f := startFleet(t, fleet.Options{Redis: 1})
	requireNoError(t, f.Redis[0].Kill())
	var log logBuffer
	cache := openCache(t, f.RedisConfig(), log.newLogger())
	log.waitForText(t, "waiting for Redis")
	requireErrorContains(t, cache.verifyValue("key"), "unreachable")
	requireNoError(t, f.Redis[0].Start(t.Context()))
	cache.waitUntilStored(t, "key")
	if ttl := newRedisClient(t, f, f.Redis[0]).TTL(t.Context(), "sf:"+testStoreID+":key").Val(); ttl < 23*time.Hour || ttl > 24*time.Hour {
		t.Fatalf("TTL = %v, expected 23 to 24 hours", ttl)
	}

	// A suspended node accepts no write, so these exceed the queue's limit.
	requireNoError(t, f.Redis[0].Suspend())
	dropped := cache.readCounter(t, "shortfleet_redis_sets_total", "dropped")
	value := make([]byte, 1<<20)
	for range 100 {
		cache.Set("large", value)
	}
	if dropped = cache.readCounter(t, "shortfleet_redis_sets_total", "dropped") - dropped; dropped < 30 {
		t.Fatalf("only %v of 100 MiB were dropped", dropped)
	}
	requireNoError(t, f.Redis[0].Kill())
	requireNoError(t, f.Redis[0].Start(t.Context()))
	cache.waitUntilStored(t, "after a restart")
}

func TestRedisClusterWorksWithTheClusterCommandDenied(t *testing.T) {
	t.Parallel()
	f := startFleet(t, fleet.Options{Redis: 3, RedisReplicas: 1})
	for _, node := range f.Redis {
		requireNoError(t, newRedisClient(t, f, node).ACLSetUser(t.Context(), "default", "-cluster").Err())
	}
	cfg := f.RedisConfig()
	// The only seed node is a replica, so every master has to be discovered.
	cfg.Addresses = []string{f.Redis[3].Address}
	cache := openCache(t, cfg, newDiscardLogger())
	cache.waitUntilStored(t, "first")
	const keyCount = 2000
	for i := range keyCount {
		cache.Set(strconv.Itoa(i), buildValue(strconv.Itoa(i)))
	}
	for i := range keyCount {
		waitUntil(t, 15*time.Second, func() error { return cache.verifyValue(strconv.Itoa(i)) })
	}
	key := pickKeyOnNode(t, f, f.Redis[2])
	requireNoError(t, f.Redis[2].Kill())
	waitUntil(t, time.Minute, func() error {
		cache.Set(key, buildValue(key))
		return cache.verifyValue(key)
	})
}

func TestSingleRedisWorksWithTheClusterCommandRenamed(t *testing.T) {
	t.Parallel()
	f := startFleet(t, fleet.Options{Redis: 1, ExtraRedisConfig: `rename-command CLUSTER ""`})
	admin := newRedisClient(t, f, f.Redis[0])
	requireNoError(t, admin.ACLSetUser(t.Context(), "default", "-get").Err())
	var log logBuffer
	cache := openCache(t, f.RedisConfig(), log.newLogger())
	log.waitForText(t, `level=ERROR msg="waiting for Redis" error="`+f.Redis[0].Address+": GET: NOPERM")
	requireNoError(t, admin.ACLSetUser(t.Context(), "default", "+get", "resetkeys", "~sf:*").Err())
	cache.waitUntilStored(t, "key")
}

func TestRedisWriteQueueHasTheConfiguredSize(t *testing.T) {
	t.Parallel()
	cfg := startFleet(t, fleet.Options{Redis: 1}).RedisConfig()
	cfg.WriteQueueBytes = 1 << 20
	cache := openCache(t, cfg, newDiscardLogger())
	cache.waitUntilStored(t, "key")
	initialDropCount := cache.readCounter(t, "shortfleet_redis_sets_total", "dropped")
	cache.Set("large", make([]byte, cfg.WriteQueueBytes))
	if dropCount := cache.readCounter(t, "shortfleet_redis_sets_total", "dropped") - initialDropCount; dropCount != 1 {
		t.Fatalf("dropped writes = %v, expected 1", dropCount)
	}
}

type testCache struct {
	*redis.Cache

	metrics *prometheus.Registry
}

func openCache(t *testing.T, cfg redis.Config, log *slog.Logger) testCache {
	t.Helper()
	cfg.Timeout = redisTimeout
	metrics := prometheus.NewRegistry()
	cache, err := redis.New(cfg, testStoreID, log, metrics)
	requireNoError(t, err)
	runInBackground(t, cache.Run)
	return testCache{cache, metrics}
}

func buildValue(key string) []byte { return bytes.Repeat([]byte(key+"\x00"), 20) }

func (c testCache) verifyValue(key string) error {
	value, err := c.Get(context.Background(), key)
	if err == nil && !bytes.Equal(value, buildValue(key)) {
		return fmt.Errorf("key %q has the unexpected value %q", key, value)
	}
	return err
}

func (c testCache) waitUntilStored(t *testing.T, key string) {
	t.Helper()
	waitUntil(t, 15*time.Second, func() error {
		c.Set(key, buildValue(key))
		return c.verifyValue(key)
	})
}

func (c testCache) readCounter(t *testing.T, name, result string) float64 {
	t.Helper()
	families, err := c.metrics.Gather()
	requireNoError(t, err)
	for _, family := range families {
		for _, metric := range family.GetMetric() {
			if family.GetName() == name && (result == "" || metric.GetLabel()[0].GetValue() == result) {
				return metric.GetCounter().GetValue()
			}
		}
	}
	t.Fatalf("there is no metric %s %s", name, result)
	return 0
}

func newRedisClient(t *testing.T, f *fleet.Fleet, node *fleet.Process) *goredis.Client {
	t.Helper()
	client, err := f.NewRedisClient(node)
	requireNoError(t, err)
	t.Cleanup(func() { requireNoError(t, client.Close()) })
	return client
}

func pickKeyOnNode(t *testing.T, f *fleet.Fleet, node *fleet.Process) string {
	t.Helper()
	key, err := newRedisClient(t, f, node).RandomKey(t.Context()).Result()
	requireNoError(t, err)
	return key[len(f.RedisConfig().Prefix+testStoreID+":"):]
}
