package api_test

import (
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

func TestScopeDoesNotImplyOtherScopes(t *testing.T) {
	t.Parallel()
	owner := admin.CreateTenant(t)
	path := harness.BuildLinkPath(owner.CreateLink(t, nil).Code)
	requests := []struct {
		scope, method, path string
		body                any
	}{
		{"create", "POST", "/api/v1/links", harness.JSON{"url": harness.OldTarget}},
		{"read", "GET", path, nil}, {"read", "GET", path + "/stats", nil}, {"read", "GET", "/api/v1/links", nil},
		{"write", "PATCH", path, harness.JSON{"title": "t"}}, {"write", "PUT", "/api/v1/tags/t", harness.JSON{"disabled": true}},
		{"admin", "GET", "/api/v1/keys", nil}, {"admin", "GET", "/api/v1/blocks", nil}, {"admin", "GET", "/api/v1/backup", nil},
		{"admin", "GET", path + "?include=gates", nil}, {"admin", "GET", "/api/v1/session?workspace=default", nil},
	}
	for _, scope := range []string{"create", "read", "write", "manage"} {
		scopedClient := admin.CreateWorkspaceClient(t, owner.Workspace, scope)
		for _, testCase := range requests {
			response := scopedClient.CallAPI(t, testCase.method, testCase.path, testCase.body)
			if (response.Status < 300) != (testCase.scope == scope) || response.Status >= 300 && response.Status != 403 {
				t.Errorf("a key with scope %s received status %d for %s %s", scope, response.Status, testCase.method, testCase.path)
			}
		}
	}
	otherTenant := admin.CreateTenant(t)
	for _, testCase := range []struct{ method, suffix string }{{"GET", ""}, {"GET", "/stats"}, {"GET", "/qr"}, {"PATCH", ""}, {"DELETE", ""}} {
		otherTenant.CallAPI(t, testCase.method, path+testCase.suffix, harness.JSON{}).AssertProblem(t, 404, "code")
	}
	harness.AssertEqual(t, "session", harness.DecodeBody[api.Session](t, otherTenant.CallAPI(t, "GET", "/api/v1/session", nil), 200).Workspace,
		otherTenant.Workspace)
	workspaces := harness.DecodeBody[api.Workspaces](t, admin.CallAPI(t, "GET", "/api/v1/workspaces", nil), 200).Workspaces
	if !slices.Contains(workspaces, owner.Workspace) {
		t.Errorf("%s is not among %v", owner.Workspace, workspaces)
	}
}

func TestRevokedKeyIsRejected(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	listing := admin.CallAPI(t, "GET", "/api/v1/keys?workspace="+tenant.Workspace, nil)
	keys := harness.DecodeBody[api.Keys](t, listing, 200).Keys
	if len(keys) != 1 || listing.Contains(tenant.APIKey) {
		t.Fatalf("the listing is %s", listing.Body)
	}
	harness.AssertEqual(t, "created_by", tenant.CreateLink(t, nil).CreatedBy, keys[0].ID)
	for _, header := range []string{"", "Basic " + tenant.APIKey, "Bearer " + tenant.APIKey + "x", "Bearer sf_" + keys[0].ID + "_"} {
		tenant.PostLink(t, nil, harness.Headers{"Authorization": header}).AssertProblem(t, 401, "Authorization")
	}
	admin.CallAPI(t, "DELETE", "/api/v1/keys/"+keys[0].ID, nil).RequireStatus(t, 204)
	tenant.PostLink(t, nil).AssertProblem(t, 401, "revoked")
	admin.CallAPI(t, "DELETE", "/api/v1/keys/"+keys[0].ID, nil).RequireStatus(t, 204)
	admin.CallAPI(t, "DELETE", "/api/v1/keys/0000000000000000", nil).AssertProblem(t, 404, "id")
	admin.CallAPI(t, "POST", "/api/v1/keys", harness.JSON{"scopes": []string{"root"}}).AssertProblem(t, 422, "scopes")
	admin.CallAPI(t, "POST", "/api/v1/signin", harness.JSON{"token": ""}).AssertProblem(t, 401, "token")
}

func TestLongestMatchingDomainIsSelected(t *testing.T) {
	t.Parallel()
	host, alias := harness.GenerateName("go-")+".example", harness.GenerateName("menu-")
	hostOwner, segmentOwner := admin.CreateTenant(t), admin.CreateTenant(t)
	admin.CallAPI(t, "POST", "/api/v1/domains", harness.JSON{"domain": strings.ToUpper(host), "workspace": hostOwner.Workspace, "home_url": "example.com/home"}).
		RequireStatus(t, 201)
	admin.CallAPI(t, "POST", "/api/v1/domains", harness.JSON{"domain": host + "/MEALS", "workspace": segmentOwner.Workspace}).RequireStatus(t, 201)
	admin.CallAPI(t, "POST", "/api/v1/domains", harness.JSON{"domain": host + "/meals"}).AssertProblem(t, 409, "domain")
	admin.CallAPI(t, "POST", "/api/v1/domains", harness.JSON{"domain": host + "/a/b"}).AssertProblem(t, 422, "domain")
	segmentOwner.PostLink(t, harness.JSON{"domain": host}).AssertProblem(t, 422, "domain")
	segmentOwner.PostLink(t, harness.JSON{"url": "http://" + host + "./x"}).AssertProblem(t, 422, "own domains")

	admin.CreateLink(t, harness.JSON{"alias": alias, "url": harness.OldTarget + "/default"})
	hostOwner.CreateLink(t, harness.JSON{"alias": alias, "domain": host})
	created := segmentOwner.CreateLink(t, harness.JSON{"code": alias, "domain": host + "/MEALS", "url": harness.NewTarget})
	shortURL, err := url.Parse(created.ShortURL)
	harness.AssertEqual(t, "short_url", []any{shortURL.Hostname(), shortURL.Path, err}, []any{host, "/MEALS/" + alias, nil})
	segmentOwner.CallAPI(t, "GET", harness.BuildLinkPath(alias)+"?domain="+shortURL.Host+"/MEALS", nil).RequireStatus(t, 200)
	domainPath, hostHeader := "/api/v1/domains/"+url.PathEscape(created.Domain), harness.Headers{"Host": strings.ToUpper(host) + ":443"}
	admin.CallAPI(t, "PATCH", domainPath, harness.JSON{"gone_url": "https://example.com/gone"}).RequireStatus(t, 200)
	admin.WaitForPropagation()
	admin.AssertRedirect(t, alias, harness.OldTarget+"/default", harness.Headers{"Host": "elsewhere.example"})
	admin.AssertRedirect(t, alias, harness.OldTarget, hostHeader)
	admin.AssertRedirect(t, "MEALS/"+alias+".", harness.NewTarget, hostHeader)
	admin.AssertRedirect(t, "", "https://example.com/home", hostHeader)
	admin.AssertPage(t, "MEALS/", 404, hostHeader)
	admin.AssertPage(t, host+"/"+alias, 404)
	admin.AssertPage(t, host+"%2F"+alias, 404)

	harness.AssertEqual(t, "own domains", len(harness.DecodeBody[api.Domains](t, segmentOwner.CallAPI(t, "GET", "/api/v1/domains", nil), 200).Domains), 1)
	hostOwner.CallAPI(t, "GET", domainPath, nil).AssertProblem(t, 404, "domain")
	admin.CallAPI(t, "DELETE", domainPath, nil).AssertProblem(t, 409, "has links")
	segmentOwner.CallAPI(t, "DELETE", harness.BuildLinkPath(alias)+"?domain="+created.Domain, nil).RequireStatus(t, 204)
	admin.WaitForPropagation()
	admin.AssertRedirect(t, "MEALS/"+alias, "https://example.com/gone", hostHeader)
	harness.AssertEqual(t, "gone_url", harness.DecodeBody[api.Domain](t, segmentOwner.CallAPI(t, "GET", domainPath, nil), 200).GoneURL,
		"https://example.com/gone")
	admin.CallAPI(t, "DELETE", domainPath, nil).RequireStatus(t, 204)
}

func TestNewDomainNeverShadowsExistingLink(t *testing.T) {
	t.Parallel()
	host, alias := harness.GenerateName("old-")+".example", harness.GenerateName("sale-")
	hostOwner, other, hostHeader := admin.CreateTenant(t), admin.CreateTenant(t), harness.Headers{"Host": host}
	createDomain := func(domain string, owner *harness.Client) harness.Response {
		return admin.CallAPI(t, "POST", "/api/v1/domains", harness.JSON{"domain": domain, "workspace": owner.Workspace})
	}
	createDomain(host, hostOwner).RequireStatus(t, 201)
	createDomain(host+"/SHOP", hostOwner).RequireStatus(t, 201)
	hostOwner.CreateLink(t, harness.JSON{"alias": alias, "domain": host})
	hostOwner.CreateLink(t, harness.JSON{"alias": alias, "domain": host + "/SHOP"})
	createDomain(host+"/"+strings.ToUpper(alias), other).AssertProblem(t, 409, "address of a link")
	hostOwner.PostLink(t, harness.JSON{"alias": "shop", "domain": host}).AssertProblem(t, 409, "segment")

	for _, domain := range []string{host, host + "%2FSHOP"} {
		hostOwner.CallAPI(t, "DELETE", harness.BuildLinkPath(alias)+"?domain="+domain, nil).RequireStatus(t, 204)
		admin.CallAPI(t, "DELETE", "/api/v1/domains/"+domain, nil).RequireStatus(t, 204)
		admin.CallAPI(t, "GET", "/api/v1/domains/"+domain, nil).AssertProblem(t, 404, "domain")
	}
	other.CreateLink(t, harness.JSON{"alias": alias})
	other.CreateLink(t, harness.JSON{"alias": alias + "-2"})
	createDomain(host+"/shop", other).RequireStatus(t, 201)
	other.PostLink(t, harness.JSON{"alias": alias, "domain": host + "/shop"}).AssertProblem(t, 409, "alias")
	admin.WaitForPropagation()
	admin.AssertPage(t, alias, 410, hostHeader)
	admin.AssertPage(t, alias+"-2", 404, hostHeader)
	admin.AssertRedirect(t, other.CreateLink(t, nil).Code, harness.OldTarget, hostHeader)
}
