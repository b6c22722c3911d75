package deploy_test

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func policies(list string) string { return "spec: {managementPolicies: [" + list + "]}" }

func TestObserveOnlyWritesNothingAndNeedsNoChart(t *testing.T) {
	c, _ := setup(t, harness.Proxied)
	r := c.Release(harness.Namespaced, "web", "chart: {}", policies("Observe"))
	r.Wait(harness.NotSynced(), harness.NotReady("does not exist"))

	c.Helm(harness.Helm3, "install", r.HelmName, packaged(t, sample("1.0.0")))
	r.Wait(at(1, "1.0.0"), harness.Field("status.atProvider.name", "sample"))
	r.Delete()
	r.Wait(harness.Gone, revisions(1))
	equal(t, "writes to the target", 0, len(c.Proxy.Requests(harness.IsWrite)))
}

func TestWithoutUpdateAReleaseIsInstalledOnce(t *testing.T) {
	c, host := setup(t)
	r := c.Release(harness.ClusterScoped, "web", fromURL(host.Add(sample("1.0.0"))), policies("Observe, Create, Delete"))
	r.Wait(at(1, "1.0.0"))
	r.Edit(fields(fromURL(host.Add(sample("2.0.0"))), "values: {message: new}"))
	restsAt(r, at(1, "1.0.0"), shows(c, "message", "hello"))
	r.Delete()
	r.Wait(harness.Gone, harness.History())
}

func TestWithoutCreateOrDeleteAReleaseIsOnlyUpgraded(t *testing.T) {
	c, host := setup(t)
	r := c.Release(harness.Namespaced, "web", fromURL(host.Add(sample("2.0.0"))), policies("Observe, Update"))
	r.Wait(harness.NotReady("Create"), harness.History())

	c.Helm(harness.Helm3, "install", r.HelmName, packaged(t, sample("1.0.0")))
	r.Wait(at(2, "2.0.0"))
	r.Delete()
	r.Wait(harness.Gone, revisions(2), shows(c, "version", "2.0.0"))
}

func TestAPausedReleaseIsLeftAlone(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		scope         harness.Scope
		pause, resume string
	}{
		"Annotation": {harness.Namespaced, `metadata: {annotations: {crossplane.io/paused: "true"}}`, `metadata: {annotations: {crossplane.io/paused: null}}`},
		"NoPolicies": {harness.ClusterScoped, policies(""), policies(`"*"`)},
	} {
		t.Run(name, func(t *testing.T) {
			c, host := setup(t)
			r := c.Release(tc.scope, "web", fromURL(host.Add(sample("1.0.0"))))
			r.Wait(at(1, "1.0.0"))
			r.Patch(tc.pause)
			r.Edit(`values: {message: new}`)
			restsAt(r, harness.NotSynced("ReconcilePaused"), revisions(1))
			r.Patch(tc.resume)
			r.Wait(at(2, "1.0.0"), shows(c, "message", "new"))
		})
	}
}
