//go:build deploy

package deploy

import (
	"cmp"
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// maxShutdownDuration is the time that a server may need after its drain period: 20 s for requests in flight, and 10 s to flush clicks.
const maxShutdownDuration = 30 * time.Second

// workload is the configuration with which a pod, a Compose service, the image or the systemd unit runs the binary.
type workload struct {
	args []string
	env  map[string]string
	// mountPaths are the directories that hold its files and volumes.
	mountPaths []string
	// gracePeriod is the time from SIGTERM to SIGKILL.
	gracePeriod time.Duration
}

// getHelpTexts returns the --help output of each server command, by command name.
var getHelpTexts = newFixture(func(t *testing.T) map[string]string {
	texts := map[string]string{}
	for _, role := range []string{"serve", "redirector", "writer", "aggregator", "migrate"} {
		texts[role] = mustRunCommand(t, newCommand(t.Context(), getBinaryPath(t), role, "--help"))
	}
	return texts
})

func isVariableRead(t *testing.T, role, variable string) bool {
	t.Helper()
	return regexp.MustCompile(`\$` + regexp.QuoteMeta(variable) + `\b`).MatchString(getHelpTexts(t)[role])
}

var (
	backEndAddressesPattern  = regexp.MustCompile(`^SHORTFLEET_(CASSANDRA|REDIS|KAFKA|ETCD)_ADDRESSES$`)
	backEndCredentialPattern = regexp.MustCompile(`^SHORTFLEET_(CASSANDRA|REDIS|KAFKA|ETCD)_(USERNAME|PASSWORD|TLS_\w+)$`)
)

// buildLocalEnv returns the workload's variables as NAME=value pairs, with back-end addresses and file paths replaced
// by those of the local fleet. pathsByVariable supplies the paths that the fleet does not have.
func (w workload) buildLocalEnv(t *testing.T, pathsByVariable map[string]string) (pairs []string) {
	t.Helper()
	if len(w.args) != 1 {
		t.Fatalf("the arguments are %q, expected only a command; use environment variables, which this test can redirect to loopback", w.args)
	}
	local, env := parseVariables(getLocalFleet(t).Env()), maps.Clone(w.env)
	local["SHORTFLEET_DATA"] = t.TempDir()
	maps.Copy(local, pathsByVariable)
	for name, value := range w.env {
		// The binary would ignore a misspelled variable. Roles share their environment, so it is enough that one role reads it.
		if !slices.ContainsFunc(slices.Collect(maps.Keys(getHelpTexts(t))), func(role string) bool { return isVariableRead(t, role, name) }) {
			t.Errorf("no command reads %s", name)
		}
		if strings.HasSuffix(name, "_TLS_SERVER_NAME") {
			env[name] = "localhost"
		}
		path, isSecret := strings.CutPrefix(value, "@")
		if !strings.HasPrefix(path, "/") || !isVariableRead(t, w.args[0], name) {
			continue
		}
		if !slices.ContainsFunc(w.mountPaths, func(mountPath string) bool { return strings.HasPrefix(path+"/", mountPath+"/") }) {
			t.Errorf("%s is %s, which is outside the mount paths %q", name, path, w.mountPaths)
		}
		if env[name] = local[name]; isSecret {
			env[name] = "@" + writeFile(t, t.TempDir(), "secret", local[name]+"\n")
		}
	}
	for name, value := range local {
		if backEndAddressesPattern.MatchString(name) {
			if env[name] == "" && isVariableRead(t, w.args[0], name) {
				t.Errorf("%s is not set", name)
			}
			env[name] = value
		} else if backEndCredentialPattern.MatchString(name) {
			env[name] = cmp.Or(env[name], value)
		}
	}
	for name, value := range env {
		pairs = append(pairs, name+"="+value)
	}
	return pairs
}

// startServer returns once the server is ready, and checks that it stops cleanly when the test ends.
func (w workload) startServer(t *testing.T, pathsByVariable map[string]string) *fleet.Process {
	t.Helper()
	env := w.buildLocalEnv(t, pathsByVariable)
	// The launcher's --listen and --ops-listen override the variables, and keep the server on loopback.
	p, err := getLocalFleet(t).AddRole(fleet.Role(w.args[0]))
	harness.RequireNoError(t, err)
	if isVariableRead(t, w.args[0], "SHORTFLEET_DRAIN") {
		p.Args = append(p.Args, "--drain=0s")
	}
	p.Env = env
	t.Cleanup(func() { harness.RequireNoError(t, p.Stop(context.Background())) })
	harness.RequireNoError(t, p.Start(t.Context()))
	return p
}

// launchCommand runs migrate to completion and returns nil, or starts any other command as a server.
func (w workload) launchCommand(t *testing.T) *fleet.Process {
	t.Helper()
	if !slices.Equal(w.args, []string{"migrate"}) {
		w.assertGracePeriod(t)
		return w.startServer(t, nil)
	}
	migrate := newCommand(t.Context(), getBinaryPath(t), w.args...)
	migrate.Env = w.buildLocalEnv(t, nil)
	mustRunCommand(t, migrate)
	return nil
}

func (w workload) assertGracePeriod(t *testing.T) {
	t.Helper()
	// If SHORTFLEET_DRAIN is not set, assume the longest default, which is that of the fleet roles.
	drain, err := time.ParseDuration(cmp.Or(w.env["SHORTFLEET_DRAIN"], "3s"))
	harness.RequireNoError(t, err)
	if w.gracePeriod < drain+maxShutdownDuration {
		t.Errorf("the grace period after SIGTERM is %v, expected at least %v", w.gracePeriod, drain+maxShutdownDuration)
	}
}

func (w workload) assertOnlyWriterHasCodeKey(t *testing.T) {
	t.Helper()
	if _, hasCodeKey := w.env["SHORTFLEET_CODE_KEY"]; hasCodeKey != (w.args[0] == "writer") {
		t.Errorf("%s has SHORTFLEET_CODE_KEY: %t; expected it on writers only", w.args[0], hasCodeKey)
	}
}

// newImageWorkload returns a workload that has only the image's own variables.
func newImageWorkload(t *testing.T, args []string) workload {
	t.Helper()
	return workload{args: args, env: parseVariables(findLineSuffixes(readRepositoryFile(t, "deploy/Dockerfile"), "ENV "))}
}
