package deploy_test

import (
	"fmt"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestStatusEventsAndColumnsTellWhatHappened(t *testing.T) {
	t.Parallel()
	for _, scope := range harness.Scopes {
		t.Run(string(scope), func(t *testing.T) {
			c, host := setup(t)
			r := c.Release(scope, "web", fromURL(host.Add(sample("1.0.0"))))
			r.Wait(at(1, "1.0.0"))
			next := sample("1.1.0")
			next.AppVersion = "7.7"
			r.Edit(fromURL(host.Add(next)))
			r.Wait(at(2, "1.1.0"), harness.Event("Upgraded", "1.0.0 → 1.1.0", "revision 2", "chart URL changed"))
			r.Edit(`values: {image: {tag: new}}`)
			o := r.Wait(at(3, "1.1.0"), harness.Event("revision 3", "values changed: image"))

			want := map[string]string{
				"name": "sample", "appVersion": "7.7", "state": "deployed", "objectCount": "1",
				"target.providerConfig": c.Namespace, "target.namespace": c.Namespace, "target.name": r.HelmName,
				"objects":             fmt.Sprintf(`[{"apiVersion":"v1","kind":"ConfigMap","name":%q,"namespace":%q}]`, r.HelmName, c.Namespace),
				"history[0].revision": "3", "history[0].state": "deployed", "history[1].reason": "chart URL changed",
				"history[2].state": "superseded", "history[2].version": "1.0.0",
			}
			got := map[string]string{}
			for field := range want {
				got[field] = o.Field("status.atProvider." + field)
			}
			equal(t, "status.atProvider", want, got)
			equal(t, "status.observedGeneration", "3", o.Field("status.observedGeneration"))
			equal(t, "status.synced", "true", o.Field("status.synced"))

			row := map[string]string{
				"NAME": r.Name, "CHART": "sample", "VERSION": "1.1.0", "SYNCED": "True", "READY": "True", "REASON": "Available",
				"STATE": "deployed", "REVISION": "3", "CONFIG": c.Namespace,
			}
			if scope == harness.ClusterScoped {
				row["NAMESPACE"] = c.Namespace
			}
			equal(t, "kubectl get", row, c.Control.Columns(t, r.Ref))

			r.Delete()
			r.Wait(harness.Gone, harness.History(), absent(t, c.Target, output(r)), events("Installed", "Upgraded", "Upgraded", "Uninstalled"))
		})
	}
}

func TestTheSpecIsNeverWrittenAndIdlePollsWriteNothing(t *testing.T) {
	t.Parallel()
	for _, scope := range harness.Scopes {
		t.Run(string(scope), func(t *testing.T) {
			c, host := setup(t, harness.Proxied)
			host.Add(sample("1.0.0"))
			r := c.Release(scope, "web", fmt.Sprintf(`{chart: {repository: %q, name: sample}, waitTimeout: 90s, wait: false, values: {}}`, host.URL),
				`spec: {connectionDetails: [{apiVersion: v1, kind: ConfigMap, name: "web-${NS}", fieldPath: data.message, toConnectionSecretKey: message}]}`,
				"spec: {writeConnectionSecretToRef: "+scope.KeyRef("connection", "")+"}")
			secret := c.Ref("v1", "Secret", "connection")
			o := r.Wait(at(1, "1.0.0"), published(c, "message", "hello"), events("Installed"),
				harness.Field("metadata.generation", "1"), harness.Field("spec.forProvider.waitTimeout", "90s"), harness.Field("spec.forProvider.chart.version", ""))

			c.Proxy.Reset()
			downloads := host.Requests()
			r.Stays(rest, harness.Field("metadata.resourceVersion", o.GetResourceVersion()), events("Installed"),
				has(t, c.Control, secret, "metadata.resourceVersion", c.Control.Get(t, secret).GetResourceVersion()))
			harness.Eventually(t, func() error {
				if len(c.Proxy.Requests(harness.Matching("GET", "/configmaps/"))) < 2 {
					return errors.New("the Release is not polled")
				}
				return nil
			})
			equal(t, "writes to the target", 0, len(c.Proxy.Requests(harness.IsWrite)))
			equal(t, "requests to the chart's host", downloads, host.Requests())
		})
	}
}
