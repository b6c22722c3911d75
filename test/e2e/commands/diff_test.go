package commands

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/cli/forecast"
	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

const (
	deployment = `apiVersion: apps/v1
		kind: Deployment
		metadata: {name: web}
		spec:
		  replicas: 2
		  selector: {matchLabels: {app: {{ .Values.app | default "web" }} }}
		  template:
		    metadata: {labels: {app: {{ .Values.app | default "web" }} }}
		    spec:
		      containers:
		      - name: web
		        image: "web:{{ .Chart.Version }}"
		        resources: {requests: {cpu: 0.5}}
		        ports: [{containerPort: 80}]
		        env: [{name: EMPTY, value: ""}]`
	settings  = `{apiVersion: v1, kind: ConfigMap, metadata: {name: settings}, data: {kept: a, "{{ .Chart.Version }}": here}}`
	migration = `{apiVersion: v1, kind: ConfigMap, metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded}}}`
)

func configMap(name string) string {
	return `{apiVersion: v1, kind: ConfigMap, metadata: {name: ` + name + `}}`
}

func crd(group, kind string) string {
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]ss.%[1]s}, spec: {group: %[1]s, scope: Namespaced, `+
		`names: {kind: %[2]s, plural: %[3]ss}, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`,
		group, kind, strings.ToLower(kind))
}

// snapshot returns the objects that Helm releases have in the case's namespace.
func snapshot(c *harness.Case) map[string]*harness.Object {
	all := map[string]*harness.Object{}
	for kind, api := range map[string]string{"ConfigMap": "v1", "Secret": "v1", "Service": "v1", "Deployment": "apps/v1", "ServiceAccount": "v1"} {
		for _, o := range c.Target.List(c.T, c.Ref(api, kind, ""), client.MatchingLabels{"app.kubernetes.io/managed-by": "Helm"}) {
			all[kind+" "+o.GetName()] = o
		}
	}
	return all
}

// happened describes the way from one snapshot to another.
func happened(before, after map[string]*harness.Object) (lines []string) {
	for name, o := range before {
		var p plan.Plan
		switch now := after[name]; {
		case now == nil:
			lines = append(lines, "Remove "+name)
		case now.GetUID() != o.GetUID():
			lines = append(lines, "Recreate "+name)
		default:
			if p.Include(plan.Object{Action: plan.Change, Before: &o.Unstructured, After: &now.Unstructured}); len(p.Objects) > 0 {
				lines = append(lines, fmt.Sprint("Change ", name, p.Objects[0].Paths()))
			}
		}
	}
	for name := range maps.Keys(after) {
		if before[name] == nil {
			lines = append(lines, "Add "+name)
		}
	}
	slices.Sort(lines)
	return lines
}

func foretold(d forecast.Diff) (lines []string) {
	for _, o := range d.Objects {
		line := fmt.Sprint(o.Action, " ", o.Kind, " ", o.Name)
		if o.Action == plan.Change {
			line += fmt.Sprint(o.Paths)
		}
		lines = append(lines, line)
	}
	slices.Sort(lines)
	return lines
}

// foretell runs diff on a manifest, and requires that it writes nothing.
func foretell(c *harness.Case, manifest string, code int) forecast.Diff {
	c.T.Helper()
	c.Proxy.Reset()
	var diffs []forecast.Diff
	harness.Must(c.T, json.Unmarshal([]byte(runDiff(c, manifest, "-o", "json").Expect(c.T, code).Stdout), &diffs))
	equal(c.T, "writes", 0, len(c.Proxy.Requests(harness.IsWrite)))
	return diffs[0]
}

// comesTrue requires that applying a patch to a Release does exactly what diff said.
func comesTrue(c *harness.Case, r *harness.Release, patch string, done harness.Check) forecast.Diff {
	c.T.Helper()
	d, before := foretell(c, edited(c, r, patch), 2), snapshot(c)
	r.Patch(patch)
	r.Wait(done)
	equal(c.T, "what happened, against what was foretold", happened(before, snapshot(c)), foretold(d))
	return d
}

// failsAsForetold requires that diff names a refusal, and that the upgrade then fails on it.
func failsAsForetold(c *harness.Case, r *harness.Release, patch, cause string) {
	c.T.Helper()
	o := foretell(c, edited(c, r, patch), 1).Objects[0]
	if !strings.Contains(o.Refusal, cause) {
		c.T.Fatalf("want a refusal that mentions %q, got %+v", cause, o)
	}
	r.Patch(patch)
	// The condition has the same clauses, with the remedy first.
	r.Wait(harness.NotSynced(strings.Split(o.Refusal, ": ")...))
}

func underBothMethods(t *testing.T, test func(c *harness.Case, method string)) {
	t.Parallel()
	for _, method := range []string{"ClientSide", "ServerSide"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			test(harness.New(t, harness.Proxied), "applyMethod: "+method+"\n")
		})
	}
}

func TestADiffComesTrue(t *testing.T) {
	underBothMethods(t, func(c *harness.Case, method string) {
		const kept = `{apiVersion: v1, kind: ConfigMap, metadata: {name: kept, annotations: {helm.sh/resource-policy: keep}}}`
		first := chartOf("1.0.0", deployment, settings, kept, configMap("old"), configMap("deleted"), migration)
		r := c.Release(harness.Namespaced, "web", serve(c.T, first)+method+"ssaForceConflicts: true")
		r.Wait(harness.Ready)
		runDiff(c, edited(c, r)).Expect(c.T, 0, "1 Release would not change")

		c.Target.Patch(c.T, c.Ref("apps/v1", "Deployment", "web"), `{metadata: {labels: {theirs: stays}}, spec: {replicas: 5}}`)
		c.Target.Delete(c.T, c.Ref("v1", "ConfigMap", "deleted"))
		upgrade := forProvider(serve(c.T, chartOf("2.0.0", deployment, settings, configMap("new"), configMap("deleted"), migration)))
		runDiff(c, edited(c, r, upgrade)).Expect(c.T, 2, "Upgrade app 1.0.0 → 2.0.0", "-  replicas: 5\n+  replicas: 2\n", "Resets the live edit at /spec/replicas",
			"Run the pre-upgrade hook ConfigMap migrate").Hides(c.T, "\033", "managedFields")
		runDiff(c, edited(c, r, upgrade), "-o", "markdown").Expect(c.T, 2, "```diff\n", "<details>")
		d := comesTrue(c, r, upgrade, harness.All(harness.Ready, harness.Revision(2)))
		equal(c.T, "summary", "2 to add, 2 to change, 1 to remove, 2 live edits to reset, 1 hook to run", d.Summary)

		comesTrue(c, r, `metadata: {annotations: {helm.crossplane.io/rollback-to: "1"}}`, harness.NotReady("HeldAtRevision"))
		r.Patch(`metadata: {annotations: {helm.crossplane.io/rollback-to: null}}`)
		r.Wait(harness.Ready)
		comesTrue(c, r, forProvider("values: {app: other}\nonImmutable: Recreate"), harness.All(harness.Ready, harness.Revision(5)))
		comesTrue(c, r, forProvider("installed: false"), harness.History())
	})
}

func TestADiffForetellsRefusals(t *testing.T) {
	underBothMethods(t, func(c *harness.Case, method string) {
		c.Target.Apply(c.T, c.Expand(`{apiVersion: v1, kind: ConfigMap, metadata: {name: theirs, namespace: "${NS}"}, data: {private: for-their-eyes}}`))
		r := c.Release(harness.ClusterScoped, "web", serve(c.T, chartOf("1.0.0", deployment))+method)
		r.Wait(harness.Ready)
		failsAsForetold(c, r, forProvider("values: {app: other}"), "spec.selector is immutable")
		with := func(object string) string {
			return forProvider(serve(c.T, chartOf("1.0.0", deployment, object)) + "values: null")
		}
		failsAsForetold(c, r, with(`{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {clusterIP: None, ports: [{port: 70000}]}}`), "70000")
		runDiff(c, edited(c, r, with(configMap("theirs")))).Hides(c.T, "for-their-eyes")
		failsAsForetold(c, r, with(configMap("theirs")), "takeOwnership")
		runDiff(c, edited(c, r, with(`{apiVersion: example.org/v1, kind: Nothing, metadata: {name: a}}`))).Expect(c.T, 1, "does not serve Nothing")
	})
}

func TestADiffForetellsAHandOverAndItsConflicts(t *testing.T) {
	t.Parallel()
	for _, cli := range clis {
		t.Run(string(cli), func(t *testing.T) {
			t.Parallel()
			c, host := harness.New(t, harness.Proxied), charthost.New(t, charthost.Options{})
			first := host.Add(chartOf("1.0.0", deployment, settings))
			c.Helm(cli, "install", "web", first)
			r := c.Release(harness.Namespaced, "web", `chart: {url: "`+first+`"}`, `metadata: {annotations: {crossplane.io/external-name: web}}`)
			r.Wait(harness.Ready)

			upgrade := forProvider(serve(t, chartOf("2.0.0", deployment, settings)) + "applyMethod: ServerSide")
			web := c.Ref("apps/v1", "Deployment", "web")
			c.Target.Patch(t, web, `spec: {replicas: 5}`)
			refusal := foretell(c, edited(c, r, upgrade), 1).Objects[0].Refusal
			if !strings.Contains(refusal, ".spec.replicas") || strings.Contains(refusal, "image") {
				t.Errorf("want a conflict over the replicas alone, got %q", refusal)
			}
			c.Target.Patch(t, web, `spec: {replicas: 2}`)
			comesTrue(c, r, upgrade, harness.All(harness.Ready, harness.Revision(2)))

			c.Target.Patch(t, web, `spec: {replicas: 5}`)
			failsAsForetold(c, r, forProvider("values: {unused: 1}"), ".spec.replicas")
		})
	}
}

func TestADiffNeedsNoRightToWrite(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	r := c.Release(harness.ClusterScoped, "web", serve(t, chartOf("1.0.0", deployment, settings)))
	r.Wait(harness.Ready)
	c.Target.Patch(t, c.Ref("apps/v1", "Deployment", "web"), `spec: {replicas: 5}`)
	c.Target.Apply(t, c.Expand(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: reader, namespace: "${NS}"}, rules: [{apiGroups: ["*"], resources: ["*"], verbs: [get, list]}]}
---
{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: reader, namespace: "${NS}"},
  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: reader}, subjects: [{kind: ServiceAccount, name: reader, namespace: "${NS}"}]}`))

	upgrade := forProvider(serve(t, chartOf("2.0.0", deployment, settings, configMap("new"))))
	estimate := foretell(c, edited(c, r, upgrade, forProvider("serviceAccountName: reader")), 2)
	equal(t, "the estimate, against the server's answer", foretold(comesTrue(c, r, upgrade, harness.All(harness.Ready, harness.Revision(2)))), foretold(estimate))
	for _, o := range estimate.Objects {
		if o.Unchecked == "" {
			t.Errorf("%s does not say that it is an estimate", o.Name)
		}
	}
}

func TestADiffOfAFirstInstallRefusesNothingThatTheInstallProvides(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	chart := chartOf("1.0.0", settings, c.Expand(`{apiVersion: "${NS}.example.org/v1", kind: Widget, metadata: {name: one}}`),
		`{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner}}`,
		`{apiVersion: v1, kind: Pod, metadata: {name: runner}, spec: {serviceAccountName: runner, containers: [{name: a, image: a}]}}`)
	chart.Files["crds/widget.yaml"] = crd(c.Namespace+".example.org", "Widget")
	for namespace, adds := range map[string]string{"${NS}": "5 to add", "${NS}-new": "6 to add"} {
		manifest := c.Expand(`{apiVersion: helm.m.crossplane.io/v1beta1, kind: Release, metadata: {name: web}, spec: {providerConfigRef: {kind: ProviderConfig, name: "${NS}"},
  forProvider: {namespace: "` + namespace + `", approval: Manual, ` + serve(t, chart) + `, hooks: [{name: check, image: a, events: [PreSync]}]}}}`)
		runDiff(c, manifest, "-n", c.Namespace).Expect(t, 2, "Install app 1.0.0", adds, "would wait for the approval", "Add CustomResourceDefinition", "Run the PreSync hook Job check")
	}
	equal(t, "writes", 0, len(c.Proxy.Requests(harness.IsWrite)))
}

func TestADiffFindsAComposedReleaseAndShowsAMove(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	const composed = `metadata: {labels: {crossplane.io/composite: "${NS}"}, annotations: {crossplane.io/composition-resource-name: web}}`
	r := c.Release(harness.ClusterScoped, "web", serve(t, chartOf("1.0.0", settings, configMap(`"{{ .Release.Name }}"`))), composed)
	r.Wait(harness.Ready)
	runDiff(c, edited(c, r, composed, `metadata: {name: null, generateName: site-}`)).Expect(t, 0)
	runDiff(c, edited(c, r, forProvider("namespaceMetadata: {labels: {team: shop}}"))).Expect(t, 2, "Change Namespace", "+    team: shop")
	c.Target.Patch(t, c.Ref("v1", "ConfigMap", "settings"), `data: {kept: edited}`)
	runDiff(c, edited(c, r, forProvider("driftDetection: {mode: Correct}"))).Expect(t, 2, "Repair", "settings differs at /data/kept")
	c.Target.Patch(t, c.Ref("v1", "ConfigMap", "settings"), `data: {kept: a}`)
	runDiff(c, edited(c, r, forProvider("dependsOn: [{name: database}]\nvalues: {a: b}"))).Expect(t, 2, "would wait for another Release: Release database", "no object changes")

	const renamed = `metadata: {annotations: {crossplane.io/external-name: other}}`
	runDiff(c, edited(c, r, renamed)).Expect(t, 1, "onMove")
	d := foretell(c, edited(c, r, renamed, forProvider("onMove: Uninstall")), 2)
	equal(t, "the move", []string{"Add ConfigMap other", "Add ConfigMap settings", "Remove ConfigMap settings", "Remove ConfigMap " + r.HelmName}, foretold(d))
}

func TestAPlanListsWhatADiffDoes(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := c.Release(harness.Namespaced, "web", serve(t, chartOf("1.0.0", deployment, settings, migration)))
	r.Wait(harness.Ready)
	c.Target.Patch(t, c.Ref("v1", "ConfigMap", "settings"), `data: {kept: edited}`)
	r.Edit(`{approval: Manual, values: {app: other}}`)
	const at = "status.atProvider.plan."
	o := r.Wait(harness.NotReady("AwaitingApproval"), harness.Field(at+"summary", "0 to add, 2 to change, 0 to remove, 1 of them refused, 1 live edit to reset, 1 hook to run"),
		harness.Field(at+"changes[1].reset", `["/data/kept"]`), harness.Field(at+"hooks", `[{"event":"pre-upgrade","kind":"ConfigMap","name":"migrate"}]`))
	runDiff(c, edited(c, r)).Expect(t, 1, o.Field(at+"summary"), "Would fail: "+o.Field(at+"changes[0].refusal"), "spec.selector is immutable")
}

func TestADiffOfUndoingAFirstInstallShowsWhatItsHooksMade(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	const hook = `{apiVersion: v1, kind: ConfigMap, metadata: {name: made, labels: {app.kubernetes.io/managed-by: Helm}, annotations: {helm.sh/hook: pre-install}}}`
	r := c.Release(harness.Namespaced, "web", serve(c.T, chartOf("1.0.0", hook, settings, configMap("INVALID"))))
	r.Wait(harness.NotSynced("INVALID"))
	comesTrue(c, r, forProvider("installed: false"), harness.History())
}

func TestDiffStartsAgainIfARecordIsLabelledMeanwhile(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	r := c.Release(harness.Namespaced, "app", serve(t, chartOf("1.0.0", configMap("a"))))
	r.Wait(harness.Ready)
	record := c.Ref("v1", "Secret", "sh.helm.release.v1."+r.HelmName+".v1")
	var labelled atomic.Bool
	c.Proxy.Inject(harness.Fault{Match: func(request harness.Request) bool {
		if strings.HasSuffix(request.Path, record.Name) && !labelled.Swap(true) {
			c.Target.Patch(t, record, `metadata: {labels: {beat: "1"}}`)
		}
		return false
	}})

	d := foretell(c, edited(c, r, forProvider(serve(t, chartOf("1.1.0", configMap("a"), configMap("b"))))), 2)
	equal(t, "the record was labelled", true, labelled.Load())
	equal(t, "the new version", "1.1.0", d.ToVersion)
}
