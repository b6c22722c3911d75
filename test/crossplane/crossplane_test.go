//go:build crossplane

package crossplane

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

const system = "crossplane-system"

func TestMain(m *testing.M) { harness.Main(m) }

// The steps build on each other, because starting Crossplane is the costly part.
func TestCrossplane(t *testing.T) {
	w := startCrossplane(t)
	for _, step := range []struct {
		name string
		run  func(*testing.T)
	}{
		{"Install", w.testInstall},
		{"Compositions", w.testCompositions},
		{"Switch", w.testSwitch},
		{"InCluster", w.testInCluster},
	} {
		if !t.Run(step.name, step.run) {
			return
		}
	}
}

// A world is a control plane that runs Crossplane, and two clusters to deploy to.
type world struct {
	// root outlives the steps, and so do the processes that it owns.
	root *testing.T

	control, staging, production *harness.Cluster

	registry string
	env      []string
	provider *harness.Provider
}

func startCrossplane(t *testing.T) *world {
	t.Helper()
	cp := harness.ControlPlane(t)
	ports, err := cp.Ports(3)
	harness.Must(t, err)
	w := &world{
		root:       t,
		control:    harness.NewCluster(t, local.Options{CRDs: []string{crossplaneCRDs(t)}}),
		staging:    harness.NewCluster(t, local.Options{}),
		production: harness.NewCluster(t, local.Options{}),
		registry:   startRegistry(t),
	}
	w.env = append(harness.Offline(ports[0]),
		"KUBECONFIG="+w.control.KubeconfigPath,
		"ENABLE_WEBHOOKS=false",
		"CRDS_PATH="+crossplaneCRDs(t),
		"TLS_CA_SECRET_NAME=crossplane-root-ca",
		"TLS_CLIENT_SECRET_NAME=crossplane-tls-client")
	w.control.Apply(t, `
		{apiVersion: v1, kind: Namespace, metadata: {name: crossplane-system}}
		---
		{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: crossplane-system, name: crossplane}}`)

	// Only the namespaced kinds are active at first; see testInstall.
	if init := w.run(t, "crossplane", "core", "init", "--activation=*.helm.m.crossplane.io"); init.ExitCode() != 0 {
		t.Fatal("crossplane core init failed")
	}
	w.run(t, "crossplane", "rbac", "start")
	core := w.run(t, "crossplane", "core", "start",
		"--tls-client-certs-dir="+cp.CertDir,
		"--xpkg-cache-dir="+t.TempDir(),
		// The tests edit a claim four times within seconds, which alone exceeds the
		// default of 100. A provider that wrote status in a loop would still trip this.
		"--circuit-breaker-burst=400",
		fmt.Sprintf("--metrics-port=%d", ports[1]),
		fmt.Sprintf("--health-probe-port=%d", ports[2]))
	harness.Must(t, core.WaitReady(t.Context(), http.DefaultClient, fmt.Sprintf("http://127.0.0.1:%d/readyz", ports[2])))

	w.control.Kubelet(t, system, harness.ByImage)
	w.staging.Kubelet(t, "", harness.ByImage)
	w.production.Kubelet(t, "", harness.ByImage)
	return w
}

func crossplaneCRDs(t *testing.T) string {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "-C", local.Path("hack", "crossplane"),
		"list", "-m", "-f", "{{.Dir}}", "github.com/crossplane/crossplane/v2").Output()
	harness.Must(t, errors.Wrap(err, "cannot find Crossplane's module"))
	return filepath.Join(strings.TrimSpace(string(dir)), "cluster", "crds")
}

// run starts a program of hack/crossplane, and shows its log if the test fails.
func (w *world) run(t *testing.T, program string, args ...string) *local.Process {
	t.Helper()
	p, err := harness.ControlPlane(t).Run(local.Command{Path: local.Path(".cache", "bin", program), Args: args, Env: w.env})
	harness.Must(t, errors.Wrap(err, "run the tests with `make test-crossplane`"))
	t.Cleanup(func() {
		p.Kill()
		if t.Failed() {
			t.Logf("%s %q:\n%s", program, args, p.Tail(15))
		}
	})
	return p
}

// example reads a file of examples/, with text replaced in pairs of old and new.
func example(t *testing.T, file string, replace ...string) []*unstructured.Unstructured {
	t.Helper()
	b, err := os.ReadFile(local.Path("examples", file))
	harness.Must(t, err)
	objs, err := local.Decode([]byte(strings.NewReplacer(replace...).Replace(string(b))))
	harness.Must(t, err)
	return objs
}

// waitFor waits for a condition of an object on the control plane to have a
// status, and a message that mentions a text.
func (w *world) waitFor(t *testing.T, r harness.Ref, condition string, status metav1.ConditionStatus, mentions string) {
	t.Helper()
	harness.Eventually(t, func() error {
		o := w.control.Get(t, r)
		if c := o.Condition(condition); c.Status != status || !strings.Contains(c.Message, mentions) {
			return errors.Errorf("want %s=%s, mentioning %q, on %s:\n%s", condition, status, mentions, r, o)
		}
		return nil
	})
}

// waitGone waits until objects are gone from a cluster.
func waitGone(t *testing.T, c *harness.Cluster, refs ...harness.Ref) {
	t.Helper()
	harness.Eventually(t, func() error {
		for _, r := range refs {
			if o := c.Get(t, r); o != nil {
				return errors.Errorf("%s is still there:\n%s", r, o)
			}
		}
		return nil
	})
}

// track returns a handle on a Release that deploys to target, once it exists.
func (w *world) track(t *testing.T, target *harness.Cluster, r harness.Ref) *harness.Release {
	t.Helper()
	var o *harness.Object
	harness.Eventually(t, func() error {
		if o = w.control.Get(t, r); o == nil {
			return errors.Errorf("%s does not exist", r)
		}
		return nil
	})
	return (&harness.Case{T: t, Control: w.control, Target: target}).Track(&o.Unstructured)
}

// storeKubeconfig creates the Secret NAME-kubeconfig that the examples expect.
func (w *world) storeKubeconfig(t *testing.T, namespace, name string, c *harness.Cluster) {
	t.Helper()
	w.control.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: Secret, metadata: {namespace: %s, name: %s-kubeconfig}, data: {kubeconfig: %s}}`,
		namespace, name, base64.StdEncoding.EncodeToString(c.Kubeconfig())))
}
