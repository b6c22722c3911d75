package commands

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// formsOf returns secrets, and what the charts below make of them.
func formsOf(secrets ...string) (forms []string) {
	for _, s := range secrets {
		encoded := base64.StdEncoding.EncodeToString([]byte(s))
		forms = append(forms, s, strings.ToUpper(s), encoded, strings.ToLower(encoded), fmt.Sprintf("%.4x", sha256.Sum256([]byte(s))))
	}
	return forms
}

func TestADiffShowsNoSecret(t *testing.T) {
	t.Parallel()
	const (
		former, next, dropped, looked, ordinary = "correct-horse", "battery-staple", "no-longer-named", "read-by-lookup", "in-the-release"
		chart                                   = `apiVersion: v1
		kind: Secret
		metadata: {name: login}
		stringData: {password: "{{ .Values.password }}", same: {{ .Values.token }} }
		---
		apiVersion: v1
		kind: ConfigMap
		metadata: {name: derived}
		data:
		  version: "{{ .Chart.Version }}"
		  url: "postgres://app:{{ .Values.password }}@db"
		  upper: {{ upper .Values.password }}
		  hash: {{ sha256sum .Values.password }}
		  pin: "{{ .Values.pin }}"
		  copy: "{{ .Chart.Version }} {{ .Values.token }}"
		  dropped: "{{ .Values.dropped }}"
		  looked: "{{ .Chart.Version }} {{ (lookup "v1" "Secret" .Release.Namespace "theirs").data.token | b64dec }}"
		  config: |
		    level = {{ .Chart.Version }}
		    password = {{ b64enc .Values.password | lower }}`
	)
	c := harness.New(t)
	c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: Secret, metadata: {name: theirs, namespace: "${NS}"}, stringData: {token: `+looked+`}}`))
	c.Secret("values", map[string]string{"values.yaml": "{pin: 471, password: " + former + "}", "value": dropped})
	r := c.Release(harness.Namespaced, "web", serve(t, chartOf("1.0.0", chart))+`valuesFrom: [{secretKeyRef: {name: values}}]
		values: {token: `+ordinary+`}
		set: [{name: dropped, valueFrom: {secretKeyRef: {name: values}}}]`)
	r.Wait(harness.Ready)

	manifests := edited(c, r, forProvider(serve(t, chartOf("2.0.0", chart))+"set: null")) +
		c.Expand(`---
{apiVersion: v1, kind: Secret, metadata: {name: values, namespace: "${NS}"}, stringData: {values.yaml: "{pin: 936, password: `+next+`}"}}`)
	hidden := []string{`"471"`, `"936"`}
	hidden = append(hidden, formsOf(former, next, dropped, looked, ordinary)...)
	for _, format := range []string{"text", "markdown", "json"} {
		runDiff(c, manifests, "-o", format).Expect(t, 2, "password: '[redacted] (changed)'", "+  version: 2.0.0", "+    level = 2.0.0").Hides(t, hidden...)
	}
}

// derivations shows the value password in many forms, and refuses all but one mode.
const derivations = `{{ if ne .Values.mode "strict" }}{{ fail "unknown mode" }}{{ end }}
		apiVersion: v1
		kind: ConfigMap
		metadata: {name: "derived-{{ sha256sum .Values.password | trunc 8 }}"}
		data:
		  level: {{ .Values.level }}
		  plain: "{{ .Values.password }}"
		  upper: {{ upper .Values.password }}
		  hash: {{ sha256sum .Values.password }}
		  user-{{ .Values.password }}: present`

func TestADiffShowsNoSecretThatOnlyAnEarlierRevisionHas(t *testing.T) {
	t.Parallel()
	const first, second = "correct-horse", "battery-staple"
	c, host, hidden := harness.New(t), charthost.New(t, charthost.Options{}), formsOf(first, second)
	chart := chartOf("1.0.0", derivations)
	chart.Values = "password: in-the-open"
	c.Secret("values", map[string]string{"values.yaml": "{mode: strict, password: " + first + "}"})
	r := c.Release(harness.Namespaced, "web", `chart: {url: "`+host.Add(chart)+`"}
		values: {level: info}
		valuesFrom: [{secretKeyRef: {name: values}}]`)
	r.Wait(harness.Ready)
	c.Secret("values", map[string]string{"values.yaml": "{mode: strict, password: " + second + "}"})
	r.Wait(harness.Ready, harness.Revision(2))

	uninstall := edited(c, r, forProvider("installed: false"))
	runDiff(c, uninstall).Expect(t, 2, "Remove ConfigMap", "-  level: info").Hides(t, hidden...)
	runDiff(c, edited(c, r, `metadata: {annotations: {helm.crossplane.io/rollback-to: "1"}}`)).Expect(t, 2, "Rollback", "+  level: info").Hides(t, hidden...)

	// The stored spec drops the Secret too, while its upgrade waits.
	r.Edit(`{approval: Manual, valuesFrom: null, values: {level: debug, mode: strict}}`)
	runDiff(c, edited(c, r)).Expect(t, 2, "+  level: debug", "in-the-open").Hides(t, hidden...)
	r.Edit(`values: {password: now-plain}`)
	runDiff(c, edited(c, r)).Expect(t, 2, "now-plain").Hides(t, hidden...)

	host.Down()
	runDiff(c, uninstall).Expect(t, 2, "Remove ConfigMap", "-  level: info").Hides(t, hidden...)
}

func TestADiffHidesWhatARevisionLookedUpOrGenerated(t *testing.T) {
	t.Parallel()
	const (
		looked = "read-by-lookup"
		chart  = `{{ $password := (lookup "v1" "Secret" .Release.Namespace "theirs").data.token | b64dec }}
		apiVersion: v1
		kind: Secret
		metadata: {name: admin-login}
		stringData: {user: admin, role: postgres}
		---
		apiVersion: v1
		kind: ConfigMap
		metadata: {name: postgresql}
		data:
		  admin-image: docker.admin.example/postgresql:{{ .Values.tag }}
		  url: postgres://app:{{ randAlphaNum 12 }}@{{ .Values.host }}
		{{- if .Values.copies }}
		  copy: {{ $password }}
		  auth: {{ printf "user:%s" $password | b64enc }}
		  checksum: {{ printf "user:%s" $password | b64enc | sha256sum }}
		  key: {{ randAlphaNum 20 }}
		{{- end }}`
	)
	// The record of the Helm CLI does not say which text is secret.
	for _, maker := range []string{"Provider", "CLI"} {
		t.Run(maker, func(t *testing.T) {
			t.Parallel()
			c, app := harness.New(t), chartOf("1.0.0", chart)
			c.Target.Apply(t, secretOf(c, "theirs", map[string]string{"token": looked}))
			if maker == "CLI" {
				c.Helm(harness.Helm3, "install", "web", write(t, "app.tgz", string(app.Archive())), "--set", "tag=v1,host=db-one,copies=true")
			}
			r := c.Release(harness.Namespaced, "web", serve(t, app)+"values: {tag: v1, host: db-one, copies: true}", externalName("web"))
			r.Wait(harness.Ready, harness.Revision(1))
			live := c.Target.Get(t, c.Ref("v1", "ConfigMap", "postgresql"))
			c.Target.Apply(t, secretOf(c, "theirs", map[string]string{"token": "since-rotated"}))

			runDiff(c, edited(c, r, externalName("web"), forProvider("values: {tag: v2, host: db-two, copies: false}"))).Expect(t, 2,
				"Change ConfigMap "+c.Namespace+"/postgresql", "+  admin-image: docker.admin.example/postgresql:v2",
				"-  url: postgres://app:[random]@db-one", "+  url: postgres://app:[random]@db-two",
				"-  key: '[random]'", "-  copy: '[redacted]'",
			).Hides(t, looked, live.Field("data.auth"), live.Field("data.checksum"), live.Field("data.key"))
		})
	}
}

func externalName(name string) string {
	return "metadata: {annotations: {crossplane.io/external-name: " + name + "}}"
}

func TestADiffShowsNoSecretOfTheTarget(t *testing.T) {
	t.Parallel()
	const first, second = "correct-horse", "battery-staple"
	c, hidden := harness.New(t), formsOf(first, second)
	read := func(name string) string {
		return "set: [{name: password, valueFrom: {targetFieldRef: {apiVersion: v1, kind: Secret, name: " + name + ", fieldPath: data.password}}}]\n"
	}
	c.Target.Apply(t, secretOf(c, "first", map[string]string{"password": first}))
	c.Target.Apply(t, secretOf(c, "second", map[string]string{"password": second}))
	r := c.Release(harness.Namespaced, "web", serve(t, chartOf("1.0.0", derivations))+read("first")+"values: {mode: strict, level: info}")
	r.Wait(harness.Ready)

	runDiff(c, edited(c, r, forProvider(read("second"))), "-o", "json").Expect(t, 2, "level: info").Hides(t, hidden...)
	dropped := edited(c, r, forProvider("set: null\nvalues: {password: in-the-open}"))
	runDiff(c, dropped).Expect(t, 2, "in-the-open").Hides(t, hidden...)
	c.Target.Delete(t, c.Ref("v1", "Secret", "first"))
	runDiff(c, dropped).Expect(t, 2, "in-the-open").Hides(t, hidden...)
	runDiff(c, edited(c, r)).Expect(t, 2, "would wait for an object on the target").Hides(t, hidden...)
}

func TestRandomValuesDoNotDrownADiff(t *testing.T) {
	t.Parallel()
	const chart = `{{ $ca := genCA "ca" 1 }}
		apiVersion: v1
		kind: Secret
		metadata: {name: tls}
		stringData: {password: {{ randAlpha 20 }} }
		---
		apiVersion: v1
		kind: ConfigMap
		metadata: {name: trust}
		data:
		  ca: {{ quote $ca.Cert }}
		  config: |
		    level: {{ .Values.level }}
		    cookie: {{ randAlpha 20 }}`
	c := harness.New(t)
	r := c.Release(harness.Namespaced, "web", serve(t, chartOf("1.0.0", chart))+"values: {level: info}")
	r.Wait(harness.Ready)
	out := runDiff(c, edited(c, r, forProvider("values: {level: debug}"))).Expect(t, 2, "Random on every upgrade: /data/ca, /data/config", "Random on every upgrade: /data/password")
	var changed []string
	for line := range strings.Lines(out.Stdout) {
		if strings.HasPrefix(line, "- ") || strings.HasPrefix(line, "+ ") {
			changed = append(changed, line)
		}
	}
	equal(t, "changed lines", []string{"-    level: info\n", "+    level: debug\n"}, changed)
}

func TestAManifestCannotReplaceAProviderConfigsCredentials(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := c.Release(harness.ClusterScoped, "web", serve(t, chartOf("1.0.0", settings)))
	r.Wait(harness.Ready)
	runDiff(c, edited(c, r)+c.Expand(`---
{apiVersion: v1, kind: Secret, metadata: {name: "${NS}", namespace: "${NS}"}, stringData: {kubeconfig: not one}}`)).
		Expect(t, 2, "the credentials of ProviderConfig").Hides(t, "not one")
}
