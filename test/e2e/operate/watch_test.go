package operate_test

import (
	"net/http"
	"testing"
	"time"

	"github.com/pkg/errors"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerhelm/provider-helm/test/harness"
)

func waitRequests(t *testing.T, p *harness.Proxy, atLeast int, filters ...func(harness.Request) bool) {
	t.Helper()
	harness.Eventually(t, func() error {
		if n := len(p.Requests(filters...)); n < atLeast {
			return errors.Errorf("want %d such requests, got %d", atLeast, n)
		}
		return nil
	})
}

// uninstallByHand waits until the provider has undone a helm uninstall.
func uninstallByHand(c *harness.Case, r *harness.Release) {
	const record = "status.atProvider.history[0].record"
	before := r.Wait(harness.Ready).Field(record)
	c.Helm(harness.Helm3, "uninstall", r.HelmName)
	r.Wait(harness.Ready, harness.History("deployed"), func(_ *harness.Release, o *harness.Object) error {
		if o.Field(record) == before || c.Target.Get(c.T, c.Ref("v1", "ConfigMap", r.HelmName)) == nil {
			return errors.New("the release has not been installed again")
		}
		return nil
	})
}

func TestUninstallByHandIsNoticedWithoutAPoll(t *testing.T) {
	t.Parallel()
	c, chart := ownProvider(t, harness.Proxied), sample(t)
	c.StartProvider("--poll=10m")
	c.Release(harness.ClusterScoped, "other", chart).Wait(harness.Ready)
	c.Release(harness.Namespaced, "third", chart, `spec: {providerConfigRef: {kind: ClusterProviderConfig}}`).Wait(harness.Ready)
	waitRequests(t, c.Proxy, 1, harness.IsWatch)

	uninstallByHand(c, c.Release(harness.ClusterScoped, "web", chart))
	if watches := c.Proxy.Requests(harness.IsWatch); len(watches) != 1 {
		t.Errorf("want one watch for the connection, got %v", watches)
	}
}

func TestCredentialThatMayNotWatchFallsBackToPolls(t *testing.T) {
	t.Parallel()
	c := ownProvider(t)
	c.Target.Apply(t, c.Expand(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: "${NS}", name: deployer},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: cluster-admin},
		subjects: [{kind: ServiceAccount, namespace: "${NS}", name: deployer}]}`))
	cfg, err := clientcmd.RESTConfigFromKubeConfig(c.Target.ServiceAccountKubeconfig(t, c.Namespace, "deployer"))
	harness.Must(t, err)
	target, err := harness.NewProxy(cfg)
	harness.Must(t, err)
	t.Cleanup(target.Close)
	c.ProviderConfigs(c.Namespace, target.Kubeconfig())
	c.StartProvider()

	uninstallByHand(c, c.Release(harness.Namespaced, "web", sample(t)))
	if refused := target.Requests(harness.Matching("", "/api/v1/secrets")); len(refused) != 1 {
		t.Errorf("want one attempt to watch, got %v", refused)
	}
	target.Reset()
	waitRequests(t, target, 2, harness.Matching(http.MethodGet, "/namespaces/"+c.Namespace+"/secrets"))
}

// Nothing downloads these charts, so their refresh is for ever overdue.
func TestAReleaseThatCannotBeRefreshedComesToRest(t *testing.T) {
	t.Parallel()
	c := ownProvider(t)
	p := c.StartProvider("--poll=10m")
	const overdue = `spec: {forProvider: {chart: {refreshInterval: 10s}}}`
	c.Release(harness.Namespaced, "off", sample(t)+"installed: false", overdue).Wait(harness.Ready)
	c.Release(harness.ClusterScoped, "barred", sample(t), overdue, `spec: {managementPolicies: [Observe, Update]}`).Wait(harness.NotReady("Create"))

	passes := func() (n float64) {
		for _, s := range matching(scrape(t, p), "controller_runtime_reconcile_total") {
			n += float64(s.Value)
		}
		return n
	}
	harness.Eventually(t, func() error {
		before := passes()
		time.Sleep(harness.Poll)
		if made := passes() - before; made > 0 || before == 0 {
			return errors.Errorf("%v passes were made, after %v, with nothing to do", made, before)
		}
		return nil
	})
}
