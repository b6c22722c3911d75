//go:build crossplane

package crossplane

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pkg/errors"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

// A world is a control plane that runs Crossplane, and two clusters to deploy to. Only one can
// exist at a time, because Crossplane's RBAC manager takes port 8080.
type world struct {
	// root outlives the steps, and so do the processes that it owns.
	root *testing.T

	control, staging, production *harness.Cluster

	registry string
	metrics  string
	env      []string
	provider *harness.Provider
}

// startCrossplane starts a whole world.
func startCrossplane(t *testing.T) *world {
	t.Helper()
	// The tests edit a claim four times within seconds, which alone exceeds the
	// default of 100. A provider that wrote status in a loop would still trip this.
	w := startControlPlane(t, "--circuit-breaker-burst=400")
	w.startTargets(t)
	return w
}

// startControlPlane starts a world in which Crossplane has these flags, and staging is the control plane itself.
func startControlPlane(t *testing.T, flags ...string) *world {
	t.Helper()
	source := crossplaneSource(t)
	crds := filepath.Join(source, "cluster", "crds")
	w := newWorld(t, crds)
	// Only the namespaced kinds are active at first; see testInstall.
	init := w.run(t, "crossplane", "core", "init", "--enable-webhooks=false", "--activation=*.helm.m.crossplane.io")
	if init.ExitCode() != 0 {
		t.Fatal("crossplane core init failed")
	}
	w.registerUsageWebhook(t, source, w.serve(t, "crossplane", flags...))
	return w
}

// newWorld starts an API server with Crossplane's CRDs.
func newWorld(t *testing.T, crds string) *world {
	t.Helper()
	closed, err := harness.ControlPlane(t).Ports(1)
	harness.Must(t, err)
	control := harness.NewCluster(t, local.Options{CRDs: []string{crds}})
	control.Apply(t, `
		{apiVersion: v1, kind: Namespace, metadata: {name: crossplane-system}}
		---
		{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: crossplane-system, name: crossplane}}`)
	control.Kubelet(t, "", harness.ByImage)
	return &world{
		root:     t,
		control:  control,
		staging:  control,
		registry: startRegistry(t),
		env: append(harness.Offline(closed[0]),
			"KUBECONFIG="+control.KubeconfigPath,
			"CRDS_PATH="+crds,
			"TLS_CA_SECRET_NAME=crossplane-root-ca",
			"TLS_CLIENT_SECRET_NAME=crossplane-tls-client"),
	}
}

func (w *world) startTargets(t *testing.T) {
	t.Helper()
	w.staging = harness.NewCluster(t, local.Options{})
	w.staging.Kubelet(t, "", harness.ByImage)
	w.production = harness.NewCluster(t, local.Options{})
	w.production.Kubelet(t, "", harness.ByImage)
}

// serve starts Crossplane's core and RBAC manager, and returns the port of its webhooks.
func (w *world) serve(t *testing.T, program string, flags ...string) int {
	t.Helper()
	cp := harness.ControlPlane(t)
	ports, err := cp.Ports(3)
	harness.Must(t, err)
	w.run(t, program, "rbac", "start")
	core := w.run(t, program, append([]string{
		"core", "start",
		"--tls-client-certs-dir=" + cp.CertDir,
		"--tls-server-certs-dir=" + cp.CertDir,
		"--xpkg-cache-dir=" + t.TempDir(),
		fmt.Sprintf("--webhook-port=%d", ports[0]),
		fmt.Sprintf("--metrics-port=%d", ports[1]),
		fmt.Sprintf("--health-probe-port=%d", ports[2]),
	}, flags...)...)
	harness.Must(t, core.WaitReady(t.Context(), http.DefaultClient, fmt.Sprintf("http://127.0.0.1:%d/readyz", ports[2])))
	w.metrics = fmt.Sprintf("http://127.0.0.1:%d/metrics", ports[1])
	return ports[0]
}

// registerUsageWebhook applies Crossplane's own configuration, with loopback in place of its Service.
func (w *world) registerUsageWebhook(t *testing.T, source string, port int) {
	t.Helper()
	manifest, err := os.ReadFile(filepath.Join(source, "cluster", "webhookconfigurations", "usage.yaml"))
	harness.Must(t, err)
	var config admissionv1.ValidatingWebhookConfiguration
	harness.Must(t, yaml.Unmarshal(manifest, &config))
	hook := &config.Webhooks[0]
	url := fmt.Sprintf("https://127.0.0.1:%d%s", port, *hook.ClientConfig.Service.Path)
	hook.ClientConfig = admissionv1.WebhookClientConfig{URL: &url, CABundle: w.control.Config().CAData}
	harness.Must(t, w.control.Client.Create(t.Context(), &config))
}

func crossplaneSource(t *testing.T) string {
	t.Helper()
	dir, err := exec.CommandContext(t.Context(), "go", "-C", local.Path("hack", "crossplane"),
		"list", "-m", "-f", "{{.Dir}}", "github.com/crossplane/crossplane/v2").Output()
	harness.Must(t, errors.Wrap(err, "cannot find Crossplane's module"))
	return strings.TrimSpace(string(dir))
}

// run starts a program of .cache/bin, and shows its log if the test fails.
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

// runFunction starts a function as a process, and returns its address.
func (w *world) runFunction(t *testing.T, name string, flags ...string) string {
	t.Helper()
	ports, err := harness.ControlPlane(t).Ports(1)
	harness.Must(t, err)
	address := fmt.Sprintf("127.0.0.1:%d", ports[0])
	w.run(w.root, name, append(flags, "--address="+address)...)
	return address
}

// startFunctions puts a process behind each Function of the examples.
// Pausing keeps the package manager from pulling its image.
func (w *world) startFunctions(t *testing.T) {
	t.Helper()
	for _, function := range example(t, "compositions/function.yaml") {
		name := function.GetName()
		address := w.runFunction(t, name, "--tls-certs-dir="+harness.ControlPlane(t).CertDir)
		function.SetAnnotations(map[string]string{"crossplane.io/paused": "true"})
		w.control.ApplyObjects(t, function)
		w.control.Apply(t, fmt.Sprintf(`
			apiVersion: pkg.crossplane.io/v1
			kind: FunctionRevision
			metadata:
			  name: %[1]s
			  labels: {pkg.crossplane.io/package: %[1]s}
			  annotations: {crossplane.io/paused: "true"}
			spec: {desiredState: Active, revision: 1, image: "%[2]s/%[1]s:v1"}`, name, w.registry))
		w.control.PatchStatus(t, harness.Ref{APIVersion: "pkg.crossplane.io/v1", Kind: "FunctionRevision", Name: name},
			fmt.Sprintf(`status: {endpoint: %q, capabilities: [composition]}`, address))
	}
}

// startProvider runs the provider without its package, which other tests cover.
func (w *world) startProvider(t *testing.T) {
	t.Helper()
	crds, err := local.Read(harness.CRDs())
	harness.Must(t, err)
	w.control.ApplyObjects(t, crds...)
	w.waitForCRDs(t)
	w.provider = harness.StartProvider(t, w.control, harness.ProviderOptions{Args: []string{"--poll=10m"}})
}
