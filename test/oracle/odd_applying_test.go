package oracle

import (
	"fmt"
	"slices"
	"strings"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func applying() map[string]scenario {
	const (
		tcp, udp = "{name: tcp, port: 443}", "{name: udp, port: 443, protocol: UDP}"
		claim    = `{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data, labels: {step: "%d"}},
			spec: {storageClassName: null, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}`
		crd = `{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: "things.{{ .Release.Namespace }}.example", labels: {step: "%d"}},
			spec: {group: "{{ .Release.Namespace }}.example", scope: Namespaced, names: {kind: Thing, plural: things},
			versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}],
			conversion: {strategy: Webhook, webhook: {conversionReviewVersions: [v1], clientConfig: {caBundle: Cg==, service: {namespace: a, name: a}}}}}}`
	)
	variables := func(pairs ...string) string {
		var items []string
		for pair := range slices.Chunk(pairs, 2) {
			items = append(items, fmt.Sprintf(`{"name":%q,"value":%q}`, pair[0], pair[1]))
		}
		return "[" + strings.Join(items, ",") + "]"
	}
	withVariables := func(pairs ...string) string { return deployment("", "", "env: "+variables(pairs...)+",") }
	replicas := func(n int, step string) string {
		return deployment(fmt.Sprintf("replicas: %d,", n), "", "args: ["+step+"],")
	}
	scale := edit("Deployment", "web", "spec: {replicas: 30}")
	repeatedKeys := []intention{{row: "A list whose key repeats", paths: outcome + "|" + container + "/env|objects/Service web/spec/ports", possible: true}}

	return map[string]scenario{
		"fields-come-and-go": {steps: []step{
			{action: install(deployment("", "nodeSelector: {a: b}, volumes: [{name: v, emptyDir: {}}],", "args: [a], env: "+variables("A", "1", "B", "2")+","),
				widget("size: 1, tags: [a], parts: [{id: a}]"), secret("login", "stringData: {once: a}, data: {user: YQ==}"), configMap("kept, annotations: {helm.sh/resource-policy: keep}", ""))},
			{
				before: func(p place) {
					p.cluster.Apply(p.t, `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web, namespace: `+p.namespace+`},
						spec: {template: {spec: {containers: [{name: app, env: [{name: THEIRS}]}, {name: sidecar, image: sidecar}]}}}}`)
				},
				action: upgrade(deployment("replicas: null,", "volumes: [{name: v, configMap: {name: a}}],", "env: "+variables("C", "3", "A", "1")+","),
					widget("note: a, parts: [{id: b}]"), secret("login", "data: {other: YQ==}")),
				intended: differsIn(harness.Helm3, "An item that others added to a list", container+"/env"),
				holds:    map[string]string{env + "[2].name": "THEIRS", "Secret login data": `{"once":"YQ==","other":"YQ=="}`, "ConfigMap kept metadata.name": "kept"},
			},
			{action: rollback(1)},
			{action: uninstall, holds: map[string]string{"ConfigMap kept metadata.name": "kept", "Widget w metadata.name": ""}},
		}},
		"a-port-for-two-protocols": {steps: []step{
			{action: install(service(tcp))},
			{action: upgrade(service(tcp + "," + udp)), intended: differsIn(harness.Helm3, "A list whose key repeats", outcome+"|objects/Service web/spec/ports"),
				holds: map[string]string{"Service web spec.ports[0].protocol": "TCP", "Service web spec.ports[1].protocol": "UDP"}},
			{action: upgrade(service(tcp)), holds: map[string]string{"Service web spec.ports[0].protocol": "TCP", "Service web spec.ports[1]": ""}},
		}},
		"a-variable-set-twice": {steps: []step{
			{action: install(withVariables("A", "1", "B", "2", "A", "3")), intended: differsIn(harness.Helm4, "A list whose key repeats", outcome)},
			{action: upgrade(withVariables("A", "1", "B", "4", "A", "5", "C", "6")), intended: repeatedKeys, holds: map[string]string{env: variables("A", "1", "B", "4", "A", "5", "C", "6")}},
			{action: upgrade(withVariables("B", "4", "A", "5")), holds: map[string]string{env: variables("B", "4", "A", "5")}},
			{action: upgrade(withVariables("B", "4", "B", "7")), holds: map[string]string{env: variables("B", "4", "B", "7")}},
			{action: upgrade(withVariables("C", "6")), holds: map[string]string{env: variables("C", "6")}},
		}},
		"an-unknown-field-client-side": {only: harness.Helm3, steps: []step{
			{action: install(deployment("", "", "resource: {limits: {cpu: 1}}, env: "+variables("A", "1", "B", "2")+",")), warns: "spec.template.spec.containers[0].resource"},
			{action: upgrade(deployment("", "", "resource: {limits: {cpu: 2}}, env: "+variables("A", "1")+",")), warns: "ServerWarning: Deployment",
				intended: differs("An unknown field", outcome), holds: map[string]string{env: variables("A", "1")}},
		}},
		"an-unknown-field-server-side": {only: harness.Helm4, steps: []step{
			{action: install(deployment("", "", ""))},
			{action: upgrade(deployment("", "", "resource: {},")), fails: "resource"},
			{action: upgrade(deployment("", "", "resource: {}, env: "+variables("A", "1", "A", "2")+",")), fails: "resource"},
		}},
		"the-service-account": {steps: []step{
			{action: install(deployment("", "serviceAccountName: a,", ""))},
			{action: upgrade(deployment("", "", "")), intended: differs("A dropped serviceAccountName", "objects/Deployment web/spec/template/spec/serviceAccount(Name)?"),
				holds: map[string]string{"Deployment web spec.template.spec.serviceAccountName": "", "Deployment web spec.template.spec.serviceAccount": ""}},
			{action: upgrade(deployment("", "serviceAccount: b,", "")), holds: map[string]string{"Deployment web spec.template.spec.serviceAccountName": "b"}},
			{action: upgrade(deployment("", "serviceAccount: b,", "args: [a],")), holds: map[string]string{"Deployment web spec.template.spec.serviceAccountName": "b"}},
		}},
		"another-strategy": {steps: []step{
			{action: install(deployment("minReadySeconds: 1,", "", ""))},
			{action: upgrade(deployment("minReadySeconds: 2, strategy: {type: Recreate},", "", "")), intended: differsIn(harness.Helm4, "A default that becomes invalid", outcome),
				holds: map[string]string{"Deployment web spec.strategy": `{"type":"Recreate"}`}},
			{action: upgrade(deployment("", "", "")), holds: map[string]string{"Deployment web spec.minReadySeconds": "", "Deployment web spec.strategy.type": "RollingUpdate"}},
		}},
		"an-edit-is-reset": {only: harness.Helm3, steps: []step{
			{action: install(replicas(2, "a"), widget("size: 1"))},
			{before: scale, action: upgrade(replicas(2, "b"), widget("size: 1")), warns: "FieldsReset: Deployment", holds: map[string]string{"Deployment web spec.replicas": "2"}},
			{before: edit("Widget", "w", "spec: {size: 2}"), action: upgrade(replicas(2, "b"), widget("size: 1")), warns: "FieldsReset: Widget",
				intended: differs("An edited custom resource", "objects/Widget w/spec/size"), holds: map[string]string{"Widget w spec.size": "1"}},
		}},
		"an-edit-conflicts": {only: harness.Helm4, steps: []step{
			{action: install(replicas(2, "a"))},
			{before: scale, action: upgrade(replicas(2, "b")), fails: `.spec.replicas is in conflict with "oracle.test"`, holds: map[string]string{"Deployment web spec.replicas": "30"}},
			{action: upgrade(deployment("replicas: 2,", "", "env: "+variables("A", "1", "A", "2")+",")), fails: ".spec.replicas is in conflict"},
		}},
		"an-ignored-edit-stays": {ignore: []manifest.Ignore{{Paths: []string{"/spec/replicas", "/stringData/rotated"}}}, steps: []step{
			{action: install(replicas(2, "a"), secret("login", "stringData: {rotated: a, other: a}"))},
			{
				before: func(p place) {
					scale(p)
					edit("Secret", "login", "stringData: {rotated: b}")(p)
				},
				action:   upgrade(replicas(2, "b"), secret("login", "stringData: {rotated: a, other: b}")),
				intended: differs("An ignored path", outcome+"|objects/Deployment web/spec/replicas|objects/Secret login/data/rotated"),
				holds:    map[string]string{"Deployment web spec.replicas": "30", "Secret login data": `{"other":"Yg==","rotated":"Yg=="}`},
			},
			{action: upgrade(replicas(3, "b"), configMap("INVALID", "")), fails: "INVALID"},
			{action: upgrade(replicas(1, "b"), replicas(2, "b")), holds: map[string]string{"Deployment web spec.replicas": "30"}},
			{action: upgrade(replicas(1, "c"), replicas(2, "c")), holds: map[string]string{"Deployment web spec.replicas": "30"}},
			{action: upgrade(replicas(3, "b"), refused), fails: "schedule", holds: map[string]string{"Deployment web spec.replicas": "3"}},
			{action: upgrade(replicas(2, "b")), holds: map[string]string{"Deployment web spec.replicas": "2"}},
		}},
		"an-ignored-path-within-a-larger-change": {
			ignore: []manifest.Ignore{{Paths: []string{"/spec/parts/0/weight", "/spec/template/spec/nodeSelector/theirs", "/data/rotated"}}},
			steps: []step{
				{action: install(widget("parts: [{id: a, weight: 2}]"), deployment("", "nodeSelector: {ours: a},", ""), secret("login", "data: {rotated: YQ==}"))},
				{
					before: func(p place) {
						edit("Widget", "w", "spec: {parts: [{id: a, weight: 30}]}")(p)
						edit("Deployment", "web", "spec: {template: {spec: {nodeSelector: {theirs: a}}}}")(p)
						edit("Secret", "login", "data: {rotated: Yg==}")(p)
					},
					action:   upgrade(widget("parts: [{id: a, weight: 2}, {id: b}]"), deployment("", "", ""), secret("login", "stringData: {rotated: a}")),
					intended: differs("An ignored path", outcome+"|objects"),
					holds: map[string]string{
						"Widget w spec.parts[0].weight": "30", "Widget w spec.parts[1].id": "b", "Secret login data.rotated": "Yg==",
						"Deployment web spec.template.spec.nodeSelector": `{"theirs":"a"}`,
					},
				},
				{action: upgrade(deployment("", "nodeSelector: null,", "")), holds: map[string]string{"Deployment web spec.template.spec.nodeSelector": `{"theirs":"a"}`}},
			},
		},
		"a-port-of-others": {steps: []step{
			{action: install(service("{name: http, port: 80}"))},
			{
				before: func(p place) {
					p.cluster.Apply(p.t, "{apiVersion: v1, kind: Service, metadata: {name: web, namespace: "+p.namespace+"}, spec: {ports: ["+udp+"]}}")
				},
				action: upgrade(service("{name: http, port: 80}," + tcp)), intended: differsIn(harness.Helm3, "A list whose key repeats", outcome+"|objects/Service web/spec/ports"),
				check: func(c *client) {
					if ports := c.get("v1", "Service", "web").Field("spec.ports"); strings.Count(ports, `"port":443`) != 2 {
						c.t.Errorf("want both ports, got %s", ports)
					}
				},
			},
		}},
		"a-password-that-is-rendered-once": {steps: []step{
			{action: install(secret("login", "data: {user: YQ==}, stringData: {once: a}"))},
			{action: upgrade(secret("login", "type: Opaque")), intended: differs("A Secret's last key in data", "objects/Secret login/data"),
				holds: map[string]string{"Secret login data": `{"once":"YQ=="}`}},
			{action: upgrade(secret("login", "stringData: {pin: [hunter2]}")), fails: "cannot update"},
		}},
		"a-claim-that-was-filled-in": {steps: []step{
			{action: install(fmt.Sprintf(claim, 1))},
			{before: edit("PersistentVolumeClaim", "data", "spec: {storageClassName: standard}"), action: upgrade(fmt.Sprintf(claim, 2)),
				intended: differs("A field that cannot be reset", outcome),
				holds:    map[string]string{"PersistentVolumeClaim data spec.storageClassName": "standard", "PersistentVolumeClaim data metadata.labels.step": "2"}},
			{action: upgrade(fmt.Sprintf(claim, 3)), holds: map[string]string{"PersistentVolumeClaim data metadata.labels.step": "3"}},
			{action: upgrade(strings.Replace(fmt.Sprintf(claim, 4), "null", "other", 1)), fails: "cannot update"},
			{action: rollback(3), holds: map[string]string{"PersistentVolumeClaim data spec.storageClassName": "standard"}},
		}},
		"only-what-cannot-be-reset-is-left": {only: harness.Helm3, steps: []step{
			{action: install(configMap("a, labels: {a: chart}", "a: chart"))},
			{before: edit("ConfigMap", "a", "{metadata: {labels: {a: edited}}, data: {a: edited}, immutable: true}"), action: upgrade(configMap("a, labels: {a: chart}", "a: chart")),
				intended: differs("A field that cannot be reset", outcome), warns: "FieldsLeft: ConfigMap", drifts: "/data/a",
				holds: map[string]string{"ConfigMap a metadata.labels.a": "chart", "ConfigMap a data.a": "edited"}},
		}},
		"an-injected-bundle": {steps: []step{
			{action: install(fmt.Sprintf(crd, 1))},
			{
				before: func(p place) {
					name := "things." + p.namespace + ".example"
					edit("CustomResourceDefinition", name, "spec: {conversion: {webhook: {clientConfig: {caBundle: "+bundle()+"}}}}")(p)
					harness.Eventually(p.t, func() error { return established(p, name) })
				},
				action: upgrade(fmt.Sprintf(crd, 2)), intended: differs("A field that cannot be reset", outcome),
				check: func(c *client) {
					o := c.get(apiVersions["CustomResourceDefinition"], "CustomResourceDefinition", "things."+c.namespace+".example")
					if o.Field("spec.conversion.webhook.clientConfig.caBundle") != bundle() || o.Field("metadata.labels.step") != "2" {
						c.t.Errorf("want the new label and the injected bundle, got %s", o)
					}
				},
			},
		}},
		"an-object-rendered-twice": {steps: []step{
			{action: install(configMap("a", "a: first"), configMap("a", "a: last")), warns: "ConfigMap oracle", holds: map[string]string{"ConfigMap a data.a": "last"},
				intended: []intention{{row: "An object rendered twice", paths: outcome + "|objects/ConfigMap a/data", possible: true}}},
		}},
		"its-own-namespace": {steps: []step{
			{
				// This is how the provider creates it, before the chart can.
				before: func(p place) {
					edit("Namespace", p.namespace, "metadata: {labels: {app.kubernetes.io/managed-by: provider-helm}}")(p)
				},
				action: install(`{apiVersion: v1, kind: Namespace, metadata: {name: "{{ .Release.Namespace }}", labels: {a: b}}}`), intended: differs("The release's own Namespace", outcome),
			},
			{action: uninstall, check: func(c *client) {
				if o := c.get("v1", "Namespace", c.namespace); o.Field("metadata.labels.a") != "b" || o.GetDeletionTimestamp() != nil {
					c.t.Errorf("want the namespace to stay, with the chart's label, got %s", o)
				}
			}},
		}},
		"objects-of-others": {steps: []step{
			{before: func(p place) { p.cluster.Apply(p.t, configMap("theirs, namespace: "+p.namespace, "")) }, action: install(configMap("theirs", "")), fails: "takeOwnership"},
			{action: install(configMap("a", ""), configMap("b", ""))},
			{before: edit("ConfigMap", "a", "metadata: {annotations: {meta.helm.sh/release-name: other}}"), action: upgrade(configMap("b", "")),
				intended: differs("An object that another release took", "objects/ConfigMap a|order"), holds: map[string]string{"ConfigMap a metadata.name": "a"}},
		}},
		"an-object-that-was-taken": {steps: []step{
			{action: install(configMap("a", "a: one"), configMap("b", "b: one"))},
			{
				before: edit("ConfigMap", "a", "metadata: {annotations: {meta.helm.sh/release-name: other}}"), action: upgrade(configMap("a", "a: two"), configMap("b", "b: two")),
				intended: differs("An object that another release took", outcome+"|objects/ConfigMap a"), warns: "ObjectsSkipped: ConfigMap",
				holds: map[string]string{"ConfigMap a data.a": "one", "ConfigMap b data.b": "two"},
			},
			{action: rollback(1), warns: "ObjectsSkipped: ConfigMap", holds: map[string]string{"ConfigMap a metadata.annotations[meta.helm.sh/release-name]": "other", "ConfigMap b data.b": "one"}},
		}},
		"a-crd-that-moves": {steps: movedCRDSteps()},
		"crds":             {steps: crdSteps()},
	}
}

// crdSteps gives each trial CRDs of its own. The CLI does not wait for a CRD that
// another trial has just made, and would render without its kind.
func crdSteps() []step {
	chart := func(kinds ...string) func(string) []byte {
		return func(namespace string) []byte {
			c := charthost.Chart{Name: "odd", Version: "1.0.0", Templates: map[string]string{}, Files: map[string]string{}}
			group := namespace + ".example"
			for _, kind := range kinds {
				c.Files["crds/"+kind+".yaml"] = charthost.CRD(group, kind, strings.ToLower(kind)+"s", "v1")
				c.Templates[kind+".yaml"] = fmt.Sprintf(`{{ if .Capabilities.APIVersions.Has "%[1]s/v1/%[2]s" }}{apiVersion: %[1]s/v1, kind: %[2]s, metadata: {name: a}}{{ end }}`, group, kind)
			}
			return c.Archive()
		}
	}
	return []step{
		{action: action{verb: "install"}, chartFor: chart("First")},
		{action: action{verb: "upgrade"}, chartFor: chart("First", "Second"), intended: differs("The crds folder", "records/2/manifest|objects/Second a|order")},
	}
}

// movedCRDSteps names its CRD after the namespace where it is a template. In the crds
// folder it cannot be, so the chart is made once the namespace is known.
func movedCRDSteps() []step {
	crd := func(namespace string) string { return charthost.CRD(namespace+".example", "Mover", "movers", "v1") }
	moved := func(namespace string) []byte {
		return charthost.Chart{Name: "odd", Version: "1.0.0", Files: map[string]string{"crds/mover.yaml": crd(namespace)}}.Archive()
	}
	return []step{
		{action: install(crd("{{ .Release.Namespace }}"))},
		{action: action{verb: "upgrade"}, chartFor: moved, intended: differs("A CRD that moves to the crds folder", "objects/CustomResourceDefinition [^/]+"), check: func(c *client) {
			if o := c.get(apiVersions["CustomResourceDefinition"], "CustomResourceDefinition", "movers."+c.namespace+".example"); o == nil || o.GetDeletionTimestamp() != nil {
				c.t.Errorf("want the CRD to stay, got %s", o)
			}
		}},
	}
}
