package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

const webhooksPath = "/api/v1/webhooks"

// startWebhookServer returns a server of the test's own, because the shared one rejects a loopback receiver.
func startWebhookServer(t *testing.T) *harness.Server {
	t.Helper()
	return harness.StartServer(t, "--webhook-networks", harness.WebhookNetworks)
}

type testWebhook struct {
	*harness.WebhookReceiver
	path, secret string
}

func createWebhook(t *testing.T, c *harness.Client, fields harness.JSON) testWebhook {
	t.Helper()
	receiver := harness.StartWebhookReceiver(t)
	fields["url"] = receiver.URL
	created := harness.DecodeBody[api.Webhook](t, c.CallAPI(t, "POST", webhooksPath, fields), 201)
	return testWebhook{receiver, webhooksPath + "/" + created.ID, created.Secret}
}

func (w testWebhook) waitForState(t *testing.T, c *harness.Client, isExpected func(api.Webhook) bool) (state api.Webhook) {
	t.Helper()
	harness.WaitUntil(t, time.Minute, func() error {
		if state = harness.DecodeBody[api.Webhook](t, c.CallAPI(t, "GET", w.path, nil), 200); !isExpected(state) {
			return fmt.Errorf("the webhook is %+v", state)
		}
		return nil
	})
	return state
}

func isCaughtUp(w api.Webhook) bool { return w.LagSeconds == 0 }

// assertEvents checks all events that the webhook delivers, in any order. Each is its type without "link.", and its link's ref.
func (w testWebhook) assertEvents(t *testing.T, c *harness.Client, expected ...string) {
	t.Helper()
	w.WaitForEvents(t, len(expected))
	w.waitForState(t, c, isCaughtUp)
	var actual []string
	for _, event := range w.ListEvents() {
		actual = append(actual, strings.TrimPrefix(event.Type, "link.")+":"+event.Link.Ref)
	}
	harness.AssertEqual(t, "the events", slices.Sorted(slices.Values(actual)), slices.Sorted(slices.Values(expected)))
}

func TestWebhookDeliversSignedEventsThatPassItsFilters(t *testing.T) {
	t.Parallel()
	server := startWebhookServer(t)
	tenant := server.CreateTenant(t, "create", "read", "write", "manage")
	all, withBots := createWebhook(t, tenant, harness.JSON{}), createWebhook(t, tenant, harness.JSON{"include_bots": true, "types": []string{"link.clicked"}})
	firstOnly, tagged := createWebhook(t, tenant, harness.JSON{"first_only": true}), createWebhook(t, tenant, harness.JSON{"tag": "spring"})
	otherWorkspace := createWebhook(t, server.Client, harness.JSON{})

	a, b := tenant.CreateLink(t, harness.JSON{"ref": "a", "tags": []string{"spring"}}), tenant.CreateLink(t, harness.JSON{"ref": "b"})
	tenant.AssertRedirect(t, a.Code, harness.OldTarget, harness.Headers{"User-Agent": "Googlebot/2.1"})
	for _, code := range []string{a.Code, a.Code, b.Code} {
		tenant.AssertRedirect(t, code, harness.OldTarget)
	}
	tenant.CallAPI(t, "PATCH", harness.BuildLinkPath(b.Code), harness.JSON{"title": "t"}).RequireStatus(t, 200)

	withBots.assertEvents(t, tenant, "clicked:a", "clicked:a", "clicked:a", "clicked:b")
	all.assertEvents(t, tenant, "clicked:a", "clicked:a", "clicked:b", "updated:b")
	firstOnly.assertEvents(t, tenant, "clicked:a", "clicked:b", "updated:b")
	tagged.assertEvents(t, tenant, "clicked:a", "clicked:a")
	otherWorkspace.assertEvents(t, server.Client)
	all.AssertSigned(t, all.secret, 0)
	first := tagged.ListEvents()[0]
	harness.AssertEqual(t, "the first click", []any{first.Link.ShortURL, first.Link.Tags, first.Click.First}, []any{a.ShortURL, []string{"spring"}, true})
}

func TestWebhookReportsFailureAndResumesAfterPauseRestartAndReplay(t *testing.T) {
	t.Parallel()
	server, start := startWebhookServer(t), time.Now()
	w := createWebhook(t, server.Client, harness.JSON{})
	w.FailWithStatus(http.StatusBadGateway, "private-text")
	linkPath := harness.BuildLinkPath(server.CreateLink(t, harness.JSON{"ref": "a"}).Code)
	server.CallAPI(t, "PATCH", linkPath, harness.JSON{"title": "1"}).RequireStatus(t, 200)
	failing := w.waitForState(t, server.Client, func(state api.Webhook) bool { return state.FailureCount > 0 && state.LagSeconds > 0 })
	harness.AssertEqual(t, "last_error", failing.LastError, "the receiver responded with status 502; expected 2xx")
	harness.AssertEqual(t, "the test result", harness.DecodeBody[api.WebhookTestResult](t, server.CallAPI(t, "POST", w.path+"/test", nil), 200),
		api.WebhookTestResult{Status: 502, Error: failing.LastError})

	server.CallAPI(t, "PATCH", w.path, harness.JSON{"paused": true}).RequireStatus(t, 200)
	rotatedSecret := harness.DecodeBody[api.Webhook](t, server.CallAPI(t, "POST", w.path+"/rotate", nil), 200).Secret
	visibleText := server.ReadLog() + server.ScrapeMetrics(t) + string(server.CallAPI(t, "GET", webhooksPath, nil).Body)
	if strings.Contains(visibleText, "whsec_") || strings.Contains(visibleText, "private-text") || strings.Contains(server.ReadLog(), w.URL) {
		t.Errorf("a secret, the response or the URL is visible in: %s", visibleText)
	}
	server.Kill()
	server.Start(t)
	w.SetInterceptor(nil)
	server.CallAPI(t, "PATCH", linkPath, harness.JSON{"title": "2"}).RequireStatus(t, 200)
	server.CallAPI(t, "PATCH", w.path, harness.JSON{"paused": nil}).RequireStatus(t, 200)
	recovered := w.waitForState(t, server.Client, isCaughtUp)
	harness.AssertEqual(t, "failure_count and last_error", []any{recovered.FailureCount, recovered.LastError}, []any{0, failing.LastError})

	server.CallAPI(t, "POST", w.path+"/replay", api.WebhookReplay{Since: start}).RequireStatus(t, 200)
	w.waitForState(t, server.Client, isCaughtUp)
	var versions []int64
	for _, event := range w.ListEvents() {
		versions = append(versions, event.Link.Version)
	}
	harness.AssertEqual(t, "the delivered versions", versions, []int{2, 3, 2, 3})
	w.AssertSigned(t, w.secret, 0)
	w.AssertSigned(t, rotatedSecret, 0)
}

func TestSavedWebhookCannotReachNetworkThatIsNoLongerListed(t *testing.T) {
	t.Parallel()
	permissive := startWebhookServer(t)
	w := createWebhook(t, permissive.Client, harness.JSON{})
	permissive.Stop(t)
	server := harness.NewServer(t)
	server.DataDirectory = permissive.DataDirectory
	server.Start(t)
	server.CallAPI(t, "POST", webhooksPath, harness.JSON{"url": w.URL}).AssertProblem(t, 422, "--webhook-networks")
	server.CallAPI(t, "DELETE", harness.BuildLinkPath(server.CreateLink(t, nil).Code), nil).RequireStatus(t, 204)
	state := w.waitForState(t, server.Client, func(state api.Webhook) bool { return state.FailureCount > 0 })
	result := harness.DecodeBody[api.WebhookTestResult](t, server.CallAPI(t, "POST", w.path+"/test", nil), 200)
	harness.AssertContains(t, state.LastError, "--webhook-networks")
	harness.AssertEqual(t, "the test result", result, api.WebhookTestResult{Error: state.LastError})
	harness.AssertEqual(t, "the event count", len(w.ListEvents()), 0)
	server.CallAPI(t, "PATCH", w.path, harness.JSON{"paused": true}).RequireStatus(t, 200)
}

// The webhooks here are paused and never tested, so the server resolves no name and opens no connection.
func TestWebhookRequestsAreValidatedAndConfinedToWorkspace(t *testing.T) {
	t.Parallel()
	tenant, otherTenant := admin.CreateTenant(t, "manage"), admin.CreateTenant(t, "manage")
	settings := api.WebhookSettings{URL: "https://receiver.invalid/events", Types: []string{"link.clicked"}, Tag: "spring", FirstOnly: true, Paused: true}
	path := webhooksPath + "/" + harness.DecodeBody[api.Webhook](t, tenant.CallAPI(t, "POST", webhooksPath, settings), 201).ID
	for detail, patch := range map[string]harness.JSON{
		"url must be": {"url": ""}, "link.opened": {"types": []string{"link.opened"}}, "tag must": {"tag": " "}, "first_only": {"include_bots": true},
	} {
		tenant.CallAPI(t, "PATCH", path, patch).AssertProblem(t, 422, detail)
	}
	tenant.CallAPI(t, "PATCH", path, harness.JSON{"secret": "x"}).AssertProblem(t, 400, "secret")
	tenant.CallAPI(t, "POST", webhooksPath, harness.JSON{}).AssertProblem(t, 422, "url")
	tenant.CallAPI(t, "POST", path+"/replay", harness.JSON{}).AssertProblem(t, 422, "since")
	tenant.CallAPI(t, "POST", path+"/replay", api.WebhookReplay{Since: time.Now().Add(time.Hour)}).AssertProblem(t, 422, "since")

	otherTenant.CallAPI(t, "GET", path, nil).AssertProblem(t, 404, "id")
	otherTenant.CallAPI(t, "POST", path+"/rotate", nil).AssertProblem(t, 404, "id")
	otherTenant.CallAPI(t, "DELETE", path, nil).AssertProblem(t, 404, "id")
	otherTenant.CallAPI(t, "GET", path+"?workspace="+tenant.Workspace, nil).AssertProblem(t, 403, "workspace")
	admin.CreateWorkspaceClient(t, tenant.Workspace).CallAPI(t, "GET", path, nil).AssertProblem(t, 403, "manage")

	settings.Types, settings.Tag = nil, ""
	patched := harness.DecodeBody[api.Webhook](t, tenant.CallAPI(t, "PATCH", path, harness.JSON{"types": nil, "tag": nil}), 200)
	harness.AssertEqual(t, "the settings", patched.WebhookSettings, settings)
	tenant.CallAPI(t, "DELETE", path, nil).RequireStatus(t, 204)
	harness.AssertEqual(t, "the listing", strings.TrimSpace(string(tenant.CallAPI(t, "GET", webhooksPath, nil).Body)), `{"webhooks":[]}`)
}
