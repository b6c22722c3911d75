package operate_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestScopeStartsWhenItsCRDAppears(t *testing.T) {
	t.Parallel()
	crds, err := filepath.Glob(filepath.Join(harness.CRDs(), "*.yaml"))
	harness.Must(t, err)
	late := filepath.Join(harness.CRDs(), "helm.crossplane.io_releases.yaml")
	cluster := harness.NewCluster(t, local.Options{CRDs: slices.DeleteFunc(crds, func(file string) bool { return file == late })})
	c, chart := &harness.Case{T: t, Namespace: "default", Control: cluster, Target: cluster}, sample(t)
	c.ProviderConfigs(c.Namespace, cluster.Kubeconfig())
	c.StartProvider("--poll=10m")

	early := c.Release(harness.Namespaced, "early", chart)
	early.Wait(harness.Ready)

	harness.Must(t, local.InstallCRDs(t.Context(), cluster.Config(), late))
	c.Release(harness.ClusterScoped, "late", chart).Wait(harness.Ready, harness.History("deployed"))
	// The scope that came late knows of the other.
	c.Release(harness.ClusterScoped, "rival", chart, `metadata: {annotations: {crossplane.io/external-name: `+early.HelmName+`}}`).
		Wait(harness.NotReady("OwnedByAnotherRelease"))
}
