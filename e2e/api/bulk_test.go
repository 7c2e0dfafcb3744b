package api_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

const bulkPathPrefix = "/api/v1/links/batch/"

func postBulk(t *testing.T, c *harness.Client, operation string, items ...any) (results []api.Result, statuses []int) {
	t.Helper()
	results = harness.DecodeBody[api.Results](t, c.CallAPI(t, "POST", bulkPathPrefix+operation, harness.JSON{"links": items}), 200).Results
	for _, result := range results {
		statuses = append(statuses, result.Status)
	}
	return results, statuses
}

func TestBulkChangesReachCachedRedirectsAndLeaveAdjacentLinks(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	created, _ := tenant.PostBatch(t, slices.Repeat([]harness.JSON{{"url": harness.OldTarget}}, 3))
	updatedCode, deletedCode, adjacentCode := created[0].Link.Code, created[1].Link.Code, created[2].Link.Code
	for _, result := range created {
		admin.AssertRedirect(t, result.Link.Code, harness.OldTarget)
	}
	postBulk(t, tenant, "update", harness.JSON{"code": updatedCode, "patch": harness.JSON{"url": "https://example.com/corrected"}})
	_, statuses := postBulk(t, tenant, "delete", harness.JSON{"code": deletedCode, "version": 1}, harness.JSON{"code": deletedCode}, harness.JSON{"code": adjacentCode, "version": 0})
	harness.AssertEqual(t, "statuses of the delete", statuses, []int{204, 404, 412})
	admin.WaitForPropagation()
	admin.AssertRedirect(t, updatedCode, "https://example.com/corrected")
	admin.AssertPage(t, deletedCode, 410)
	admin.AssertRedirect(t, adjacentCode, harness.OldTarget)
}

func TestInvalidBulkItemFailsAloneAndNamesItsField(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	code := tenant.CreateLink(t, nil).Code
	results, statuses := postBulk(t, tenant, "update",
		harness.JSON{"patch": harness.JSON{}}, harness.JSON{"code": code}, harness.JSON{"code": code, "url": harness.OldTarget},
		harness.JSON{"code": code, "patch": harness.JSON{"password": ""}}, harness.JSON{"code": code, "patch": harness.JSON{"max_clicks": 0}},
		nil, harness.JSON{"code": code, "patch": harness.JSON{"title": "new"}})
	harness.AssertEqual(t, "statuses", statuses, []int{422, 422, 400, 422, 422, 400, 200})
	for i, expected := range []string{"/code", "/patch", "/url", "/patch/password", "/patch/max_clicks"} {
		harness.AssertEqual(t, "field", results[i].Error.Field, expected)
	}
	tenant.CallAPI(t, "POST", bulkPathPrefix+"get", harness.JSON{"links": slices.Repeat([]harness.JSON{{"code": code}}, api.MaxBatch+1)}).AssertProblem(t, 413, "links")
}

func TestBulkItemsAreAuthorizedLikeSingleRequests(t *testing.T) {
	t.Parallel()
	owner, otherTenant := admin.CreateTenant(t), admin.CreateTenant(t)
	domain := harness.GenerateName("go-") + ".example"
	admin.CallAPI(t, "POST", "/api/v1/domains", harness.JSON{"domain": domain, "workspace": owner.Workspace}).RequireStatus(t, 201)
	code := owner.CreateLink(t, harness.JSON{"max_clicks": 5}).Code
	owner.CreateLink(t, harness.JSON{"domain": domain, "alias": "Menu"})
	for operation, patch := range map[string]harness.JSON{"get": nil, "update": {"disabled": true}, "delete": nil} {
		items := []harness.JSON{{"code": code}, {"code": "Menu", "domain": domain}, {"code": domain + "/Menu"}}
		if patch != nil {
			items[0]["patch"], items[1]["patch"], items[2]["patch"] = patch, patch, patch
		}
		_, statuses := postBulk(t, otherTenant, operation, items[0], items[1], items[2])
		harness.AssertEqual(t, operation, statuses, []int{404, 404, 404})
		admin.CreateWorkspaceClient(t, owner.Workspace, "create").CallAPI(t, "POST", bulkPathPrefix+operation, harness.JSON{"links": items}).AssertProblem(t, 403, "scope")
	}
	reader := admin.CreateWorkspaceClient(t, owner.Workspace, "read")
	_, statuses := postBulk(t, reader, "get?include=gates", harness.JSON{"code": code})
	harness.AssertEqual(t, "gates without the write scope", statuses, []int{403})
	results, statuses := postBulk(t, reader, "get?include=clicks", harness.JSON{"code": "MENU", "domain": strings.ToUpper(domain)}, harness.JSON{"code": code})
	harness.AssertEqual(t, "statuses", statuses, []int{200, 200})
	harness.AssertEqual(t, "links", []any{results[0].Link.Code, results[1].Link.State, *results[1].Link.Clicks}, []any{"Menu", api.StateActive, int64(0)})
}
