package tenancy_test

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

// restrict edits the case's ClusterProviderConfig.
func restrict(c *harness.Case, spec string) {
	c.EditConfig(harness.Namespaced, "ClusterProviderConfig", spec)
}

func TestClusterProviderConfigServesOnlyWhomItAdmits(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	grantNamespace(c)
	restrict(c, `{allowedNamespaces: [], requireServiceAccount: true}`)
	// With polls this rare, only the config's edits can wake the Release.
	r := c.Release(harness.Namespaced, "web", served(t, sample()), using("ClusterProviderConfig", "${NS}"), `metadata: {annotations: {crossplane.io/poll-interval: 10m}}`)
	r.Wait(refused("allowedNamespaces"))

	restrict(c, `{allowedNamespaces: [other, "case-*"]}`)
	r.Wait(refused("requireServiceAccount"))
	if requests := c.Proxy.Requests(); len(requests) > 0 {
		t.Errorf("a refused Release reached the target: %v", requests)
	}

	r.Edit(`serviceAccountName: deployer`)
	r.Wait(harness.Ready)
	for _, request := range c.Proxy.Requests() {
		if got := request.Header.Get("Impersonate-User"); got != c.Expand("system:serviceaccount:${NS}:deployer") {
			t.Errorf("%s was made as %q", request, got)
		}
	}

	restrict(c, `{allowedNamespaces: [case, "${NS}0"]}`)
	r.Wait(harness.NotSynced("allowedNamespaces"))
	r.Delete()
	r.Wait(harness.NotSynced("allowedNamespaces", "uninstall"), harness.History("deployed"))
	restrict(c, `{allowedNamespaces: ["${NS}"]}`)
	r.Wait(harness.Gone, harness.History())
}

// A target in status is where a move or a deletion uninstalls from.
func TestTargetInStatusPassesTheSameChecksAsTheSpec(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct{ config, account, cause string }{
		"AllowedNamespaces":     {`{allowedNamespaces: ["${NS}"]}`, "", "allowedNamespaces"},
		"RequireServiceAccount": {`{requireServiceAccount: true}`, "", "requireServiceAccount"},
		"OwnAccountOnly":        {`{requireServiceAccount: true}`, "deployer", "forbidden"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			owner, c, chart := harness.New(t), harness.New(t), served(t, sample())
			grantNamespace(owner)
			restrict(owner, tc.config)
			// No Release owns it, so only the checks protect it.
			orphan := owner.Release(harness.Namespaced, "web", chart, `spec: {managementPolicies: [Observe, Create, Update]}`)
			orphan.Wait(harness.Ready)
			orphan.Delete()
			orphan.Wait(harness.Gone)

			r := c.Release(harness.Namespaced, "web", chart+"onMove: Uninstall",
				`metadata: {annotations: {crossplane.io/paused: "true"}, finalizers: [finalizer.managedresource.crossplane.io]}`)
			r.Wait(harness.NotSynced("Paused"))
			c.Control.PatchStatus(t, r.Ref, owner.Expand(`status: {atProvider: {target: {providerConfigKind: ClusterProviderConfig,
				providerConfig: "${NS}", namespace: "${NS}", name: "web-${NS}", serviceAccountName: "`+tc.account+`"}}}`))
			r.Patch(`metadata: {annotations: {crossplane.io/paused: null}}`)
			r.Wait(harness.NotSynced(tc.cause), harness.Field("status.atProvider.version", ""))

			r.Delete()
			r.Wait(harness.NotSynced(tc.cause, "uninstall"))
			orphan.Stays(harness.Poll, harness.History("deployed"))
		})
	}
}
