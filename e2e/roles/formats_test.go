//go:build fleet

package roles

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/shortcode"
)

func buildFormat1Binary(t *testing.T) string {
	t.Helper()
	binary, err := fleet.BuildFormat1Binary(t.Context())
	harness.RequireNoError(t, err)
	return binary
}

func getCurrentBinary() string { return sharedFleet.Writers[0].Args[0] }

// startRoleGroup starts one process of each role on a new keyspace, and returns a client with the admin key.
func startRoleGroup(t *testing.T, binary string) (*fleet.RoleGroup, *harness.Client) {
	t.Helper()
	group, err := sharedFleet.AddRoleGroup(harness.GenerateName("group_"), 1, 1, 1)
	harness.RequireNoError(t, err)
	t.Cleanup(func() {
		for _, p := range group.ListProcesses() {
			harness.RequireNoError(t, p.Kill())
		}
	})
	harness.RequireNoError(t, group.Start(t.Context(), binary))
	return group, harness.NewFleetClient(sharedFleet.Key, group.Writers[0], group.Redirectors...)
}

// stopRoleGroup also changes the Redis prefix, so that the next edge reads every link from Cassandra.
func stopRoleGroup(t *testing.T, group *fleet.RoleGroup) {
	t.Helper()
	prefixVariable := "SHORTFLEET_REDIS_PREFIX=" + harness.GenerateName("prefix-")
	for _, p := range group.ListProcesses() {
		harness.RequireNoError(t, p.Stop(t.Context()))
		p.Env = append(p.Env, prefixVariable)
	}
}

func rotateKey(t *testing.T, writer *fleet.Process) {
	t.Helper()
	harness.RequireNoError(t, writer.RunCommand(t.Context(), "rotate-key", "--url", writer.URL, "--key", sharedFleet.Key))
}

func writeFormat1Sample(t *testing.T, admin *harness.Client) harness.Sample {
	t.Helper()
	format1Admin := *admin
	format1Admin.IsEarlierRelease = true
	return harness.WriteSample(t, &format1Admin)
}

func assertWholeSample(t *testing.T, sample harness.Sample, admin *harness.Client) {
	t.Helper()
	sample.AssertStatistics(t, admin)
	sample.AssertReplay(t, admin)
	sample.AssertReuse(t, admin)
	sample.AssertLinks(t, admin)
}

func TestFormat1DataDirectoryOpensInPlaceAndFromABackup(t *testing.T) {
	format1Binary, backupPath := buildFormat1Binary(t), filepath.Join(t.TempDir(), "backup.tar.gz")
	serve, err := sharedFleet.StartServe(t.Context())
	harness.RequireNoError(t, err)
	t.Cleanup(func() { harness.RequireNoError(t, serve.Kill()) })
	restartServe := func(binary, dataDirectory string) {
		serve.Args[0], serve.Env = binary, append(serve.Env, "SHORTFLEET_DATA="+dataDirectory)
		harness.RequireNoError(t, serve.Restart(t.Context()))
	}
	dataDirectory, restoredDirectory, admin := t.TempDir(), t.TempDir(), harness.NewFleetClient(sharedFleet.Key, serve, serve)
	restartServe(format1Binary, dataDirectory)
	sample := writeFormat1Sample(t, admin)
	harness.RequireNoError(t, serve.RunCommand(t.Context(), "backup", "--url", serve.URL, "--key", sharedFleet.Key, backupPath))

	restartServe(getCurrentBinary(), dataDirectory)
	assertWholeSample(t, sample, admin)
	harness.RequireNoError(t, serve.RunCommand(t.Context(), "restore", "--data", restoredDirectory, backupPath))
	restartServe(getCurrentBinary(), restoredDirectory)
	assertWholeSample(t, sample, admin)

	harness.RequireNoError(t, serve.Stop(t.Context()))
	serve.Args[0] = format1Binary
	assertStartFails(t, serve, "newer")
}

func TestFormat1KeyspaceOpens(t *testing.T) {
	format1Binary := buildFormat1Binary(t)
	group, admin := startRoleGroup(t, format1Binary)
	samples := []harness.Sample{writeFormat1Sample(t, admin), writeFormat1Sample(t, admin)}
	stopRoleGroup(t, group)
	harness.RequireNoError(t, group.Start(t.Context(), getCurrentBinary()))
	assertWholeSample(t, samples[0], admin)

	rotateKey(t, group.Writers[0])
	assertWholeSample(t, samples[1], admin)
	links, err := harness.OpenFleetStore(t, group.Cassandra, sharedFleet.EdgeKey()).GetLinks(t.Context(), admin.CreateLink(t, nil).Code)
	if err != nil || links[0].GetId() == 0 {
		t.Errorf("the new link is %v with error %v, expected one that is stored by ID", links, err)
	}
	edge := group.Redirectors[0]
	harness.RequireNoError(t, edge.Stop(t.Context()))
	edge.Args[0] = format1Binary
	assertStartFails(t, edge, "newer")
}

func generateKeys(t *testing.T) (codeKey, edgeKey string) {
	t.Helper()
	codeKey = shortcode.GenerateKey()
	codec, err := shortcode.New(codeKey)
	harness.RequireNoError(t, err)
	return codeKey, codec.DeriveEdgeKey().Encode()
}

func TestEdgeAndAggregatorRefuseToStartWithoutTheirKey(t *testing.T) {
	_, otherEdgeKey := generateKeys(t)
	for _, role := range []fleet.Role{fleet.Redirector, fleet.Aggregator} {
		withoutKey := addRole(t, role)
		withoutKey.Env = slices.DeleteFunc(withoutKey.Env, func(variable string) bool { return strings.HasPrefix(variable, "SHORTFLEET_EDGE_KEY=") })
		assertStartFails(t, withoutKey, "--edge-key")
		assertStartFails(t, addRole(t, role, "--edge-key", otherEdgeKey), "--edge-key does not derive")
		assertStartFails(t, addRole(t, role, "--edge-key", shortcode.GenerateKey()), "--edge-key: ")
	}
}

func TestRecoverKeyKeepsTheLinksOfAFleet(t *testing.T) {
	group, admin := startRoleGroup(t, getCurrentBinary())
	writer := group.Writers[0]
	samples := []harness.Sample{harness.WriteSample(t, admin)}
	rotateKey(t, writer)
	samples = append(samples, harness.WriteSample(t, admin))
	codeKey, edgeKey := generateKeys(t)
	runRecovery := func() error { return writer.RunCommand(t.Context(), "recover-key", "--yes", "--new-code-key", codeKey) }
	if err := runRecovery(); err == nil || !strings.Contains(err.Error(), "stop every role") {
		t.Fatalf("beside running roles, recover-key returned %v, expected a refusal", err)
	}
	stopRoleGroup(t, group)
	// The second run changes nothing.
	for range 2 {
		harness.RequireNoError(t, runRecovery())
	}

	assertStartFails(t, writer, "code key is not the one")
	assertStartFails(t, group.Redirectors[0], "--edge-key does not derive")
	for _, p := range group.ListProcesses() {
		p.Env = append(p.Env, "SHORTFLEET_CODE_KEY="+codeKey, "SHORTFLEET_EDGE_KEY="+edgeKey)
	}
	harness.RequireNoError(t, group.Start(t.Context(), getCurrentBinary()))
	for _, sample := range samples {
		sample.AssertStatistics(t, admin)
		sample.AssertLinks(t, admin)
	}
}
