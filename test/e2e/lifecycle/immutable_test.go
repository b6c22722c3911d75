package lifecycle

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestAnUpgradeOfAnImmutableFieldNamesTheObjectAndTheField(t *testing.T) {
	t.Parallel()
	const template = `template: {metadata: {labels: {app: web, hello: x, other: x}}, spec: {containers: [{name: web, image: web}]}}`
	for kind, tc := range map[string]struct{ apiVersion, body, field string }{
		"Deployment":  {"apps/v1", `spec: {selector: {matchLabels: { {{ .Values.message }}: x}}, ` + template + `}`, "spec.selector"},
		"StatefulSet": {"apps/v1", `spec: {serviceName: {{ .Values.message }}, selector: {matchLabels: {app: web}}, ` + template + `}`, "spec.serviceName"},
		"ConfigMap":   {"v1", `immutable: true, data: {key: {{ .Values.message }} }`, "data"},
		"RoleBinding": {"rbac.authorization.k8s.io/v1", `roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: {{ .Values.message }} }`, "roleRef"},
	} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			object := `{apiVersion: ` + tc.apiVersion + `, kind: ` + kind + `, metadata: {name: fixed}, ` + tc.body + `}`
			r := c.Release(harness.Namespaced, "web", serve(c, sample(c, "1.0.0", "# Flow style.\n"+object))+`remediation: {retries: 0}`)
			r.Wait(harness.Ready, installed)
			r.Edit(`values: {message: other}`)
			named := []string{c.Expand(kind + " ${NS}/fixed"), tc.field}
			r.Wait(harness.NotSynced(named...), harness.NotReady(named...), harness.History("deployed", "failed"))

			c.Target.Delete(t, c.Ref(tc.apiVersion, kind, "fixed"))
			r.Annotate(requestedAt, "1")
			r.Wait(harness.Ready, harness.Revision(3), exists(c, c.Ref(tc.apiVersion, kind, "fixed")))
		})
	}
}
