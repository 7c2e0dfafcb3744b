//go:build deploy

package deploy

import (
	"crypto/rand"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/shortfleet/shortfleet/loadtest/fleet"
)

// getKubeconfig returns the path of a kubeconfig for an API server that has no nodes or controllers,
// so it validates and stores objects but runs no pod.
var getKubeconfig = newFixture(func(t *testing.T) string {
	etcd := startFleet(t, fleet.Options{Etcd: true}).Etcd
	cert, key := generateCertificate(t, "kubernetes", "kubernetes")
	cert, key = writeFile(t, fixtureDirectory, "kubernetes.crt", cert), writeFile(t, fixtureDirectory, "kubernetes.key", key)
	port, token := findFreePort(t), rand.Text()
	config := writeFile(t, fixtureDirectory, "kubeconfig", fmt.Sprintf(`apiVersion: v1
kind: Config
clusters: [{name: test, cluster: {server: "https://127.0.0.1:%s", certificate-authority: %q, tls-server-name: kubernetes}}]
users: [{name: test, user: {token: %q}}]
contexts: [{name: test, context: {cluster: test, user: test}}]
current-context: test
`, port, cert, token))
	checkReady := func() error {
		_, err := runCommand(newCommand(t.Context(), getCondaProgramPath(t, "kubectl"), "--kubeconfig", config, "get", "--raw", "/readyz"))
		return err
	}
	startDaemon(t, checkReady, getCondaProgramPath(t, "kube-apiserver"),
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none", "--secure-port="+port,
		"--etcd-servers=http://"+etcd.Address, "--service-cluster-ip-range=10.96.0.0/24",
		"--tls-cert-file="+cert, "--tls-private-key-file="+key,
		"--authorization-mode=RBAC", "--token-auth-file="+writeFile(t, fixtureDirectory, "tokens.csv", token+",test,test,system:masters\n"),
		"--service-account-issuer=https://kubernetes", "--service-account-key-file="+key, "--service-account-signing-key-file="+key,
		// No controller creates a namespace's default ServiceAccount.
		"--disable-admission-plugins=ServiceAccount")
	return config
})

// newKubectlCommand treats warnings as errors, because the API server reports a PodSecurity violation
// in a Deployment or a Job only as a warning.
func newKubectlCommand(t *testing.T, stdin string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := newCommand(t.Context(), getCondaProgramPath(t, "kubectl"), append([]string{"--kubeconfig", getKubeconfig(t), "--warnings-as-errors"}, args...)...)
	cmd.Stdin = strings.NewReader(stdin)
	return cmd
}

// object is a Kubernetes object of any kind, with only the fields that the tests read.
type object struct {
	Kind     string
	Metadata metadata
	Data     map[string]string
	Spec     struct {
		Template struct {
			Metadata metadata
			Spec     podSpec
		}
		Ports       []struct{ TargetPort any }
		Rules       []struct{ Host string }
		Egress      []struct{ Ports []struct{ Port int } }
		PodSelector struct{ MatchExpressions []struct{ Values []string } }
	}
}

type metadata struct {
	Name                string
	Labels, Annotations map[string]string
}

type podSpec struct {
	TerminationGracePeriodSeconds int
	Volumes                       []struct{ Secret struct{ SecretName string } }
	Containers                    []struct {
		Name    string
		Args    []string
		Env     []struct{ Name, Value string }
		EnvFrom []struct{ ConfigMapRef metadata }
		Ports   []struct {
			Name          string
			ContainerPort int
		}
		Resources                                   struct{ Requests, Limits struct{ Memory string } }
		VolumeMounts                                []struct{ MountPath string }
		StartupProbe, LivenessProbe, ReadinessProbe struct{ HTTPGet struct{ Path, Port string } }
	}
}

// overlay holds the objects of one kustomize overlay.
type overlay []object

func (o overlay) listObjects(kinds ...string) (objects []object) {
	for _, kind := range kinds {
		for _, item := range o {
			if item.Kind == kind {
				objects = append(objects, item)
			}
		}
	}
	return objects
}
