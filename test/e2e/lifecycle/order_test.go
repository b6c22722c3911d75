package lifecycle

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func dependsOn(name string) string { return `dependsOn: [{name: "` + name + `-${NS}"}]` + "\n" }

func TestAnOperatorComesBeforeItsResourcesAndGoesAfterThem(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	operatorChart := sample(c, "1.0.0", deployment)
	operatorChart.Files["crds/widget.yaml"] = crdOf(c, "Widget")
	widget, web := customRef(c, "Widget"), c.Ref("apps/v1", "Deployment", "web")

	widgets := c.Release(harness.Namespaced, "widgets", serve(c, sample(c, "1.0.0", custom("Widget")))+dependsOn("operator")+`wait: true`, seldomPolled)
	operator := c.Release(harness.Namespaced, "operator", serve(c, operatorChart)+`wait: true`, seldomPolled)
	operator.Wait(exists(c, web))
	widgets.Wait(harness.NotReady("WaitingForRelease", operator.Name, "not Ready"), harness.Condition("Synced", "True"), absent)
	c.SetOutcome("Deployment", "web", harness.Succeeded)
	operator.Wait(harness.Ready, installed)
	widgets.Wait(harness.Ready, installed, exists(c, widget), happened("ReconcileError", 0))

	// An upgrade waits too, for the dependency's current generation.
	c.SetOutcome("Deployment", "web", harness.Pending)
	operator.Edit(`values: {message: second}`)
	widgets.Edit(`values: {message: second}`)
	widgets.Wait(harness.NotReady("WaitingForRelease", operator.Name), installed)
	c.SetOutcome("Deployment", "web", harness.Succeeded)
	widgets.Wait(harness.Ready, upgraded)

	// The operator has to outlive the finalizer that it put on the widget.
	c.Target.Patch(t, widget, `metadata: {finalizers: [example.org/operator]}`)
	operator.Delete()
	widgets.Delete()
	widgets.Wait(harness.NotReady("example.org/operator"))
	operator.Wait(harness.NotReady("WaitingForRelease", widgets.Name))
	operator.Stays(harness.Poll, upgraded, exists(c, web))
	c.Target.Patch(t, widget, `metadata: {finalizers: null}`)
	widgets.Wait(harness.Gone, absent)
	operator.Wait(harness.Gone, absent, missing(c, web))
}

func TestAMissingOrUninstalledDependencyIsNamed(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	chart := serve(c, sample(c, "1.0.0"))
	app := c.Release(harness.ClusterScoped, "app", chart+dependsOn("db")+hooksOf(`{name: migrate, image: hook, events: [Prepare], operations: [Install]}`), seldomPolled)
	h := newRunner(c, app)
	app.Wait(harness.NotReady("WaitingForRelease", c.Expand("db-${NS}"), "does not exist"))

	db := c.Release(harness.ClusterScoped, "db", chart+`installed: false`, seldomPolled)
	db.Wait(notInstalled)
	app.Wait(harness.NotReady(db.Name, "installed: false"), absent, h.idle, harness.Field("status.atProvider.attempts", ""))

	db.Edit(`installed: true`)
	h.pass("Install", "Prepare")
	app.Wait(harness.Ready, installed)

	db.Edit(`installed: false`)
	db.Wait(harness.NotReady("WaitingForRelease", app.Name), installed)
	app.Edit(`installed: false`)
	app.Wait(notInstalled)
	db.Wait(notInstalled)
}

func TestACycleIsNamedAndNeverBlocksDeletion(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	chart := serve(c, sample(c, "1.0.0"))
	a := c.Release(harness.Namespaced, "a", chart+dependsOn("b"), seldomPolled)
	b := c.Release(harness.Namespaced, "b", chart+dependsOn("c"), seldomPolled)
	last := c.Release(harness.Namespaced, "c", chart+dependsOn("a"), seldomPolled)
	all := []*harness.Release{a, b, last}
	for _, r := range all {
		r.Wait(harness.NotReady("DependencyCycle", a.Name, b.Name, last.Name), harness.NotSynced("cycle"), absent)
	}

	last.Edit(`dependsOn: null`)
	a.Wait(harness.Ready, installed)

	last.Edit(dependsOn("a"))
	last.Wait(harness.Ready)
	for _, r := range all {
		r.Delete()
	}
	for _, r := range all {
		r.Wait(harness.Gone, absent)
	}
}
