package bench

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// build is a shortfleet binary. Its name is "current" for --binary, and "baseline" for --baseline.
type build struct{ name, binary string }

// deployment is one build that is running, either as serve or as the roles of a fleet.
type deployment struct {
	build
	// In serve, api and edge are the same process.
	api  apiServer
	edge *fleet.Process
	// These are nil in serve.
	aggregator *fleet.Process
	backEnds   *backEnds
	namespace  *namespace
}

// startServeDeployment starts serve with an empty store. It and the load generator have one core each if isPinned is set, and else share both.
func (r *runner) startServeDeployment(b build, isPinned bool, flags ...string) *deployment {
	f := r.startProcesses(fleet.Options{Binary: b.binary})
	if !isPinned {
		setCPUAffinity(os.Getpid(), bothCores)
	}
	p := must(f.StartServe(r.ctx, flags...))
	if isPinned {
		r.restartOnServerCore(p)
	}
	return &deployment{build: b, api: apiServer{p, f.Key}, edge: p}
}

func (r *runner) startServeDeployments(isPinned bool) (deployments []*deployment) {
	for _, b := range r.builds {
		deployments = append(deployments, r.startServeDeployment(b, isPinned))
	}
	return deployments
}

func (d *deployment) isFleet() bool { return d.backEnds != nil }

// formatTitle returns the name of a row of the report.
func (d *deployment) formatTitle(workloadName string) string {
	if d.isFleet() {
		return "Fleet, " + workloadName
	}
	return "`serve`, " + workloadName
}

// listRunningRoles returns the shortfleet processes that are running.
func (d *deployment) listRunningRoles() []*fleet.Process {
	if !d.isFleet() {
		return []*fleet.Process{d.edge}
	}
	return slices.DeleteFunc([]*fleet.Process{d.edge, d.api.Process, d.aggregator}, func(p *fleet.Process) bool { return p.PID() == 0 })
}

// groupPIDsByKind returns the IDs of the running roles and the back ends.
func (d *deployment) groupPIDsByKind() map[string][]int {
	pidsByKind := map[string][]int{}
	if d.isFleet() {
		maps.Copy(pidsByKind, d.backEnds.pidsByKind)
	}
	for _, p := range d.listRunningRoles() {
		pidsByKind[getProcessKind(p.Name)] = []int{p.PID()}
	}
	return pidsByKind
}

func (d *deployment) waitUntilIdle() {
	if !d.isFleet() {
		waitUntilIdle(d.edge.PID())
		return
	}
	// A fleet is never quite idle: its roles poll, and the JVMs compile.
	waitUntilCPUBelow(0.4, 3*time.Second, slices.Concat(slices.Collect(maps.Values(d.groupPIDsByKind()))...)...)
}

// measureWithCPU calls measure, and adds the CPU time per request of each process to its result. That includes
// deferred work, such as compactions, which must not overlap the next round. It saves profiles if --pprof is set.
func (r *runner) measureWithCPU(d *deployment, measure func() loadResult) loadResult {
	pidsByKind := d.groupPIDsByKind()
	readSecondsByKind := func() map[string]float64 {
		seconds := map[string]float64{"load generator": readLoadGeneratorCPUSeconds()}
		for kind, pids := range pidsByKind {
			seconds[kind] = readCPUSeconds(pids...)
		}
		return seconds
	}
	stopProfiles := r.startCPUProfiles(r.benchmarkName+"-"+d.name, d.listRunningRoles()...)
	initialSeconds := readSecondsByKind()
	result := measure()
	d.waitUntilIdle()
	result.cpuMicros, result.cpuMicrosByKind = 0, map[string]float64{}
	for kind, seconds := range readSecondsByKind() {
		result.cpuMicrosByKind[kind] = (seconds - initialSeconds[kind]) / float64(result.requestCount) * 1e6
		result.cpuMicros += result.cpuMicrosByKind[kind]
	}
	stopProfiles()
	return result
}

// compareDeployments calls measure for each deployment in alternating rounds, and returns the medians.
func (r *runner) compareDeployments(deployments []*deployment, measure func(*deployment) loadResult) []loadResult {
	var measureFuncs []func() loadResult
	for _, d := range deployments {
		measureFuncs = append(measureFuncs, func() loadResult { return measure(d) })
	}
	return r.measureAlternately(measureFuncs...)
}

// recordSpeedup records the rate of the current build, results[0], and its ratio to that of the baseline, results[1].
func (r *runner) recordSpeedup(title string, results []loadResult, target float64) {
	if len(results) == 1 {
		r.recordValue(title, "%s/s; a ratio needs --baseline", formatNumber(results[0].rate))
	} else {
		r.recordRatio(title, results[0].rate, results[1].rate, target, "baseline")
	}
	for i, result := range results {
		r.recordCPU(r.builds[i].name, result)
	}
}

func (r *runner) recordCPU(buildName string, result loadResult) {
	var parts []string
	for _, kind := range slices.Sorted(maps.Keys(result.cpuMicrosByKind)) {
		parts = append(parts, fmt.Sprintf("%s %.1f", kind, result.cpuMicrosByKind[kind]))
	}
	r.recordValue("The same, µs of CPU for each: "+buildName, "%.1f (%s)", result.cpuMicros, strings.Join(parts, ", "))
}
