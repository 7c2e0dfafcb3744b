//go:build deploy

package deploy

import (
	"errors"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
	"github.com/shortfleet/shortfleet/pkg/storage/table/cassandra"
)

func TestContainerOptionsOverridePeriodicSync(t *testing.T) {
	const variableName = "JVM_EXTRA_OPTS"
	composeCmd := newCommand(t.Context(), getCondaProgramPath(t, "docker-compose"),
		"--file", repositoryRoot+"/deploy/compose.yaml", "config", "--format", "json")
	composeCmd.Env = append(composeCmd.Env, "SHORTFLEET_ADMIN_KEY=unused", "SHORTFLEET_CODE_KEY=unused", "SHORTFLEET_EDGE_KEY=unused")
	options := decodeJSON[struct {
		Services map[string]struct{ Environment map[string]string }
	}](t, mustRunCommand(t, composeCmd)).Services["cassandra"].Environment[variableName]

	trial := getOverlays(t)["trial"]
	statefulSets := trial.listObjects("StatefulSet")
	pod := statefulSets[slices.IndexFunc(statefulSets, func(item object) bool { return item.Metadata.Name == "cassandra" })].Spec.Template.Spec
	if trialOptions := newPodWorkload(t, trial, pod).env[variableName]; trialOptions != options {
		t.Errorf("%s is %q in the trial overlay, and %q in Compose", variableName, trialOptions, options)
	}

	f, log := harness.StartFleet(t, fleet.Options{Cassandra: 1, PeriodicSyncNodeCount: 1}), slog.New(slog.DiscardHandler)
	if err := cassandra.CheckCommitLogSync(t.Context(), f.CassandraConfig(), log); !errors.Is(err, cassandra.ErrPeriodicSync) {
		t.Fatalf("without %s, the error is %v, expected ErrPeriodicSync", variableName, err)
	}
	node := f.Cassandra[0]
	node.Args = slices.Insert(node.Args, 1, strings.Fields(options)...)
	harness.RequireNoError(t, node.Restart(t.Context()))
	harness.RequireNoError(t, cassandra.CheckCommitLogSync(t.Context(), f.CassandraConfig(), log))
}
