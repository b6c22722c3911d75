//go:build crossplane

package crossplane

import (
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// virtualCluster has the one part of the vcluster chart that the example relies on: a Secret with a kubeconfig.
func virtualCluster(c *harness.Cluster) charthost.Chart {
	return charthost.Chart{Name: "vcluster", Version: "0.28.0", Templates: map[string]string{"secret.yaml": `
apiVersion: v1
kind: Secret
metadata:
  name: vc-{{ .Release.Name }}
data:
  config: ` + base64.StdEncoding.EncodeToString(c.Kubeconfig())}}
}

// testCluster deletes a cluster and its add-ons as one object. A finalizer holds up the uninstall of the
// add-on, and the cluster has to wait for that.
func (w *world) testCluster(t *testing.T, name, chart string, policy metav1.DeletionPropagation) {
	w.connect(t, "default", w.staging)
	w.control.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}")
	object := example(t, "compositions/cluster/cluster.yaml", "namespace: default", "namespace: "+name, "sandbox", name, exampleChart, chart)[0]
	w.control.ApplyObjects(t, object)
	owner := harness.RefTo(object)
	w.waitFor(t, owner, "Ready", metav1.ConditionTrue, "")

	composed := func(kind, suffix string) harness.Ref {
		return harness.Ref{APIVersion: harness.Namespaced.APIVersion(), Kind: kind, Namespace: name, Name: name + suffix}
	}
	cluster, addOn := w.track(t, w.staging, composed("Release", "")), w.track(t, w.production, composed("Release", "-podinfo"))
	addOn.Wait(harness.Ready, harness.History("deployed"))

	w.control.Patch(t, owner, fmt.Sprintf(`spec: {addOns: [{name: podinfo, chartURL: "%s.missing"}]}`, chart))
	w.waitFor(t, owner, "Deployed", metav1.ConditionFalse, "missing")
	w.waitFor(t, owner, "Ready", metav1.ConditionFalse, "")

	deployment := harness.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: name, Name: "podinfo"}
	w.production.Patch(t, deployment, `metadata: {finalizers: [example.org/slow]}`)
	w.control.Delete(t, owner, client.PropagationPolicy(policy))
	harness.Eventually(t, func() error {
		if w.production.Get(t, deployment).GetDeletionTimestamp() == nil {
			return errors.Errorf("the add-on is not being uninstalled:\n%s", addOn.Describe())
		}
		return nil
	})
	cluster.Stays(2*harness.Poll, harness.History("deployed"), harness.Field("metadata.deletionTimestamp", ""))
	w.production.Patch(t, deployment, `metadata: {finalizers: null}`)

	addOn.Wait(harness.Gone, harness.History())
	cluster.Wait(harness.Gone, harness.History())
	waitGone(t, w.control, owner, composed("ProviderConfig", ""),
		harness.Ref{APIVersion: "protection.crossplane.io/v1beta1", Kind: "Usage", Namespace: name, Name: name},
		harness.Ref{APIVersion: "v1", Kind: "Secret", Namespace: name, Name: name + "-kubeconfig"})
}
