package bench

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

const (
	serverCore = "0"
	loadCore   = "1"
	bothCores  = "0,1"
)

// setCPUAffinity restricts every thread of pid to cores. Threads and processes that it starts later inherit the affinity.
func setCPUAffinity(pid int, cores string) {
	var err error
	// taskset fails if a thread exits while it runs.
	for range 5 {
		if err = exec.Command("taskset", "-a", "-p", "-c", cores, strconv.Itoa(pid)).Run(); err == nil {
			return
		}
	}
	abortf("cannot set the CPU affinity of process %d to %s: %w", pid, cores, err)
}

// readCPUSeconds returns the total user and system CPU time of pids.
func readCPUSeconds(pids ...int) (seconds float64) {
	for _, pid := range pids {
		// This is the clock ID that clock_getcpuclockid(3) returns. /proc/PID/stat has a resolution of only 10 ms.
		var cpuTime unix.Timespec
		if err := unix.ClockGettime(int32(^pid<<3|2), &cpuTime); err != nil {
			abortf("cannot read the CPU time of process %d: %w", pid, err)
		}
		seconds += time.Duration(cpuTime.Nano()).Seconds()
	}
	return seconds
}

// readLoadGeneratorCPUSeconds returns the CPU time of this process and of its children that have exited, such as wrk.
func readLoadGeneratorCPUSeconds() float64 {
	var children unix.Rusage
	panicOnError(unix.Getrusage(unix.RUSAGE_CHILDREN, &children))
	return readCPUSeconds(os.Getpid()) + time.Duration(children.Utime.Nano()+children.Stime.Nano()).Seconds()
}

var peakResidentPattern = regexp.MustCompile(`VmHWM:\s*(\d+)`)

// readPeakResidentBytes returns 0 if the process has exited.
func readPeakResidentBytes(pid int) float64 {
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if match := peakResidentPattern.FindSubmatch(status); match != nil {
		return must(strconv.ParseFloat(string(match[1]), 64)) * 1024
	}
	return 0
}

// readCommandOutput runs binary with only the variables in env, and returns its trimmed standard output.
func (r *runner) readCommandOutput(env []string, binary string, args ...string) string {
	var stderr strings.Builder
	cmd := exec.CommandContext(r.ctx, binary, args...)
	// A nil Env would inherit this process's variables.
	cmd.Env, cmd.Stderr = append([]string{}, env...), &stderr
	output, err := cmd.Output()
	if err != nil {
		abortf("%s %s: %w: %.500s", binary, args[0], err, stderr.String())
	}
	return strings.TrimSpace(string(output))
}

func readResidentMB(pid int) float64 {
	pages := strings.Fields(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/statm", pid)))))[1]
	return must(strconv.ParseFloat(pages, 64)) * float64(os.Getpagesize()) / 1e6
}

// sumFileSizes returns the total size of the files under dir whose paths match the regular expression pattern.
func sumFileSizes(dir, pattern string) (totalBytes float64) {
	pathPattern := regexp.MustCompile(pattern)
	// Ignore errors: a compaction may delete a file during the walk.
	_ = filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		if err == nil && pathPattern.MatchString(path) {
			totalBytes += float64(info.Size())
		}
		return nil
	})
	return totalBytes
}

// setPageCache loads the SSTables under dir into the kernel's page cache, or evicts them.
// Otherwise, a virtual machine may have evicted pages that were written a minute ago.
func setPageCache(dir string, isCached bool) {
	for _, path := range must(filepath.Glob(filepath.Join(dir, "*", "*.sst"))) {
		file, err := os.Open(path)
		if err != nil {
			// A compaction has deleted the file.
			continue
		}
		if isCached {
			must(io.Copy(io.Discard, file))
		} else {
			panicOnError(unix.Fadvise(int(file.Fd()), 0, 0, unix.FADV_DONTNEED))
		}
		panicOnError(file.Close())
	}
}
