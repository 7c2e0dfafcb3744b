//go:build deploy

package deploy

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestComposeServicesStart(t *testing.T) {
	composeCmd := newCommand(t.Context(), getCondaProgramPath(t, "docker-compose"),
		"--file", repositoryRoot+"/deploy/compose.yaml", "--env-file", os.DevNull, "config", "--format", "json")
	// The fleet's environment provides the three keys.
	composeCmd.Env = append(composeCmd.Env, getLocalFleet(t).Env()...)
	services := decodeJSON[struct {
		Services map[string]struct {
			Image       string
			Command     []string
			Environment map[string]string
			GracePeriod string `json:"stop_grace_period"`
			Ports       []struct {
				Host string `json:"host_ip"`
			}
		}
	}](t, mustRunCommand(t, composeCmd)).Services

	for name, service := range services {
		for _, port := range service.Ports {
			if port.Host != "127.0.0.1" {
				t.Errorf("service %s publishes a port on %q, expected 127.0.0.1", name, port.Host)
			}
		}
	}
	for _, role := range []string{"migrate", "redirector", "writer", "aggregator"} {
		t.Run(role, func(t *testing.T) {
			service := services[role]
			w := newImageWorkload(t, service.Command)
			maps.Copy(w.env, service.Environment)
			w.gracePeriod, _ = time.ParseDuration(service.GracePeriod)
			w.assertOnlyWriterHasCodeKey(t)
			w.launchCommand(t)
		})
	}
}

func TestImageStartsWithOnlyABaseURL(t *testing.T) {
	w := newImageWorkload(t, decodeJSON[[]string](t, findLineSuffixes(readRepositoryFile(t, "deploy/Dockerfile"), "CMD ")[0]))
	w.env["SHORTFLEET_BASE_URL"], w.mountPaths = "https://go.example.com", []string{"/data"}
	w.startServer(t, nil)
}

func TestImageBuildHasEveryPackageAndTheRequiredGoVersion(t *testing.T) {
	const module = "github.com/shortfleet/shortfleet/"
	listCmd := newCommand(t.Context(), "go", "list", "-deps", module+"services/shortfleet")
	listCmd.Env = os.Environ()
	includedPaths := findLineSuffixes(readRepositoryFile(t, ".dockerignore"), "!")
	for _, pkg := range findLineSuffixes(mustRunCommand(t, listCmd), module) {
		if directory, _, _ := strings.Cut(pkg, "/"); !slices.Contains(includedPaths, directory) {
			t.Errorf(".dockerignore excludes package %s from the build context", pkg)
		}
	}
	requiredVersion := findLineSuffixes(readRepositoryFile(t, "go.mod"), "go ")[0]
	if minor := strings.Join(strings.Split(requiredVersion, ".")[:2], "."); !strings.Contains(readRepositoryFile(t, "deploy/Dockerfile"), "golang:"+minor+" ") {
		t.Errorf("the Dockerfile does not build with Go %s", minor)
	}
}

func TestYAMLPassesYamllint(t *testing.T) {
	mustRunCommand(t, newCommand(t.Context(), getCondaProgramPath(t, "yamllint"),
		"--strict", "--config-file", repositoryRoot+"/deploy/.yamllint.yaml", repositoryRoot+"/deploy"))
}
