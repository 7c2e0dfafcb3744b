package main

import (
	"strings"
	"testing"

	"github.com/KimMachineGun/automemlimit/memlimit"

	"github.com/shortfleet/shortfleet/pkg/platform/clock"
	"github.com/shortfleet/shortfleet/pkg/storage/changefeed"
	"github.com/shortfleet/shortfleet/pkg/storage/metadata"
	"github.com/shortfleet/shortfleet/pkg/storage/store"
)

func TestDefaultMemoryLimitFollowsTheCgroupOrElseTheMachine(t *testing.T) {
	const mib = 1 << 20
	noLimit := func() (uint64, error) { return 0, memlimit.ErrNoLimit }
	for name, c := range map[string]struct {
		cgroup      memlimit.Provider
		expectedMiB int64
	}{
		"no cgroup limit":          {noLimit, 2000},
		"container":                {memlimit.Limit(1000 * mib), 900},
		"limit above the machine":  {memlimit.Limit(1 << 62), 2000},
		"limit below the smallest": {memlimit.Limit(10 * mib), minMemoryMiB},
	} {
		if actual, err := detectMemoryLimit(c.cgroup, memlimit.Limit(8000*mib)); actual != c.expectedMiB*mib || err != nil {
			t.Errorf("%s: the limit is %d MiB, error %v; expected %d MiB", name, actual/mib, err, c.expectedMiB)
		}
	}
}

func TestEveryRoleLeavesMemoryToTheGarbageCollector(t *testing.T) {
	for _, s := range []memoryShares{getServeMemoryShares(), getRedirectorMemoryShares(), getWriterMemoryShares(), getAggregatorMemoryShares()} {
		if total := s.tables + s.linkCache + s.clickBuffer + s.rollups + s.requests + s.connections + s.driverBuffers; total > 70 {
			t.Errorf("the shares %+v sum to %d%%; expected at most 70%%", s, total)
		}
	}
}

func TestSizeFlagOverridesItsShare(t *testing.T) {
	plan := &memoryPlan{baseBytes: 1000 << 20}
	sizes := [3]int64{plan.allocateShare(10, 0) >> 20, plan.allocateShare(10, 7) >> 20, plan.allocateShare(10, 150) >> 20}
	if expected := [3]int64{100, 7, 150}; sizes != expected || plan.excessBytes != 50<<20 {
		t.Errorf("the sizes are %v MiB with an excess of %d MiB; expected %v and 50", sizes, plan.excessBytes>>20, expected)
	}
}

func TestMemoryLimitBelowTheMinimumIsRejected(t *testing.T) {
	if _, err := newMemoryPlan(64, getServeMemoryShares()); err == nil || !strings.Contains(err.Error(), "--memory is 64") {
		t.Errorf("the error is %v; expected one that names --memory", err)
	}
}

func TestMetadataCapacityFollowsTheMemoryLimit(t *testing.T) {
	for limitMiB, expectedBytes := range map[uint32]int{minMemoryMiB: 512 << 10, 400: 2 << 20, 1024: 7 << 20} {
		plan, err := newMemoryPlan(limitMiB, getServeMemoryShares())
		if err != nil {
			t.Fatal(err)
		}
		c := &sharedComponents{process: &process{memory: plan, clock: clock.NewSystem()}, listeners: new(changefeed.Listeners), store: new(store.Store)}
		c.addMetadataReplica(true)
		reserveTarget := func(byteCount int) error {
			record := &store.MetadataRecord{Override: &store.Override{Workspace: "w", Tag: "t", Target: strings.Repeat("x", byteCount)}}
			_, err := c.metadata.ReserveCapacity(metadata.OverrideKey("w", "t"), nil, record)
			return err
		}
		if largeErr, err := reserveTarget(2*expectedBytes), reserveTarget(expectedBytes); largeErr == nil || err != nil {
			t.Errorf("--memory %d: reserving %d bytes returned %v, and twice that %v; expected only the second to fail", limitMiB, expectedBytes, err, largeErr)
		}
	}
}
