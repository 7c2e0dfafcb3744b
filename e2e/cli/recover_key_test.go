package cli_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
)

func TestRecoverKeyKeepsTheLinksOfADataDirectory(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t)
	runRecovery := func(flags ...string) harness.CommandResult {
		return harness.RunProgram(t, []string{"SHORTFLEET_YES=true"}, append([]string{"recover-key", "--data", server.DataDirectory}, flags...)...)
	}
	samples := []harness.Sample{harness.WriteSample(t, server.Client)}
	server.MustRunCLI(t, "rotate-key")
	samples = append(samples, harness.WriteSample(t, server.Client))

	runRecovery("--yes").AssertFailure(t, "code.key exists")
	harness.RequireNoError(t, os.Remove(filepath.Join(server.DataDirectory, "code.key")))
	runRecovery("--yes").AssertFailure(t, "another process")
	server.Stop(t)
	harness.RunProgram(t, nil, "serve", "--data", server.DataDirectory, "--listen", "127.0.0.1:0", "--ops-listen", "127.0.0.1:0").
		AssertFailure(t, "is missing", "shortfleet recover-key")
	runRecovery().AssertFailure(t, "--yes")
	runRecovery("--yes", "--data", t.TempDir()).AssertFailure(t, "has no tables")
	if result := runRecovery("--yes"); result.HasFailed {
		t.Fatal(result.Stderr)
	}

	server.Start(t)
	samples = append(samples, harness.WriteSample(t, server.Client))
	server.MustRunCLI(t, "rotate-key")
	for _, sample := range samples {
		sample.AssertStatistics(t, server.Client)
		sample.AssertLinks(t, server.Client)
	}
}
