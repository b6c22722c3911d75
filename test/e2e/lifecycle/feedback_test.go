package lifecycle

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestAFieldThatEachUpgradeChangesBacksOff(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	chart := sample(c, "1.0.0", `{apiVersion: v1, kind: ConfigMap, metadata: {name: counter}, data: {revision: "{{ .Release.Revision }}", constant: a}}`)
	reading := func(path string) string {
		return `set: [{name: message, valueFrom: ` + fieldOf("ConfigMap", "counter", path, ", optional: true") + `}]`
	}
	r := c.Release(harness.Namespaced, "loop", serve(c, chart)+reading("data.revision"), seldomPolled)
	r.Wait(harness.NotReady("TargetKeepsChanging", "set[0].valueFrom"), harness.NotSynced("backs off"))

	r.Edit(reading("data.constant"))
	r.Wait(harness.Ready)
}
