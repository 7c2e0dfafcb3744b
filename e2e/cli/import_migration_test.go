package cli_test

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
)

func addTenantDomain(t *testing.T) (tenant *harness.Client, host string) {
	t.Helper()
	tenant, host = admin.CreateTenant(t), harness.GenerateName("d")+".example"
	admin.MustRunCLI(t, "domains", "add", host, "--workspace", tenant.Workspace)
	admin.WaitForPropagation()
	return tenant, host
}

// listReportLines returns the messages about rows, and the counts of the summary.
func listReportLines(result harness.CommandResult) (lines []string) {
	for line := range strings.Lines(result.Stderr + result.Stdout) {
		if strings.HasPrefix(line, "line ") {
			lines = append(lines, line)
		} else if counts, isSummary := strings.CutPrefix(strings.Replace(line, "Would import", "Imported", 1), "Imported "); isSummary {
			lines = append(lines, counts)
		}
	}
	return lines
}

func TestDryRunReportsWhatTheImportDoesAcrossBatches(t *testing.T) {
	t.Parallel()
	_, host := addTenantDomain(t)
	var filler strings.Builder
	for i := range 2100 {
		fmt.Fprintf(&filler, "%s/n-%d,%s\n", host, i, harness.OldTarget)
	}
	file := writeTempFile(t, "short_url,url\nhttps://%[1]s,%[2]s\n%[1]s/older,https://%[1]s/old\n%[1]s/old,https://%[1]s/late\n%[1]s/first,%[2]s\n%[4]s"+
		"%[1]s/first,%[3]s\n%[1]s/first,%[2]s\n%[1]s/late,%[2]s\n%[1]s/x,https://%[1]s/y\n%[1]s/y,https://%[1]s/x\n%[1]s/bad,javascript:1\n",
		host, harness.OldTarget, harness.NewTarget, filler.String())
	hostHeader := harness.Headers{"Host": host}

	dryRun := admin.RunCLI(t, "import", file, "--dry-run")
	dryRun.AssertFailure(t, "2104 links and 1 setting; 1 already there; 4 failed", "cycle")
	admin.AssertPage(t, "n-7", 404, hostHeader)
	harness.AssertEqual(t, "report", listReportLines(admin.RunCLI(t, "import", file)), listReportLines(dryRun))
	admin.WaitForPropagation()
	for path, target := range map[string]string{"": harness.OldTarget, "first": harness.OldTarget, "older": "https://" + host + "/old"} {
		admin.AssertRedirect(t, path, target, hostHeader)
	}
	admin.AssertPage(t, "x", 404, hostHeader)
	harness.AssertContains(t, admin.RunCLI(t, "import", file).Stdout, "Imported 0 links; 2106 already there; 4 failed")
}

func TestIgnoreCaseSurvivesExportAndSparesCodesThatDifferInCase(t *testing.T) {
	t.Parallel()
	source, host := harness.StartServer(t).Client, harness.GenerateName("d")+".example"
	source.MustRunCLI(t, "domains", "add", host, "--workspace", harness.GenerateName("w"))
	command := exec.CommandContext(t.Context(), harness.ProgramPath(), "import", "-", "--domain", host, "--ignore-case", "--url", source.URL, "--key", source.APIKey)
	command.Stdin = strings.NewReader(fmt.Sprintf("code,url\nSpring~Sale,%[1]s\naB3,%[1]s\nAb3,%[2]s\nOld,https://%[3]s/spring~sale\n", harness.OldTarget, harness.NewTarget, host))
	output, err := command.CombinedOutput()
	harness.AssertContains(t, string(output), "Imported 4 links", "except for 1 code")
	harness.RequireNoError(t, err)

	file := writeTempFile(t, "%s", source.MustRunCLI(t, "export"))
	dryRun := admin.RunCLI(t, "import", file, "--dry-run")
	harness.AssertContains(t, dryRun.Stderr, "4 links and 1 setting; 0 already there; 0 failed")
	harness.AssertEqual(t, "report", listReportLines(admin.RunCLI(t, "import", file)), listReportLines(dryRun))
	for path, target := range map[string]string{"SPRING~sale": harness.OldTarget, "aB3": harness.OldTarget, "Ab3": harness.NewTarget, "old": "https://" + host + "/spring~sale"} {
		admin.AssertRedirect(t, path, target, harness.Headers{"Host": host})
	}
	admin.AssertPage(t, "ab3", 404, harness.Headers{"Host": host})
}

func TestFailedRowsCanBeCorrectedAndImported(t *testing.T) {
	t.Parallel()
	tenant, host := addTenantDomain(t)
	file := writeTempFile(t, "code,url\ngood,%s\nbad,not a URL\n", harness.OldTarget)
	tenant.RunCLI(t, "import", file, "--domain", host).AssertFailure(t, file+".failed.csv")
	tenant.RunCLI(t, "import", file, "--domain", host).AssertFailure(t, file+".failed-2.csv")
	tenant.RunCLI(t, "import", file, "--domain", host, "--failed-rows", file).AssertFailure(t, "the file that is being imported")
	failedRows, err := os.ReadFile(file + ".failed.csv")
	harness.RequireNoError(t, err)
	corrected := writeTempFile(t, "%s", strings.Replace(string(failedRows), "not a URL", harness.NewTarget, 1))
	harness.AssertContains(t, tenant.MustRunCLI(t, "import", corrected, "--domain", host), "Imported 1 link; 0 already there; 0 failed")
	tenant.AssertRedirect(t, "bad", harness.NewTarget, harness.Headers{"Host": host})
}

func TestRootLinkNeverReplacesAHomeURL(t *testing.T) {
	t.Parallel()
	_, host := addTenantDomain(t)
	admin.MustRunCLI(t, "domains", "edit", host, "--home-url", harness.OldTarget)
	admin.RunCLI(t, "import", writeTempFile(t, "short_url,url\nhttps://%s/,%s\n", host, harness.NewTarget)).AssertFailure(t, "another home_url")
	admin.WaitForPropagation()
	admin.AssertRedirect(t, "", harness.OldTarget, harness.Headers{"Host": host})
}

func TestTablesShowInternationalizedDomainInUnicode(t *testing.T) {
	t.Parallel()
	tenant, host := admin.CreateTenant(t), "bücher."+harness.GenerateName("d")+".example"
	harness.AssertContains(t, admin.MustRunCLI(t, "domains", "add", host, "--workspace", tenant.Workspace), host)
	admin.WaitForPropagation()
	tenant.MustRunCLI(t, "import", writeTempFile(t, "short_url,url\nhttps://%s/menu,%s\n", host, harness.OldTarget))
	harness.AssertContains(t, tenant.MustRunCLI(t, "links"), host)
	harness.AssertContains(t, tenant.MustRunCLI(t, "links", "show", host+"/menu", "--json"), "xn--bcher-kva.")
}

func TestImportPrintsProductIgnoredColumnsAndWarnings(t *testing.T) {
	t.Parallel()
	tenant, host := addTenantDomain(t)
	file := writeTempFile(t, "keyword,url,title,timestamp,ip,clicks\nlong,%s,%s,2025-03-04 10:00:00,192.0.2.1,3\n", harness.OldTarget, strings.Repeat("t", 1001))
	result := tenant.RunCLI(t, "import", file, "--domain", host)
	harness.AssertContains(t, result.Stderr, "Detected product: YOURLS", "Columns that are not read: ip", "warning: the title is truncated")
	harness.AssertContains(t, result.Stdout, "Imported 1 link")
}

func TestLinksOfOneBatchFormNoCycleThroughTrailingPunctuation(t *testing.T) {
	t.Parallel()
	tenant, host := addTenantDomain(t)
	file := writeTempFile(t, "code,url\nx,%[2]s\ny,%[2]s\nx.,https://%[1]s/y.\ny.,https://%[1]s/x.\n", host, harness.OldTarget)
	for _, isDryRun := range []bool{true, false} {
		tenant.RunCLI(t, "import", file, "--domain", host, fmt.Sprint("--dry-run=", isDryRun)).AssertFailure(t, `leads back to "y."`, "1 row failed")
	}
	admin.WaitForPropagation()
	tenant.AssertRedirect(t, "y.", harness.OldTarget, harness.Headers{"Host": host})
}

func TestFirstRowGetsARepeatedCodeIfItRedirectsToAShortLink(t *testing.T) {
	t.Parallel()
	tenant, host := addTenantDomain(t)
	file := writeTempFile(t, "code,url\nold,https://%[1]s/new\nold,%[2]s\nnew,%[2]s\n", host, harness.OldTarget)
	tenant.RunCLI(t, "import", file, "--domain", host).AssertFailure(t, "line 3 (old)", "taken by line 2", "1 row failed")
	admin.WaitForPropagation()
	tenant.AssertRedirect(t, "old", "https://"+host+"/new", harness.Headers{"Host": host})
}

func TestFailedCaseVariantNamesTheFlagThatImportsIt(t *testing.T) {
	t.Parallel()
	tenant, host := addTenantDomain(t)
	file := writeTempFile(t, "code,url\naB3,%s\nAb3,not a URL\n", harness.OldTarget)
	tenant.RunCLI(t, "import", file, "--domain", host, "--ignore-case").AssertFailure(t, "1 row failed")
	corrected := writeTempFile(t, "code,url\nAb3,%s\n", harness.NewTarget)
	tenant.RunCLI(t, "import", corrected, "--domain", host, "--ignore-case").AssertFailure(t, "--no-ignore-case")
	harness.AssertContains(t, tenant.MustRunCLI(t, "import", corrected, "--domain", host, "--no-ignore-case"), "Imported 1 link;")
}
