package cli_test

import (
	"fmt"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/pkg/api"
)

func TestRotateKeyCommandWaitsForTheNewGenerationAndNeedsAnAdmin(t *testing.T) {
	t.Parallel()
	server := harness.StartServer(t)
	getKeyring := func() api.Keyring {
		return harness.DecodeBody[api.Keyring](t, server.CallAPI(t, "GET", "/api/v1/keyring", nil), 200)
	}
	code, expected := server.CreateLink(t, nil).Code, api.Keyring{Generation: getKeyring().Generation + 1}
	server.CreateTenant(t).RunCLI(t, "rotate-key").AssertFailure(t, "admin")
	harness.AssertContains(t, server.RunCLI(t, "rotate-key").Stderr, fmt.Sprint("Generation ", expected.Generation))
	harness.AssertEqual(t, "keyring", getKeyring(), expected)
	server.AssertRedirect(t, code, harness.OldTarget)
}
