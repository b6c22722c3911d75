package tenancy_test

import (
	"crypto/sha1"
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

const (
	redacted    = "[redacted]"
	setPassword = "set: [{name: password, type: Literal, valueFrom: {secretKeyRef: {name: password}}}]\n"
)

func TestEchoedSecretIsRedacted(t *testing.T) {
	t.Parallel()
	withSchema := sample()
	withSchema.Files["values.schema.json"] = `{"properties": {"password": {"pattern": "^[0-9]+$"}}}`
	label := sampleWith(`{apiVersion: v1, kind: ConfigMap, metadata: {name: labelled, labels: {a: {{ quote .Values.password }} } } }`)

	for name, tc := range map[string]struct {
		chart string
		also  harness.Check
	}{
		"Template": {served(t, sampleWith(`{{ $p := .Values.password }}{{ fail (join " " (list $p (quote $p) (b64enc $p) (toJson $p) (urlquery $p))) }}`)), harness.History()},
		"Schema":   {served(t, withSchema), harness.History()},
		"Manifest": {served(t, sampleWith(`{apiVersion: v1, kind: {{ quote .Values.password }}, metadata: {name: a} }`)), harness.History()},
		"APIServer": {served(t, label), harness.All(harness.History("failed"),
			shows("status.atProvider.releaseDescription", redacted), shows("status.atProvider.attempts.lastError", redacted))},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			// Quoting changes the password, but never this part of it.
			core := "Swordfish" + name
			password := `it's "` + core + `" \ <&>`
			c.Secret("password", map[string]string{"value": password})
			hidden := hides(c, core, base64.StdEncoding.EncodeToString([]byte(password)))

			r := c.Release(harness.Namespaced, "web", tc.chart+setPassword+"remediation: {retries: 0}")
			r.Wait(harness.NotSynced(), harness.Event("Warning"))
			r.Stays(0, hidden)
			r.Wait(harness.NotSynced(redacted), harness.NotReady(redacted), harness.Event("Warning", redacted), tc.also, hidden)

			// What Helm has stored is still redacted once the Secret says something else.
			c.Control.Delete(t, c.Ref("v1", "Secret", "password"))
			r.Wait(harness.NotSynced("does not exist"), hidden)
		})
	}
}

func TestPartialAndReformattedSecretsAreRedacted(t *testing.T) {
	t.Parallel()
	unquoted := served(t, sampleWith("apiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  password: {{ .Values.password }}\n"))
	withSchema := sample()
	withSchema.Files["values.schema.json"] = `{"properties": {"password": {"maximum": 10}}}`
	bounded := served(t, withSchema)

	for name, tc := range map[string]struct{ chart, password, echo, message string }{
		"YAMLAlias":   {unquoted, "*Yy88ddddQ7", "Yy88ddddQ7", "unknown anchor '" + redacted + "'"},
		"Number":      {bounded, "482913", "482,913", "got " + redacted + ", want 10"},
		"LargeNumber": {bounded, "73920518", "7.3920518", "got " + redacted + ", want 10"},
	} {
		for _, helm := range []string{"3", "4"} {
			t.Run(name+"/Helm"+helm, func(t *testing.T) {
				t.Parallel()
				c := harness.New(t)
				c.Secret("password", map[string]string{"value": tc.password})
				r := c.Release(harness.Namespaced, "web", tc.chart+"set: [{name: password, valueFrom: {secretKeyRef: {name: password}}}]\nhelmVersion: "+helm)
				r.Wait(harness.NotSynced(tc.message), harness.Event("Warning", tc.message))
				r.Stays(0, hides(c, tc.echo))
			})
		}
	}
}

func TestAnUninstallIsRedactedOnceItsSecretIsGone(t *testing.T) {
	t.Parallel()
	const hook = `{apiVersion: v1, kind: ConfigMap, metadata: {name: hook, annotations: {helm.sh/hook: pre-delete}, labels: {a: {{ quote .Values.password }} } } }`
	c := harness.New(t)
	c.Secret("password", map[string]string{"value": "Sturgeon is no label"})
	r := c.Release(harness.Namespaced, "web", served(t, sampleWith(hook))+setPassword)
	r.Wait(harness.Ready)
	c.Control.Delete(t, c.Ref("v1", "Secret", "password"))
	r.Wait(harness.NotSynced("does not exist"))

	r.Delete()
	r.Wait(harness.NotSynced("pre-delete", redacted))
	r.Stays(0, hides(c, "Sturgeon"))
	r.Edit(`skipHooks: true`)
	r.Wait(harness.Gone)
}

func TestWhatAChartLooksUpOrMakesIsRedacted(t *testing.T) {
	t.Parallel()
	const (
		lookUp = `{{ $p := (lookup "v1" "Secret" .Release.Namespace "theirs").data.token | b64dec }}`
		label  = `{apiVersion: v1, kind: ConfigMap, metadata: {name: labelled, labels: {a: "not a label: {{ $p }}"} } }`
	)
	for name, template := range map[string]string{
		"Unquoted":  lookUp + "\napiVersion: v1\nkind: Secret\nmetadata: {name: login}\nstringData:\n  password: {{ $p }}\n",
		"Failure":   lookUp + `{{ fail (upper $p) }}`,
		"APIServer": lookUp + `{{ $p = upper $p }}` + label,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: Secret, metadata: {name: theirs, namespace: "${NS}"}, stringData: {token: "*Lookedup77pw"}}`))
			r := c.Release(harness.Namespaced, "web", served(t, sampleWith(template))+"remediation: {retries: 0}")
			r.Wait(harness.NotSynced(redacted), harness.Event("Warning", redacted))
			r.Stays(0, hides(c, "Lookedup77pw", "LOOKEDUP77PW"))
		})
	}
}

func TestNotesShowNoGeneratedPassword(t *testing.T) {
	t.Parallel()
	c, chart := harness.New(t), sample()
	chart.Templates["NOTES.txt"] = `Log in as admin with {{ randAlphaNum 16 }}.`
	r := c.Release(harness.Namespaced, "web", served(t, chart)+"showNotes: true")
	r.Wait(harness.Ready, harness.Field("status.atProvider.notes", "Log in as admin with "+redacted+"."))
}

func TestARollbackIsRedactedAfterTwoRotations(t *testing.T) {
	t.Parallel()
	const named = `{apiVersion: v1, kind: ConfigMap, metadata: {name: "for-{{ .Values.password }}-{{ sha1sum .Values.password }}"} }`
	hash := fmt.Sprintf("%x", sha1.Sum([]byte("halibut-first")))
	for _, writer := range []string{"Provider", "Helm"} {
		t.Run(writer, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t)
			c.Secret("password", map[string]string{"value": "halibut-first"})
			r := c.Release(harness.Namespaced, "web", served(t, sampleWith(named))+setPassword)
			r.Wait(harness.Ready)
			for i, password := range []string{"mackerel-second", "anchovy-third"} {
				c.Secret("password", map[string]string{"value": password})
				r.Wait(harness.Ready, harness.Revision(i+2))
			}
			if writer == "Helm" {
				// Helm writes the record without its list of secrets.
				harness.Must(t, c.Target.HelmStorage(c.Namespace).Update(r.History()[0]))
			}
			c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: ConfigMap, metadata: {name: for-halibut-first-`+hash+`, namespace: "${NS}"}}`))
			r.Annotate("helm.crossplane.io/rollback-to", "1")
			r.Wait(harness.NotSynced("for-" + redacted))
			r.Stays(0, hides(c, "halibut", hash))
		})
	}
}

// The API server quotes the unknown field in a warning, which client-go would log.
const usesPassword = `
apiVersion: v1
kind: Secret
metadata: {name: credentials}
stringData: {password: {{ .Values.password }} }
---
apiVersion: v1
kind: ConfigMap
metadata: {name: users}
data:
  {{ .Values.password }}: admin
---
apiVersion: v1
kind: ConfigMap
metadata: {name: {{ .Values.password }} }
{{ .Values.password }}: unknown
`

func TestPlansAndDriftShowNoSecret(t *testing.T) {
	t.Parallel()
	const password = "swordfish-in-a-name"
	c := harness.New(t)
	c.Secret("password", map[string]string{"value": password})
	hidden := hides(c, password, base64.StdEncoding.EncodeToString([]byte(password)))

	r := c.Release(harness.Namespaced, "web", served(t, sampleWith(usesPassword))+setPassword+"approval: Manual\ndriftDetection: {mode: Warn}")
	plan := r.Wait(harness.NotReady("AwaitingApproval"), shows("status.atProvider.plan.changes", redacted), hidden)
	r.Annotate("helm.crossplane.io/approve", plan.Field("status.atProvider.plan.id"))
	r.Wait(harness.Ready, shows("status.atProvider.objects", redacted), hidden)

	c.Target.Patch(t, c.Ref("v1", "ConfigMap", "users"), `data: {`+password+`: nobody}`)
	c.Target.Patch(t, c.Ref("v1", "Secret", "credentials"), `stringData: {password: other}`)
	r.Wait(shows("status.atProvider.drift", redacted), shows("status.atProvider.drift", "credentials"), harness.Event("DriftDetected"), hidden)

	// A plan to rotate the password also speaks of the objects that hold the old one.
	c.Secret("password", map[string]string{"value": "marlin-in-a-name"})
	r.Wait(harness.NotReady("AwaitingApproval"), shows("status.atProvider.plan.changes", "credentials"))
	r.Stays(0, hidden, hides(c, "marlin-in-a-name"))
}
