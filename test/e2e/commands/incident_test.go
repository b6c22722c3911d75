package commands

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

const server = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}},
	template: {metadata: {labels: {app: web}}, spec: {containers: [{name: web, image: "{{ .Values.image }}"}]}}}}`

func TestADiffShowsTheFixDuringAnIncident(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	c.Kubelet(harness.ByImage)
	r := c.Release(harness.Namespaced, "web", serve(t, chartOf("1.0.0", server))+"wait: true\nvalues: {image: one}")
	r.Wait(harness.Ready)
	r.Edit("values: {image: hang}")
	r.Wait(harness.History("deployed", "pending-upgrade"), harness.NotReady("Deployment"))

	runDiff(c, edited(c, r)).Expect(t, 2, "revision 2 is pending-upgrade").Hides(t, "is stopped")
	runDiff(c, edited(c, r, "metadata: {annotations: {helm.crossplane.io/rollback-to: '1'}}")).Expect(t, 2, "Rollback", "+      - image: one")
	fix := forProvider("values: {image: two}\napproval: Manual")
	runDiff(c, edited(c, r, fix)).Expect(t, 2, "-      - image: hang\n+      - image: two", "revision 2, which is pending-upgrade, is stopped").Hides(t, "another provider process")
	r.Patch(approving(c, edited(c, r, fix), fix))
	r.Wait(harness.Ready, harness.Revision(3))

	r.Annotate("helm.crossplane.io/rollback-to", "3")
	r.Wait(harness.NotReady("HeldAtRevision"))
	runDiff(c, edited(c, r)).Expect(t, 0)
	r.Annotate("helm.crossplane.io/rollback-to", "1")
	r.Wait(harness.NotReady("HeldAtRevision", "revision 1"))
	fix = forProvider("values: {image: three}")
	runDiff(c, edited(c, r, fix)).Expect(t, 2, "-      - image: one\n+      - image: three", "would wait for the removal of the annotation helm.crossplane.io/rollback-to")
	r.Patch(approving(c, edited(c, r, fix), fix))
	r.Patch("metadata: {annotations: {helm.crossplane.io/rollback-to: null}}")
	r.Wait(harness.Ready, harness.Revision(5))
}
