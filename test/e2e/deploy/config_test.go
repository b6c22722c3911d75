package deploy_test

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestAProviderConfigOutlastsItsUsers(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		scope     harness.Scope
		kind, ref string
	}{
		"Cluster":    {harness.ClusterScoped, "ProviderConfig", "{}"},
		"Namespaced": {harness.Namespaced, "ProviderConfig", "{}"},
		"Shared":     {harness.Namespaced, "ClusterProviderConfig", "{kind: ClusterProviderConfig}"},
	} {
		t.Run(name, func(t *testing.T) {
			c, host := setup(t)
			config := c.Ref(tc.scope.APIVersion(), tc.kind, "${NS}")
			r := c.Release(tc.scope, "web", fromURL(host.Add(sample("1.0.0"))), "spec: {providerConfigRef: "+tc.ref+"}")
			r.Wait(at(1, "1.0.0"), has(t, c.Control, config, "status.users", "1"))

			c.Control.Delete(t, config)
			r.Edit(`values: {message: new}`)
			r.Wait(at(2, "1.0.0"), exists(t, c.Control, config))
			r.Delete()
			r.Wait(harness.Gone, harness.History(), absent(t, c.Control, config))
		})
	}
}

func TestAMissingProviderConfigIsNamedUntilItAppears(t *testing.T) {
	c, host := setup(t)
	r := c.Release(harness.Namespaced, "web", fromURL(host.Add(sample("1.0.0"))), `spec: {providerConfigRef: {name: "late-${NS}"}}`)
	r.Wait(harness.NotSynced("late-"+c.Namespace), harness.NotReady("late-"+c.Namespace))
	c.ProviderConfigs("late-"+c.Namespace, c.Target.Kubeconfig())
	r.Wait(at(1, "1.0.0"))
}

func TestV1alpha1WithInjectedIdentityDeploysToTheControlPlane(t *testing.T) {
	c, host := setup(t)
	c.Target = c.Control
	c.Control.Apply(t, c.Expand(`{apiVersion: helm.crossplane.io/v1alpha1, kind: ProviderConfig, metadata: {name: "own-${NS}"},
		spec: {credentials: {source: InjectedIdentity}}}`))
	host.Add(sample("1.0.0"))
	host.Add(sample("2.0.0"))
	r := c.Release(harness.ClusterScoped, "web", fromRepository(host, "sample", "1.0.0"),
		`{apiVersion: helm.crossplane.io/v1alpha1, spec: {providerConfigRef: {name: "own-${NS}"}}}`)
	r.Wait(harness.Ready, harness.Revision(1), shows(c, "version", "1.0.0"))
	r.Edit(`chart: {version: 2.0.0}`)
	r.Wait(harness.Ready, revisions(2), shows(c, "version", "2.0.0"))
	r.Delete()
	r.Wait(harness.Gone, harness.History())
}
