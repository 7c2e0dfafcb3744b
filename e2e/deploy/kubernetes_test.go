//go:build deploy

package deploy

import (
	"fmt"
	"maps"
	"net"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/shortfleet/shortfleet/e2e/harness"
	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// getOverlays applies every overlay over that of the format 1 release, as an upgrade does.
// It returns the objects that the API server stored, by overlay name.
var getOverlays = newFixture(func(t *testing.T) map[string]overlay {
	const dir = repositoryRoot + "/deploy/k8s/overlays/"
	entries, err := os.ReadDir(dir)
	harness.RequireNoError(t, err)
	applied, releaseDirectory := map[string]overlay{}, t.TempDir()
	harness.RequireNoError(t, fleet.ExtractFormat1Release(t.Context(), releaseDirectory))
	for _, entry := range entries {
		mustRunCommand(t, newKubectlCommand(t, "", "apply", "--kustomize", releaseDirectory+"/deploy/k8s/overlays/"+entry.Name()))
		// In a cluster, a controller deletes the finished Job.
		mustRunCommand(t, newKubectlCommand(t, "", "delete", "jobs", "--all", "--all-namespaces"))
		stored := mustRunCommand(t, newKubectlCommand(t, "", "apply", "--validate=strict", "--output=json", "--kustomize", dir+entry.Name()))
		applied[entry.Name()] = decodeJSON[struct{ Items overlay }](t, stored).Items
	}
	return applied
})

func forEachOverlay(t *testing.T, test func(*testing.T, overlay)) {
	for name, o := range getOverlays(t) {
		t.Run(name, func(t *testing.T) { test(t, o) })
	}
}

// forEachPod runs test for each pod that runs shortfleet, which excludes the trial overlay's back ends.
func forEachPod(t *testing.T, test func(*testing.T, overlay, podSpec, workload)) {
	forEachOverlay(t, func(t *testing.T, o overlay) {
		controllers := slices.DeleteFunc(o.listObjects("Deployment", "StatefulSet", "Job"), func(item object) bool {
			return item.Spec.Template.Metadata.Labels["app.kubernetes.io/component"] == "back-end"
		})
		if len(controllers) == 0 {
			t.Fatal("the overlay has no pod that runs shortfleet")
		}
		for _, item := range controllers {
			pod := item.Spec.Template.Spec
			t.Run(item.Metadata.Name, func(t *testing.T) { test(t, o, pod, newPodWorkload(t, o, pod)) })
		}
	})
}

func newPodWorkload(t *testing.T, o overlay, pod podSpec) workload {
	t.Helper()
	if len(pod.Containers) != 1 {
		t.Fatalf("the pod has %d containers, expected 1; a patch may have the wrong container name", len(pod.Containers))
	}
	container := pod.Containers[0]
	w := newImageWorkload(t, container.Args)
	w.gracePeriod = time.Duration(pod.TerminationGracePeriodSeconds) * time.Second
	for _, envSource := range container.EnvFrom {
		for _, configMap := range o.listObjects("ConfigMap") {
			if configMap.Metadata.Name == envSource.ConfigMapRef.Name {
				maps.Copy(w.env, configMap.Data)
			}
		}
	}
	for _, variable := range container.Env {
		w.env[variable.Name] = variable.Value
	}
	for _, mount := range container.VolumeMounts {
		w.mountPaths = append(w.mountPaths, mount.MountPath)
	}
	return w
}

func TestOverlaysMeetTheRestrictedStandard(t *testing.T) {
	forEachOverlay(t, func(t *testing.T, o overlay) {
		// getOverlays applied them without a warning. Verify that a noncompliant pod would have caused one.
		namespace := o.listObjects("Namespace")[0].Metadata.Name
		_, err := runCommand(newKubectlCommand(t, "", "create", "deployment", "noncompliant", "--image=shortfleet", "--dry-run=server", "--namespace", namespace))
		if err == nil || !strings.Contains(err.Error(), `violate PodSecurity "restricted`) {
			t.Fatalf("the error for a pod with no security context is %v, expected a PodSecurity violation", err)
		}
	})
}

func TestPodsStartAndPassTheirProbes(t *testing.T) {
	forEachPod(t, func(t *testing.T, _ overlay, pod podSpec, w workload) {
		process, container := w.launchCommand(t), pod.Containers[0]
		if process == nil {
			return
		}
		listenAddresses := map[string]string{"http": w.env["SHORTFLEET_LISTEN"], "ops": w.env["SHORTFLEET_OPS_LISTEN"]}
		for _, port := range container.Ports {
			if expected := fmt.Sprint(":", port.ContainerPort); listenAddresses[port.Name] != expected {
				t.Errorf("the port %s is %s, but the server listens on %q", port.Name, expected, listenAddresses[port.Name])
			}
		}
		for _, probe := range []struct{ Path, Port string }{container.StartupProbe.HTTPGet, container.LivenessProbe.HTTPGet, container.ReadinessProbe.HTTPGet} {
			if _, err := fetchText(t, process.OpsURL+probe.Path); err != nil || probe.Port != "ops" {
				t.Errorf("probe %v must succeed on the ops port: %v", probe, err)
			}
		}
	})
}

func TestNetworkPoliciesAllowExactlyTheBackEndPorts(t *testing.T) {
	forEachPod(t, func(t *testing.T, o overlay, _ podSpec, w workload) {
		var allowedPorts []string
		for _, policy := range o.listObjects("NetworkPolicy") {
			if selector := policy.Spec.PodSelector.MatchExpressions; len(selector) == 1 && slices.Contains(selector[0].Values, w.args[0]) {
				allowedPorts = append(allowedPorts, fmt.Sprint(policy.Spec.Egress[0].Ports[0].Port))
			}
		}
		var requiredPorts []string
		for name, addresses := range w.env {
			if backEndAddressesPattern.MatchString(name) && isVariableRead(t, w.args[0], name) {
				for address := range strings.SplitSeq(addresses, ",") {
					_, port, err := net.SplitHostPort(address)
					harness.RequireNoError(t, err)
					requiredPorts = append(requiredPorts, port)
				}
			}
		}
		slices.Sort(allowedPorts)
		slices.Sort(requiredPorts)
		if requiredPorts = slices.Compact(requiredPorts); !slices.Equal(allowedPorts, requiredPorts) {
			t.Errorf("the allowed egress ports are %v, expected %v", allowedPorts, requiredPorts)
		}
	})
}

func TestSecretsAreFilesThatTheManualCreates(t *testing.T) {
	manual := readRepositoryFile(t, "docs/kubernetes.md")
	forEachPod(t, func(t *testing.T, _ overlay, _ podSpec, w workload) {
		for name, value := range w.env {
			if (strings.HasSuffix(name, "_KEY") || strings.HasSuffix(name, "_PASSWORD")) && !strings.HasPrefix(value, "@") {
				t.Errorf("%s is a literal secret, expected @FILE", name)
			}
			if strings.Contains(value, "/run/secrets/") && !strings.Contains(manual, "--from-file="+path.Base(value)) {
				t.Errorf("docs/kubernetes.md creates no secret with %s", path.Base(value))
			}
		}
	})
}

func TestEdgesAndAggregatorsCannotReadTheCodeKey(t *testing.T) {
	forEachPod(t, func(t *testing.T, _ overlay, pod podSpec, w workload) {
		w.assertOnlyWriterHasCodeKey(t)
		for _, volume := range pod.Volumes {
			if volume.Secret.SecretName == "keys" && w.args[0] != "writer" && w.args[0] != "serve" {
				t.Errorf("%s mounts the secret that contains the code key", w.args[0])
			}
		}
	})
}

func TestServersAreSizedByTheirMemoryLimitAlone(t *testing.T) {
	forEachPod(t, func(t *testing.T, _ overlay, pod podSpec, w workload) {
		if resources := pod.Containers[0].Resources; resources.Limits.Memory == "" || resources.Requests != resources.Limits && w.args[0] != "migrate" {
			t.Errorf("the memory resources are %+v, expected a request that equals the limit", resources)
		}
		for name := range w.env {
			if name == "GOMEMLIMIT" || strings.HasSuffix(name, "_MEMORY") || name == "SHORTFLEET_CLICK_BUFFER" {
				t.Errorf("%s is set, which overrides the memory limit", name)
			}
		}
	})
}

func TestNoServiceExposesTheOpsPort(t *testing.T) {
	forEachOverlay(t, func(t *testing.T, o overlay) {
		for _, service := range o.listObjects("Service") {
			for _, port := range service.Spec.Ports {
				if targetPort := fmt.Sprint(port.TargetPort); targetPort == "ops" || targetPort == "8081" {
					t.Errorf("service %s has targetPort %s, which is the ops port", service.Metadata.Name, targetPort)
				}
			}
		}
	})
}

func TestIngressHostMatchesTheBaseURL(t *testing.T) {
	forEachPod(t, func(t *testing.T, o overlay, _ podSpec, w workload) {
		for _, ingress := range o.listObjects("Ingress") {
			if host, base := ingress.Spec.Rules[0].Host, w.env["SHORTFLEET_BASE_URL"]; "https://"+host != base {
				t.Errorf("the Ingress host is %s, but SHORTFLEET_BASE_URL is %s", host, base)
			}
		}
	})
}
