package cli_test

import (
	"bufio"
	"encoding/json/v2"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

func TestEventsPrintsJSONLinesAndFollowsFromItsCursor(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	path := harness.BuildLinkPath(tenant.CreateLink(t, harness.JSON{"ref": "order-7"}).Code)
	updateLink := func() { tenant.CallAPI(t, "PATCH", path, harness.JSON{"title": "t"}).RequireStatus(t, 200) }
	assertUpdate := func(line string, expectedVersion int64) {
		var event api.Event
		harness.RequireNoError(t, json.Unmarshal([]byte(line), &event))
		harness.AssertEqual(t, "event", []any{event.Type, event.Link.Ref, event.Link.Version}, []any{api.EventLinkUpdated, "order-7", expectedVersion})
	}
	updateLink()
	result := tenant.RunCLI(t, "events")
	assertUpdate(result.Stdout, 2)
	harness.AssertEqual(t, "events of another tag", tenant.MustRunCLI(t, "events", "--tag", "other"), "")
	tenant.RunCLI(t, "events", "--cursor", "wrong").AssertFailure(t, "cursor")

	_, cursor, _ := strings.Cut(strings.TrimSpace(result.Stderr), "--cursor ")
	follower := exec.CommandContext(t.Context(), harness.ProgramPath(), "events", "--follow", "--cursor", cursor)
	follower.Env = []string{"SHORTFLEET_URL=" + tenant.URL, "SHORTFLEET_KEY=" + tenant.APIKey}
	stdout, err := follower.StdoutPipe()
	harness.RequireNoError(t, err)
	harness.RequireNoError(t, follower.Start())
	lines := bufio.NewScanner(stdout)
	for _, version := range []int64{3, 4} {
		updateLink()
		lines.Scan()
		assertUpdate(lines.Text(), version)
	}
	harness.RequireNoError(t, follower.Process.Signal(os.Interrupt))
	harness.RequireNoError(t, follower.Wait())
}
