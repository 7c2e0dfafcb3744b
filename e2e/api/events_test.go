package api_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
	"github.com/shortfleet/shortfleet/pkg/client"
)

const eventTimeout = time.Minute

// waitForEvents reads small pages until it has minCount events, and then to the end of the log.
func waitForEvents(t *testing.T, tenant *harness.Client, query string, minCount int) (events []api.Event, cursor string) {
	t.Helper()
	harness.WaitUntil(t, eventTimeout, harness.CheckCondition("the events are in the log", func() bool {
		for hasMore := true; hasMore; {
			page := harness.DecodeBody[api.EventPage](t, tenant.CallAPI(t, "GET", "/api/v1/events?limit=3&cursor="+cursor+query, nil), 200)
			events, cursor, hasMore = append(events, page.Events...), page.NextCursor, page.HasMore
		}
		return len(events) >= minCount
	}))
	return events, cursor
}

func listEventIDs(events []api.Event) (ids []string) {
	for _, event := range events {
		ids = append(ids, event.ID)
	}
	return ids
}

func summarizeEvents(events []api.Event) (lines []string) {
	for _, event := range events {
		lines = append(lines, fmt.Sprintf("%s %s %q %v %d", event.Type, event.Link.Code, event.Link.Ref, event.Link.Tags, event.Link.Version))
	}
	return lines
}

func TestClickEventsHaveTheirLinkAndBreakdownsAndMarkTheFirstHumanClick(t *testing.T) {
	t.Parallel()
	tenant, startTime := admin.CreateTenant(t), time.Now().Add(-time.Second)
	created := tenant.CreateLink(t, harness.JSON{"ref": "order-7", "tags": []string{"spring"}})
	tenant.CallEdge(t, 0, "GET", created.Code, "", harness.Headers{"User-Agent": "curl/8.0"})
	for range 2 {
		tenant.CallEdge(t, 0, "GET", created.Code, "", harness.Headers{"Referer": "https://t.example/page"})
	}
	events, _ := waitForEvents(t, tenant, "", 3)
	human := api.EventClick{Referrer: "t.example", Device: "mobile", Browser: "chrome", System: "android"}
	first := human
	first.First = true
	harness.AssertEqual(t, "clicks", []any{len(events), events[0].Click.Bot, events[0].Click.First, *events[1].Click, *events[2].Click}, []any{3, true, false, first, human})
	isSeen := map[string]bool{}
	for _, event := range events {
		harness.AssertEqual(t, "link", event.Link, api.EventLink{Code: created.Code, ShortURL: created.ShortURL, Ref: "order-7", Tags: []string{"spring"}})
		if event.Type != api.EventLinkClicked || isSeen[event.ID] || event.Time.Before(startTime) || event.Time.After(time.Now()) {
			t.Errorf("the event is %+v, expected a recent click with a new ID", event)
		}
		isSeen[event.ID] = true
	}
	reread, _ := waitForEvents(t, tenant, "", 3)
	harness.AssertEqual(t, "IDs of a second read", listEventIDs(reread), listEventIDs(events))
}

func TestAcknowledgedChangesAreLoggedAndADeleteRemovesTheRef(t *testing.T) {
	t.Parallel()
	tenant, alias := admin.CreateTenant(t), harness.GenerateName("alias-")
	kept := tenant.CreateLink(t, harness.JSON{"ref": "kept"}).Code
	tenant.CreateLink(t, harness.JSON{"alias": alias, "ref": "private", "tags": []string{"spring"}})
	tenant.CallAPI(t, "PATCH", harness.BuildLinkPath(alias), harness.JSON{"title": "t"}).RequireStatus(t, 200)
	tenant.CallAPI(t, "PATCH", harness.BuildLinkPath(alias), harness.JSON{"title": "t"}, harness.Headers{"If-Match": `"1"`}).RequireStatus(t, 412)
	tenant.CallAPI(t, "POST", "/api/v1/links/batch/update", harness.JSON{"links": []harness.JSON{
		{"code": kept, "patch": harness.JSON{"ref": "renamed"}}, {"code": alias, "patch": harness.JSON{"redirect": 999}},
	}}).RequireStatus(t, 200)
	tenant.CallAPI(t, "POST", "/api/v1/links/batch/delete", harness.JSON{"links": []harness.JSON{{"code": alias}, {"code": alias}}}).RequireStatus(t, 200)
	// The events of the deleted link must not show the fields of its successor either.
	tenant.CreateLink(t, harness.JSON{"alias": alias, "ref": "successor"})
	clientAddress := harness.Headers{"X-Forwarded-For": fmt.Sprintf("2001:db8:%x:%x::1", kept[:2], kept[2:4])}
	tenant.CallEdge(t, 0, "POST", kept+"+", "reason=spam&comment=private", clientAddress).RequireStatus(t, 200)

	events, _ := waitForEvents(t, tenant, "", 0)
	expected := []string{
		"link.updated " + alias + ` "" [] 2`, "link.updated " + kept + ` "renamed" [] 2`, "link.deleted " + alias + ` "" [] 3`, "link.reported " + kept + ` "renamed" [] 0`,
	}
	harness.AssertEqual(t, "events", summarizeEvents(events), expected)
	harness.AssertEqual(t, "report", events[len(events)-1].Report, &api.EventReport{Reason: "spam"})
	tagged, _ := waitForEvents(t, tenant, "&tag=spring", 0)
	harness.AssertEqual(t, "events of the tag", summarizeEvents(tagged), []string{expected[0], expected[2]})
}

func TestEventsOfLargeLinksHaveTheirRefs(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	var expected []string
	for _, ref := range []string{"a", "b"} {
		code := tenant.CreateLink(t, harness.JSON{"url": harness.OldTarget + strings.Repeat("x", 4000), "ref": ref}).Code
		tenant.CallAPI(t, "PATCH", harness.BuildLinkPath(code), harness.JSON{"title": "t"}).RequireStatus(t, 200)
		expected = append(expected, fmt.Sprintf("link.updated %s %q [] 2", code, ref))
	}
	events, _ := waitForEvents(t, tenant, "", 0)
	harness.AssertEqual(t, "events", summarizeEvents(events), expected)
}

func TestEventsRejectAnInvalidRequest(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	_, cursor := waitForEvents(t, tenant, "", 0)
	admin.CreateTenant(t).CallAPI(t, "GET", "/api/v1/events?cursor="+cursor, nil).AssertProblem(t, 400, "cursor")
	tenant.CallAPI(t, "GET", "/api/v1/events?cursor="+cursor[:len(cursor)-1], nil).AssertProblem(t, 400, "cursor")
	for _, limit := range []string{"0", "10001", "many"} {
		tenant.CallAPI(t, "GET", "/api/v1/events?limit="+limit, nil).AssertProblem(t, 422, "1 to 10000")
	}
	admin.CreateWorkspaceClient(t, tenant.Workspace, "create", "write").CallAPI(t, "GET", "/api/v1/events", nil).AssertProblem(t, 403, "read")
}

func TestEventCursorSurvivesRestartsAndExpiresWithItsNextEvent(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t)
	code := server.CreateLink(t, nil).Code
	server.AssertRedirect(t, code, harness.OldTarget)
	_, cursor := waitForEvents(t, server.Client, "", 1)
	server.Kill()
	server.Start(t)
	server.AssertRedirect(t, code, harness.OldTarget)
	events, endCursor := waitForEvents(t, server.Client, "", 2)
	page, err := newGoClient(t, server.Client).GetEventPage(t.Context(), client.EventQuery{Cursor: cursor})
	harness.RequireNoError(t, err)
	harness.AssertEqual(t, "events after the restart", []any{listEventIDs(page.Events), events[1].Click.First}, []any{listEventIDs(events[1:]), false})

	server.Stop(t)
	shortLived := harness.NewServer(t, "--events-retention=1s")
	shortLived.DataDirectory = server.DataDirectory
	shortLived.Start(t)
	harness.WaitUntil(t, eventTimeout, harness.CheckCondition("the cursor has expired", func() bool {
		return shortLived.CallAPI(t, "GET", "/api/v1/events?cursor="+cursor, nil).Status == 410
	}))
	_, err = newGoClient(t, shortLived.Client).GetEventPage(t.Context(), client.EventQuery{Cursor: cursor})
	assertErrorKind(t, err, client.ErrGone)
	shortLived.CallAPI(t, "GET", "/api/v1/events?cursor="+endCursor, nil).RequireStatus(t, 200)
}

func TestClientFollowsEventsAcrossPagesAndPolls(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t)
	path := harness.BuildLinkPath(tenant.CreateLink(t, nil).Code)
	updateLink := func() { tenant.CallAPI(t, "PATCH", path, harness.JSON{"title": "t"}).RequireStatus(t, 200) }
	for range 3 {
		updateLink()
	}
	var versions []int64
	for page, err := range newGoClient(t, tenant).FollowEvents(t.Context(), client.EventQuery{PageSize: 2}) {
		harness.RequireNoError(t, err)
		for _, event := range page.Events {
			versions = append(versions, event.Link.Version)
		}
		if slices.Contains(versions, 5) {
			break
		}
		if !page.HasMore {
			updateLink()
		}
	}
	harness.AssertEqual(t, "versions", versions, []int64{2, 3, 4, 5})
}

func TestWorkspaceThatDisablesEventsCountsClicksAndLogsNothing(t *testing.T) {
	t.Parallel()
	tenant := admin.CreateTenant(t, "create", "read", "write", "manage")
	code := tenant.CreateLink(t, nil).Code
	tenant.CallAPI(t, "PATCH", "/api/v1/workspaces/"+tenant.Workspace, harness.JSON{"events": false}).RequireStatus(t, 200)
	tenant.WaitForPropagation()
	tenant.CallEdge(t, 0, "GET", code, "")
	tenant.CallAPI(t, "PATCH", harness.BuildLinkPath(code), harness.JSON{"title": "t"}).RequireStatus(t, 200)
	tenant.WaitForStats(t, "/api/v1/stats", 1)
	events, _ := waitForEvents(t, tenant, "", 0)
	harness.AssertEqual(t, "event count", len(events), 0)
}
