//go:build contract

package contract

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
)

const (
	specificationPath = "../../proto/openapi.yaml"
	// pythonToolsDirectory is created by `make test-contract`.
	pythonToolsDirectory = "../../.tools/contract-venv/bin"
)

// TestMain builds the program. The shared client is not used, because each test starts a server of its own.
func TestMain(m *testing.M) { harness.RunTests(m, new(*harness.Client)) }

func startServer(t *testing.T) *harness.Server {
	t.Helper()
	// Without a source of countries, every rule with a country condition is rejected.
	return harness.StartServer(t, "--country-header", "X-Country", "--webhook-networks", harness.WebhookNetworks)
}

// runTool runs a program with the server's URL and key in its environment, and returns its output.
// Of the user's environment it passes only PATH and HOME, so that no proxy variable diverts its requests.
func runTool(t *testing.T, server *harness.Server, program string, args ...string) (string, error) {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Env = []string{
		// openapi-python-client formats its output with the ruff that it finds in PATH.
		"PATH=" + filepath.Dir(getPythonToolPath(t, "ruff")) + string(os.PathListSeparator) + os.Getenv("PATH"),
		"HOME=" + os.Getenv("HOME"), "SHORTFLEET_URL=" + server.URL, "SHORTFLEET_KEY=" + server.APIKey,
		"PYTHONPATH=generated", "PYTHONDONTWRITEBYTECODE=1", "RUFF_NO_CACHE=true", "HYPOTHESIS_STORAGE_DIRECTORY=" + t.TempDir(), "NO_COLOR=1",
	}
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s", command, err, output)
	}
	return string(output), nil
}

func mustRunTool(t *testing.T, server *harness.Server, program string, args ...string) string {
	t.Helper()
	output, err := runTool(t, server, program, args...)
	harness.RequireNoError(t, err)
	return output
}

// getPythonToolPath returns an absolute path, which Python needs to recognize its virtual environment.
func getPythonToolPath(t *testing.T, name string) string {
	t.Helper()
	path, err := filepath.Abs(filepath.Join(pythonToolsDirectory, name))
	harness.RequireNoError(t, err)
	return path
}
