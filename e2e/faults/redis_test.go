//go:build faults

package faults

import (
	"strings"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// redisCluster has a direct connection to each Redis node.
type redisCluster struct {
	*scenario
	nodes   []*fleet.Process
	clients map[*fleet.Process]*redis.Client

	keyPrefix string
}

func (s *scenario) connectToRedis(shared *fleetHarness) redisCluster {
	keyPrefix, err := shared.ReadRedisKeyPrefix(s.Context())
	s.requireNoError(err)
	c := redisCluster{s, shared.Redis, map[*fleet.Process]*redis.Client{}, keyPrefix}
	for _, node := range shared.Redis {
		client, err := shared.NewRedisClient(node)
		s.requireNoError(err)
		s.Cleanup(func() { _ = client.Close() })
		c.clients[node] = client
	}
	return c
}

func (c redisCluster) hasReplicationInfo(node *fleet.Process, text string) bool {
	return strings.Contains(c.clients[node].Info(c.Context(), "replication").Val(), text)
}

// waitForMasters waits until the cluster has three masters, each with an online replica, and returns them.
func (c redisCluster) waitForMasters() (masters []*fleet.Process) {
	c.waitForCondition("the Redis cluster is healthy", func() bool {
		masters = nil
		for _, node := range c.nodes {
			if c.hasReplicationInfo(node, "role:master") && c.hasReplicationInfo(node, "state=online") && strings.Contains(c.clients[node].ClusterInfo(c.Context()).Val(), "cluster_state:ok") {
				masters = append(masters, node)
			}
		}
		return len(masters) == len(c.nodes)/2
	})
	return masters
}

// filterCachedCodes returns the codes that are cached on one of masters.
func (c redisCluster) filterCachedCodes(codes []string, masters ...*fleet.Process) (cachedCodes []string) {
	for _, node := range masters {
		for _, code := range codes {
			if c.clients[node].Exists(c.Context(), c.keyPrefix+code).Val() == 1 {
				cachedCodes = append(cachedCodes, code)
			}
		}
	}
	return cachedCodes
}

// createCachedLinks creates links until count of them are cached on masters, and returns those. No edge has read them.
// It loops because a writer may drop a write to Redis.
func (c redisCluster) createCachedLinks(count int, masters ...*fleet.Process) (cachedCodes []string) {
	var createdCodes []string
	c.waitForCondition("Redis contains the new links", func() bool {
		createdCodes = append(createdCodes, c.createLinks(count)...)
		cachedCodes = c.filterCachedCodes(createdCodes, masters...)
		return len(cachedCodes) >= count
	})
	return cachedCodes[:count]
}

// waitForFailover waits until the replica of failedMaster is promoted.
func (c redisCluster) waitForFailover(failedMaster *fleet.Process) {
	c.waitForCondition("a replica is promoted", func() bool {
		masterCount := 0
		for _, node := range c.nodes {
			if node != failedMaster && c.hasReplicationInfo(node, "role:master") {
				masterCount++
			}
		}
		return masterCount == len(c.nodes)/2
	})
}

func runRedisFaults(s *scenario) {
	const failedReadsMetric = `shortfleet_redis_gets_total{result="failed"}`
	shared := s.useFleet()
	s.restoreOnCleanup(shared.Redis...)
	s.startForTest(shared.coldEdge)
	c, stop := s.connectToRedis(shared), s.startMixedTraffic()

	suspended := pickRandom(s.random, c.waitForMasters())
	codes := c.createCachedLinks(10, suspended)
	interval := s.injectFault("suspend "+suspended.Name, func() {
		s.requireNoError(suspended.Suspend())
		// This edge has no other traffic, so its metric counts how many of these requests waited for the node.
		s.requestRedirects(listURLs(shared.coldEdge), codes)
		if timeoutCount := s.readMetric(shared.coldEdge, failedReadsMetric); timeoutCount > 1 {
			s.Errorf("%d consecutive requests waited for the suspended node, expected at most one", timeoutCount)
		}
		c.waitForFailover(suspended)
		s.ensureRunning(suspended)
	})
	median, maxLatency := s.measureLatency(interval)
	s.Logf("with a master suspended: median=%v max=%v", median, maxLatency)

	killed := pickRandom(s.random, c.waitForMasters())
	s.injectFault("kill "+killed.Name, func() {
		s.killProcesses(killed)
		c.waitForFailover(killed)
		s.ensureRunning(killed)
	})

	// Every edge has the first half of codes in its local cache. The second half is cached only in Redis.
	codes = c.createCachedLinks(12, c.waitForMasters()...)
	s.requestRedirects(s.edges, codes[:6])
	for _, node := range shared.Redis {
		s.requireNoError(c.clients[node].Save(s.Context()).Err())
	}
	s.injectFault("all of Redis down", func() {
		s.killProcesses(shared.Redis...)
		for _, code := range codes[1:] {
			s.editLink(s.writers, code)
		}
		s.updateOrDeleteLink(s.writers, codes[0], "")
		s.sleepWithJitter(time.Second)
		s.requestRedirects(s.edges, codes[:3])
	})
	s.injectFault("Redis restarted with stale data", func() {
		s.killProcesses(shared.coldEdge)
		s.ensureRunning(shared.Redis...)
		if staleCodes := c.filterCachedCodes(codes, c.waitForMasters()...); len(staleCodes) < len(codes) {
			s.Fatalf("Redis restarted with %d of %d stale entries", len(staleCodes), len(codes))
		}
		// An edge that starts now learns of the edits only by reading earlier events from the change feed.
		s.ensureRunning(shared.coldEdge)
		s.requestRedirects(listURLs(shared.coldEdge), codes[9:])
		s.requestRedirects(s.edges, codes)
	})
	stop()
	s.auditLinks()
	s.auditEvents()
}
