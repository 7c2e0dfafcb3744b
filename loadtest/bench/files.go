package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// lineCounter is an io.Writer that counts lines and discards them.
type lineCounter struct{ lineCount int }

func (c *lineCounter) Write(p []byte) (int, error) {
	c.lineCount += bytes.Count(p, []byte("\n"))
	return len(p), nil
}

// runCommand runs a CLI command against s, and returns its duration and its peak resident memory.
func (r *runner) runCommand(binary string, s apiServer, stdout io.Writer, args ...string) (seconds, peakMB float64) {
	var stderr strings.Builder
	cmd := exec.CommandContext(r.ctx, binary, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"SHORTFLEET_URL=" + s.URL, "SHORTFLEET_KEY=" + s.adminKey}, stdout, &stderr
	startTime, done := time.Now(), make(chan error)
	panicOnError(cmd.Start())
	go func() { done <- cmd.Wait() }()
	// Poll /proc, because the maximum RSS that wait reports starts at the RSS of this process.
	for {
		select {
		case err := <-done:
			if err != nil {
				abortf("%s: %w: %.500s", args[0], err, stderr.String())
			}
			return time.Since(startTime).Seconds(), peakMB
		case <-time.After(50 * time.Millisecond):
			peakMB = max(peakMB, readPeakResidentBytes(cmd.Process.Pid)/1e6)
		}
	}
}

// benchmarkFiles imports and exports a million links through the CLI, which shares both cores with the server.
func (r *runner) benchmarkFiles() {
	const rowCount = 1_000_000
	f := r.startProcesses(fleet.Options{})
	setCPUAffinity(os.Getpid(), bothCores)
	s := apiServer{must(f.StartServe(r.ctx)), f.Key}

	// Eight-character codes are the worst case: each must be reserved, because it could also be minted.
	path := filepath.Join(r.tempDirectory, "links.csv")
	file := must(os.Create(path))
	out := bufio.NewWriter(file)
	fmt.Fprintln(out, "code,url,title,created_at,clicks")
	formatCode := func(n int) string { return fmt.Sprintf("%08x", uint32(n)*2654435761) }
	for n := range rowCount {
		fmt.Fprintf(out, "%s,%s,Order %d,2025-03-04T10:00:00Z,%d\n", formatCode(n), buildTargetURL(n), n, n%50)
	}
	panicOnError(out.Flush())
	panicOnError(file.Close())

	var seconds, importPeak float64
	r.withCPUProfile("import", s.Process, func() loadResult {
		seconds, importPeak = r.runCommand(r.Binary, s, io.Discard, "import", path)
		return loadResult{}
	})()
	r.recordWithMaximum("`import`, a million rows into `serve`", seconds, 10, " s", "")
	r.runConcurrently(rowCount/100, connectionCount, func(i int) error { return verifyRedirect(s.URL, formatCode(i*100), i*100) })
	waitUntilIdle(s.PID())

	var exported lineCounter
	var exportPeak float64
	r.withCPUProfile("export", s.Process, func() loadResult {
		seconds, exportPeak = r.runCommand(r.Binary, s, &exported, "export")
		return loadResult{}
	})()
	if exported.lineCount < rowCount {
		abortf("the export has %d lines, expected at least %d", exported.lineCount, rowCount)
	}
	r.recordWithMaximum("`export`, a million links", seconds, 15, " s", "")
	r.recordWithMaximum("The command's peak memory in either", max(importPeak, exportPeak), 100, " MB", "")

	seconds, _ = r.runCommand(r.Binary, s, io.Discard, "shorten", "--file", path)
	r.recordValue("`shorten`", "%.1f s for a file of a million rows; %.0f ms for one URL",
		seconds, measureMedianMillis(21, func() { r.runCommand(r.Binary, s, io.Discard, "shorten", "example.com") }))
}

// benchmarkExport exports a million links with each build's own CLI, which shares both cores with the server.
func (r *runner) benchmarkExport() {
	deployments, linkCount := r.startServeDeployments(false), r.scaleLinkCount(1_000_000)
	codesByDeployment := map[*deployment][]string{}
	for _, d := range deployments {
		codesByDeployment[d], _ = r.createLinks(d.api, nil, linkCount)
		d.waitUntilIdle()
	}
	results := r.compareDeployments(deployments, func(d *deployment) loadResult {
		file := must(os.Create(filepath.Join(r.tempDirectory, "export")))
		defer file.Close()
		result := r.measureWithCPU(d, func() loadResult {
			seconds, _ := r.runCommand(d.binary, d.api, file, "export")
			return loadResult{requestCount: int64(linkCount), rate: float64(linkCount) / seconds}
		})
		must(file.Seek(0, io.SeekStart))
		panicOnError(verifyExport(file, codesByDeployment[d]))
		return result
	})
	r.recordSpeedup(fmt.Sprintf("`export` of %s links", formatNumber(float64(linkCount))), results, 2)
}

// verifyExport returns an error unless export has exactly one line for each of codes, with that link's target.
func verifyExport(export io.Reader, codes []string) error {
	lineCounts, scanner := make([]int, len(codes)), bufio.NewScanner(export)
	for scanner.Scan() {
		line := scanner.Text()
		_, rest, isLink := strings.Cut(line, targetURLPrefix)
		if !isLink {
			continue
		}
		digits, _, _ := strings.Cut(rest, "/")
		i, err := strconv.Atoi(digits)
		if err != nil || i < 0 || i >= len(codes) || !strings.Contains(line, codes[i]) {
			return fmt.Errorf("the export has a line whose code and target do not match: %.300s", line)
		}
		lineCounts[i]++
	}
	if err := scanner.Err(); err != nil {
		return err
	}
	for i, lineCount := range lineCounts {
		if lineCount != 1 {
			return fmt.Errorf("the export has %d lines for %s, expected 1", lineCount, codes[i])
		}
	}
	return nil
}
