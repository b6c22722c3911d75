package recovery

import (
	"testing"
	"time"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestDeletion(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		reason, spec     string
		history, objects []string
	}{
		"Plain":       {reason: "Only what is marked to be kept stays.", spec: `values: {more: [a, kept]}`, objects: []string{"kept"}},
		"KeepHistory": {reason: "The revisions stay.", spec: `uninstall: {keepHistory: true}`, history: []string{"uninstalled"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Log(tc.reason)
			c := harness.New(t)
			r := app(c, harness.Scopes[len(tc.history)], "web", tc.spec)
			r.Wait(harness.Ready)
			r.Delete()
			r.Wait(harness.Gone)
			r.Stays(0, harness.History(tc.history...), objects(c, tc.objects...))
		})
	}
}

func TestDeletingWhatIsAlreadyGoneSucceeds(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.ClusterScoped, "web", ``)
	r.Wait(harness.Ready)
	// Without Create, the provider does not put it back.
	r.Patch(`spec: {managementPolicies: [Observe, Delete]}`)
	r.Wait(harness.Ready)
	c.Helm(harness.Helm3, "uninstall", r.HelmName)
	r.Wait(harness.NotReady("ForbiddenByPolicy"), nothing(c))
	r.Delete()
	r.Wait(harness.Gone)
}

func TestKeepHistoryCoversInstalledFalse(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.Namespaced, "web", `uninstall: {keepHistory: true}`)
	r.Wait(harness.Ready)
	r.Edit(`installed: false`)
	r.Wait(harness.Ready, state("uninstalled"), harness.History("uninstalled"), objects(c))
	r.Edit(`installed: true`)
	r.Wait(harness.Ready, harness.History("uninstalled", "deployed"), objects(c, "main"))
	r.Edit(`installed: false`)
	r.Wait(harness.Ready, state("uninstalled"))
	r.Delete()
	r.Wait(harness.Gone, harness.History("uninstalled", "uninstalled"))
}

func TestDeletionFinishesInTerminatingNamespace(t *testing.T) {
	t.Parallel()
	harness.NeedControllers(t)
	for _, kind := range []string{"ProviderConfig", "ClusterProviderConfig"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			if kind == "ClusterProviderConfig" {
				// Its Secret must lie in another namespace than the one that goes.
				other := harness.New(t)
				kind += ", name: " + other.Namespace
			}
			c.Secret("values", map[string]string{"values.yaml": "more: [a]"})
			r := app(c, harness.Namespaced, "web", `valuesFrom: [{secretKeyRef: {name: values}}]`, `spec: {providerConfigRef: {kind: `+kind+`}}`)
			r.Wait(harness.Ready)

			namespace := harness.Ref{APIVersion: "v1", Kind: "Namespace", Name: c.Namespace}
			c.Control.Delete(t, namespace)
			r.Wait(harness.Gone, nothing(c))
		})
	}
}

func TestDeletionFinishesWhenTargetNamespaceIsDeleted(t *testing.T) {
	t.Parallel()
	harness.NeedControllers(t)
	c := harness.New(t)
	r := app(c, harness.ClusterScoped, "web", `values: {hooks: [pre-delete]}`)
	r.Wait(harness.Ready)
	// No hook can be created there any more.
	c.Target.Delete(t, harness.Ref{APIVersion: "v1", Kind: "Namespace", Name: c.Namespace})
	r.Delete()
	r.Wait(harness.Gone, harness.History())
}

func TestDeletionNeedsNeitherValuesNorChart(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Secret("values", map[string]string{"values.yaml": "more: [a]"})
	r := app(c, harness.Namespaced, "web", `valuesFrom: [{secretKeyRef: {name: values}}]`)
	r.Wait(harness.Ready, objects(c, "a", "main"))
	c.Control.Delete(t, c.Ref("v1", "Secret", "values"))
	r.Edit(`chart: {url: "` + host.URL + `/missing-1.0.0.tgz"}`)
	r.Wait(harness.NotReady("InvalidInput"))
	r.Delete()
	r.Wait(harness.Gone, nothing(c))
}

func TestKindThatIsNoLongerServedBlocksNothing(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	crd := harness.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: c.Expand("widgets.${NS}.example")}
	c.Target.Apply(t, c.Expand(`
		apiVersion: apiextensions.k8s.io/v1
		kind: CustomResourceDefinition
		metadata: {name: "widgets.${NS}.example"}
		spec:
		  group: ${NS}.example
		  names: {kind: Widget, plural: widgets}
		  scope: Namespaced
		  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`))
	const spec = `{wait: true, remediation: {backoff: 100ms}, values: {widget: "${NS}.example"}}`
	upgraded, deleted := app(c, harness.Namespaced, "upgraded", spec), app(c, harness.ClusterScoped, "deleted", spec)
	upgraded.Wait(harness.Ready)
	deleted.Wait(harness.Ready)
	c.Target.Delete(t, crd)
	harness.Eventually(t, func() error { return harness.Gone(nil, c.Target.Get(t, crd)) })

	deleted.Delete()
	deleted.Wait(harness.Gone, nothing(c))
	upgraded.Edit(`{remediation: {retries: 0}, values: {widget: null, more: [a]}}`)
	upgraded.Wait(harness.Ready, objects(c, "a", "main"))
}

func TestSkipHooksGetsPastFailingPreDeleteHook(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	// That the hook once succeeded, for another event, does not excuse it.
	r := app(c, harness.Namespaced, "web", `values: {job: {hook: "pre-install,pre-delete", image: backup}}`)
	c.SetOutcome("Job", r.HelmName+"-job", harness.Succeeded)
	r.Wait(harness.Ready)
	c.Kubelet(func(*harness.Object) harness.Outcome { return harness.Failed })
	r.Delete()
	stuck := harness.All(harness.NotSynced(r.HelmName+"-job"), harness.NotReady(), objects(c, "main"))
	r.Wait(stuck)
	r.Stays(settle, stuck)
	r.Edit(`skipHooks: true`)
	r.Wait(harness.Gone, nothing(c))
}

func TestFailingPostDeleteHookIsOnlyAWarning(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Kubelet(harness.ByImage)
	r := app(c, harness.ClusterScoped, "web", `values: {job: {hook: post-delete, image: fail}}`)
	r.Wait(harness.Ready)
	r.Delete()
	r.Wait(harness.Gone, nothing(c), harness.Event("Warning", "HookFailed", r.HelmName+"-job"))
}

func TestWaitHoldsTheReleaseUntilItsObjectsAreGone(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	patient, hasty := app(c, harness.Namespaced, "patient", `{wait: true, waitTimeout: 1h}`), app(c, harness.Namespaced, "hasty", ``)
	for _, r := range []*harness.Release{patient, hasty} {
		r.Wait(harness.Ready)
		c.Target.Patch(t, configMap(c, r, "main"), `metadata: {finalizers: [example.org/hold]}`)
		r.Delete()
	}
	hasty.Wait(harness.Gone, harness.History(), objects(c, "main"))
	waiting := harness.All(harness.NotReady("Deleting", patient.HelmName+"-main"), harness.History("uninstalling"))
	patient.Wait(waiting)
	// It is slow but has not failed, so there is nothing to give up on.
	patient.Edit(`uninstall: {abandonAfter: 1s}`)
	patient.Wait(waiting)
	patient.Stays(2*settle, waiting)
	c.Target.Patch(t, configMap(c, patient, "main"), `metadata: {finalizers: null}`)
	patient.Wait(harness.Gone, nothing(c))
}

func TestAbandonAfterLetsGoOfWhatCannotBeUninstalled(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		spec  string
		lose  func(*harness.Case)
		shown harness.Check
	}{
		"LostCluster": {lose: func(c *harness.Case) { c.Proxy.Close() }, shown: harness.NotReady("TargetUnavailable", "abandonAfter")},
		"LostKubeconfig": {
			lose:  func(c *harness.Case) { c.Control.Delete(c.T, c.Ref("v1", "Secret", c.Namespace)) },
			shown: harness.NotReady("TargetUnavailable", "Secret", "abandonAfter"),
		},
		"FailingHook": {
			spec: `values: {job: {hook: pre-delete, image: fail}}`,
			lose: func(c *harness.Case) { c.Kubelet(harness.ByImage) }, shown: harness.NotSynced("-job"),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t, harness.Proxied)
			r := app(c, harness.ClusterScoped, "web", tc.spec, `spec: {forProvider: {uninstall: {abandonAfter: 1h}}}`)
			r.Wait(harness.Ready)
			tc.lose(c)
			if tc.spec == "" {
				r.Wait(harness.NotSynced())
			}
			deleted := time.Now()
			r.Delete()
			r.Wait(tc.shown, harness.NotSynced())
			r.Stays(settle, tc.shown)

			const patience = 4 * time.Second
			r.Edit(`uninstall: {abandonAfter: ` + patience.String() + `}`)
			r.Wait(harness.Gone, harness.Event("Warning", "Abandoned"), objects(c, "main"))
			// A deletion timestamp is cut to the second.
			if waited := time.Since(deleted); waited < patience-time.Second {
				t.Errorf("gave up after %s, before abandonAfter", waited)
			}
		})
	}
}
