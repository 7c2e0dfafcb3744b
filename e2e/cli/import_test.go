package cli_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

func TestImportKeepsRestrictedLinksInactive(t *testing.T) {
	t.Parallel()
	prefix := harness.GenerateName("r")
	file := writeTempFile(t, "code,url,password,banned,expire_in,max_visits,visit_count\n"+
		"%[1]sopen,%[2]s,false,false,,,3\n%[1]slocked,%[2]s,true,false,,,3\n%[1]sbanned,%[2]s,false,true,,,3\n"+
		"%[1]sended,%[2]s,false,false,2024-05-06T07:00:00Z,,3\n%[1]sused,%[2]s,false,false,,3,3\n", prefix, harness.OldTarget)
	admin.RunCLI(t, "import", file).AssertFailure(t, "line 3", "1 row failed")
	admin.AssertRedirect(t, prefix+"open", harness.OldTarget)
	admin.AssertPage(t, prefix+"locked", 404)
	admin.AssertPage(t, prefix+"banned", 410)
	for _, suffix := range []string{"ended", "used"} {
		harness.AssertEqual(t, suffix+" location", admin.CallEdge(t, 0, "POST", prefix+suffix, "").Header.Get("Location"), "")
	}
	harness.AssertEqual(t, "state", harness.DecodeCLIOutput[api.Link](t, admin, "links", "show", prefix+"used").State, api.StateExhausted)
}

func TestImportKeepsTheWholePathOfAShortURL(t *testing.T) {
	t.Parallel()
	tenant, host := addTenantDomain(t)
	prefixHost, code := harness.GenerateName("d")+".example", harness.GenerateName("faq")
	admin.MustRunCLI(t, "domains", "add", prefixHost+"/help", "--workspace", tenant.Workspace)
	file := writeTempFile(t, "short_url,url\nhttps://old.example/help/%s,%s\n", code, harness.OldTarget)
	for _, domain := range []string{"default", host, prefixHost + "/help"} {
		admin.MustRunCLI(t, "import", file, "--domain", domain)
	}
	admin.WaitForPropagation()
	for _, requestHost := range []string{"old.example", host, prefixHost} {
		admin.AssertRedirect(t, "help/"+code, harness.OldTarget, harness.Headers{"Host": requestHost})
	}
	admin.AssertPage(t, code, 404)
	for _, args := range [][]string{{"help/" + code, "--domain", host}, {host + "/help/" + code}, {"https://" + host + "/help%2F" + code}} {
		harness.AssertEqual(t, "code", harness.DecodeCLIOutput[api.Link](t, tenant, append([]string{"links", "show"}, args...)...).Code, "help/"+code)
	}
	harness.AssertEqual(t, "code", harness.DecodeCLIOutput[api.Link](t, tenant, "links", "show", prefixHost+"/help/"+code).Code, code)
}

func TestExportKeepsDeletedAliasesReserved(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"jsonl", "csv"} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			source := harness.StartServer(t).Client
			owner, blockedTenant := source.CreateTenant(t), source.CreateTenant(t)
			plain, blocked, blockedTenantAlias := harness.GenerateName("menu"), harness.GenerateName("scam"), harness.GenerateName("spam")
			for alias, tenant := range map[string]*harness.Client{plain: owner, blocked: owner, blockedTenantAlias: blockedTenant} {
				shortURL := tenant.CreateLink(t, harness.JSON{"alias": alias}).ShortURL
				if alias == blocked {
					source.MustRunCLI(t, "blocks", "add", "link", shortURL)
				}
				tenant.MustRunCLI(t, "links", "delete", alias)
			}
			source.MustRunCLI(t, "blocks", "add", "workspace", blockedTenant.Workspace)

			file := writeTempFile(t, "%s", source.MustRunCLI(t, "export", "--format", format))
			harness.AssertContains(t, admin.MustRunCLI(t, "import", file, "--dry-run"), `"deleted":true`)
			harness.AssertContains(t, admin.MustRunCLI(t, "import", file), "Imported 0 links and 2 settings", "deleted links: 3")
			harness.AssertContains(t, admin.MustRunCLI(t, "import", file), "Imported 0 links; 3 already there; 0 failed")
			other := admin.CreateTenant(t)
			other.PostLink(t, harness.JSON{"alias": strings.ToUpper(plain)}).RequireStatus(t, 409)
			other.PostLink(t, harness.JSON{"alias": blockedTenantAlias}).RequireStatus(t, 409)
			owner = admin.CreateWorkspaceClient(t, owner.Workspace)
			owner.PostLink(t, harness.JSON{"alias": blocked}).AssertProblem(t, 422, "blocked")
			owner.CreateLink(t, harness.JSON{"alias": plain})
		})
	}
}

// The proxy requests each short URL after every request, and so checks each state in which an import can be interrupted.
func TestRestrictedLinksNeverRedirectDuringImport(t *testing.T) {
	t.Parallel()
	source := harness.StartServer(t).Client
	tenant, blockedTenant, host := source.CreateTenant(t), source.CreateTenant(t), harness.GenerateName("bad")+".example"
	blocked, blockedAlias := tenant.CreateLink(t, nil), tenant.CreateLink(t, harness.JSON{"alias": harness.GenerateName("Café")})
	links := []api.Link{
		blocked, blockedAlias, blockedTenant.CreateLink(t, nil), tenant.CreateLink(t, harness.JSON{"url": "https://" + host + "/"}),
		tenant.CreateLink(t, harness.JSON{"tags": []string{"ended"}}), tenant.CreateLink(t, harness.JSON{"tags": []string{"moved"}}),
	}
	tenant.MustRunCLI(t, "tags", "disable", "ended")
	tenant.MustRunCLI(t, "tags", "point", "moved", harness.NewTarget)
	for _, block := range [][2]string{{"link", blocked.ShortURL}, {"link", blockedAlias.ShortURL}, {"host", host}, {"workspace", blockedTenant.Workspace}} {
		source.MustRunCLI(t, "blocks", "add", block[0], block[1])
	}
	file := writeTempFile(t, "%s", source.MustRunCLI(t, "export"))

	var isInterrupting atomic.Bool
	isInterrupting.Store(true)
	proxied := admin.StartProxy(t, func(w http.ResponseWriter, r *http.Request, forward http.Handler) {
		if isInterrupting.Load() && strings.HasSuffix(r.URL.Path, "/batch") {
			// The batch is applied, but the import gets an error that it does not retry.
			forward.ServeHTTP(httptest.NewRecorder(), r)
			w.WriteHeader(http.StatusInternalServerError)
		} else {
			forward.ServeHTTP(w, r)
		}
		for _, link := range links {
			for edge := range admin.EdgeURLs {
				if admin.CallEdge(t, edge, "GET", link.Code, "").Header.Get("Location") == link.URL {
					t.Errorf("/%s redirects to its own target after %s %s", link.Code, r.Method, r.URL.Path)
				}
			}
		}
	})
	proxied.RunCLI(t, "import", file).AssertFailure(t, "safe to run again")
	isInterrupting.Store(false)
	harness.AssertContains(t, proxied.MustRunCLI(t, "import", file), "0 failed")
	admin.WaitForPropagation()
	for _, link := range links[:5] {
		admin.AssertPage(t, link.Code, 410)
		harness.AssertEqual(t, "stored target", harness.DecodeCLIOutput[api.Link](t, admin,
			"links", "show", link.Code, "--workspace", link.Workspace).Fields, link.Fields)
	}
	admin.AssertRedirect(t, links[5].Code, harness.NewTarget)
}

func TestImportWithoutMetadataRecordsKeepsOverrides(t *testing.T) {
	t.Parallel()
	tenant := harness.StartServer(t).CreateTenant(t)
	stopped, retargeted := tenant.CreateLink(t, harness.JSON{"tags": []string{"ended"}}), tenant.CreateLink(t, harness.JSON{"tags": []string{"moved"}})
	tenant.MustRunCLI(t, "tags", "disable", "ended")
	tenant.MustRunCLI(t, "tags", "point", "moved", harness.NewTarget)
	lines := strings.SplitAfterN(tenant.MustRunCLI(t, "export"), "\n", 3)

	admin.RunCLI(t, "import", writeTempFile(t, "%.30s\n%s%s", lines[0], lines[1], lines[2])).AssertFailure(t, "line 1", "the import stopped")
	admin.AssertPage(t, stopped.Code, 404)
	admin.MustRunCLI(t, "import", writeTempFile(t, "%s", lines[2]))
	admin.WaitForPropagation()
	admin.AssertPage(t, stopped.Code, 410)
	admin.AssertRedirect(t, retargeted.Code, harness.NewTarget)
}

func TestExportKeepsBlockOfUnusedShortURL(t *testing.T) {
	t.Parallel()
	source, alias := harness.StartServer(t).Client, harness.GenerateName("login")
	source.MustRunCLI(t, "blocks", "add", "link", source.URL+"/"+alias, "--force")
	admin.MustRunCLI(t, "import", writeTempFile(t, "%s", source.MustRunCLI(t, "export")))
	admin.WaitForPropagation()
	admin.PostLink(t, harness.JSON{"alias": alias}).AssertProblem(t, 422, "blocked")
}

func TestImportKeepsLinkRepointedAwayFromBlockedHost(t *testing.T) {
	t.Parallel()
	source, host := harness.StartServer(t).Client, harness.GenerateName("bad")+".example"
	tenant := source.CreateTenant(t)
	code := tenant.CreateLink(t, harness.JSON{"url": "https://www." + host + "/", "tags": []string{"moved"}}).Code
	tenant.MustRunCLI(t, "tags", "point", "moved", harness.NewTarget)
	source.MustRunCLI(t, "blocks", "add", "host", host)
	file := writeTempFile(t, "%s", source.MustRunCLI(t, "export"))
	harness.AssertContains(t, admin.MustRunCLI(t, "import", file), "Imported 1 link")
	harness.AssertContains(t, admin.MustRunCLI(t, "import", file), "1 already there")
	admin.AssertRedirect(t, code, harness.NewTarget)
	imported := admin.CallAPI(t, "GET", harness.BuildLinkPath(code)+"?workspace="+tenant.Workspace, nil)
	harness.AssertEqual(t, "keeps its own target", imported.Contains("https://www."+host+"/"), true)
}

func TestImportKeepsBlockOnCustomDomain(t *testing.T) {
	t.Parallel()
	source, host, alias := harness.StartServer(t).Client, harness.GenerateName("d")+".example", harness.GenerateName("scam")
	tenant := source.CreateTenant(t)
	source.MustRunCLI(t, "domains", "add", host+"/AB", "--workspace", tenant.Workspace)
	source.MustRunCLI(t, "blocks", "add", "link", tenant.CreateLink(t, harness.JSON{"alias": alias, "domain": host + "/AB"}).ShortURL)
	admin.MustRunCLI(t, "import", writeTempFile(t, "%s", source.MustRunCLI(t, "export")))
	admin.AssertPage(t, "AB/"+alias, 410, harness.Headers{"Host": host})
	admin.CreateLink(t, harness.JSON{"alias": alias})
}
