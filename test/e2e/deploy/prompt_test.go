package deploy_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/harness"
)

const deployment = `
apiVersion: apps/v1
kind: Deployment
metadata: {name: "{{ .Release.Name }}"}
spec:
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: web, image: "{{ .Values.image }}"}]}`

// The provider here is started with upstream's flags. It polls, and its waits
// time out, later than any test gives up, so only an event explains what it does.
func TestWithUpstreamsFlagsAndNoPoll(t *testing.T) {
	c, host := setup(t, harness.OwnProvider)
	c.StartProviderWith(harness.ProviderOptions{
		Args: []string{
			"-d", "-l", "-s", "1h", "--poll=10m", "--timeout=10m", "--poll-state-metric=5s", "--max-reconcile-rate=100",
			"--enable-management-policies", "--no-enable-changelogs", "--enable-secret-cache", "--leader-election-namespace=" + c.Namespace,
		},
		Env: []string{"TARGET_KUBECONFIG=" + string(c.Target.Kubeconfig())},
	})
	c.Kubelet(harness.ByImage)
	plain, chart := fromURL(host.Add(sample("1.0.0"))), sample("2.0.0")
	chart.Templates["deployment.yaml"] = deployment
	hanging := fields(fromURL(host.Add(chart)), "wait: true", "waitTimeout: 1h", "values: {image: hang}")

	t.Run("TheLeaseIsUpstreams", func(t *testing.T) {
		c := share(t, c)
		lease := c.Ref("coordination.k8s.io/v1", "Lease", "crossplane-leader-election-provider-template")
		harness.Eventually(t, func() error { return has(t, c.Control, lease, "spec.leaseDurationSeconds", "60")(nil, nil) })
	})

	t.Run("AReferencedObjectChanges", func(t *testing.T) {
		c := share(t, c)
		c.Secret("values", map[string]string{"values.yaml": "message: first"})
		r := c.Release(harness.Namespaced, "watcher", fields(plain, "valuesFrom: [{secretKeyRef: {name: values}}, {configMapKeyRef: {name: late, optional: true}}]"))
		r.Wait(at(1, "1.0.0"), shows(c, "message", "first"))
		c.Secret("values", map[string]string{"values.yaml": "message: second"})
		r.Wait(at(2, "1.0.0"), shows(c, "message", "second"))
		c.ConfigMap("late", map[string]string{"values.yaml": "message: third"})
		r.Wait(at(3, "1.0.0"), shows(c, "message", "third"))
		c.Control.Delete(t, c.Ref("v1", "ConfigMap", "late"))
		r.Wait(at(4, "1.0.0"), shows(c, "message", "second"))
	})

	t.Run("AHangingWaitIsCorrected", func(t *testing.T) {
		c := share(t, c)
		r := c.Release(harness.ClusterScoped, "corrected", hanging)
		r.Wait(harness.NotReady("Deployment", r.HelmName), harness.History("pending-install"))
		r.Edit(`values: {image: good}`)
		r.Wait(harness.Ready, harness.Revision(2))

		r.Edit(`values: {image: hang-again}`)
		r.Wait(harness.NotReady("Upgrading", "Deployment", r.HelmName))
		r.Edit(`values: {image: better}`)
		r.Wait(harness.Ready, harness.Revision(4),
			has(t, c.Target, c.Ref("apps/v1", "Deployment", r.HelmName), "spec.template.spec.containers[0].image", "better"))
	})

	t.Run("AHangingWaitIsDeleted", func(t *testing.T) {
		c := share(t, c)
		r := c.Release(harness.Namespaced, "deleted", hanging)
		r.Wait(harness.NotReady("Deployment", r.HelmName))
		r.Delete()
		r.Wait(harness.Gone, harness.History(), absent(t, c.Target, c.Ref("apps/v1", "Deployment", r.HelmName)))
	})

	// Each kubeconfig leads to the target through a proxy of its own, which shows
	// which is in use.
	t.Run("TheConnectionChanges", func(t *testing.T) {
		c := share(t, c)
		route := func() *harness.Proxy {
			p, err := harness.NewProxy(c.Target.Config())
			harness.Must(t, err)
			t.Cleanup(p.Close)
			return p
		}
		used := func(p *harness.Proxy) harness.Check {
			return func(*harness.Release, *harness.Object) error {
				if len(p.Requests()) == 0 {
					return errors.New("the new kubeconfig is not in use")
				}
				return nil
			}
		}
		first, rotated, file := route(), route(), route()
		config := c.Ref(harness.ClusterScoped.APIVersion(), "ProviderConfig", "routed-${NS}")
		c.ProviderConfigs(config.Name, first.Kubeconfig())
		r := c.Release(harness.ClusterScoped, "routed", plain, `spec: {providerConfigRef: {name: "routed-${NS}"}}`)
		r.Wait(at(1, "1.0.0"), used(first))

		c.Secret(config.Name, map[string]string{"kubeconfig": string(rotated.Kubeconfig())})
		r.Wait(at(1, "1.0.0"), used(rotated))

		path := filepath.Join(t.TempDir(), "kubeconfig")
		harness.Must(t, os.WriteFile(path, file.Kubeconfig(), 0o600))
		c.Control.Patch(t, config, `spec: {credentials: {source: Filesystem, secretRef: null, fs: {path: "`+path+`"}}}`)
		r.Wait(at(1, "1.0.0"), used(file))

		c.Control.Patch(t, config, `spec: {credentials: {source: Environment, fs: null, env: {name: TARGET_KUBECONFIG}}}`)
		for _, p := range []*harness.Proxy{first, rotated, file} {
			p.SetDown(true)
		}
		r.Edit(`values: {message: new}`)
		r.Wait(at(2, "1.0.0"))
	})
}
