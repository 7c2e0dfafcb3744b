package api_test

import (
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
)

func TestRouteNameIsALinkOnACustomDomain(t *testing.T) {
	t.Parallel()
	tenant, host, hostHeader := registerHost(t)
	for _, alias := range []string{"api", "api/docs", "console", "shorten"} {
		tenant.CreateLink(t, harness.JSON{"alias": alias, "domain": host})
		tenant.AssertRedirect(t, alias, harness.OldTarget, hostHeader)
	}
	tenant.CallAPI(t, "POST", "/shorten", harness.JSON{"url": harness.NewTarget}, hostHeader).RequireStatus(t, 201)
	tenant.CallAPI(t, "GET", "/api/v1/session", nil, hostHeader).RequireStatus(t, 200)
}
