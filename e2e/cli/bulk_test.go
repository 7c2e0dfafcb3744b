package cli_test

import (
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

func getLinkByCode(t *testing.T, c *harness.Client, code string) api.Link {
	t.Helper()
	return harness.DecodeBody[api.Link](t, c.CallAPI(t, "GET", harness.BuildLinkPath(code), nil), 200)
}

func TestEditedExportChangesOnlyTheEditedCells(t *testing.T) {
	t.Parallel()
	for _, format := range []string{"csv", "jsonl"} {
		tenant := admin.CreateTenant(t)
		domain := harness.GenerateName("go-") + ".example"
		admin.CallAPI(t, "POST", "/api/v1/domains", harness.JSON{"domain": domain, "workspace": tenant.Workspace}).RequireStatus(t, 201)
		tenant.CreateLink(t, harness.JSON{
			"domain": domain, "alias": "menu", "title": "=1+1", "tags": []string{"a,b", "c"}, "expires_in": 3600, "password": "secret", "max_clicks": 3,
			"cache_seconds": 0, "rules": []harness.JSON{{"url": harness.OldTarget, "systems": []string{"ios"}}},
		})
		tenant.CallAPI(t, "DELETE", harness.BuildLinkPath(tenant.CreateLink(t, nil).Code), nil).RequireStatus(t, 204)
		editedCode := tenant.CreateLink(t, harness.JSON{"url": "https://example.com/typo", "title": "blanked"}).Code
		staleCode := tenant.CreateLink(t, nil).Code
		export := tenant.MustRunCLI(t, "export", "--format", format)
		path := writeTempFile(t, "%s", strings.NewReplacer("/typo", "/fixed", "blanked", "").Replace(export))

		harness.AssertContains(t, tenant.MustRunCLI(t, "links", "edit", "--file", path, "--dry-run"), editedCode+`: set url to "https://example.com/fixed"`+"\n")
		harness.AssertEqual(t, "version after a dry run", getLinkByCode(t, tenant, editedCode).Version, int64(1))
		for _, expected := range []map[string]int{{"changed": 1, "unchanged": 2, "failed": 0}, {"changed": 0, "unchanged": 3, "failed": 0}} {
			harness.AssertEqual(t, format, harness.DecodeCLIOutput[map[string]int](t, admin, "links", "edit", "--file", path), expected)
		}
		edited := getLinkByCode(t, tenant, editedCode)
		harness.AssertEqual(t, "url and title", edited.URL+" "+edited.Title, "https://example.com/fixed blanked")

		tenant.CallAPI(t, "PATCH", harness.BuildLinkPath(staleCode), harness.JSON{"url": "https://example.com/later"}).RequireStatus(t, 200)
		tenant.RunCLI(t, "links", "edit", "--file", path).AssertFailure(t, "has version 2", "--ignore version", "1 row failed")
		harness.AssertEqual(t, "later edit", getLinkByCode(t, tenant, staleCode).URL, "https://example.com/later")
	}
}

func TestEditFileReportsFailedRowsAndAppliesTheOthersInOrder(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	first, second := tenant.CreateLink(t, harness.JSON{"title": "old", "ref": "r"}), tenant.CreateLink(t, harness.JSON{"tags": []string{"recalled"}})
	tenant.MustRunCLI(t, "tags", "disable", "recalled")
	path := writeTempFile(t, "short_url,url,title,tags,ref\n%[1]s,,new,,\n%[1]s,,old,,\n%[2]s,javascript:0,,,\n%[2]s,,,other,\nhttps://other.example/%[3]s,,x,,\nmissing,,x,,\n",
		first.ShortURL, second.ShortURL, first.Code)
	tenant.RunCLI(t, "links", "edit", "--file", path, "--clear-empty", "ref").
		AssertFailure(t, "line 4: url", `line 5: the edit would drop the tag "recalled"`, `line 6: "other.example"`, "line 7: code", "Updated 2 links", "4 rows failed")
	edited := getLinkByCode(t, tenant, first.Code)
	harness.AssertEqual(t, "link", []any{edited.URL, edited.Title, edited.Ref, edited.Version}, []any{harness.OldTarget, "old", "", int64(3)})
}

func TestEditFileAppliesFlagsToEveryRow(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	code := tenant.CreateLink(t, harness.JSON{"tags": []string{"q1"}, "password": "secret"}).Code
	path := writeTempFile(t, "code,new target\n%s,https://example.com/new\n", code)
	tenant.RunCLI(t, "links", "edit", "--file", path).AssertFailure(t, "nothing to change", "new target")
	tenant.MustRunCLI(t, "links", "edit", "--file", path, "--column", "new target", "--add-tag", "q2", "--expires-at", "2099-01-01", "--clear", "password")
	edited := getLinkByCode(t, tenant, code)
	harness.AssertEqual(t, "link", []any{edited.URL, edited.Tags, edited.ExpiresAt.Year(), edited.HasPassword}, []any{"https://example.com/new", []string{"q1", "q2"}, 2099, false})
}

func TestDeleteFileDeletesItsLinksExceptInADryRun(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	code, keptCode := tenant.CreateLink(t, nil).Code, tenant.CreateLink(t, nil).Code
	path := writeTempFile(t, "code,expires_at\n%s,unparsable\nmissing,\n", code)
	tenant.RunCLI(t, "links", "delete", code, "--dry-run").AssertFailure(t, "requires --file")
	tenant.RunCLI(t, "links", "delete", keptCode, "--file", path).AssertFailure(t, "either a link or --file")
	tenant.RunCLI(t, "links", "delete", "--file", path, "--dry-run").AssertFailure(t, "line 3", "Would delete 1 link")
	harness.AssertEqual(t, "codes after a dry run", tenant.ListCodes(t, ""), []string{keptCode, code})
	tenant.RunCLI(t, "links", "delete", "--file", path).AssertFailure(t, "line 3", "Deleted 1 link", "1 row failed")
	harness.AssertEqual(t, "codes", tenant.ListCodes(t, ""), []string{keptCode})
}
