package deploy_test

import (
	"encoding/base64"
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

// published passes when the Secret "connection" has a value.
func published(c *harness.Case, key, want string) harness.Check {
	return has(c.T, c.Control, c.Ref("v1", "Secret", "connection"), "data."+key, base64.StdEncoding.EncodeToString([]byte(want)))
}

func TestConnectionDetailsFollowTheRelease(t *testing.T) {
	c, host := setup(t)
	chart := sample("1.0.0")
	chart.Templates["secret.yaml"] = `{apiVersion: v1, kind: Secret, metadata: {name: db}, stringData: {password: "{{ .Values.message }}"}}`
	chart.Templates["service.yaml"] = `{apiVersion: v1, kind: Service, metadata: {name: db}, spec: {selector: {app: db}, ports: [{port: 5432}]}}`
	r := c.Release(harness.ClusterScoped, "web", fromURL(host.Add(chart)), `
		spec:
		  writeConnectionSecretToRef: {name: connection, namespace: "${NS}"}
		  connectionDetails:
		  - {apiVersion: v1, kind: Secret, namespace: "${NS}", name: db, fieldPath: data.password, toConnectionSecretKey: password}
		  - {apiVersion: v1, kind: Service, namespace: "${NS}", name: db, fieldPath: "spec.ports[0].port", toConnectionSecretKey: port}
		  - {apiVersion: v1, kind: Service, namespace: "${NS}", name: db, fieldPath: spec.selector, toConnectionSecretKey: selector}`)
	r.Wait(at(1, "1.0.0"), published(c, "password", "hello"), published(c, "port", "5432"), published(c, "selector", `{"app":"db"}`))

	r.Edit(`values: {message: rotated}`)
	r.Wait(at(2, "1.0.0"))
	// Whoever sees Ready may read the Secret at once.
	r.Stays(0, published(c, "password", "rotated"))
}

func TestAConnectionDetailFromOutsideTheRelease(t *testing.T) {
	c, host := setup(t)
	detail := func(skip string) string {
		return `spec: {connectionDetails: [{apiVersion: v1, kind: ConfigMap, namespace: "other-${NS}", name: late,
			fieldPath: data.host, toConnectionSecretKey: host, skipPartOfReleaseCheck: ` + skip + `}]}`
	}
	c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: Namespace, metadata: {name: "other-${NS}"}}`))
	c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: ConfigMap, metadata: {name: late, namespace: "other-${NS}"}, data: {host: elsewhere}}`))
	r := c.Release(harness.Namespaced, "web", fromURL(host.Add(sample("1.0.0"))), detail("false"), `spec: {writeConnectionSecretToRef: {name: connection}}`)
	// A namespaced Release looks only in the release's namespace, and waits without an error.
	r.Wait(harness.NotReady("WaitingForConnectionDetails", c.Namespace+"/late"), harness.Condition("Synced", "True"), revisions(1))

	c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: ConfigMap, metadata: {name: late, namespace: "${NS}"}, data: {host: here}}`))
	r.Wait(harness.NotSynced("skipPartOfReleaseCheck"))
	r.Patch(detail("true"))
	r.Wait(at(1, "1.0.0"), published(c, "host", "here"))
}
