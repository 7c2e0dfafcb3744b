//go:build faults

package faults

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// outputDirectory contains the fleet's logs, and the history of each failed scenario.
var outputDirectory string

func TestMain(m *testing.M) {
	if encodedConfig := os.Getenv(noiseConfigVariable); encodedConfig != "" {
		runNoiseProcess(encodedConfig)
		return
	}
	var err error
	if outputDirectory, err = os.MkdirTemp("", "shortfleet-faults-"); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	status := m.Run()
	closeHarness()
	if status == 0 {
		_ = os.RemoveAll(outputDirectory)
	} else {
		fmt.Println("histories and logs are kept in", outputDirectory)
	}
	os.Exit(status)
}

func parseSeeds(t *testing.T) (seeds []uint64) {
	for text := range strings.SplitSeq(cmp.Or(os.Getenv("SEEDS"), "1"), ",") {
		seed, err := strconv.ParseUint(text, 10, 64)
		if err != nil {
			t.Fatalf("SEEDS must be comma-separated unsigned integers: %v", err)
		}
		seeds = append(seeds, seed)
	}
	return seeds
}

func runInParallel(steps ...func()) {
	var group sync.WaitGroup
	for _, step := range steps {
		group.Go(step)
	}
	group.Wait()
}

// TestPromises runs scenarios concurrently only if the faults of one cannot cause or mask a failure in another.
func TestPromises(t *testing.T) {
	for _, seed := range parseSeeds(t) {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			runScenario := func(name string, script func(*scenario)) {
				t.Run(name, func(t *testing.T) { script(newScenario(t, seed)) })
			}
			runInParallel(
				func() { runScenario("kafka", runKafkaOutage) },
				func() {
					runInParallel(
						// A writer cannot start without etcd.
						func() { runScenario("writers", runWriterFaults); runScenario("etcd", runEtcdFaults) },
						func() { runScenario("redis", runRedisFaults) },
					)
					runScenario("cassandra", runCassandraFaults)
				},
			)
			runInParallel(
				func() { runScenario("rolling", runRollingRestart) },
				func() { runScenario("serve-killed", runServeKills); runScenario("serve-full", runServeDiskFull) },
				func() { runScenario("serve-unsynced", runServePowerLoss) },
			)
			runInParallel(func() { runScenario("aggregators", runAggregatorFaults) }, func() { runScenario("overload", runOverload) })
			runScenario("events-rebalance", runEventRebalance)
			runInParallel(func() { runScenario("rotation-fleet", runFleetRotation) }, func() { runScenario("rotation-serve", runServeRotation) })
			runInParallel(
				func() { runScenario("webhook-sender", runWebhookSenderFaults) },
				func() { runScenario("webhook-receivers", runWebhookReceiverFaults) },
			)
			runScenario("upgrade", runUpgrade)
			runScenario("serve-memory", runServeMemoryLimit)
			// These compare latencies, so nothing else may run.
			runScenario("noisy-neighbor-serve", runServeNoisyNeighbor)
			runScenario("noisy-neighbor-fleet", runFleetNoisyNeighbor)
		})
	}
}
