package deploy_test

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestValuesAreLayeredAndReplacedOnUpgrade(t *testing.T) {
	c, host := setup(t)
	c.ConfigMap("base", map[string]string{"values.yaml": "\ufeff---\r\nfrom: {a: base, b: base, c: base, d: base}\r\n"})
	c.Secret("private", map[string]string{"other.yaml": "from: {b: secret, c: secret, d: secret}", "value": "pa,ss=word"})
	r := c.Release(harness.Namespaced, "web", `
		chart: {url: "`+host.Add(sample("1.0.0"))+`"}
		valuesFrom:
		- configMapKeyRef: {name: base}
		- secretKeyRef: {name: private, key: other.yaml}
		- secretKeyRef: {name: missing, optional: true}
		values: {from: {c: values, d: values}}
		set:
		- {name: from.d, value: set}
		- {name: message, valueFrom: {secretKeyRef: {name: private}}}
		- {name: skipped, valueFrom: {secretKeyRef: {name: missing, optional: true}}}
		- {name: typed.auto, value: "1"}
		- {name: typed.json, value: "[1]", type: JSON}
		- {name: typed.literal, value: 'a\,b', type: Literal}
		- {name: typed.string, value: "1", type: String}`)
	restsAt(r, at(1, "1.0.0"), shows(c, "values",
		`{"from":{"a":"base","b":"secret","c":"values","d":"set"},"message":"pa,ss=word","typed":{"auto":1,"json":[1],"literal":"a\\,b","string":"1"}}`))

	r.Edit(`{valuesFrom: null, values: null, set: null}`)
	r.Wait(at(2, "1.0.0"), shows(c, "values", `{"message":"hello"}`))
}

func TestPatchesSurviveOrphaningWithoutARevision(t *testing.T) {
	c, host := setup(t)
	patch := func(message string) {
		c.ConfigMap("patches", map[string]string{"patch.yaml": `patches:
- target: {kind: ConfigMap}
  patch: '- {op: replace, path: /data/message, value: ` + message + `}'`})
	}
	patch("patched")
	create := func() *harness.Release {
		return c.Release(harness.ClusterScoped, "web",
			fields(fromURL(host.Add(sample("1.0.0"))), "patchesFrom: [{configMapKeyRef: "+harness.ClusterScoped.KeyRef("patches", "")+"}]"),
			`spec: {deletionPolicy: Orphan}`)
	}
	r := create()
	sha := r.Wait(at(1, "1.0.0"), shows(c, "message", "patched")).Field("status.patchesSha")
	equal(t, "length of status.patchesSha", 64, len(sha))
	r.Delete()
	r.Wait(harness.Gone, revisions(1), shows(c, "message", "patched"))

	r = create()
	restsAt(r, at(1, "1.0.0"), harness.Field("status.patchesSha", sha))
	patch("again")
	r.Wait(at(2, "1.0.0"), shows(c, "message", "again"))
	r.Edit(`patchesFrom: null`)
	r.Wait(at(3, "1.0.0"), shows(c, "message", "hello"), harness.Field("status.patchesSha", ""))
}

func TestTheSchemaIsCheckedUnlessSkipped(t *testing.T) {
	c, host := setup(t)
	chart := sample("1.0.0")
	chart.Files["values.schema.json"] = `{"type": "object", "properties": {"replicas": {"type": "integer"}}}`
	r := c.Release(harness.ClusterScoped, "web", fields(fromURL(host.Add(chart)), "values: {replicas: many}"))
	r.Wait(harness.NotSynced("replicas"), harness.History())

	r.Edit(`skipSchemaValidation: true`)
	r.Wait(at(1, "1.0.0"))
	r.Edit(`values: {replicas: more}`)
	r.Wait(at(2, "1.0.0"))
}
