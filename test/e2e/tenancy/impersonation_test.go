package tenancy_test

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

// grantNamespace lets the target's account deployer manage Secrets and
// ConfigMaps in the case's namespace.
func grantNamespace(c *harness.Case) {
	c.Target.Apply(c.T, c.Expand(`
		{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {namespace: "${NS}", name: deployer},
		  rules: [{apiGroups: [""], resources: [secrets, configmaps], verbs: ["*"]}]}`))
	c.Target.Apply(c.T, c.Expand(`
		{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: "${NS}", name: deployer},
		  roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: deployer},
		  subjects: [{kind: ServiceAccount, namespace: "${NS}", name: deployer}]}`))
}

func TestServiceAccountBoundsWhatAChartCanDo(t *testing.T) {
	t.Parallel()
	c, other := harness.New(t), harness.New(t)
	grantNamespace(c)
	grantNamespace(other)
	other.Target.Apply(t, other.Expand(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: "${NS}", name: private}, data: {a: b}}`))
	const account = "serviceAccountName: deployer\n"
	denied := []string{"forbidden", "system:serviceaccount:" + c.Namespace + ":deployer"}

	// The config's own credentials may look it up, and have done so first.
	lookup := served(t, sampleWith(other.Expand(`# {{ (lookup "v1" "ConfigMap" "${NS}" "private").data.a }}`)))
	c.Release(harness.Namespaced, "admin", lookup).Wait(harness.Ready)
	c.Release(harness.Namespaced, "lookup", lookup+account).Wait(refused(denied...))

	outside := served(t, sampleWith(other.Expand(`{apiVersion: v1, kind: ConfigMap, metadata: {namespace: "${NS}", name: planted}}`)))
	c.Release(harness.Namespaced, "outside", outside+account).Wait(harness.NotSynced(denied...))
	if other.Target.Get(t, other.Ref("v1", "ConfigMap", "planted")) != nil {
		t.Error("the chart made an object that its account may not")
	}

	details := other.Expand(`spec: {connectionDetails: [{apiVersion: v1, kind: ConfigMap, namespace: "${NS}", name: private,
		fieldPath: data.a, toConnectionSecretKey: a, skipPartOfReleaseCheck: true}]}`)
	c.Release(harness.ClusterScoped, "details", served(t, sample())+account, details).Wait(harness.NotSynced(denied...))

	// Only a cluster-scoped Release gets the account of the namespace that it deploys to.
	elsewhere := served(t, sample()) + account + "namespace: " + other.Namespace
	c.Release(harness.Namespaced, "tenant", elsewhere).Wait(refused(denied...))
	c.Release(harness.ClusterScoped, "platform", elsewhere).Wait(harness.Ready)
}

func TestOneIdentityNeverSeesWhatAnotherHasRead(t *testing.T) {
	t.Parallel()
	owner, c := harness.New(t), harness.New(t)
	grantNamespace(c)
	private := owner.Release(harness.Namespaced, "web", served(t, sample()))
	private.Wait(harness.Ready)

	r := c.Release(harness.Namespaced, "observer", "chart: {}\nnamespace: "+owner.Namespace+"\nserviceAccountName: deployer",
		`{metadata: {annotations: {crossplane.io/external-name: `+private.HelmName+`}}, spec: {managementPolicies: [Observe]}}`)
	blind := harness.All(harness.NotSynced("forbidden"), harness.Field("status.atProvider.version", ""), harness.Field("status.atProvider.objects", ""))
	r.Wait(blind)
	r.Stays(2*harness.Poll, blind)

	r.Edit(`serviceAccountName: null`)
	r.Wait(harness.Ready, harness.Version("1.0.0"))
}
