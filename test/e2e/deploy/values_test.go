package deploy_test

import (
	"os"
	"path/filepath"
	"strings"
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

func TestInputThatWouldBeAlteredMakesNoRevision(t *testing.T) {
	const password = `pa\ss\word1`
	c, host := setup(t)
	c.Secret("private", map[string]string{"value": password})
	c.ConfigMap("values", map[string]string{"values.yaml": "---\n# generated\n---\na: 1"})
	const set = "set: [{name: message, valueFrom: {secretKeyRef: {name: private}}"
	r := c.Release(harness.Namespaced, "web", fields(fromURL(host.Add(sample("1.0.0"))), "valuesFrom: [{configMapKeyRef: {name: values}}]", set+"}]"))
	refusedAt := func(history harness.Check, mentions ...string) {
		r.Wait(harness.NotReady(append(mentions, "InvalidInput")...), harness.NotSynced(mentions...), history)
	}
	refusedAt(harness.History(), "set[0]", "Literal")
	if shown := r.Describe(); strings.Contains(shown, "word1") {
		t.Errorf("the password is shown:\n%s", shown)
	}
	r.Edit(set + ", type: Literal}]")
	r.Wait(at(1, "1.0.0"), shows(c, "values", `{"a":1,"message":"pa\\ss\\word1"}`))

	// A move uninstalls nothing for input that it could not deploy.
	r.Edit(`{values: {id: 123456789012345678}, onMove: Uninstall, namespace: "${NS}-other"}`)
	refusedAt(revisions(1), `"id"`, "quotes")
	r.Edit(`{values: null, namespace: null}`)
	r.Wait(at(1, "1.0.0"))

	c.ConfigMap("values", map[string]string{"values.yaml": "a: 1\n---\nb: 2"})
	refusedAt(revisions(1), "valuesFrom[0]", "several YAML documents")
	r.Edit(`{helmVersion: 4, set: [{name: id, value: "123456789012345678"}]}`)
	r.Wait(at(2, "1.0.0"), shows(c, "values", `{"a":1,"b":2,"id":123456789012345678,"message":"hello"}`))
	r.Edit(`set: [{name: id, value: "123456789012345679"}]`)
	restsAt(r, at(3, "1.0.0"), shows(c, "values", `{"a":1,"b":2,"id":123456789012345679,"message":"hello"}`))
}

func TestAReleaseThatHelmMadeFromRefusedInputStaysReady(t *testing.T) {
	const file = "id: 123456789012345678\n---\ndropped: true"
	c, host := setup(t)
	path := filepath.Join(t.TempDir(), "values.yaml")
	harness.Must(t, os.WriteFile(path, []byte(file), 0o600))
	url := host.Add(sample("1.0.0"))
	c.Helm(harness.Helm3, "install", c.Expand("web-${NS}"), url, "--values", path, "--set", `message=pa\ss`)
	c.ConfigMap("values", map[string]string{"values.yaml": file, "value": `pa\ss`})

	r := c.Release(harness.Namespaced, "web", fields(fromURL(url),
		"valuesFrom: [{configMapKeyRef: {name: values}}]", "set: [{name: message, valueFrom: {configMapKeyRef: {name: values}}}]"))
	restsAt(r, at(1, "1.0.0"), owned)
	r.Edit("values: {other: 1}")
	r.Wait(harness.NotReady("InvalidInput", "valuesFrom[0]"), revisions(1))
}
