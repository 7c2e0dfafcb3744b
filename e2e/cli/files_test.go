package cli_test

import (
	"encoding/csv"
	"encoding/json/v2"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

// writeTempFile writes the formatted text to a new temporary file, and returns its path.
func writeTempFile(t *testing.T, format string, args ...any) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "links")
	harness.RequireNoError(t, os.WriteFile(path, fmt.Appendf(nil, format, args...), 0o600))
	return path
}

func TestImportKeepsCodesReportsInvalidRecordsAndIsIdempotent(t *testing.T) {
	t.Parallel()
	tenant, host, code := admin.CreateTenant(t), harness.GenerateName("d")+".example", harness.GenerateName("Ab")
	admin.MustRunCLI(t, "domains", "add", host, "--workspace", tenant.Workspace)
	existingCode := admin.CreateLink(t, nil).Code
	file := writeTempFile(t, "Bitlink,Custom Bitlink,Long URL,Clicks,Status\n"+
		"old.example/%[1]s,%[2]s/Menu,%[3]s,12,Active\nold.example/%[4]s,,%[3]s,0,Active\nold.example/%[1]sx,,javascript:1,0,Active\n"+
		"old.example/%[1]sy,,%[3]s,0,Deleted\n", code, host, harness.NewTarget, existingCode)

	dryRun := admin.RunCLI(t, "import", file, "--dry-run")
	dryRun.AssertFailure(t, "line 3 ("+existingCode+")", "line 4", "Would import 3 links")
	harness.AssertContains(t, dryRun.Stdout, `"domain":"`+host+`"`)
	admin.RunCLI(t, "links", "show", code).AssertFailure(t, "404")

	for _, summary := range []string{"Imported 3 links; 0 already there; 2 failed", "Imported 0 links; 3 already there; 2 failed"} {
		result := admin.RunCLI(t, "import", file)
		result.AssertFailure(t, "line 3 ("+existingCode+")", "line 4", "old.example is not a custom domain")
		harness.AssertContains(t, result.Stdout, summary)
	}
	harness.AssertEqual(t, "clicks", *harness.DecodeCLIOutput[api.Link](t, admin, "links", "show", code).Clicks, 12)
	admin.WaitForPropagation()
	admin.AssertRedirect(t, code, harness.NewTarget)
	admin.AssertRedirect(t, "Menu", harness.NewTarget, harness.Headers{"Host": host})
	admin.AssertRedirect(t, existingCode, harness.OldTarget)
	admin.AssertPage(t, code+"y", 410)

	tenantFile := writeTempFile(t, "source,target,hits\nown,%s,1\n", harness.OldTarget)
	tenant.RunCLI(t, "import", tenantFile).AssertFailure(t, "403")
	tenant.RunCLI(t, "import", tenantFile, "--domain", "unknown.example").AssertFailure(t, "domains add")
	tenant.MustRunCLI(t, "import", tenantFile, "--domain", host)
	admin.AssertRedirect(t, "own", harness.OldTarget, harness.Headers{"Host": host})
}

// listComparableLinks returns the links of workspace as sorted JSON, without the fields that an import assigns anew or omits.
func listComparableLinks(t *testing.T, source *harness.Client, workspace string) []string {
	t.Helper()
	var links []string
	for _, link := range harness.DecodeBody[api.Page](t, source.CallAPI(t, "GET", "/api/v1/links?include=clicks,gates&workspace="+workspace, nil), 200).Links {
		link.ShortURL, link.CreatedBy, link.UpdatedAt, link.Version = "", "", time.Time{}, 0
		link.FirstClickedAt, link.LastClickedAt = time.Time{}, time.Time{}
		encoded, err := json.Marshal(link)
		harness.RequireNoError(t, err)
		links = append(links, string(encoded))
	}
	return slices.Sorted(slices.Values(links))
}

func TestExportAndImportPreserveLinksAndRestrictions(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"jsonl", "csv"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			source := harness.StartServer(t).Client
			tenant, blockedTenant, host, blockedHost := source.CreateTenant(t), source.CreateTenant(t),
				harness.GenerateName("d")+".example", harness.GenerateName("bad")+".example"
			source.MustRunCLI(t, "domains", "add", host+"/AB", "--workspace", tenant.Workspace, "--home-url", harness.NewTarget)
			withAllFields := tenant.CreateLink(t, harness.JSON{
				"alias": harness.GenerateName("Menu"), "domain": host + "/AB", "title": "=1+1", "ref": " a\r\nb ", "tags": []string{"a,b", "-c"},
				"starts_at": "2020-01-01T00:00:00Z", "expires_in": 86400, "redirect": 308, "cache_seconds": 0, "forward_query": true,
			})
			tenant.CreateLink(t, harness.JSON{"rules": []harness.JSON{{"url": harness.NewTarget, "systems": []string{"ios"}, "percent": 50}}})
			passwordProtected, exhausted := tenant.CreateLink(t, harness.JSON{"password": "open sesame"}),
				tenant.CreateLink(t, harness.JSON{"max_clicks": 1})
			source.CallEdge(t, 0, "POST", exhausted.Code, "").RequireStatus(t, 303)
			tenant.WaitForStats(t, harness.BuildLinkPath(exhausted.Code)+"/stats", 1)
			blocked := tenant.CreateLink(t, nil)
			inactiveLinks := []api.Link{
				exhausted, blocked, tenant.CreateLink(t, harness.JSON{"disabled": true}), tenant.CreateLink(t, harness.JSON{"tags": []string{"ended"}}),
				tenant.CreateLink(t, harness.JSON{"url": "https://" + blockedHost + "/"}), blockedTenant.CreateLink(t, nil),
			}
			tenant.MustRunCLI(t, "tags", "disable", "ended")
			for kind, resource := range map[string]string{"link": blocked.ShortURL, "host": blockedHost, "workspace": blockedTenant.Workspace} {
				source.MustRunCLI(t, "blocks", "add", kind, resource)
			}

			file := writeTempFile(t, "%s", source.MustRunCLI(t, "export", "--format", format))
			harness.AssertContains(t, admin.MustRunCLI(t, "import", file), "Imported 9 links and 5 settings")
			admin.WaitForPropagation()
			harness.AssertContains(t, admin.MustRunCLI(t, "import", file), "Imported 0 links; 9 already there; 0 failed")
			for _, workspace := range []string{tenant.Workspace, blockedTenant.Workspace} {
				harness.AssertEqual(t, "links", listComparableLinks(t, admin, workspace), listComparableLinks(t, source, workspace))
			}
			for _, link := range inactiveLinks {
				admin.AssertPage(t, link.Code, 410)
			}
			admin.CallEdge(t, 0, "POST", passwordProtected.Code, "password=open+sesame").RequireStatus(t, 303)
			admin.CallEdge(t, 0, "GET", "AB/"+strings.ToLower(withAllFields.Code), "", harness.Headers{"Host": host}).RequireStatus(t, 308)

			workspaceExport := source.MustRunCLI(t, "export", "--format", format, "--workspace", blockedTenant.Workspace)
			harness.AssertEqual(t, "other workspaces in the export",
				strings.Contains(workspaceExport, tenant.Workspace) || strings.Contains(workspaceExport, blocked.Code), false)
		})
	}
}

func TestReadOnlyExportRemovesNoGateOrBlock(t *testing.T) {
	t.Parallel()
	source := harness.StartServer(t).Client
	tenant := source.CreateTenant(t, "create", "read")
	gated, blocked := tenant.CreateLink(t, harness.JSON{"max_clicks": 1}), tenant.CreateLink(t, nil)
	source.MustRunCLI(t, "blocks", "add", "link", blocked.ShortURL)

	exported := tenant.RunCLI(t, "export")
	harness.AssertContains(t, exported.Stderr, "1 gated link")
	admin.RunCLI(t, "import", writeTempFile(t, "%s", exported.Stdout)).AssertFailure(t, gated.Code, "write scope", "Disabled 1 blocked link")
	admin.AssertPage(t, gated.Code, 404)
	admin.AssertPage(t, blocked.Code, 410)
}

func TestShortenFileResumesAndNeverSwapsLinks(t *testing.T) {
	t.Parallel()
	const recordCount = 2500
	tenant, phoneByShortURL := admin.CreateTenant(t), map[string]string{}
	records := make([]string, recordCount)
	for i := range records {
		records[i] = fmt.Sprintf("+1555%07d;%s", i, harness.OldTarget)
	}
	runShorten := func(flags ...string) {
		t.Helper()
		file := writeTempFile(t, "\ufeffRecipients;\r\n\r\nPhone;URL\r\n%s\r\n", strings.Join(records, "\r\n"))
		table, err := csv.NewReader(strings.NewReader(tenant.MustRunCLI(t, append(flags, "--file", file)...))).ReadAll()
		harness.RequireNoError(t, err)
		harness.AssertEqual(t, "header and rows", []any{table[0], len(table) - 1}, []any{[]string{"Phone", "URL", "short_url"}, recordCount})
		for i, cells := range table[1:] {
			if previousPhone := phoneByShortURL[cells[2]]; cells[0]+";"+cells[1] != records[i] || previousPhone != "" && previousPhone != cells[0] {
				t.Fatalf("record %q was output as %q; its link previously belonged to %q", records[i], cells, previousPhone)
			}
			phoneByShortURL[cells[2]] = cells[0]
		}
	}
	runShorten("shorten")
	runShorten("shorten")
	harness.AssertEqual(t, "links after two runs", []int{len(phoneByShortURL), len(harness.DecodeCLIOutput[[]api.Link](t, tenant, "links", "--limit", "0"))}, []int{recordCount, recordCount})
	records[recordCount-1], records[recordCount-2] = records[recordCount-2], records[recordCount-1]
	runShorten("shorten")
	previousCount := len(phoneByShortURL)
	runShorten("shorten", "--fresh")
	harness.AssertEqual(t, "new links", len(phoneByShortURL)-previousCount, recordCount)
}

func TestShortenFileKeepsInvalidRecordInOutput(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	result := tenant.RunCLI(t, "shorten", "--tag", "all", "--file", writeTempFile(t, "name,url,ref,tags\nAsha,,o-1\nBen,%s,o-2,own\n", harness.OldTarget))
	result.AssertFailure(t, "line 2", "url is empty")
	created := harness.DecodeCLIOutput[[]api.Link](t, tenant, "links")[0]
	harness.AssertEqual(t, "output", result.Stdout, "name,url,ref,tags,short_url\nAsha,,o-1,,\nBen,"+harness.OldTarget+",o-2,own,"+created.ShortURL+"\n")
	harness.AssertEqual(t, "fields", []any{created.Ref, created.Tags}, []any{"o-2", []string{"all", "own"}})
}

func TestCLIBackupIsPrivateAndRestorable(t *testing.T) {
	t.Parallel()
	source, restored, file := harness.StartServer(t), harness.NewServer(t), filepath.Join(t.TempDir(), "backup")
	tenant := source.CreateTenant(t)
	code := tenant.CreateLink(t, nil).Code
	tenant.RunCLI(t, "backup", file).AssertFailure(t, "403")
	source.MustRunCLI(t, "backup", file)
	info, err := os.Stat(file)
	harness.RequireNoError(t, err)
	harness.AssertEqual(t, "mode", info.Mode(), os.FileMode(0o600))

	harness.AssertEqual(t, "restore failed", harness.RunProgram(t, nil, "restore", "--data", restored.DataDirectory, file).HasFailed, false)
	restored.Start(t)
	restored.AssertRedirect(t, code, harness.OldTarget)
}

func TestShortenFileResumesAfterErrorIsFixed(t *testing.T) {
	t.Parallel()
	tenant, host := admin.CreateTenant(t), harness.GenerateName("d")+".example"
	runShorten := func(secondTarget string) harness.CommandResult {
		return tenant.RunCLI(t, "shorten", "--domain", host, "--file", writeTempFile(t, "url,alias\n%s,one\n%s,two\n", harness.OldTarget, secondTarget))
	}
	runShorten("javascript:1").AssertFailure(t, "domains add")
	admin.MustRunCLI(t, "domains", "add", host, "--workspace", tenant.Workspace)
	runShorten("javascript:1").AssertFailure(t, "1 row failed")
	output := runShorten(harness.NewTarget).Stdout
	for _, alias := range []string{"one", "two"} {
		harness.AssertContains(t, output, harness.DecodeCLIOutput[api.Link](t, tenant, "links", "show", alias, "--domain", host).ShortURL)
	}
}
