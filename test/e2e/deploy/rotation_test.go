package deploy_test

import (
	"fmt"
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestAWaitTakesOnARotatedToken(t *testing.T) {
	c, host := setup(t)
	useAccount := func(name string) {
		c.Target.Apply(t, fmt.Sprintf(`{apiVersion: v1, kind: ServiceAccount, metadata: {namespace: %s, name: %s}}`, c.Namespace, name))
		c.Target.Apply(t, fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {namespace: %[1]s, name: %[2]s},
			roleRef: {kind: ClusterRole, name: cluster-admin}, subjects: [{kind: ServiceAccount, namespace: %[1]s, name: %[2]s}]}`, c.Namespace, name))
		c.Secret(c.Namespace, map[string]string{"kubeconfig": string(c.Target.ServiceAccountKubeconfig(t, c.Namespace, name))})
	}
	useAccount("old")
	chart := sample("1.0.0")
	chart.Templates["deployment.yaml"] = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
  template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: web}]}}}}`
	r := c.Release(harness.Namespaced, "web", fields(fromURL(host.Add(chart)), "wait: true", "waitTimeout: 1h"))
	r.Wait(harness.NotReady("Deployment"), harness.History("pending-install"))

	useAccount("new")
	c.Target.Delete(t, c.Ref("rbac.authorization.k8s.io/v1", "RoleBinding", "old"))
	r.Stays(rest, harness.History("pending-install"))
	c.Kubelet(harness.ByImage)
	r.Wait(at(1, "1.0.0"))
}

func TestAPartialVersionThatIsATagRests(t *testing.T) {
	c, host := setup(t)
	host.Push(sample("1.2.9"))
	url, _ := host.PushArchive("charts/sample", sample("1.2.5").Archive(), nil, "1.2")
	r := c.Release(harness.Namespaced, "web", fields(fmt.Sprintf(`chart: {url: %q, version: "1.2"}`, url), "plainHTTP: true"))
	restsAt(r, at(1, "1.2.5"))
	r.Edit(`values: {message: new}`)
	restsAt(r, at(2, "1.2.5"))
}
