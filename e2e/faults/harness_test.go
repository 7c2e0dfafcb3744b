//go:build faults

package faults

import (
	"context"
	"path/filepath"
	"slices"
	"strconv"
	"sync"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

const partitionCount = 4

// fleetHarness is the fleet that all scenarios and seeds share. Each scenario restores the processes that it disrupts.
type fleetHarness struct {
	*fleet.Fleet
	// These processes run only after a scenario calls startForTest, so that it has exclusive use of them and their metrics.
	targetWriters                              []*fleet.Process
	coldEdge, highTrafficEdge, smallBufferEdge *fleet.Process
	thirdAggregator                            *fleet.Process
}

var (
	startedHarness   *fleetHarness
	getSharedHarness = sync.OnceValues(startHarness)
)

func startHarness() (*fleetHarness, error) {
	binary, err := buildProductOnce()
	if err != nil {
		return nil, err
	}
	options := fleet.DefaultOptions()
	options.Binary = binary
	options.Cassandra, options.RedisReplicas, options.Dir = 3, 1, filepath.Join(outputDirectory, "fleet")
	options.Env = []string{"SHORTFLEET_KAFKA_PARTITIONS=" + strconv.Itoa(partitionCount)}
	options.Flags = map[fleet.Role][]string{fleet.Redirector: {"--drain=1s"}, fleet.Writer: {"--drain=1s"}}
	f, err := fleet.Start(context.Background(), options)
	if err != nil {
		return nil, err
	}
	shared := &fleetHarness{Fleet: f}
	startedHarness = shared
	addRole := func(role fleet.Role, flags ...string) (p *fleet.Process) {
		if err == nil {
			p, err = f.AddRole(role, flags...)
		}
		return p
	}
	shared.targetWriters = []*fleet.Process{addRole(fleet.Writer), addRole(fleet.Writer)}
	shared.coldEdge, shared.highTrafficEdge, shared.smallBufferEdge = addRole(fleet.Redirector),
		addRole(fleet.Redirector), addRole(fleet.Redirector, "--click-buffer=1")
	shared.thirdAggregator = addRole(fleet.Aggregator)
	return shared, err
}

func closeHarness() {
	if startedHarness != nil {
		_ = startedHarness.Close()
	}
}

func (shared *fleetHarness) listRoleProcesses() []*fleet.Process {
	return slices.DeleteFunc(shared.Processes(), func(p *fleet.Process) bool { return p.OpsURL == "" })
}

func listURLs(processes ...*fleet.Process) (urls []string) {
	for _, p := range processes {
		urls = append(urls, p.URL)
	}
	return urls
}

// readMetric returns the value of one series of p. The series argument includes the labels.
func (s *scenario) readMetric(p *fleet.Process, series string) int {
	s.Helper()
	value, err := p.ReadMetric(context.Background(), series+" ")
	s.requireNoError(err)
	return int(value)
}
