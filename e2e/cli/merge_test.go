package cli_test

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

func TestImportedOverrideAppliesOnlyToItsOriginalLinks(t *testing.T) {
	t.Parallel()
	source, springFields := harness.StartServer(t).Client, harness.JSON{"tags": []string{"spring"}}
	overridingTenant, otherTenant := source.CreateTenant(t), source.CreateTenant(t)
	retargeted, unaffected, stopped := overridingTenant.CreateLink(t, springFields),
		otherTenant.CreateLink(t, springFields), overridingTenant.CreateLink(t, harness.JSON{"tags": []string{"ended"}})
	overridingTenant.MustRunCLI(t, "tags", "point", "spring", harness.NewTarget)
	overridingTenant.MustRunCLI(t, "tags", "disable", "ended")
	file := writeTempFile(t, "%s", source.MustRunCLI(t, "export"))

	for _, workspace := range []string{"", "merged"} {
		destination := harness.StartServer(t).Client
		path := "/api/v1/links?workspace=" + cmp.Or(workspace, overridingTenant.Workspace)
		existing := harness.DecodeBody[api.Link](t, destination.CallAPI(t, "POST",
			path, harness.JSON{"url": harness.OldTarget, "tags": []string{"spring"}}), 201)
		for _, summary := range []string{"Imported 3 links", "3 already there"} {
			harness.AssertContains(t, destination.MustRunCLI(t, "import", file, "--workspace="+workspace), summary)
		}
		destination.AssertRedirect(t, existing.Code, harness.OldTarget)
		destination.AssertRedirect(t, unaffected.Code, harness.OldTarget)
		destination.AssertRedirect(t, retargeted.Code, harness.NewTarget)
		destination.AssertPage(t, stopped.Code, 410)
	}
}

func TestImportPreservesOverridePrecedence(t *testing.T) {
	t.Parallel()
	source := harness.StartServer(t).Client
	tenant := source.CreateTenant(t)
	code := tenant.CreateLink(t, harness.JSON{"tags": []string{"a", "b"}}).Code
	tenant.MustRunCLI(t, "tags", "point", "b", harness.OldTarget+"/b")
	tenant.MustRunCLI(t, "tags", "point", "a", harness.NewTarget)
	admin.MustRunCLI(t, "import", writeTempFile(t, "%s", source.MustRunCLI(t, "export")))
	admin.WaitForPropagation()
	admin.AssertRedirect(t, code, harness.NewTarget)
}

func TestImportedBlockSkipsExistingLinkWithSameAlias(t *testing.T) {
	t.Parallel()
	source, alias := harness.StartServer(t).Client, harness.GenerateName("menu")
	source.MustRunCLI(t, "blocks", "add", "link", source.CreateLink(t, harness.JSON{"alias": alias, "url": harness.NewTarget}).ShortURL)
	admin.CreateLink(t, harness.JSON{"alias": alias})
	exported := source.MustRunCLI(t, "export")
	admin.RunCLI(t, "import", writeTempFile(t, "%s", exported)).AssertFailure(t, "taken")
	block, _, _ := strings.Cut(exported, "\n")
	admin.RunCLI(t, "import", writeTempFile(t, "%s", block)).AssertFailure(t, "did not come in")
	admin.WaitForPropagation()
	admin.AssertRedirect(t, alias, harness.OldTarget)
}

func TestImportNeverDropsPathSegmentOfShortURL(t *testing.T) {
	t.Parallel()
	tenant, host := admin.CreateTenant(t), harness.GenerateName("d")+".example"
	admin.MustRunCLI(t, "domains", "add", host, "--workspace", tenant.Workspace)
	file := writeTempFile(t, "short_url,url\nhttps://%s/docs/intro,%s\n", host, harness.OldTarget)
	tenant.MustRunCLI(t, "import", file)
	harness.AssertContains(t, tenant.MustRunCLI(t, "import", file, "--domain", host), "1 already there")
	admin.WaitForPropagation()
	admin.AssertRedirect(t, "docs/intro", harness.OldTarget, harness.Headers{"Host": host})
	admin.AssertPage(t, "intro", 404, harness.Headers{"Host": host})
}

func TestExistingOverrideNeverRetargetsImportedLink(t *testing.T) {
	t.Parallel()
	source, destination := harness.StartServer(t).Client, harness.StartServer(t).Client
	withTwoTags, withOneTag := source.CreateLink(t, harness.JSON{"tags": []string{"a", "b"}}), source.CreateLink(t, harness.JSON{"tags": []string{"c"}})
	source.MustRunCLI(t, "tags", "point", "b", harness.OldTarget+"/b")
	source.MustRunCLI(t, "tags", "point", "a", harness.NewTarget)
	// The override on a cannot be set at the destination, so the one on b would take precedence.
	destination.CreateLink(t, harness.JSON{"tags": []string{"a"}})
	destination.MustRunCLI(t, "tags", "point", "c", harness.NewTarget, "--force")
	destination.RunCLI(t, "import", writeTempFile(t, "%s", source.MustRunCLI(t, "export"))).
		AssertFailure(t, withTwoTags.Code, withOneTag.Code, "another target")
	destination.AssertPage(t, withTwoTags.Code, 404)
	destination.AssertPage(t, withOneTag.Code, 404)
}

func TestRepeatedImportReportsLinksItCannotDisable(t *testing.T) {
	t.Parallel()
	tenant := harness.StartServer(t).CreateTenant(t)
	code := tenant.CreateLink(t, harness.JSON{"tags": []string{"spring"}}).Code
	admin.MustRunCLI(t, "import", writeTempFile(t, "%s", tenant.MustRunCLI(t, "export")))
	tenant.MustRunCLI(t, "tags", "disable", "spring")
	admin.RunCLI(t, "import", writeTempFile(t, "%s", tenant.MustRunCLI(t, "export"))).AssertFailure(t, code, "disable it")
}

func TestImportSendsNoLinksIfOverrideFails(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.Method {
		case http.MethodGet:
			fmt.Fprint(w, `{"workspace":"w"}`)
		case http.MethodPost:
			t.Error("the import sent links after the override failed")
			fallthrough
		default:
			w.WriteHeader(http.StatusInternalServerError)
		}
	}))
	defer server.Close()
	file := writeTempFile(t, `{"setting":{"override":{"workspace":"w","tag":"a","disabled":true}}}
{"workspace":"w","code":"x","url":%q,"tags":["a"]}`, harness.OldTarget)
	(&harness.Client{URL: server.URL, APIKey: "key"}).RunCLI(t, "import", file).AssertFailure(t, "safe to run again")
}
