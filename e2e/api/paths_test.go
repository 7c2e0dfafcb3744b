package api_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

// registerHost returns a new tenant with a domain, and the header that selects that domain.
func registerHost(t *testing.T) (tenant *harness.Client, host string, hostHeader harness.Headers) {
	t.Helper()
	tenant, host = admin.CreateTenant(t), harness.GenerateName("d")+".example"
	admin.CallAPI(t, "POST", "/api/v1/domains", harness.JSON{"domain": host, "workspace": tenant.Workspace}).RequireStatus(t, 201)
	admin.WaitForPropagation()
	return tenant, host, harness.Headers{"Host": host}
}

func TestNestedAliasIsALinkOfItsOwn(t *testing.T) {
	t.Parallel()
	tenant, host, hostHeader := registerHost(t)
	tenant.CreateLink(t, harness.JSON{"alias": "docs", "domain": host})
	nested := tenant.CreateLink(t, harness.JSON{"alias": "Docs/intro.pdf", "domain": host, "url": harness.NewTarget})
	harness.AssertContains(t, nested.ShortURL, "/Docs/intro.pdf")
	for _, path := range []string{"docs", "docs/", "docs/)."} {
		tenant.AssertRedirect(t, path, harness.OldTarget, hostHeader)
	}
	for _, path := range []string{"Docs/intro.pdf", "docs/INTRO.pdf", "docs/intro.pdf/", "docs/intro.pdf).", "docs%2Fintro.pdf"} {
		tenant.AssertRedirect(t, path, harness.NewTarget, hostHeader)
	}
	for _, path := range []string{"intro.pdf", "docs/other", "docs//intro.pdf", "docs%5Cintro.pdf", "docs/x/../intro.pdf"} {
		tenant.AssertPage(t, path, 404, hostHeader)
	}
	tenant.AssertPage(t, host+"/docs", 404)
	preview := tenant.CallEdge(t, 0, "GET", "docs%2Fintro.pdf+", "", hostHeader)
	harness.AssertEqual(t, "preview continues to the link", preview.Contains(`href="/Docs/intro.pdf"`), true)

	apiPath := harness.BuildLinkPath("docs/intro.pdf") + "?domain=" + host
	harness.AssertEqual(t, "code", harness.DecodeBody[api.Link](t, tenant.CallAPI(t, "GET", apiPath, nil), 200).Code, "Docs/intro.pdf")
	harness.AssertEqual(t, "listing", tenant.ListCodes(t, ""), []string{"Docs/intro.pdf", "docs"})
	topLinks := tenant.WaitForStats(t, "/api/v1/stats", int64(8*len(tenant.EdgeURLs))).TopLinks
	harness.AssertEqual(t, "top link", topLinks[0].ShortURL, nested.ShortURL)
	tenant.CallAPI(t, "DELETE", apiPath, nil).RequireStatus(t, 204)
	tenant.WaitForPropagation()
	tenant.AssertPage(t, "Docs/intro.pdf", 410, hostHeader)
	tenant.AssertRedirect(t, "docs", harness.OldTarget, hostHeader)
}

func TestDefaultDomainTakesDotsButNoSlashInAnAlias(t *testing.T) {
	t.Parallel()
	tenant, name := admin.CreateTenant(t), harness.GenerateName("menu")
	tenant.CreateLink(t, harness.JSON{"alias": name + ".pdf"})
	tenant.AssertRedirect(t, name+".pdf.", harness.OldTarget)
	tenant.PostLink(t, harness.JSON{"alias": name + "/a"}).AssertProblem(t, 422, "own domains")
}

func TestNestedAliasAndPrefixDomainNeverShareAURL(t *testing.T) {
	t.Parallel()
	tenant, host, _ := registerHost(t)
	addDomain := func(segment string) harness.Response {
		return admin.CallAPI(t, "POST", "/api/v1/domains", harness.JSON{"domain": host + "/" + segment})
	}
	addDomain("shop").RequireStatus(t, 201)
	tenant.PostLink(t, harness.JSON{"alias": "SHOP/a", "domain": host}).AssertProblem(t, 409, "path segment")
	tenant.CreateLink(t, harness.JSON{"alias": "docs/a", "domain": host})
	tenant.CallAPI(t, "DELETE", harness.BuildLinkPath("docs/a")+"?domain="+host, nil).RequireStatus(t, 204)
	addDomain("DOCS").AssertProblem(t, 409, "would hide")

	for round := range 5 {
		segment := fmt.Sprint("race", round)
		responses := harness.RunConcurrently(2, func(index int) harness.Response {
			if index == 0 {
				return addDomain(segment)
			}
			return tenant.PostLink(t, harness.JSON{"alias": segment + "/a", "domain": host})
		})
		harness.AssertEqual(t, "statuses", harness.CountStatuses(responses), map[int]int{201: 1, 409: 1})
	}
}

func TestImportedAliasMatchesInAnyCaseBeforePunctuationIsTrimmed(t *testing.T) {
	t.Parallel()
	tenant, host, hostHeader := registerHost(t)
	tenant.CreateLink(t, harness.JSON{"code": "sale", "domain": host})
	tenant.CreateLink(t, harness.JSON{"code": "Sale!", "alias": "Sale!", "domain": host, "url": harness.NewTarget})
	tenant.AssertRedirect(t, "sale!", harness.NewTarget, hostHeader)
}

func TestImportedLinkMayRedirectToALinkOfItsWorkspace(t *testing.T) {
	t.Parallel()
	tenant, host, hostHeader := registerHost(t)
	newRow := func(code, targetCode string) harness.JSON {
		return harness.JSON{"code": code, "domain": host, "url": "https://" + host + "/" + targetCode}
	}
	foreignURL := admin.CreateTenant(t).CreateLink(t, nil).ShortURL
	_, statuses := tenant.PostBatch(t, []harness.JSON{
		newRow("a", "b"), newRow("b", "c?x=1"), {"code": "c", "domain": host, "url": harness.OldTarget},
		newRow("self", "self."), newRow("x", "y"), newRow("y", "x"), {"code": "foreign", "domain": host, "url": foreignURL},
		{"alias": "plain", "domain": host, "url": "https://" + host + "/c"},
	})
	harness.AssertEqual(t, "statuses", statuses, []int{201, 201, 201, 422, 422, 422, 422, 422})
	tenant.AssertRedirect(t, "a", "https://"+host+"/b", hostHeader)

	tenant.CallAPI(t, "DELETE", harness.BuildLinkPath("c")+"?domain="+host, nil).RequireStatus(t, 204)
	tenant.PostLink(t, newRow("c", "a")).AssertProblem(t, 422, "cycle")
}

func TestDryRunReturnsTheRealResultsAndChangesNothing(t *testing.T) {
	t.Parallel()
	tenant, host, hostHeader := registerHost(t)
	tenant.CreateLink(t, harness.JSON{"alias": "taken", "domain": host})
	var rows []harness.JSON
	for _, row := range [][2]string{
		{"new/a", harness.OldTarget}, {"new/a", harness.OldTarget}, {"new/a", harness.NewTarget}, {"taken", harness.OldTarget}, {"TAKEN", harness.NewTarget},
		{"chained", "https://" + host + "/aB3dEf7h"}, {"aB3dEf7h", harness.OldTarget}, {"api/v1/links", harness.OldTarget}, {"bad", "javascript:1"},
	} {
		rows = append(rows, harness.JSON{"code": row[0], "url": row[1], "domain": host})
	}
	var dryRunStatuses []int
	for _, result := range harness.DecodeBody[api.Results](t, tenant.CallAPI(t, "POST", "/api/v1/dry-run/links/batch", harness.JSON{"links": rows}), 200).Results {
		dryRunStatuses = append(dryRunStatuses, result.Status)
	}
	for path, body := range map[string]harness.JSON{
		"POST domains": {"domain": host + "/new"}, "PATCH domains/" + host: {"home_url": harness.NewTarget}, "POST blocks": {"workspace": tenant.Workspace},
	} {
		method, path, _ := strings.Cut(path, " ")
		harness.AssertEqual(t, path+" succeeds", admin.CallAPI(t, method, "/api/v1/dry-run/"+path, body).Status < 300, true)
	}
	tenant.CallAPI(t, "PUT", "/api/v1/dry-run/tags/t", harness.JSON{"disabled": true}).RequireStatus(t, 200)
	tenant.WaitForPropagation()
	harness.AssertEqual(t, "overrides", len(harness.DecodeBody[api.Tags](t, tenant.CallAPI(t, "GET", "/api/v1/tags", nil), 200).Tags), 0)
	harness.AssertEqual(t, "listing", tenant.ListCodes(t, ""), []string{"taken"})
	tenant.AssertPage(t, "", 404, hostHeader)
	tenant.AssertRedirect(t, "taken", harness.OldTarget, hostHeader)

	_, statuses := tenant.PostBatch(t, rows)
	harness.AssertEqual(t, "statuses", statuses, []int{201, 200, 409, 200, 409, 201, 201, 422, 422})
	harness.AssertEqual(t, "dry run statuses", dryRunStatuses, statuses)
}

func TestPreviewShowsAHostInUnicodeUnlessItImitatesAnother(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	for host, expected := range map[string]string{"bücher.example": "bücher.example", "ex\u0430mple.com": "xn--exmple-4nf.com"} {
		preview := tenant.CallEdge(t, 0, "GET", tenant.CreateLink(t, harness.JSON{"url": "https://" + host + "/"}).Code+"+", "")
		harness.AssertEqual(t, "preview shows "+expected, preview.Contains(`class="host">`+expected+"<"), true)
	}
}

func TestOmitCreatedKeepsOnlyTheLinksThatExisted(t *testing.T) {
	t.Parallel()
	row := harness.JSON{"code": harness.GenerateName("c"), "url": harness.OldTarget}
	response := admin.CallAPI(t, "POST", "/api/v1/links/batch?omit_created=true", harness.JSON{"links": []harness.JSON{row, row}})
	results := harness.DecodeBody[api.Results](t, response, 200).Results
	harness.AssertEqual(t, "created row", results[0], api.Result{Status: 201})
	harness.AssertEqual(t, "existing code", results[1].Link.Code, row["code"])
}
