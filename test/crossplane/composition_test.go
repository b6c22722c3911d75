//go:build crossplane

package crossplane

import (
	"encoding/base64"
	"fmt"
	"path"
	"testing"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// exampleChart is the chart that the example composites name.
const exampleChart = exampleRepository + "/podinfo-6.14.0.tgz"

// podinfo has the parts of the podinfo chart that the Compositions rely on.
func podinfo(version string) charthost.Chart {
	return charthost.Chart{Name: "podinfo", Version: version, Templates: map[string]string{"all.yaml": `
{{- $name := .Values.fullnameOverride | default .Release.Name }}
apiVersion: v1
kind: Service
metadata:
  name: {{ $name }}
  labels: {app.kubernetes.io/version: {{ .Chart.Version }}}
spec:
  ports: [{port: 9898}]
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $name }}
spec:
  selector: {matchLabels: {app: {{ $name }}}}
  template:
    metadata: {labels: {app: {{ $name }}}}
    spec: {containers: [{name: main, image: "podinfo:{{ .Chart.Version }}"}]}
`}}
}

// deletions has a short name for each way to delete a composite.
var deletions = map[metav1.DeletionPropagation]string{metav1.DeletePropagationBackground: "back", metav1.DeletePropagationForeground: "fore"}

func (w *world) testCompositions(t *testing.T) {
	harness.NeedControllers(t)
	w.startFunctions(t)
	chart := w.offerExamples(t)
	harness.Must(t, w.control.StartControllers())
	w.storeKubeconfig(t, system, "staging", w.staging)
	t.Cleanup(func() { w.noDenials(t) })

	// Foreground deletion takes the composed ProviderConfig, and its usages, at
	// the same time as the Releases that still need it.
	for policy, name := range deletions {
		t.Run("Claim"+string(policy), func(t *testing.T) {
			t.Parallel()
			w.testClaim(t, "shop-"+name, policy)
		})
		t.Run("Namespaced"+string(policy), func(t *testing.T) {
			t.Parallel()
			w.testNamespaced(t, "blog-"+name, policy)
		})
		t.Run("Cluster"+string(policy), func(t *testing.T) {
			t.Parallel()
			w.testCluster(t, "sandbox-"+name, chart, policy)
		})
	}
	for _, e := range exampleCases {
		t.Run(path.Base(path.Dir(e.file)), func(t *testing.T) {
			t.Parallel()
			w.testExample(t, e, chart)
		})
	}
	for name, test := range map[string]func(*testing.T){"Fleet": w.testFleet, "Waves": w.testWaves, "Window": w.testWindow, "Gates": w.testGates, "Render": w.testRender} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (w *world) testClaim(t *testing.T, name string, policy metav1.DeletionPropagation) {
	host := charthost.New(t, charthost.Options{})
	claim := example(t, "compositions/claim/claim.yaml", "shop", name, exampleChart, host.Add(podinfo("1.0.0")),
		"spec:", "spec:\n  compositeDeletePolicy: "+string(policy))[0]
	w.control.ApplyObjects(t, claim)
	ref := harness.RefTo(claim)
	w.waitFor(t, ref, "Ready", metav1.ConditionTrue, "")

	composite := w.control.Get(t, ref).Field("spec.resourceRef.name")
	composed := func(kind, suffix string) harness.Ref {
		return harness.Ref{APIVersion: harness.ClusterScoped.APIVersion(), Kind: kind, Name: composite + suffix}
	}
	releases := []*harness.Release{w.track(t, w.staging, composed("Release", "-backend")), w.track(t, w.staging, composed("Release", "-frontend"))}
	w.testUpgradeAndFailure(t, ref, host, releases)

	w.control.Delete(t, ref)
	w.waitRemoved(t, releases, ref, composed("ProviderConfig", "-staging"), connectionSecret(ref),
		harness.Ref{APIVersion: ref.APIVersion, Kind: "XWebApp", Name: composite})
}

func (w *world) testNamespaced(t *testing.T, name string, policy metav1.DeletionPropagation) {
	host := charthost.New(t, charthost.Options{})
	app := example(t, "compositions/namespaced/app.yaml", "blog", name, exampleChart, host.Add(podinfo("1.0.0")))[0]
	w.control.ApplyObjects(t, app)
	ref := harness.RefTo(app)
	w.waitFor(t, ref, "Ready", metav1.ConditionTrue, "")

	composed := func(kind, suffix string) harness.Ref {
		return harness.Ref{APIVersion: harness.Namespaced.APIVersion(), Kind: kind, Namespace: ref.Namespace, Name: name + suffix}
	}
	releases := []*harness.Release{w.track(t, w.staging, composed("Release", ""))}
	w.testUpgradeAndFailure(t, ref, host, releases)

	w.control.Delete(t, ref, client.PropagationPolicy(policy))
	w.waitRemoved(t, releases, ref, composed("ProviderConfig", "-staging"), connectionSecret(ref))
}

func connectionSecret(owner harness.Ref) harness.Ref {
	return harness.Ref{APIVersion: "v1", Kind: "Secret", Namespace: owner.Namespace, Name: owner.Name + "-connection"}
}

// testUpgradeAndFailure takes a claim or composite that is Ready at 1.0.0 through
// an upgrade by URL alone, a URL that does not exist, and its correction.
func (w *world) testUpgradeAndFailure(t *testing.T, owner harness.Ref, host *charthost.Host, releases []*harness.Release) {
	t.Helper()
	settles := func(version string, history ...string) {
		t.Helper()
		for _, r := range releases {
			r.Wait(harness.Ready, harness.Version(version), harness.History(history...))
		}
		w.waitFor(t, owner, "Deployed", metav1.ConditionTrue, "")
		w.waitFor(t, owner, "Ready", metav1.ConditionTrue, "")
		harness.Eventually(t, func() error {
			s := w.control.Get(t, connectionSecret(owner))
			if s.Field("data.version") != base64.StdEncoding.EncodeToString([]byte(version)) || s.Field("data.host") == "" {
				return errors.Errorf("want a connection secret with a host and version %s, got:\n%s", version, s)
			}
			return nil
		})
		for _, r := range releases {
			r.Stays(harness.Poll, harness.History(history...))
		}
	}
	setURL := func(url string) { w.control.Patch(t, owner, fmt.Sprintf(`spec: {chartURL: %q}`, url)) }
	settles("1.0.0", "deployed")

	upgrade := host.Add(podinfo("1.1.0"))
	setURL(upgrade)
	settles("1.1.0", "superseded", "deployed")

	setURL(host.URL + "/missing.tgz")
	w.waitFor(t, owner, "Deployed", metav1.ConditionFalse, "missing.tgz")
	w.waitFor(t, owner, "Ready", metav1.ConditionFalse, "")
	setURL(upgrade)
	settles("1.1.0", "superseded", "deployed")
}

// waitRemoved waits until Releases, what they deployed on staging, and other
// objects of the control plane are gone.
func (w *world) waitRemoved(t *testing.T, releases []*harness.Release, others ...harness.Ref) {
	t.Helper()
	for _, r := range releases {
		r.Wait(harness.Gone, harness.History())
		waitGone(t, w.staging,
			harness.Ref{APIVersion: "v1", Kind: "Service", Namespace: r.HelmNamespace, Name: r.HelmName},
			harness.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: r.HelmNamespace, Name: r.HelmName})
	}
	waitGone(t, w.control, others...)
}

func (w *world) testFleet(t *testing.T) {
	w.connect(t, "production", w.production)
	host := charthost.New(t, charthost.Options{})
	fleet := example(t, "compositions/fleet/fleet.yaml", exampleChart, host.Add(podinfo("1.0.0")))[0]
	w.control.ApplyObjects(t, fleet)
	ref := harness.RefTo(fleet)
	on := func(c *harness.Cluster, name string) *harness.Release {
		return w.track(t, c, harness.Ref{APIVersion: harness.Namespaced.APIVersion(), Kind: "Release", Namespace: ref.Namespace, Name: ref.Name + "-" + name})
	}
	staging, production := on(w.staging, "staging"), on(w.production, "production")

	w.waitFor(t, ref, "Ready", metav1.ConditionTrue, "")
	staging.Wait(harness.Ready, harness.History("deployed"))
	production.Wait(harness.Ready, harness.History())

	w.control.Patch(t, ref, `spec: {environments: [test, prod]}`)
	production.Wait(harness.Ready, harness.History("deployed"))

	w.control.Patch(t, ref, fmt.Sprintf(`spec: {chartURL: %q}`, host.Add(podinfo("1.1.0"))))
	for _, r := range []*harness.Release{staging, production} {
		r.Wait(harness.Ready, harness.Version("1.1.0"), harness.History("superseded", "deployed"))
	}
	w.waitFor(t, ref, "Ready", metav1.ConditionTrue, "")

	w.control.Delete(t, ref)
	w.waitRemoved(t, []*harness.Release{staging, production}, ref)
}
