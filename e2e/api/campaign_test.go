package api_test

import (
	"fmt"
	"net/url"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

func TestWorkspaceSettingsAreMergedValidatedAndNeedTheManageScope(t *testing.T) {
	t.Parallel()
	manager := admin.CreateTenant(t, "manage")
	path := "/api/v1/workspaces/" + manager.Workspace
	assertSettings := func(response harness.Response, timeZone string, hasEvents bool) {
		t.Helper()
		harness.AssertEqual(t, "the workspace", harness.DecodeBody[api.Workspace](t, response, 200), api.Workspace{Name: manager.Workspace, TimeZone: timeZone, Events: hasEvents})
	}
	assertSettings(manager.CallAPI(t, "GET", path, nil), "UTC", true)
	assertSettings(manager.CallAPI(t, "PATCH", path, harness.JSON{"timezone": "Asia/Kolkata"}), "Asia/Kolkata", true)
	assertSettings(admin.CallAPI(t, "PATCH", path, harness.JSON{"events": false}), "Asia/Kolkata", false)

	for _, timeZone := range []string{"", "Local", "Mars/Olympus", "+05:30"} {
		manager.CallAPI(t, "PATCH", path, harness.JSON{"timezone": timeZone, "events": true}).AssertProblem(t, 422, "timezone")
	}
	manager.CallAPI(t, "PATCH", path, harness.JSON{"name": "other"}).AssertProblem(t, 422, "name")
	manager.CallAPI(t, "PATCH", path, harness.JSON{"zone": "UTC"}).AssertProblem(t, 400, "zone")
	manager.CallAPI(t, "PATCH", "/api/v1/workspaces/default", harness.JSON{}).AssertProblem(t, 403, "admin")
	admin.CallAPI(t, "PATCH", path+"-typo", harness.JSON{}).AssertProblem(t, 404, "typo")
	editor := admin.CreateWorkspaceClient(t, manager.Workspace)
	editor.CallAPI(t, "PATCH", path, harness.JSON{}).AssertProblem(t, 403, "manage")
	assertSettings(editor.CallAPI(t, "GET", path, nil), "Asia/Kolkata", false)

	assertSettings(manager.CallAPI(t, "PATCH", path, harness.JSON{"timezone": nil, "events": nil}), "UTC", true)
}

func TestListingHasClickTimesAndFiltersByHumanClicks(t *testing.T) {
	t.Parallel()
	tenant, start := admin.CreateTenant(t), time.Now().Truncate(time.Millisecond)
	imported := harness.GenerateName("imported-")
	admin.CallAPI(t, "POST", "/api/v1/links?workspace="+tenant.Workspace, harness.JSON{"url": harness.OldTarget, "code": imported, "clicks": 4}).RequireStatus(t, 201)
	clicked, previewed, unclicked := tenant.CreateLink(t, nil).Code, tenant.CreateLink(t, nil).Code, tenant.CreateLink(t, nil).Code
	tenant.CallEdge(t, 0, "GET", previewed, "", harness.Headers{"User-Agent": "Slackbot-LinkExpanding 1.0"})
	tenant.CallEdge(t, 0, "GET", clicked, "")
	tenant.WaitForStats(t, harness.BuildLinkPath(clicked)+"/stats", 1)
	betweenClicks := time.Now().Truncate(time.Millisecond)
	tenant.CallEdge(t, 0, "GET", clicked, "")
	tenant.WaitForStats(t, harness.BuildLinkPath(clicked)+"/stats", 2)
	tenant.WaitForStats(t, harness.BuildLinkPath(previewed)+"/stats", 1)

	for _, l := range harness.DecodeBody[api.Page](t, tenant.CallAPI(t, "GET", "/api/v1/links?include=clicks", nil), 200).Links {
		isExpected := l.FirstClickedAt.IsZero() && l.LastClickedAt.IsZero()
		if l.Code == clicked {
			isExpected = !l.FirstClickedAt.Before(start) && !l.FirstClickedAt.After(betweenClicks) && !l.LastClickedAt.Before(betweenClicks)
		}
		if !isExpected {
			t.Errorf("%s was clicked from %v to %v; expected times only for %s, on both sides of %v", l.Code, l.FirstClickedAt, l.LastClickedAt, clicked, betweenClicks)
		}
	}
	harness.AssertEqual(t, "clicked links", tenant.ListCodes(t, "&clicked=true"), []string{clicked, imported})
	harness.AssertEqual(t, "unclicked links", tenant.ListCodes(t, "&clicked=false"), []string{unclicked, previewed})
	harness.AssertEqual(t, "clicks without include", harness.DecodeBody[api.Page](t, tenant.CallAPI(t, "GET", "/api/v1/links?clicked=true", nil), 200).Links[0].Clicks, nil)
	tenant.CallAPI(t, "GET", "/api/v1/links?clicked=maybe", nil).AssertProblem(t, 422, "clicked")
}

func TestStatisticsUseTheWorkspacesZoneAndStateARoundedRange(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t, "create", "read", "manage")
	tenant.CallAPI(t, "PATCH", "/api/v1/workspaces/"+tenant.Workspace, harness.JSON{"timezone": "Asia/Kathmandu"}).RequireStatus(t, 200)
	tenant.WaitForPropagation()
	l := tenant.CreateLink(t, nil)
	tenant.CallEdge(t, 0, "GET", l.Code, "", harness.Headers{"Referer": "https://-example.org/"})
	stats := tenant.WaitForStats(t, "/api/v1/stats", 1)
	harness.AssertEqual(t, "a day's start", stats.Series[0].Start.Format("15:04Z07:00"), "00:00+05:45")
	harness.AssertEqual(t, "the stated ranges", []bool{stats.ClicksRange.From.IsZero(), stats.BreakdownRange.From.IsZero()}, []bool{true, true})

	from := time.Now().UTC().Add(-24 * time.Hour).Truncate(time.Hour)
	to := from.Add(48 * time.Hour)
	path := fmt.Sprintf("/api/v1/stats?tz=UTC&from=%s&to=%s", url.QueryEscape(from.Add(time.Minute).Format(time.RFC3339)), url.QueryEscape(to.Format(time.RFC3339)))
	harness.AssertEqual(t, "clicks_range", tenant.WaitForStats(t, path, 1).ClicksRange, api.TimeRange{From: from, To: to})

	response := tenant.CallAPI(t, "GET", path+"&format=csv", nil)
	covered := from.Format(time.RFC3339) + "," + to.Format(time.RFC3339) + "\n"
	harness.AssertContains(t, response.Header.Get("Content-Type"), "text/csv")
	harness.AssertContains(t, string(response.Body), "figure,name,count,from,to\nclicks,,1,"+covered, "\nvisitors,,1,"+covered, "\nseries,",
		"\nreferrers,'-example.org,1,"+covered, "\nsystems,android,1,"+covered, "\ntop_links,"+l.ShortURL+",1,"+covered)
	tenant.CallAPI(t, "GET", "/api/v1/stats?format=xml", nil).AssertProblem(t, 422, "format")
}
