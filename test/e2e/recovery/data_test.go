package recovery

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestADroppedClaimIsRetainedUntilItIsRenderedAgainOrUninstalled(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	r := deployDocuments(c, "db", documents("a", claimDoc("a"), "b", claimDoc("b"), "c", claimDoc("c"))+"maxHistory: 1")
	r.Wait(harness.Ready)
	a, b := claimRef(c, "a"), claimRef(c, "b")
	safe := survive(c, a, b)

	r.Edit(documents("a", "", "b", "", "c", ""))
	r.Wait(harness.Ready, safe, retains(c, "a", "b", "c"), harness.Event("Warning Retained", "PersistentVolumeClaim", "holds a volume", "kubectl delete"))

	// The revision that listed the claims is trimmed, and the status is lost.
	c.Proxy.Reset()
	r.Edit(documents("other", configMapDoc("other")))
	r.Wait(harness.Ready, harness.History("deployed"), harness.Revision(3))
	if lists := c.Proxy.Requests(harness.NotWatch, func(r harness.Request) bool {
		return strings.HasSuffix(r.Path, "/persistentvolumeclaims") && !r.Query.Has("fieldSelector")
	}); len(lists) > 0 {
		t.Errorf("a revision that deletes nothing asked for %v", lists)
	}
	r = c.Restore(r)
	r.Wait(harness.Ready, harness.Revision(3), retains(c, "a", "b", "c"))

	c.Target.Delete(t, claimRef(c, "c"))
	r.Wait(retains(c, "a", "b"))
	r.Edit(documents("a", claimDoc("a")))
	r.Wait(harness.Ready, safe, retains(c, "b"))

	// The Helm CLI carries none of our annotations on.
	c.Helm(harness.Helm3, "upgrade", r.HelmName, host.Add(documentsChart), "--reuse-values")
	r.Wait(harness.Ready, harness.Revision(5), safe, retains(c, "b"))

	r.Delete()
	r.Wait(harness.Gone, harness.History(), gone(c, a, b))
}

func TestDataPolicyDeleteDeletesAsHelmDoes(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := deployDocuments(c, "db", documents("a", claimDoc("a"), "b", claimDoc("b")))
	r.Wait(harness.Ready)
	r.Edit(documents("a", ""))
	r.Wait(harness.Ready, retains(c, "a"))
	r.Edit(`dataPolicy: Delete`)
	r.Wait(harness.Ready, harness.Revision(2), retains(c, "a"))
	r.Edit(documents("b", ""))
	r.Wait(harness.Ready, harness.Revision(3), retains(c), gone(c, claimRef(c, "a"), claimRef(c, "b")))
}

func TestRollingBackKeepsEveryClaim(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Kubelet(harness.ByImage)
	r := deployDocuments(c, "db", documents("claim", claimDoc("old"))+"remediation: {strategy: Rollback}")
	r.Wait(harness.Ready)
	old := survive(c, claimRef(c, "old"))

	// This hook fails once the old claim has been dropped.
	r.Edit(documents("claim", claimDoc("new"), "job", `{apiVersion: batch/v1, kind: Job, metadata: {name: check, annotations: {helm.sh/hook: post-upgrade}},
		spec: {template: {spec: {restartPolicy: Never, containers: [{name: check, image: fail}]}}}}`))
	r.Wait(harness.NotReady("RetriesExhausted"), harness.History("superseded", "failed", "deployed"), old, retains(c, "new"))
	both := harness.All(old, survive(c, claimRef(c, "new")))

	r.Edit(documents("job", ""))
	r.Wait(harness.Ready, both, retains(c, "old"))
	r.Annotate(common.AnnotationRollbackTo, "1")
	r.Wait(harness.NotReady("HeldAtRevision"), both, retains(c, "new"))
}

func TestAClaimIsRetainedAgainWhenTheRevisionThatTookItBackFailsItsTests(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Kubelet(harness.ByImage)
	r := deployDocuments(c, "db", documents("a", claimDoc("a"))+"test: {enabled: true}\nremediation: {strategy: Rollback}")
	r.Wait(harness.Ready)
	r.Edit(documents("a", ""))
	r.Wait(harness.Ready, retains(c, "a"))
	r.Edit(documents("a", claimDoc("a"), "test", "{apiVersion: v1, kind: Pod, metadata: {name: test, annotations: {helm.sh/hook: test}}, spec: {containers: [{name: a, image: fail}]}}"))
	r.Wait(harness.NotReady("RetriesExhausted"), harness.Revision(4), retains(c, "a"))
}

func TestUndoingAFirstInstallKeepsItsClaimUntilAnUninstall(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := deployDocuments(c, "db", documents("a", claimDoc("a"), "b", configMapDoc("b"), "c", refusedDoc)+"remediation: {strategy: Rollback}")
	r.Wait(exhausted(1), harness.History("uninstalled"), retains(c, "a"), gone(c, c.Ref("v1", "ConfigMap", "b")))
	r.Edit(`installed: false`)
	r.Wait(harness.Ready, harness.History(), retains(c), gone(c, claimRef(c, "a")))
}

func TestANamespaceStaysAroundWhatIsNotGoing(t *testing.T) {
	t.Parallel()
	harness.NeedControllers(t)
	c := harness.New(t)
	in := func(name, namespace string) string { return name + ", namespace: ${NS}-" + namespace }
	a := deployDocuments(c, "a", documents(
		"dropped", namespaceDoc("${NS}-dropped"),
		"shared", namespaceDoc("${NS}-shared"),
		"kept", namespaceDoc("${NS}-kept"), "keptObject", configMapDoc(in("kept", "kept")+", annotations: {helm.sh/resource-policy: keep}"),
		"claimed", namespaceDoc("${NS}-claimed"),
		"own", namespaceDoc("${NS}-own"), "ownClaim", claimDoc(in("own", "own"))))
	a.Wait(harness.Ready)
	b := deployDocuments(c, "b", documents("a", configMapDoc("b"))+"namespace: ${NS}-shared")
	b.Wait(harness.Ready)
	c.Target.Apply(t, c.Expand(claimDoc(in("theirs", "claimed"))))
	namespace := func(name string) harness.Ref { return c.Ref("v1", "Namespace", "${NS}-"+name) }
	safe := survive(c, namespace("shared"), namespace("kept"), namespace("claimed"))

	a.Edit(documents("dropped", "", "shared", ""))
	a.Wait(harness.Ready, safe, survive(c, namespace("dropped")), retains(c, "${NS}-dropped", "${NS}-shared"))

	a.Edit(`installed: false`)
	left := harness.All(harness.Ready, safe, retains(c, "${NS}-claimed", "${NS}-kept", "${NS}-shared"))
	a.Wait(left, gone(c, namespace("dropped"), namespace("own")))
	a = c.Restore(a)
	a.Wait(left)
	a.Delete()
	a.Wait(harness.Gone, harness.History(), safe)
	b.Wait(harness.Ready, harness.History("deployed"))
}

func TestACRDStaysWhileOthersHaveResourcesOfIt(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	crd := func(kind, plural string) string { return charthost.CRD("${NS}.example", kind, plural, "v1") }
	resource := func(kind, metadata string) string {
		return fmt.Sprintf(`{apiVersion: "${NS}.example/v1", kind: %s, metadata: {name: %s}}`, kind, metadata)
	}
	a := deployDocuments(c, "a", documents("shared", crd("Shared", "shareds"), "second", crd("Second", "seconds"), "own", crd("Own", "owns")))
	a.Wait(harness.Ready)
	a.Edit(documents("mine", resource("Own", "mine")))
	a.Wait(harness.Ready)
	b := deployDocuments(c, "b", documents("shared", resource("Shared", "theirs"), "second", resource("Second", "theirs")))
	b.Wait(harness.Ready)
	// What an operator makes for the release's own resource goes with that.
	owner := c.Target.Get(t, c.Ref(c.Expand("${NS}.example/v1"), "Own", "mine"))
	c.Target.Apply(t, c.Expand(resource("Own", "child, namespace: ${NS}, "+ownedBy(owner))))
	safe := survive(c, crdRef(c, "shareds.${NS}.example"), crdRef(c, "seconds.${NS}.example"))

	a.Edit(documents("shared", "", "own", "", "mine", ""))
	a.Wait(harness.Ready, safe, retains(c, "shareds.${NS}.example"), gone(c, crdRef(c, "owns.${NS}.example")))

	// The new release of a move could not have the CRD that stays, so the old one is kept.
	a.Edit(`onMove: Uninstall`)
	a.Patch(named("elsewhere"))
	a.Wait(harness.NotReady("MoveBlocked", "takeOwnership"), harness.History("superseded", "superseded", "deployed"))
	a.Delete()
	a.Wait(harness.Gone, harness.History(), safe, harness.Event("Retained", "seconds.", "still has resources"))
}

func TestWhatOwnsACRDIsRetained(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Target.Apply(t, c.Expand(strings.Replace(charthost.CRD("${NS}.example", "Definition", "definitions", "v1"), "Namespaced", "Cluster", 1)))
	r := deployDocuments(c, "db", documents("a", `{apiVersion: "${NS}.example/v1", kind: Definition, metadata: {name: a}}`))
	r.Wait(harness.Ready)
	c.Target.Apply(t, c.Expand(charthost.CRD("${NS}.example", "Defined", "defineds", "v1")))
	c.Target.Patch(t, crdRef(c, "defineds.${NS}.example"), "metadata: {"+ownedBy(c.Target.Get(t, c.Ref(c.Expand("${NS}.example/v1"), "Definition", "a")))+"}")
	r.Edit(documents("a", ""))
	r.Wait(harness.Ready, retains(c, "a"))
}

func ownedBy(o *harness.Object) string {
	return fmt.Sprintf("ownerReferences: [{apiVersion: %s, kind: %s, name: %s, uid: %q}]", o.GetAPIVersion(), o.GetKind(), o.GetName(), o.GetUID())
}

func TestWhatOwnsAClaimIsNeitherDroppedNorRecreated(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Target.Apply(t, c.Expand(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: "databases.${NS}.example"}, spec: {
		group: "${NS}.example", scope: Namespaced, names: {kind: Database, plural: databases}, versions: [{name: v1, served: true, storage: true,
		schema: {openAPIV3Schema: {type: object, properties: {size: {type: integer, x-kubernetes-validations: [{rule: self >= oldSelf, message: cannot be changed}]}}}}}]}}`))
	database := func(name string, size int) string {
		return fmt.Sprintf(`{apiVersion: "${NS}.example/v1", kind: Database, metadata: {name: %s}, size: %d}`, name, size)
	}
	r := deployDocuments(c, "db", documents("db", database("db", 2), "empty", database("empty", 2), "set", `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: set}, spec: {
		selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}},
		persistentVolumeClaimRetentionPolicy: {whenDeleted: Delete}, volumeClaimTemplates: [`+claimDoc("data")+`]}}`)+"onImmutable: Recreate\nremediation: {retries: 0}")
	r.Wait(harness.Ready)
	db, empty := c.Ref(c.Expand("${NS}.example/v1"), "Database", "db"), c.Ref(c.Expand("${NS}.example/v1"), "Database", "empty")
	c.Target.Apply(t, c.Expand(configMapDoc("between, namespace: ${NS}, "+ownedBy(c.Target.Get(t, db)))))
	c.Target.Apply(t, c.Expand(claimDoc("data, namespace: ${NS}, "+ownedBy(c.Target.Get(t, c.Ref("v1", "ConfigMap", "between"))))))
	safe := survive(c, db, claimRef(c, "data"), c.Ref("apps/v1", "StatefulSet", "set"))

	r.Edit(documents("db", database("db", 1), "empty", database("empty", 1)))
	r.Wait(harness.NotReady("RetriesExhausted", "owns a claim", "dataPolicy"), safe, harness.Event("Recreated", "empty"))

	r.Edit(documents("db", "", "empty", "", "set", ""))
	r.Wait(harness.Ready, safe, retains(c, "db", "set"), gone(c, empty))
}

func TestNoEditOrRepairScalesClaimsAway(t *testing.T) {
	t.Parallel()
	set := func(size, whenScaled string) string {
		return documents("set", `{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: set}, spec: {`+size+`
			selector: {matchLabels: {app: db}}, template: {metadata: {labels: {app: db}}, spec: {containers: [{name: db, image: db}]}},
			persistentVolumeClaimRetentionPolicy: {whenScaled: `+whenScaled+`}, volumeClaimTemplates: [`+claimDoc("data")+`]}}`)
	}
	for _, method := range []string{"ClientSide", "ServerSide"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			ref := c.Ref("apps/v1", "StatefulSet", "set")
			has := func(replicas string) harness.Check {
				return func(*harness.Release, *harness.Object) error {
					if got := c.Target.Get(t, ref).Field("spec.replicas"); got != replicas {
						return fmt.Errorf("want %s replicas, got %s", replicas, got)
					}
					return nil
				}
			}
			r := deployDocuments(c, "db", set("replicas: 3,", "Delete")+"remediation: {retries: 0}\napplyMethod: "+method)
			r.Wait(harness.Ready)
			for _, size := range []string{"replicas: 2,", "", "replicas: 3, ordinals: {start: 1},"} {
				r.Edit(set(size, "Delete"))
				r.Wait(harness.NotReady("RetriesExhausted", "whenScaled", "dataPolicy"), has("3"))
			}
			r.Edit(set("replicas: 2,", "Retain"))
			r.Wait(harness.Ready, has("2"))
			r.Edit(set("replicas: 3,", "Delete") + "driftDetection: {mode: Correct}")
			r.Wait(harness.Ready, has("3"))

			c.Target.Patch(t, ref, `spec: {replicas: 5}`)
			r.Wait(harness.NotSynced("whenScaled"), has("5"))
			r.Edit(`dataPolicy: Delete`)
			r.Wait(harness.Ready, has("3"))
			r.Edit(set("replicas: 1,", "Delete"))
			r.Wait(harness.Ready, has("1"))
		})
	}
}

func TestAnObjectThatMayNotBeCheckedCountsAsHoldingData(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	c.Target.Apply(t, c.Expand(charthost.CRD("${NS}.example", "Database", "databases", "v1")))
	r := deployDocuments(c, "db", documents("db", `{apiVersion: "${NS}.example/v1", kind: Database, metadata: {name: db}}`, "plain", configMapDoc("plain")))
	r.Wait(harness.Ready)
	c.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodGet, "/persistentvolumeclaims"), Status: http.StatusForbidden})
	r.Edit(documents("db", "", "plain", ""))
	r.Wait(harness.Ready, retains(c, "db"), gone(c, c.Ref("v1", "ConfigMap", "plain")), harness.Event("Retained", "may not check"))
}

func TestASecretIsNotRecreatedWithoutTheKeysOfOthers(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	secret := func(kind string) string {
		return documents("a", "{apiVersion: v1, kind: Secret, metadata: {name: login}, type: "+kind+", stringData: {own: a}}")
	}
	r := deployDocuments(c, "db", secret("Opaque")+"onImmutable: Recreate\nremediation: {retries: 0}")
	r.Wait(harness.Ready)
	ref := c.Ref("v1", "Secret", "login")
	c.Target.Patch(t, ref, `stringData: {added: b}`)
	safe := survive(c, ref)

	r.Edit(secret("example.org/login"))
	r.Wait(harness.NotReady("RetriesExhausted", "the key added"), safe)
	r.Edit(`dataPolicy: Delete`)
	r.Wait(harness.Ready, harness.Event("Recreated", "login"))
}

func TestHooksLoseNoData(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Kubelet(harness.ByImage)
	const hook, keep = `, annotations: {helm.sh/hook: "pre-install,pre-upgrade"`, ", helm.sh/resource-policy: keep"
	secret := func(more string) string { return "{apiVersion: v1, kind: Secret, metadata: {name: login" + more + "}}" }
	r := deployDocuments(c, "db", documents(
		"claim", claimDoc("data"+hook+"}"),
		"scratch", claimDoc("scratch"+hook+", helm.sh/hook-delete-policy: before-hook-creation}"),
		"kept", configMapDoc("kept"+hook+keep+", helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'}"),
		"job", "{apiVersion: batch/v1, kind: Job, metadata: {name: job"+hook+keep+"}}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]} } } }",
		"ordinary", claimDoc("ordinary"),
		"later", claimDoc("later"),
		"once", claimDoc("once"),
		"secret", secret("")))
	r.Wait(harness.Ready)
	safe := survive(c, claimRef(c, "data"), claimRef(c, "ordinary"), claimRef(c, "later"), claimRef(c, "once"), c.Ref("v1", "ConfigMap", "kept"), c.Ref("v1", "Secret", "login"))
	madeAnew := harness.All(not(sameObject(c, claimRef(c, "scratch")), "the scratch claim is the old one"),
		not(sameObject(c, c.Ref("batch/v1", "Job", "job")), "the Job has not run again"))

	r.Edit(documents(
		"secret", secret(", annotations: {helm.sh/hook: pre-install}"),
		"ordinary", claimDoc("ordinary"+hook+", helm.sh/hook-delete-policy: 'before-hook-creation,hook-succeeded'}"),
		"later", claimDoc("later, annotations: {helm.sh/hook: pre-install, helm.sh/hook-delete-policy: before-hook-creation}"),
		"once", claimDoc("once"+hook+", helm.sh/hook-delete-policy: hook-succeeded}"),
		// No claim can change like this, and that must not stop the revision.
		"claim", strings.Replace(claimDoc("data"+hook+"}"), "ReadWriteOnce", "ReadWriteMany", 1)))
	r.Wait(harness.Ready, harness.Revision(2), safe, madeAnew, retains(c, "data", "once", "ordinary"))
	r.Edit(documents("later", claimDoc("later"+hook+", helm.sh/hook-delete-policy: before-hook-creation}")))
	r.Wait(harness.Ready, harness.Revision(3), safe)
}

func TestAClaimThatWasOrdinarySurvivesEveryLaterRunAsAHook(t *testing.T) {
	t.Parallel()
	hook := func(name, event, policy string) string {
		return claimDoc(fmt.Sprintf("%s, annotations: {helm.sh/hook: %s, helm.sh/hook-delete-policy: %s}", name, event, policy))
	}
	for _, method := range []string{"ClientSide", "ServerSide"} {
		t.Run(method, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			r := deployDocuments(c, "db", documents("idle", claimDoc("idle"), "ran", claimDoc("ran"))+"applyMethod: "+method)
			r.Wait(harness.Ready)
			safe := survive(c, claimRef(c, "idle"), claimRef(c, "ran"))

			// Neither is due to be deleted yet, so neither is listed as retained.
			r.Edit(documents("idle", hook("idle", "pre-install", "hook-succeeded"), "ran", hook("ran", "pre-upgrade", "hook-failed")))
			r.Wait(harness.Ready, harness.Revision(2), safe)
			r.Edit(documents("idle", hook("idle", "pre-upgrade", "hook-succeeded"), "ran", hook("ran", "pre-upgrade", "before-hook-creation")))
			r.Wait(harness.Ready, harness.Revision(3), safe, retains(c, "idle", "ran"))
		})
	}
}

func TestARefreshToAChartWithNoObjectsIsRefused(t *testing.T) {
	t.Parallel()
	c, charts := harness.New(t), charthost.New(t, charthost.Options{})
	charts.Add(charthost.Sample("sample", "1.0.0"))
	r := c.Release(harness.Namespaced, "web", fmt.Sprintf(`chart: {repository: %q, name: sample, version: 1.x, refreshInterval: 1h}`, charts.URL))
	r.Wait(harness.Ready)
	safe := survive(c, c.Ref("v1", "ConfigMap", r.HelmName))

	charts.Add(charthost.Chart{Name: "sample", Version: "1.1.0"})
	r.Annotate(reconcileRequest, "1")
	r.Wait(harness.NotSynced("renders no object"), harness.History("deployed"), safe)

	r.Edit(`chart: {version: 1.1.0}`)
	r.Wait(harness.Ready, harness.Version("1.1.0"))
}

func TestAPlanNamesWhatIsRetainedAndWhatLostRecordsLeft(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := deployDocuments(c, "db", documents("a", claimDoc("a"), "b", configMapDoc("b")))
	r.Wait(harness.Ready)
	approve := func(checks ...harness.Check) {
		t.Helper()
		r.Annotate(common.AnnotationApprove, r.Wait(append(checks, harness.NotReady("AwaitingApproval"))...).Field("status.atProvider.plan.id"))
	}
	change := func(i int, action, name string) harness.Check {
		entry := fmt.Sprintf("status.atProvider.plan.changes[%d].", i)
		return harness.All(harness.Field(entry+"action", action), harness.Field(entry+"name", name))
	}
	r.Edit(documents("a", "") + "approval: Manual")
	approve(change(0, "Retain", "a"), harness.NotReady("1 to retain"))
	r.Wait(harness.Ready, retains(c, "a"))

	safe := survive(c, claimRef(c, "a"), c.Ref("v1", "ConfigMap", "b"))
	c.Target.Delete(t, record(c, r.HelmName, 1))
	c.Target.Delete(t, record(c, r.HelmName, 2))
	r.Wait(harness.NotReady("AwaitingApproval"), harness.Field("status.atProvider.plan.action", "Install"))
	r.Edit(`installed: false`)
	approve(change(0, "Remove", "b"), change(1, "Remove", "a"), safe)
	r.Wait(harness.Ready, gone(c, claimRef(c, "a"), c.Ref("v1", "ConfigMap", "b")))
}
