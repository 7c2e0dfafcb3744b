package cli_test

import (
	"bytes"
	"crypto/rand"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/e2e/harness"
)

func TestCorruptBlockFailsOnlyItsLinksAndTheBackup(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t)
	links := make([]harness.JSON, 500)
	for i := range links {
		links[i] = harness.JSON{"url": "https://example.com/" + rand.Text() + rand.Text() + rand.Text()}
	}
	results, _ := server.PostBatch(t, links)
	// The restart flushes the WAL to sstables, of which the links' is the largest.
	server.Stop(t)
	server.Start(t)
	server.Stop(t)
	paths, err := filepath.Glob(filepath.Join(server.DataDirectory, "tables", "*.sst"))
	harness.RequireNoError(t, err)
	var largestPath string
	var largestContent []byte
	for _, path := range paths {
		content, err := os.ReadFile(path)
		if harness.RequireNoError(t, err); len(content) > len(largestContent) {
			largestPath, largestContent = path, content
		}
	}
	largestContent[len(largestContent)/2]++
	harness.RequireNoError(t, os.WriteFile(largestPath, largestContent, 0o600))
	server.Start(t)

	statusCounts := map[int]int{}
	for _, result := range results {
		statusCounts[server.CallEdge(t, 0, http.MethodGet, result.Link.Code, "").Status]++
	}
	if failedCount := statusCounts[http.StatusServiceUnavailable]; failedCount == 0 || failedCount > 100 || statusCounts[http.StatusFound] != len(links)-failedCount {
		t.Errorf("the statuses are %v, expected 503 for the links of one block and 302 for the others", statusCounts)
	}
	if server.GetMetric(t, "shortfleet_disk_corrupt_reads_total") == "0" {
		t.Error("shortfleet_disk_corrupt_reads_total is 0")
	}
	outputDirectory := t.TempDir()
	server.RunCLI(t, "backup", filepath.Join(outputDirectory, "backup.tar.gz")).AssertFailure(t)
	if entries, err := os.ReadDir(outputDirectory); err != nil || len(entries) != 0 {
		t.Errorf("the failed backup left %v (error: %v), expected no file", entries, err)
	}
	server.CreateLink(t, nil)
	server.Stop(t)
}

func TestInterruptedRestoreBlocksServeUntilItIsRetried(t *testing.T) {
	t.Parallel()
	source, backupPath := harness.StartServer(t), filepath.Join(t.TempDir(), "backup")
	code := source.CreateLink(t, nil).Code
	source.MustRunCLI(t, "backup", backupPath)
	backup, err := os.ReadFile(backupPath)
	harness.RequireNoError(t, err)

	for signal, expectedMessage := range map[os.Signal]string{os.Interrupt: "interrupted", os.Kill: ""} {
		restored := harness.NewServer(t)
		var stderr bytes.Buffer
		cmd := exec.CommandContext(t.Context(), harness.ProgramPath(), "restore", "--data", restored.DataDirectory, "-")
		cmd.Stderr = &stderr
		// The pipe stays open, so the restore blocks on it.
		stdin, err := cmd.StdinPipe()
		harness.RequireNoError(t, err)
		harness.RequireNoError(t, cmd.Start())
		_, err = stdin.Write(backup[:len(backup)/2])
		harness.RequireNoError(t, err)
		harness.WaitUntil(t, time.Minute, harness.CheckCondition("the restore has started", func() bool {
			entries, _ := os.ReadDir(restored.DataDirectory)
			return len(entries) > 0
		}))
		harness.RequireNoError(t, cmd.Process.Signal(signal))
		hasFailed := cmd.Wait() != nil
		harness.CommandResult{HasFailed: hasFailed, Stderr: stderr.String()}.AssertFailure(t, expectedMessage)

		harness.RunProgram(t, nil, "serve", "--data", restored.DataDirectory, "--listen", "127.0.0.1:0", "--ops-listen", "127.0.0.1:0").AssertFailure(t, "restore", "interrupted")
		if result := harness.RunProgram(t, nil, "restore", "--data", restored.DataDirectory, backupPath); result.HasFailed {
			t.Fatalf("after %v, the retry failed: %s", signal, result.Stderr)
		}
		restored.Start(t)
		restored.AssertRedirect(t, code, harness.OldTarget)
	}
}
