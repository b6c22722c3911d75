package drift

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

// deploy installs or upgrades a release named like the namespace, and returns
// its stored manifest as Detect is given it.
func (f *fixture) deploy(cli harness.CLI, chart string, args ...string) []*unstructured.Unstructured {
	f.T.Helper()
	c := &harness.Case{T: f.T, Namespace: f.NS, Target: f.Cluster}
	c.Helm(cli, append([]string{"upgrade", "--install", "--disable-openapi-validation", f.NS, chart}, args...)...)
	history := f.HelmHistory(f.T, f.NS, f.NS)
	objs, err := local.Decode([]byte(history[len(history)-1].Manifest))
	harness.Must(f.T, err)
	for _, o := range objs {
		mapping, err := f.Conn.RESTMapping(f.T.Context(), o.GroupVersionKind())
		harness.Must(f.T, err)
		if mapping.Scope.Name() == meta.RESTScopeNameNamespace && o.GetNamespace() == "" {
			o.SetNamespace(f.NS)
		}
		o.SetLabels(labels.Merge(o.GetLabels(), labels.Set{"app.kubernetes.io/managed-by": "Helm"}))
		o.SetAnnotations(labels.Merge(o.GetAnnotations(), labels.Set{"meta.helm.sh/release-name": f.NS, "meta.helm.sh/release-namespace": f.NS}))
	}
	return objs
}

func (f *fixture) chart(docs ...string) string {
	f.T.Helper()
	dir := f.T.TempDir()
	harness.Must(f.T, os.Mkdir(filepath.Join(dir, "templates"), 0o750))
	harness.Must(f.T, os.WriteFile(filepath.Join(dir, "Chart.yaml"), []byte("{apiVersion: v2, name: sample, version: 1.0.0}"), 0o600))
	harness.Must(f.T, os.WriteFile(filepath.Join(dir, "templates", "all.yaml"), []byte(f.Expand(strings.Join(docs, "\n---\n"))), 0o600))
	return dir
}

func TestPublicChartsShowNoDrift(t *testing.T) {
	charts := []struct {
		cli          harness.CLI
		file, values string
	}{
		{harness.Helm3, "podinfo-6.14.0.tgz", ""},
		{harness.Helm4, "podinfo-6.14.1.tgz", ""},
		{harness.Helm3, "redis-23.1.1.tgz", ""},
		{harness.Helm4, "redis-23.1.1.tgz", ""},
		{harness.Helm3, "ingress-nginx-4.15.1.tgz", "controller.admissionWebhooks.enabled=false,controller.service.type=ClusterIP"},
		{harness.Helm4, "external-dns-1.21.1.tgz", "policy=upsert-only"},
		{harness.Helm3, "keda-2.20.2.tgz", "metricsServer.enabled=false,webhooks.enabled=false"},
		{harness.Helm3, "kube-prometheus-stack-88.5.3.tgz", "prometheusOperator.admissionWebhooks.enabled=false,prometheusOperator.tls.enabled=false"},
	}
	t.Parallel()
	for _, tc := range charts {
		t.Run(string(tc.cli)+"/"+tc.file, func(t *testing.T) {
			chart := harness.Corpus(t, "charts", tc.file)
			f := setUp(t)
			objs := f.deploy(tc.cli, chart, "--set="+tc.values)
			cache := &Cache{}
			for _, pass := range []string{"first", "second"} {
				f.Proxy.Reset()
				f.wantDrift("Nothing was touched.", objs, nil, cache, nil)
				dryRuns := f.Proxy.Requests(harness.Matching(http.MethodPatch, ""))
				t.Logf("%s check of %d objects: %d requests, %d dry runs", pass, len(objs), len(f.Proxy.Requests()), len(dryRuns))
				if writes := f.Proxy.Requests(harness.IsWrite); len(writes) > 0 || (pass == "second" && len(dryRuns) > 0) {
					t.Errorf("%s check: writes %v, dry runs %v", pass, writes, dryRuns)
				}
			}

			f.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPatch, ""), Status: http.StatusForbidden})
			f.wantDrift("Read-only credentials must come to the same result.", objs, nil, &Cache{}, nil)
		})
	}
}

func TestHelmUpgradesAfterACorrection(t *testing.T) {
	t.Parallel()
	for _, cli := range []harness.CLI{harness.Helm3, harness.Helm4} {
		t.Run(string(cli), func(t *testing.T) {
			f := setUp(t)
			names := []string{"deleted", "edited", "replaced", "untouched"}
			chart := func(data string) string {
				docs := slices.Clone(names)
				for i, name := range names {
					docs[i] = `{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `}, data: ` + data + `}`
				}
				return f.chart(docs...)
			}
			ref := func(name string) harness.Ref {
				return harness.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: f.NS, Name: name}
			}
			objs := f.deploy(cli, chart(`{changes: one, goes: one}`))
			f.Delete(t, ref("deleted"))
			f.Patch(t, ref("edited"), `data: {changes: edit, goes: edit}`)
			f.Delete(t, ref("replaced"))
			f.Apply(t, f.Expand(`{apiVersion: v1, kind: ConfigMap, metadata: {name: replaced, namespace: $NS}, data: {changes: edit}}`))
			f.repair(objs, nil)

			f.deploy(cli, chart(`{changes: two}`))
			for _, name := range names {
				if diff := cmp.Diff(`{"changes":"two"}`, f.Get(t, ref(name)).Field("data")); diff != "" {
					t.Errorf("Helm must still change and remove the fields of %s.\n-want +got:\n%s", name, diff)
				}
			}
		})
	}
}
