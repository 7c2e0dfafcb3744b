package cli_test

import (
	"encoding/csv"
	"strings"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

func TestReportHasOneTextRowForEachLinkOfTheTag(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	clicked := tenant.CreateLink(t, harness.JSON{"tags": []string{"spring"}, "ref": "=1+1"})
	unclicked := tenant.CreateLink(t, harness.JSON{"tags": []string{"spring"}, "ref": "+1-202-555-0100"})
	tenant.CreateLink(t, nil)
	tenant.CallEdge(t, 0, "GET", clicked.Code, "")
	tenant.WaitForStats(t, harness.BuildLinkPath(clicked.Code)+"/stats", 1)
	clickTime := harness.DecodeCLIOutput[api.Link](t, tenant, "links", "show", clicked.Code).FirstClickedAt.Format("2006-01-02T15:04:05.000Z")

	header := []string{"ref", "short_url", "url", "clicks", "first_clicked_at", "last_clicked_at"}
	clickedRow := []string{"'=1+1", clicked.ShortURL, harness.OldTarget, "1", clickTime, clickTime}
	unclickedRow := []string{"'+1-202-555-0100", unclicked.ShortURL, harness.OldTarget, "0", "", ""}
	for flags, expected := range map[string][][]string{
		"--tag spring": {header, unclickedRow, clickedRow}, "--tag typo": {header},
		"--tag spring --clicked": {header, clickedRow}, "--tag spring --unclicked": {header, unclickedRow},
	} {
		rows, err := csv.NewReader(strings.NewReader(tenant.MustRunCLI(t, strings.Fields("report "+flags)...))).ReadAll()
		harness.RequireNoError(t, err)
		harness.AssertEqual(t, flags, rows, expected)
	}
	tenant.RunCLI(t, "report", "--tag", "").AssertFailure(t, "--tag is empty")
	tenant.RunCLI(t, "report", "--tag", "spring", "--clicked", "--unclicked").AssertFailure(t, "--clicked", "--unclicked")

	listed := tenant.MustRunCLI(t, "links", "list", "--unclicked", "--limit", "1")
	harness.AssertEqual(t, "lines of a filtered list with a limit", strings.Count(listed, "\n"), 2)
	harness.AssertContains(t, tenant.MustRunCLI(t, "stats", "--csv", clicked.Code), "\nclicks,,1,,\n")

	// The export of a clicked link is valid as input.
	path := writeTempFile(t, "%s", tenant.MustRunCLI(t, "export"))
	harness.AssertEqual(t, "unchanged links", harness.DecodeCLIOutput[map[string]int](t, tenant, "links", "edit", "--file", path)["unchanged"], 3)
	harness.AssertContains(t, admin.RunCLI(t, "import", "--dry-run", path).Stderr, "3 already there; 0 failed")
}

func TestStatsReadsDatesInTheZoneThatWorkspacesEditSets(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t, "read", "manage")
	tenant.RunCLI(t, "workspaces", "edit").AssertFailure(t, "nothing to change")
	tenant.MustRunCLI(t, "workspaces", "edit", "--no-events")
	admin.MustRunCLI(t, "workspaces", "edit", "--workspace", tenant.Workspace, "--timezone", "Asia/Kolkata")
	harness.AssertEqual(t, "the workspace", harness.DecodeCLIOutput[api.Workspace](t, tenant, "workspaces"), api.Workspace{Name: tenant.Workspace, TimeZone: "Asia/Kolkata"})

	series := harness.DecodeCLIOutput[api.Stats](t, tenant, "stats", "--from", "2026-03-04", "--to", "2026-03-05").Series
	harness.AssertEqual(t, "the series", []any{len(series), series[0].Start.Format(time.RFC3339)}, "[1 2026-03-04T00:00:00+05:30]")
	harness.AssertContains(t, tenant.MustRunCLI(t, "stats", "--from", "2026-03-04T10:05", "--to", "2026-03-05"), "Clicks cover 2026-03-04T10:00:00+05:30 to 2026-03-05T00:00:00+05:30.")
}
