package cli_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

func TestCLIManagesWebhooks(t *testing.T) {
	t.Parallel()
	server, receiver := harness.StartServer(t, "--webhook-networks", harness.WebhookNetworks), harness.StartWebhookReceiver(t)
	server.CallAPI(t, "DELETE", harness.BuildLinkPath(server.CreateLink(t, nil).Code), nil).RequireStatus(t, 204)
	server.RunCLI(t, "webhooks", "create", receiver.URL, "--tag", "").AssertFailure(t, "--tag")
	secret := strings.TrimSpace(server.MustRunCLI(t, "webhooks", "create", receiver.URL, "--types", "link.clicked", "--tag", "spring", "--first-only"))
	created := harness.DecodeCLIOutput[[]api.Webhook](t, server.Client, "webhooks")[0]
	harness.AssertEqual(t, "the settings", created.WebhookSettings, api.WebhookSettings{URL: receiver.URL, Types: []string{"link.clicked"}, Tag: "spring", FirstOnly: true})

	harness.AssertContains(t, server.MustRunCLI(t, "webhooks", "pause", created.ID), "paused")
	edited := harness.DecodeCLIOutput[api.Webhook](t, server.Client, "webhooks", "edit", created.ID,
		"--receiver-url", receiver.URL+"/new", "--no-first-only", "--include-bots", "--clear", "types,tag")
	harness.AssertEqual(t, "the edited settings", edited.WebhookSettings, api.WebhookSettings{URL: receiver.URL + "/new", IncludeBots: true, Paused: true})

	receiver.FailWithStatus(http.StatusNotFound, "")
	server.RunCLI(t, "webhooks", "test", created.ID).AssertFailure(t, "status 404")
	receiver.SetInterceptor(nil)
	rotatedSecret := strings.TrimSpace(server.MustRunCLI(t, "webhooks", "rotate", created.ID))
	server.MustRunCLI(t, "webhooks", "test", created.ID)
	server.MustRunCLI(t, "webhooks", "replay", created.ID, "--since", "2020-01-01")
	server.MustRunCLI(t, "webhooks", "resume", created.ID)
	events := receiver.WaitForEvents(t, 2)
	harness.AssertEqual(t, "the event types", []string{events[0].Type, events[1].Type}, []string{api.EventWebhookTest, api.EventLinkDeleted})
	receiver.AssertSigned(t, secret, 0)
	receiver.AssertSigned(t, rotatedSecret, 0)

	harness.AssertContains(t, server.MustRunCLI(t, "webhooks", "list"), created.ID, "active")
	server.MustRunCLI(t, "webhooks", "delete", created.ID)
	server.RunCLI(t, "webhooks", "show", created.ID).AssertFailure(t, "404")
}
