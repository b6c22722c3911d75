package deploy_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestWaitForJobsWaitsWhereWaitDoesNot(t *testing.T) {
	c, host := setup(t)
	chart := sample("1.0.0")
	chart.Templates["job.yaml"] = `
apiVersion: batch/v1
kind: Job
metadata: {name: "{{ .Release.Name }}"}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: job}]}}}`
	spec := fromURL(host.Add(chart))
	c.Release(harness.ClusterScoped, "wait", fields(spec, "wait: true")).Wait(at(1, "1.0.0"))

	r := c.Release(harness.Namespaced, "jobs", fields(spec, "waitForJobs: true"))
	r.Wait(harness.NotReady("Job", r.HelmName), harness.History("pending-install"))
	c.SetOutcome("Job", r.HelmName, harness.Succeeded)
	r.Wait(at(1, "1.0.0"))
}

func TestSkipHooks(t *testing.T) {
	c, host := setup(t)
	chart := sample("1.0.0")
	chart.Templates["hooks.yaml"] = `{{ range list "pre-install" "post-upgrade" "pre-delete" }}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ $.Release.Name }}-{{ . }}", annotations: {helm.sh/hook: "{{ . }}"}}
{{ end }}`
	url := host.Add(chart)
	for name, want := range map[string]func(testing.TB, *harness.Cluster, harness.Ref) harness.Check{"false": exists, "true": absent} {
		t.Run(name, func(t *testing.T) {
			c := share(t, c)
			r := c.Release(harness.Namespaced, "skip-"+name, fields(fromURL(url), "skipHooks: "+name))
			hook := func(event string) harness.Check {
				return want(t, c.Target, c.Ref("v1", "ConfigMap", r.HelmName+"-"+event))
			}
			r.Wait(at(1, "1.0.0"), hook("pre-install"))
			r.Edit(`values: {message: new}`)
			r.Wait(at(2, "1.0.0"), hook("post-upgrade"))
			r.Delete()
			r.Wait(harness.Gone, harness.History(), hook("pre-delete"))
		})
	}
}

func TestCRDsAreCreatedUnlessSkippedAndNeverDeleted(t *testing.T) {
	c, host := setup(t)
	chart := sample("1.0.0")
	chart.Files["crds/widget.yaml"] = c.Expand(`
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.${NS}.example.org}
spec:
  group: ${NS}.example.org
  names: {kind: Widget, plural: widgets}
  scope: Namespaced
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`)
	crd := c.Ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", "widgets.${NS}.example.org")
	r := c.Release(harness.ClusterScoped, "web", fields(fromURL(host.Add(chart)), "skipCRDs: true"))
	r.Wait(at(1, "1.0.0"), absent(t, c.Target, crd))

	r.Edit(`{skipCRDs: false, values: {message: new}}`)
	r.Wait(at(2, "1.0.0"), exists(t, c.Target, crd))
	r.Delete()
	r.Wait(harness.Gone, harness.History(), exists(t, c.Target, crd))
}

func TestTheNamespaceIsCreatedLabelledAndKept(t *testing.T) {
	c, host := setup(t)
	ns := c.Ref("v1", "Namespace", "new-${NS}")
	label := func(key, want string) harness.Check { return has(t, c.Target, ns, "metadata.labels["+key+"]", want) }
	r := c.Release(harness.Namespaced, "web", fields(fromURL(host.Add(sample("1.0.0"))), "namespace: "+ns.Name,
		"skipCreateNamespace: true", "namespaceMetadata: {labels: {team: a, tier: web}, annotations: {note: hi}}"))
	r.Wait(harness.NotSynced(ns.Name), absent(t, c.Target, ns))

	r.Edit(`skipCreateNamespace: false`)
	r.Wait(at(1, "1.0.0"), label("app.kubernetes.io/managed-by", "provider-helm"), label("team", "a"), label("tier", "web"),
		has(t, c.Target, ns, "metadata.annotations.note", "hi"))
	r.Edit(`namespaceMetadata: {labels: {team: b, tier: null}}`)
	r.Wait(at(1, "1.0.0"), label("team", "b"), label("tier", ""))
	r.Delete()
	r.Wait(harness.Gone, harness.History(), has(t, c.Target, ns, "status.phase", "Active"))
}

func TestTakeOwnershipHoldsUntilTheFirstDeploy(t *testing.T) {
	c, host := setup(t)
	for _, name := range []string{"web-${NS}", "later"} {
		c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "`+name+`", namespace: "${NS}"}, data: {message: theirs}}`))
	}
	r := c.Release(harness.ClusterScoped, "web", fields(fromURL(host.Add(sample("1.0.0"))), "ssaForceConflicts: true"))
	r.Wait(harness.NotSynced("ConfigMap", r.HelmName), harness.History(), shows(c, "message", "theirs"))

	r.Edit(`takeOwnership: true`)
	r.Wait(at(1, "1.0.0"), shows(c, "message", "hello"), harness.Field("status.atProvider.ownershipTaken", "true"))

	next := sample("2.0.0")
	next.Templates["later.yaml"] = `{apiVersion: v1, kind: ConfigMap, metadata: {name: later}, data: {message: ours}}`
	r.Edit(fromURL(host.Add(next)))
	r.Wait(harness.NotSynced("later"), revisions(1), has(t, c.Target, c.Ref("v1", "ConfigMap", "later"), "data.message", "theirs"))
}

func TestTakeOwnershipHoldsAgainAfterAnUninstall(t *testing.T) {
	c, host := setup(t)
	r := c.Release(harness.Namespaced, "web", fields(fromURL(host.Add(sample("1.0.0"))), "takeOwnership: true", "uninstall: {keepHistory: true}"))
	r.Wait(at(1, "1.0.0"), harness.Field("status.atProvider.ownershipTaken", "true"))
	r.Edit(`installed: false`)
	r.Wait(harness.Ready, harness.History("uninstalled"), absent(t, c.Target, output(r)))

	c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: ConfigMap, metadata: {name: "web-${NS}", namespace: "${NS}"}, data: {message: theirs}}`))
	r.Edit(`installed: true`)
	r.Wait(harness.Ready, harness.Revision(2), shows(c, "message", "hello"))
}

func TestMaxHistory(t *testing.T) {
	c, host := setup(t)
	url := host.Add(sample("1.0.0"))
	// The release has 21 revisions, and the Release makes one more.
	for name, tc := range map[string]struct {
		option, stored string
		kept           int
	}{
		"default":   {"", "20", 20},
		"two":       {"maxHistory: 2", "2", 2},
		"unlimited": {"maxHistory: 0", "0", 22},
	} {
		t.Run(name, func(t *testing.T) {
			c := share(t, c)
			r := c.Release(harness.ClusterScoped, name, fields(fromURL(url), tc.option))
			r.Wait(at(1, "1.0.0"))
			r.Annotate("crossplane.io/paused", "true")
			r.Wait(harness.NotSynced("ReconcilePaused"))
			record, store := r.History()[0], c.Target.HelmStorage(c.Namespace)
			record.Info.Status, record.Labels = "superseded", nil
			harness.Must(t, store.Update(record))
			for record.Version < 21 {
				if record.Version++; record.Version == 21 {
					record.Info.Status = "deployed"
				}
				harness.Must(t, store.Create(record))
			}

			r.Patch(`{metadata: {annotations: {crossplane.io/paused: null}}, spec: {forProvider: {values: {message: new}}}}`)
			r.Wait(harness.Ready, harness.Revision(22), revisions(tc.kept), harness.Field("spec.forProvider.maxHistory", tc.stored))
		})
	}
}

func TestReleaseNames(t *testing.T) {
	c, host := setup(t)
	spec, long := fromURL(host.Add(sample("1.0.0"))), strings.Repeat("n", 60)
	c.Release(harness.ClusterScoped, "web", spec, `metadata: {annotations: {crossplane.io/external-name: chosen}}`).
		Wait(at(1, "1.0.0"), exists(t, c.Target, c.Ref("v1", "ConfigMap", "chosen")))

	// Names of 61 characters that differ only in the last one.
	for _, name := range []string{long + "a", long + "b"} {
		r := c.Release(harness.Namespaced, "", spec, fmt.Sprintf("metadata: {name: %s}", name))
		r.HelmName = r.Wait(harness.Ready).Field("status.atProvider.target.name")
		r.Wait(at(1, "1.0.0"), shows(c, "message", "hello"), harness.Field("metadata.annotations[crossplane.io/external-name]", r.HelmName))
	}
}
