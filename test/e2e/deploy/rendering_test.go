package deploy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

const web = `apiVersion: apps/v1
kind: Deployment
metadata: {name: web, labels: {team: chart, own: kept}}
spec:
  replicas: 2
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: app, image: app, args: [{{ .Values.message }}], resource: {}}]}
`

func TestCommonMetadataAndInlinePatches(t *testing.T) {
	c, host := setup(t)
	chart := sample("1.0.0")
	chart.Templates["web.yaml"] = web
	c.ConfigMap("patches", map[string]string{"patch.yaml": `patches: [{target: {kind: Deployment}, patch: '- {op: add, path: /spec/minReadySeconds, value: 1}'}]`})
	r := c.Release(harness.Namespaced, "web", fields(fromURL(host.Add(chart)), "driftDetection: {mode: Warn}",
		"commonMetadata: {labels: {team: a}, annotations: {since: '2026-01-02'}}", "patchesFrom: [{configMapKeyRef: {name: patches}}]",
		`patches: [{target: {kind: Deployment}, patch: '- {op: replace, path: /spec/minReadySeconds, value: 2}'}]`))
	holds := func(path, want string) harness.Check {
		return has(t, c.Target, c.Ref("apps/v1", "Deployment", "web"), path, want)
	}
	r.Wait(at(1, "1.0.0"), harness.Condition("Drifted", "False"), holds("spec.minReadySeconds", "2"),
		holds("metadata.labels", `{"app.kubernetes.io/managed-by":"Helm","own":"kept","team":"a"}`), holds("metadata.annotations.since", "2026-01-02"),
		holds("spec.selector.matchLabels", `{"app":"web"}`), holds("spec.template.metadata.labels", `{"app":"web"}`), has(t, c.Target, output(r), "metadata.labels.team", "a"))

	r.Edit(`commonMetadata: {labels: {team: "not a label"}}`)
	r.Wait(harness.NotReady("InvalidInput", "commonMetadata.labels"), revisions(1))
	r.Edit(`commonMetadata: null`)
	r.Wait(at(2, "1.0.0"), harness.Event("commonMetadata changed"), holds("metadata.labels.team", "chart"), holds("metadata.annotations.since", ""))
	r.Edit(`patches: [{patch: "[]"}]`)
	r.Wait(harness.NotReady("InvalidInput", "patches[0]", "target"), revisions(2))
	r.Edit(`patches: null`)
	restsAt(r, at(3, "1.0.0"), holds("spec.minReadySeconds", "1"))
}

func TestWhatHasNoEffectOrWasUndoneEarnsAWarning(t *testing.T) {
	c, host := setup(t)
	chart := sample("1.0.0")
	chart.Templates["web.yaml"] = web
	r := c.Release(harness.ClusterScoped, "web", fields(fromURL(host.Add(chart)),
		`patches: [{target: {kind: deployment}, patch: '- {op: remove, path: /spec}'}]`, "driftDetection: {ignore: [{paths: [/spec/replicas], target: {kind: deployment}}]}"))
	r.Wait(at(1, "1.0.0"),
		harness.Event("Warning ServerWarning", "Deployment "+c.Namespace+"/web", "spec.template.spec.containers[0].resource"),
		harness.Event("Warning IgnoredInput", "patches[0] matches no object"),
		harness.Event("Warning IgnoredInput", "driftDetection.ignore[0] matches no object"))

	deployment := c.Ref("apps/v1", "Deployment", "web")
	c.Target.Patch(t, deployment, "spec: {replicas: 30}")
	r.Edit(`values: {message: second}`)
	r.Wait(at(2, "1.0.0"), has(t, c.Target, deployment, "spec.replicas", "2"), harness.Event("Warning FieldsReset", "/spec/replicas"))
	c.Target.Patch(t, deployment, "spec: {replicas: 30}")
	r.Edit(`{values: {message: third}, driftDetection: {ignore: [{paths: [/spec/replicas]}]}}`)
	r.Wait(at(3, "1.0.0"), has(t, c.Target, deployment, "spec.replicas", "30"))
}

func TestASchemaMayReferToAnother(t *testing.T) {
	c, _ := setup(t)
	host := charthost.New(t, charthost.Options{TLS: true})
	c.ConfigMap("ca", map[string]string{"ca.crt": string(host.CABundle())})
	host.Serve("text.json", []byte(`{"type": "string"}`))
	chart := sample("1.0.0")
	chart.Files["values.schema.json"] = fmt.Sprintf(`{"$ref": %q}`, host.Serve("schema.json", []byte(`{"properties": {"message": {"$ref": "text.json"}}}`)))
	for helm := 3; helm <= 4; helm++ {
		r := c.Release(harness.Namespaced, fmt.Sprint("helm", helm),
			fields(fromURL(host.Add(chart)), "caBundle: {configMapKeyRef: {name: ca}}", fmt.Sprint("helmVersion: ", helm), "values: {message: 1}"))
		r.Wait(harness.NotReady("OperationFailed", "/message", "string"), harness.History())
		r.Edit(`values: {message: text}`)
		r.Wait(at(1, "1.0.0"))
	}
}

func TestAChartMayRenderItsOwnNamespace(t *testing.T) {
	c, host := setup(t)
	chart := sample("1.0.0")
	chart.Templates["namespace.yaml"] = `{apiVersion: v1, kind: Namespace, metadata: {name: "{{ .Release.Namespace }}", labels: {from: chart}}}`
	for helm := 3; helm <= 4; helm++ {
		namespace := harness.Ref{APIVersion: "v1", Kind: "Namespace", Name: fmt.Sprint(c.Namespace, "-", helm)}
		r := c.Release(harness.ClusterScoped, fmt.Sprint("helm", helm), fields(fromURL(host.Add(chart)), "namespace: "+namespace.Name, fmt.Sprint("helmVersion: ", helm)))
		r.Wait(at(1, "1.0.0"), has(t, c.Target, namespace, "metadata.labels.from", "chart"))
		r.Delete()
		r.Wait(harness.Gone, absent(t, c.Target, output(r)), has(t, c.Target, namespace, "status.phase", "Active"))
	}
}

// The IDs of all these objects would not fit into an annotation.
func TestManyObjectsWhoseRecordsWereLostAreTakenBack(t *testing.T) {
	c, host := setup(t)
	const count = 1100
	chart := charthost.Chart{Name: "many", Version: "1.0.0", Templates: map[string]string{"all.yaml": fmt.Sprintf(
		"{{ range until %d }}\n---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s-{{ . }}}}{{ end }}", count, strings.Repeat("n", 240))}}
	r := c.Release(harness.Namespaced, "web", fromURL(host.Add(chart)))
	r.Wait(at(1, "1.0.0"))
	record := c.Ref("v1", "Secret", "sh.helm.release.v1."+r.HelmName+".v1")
	lost := c.Target.Get(t, record).GetUID()
	c.Target.Delete(t, record)
	r.Wait(at(1, "1.0.0"), func(_ *harness.Release, o *harness.Object) error {
		if o.Field("status.atProvider.history[0].record") == string(lost) {
			return errors.New("status still has the record that was lost")
		}
		return nil
	})
}

func TestAChartThatPassesALimitHurtsNoOtherRelease(t *testing.T) {
	c, host := setup(t, harness.OwnProvider)
	c.StartProvider("--render-memory=80MiB", "--render-workers=2", "--render-time=1h")
	chart := sample("1.0.0")
	chart.Templates["hostile.yaml"] = `{{ $_ := lookup "v1" "ConfigMap" .Release.Namespace "rendering" }}
{{ if .Values.allocate }}{{ repeat 2000000000 "x" }}{{ end }}
{{ if .Values.loop }}{{ range until 10000 }}{{ range until 10000 }}{{ range until 10000 }}{{ end }}{{ end }}{{ end }}{{ end }}`
	proxy, err := harness.NewProxy(c.Target.Config())
	harness.Must(t, err)
	t.Cleanup(proxy.Close)
	c.ProviderConfigs(c.Namespace, proxy.Kubeconfig())
	renderings := func(n int) harness.Check {
		return func(*harness.Release, *harness.Object) error {
			if got := len(proxy.Requests(harness.Matching("", "/configmaps/rendering"))); got != n {
				return errors.Errorf("the chart was rendered %d times, want %d", got, n)
			}
			return nil
		}
	}

	r := c.Release(harness.Namespaced, "hostile", fields(fromURL(host.Add(chart)), "values: {allocate: true}"))
	restsAt(r, harness.NotReady("OperationFailed", "80 MiB", "--render-memory"), harness.History(), renderings(1))

	r.Edit(`values: {allocate: null, loop: true}`)
	r.Wait(renderings(2))
	c.Release(harness.ClusterScoped, "healthy", fromURL(host.Add(sample("2.0.0")))).Wait(at(1, "2.0.0"))
	r.Edit(`values: {loop: null}`)
	r.Wait(at(1, "1.0.0"))

	r.Edit(`values: {loop: true}`)
	r.Wait(renderings(4))
	r.Delete()
	r.Wait(harness.Gone, harness.History())
}

// These are the default limits of a Pod with 256 MiB.
func TestRealChartsInSmallWorkers(t *testing.T) {
	c, host := setup(t, harness.OwnProvider)
	c.StartProvider("--render-memory=80MiB", "--render-workers=2")
	serve := func(chart string) string { return fromURL(host.Serve(chart, readCorpus(t, "charts", chart))) }

	redis := c.Release(harness.Namespaced, "redis", fields(serve("redis-23.1.1.tgz"),
		"values: {commonLabels: {a: '{{ include `common.labels.standard` (dict `customLabels` .Values.commonLabels `context` $) }}'}}"))
	redis.Wait(harness.NotReady("OperationFailed", "limit of 80 MiB"))
	// A plan renders the chart and parses its CRDs, and spares the cluster.
	for helm := 3; helm <= 4; helm++ {
		r := c.Release(harness.Namespaced, fmt.Sprint("stack", helm), fields(serve("kube-prometheus-stack-88.5.3.tgz"), "approval: Manual", "crdPolicy: CreateReplace", fmt.Sprint("helmVersion: ", helm)))
		r.Wait(harness.NotReady("AwaitingApproval"))
	}
}
