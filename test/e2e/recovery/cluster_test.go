package recovery

import (
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestAProviderConfigShowsItsClusterAndAChangeOfItIsNamed(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	r := c.Release(harness.Namespaced, "web", `chart: {url: "`+charthost.New(t, charthost.Options{}).Add(charthost.Sample("sample", "1.0.0"))+`"}`)
	r.Wait(harness.Ready)
	awaitCluster := func(reachable, message string) {
		t.Helper()
		harness.Eventually(t, func() error {
			o := c.Control.Get(t, c.Ref(harness.Namespaced.APIVersion(), "ProviderConfig", c.Namespace))
			field := func(name string) string { return o.Field("status.cluster." + name) }
			if field("reachable") != reachable || !strings.HasPrefix(field("version"), "v1.") || field("since") == "" || strings.Split(field("message"), ":")[0] != message {
				return errors.Errorf("want reachable to be %s, with a version and the message %q, in:\n%s", reachable, message, o)
			}
			return nil
		})
	}
	awaitCluster("true", "")
	c.Proxy.Close()
	awaitCluster("false", "the cluster is unreachable")

	// Another address of the same cluster is no change.
	c.ProviderConfigs(c.Namespace, c.Target.Kubeconfig())
	awaitCluster("true", "")
	r.Wait(harness.Ready, harness.Condition("Synced", "True"))
	if shown := r.Describe(); strings.Contains(shown, "ClusterChanged") {
		t.Errorf("want no warning:\n%s", shown)
	}

	other := harness.NewCluster(t, local.Options{})
	c.ProviderConfigs(c.Namespace, other.Kubeconfig())
	r.Wait(harness.Event("ClusterChanged", "may still run"), harness.Ready)
	r.Delete()
	r.Wait(harness.Gone)
}
