package commands

import (
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestADiffNamesWhatIsRetainedAndWhatLostRecordsLeft(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	const claim = `{{ if .Values.persistence }}{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
		spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi} } } }{{ end }}`
	r := c.Release(harness.Namespaced, "db", serve(t, chartOf("1.0.0", claim, configMap("settings")))+"values: {persistence: true}")
	r.Wait(harness.Ready)
	const off = "values: {persistence: false}"

	text := runDiff(c, edited(c, r, forProvider(off))).Expect(t, 2).Stdout
	for _, want := range []string{"Retain PersistentVolumeClaim", "holds a volume", "kubectl delete persistentvolumeclaim data"} {
		if !strings.Contains(text, want) {
			t.Errorf("the diff lacks %q:\n%s", want, text)
		}
	}
	equal(t, "with dataPolicy: Delete", []string{"Remove PersistentVolumeClaim data"}, foretold(foretell(c, edited(c, r, forProvider(off+"\ndataPolicy: Delete")), 2)))

	r.Edit(`approval: Manual`)
	r.Wait(harness.Ready)
	c.Target.Delete(t, c.Ref("v1", "Secret", "sh.helm.release.v1."+r.HelmName+".v1"))
	r.Wait(harness.NotReady("AwaitingApproval"))
	equal(t, "an uninstall without records", []string{"Remove ConfigMap settings", "Remove PersistentVolumeClaim data"},
		foretold(foretell(c, edited(c, r, forProvider("installed: false")), 2)))
}
