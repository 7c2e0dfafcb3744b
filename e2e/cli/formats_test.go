package cli_test

import (
	"encoding/json/v2"
	"os"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

func startFromBackup(t *testing.T, backupPath string) *harness.Server {
	t.Helper()
	server := harness.NewServer(t)
	if result := harness.RunProgram(t, nil, "restore", "--data", server.DataDirectory, backupPath); result.HasFailed {
		t.Fatal(result.Stderr)
	}
	server.Start(t)
	return server
}

// The fixture was written by a release with storage format 1, and its keys are used nowhere else.
// Never regenerate it: it verifies that existing data directories remain readable.
func TestFormat1BackupRestoresAllData(t *testing.T) {
	t.Parallel()
	const mintedCode, readKey = "YhJfVbhB", "sf_46e39b44c6b8c55d_ZJJ3G6IOIEF5ZYBLB4F6PYLGU2"
	server := startFromBackup(t, "testdata/format-1.tar.gz")

	reader := *server.Client
	reader.APIKey = readKey
	harness.AssertEqual(t, "listing", reader.ListCodes(t, ""), []string{"bad", "gate", "off", "Menu", mintedCode})
	harness.AssertEqual(t, "clicks", *harness.DecodeBody[api.Link](t, reader.CallAPI(t, "GET",
		harness.BuildLinkPath(mintedCode)+"?include=clicks", nil), 200).Clicks, 3)
	harness.AssertEqual(t, "reused", harness.DecodeBody[api.Link](t, server.CallAPI(t, "POST", "/shorten", harness.JSON{"url": harness.OldTarget}),
		200).Code, mintedCode)
	server.AssertRedirect(t, mintedCode, harness.OldTarget)
	server.AssertRedirect(t, "menu", harness.NewTarget)
	server.AssertRedirect(t, "SHOP/off", "https://example.com/gone", harness.Headers{"Host": "go.example"})
	server.AssertPage(t, "bad", 410)
	server.CallEdge(t, 0, "POST", "gate", "password=right").RequireStatus(t, 303)
	server.AssertPage(t, "gate", 410)
}

// The fixture has one harness.Sample for each of two generations of the permutation key. Never regenerate it either.
func TestFormat2BackupRestoresAllData(t *testing.T) {
	t.Parallel()
	content, err := os.ReadFile("testdata/format-2.json")
	harness.RequireNoError(t, err)
	var samples [2]harness.Sample
	harness.RequireNoError(t, json.Unmarshal(content, &samples))
	server := startFromBackup(t, "testdata/format-2.tar.gz")
	for _, sample := range samples {
		sample.AssertReuse(t, server.Client)
		sample.AssertLinks(t, server.Client)
	}
}
