// Package bench measures shortfleet and reference servers in the same run. It needs Linux and two cores:
// one for the server under test, and one for the load generator.
package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// Options holds the flags of a run.
type Options struct {
	Only              []string      `arg:"" optional:"" help:"Benchmarks to run: names, patterns such as 'fleet-*', or targets for serve-* and fleet-*. By default, all."`
	List              bool          `help:"Print the names of the benchmarks, and run none."`
	Binary            string        `default:"bin/shortfleet" help:"The program to measure."`
	Baseline          string        `type:"existingfile" placeholder:"FILE" help:"Another build, such as the last release, that serve-* and fleet-* compare with."`
	Attach            string        `placeholder:"DIR" help:"Run fleet-* on the back ends that make fleet-up started in DIR, such as .fleet."`
	Rounds            int           `default:"3" help:"Number of alternating rounds. The median is reported."`
	Round             time.Duration `default:"3s" help:"Duration of a round that is not defined by a link count."`
	Scale             float64       `default:"1" help:"Multiplier of the link counts of serve-* and fleet-*."`
	WarmUp            int           `default:"40000" placeholder:"LINKS" help:"Size of each build's unmeasured campaign, which warms the JVMs before fleet-*. 0 for none."`
	SingleRequestTime time.Duration `default:"5s" help:"How long the baseline sends single requests in *-bulk. The rest of its time is projected. 0 sends them all."`
	Soak              time.Duration `default:"10m" help:"Duration of the soak benchmark, which loads a whole fleet at a fixed request rate."`
	Chart             string        `placeholder:"FILE" help:"Write an SVG chart of the measurements that have a target."`
	Pprof             string        `placeholder:"DIR" help:"Save CPU profiles of the measured processes, which slows them slightly."`
}

// runner holds the state of one run. An incorrect response or a lost click panics with a benchmarkFailure, which ends that benchmark.
type runner struct {
	Options
	ctx           context.Context //nolint:containedctx // A runner exists only during one call to Run.
	tempDirectory string
	measurements  []measurement
	// builds has the current build, and then the baseline if there is one.
	builds []build
	// backEnds is nil until a benchmark needs it.
	backEnds      *backEnds
	benchmarkName string
	// hasFailed tells the cleanups whether the current benchmark has failed.
	hasFailed    bool
	profileCount atomic.Int64
	// cleanups run when the current benchmark ends, and finalCleanups when the run ends.
	cleanups      []func()
	finalCleanups []func() error
}

type benchmarkFailure struct{ error }

func panicOnError(err error) {
	if err != nil {
		panic(benchmarkFailure{err})
	}
}

func must[T any](value T, err error) T {
	panicOnError(err)
	return value
}

func abortf(format string, args ...any) { panicOnError(fmt.Errorf(format, args...)) }

func (r *runner) logf(format string, args ...any) {
	panicOnError(r.ctx.Err())
	fmt.Fprintf(os.Stderr, time.Now().Format(time.TimeOnly)+" "+format+"\n", args...)
}

// Validate rejects the flag values with which no measurement is possible.
func (o Options) Validate() error {
	switch {
	case o.Rounds < 1:
		return fmt.Errorf("--rounds is %d; the minimum is 1", o.Rounds)
	case o.Round < time.Second:
		return fmt.Errorf("--round is %v; the minimum is 1s", o.Round)
	case o.Scale <= 0:
		return fmt.Errorf("--scale is %v; it must be positive", o.Scale)
	case o.SingleRequestTime != 0 && o.SingleRequestTime < time.Second:
		return fmt.Errorf("--single-request-time is %v; it must be 0 or at least 1s", o.SingleRequestTime)
	}
	return nil
}

type benchmark struct {
	name string
	run  func()
}

// listBenchmarks returns fleet-* last, because their back ends run until the end, and would take CPU time from the others.
func (r *runner) listBenchmarks() []benchmark {
	return []benchmark{
		{"redirects", r.benchmarkRedirects},
		{"guards", r.benchmarkGuards},
		{"creates", r.benchmarkCreates},
		{"scale", r.benchmarkScale},
		{"files", r.benchmarkFiles},
		{"clicks", r.benchmarkClicks},
		{"fleet", r.benchmarkFleet},
		{"soak", r.benchmarkSoak},
		{"serve-uniform", r.benchmarkUniformReads},
		{"serve-batches", r.benchmarkServeBatches},
		{"serve-export", r.benchmarkExport},
		{"serve-report", r.benchmarkCampaignReport},
		{"serve-bulk", func() { r.benchmarkBulkChanges(r.startServeDeployments(false)) }},
		{"serve-redirects", func() { r.benchmarkHotRedirects(r.startServeDeployments(true), r.scaleLinkCount(popularLinkCount)) }},
		{"serve-events", r.benchmarkEventReads},
		{"serve-events-overhead", r.benchmarkEventOverhead},
		{"serve-creates", func() { r.benchmarkSingleCreates(r.startServeDeployments(true)) }},
		{"serve-updates", func() { r.benchmarkSingleUpdates(r.startServeDeployments(true)) }},
		{"serve-webhook", r.benchmarkWebhookDelivery},
		{"fleet-campaign", r.benchmarkFleetCampaign},
		{"fleet-batches", r.benchmarkFleetBatches},
		{"fleet-aggregator", r.benchmarkFleetAggregator},
		{"fleet-redirects", func() { r.benchmarkHotRedirects(r.startFleetDeployments(), r.scaleLinkCount(20_000)) }},
		{"fleet-creates", func() { r.benchmarkSingleCreates(r.startFleetDeployments()) }},
		{"fleet-first-click", r.benchmarkFirstClick},
		{"fleet-updates", func() { r.benchmarkSingleUpdates(r.startFleetDeployments()) }},
		{"fleet-bulk", func() { r.benchmarkBulkChanges(r.startFleetDeployments()) }},
	}
}

// selectBenchmarks returns the benchmarks that match one of patterns, or all if there is none.
func selectBenchmarks(benchmarks []benchmark, patterns []string) ([]benchmark, error) {
	matchesName := func(pattern, name string) bool {
		if pattern == "targets" {
			return strings.HasPrefix(name, "serve-") || strings.HasPrefix(name, "fleet-")
		}
		// A malformed pattern matches nothing.
		isMatch, _ := path.Match(pattern, name)
		return isMatch
	}
	for _, pattern := range patterns {
		if !slices.ContainsFunc(benchmarks, func(b benchmark) bool { return matchesName(pattern, b.name) }) {
			return nil, fmt.Errorf("no benchmark matches %q; --list prints their names", pattern)
		}
	}
	return slices.DeleteFunc(benchmarks, func(b benchmark) bool {
		return len(patterns) > 0 && !slices.ContainsFunc(patterns, func(pattern string) bool { return matchesName(pattern, b.name) })
	}), nil
}

// Run runs the benchmarks and prints their measurements. A missed target is reported in the table, and is not an error.
func (o Options) Run(ctx context.Context) error {
	r := &runner{Options: o, ctx: ctx}
	benchmarks, err := selectBenchmarks(r.listBenchmarks(), o.Only)
	if err != nil {
		return err
	}
	if o.List {
		for _, b := range benchmarks {
			fmt.Println(b.name)
		}
		return nil
	}
	if err := r.prepareRun(); err != nil {
		return err
	}
	for _, b := range benchmarks {
		if ctx.Err() == nil {
			err = errors.Join(err, r.runBenchmark(b.name, b.run))
		}
	}
	err = errors.Join(err, r.printReport())
	for _, cleanup := range slices.Backward(r.finalCleanups) {
		err = errors.Join(err, cleanup())
	}
	return err
}

// prepareRun finds the programs, and creates the directories.
func (r *runner) prepareRun() (err error) {
	for _, program := range []string{"wrk", "redis-server", "taskset"} {
		if _, err := exec.LookPath(program); err != nil {
			return fmt.Errorf("%s is missing: apt-get install wrk nginx-light redis-server util-linux", program)
		}
	}
	if r.Binary, err = filepath.Abs(r.Binary); err != nil {
		return err
	}
	r.builds = []build{{"current", r.Binary}}
	if r.Baseline != "" {
		r.builds = append(r.builds, build{"baseline", r.Baseline})
	}
	if r.Pprof != "" {
		if err := os.MkdirAll(r.Pprof, 0o750); err != nil {
			return err
		}
	}
	if r.tempDirectory, err = os.MkdirTemp("", "shortfleet-bench-"); err != nil {
		return err
	}
	r.finalCleanups = append(r.finalCleanups, func() error { return os.RemoveAll(r.tempDirectory) })
	return nil
}

// scaleLinkCount returns linkCount times --scale, as a whole number of batches.
func (r *runner) scaleLinkCount(linkCount int) int {
	return max(1, int(math.Round(float64(linkCount)*r.Scale/batchSize))) * batchSize
}

// runBenchmark calls benchmark and then its cleanups, and returns a benchmarkFailure as an error.
func (r *runner) runBenchmark(name string, benchmark func()) (err error) {
	defer func() {
		cause := recover()
		r.hasFailed = cause != nil
		for _, cleanup := range slices.Backward(r.cleanups) {
			cleanup()
		}
		r.cleanups = nil
		if r.hasFailed {
			failure, ok := cause.(benchmarkFailure)
			if !ok {
				panic(cause)
			}
			err = fmt.Errorf("%s: %w", name, failure.error)
			fmt.Fprintln(os.Stderr, err)
		}
	}()
	r.benchmarkName = name
	r.logf("== %s", name)
	setCPUAffinity(os.Getpid(), loadCore)
	benchmark()
	return nil
}

// startProcesses starts the back ends and roles in options, on both cores.
func (r *runner) startProcesses(options fleet.Options) *fleet.Fleet {
	setCPUAffinity(os.Getpid(), bothCores)
	defer setCPUAffinity(os.Getpid(), loadCore)
	options.Binary, options.Benchmark = cmp.Or(options.Binary, r.Binary), true
	f := must(fleet.Start(r.ctx, options))
	r.cleanups = append(r.cleanups, func() { _ = f.Close() })
	return f
}

// restartOnServerCore restarts p with only serverCore available, so that its Go runtime sizes itself for one core.
func (r *runner) restartOnServerCore(p *fleet.Process, flags ...string) {
	p.Args = slices.Concat([]string{"taskset", "-c", serverCore}, p.Args, flags)
	r.restartProcess(p)
}

func (r *runner) restartProcess(p *fleet.Process) {
	panicOnError(p.Restart(r.ctx))
	httpClient.CloseIdleConnections()
}

// startServe starts serve with an empty store on serverCore.
func (r *runner) startServe(flags ...string) apiServer {
	return r.startServeDeployment(r.builds[0], true, flags...).api
}

// measureAlternately calls each of measureFuncs once per round, and returns its medians and its total request count.
func (r *runner) measureAlternately(measureFuncs ...func() loadResult) []loadResult {
	rounds := make([][]loadResult, len(measureFuncs))
	for range r.Rounds {
		for i, measure := range measureFuncs {
			rounds[i] = append(rounds[i], measure())
		}
	}
	medians := make([]loadResult, len(measureFuncs))
	for i, results := range rounds {
		var rates, cpuMicros []float64
		var figures []map[figure]float64
		var cpuMicrosByKind []map[string]float64
		for _, result := range results {
			figures, cpuMicrosByKind = append(figures, result.figures), append(cpuMicrosByKind, result.cpuMicrosByKind)
			rates, cpuMicros = append(rates, result.rate), append(cpuMicros, result.cpuMicros)
			medians[i].requestCount += result.requestCount
		}
		if rates[0] > 0 {
			r.logf("  rounds: %.0f per second, %.1f µs of CPU each", rates, cpuMicros)
		}
		medians[i].figures, medians[i].cpuMicrosByKind = computeMediansByKey(figures), computeMediansByKey(cpuMicrosByKind)
		medians[i].rate, medians[i].cpuMicros = computeMedian(rates), computeMedian(cpuMicros)
	}
	return medians
}

func computeMedian(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(len(sorted)-1)/2] + sorted[len(sorted)/2]) / 2
}

func computeMediansByKey[Key comparable](rounds []map[Key]float64) map[Key]float64 {
	medians := map[Key]float64{}
	for key := range rounds[0] {
		var values []float64
		for _, round := range rounds {
			values = append(values, round[key])
		}
		medians[key] = computeMedian(values)
	}
	return medians
}
