package main

import (
	"fmt"
	"log/slog"
	"os"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

const (
	minMemoryMiB = 128
	// The default limit, in percent. A container is the process's own, but a machine runs other programs too.
	cgroupLimitPercent   = 90
	machineMemoryPercent = 25
	// executableBytes is the resident part of the executable, which Go's memory limit does not count.
	executableBytes = 40 << 20
	// runtimeLimitPercent leaves a margin, because Go's memory limit is a soft one.
	runtimeLimitPercent = 92
	// metadataPercent of Go's memory limit is for the overrides, domains and keys that a writer accepts.
	metadataPercent = 20
	// webhookPercent of it is for the batches that a writer reads and sends to webhooks.
	webhookPercent = 3
	// gcPercent lets the heap grow further than Go's default of 100 between collections, since the limit bounds it anyway.
	gcPercent = 300
)

// memoryShares has the percentage of Go's memory limit that each cache and buffer of a role gets.
// They sum to at most 70, which leaves the rest to the metadata and the garbage collector.
type memoryShares struct {
	tables, linkCache, clickBuffer, rollups, requests, connections int64
	// driverBuffers is for the Redis write queue, or for the Kafka fetches of an aggregator.
	driverBuffers int64
}

func getServeMemoryShares() memoryShares {
	return memoryShares{tables: 22, linkCache: 10, clickBuffer: 5, rollups: 8, requests: 15, connections: 10}
}

func getRedirectorMemoryShares() memoryShares {
	return memoryShares{linkCache: 33, clickBuffer: 15, connections: 20, driverBuffers: 2}
}

func getWriterMemoryShares() memoryShares {
	return memoryShares{requests: 45, connections: 20, driverBuffers: 5}
}

func getAggregatorMemoryShares() memoryShares { return memoryShares{rollups: 45, driverBuffers: 15} }

// memoryPlan divides a process's memory limit between its caches and buffers.
type memoryPlan struct {
	shares memoryShares
	// baseBytes is what the shares are percentages of.
	baseBytes int64
	// excessBytes is how far the individual size flags exceed their shares.
	excessBytes int64
}

// newMemoryPlan returns the plan for a limit of limitMiB, or for the default limit if that is 0.
func newMemoryPlan(limitMiB uint32, shares memoryShares) (*memoryPlan, error) {
	limitBytes := int64(limitMiB) << 20
	if limitMiB == 0 {
		var err error
		if limitBytes, err = detectMemoryLimit(memlimit.FromCgroup, memlimit.FromSystem); err != nil {
			return nil, fmt.Errorf("cannot read the size of the machine's memory, so --memory is needed: %w", err)
		}
	} else if limitMiB < minMemoryMiB {
		return nil, fmt.Errorf("--memory is %d; the minimum is %d", limitMiB, minMemoryMiB)
	}
	// A negative argument only reads the limit, which GOMEMLIMIT may have set.
	baseBytes := min((limitBytes-executableBytes)*runtimeLimitPercent/100, debug.SetMemoryLimit(-1))
	return &memoryPlan{shares: shares, baseBytes: baseBytes}, nil
}

func detectMemoryLimit(getCgroupLimit, getMachineMemory memlimit.Provider) (int64, error) {
	machineBytes, err := getMachineMemory()
	limitBytes := machineBytes * machineMemoryPercent / 100
	if cgroupBytes, cgroupErr := getCgroupLimit(); cgroupErr == nil && cgroupBytes < machineBytes {
		limitBytes = cgroupBytes * cgroupLimitPercent / 100
	}
	return max(int64(limitBytes), minMemoryMiB<<20), err
}

// allocateShare returns the size in bytes of a cache or buffer: overrideMiB, from its own flag, or else sharePercent of the limit.
func (m *memoryPlan) allocateShare(sharePercent int64, overrideMiB uint32) int64 {
	shareBytes := max(m.baseBytes*sharePercent/100, 1<<20)
	if overrideMiB == 0 {
		return shareBytes
	}
	m.excessBytes += max(0, int64(overrideMiB)<<20-shareBytes)
	return int64(overrideMiB) << 20
}

// setRuntimeLimit sets Go's memory limit, unless GOMEMLIMIT has set a lower one. A size flag that exceeds
// its share raises the limit, because a limit below the live heap would keep the garbage collector running.
func (m *memoryPlan) setRuntimeLimit(logger *slog.Logger) {
	limitBytes := m.baseBytes + m.excessBytes*2
	if m.excessBytes > 0 {
		logger.Warn("the size flags exceed their shares of --memory, so the process can exceed it", "excess_mib", m.excessBytes>>20)
	}
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	debug.SetMemoryLimit(min(limitBytes, debug.SetMemoryLimit(-1)))
}
