package oracle

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/direct"
	"github.com/providerhelm/provider-helm/test/harness"
)

func configMap(metadata, data string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s}, data: {%s}}", metadata, data)
}

func secret(metadata, content string) string {
	return fmt.Sprintf("{apiVersion: v1, kind: Secret, metadata: {name: %s}, %s}", metadata, content)
}

func service(ports string) string {
	return "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: web}, ports: [" + ports + "]}}"
}

// deployment takes more fields for its spec, its Pods' spec and its container.
func deployment(spec, pod, container string) string {
	return fmt.Sprintf(`{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {%s selector: {matchLabels: {app: web}},
		template: {metadata: {labels: {app: web}}, spec: {%s containers: [{%s name: app, image: "app:1"}]}}}}`, spec, pod, container)
}

func widget(spec string) string {
	return "{apiVersion: oracle.example/v1, kind: Widget, metadata: {name: w}, spec: {" + spec + "}}"
}

func job(metadata, image string) string {
	return fmt.Sprintf("{apiVersion: batch/v1, kind: Job, metadata: {%s}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: %s}]}}}}", metadata, image)
}

// hook returns the annotations of one, to follow its name.
func hook(events, policy string, weight int) string {
	if policy != "" {
		policy = fmt.Sprintf(", helm.sh/hook-delete-policy: %q", policy)
	}
	return fmt.Sprintf(`, annotations: {helm.sh/hook: %q, helm.sh/hook-weight: "%d"%s}`, events, weight, policy)
}

// refused is an object that the server refuses, of a kind that comes after Deployments.
const refused = `{apiVersion: batch/v1, kind: CronJob, metadata: {name: refused}, spec: {schedule: never,
	jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}`

// edit changes an object as someone else.
func edit(kind, name, patch string) func(place) {
	return func(p place) {
		p.cluster.Patch(p.t, harness.Ref{APIVersion: apiVersions[kind], Kind: kind, Namespace: p.namespace, Name: name}, patch)
	}
}

func established(p place, crd string) error {
	if p.get(apiVersions["CustomResourceDefinition"], "CustomResourceDefinition", crd).Condition("Established").Status != "True" {
		return errors.New("the CRD is not established")
	}
	return nil
}

// bundle returns a certificate as a caBundle holds it, the same one every time.
func bundle() string { return base64.StdEncoding.EncodeToString(ourCluster.Config().CAData) }

func packaged(verb string, c charthost.Chart, values string) action {
	return action{verb: verb, chart: c.Archive(), values: values}
}

const (
	env       = "Deployment web spec.template.spec.containers[0].env"
	container = "objects/Deployment web/spec/template/spec/containers/0"
)

func TestOddCharts(t *testing.T) { runAll(t, oddCharts()) }

func oddCharts() map[string]scenario {
	all := map[string]scenario{}
	for _, group := range []map[string]scenario{rendering(), applying(), placeholders(), hooks(), failures(), data()} {
		for name, s := range group {
			all[name] = s
		}
	}
	return all
}

func rendering() map[string]scenario {
	sub := charthost.Sample("sub", "2.0.0")
	sub.Templates["configmap.yaml"] = strings.Replace(sub.Templates["configmap.yaml"], "{{ .Release.Name }}", "{{ .Chart.Name }}", 1)
	sub.Templates["NOTES.txt"], sub.Values = "of the subchart", "message: sub\nnested: {a: 1, b: null}"
	parent := charthost.Sample("parent", "1.0.0")
	parent.Subcharts, parent.Values = []charthost.Chart{sub}, "message: first\nglobal: {g: 1}\nempty: null\ngone: {a: 1}\nfirst: {nested: {a: null}}\n---\nmessage: second\n"
	parent.Files["Chart.yaml"] = `{apiVersion: v2, name: parent, version: 1.0.0, kubeVersion: ">= 1.20.0-0", dependencies: [
  {name: sub, version: 2.0.0, alias: first}, {name: sub, version: 2.0.0, alias: second, condition: second.enabled}]}`
	parent.Files["files/a.txt"] = "text"
	parent.Templates["NOTES.txt"] = "Revision {{ .Release.Revision }}"
	parent.Templates["facts.yaml"] = `apiVersion: v1
kind: ConfigMap
metadata: {name: facts}
data:
  release: {{ toJson .Release | quote }}
  helm: {{ substr 0 2 .Capabilities.HelmVersion.Version }}
  kube: {{ .Capabilities.KubeVersion }} {{ .Capabilities.APIVersions.Has "apps/v1/Deployment" }}
  file: {{ .Files.Get "files/a.txt" }}
  number: "{{ .Values.big }} {{ kindOf .Values.big }}"
  zone: {{ dateInZone "15:04 MST" (toDate "2006-01-02" "2026-01-02") "Europe/Berlin" | quote }}
  before: {{ dig "data" "release" "none" (lookup "v1" "ConfigMap" .Release.Namespace "facts") | quote }}
  widgets: "{{ len (lookup "oracle.example/v1" "Widget" .Release.Namespace "").items }}"
  namespace: {{ (lookup "v1" "Namespace" "ignored" .Release.Namespace).kind }}
  block: |+
    text
`

	schema := charthost.Sample("schema", "1.0.0")
	schema.Files["values.schema.json"] = `{"properties": {"message": {"type": "string"}, "any": {"$ref": "urn:example:any"}}}`
	local := charthost.Sample("schema", "1.0.1")
	local.Files["values.schema.json"] = `{"$ref": "file://` + harness.CRDs() + `/../../examples/operating/dashboard.json"}`

	noise := make([]byte, 900<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	large := charthost.Sample("large", "1.0.0")
	large.Files["noise"] = string(noise)

	return map[string]scenario{
		"values-subcharts-and-lookups": {steps: []step{
			{action: packaged("install", parent, "{gone: null, big: 12345678, second: {enabled: false}, first: {message: null}}")},
			{action: packaged("upgrade", parent, "{global: {h: [1, null]}, gone: {a: null}}"), holds: map[string]string{"ConfigMap second data.message": "sub"}},
			{action: rollback(1), intended: []intention{{row: "A null", paths: "objects/ConfigMap first/data/message", possible: true}},
				holds: map[string]string{"ConfigMap second metadata.name": ""}},
			{action: uninstall},
		}},
		"several-documents-under-helm-3": {only: harness.Helm3, steps: []step{
			{action: packaged("install", parent, ""), warns: "set helmVersion", holds: map[string]string{"ConfigMap app data.message": "first"}},
		}},
		"functions-of-helm-4-under-helm-3": {only: harness.Helm3, steps: []step{
			{action: install(configMap("a", "a: {{ mustToYaml 1 | quote }}")), fails: "set helmVersion to 4"},
			{action: install(`{{ if semverCompare "<4" .Capabilities.HelmVersion.Version }}{{ fail "too old" }}{{ end }}`), fails: "set helmVersion to 4"},
		}},
		"functions-of-helm-4": {only: harness.Helm4, steps: []step{
			{action: install(configMap("a", "a: {{ mustToYaml 1 | quote }}")), holds: map[string]string{"ConfigMap a data.a": "1"}},
			{action: packaged("upgrade", parent, ""), holds: map[string]string{"ConfigMap app data.message": "second"}},
		}},
		"schemas": {steps: []step{
			{action: packaged("install", schema, "message: 1"), fails: "/message"},
			{action: packaged("install", schema, "any: 1")},
			{action: packaged("upgrade", local, ""), fails: "https://", intended: []intention{{row: "Schema references", paths: outcome, possible: true}}},
		}},
		"lists-and-empty-documents": {steps: []step{
			{action: install("# nothing", "{apiVersion: v1, kind: List, items: ["+configMap("a", "")+"]}",
				"{apiVersion: v1, kind: ConfigMapList, items: [{metadata: {name: b}, data: {a: b}}]}"), holds: map[string]string{"ConfigMap b data.a": "b"}},
			{action: upgrade("# nothing"), holds: map[string]string{"ConfigMap a metadata.name": "", "ConfigMap b metadata.name": ""}},
		}},
		"metadata-that-is-not-text": {steps: []step{
			{action: install(secret("a, annotations: {helm.sh/resource-policy: keep, backup: true}", "type: Opaque")), fails: `"backup" in metadata.annotations of Secret a`},
			{action: install(configMap("a, labels: {app: a, version: 2}", "")), fails: `"version" in metadata.labels of ConfigMap a`},
			{action: install(configMap("a, labels: {app: a, empty: null}, annotations: null", "")), holds: map[string]string{"ConfigMap a metadata.labels.app": "a"}},
		}},
		"large-files": {steps: []step{
			{action: packaged("install", large, ""), intended: differs("A record over 1 MiB", outcome), check: func(c *client) {
				for _, cli := range clis {
					p := newProgram(c.t, cli, c.cluster, c.namespace)
					p.flags = map[harness.CLI][]string{harness.Helm4: {"--server-side=false"}}[cli]
					for _, a := range []action{packaged("upgrade", charthost.Sample("large", "1.0.0"), ""), rollback(1)} {
						harness.Must(c.t, p.do(a))
					}
					if listed := (&harness.Case{T: c.t, Namespace: c.namespace, Target: c.cluster}).Helm(cli, "list"); !strings.Contains(listed, "large-1.0.0") {
						c.t.Errorf("%s lists %s", cli, listed)
					}
				}
			}},
		}},
	}
}

func hooks() map[string]scenario {
	const everyEvent = "pre-install,post-install,pre-upgrade,post-upgrade,pre-rollback,post-rollback,pre-delete,post-delete,test"
	ordered := func(step string) []string {
		return []string{
			configMap("main", "step: "+step),
			configMap("b"+hook(everyEvent, "", 0), "step: "+step), secret("a"+hook(everyEvent, "before-hook-creation,hook-failed", 0), "type: Opaque"),
			configMap("first"+hook(everyEvent, "hook-succeeded", -5), ""), job("name: last"+hook("post-install,pre-upgrade,test", "hook-succeeded", 5), "done"),
			configMap("never"+hook("crd-install", "", 0), ""),
		}
	}
	left := func(content string) []string {
		return []string{secret("left"+hook("pre-install,pre-upgrade", "hook-failed", 0), content), job("name: left"+hook("pre-install,pre-upgrade", "hook-failed", 1), "done")}
	}
	return map[string]scenario{
		"hooks-of-every-event": {steps: []step{
			{action: install(ordered("a")...)}, {action: upgrade(ordered("b")...)}, {action: test}, {action: rollback(1)}, {action: uninstall},
		}},
		"a-hook-that-fails": {steps: []step{
			{action: install(configMap("main", "step: a"), job("name: check"+hook("test", "", 0), "fail"))},
			{action: test, fails: "Job"},
			{action: upgrade(configMap("main", "step: b"), configMap("passes"+hook("pre-upgrade", "hook-succeeded", 0), ""),
				job("name: fails"+hook("pre-upgrade", "hook-failed", 1), "fail"), configMap("unreached"+hook("pre-upgrade", "", 2), "")),
				fails: "pre-upgrade hook", holds: map[string]string{"ConfigMap main data.step": "a", "Job fails metadata.name": ""}},
		}},
		"a-hook-that-is-left": {steps: []step{
			{action: install(left("stringData: {old: a, same: a}")...)},
			{action: upgrade(left("stringData: {new: a, same: b}")...), intended: differs("A hook that an earlier run left", outcome+"|objects/Secret left/data|order"),
				holds: map[string]string{"Secret left data": `{"new":"YQ==","same":"Yg=="}`}},
			{action: upgrade(left("data: {third: YQ==}")...), holds: map[string]string{"Secret left data": `{"third":"YQ=="}`}},
			{action: upgrade(left("immutable: true, data: {fourth: YQ==}")...)},
			{action: upgrade(left("immutable: true, data: {fifth: YQ==}")...), holds: map[string]string{"Secret left data": `{"fifth":"YQ=="}`}},
		}},
		"an-object-becomes-a-hook": {steps: []step{
			{action: install(configMap("a", "a: old"), configMap("b", "b: old"))},
			{action: upgrade(configMap("a"+hook("pre-upgrade", "", 0), "a: new"), configMap("b", "b: old")), intended: differs("An object that becomes a hook", "objects/ConfigMap a|order"),
				holds: map[string]string{"ConfigMap a data.a": "new"}},
			{action: rollback(1), intended: []intention{{row: "An object that becomes a hook", paths: outcome, possible: true}},
				holds: map[string]string{"ConfigMap a data.a": "old", "ConfigMap a metadata.annotations[helm.sh/hook]": ""}},
			{action: upgrade(configMap("b"+hook("pre-upgrade", "hook-failed", 0), "c: new")), intended: []intention{{row: "An object that becomes a hook", paths: outcome + "|objects/ConfigMap b", possible: true}},
				holds: map[string]string{"ConfigMap b data": `{"c":"new"}`, "ConfigMap a metadata.name": ""}},
		}},
		"an-object-that-is-a-hook-too": {steps: []step{
			{action: install(configMap("a"+hook("pre-install,pre-upgrade", "", 0), "a: hook"), configMap("a", "a: object")),
				intended: differs("An object that becomes a hook", outcome+"|objects/ConfigMap a|order"), holds: map[string]string{"ConfigMap a data.a": "object"}},
			{action: upgrade(configMap("a"+hook("pre-upgrade", "", 0), "a: hook")), holds: map[string]string{"ConfigMap a data.a": "hook"}},
			{action: upgrade(configMap("a", "a: object")), holds: map[string]string{"ConfigMap a data.a": "object"}},
		}},
		"a-hook-with-the-name-of-anothers-object": {steps: []step{
			{
				before: func(p place) { p.cluster.Apply(p.t, configMap("a, namespace: "+p.namespace, "a: theirs")) },
				action: install(configMap("a"+hook("pre-install", "", 0), "a: hook")), fails: "is no hook of this release",
				intended: differs("A hook whose name is taken", outcome), holds: map[string]string{"ConfigMap a data.a": "theirs"},
			},
		}},
		"a-hook-with-a-generated-name": {steps: []step{
			{action: install(job("generateName: once-"+hook("pre-install", "", 0), "done"), configMap("main", "")),
				intended: differs("A hook with generateName", outcome), holds: map[string]string{"ConfigMap main metadata.name": "main"}},
		}},
	}
}

func failures() map[string]scenario {
	gadget := `{apiVersion: "{{ .Release.Namespace }}.example/v1", kind: Gadget, metadata: {name: g}}`
	serve := func(old bool) func(place) {
		return func(p place) { direct.ServeGadgets(p.t, p.cluster, p.namespace+".example", old) }
	}
	return map[string]scenario{
		"a-failed-upgrade": {steps: []step{
			{action: install(configMap("a", "a: one"))},
			{action: upgrade(configMap("a", "a: two, tried: two"), configMap("tried", ""), refused), fails: "schedule"},
			{action: upgrade(configMap("a", "a: three")), intended: differs("What a failed revision made", "objects/ConfigMap (a/data/)?tried"),
				holds: map[string]string{"ConfigMap a data": `{"a":"three"}`, "ConfigMap tried metadata.name": ""}},
		}},
		"a-failed-upgrade-rolled-back": {steps: []step{
			{action: install(configMap("a", "a: one"))},
			{action: upgrade(configMap("a", "a: two, tried: two"), configMap("tried", ""), refused), fails: "schedule"},
			{action: rollback(1), holds: map[string]string{"ConfigMap a data": `{"a":"one"}`, "ConfigMap tried metadata.name": ""}},
		}},
		"a-failed-install": {steps: []step{
			{action: install(configMap("a", ""), refused, widget("size: 1")), fails: "schedule", intended: differs("After an object cannot be created", "objects/Widget w|order")},
			{action: upgrade(configMap("a", "")), intended: differs("A failed revision's state", "records/1/(info|secret/labels)/status")},
		}},
		"a-retired-version": {steps: []step{
			{before: serve(true), action: install(configMap("a", "a: one"), gadget)},
			{action: upgrade(configMap("a", "a: two"))},
			{before: serve(false), action: rollback(1), intended: differs("An API version that is no longer served", outcome),
				warns: "ObjectsSkipped: Gadget", drifts: "Gadget g", holds: map[string]string{"ConfigMap a data.a": "one"}},
		}},
	}
}
