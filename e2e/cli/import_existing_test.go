package cli_test

import (
	"fmt"
	"os"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
)

func TestRowFailsIfTheExistingLinkLacksItsRestriction(t *testing.T) {
	t.Parallel()
	tenant, host := addTenantDomain(t)
	file := writeTempFile(t, "code,url,password,max_clicks,expires_at\nopen,%[1]s,,,\ngated,%[1]s,sesame,5,2099-01-01\n"+
		"open,%[1]s,sesame,,\nopen,%[1]s,,5,\nopen,%[1]s,,,2099-01-01\n", harness.OldTarget)
	for _, isDryRun := range []bool{true, false, false} {
		tenant.RunCLI(t, "import", file, "--domain", host, fmt.Sprint("--dry-run=", isDryRun)).
			AssertFailure(t, "the row's password", "the row's max_clicks", "the row's expires_at", "3 rows failed")
	}
	exported := writeTempFile(t, "%s", tenant.MustRunCLI(t, "export"))
	harness.AssertContains(t, tenant.MustRunCLI(t, "import", exported), "Imported 0 links; 2 already there; 0 failed")
}

func TestShortURLThatIsOnlyADomainIsItsRoot(t *testing.T) {
	t.Parallel()
	_, host := addTenantDomain(t)
	admin.MustRunCLI(t, "import", writeTempFile(t, "short_url,url\n%s,%s\nmenu.pdf,%s\n", host, harness.OldTarget, harness.NewTarget), "--domain", host)
	admin.WaitForPropagation()
	admin.AssertRedirect(t, "", harness.OldTarget, harness.Headers{"Host": host})
	admin.AssertRedirect(t, "menu.pdf", harness.NewTarget, harness.Headers{"Host": host})
}

func TestFailedRowsNeverReplaceAnExistingFile(t *testing.T) {
	t.Parallel()
	file, output := writeTempFile(t, "code,url\nbad,not a URL\n"), writeTempFile(t, "corrections")
	admin.RunCLI(t, "import", file, "--failed-rows", output).AssertFailure(t, "already exists")
	content, err := os.ReadFile(output)
	harness.RequireNoError(t, err)
	harness.AssertEqual(t, "content", string(content), "corrections")
}

func TestRootLinkRedirectsToALaterLinkAndSurvivesExport(t *testing.T) {
	t.Parallel()
	source, host := harness.StartServer(t).Client, harness.GenerateName("d")+".example"
	source.MustRunCLI(t, "domains", "add", host, "--workspace", harness.GenerateName("w"))
	source.WaitForPropagation()
	file := writeTempFile(t, "short_url,url\n%[1]s/,https://%[1]s/start\n%[1]s/start,%[2]s\n", host, harness.OldTarget)
	dryRun := source.RunCLI(t, "import", file, "--dry-run")
	harness.AssertContains(t, dryRun.Stderr, "1 link and 1 setting; 0 already there; 0 failed")
	harness.AssertEqual(t, "report", listReportLines(source.RunCLI(t, "import", file)), listReportLines(dryRun))
	harness.AssertContains(t, source.MustRunCLI(t, "import", file), "2 already there; 0 failed")

	exported := writeTempFile(t, "%s", source.MustRunCLI(t, "export"))
	dryRun = admin.RunCLI(t, "import", exported, "--dry-run")
	harness.AssertContains(t, dryRun.Stderr, "; 0 failed")
	harness.AssertEqual(t, "report", listReportLines(admin.RunCLI(t, "import", exported)), listReportLines(dryRun))
	admin.WaitForPropagation()
	admin.AssertRedirect(t, "", "https://"+host+"/start", harness.Headers{"Host": host})

	// This code would take over the root's target, which resolves to "start" without it.
	source.MustRunCLI(t, "domains", "edit", host, "--home-url", "https://"+host+"/start.")
	source.WaitForPropagation()
	source.RunCLI(t, "import", writeTempFile(t, "code,url\nstart.,https://%s/\n", host), "--domain", host).AssertFailure(t, "cycle")
}

func TestRootLinkFailsInACycleOrWithoutItsLink(t *testing.T) {
	t.Parallel()
	for path, expectedMessage := range map[string]string{"": "cycle", "back": "cycle", "missing": "not a link of this workspace"} {
		_, host := addTenantDomain(t)
		file := writeTempFile(t, "short_url,url\n%[1]s/,https://%[1]s/%[2]s\n%[1]s/back,https://%[1]s/\n", host, path)
		dryRun := admin.RunCLI(t, "import", file, "--dry-run")
		dryRun.AssertFailure(t, expectedMessage, "1 row failed")
		harness.AssertEqual(t, "report", listReportLines(admin.RunCLI(t, "import", file)), listReportLines(dryRun))
	}
}
