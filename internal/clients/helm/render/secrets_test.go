package render

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/internal/clients/helm/patch"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/charthost"
)

func TestSecretsOfEveryFormAreFound(t *testing.T) {
	for name, tc := range map[string]struct {
		reason, secret, patch, text, want string
		unverified                        bool
	}{
		"Default": {
			reason: "What the chart holds in clear is no secret.",
			secret: "postgres", text: `print .Values.secret "@postgresql"`, want: "postgres@postgresql",
		},
		"Choice": {
			reason: "A value that the chart names may choose what it renders.",
			secret: "strict", text: `ternary "checked" "unchecked" (eq .Values.secret "strict")`, want: "checked",
		},
		"Number": {
			reason: "Helm prints a large number as a float.",
			secret: "73920518", text: `print "pin " .Values.secret " of " (add .Values.secret 0 | toString | trunc 5)`, want: "pin [redacted]+07 of [redacted]",
		},
		"Punctuation": {
			reason: "A password needs no letter.",
			secret: `"!@#$%^&*"`, text: `print "sum " (sha1sum .Values.secret)`, want: "sum [redacted]",
		},
		"Base64": {
			reason: "The chart may decode the value.",
			secret: "WGsyOWZqcTc3YWE=", text: `print "is " (b64dec .Values.secret | upper)`, want: "is [redacted]",
		},
		"Document": {
			reason: "The chart may need the keys of a document.",
			secret: `'{"login": {"token": "Xk29fjq77"}}'`, text: `print "is " (required "no token" (fromJson .Values.secret).login.token | upper)`, want: "is [redacted]",
		},
		"Template": {
			reason: "The value may be a template that holds the secret.",
			secret: `'{{ .Release.Name }} {{ upper "Xk29fjq77" }}'`, text: `tpl .Values.secret .`, want: "web [redacted]",
		},
		"Certificate": {
			reason: "Two generated certificates share some lines.",
			text:   `(genCA "ca" 1).Cert | b64enc`, want: "[random]",
		},
		"Patch": {
			reason: "A patch is applied after the templates.",
			patch:  `{apiVersion: v1, kind: ConfigMap, metadata: {name: web}, data: {text: "!Xk29fjq77"}}`, text: `"plain"`, want: "[redacted]",
		},
		"OnlyOneValue": {
			reason: "If the chart accepts no other value, text of unknown origin is secret.",
			secret: "Xk29fjq77", unverified: true, want: "web-cache:[redacted]",
			text: `print .Release.Name "-cache:" (ternary (sha1sum .Values.secret) "" (eq (adler32sum .Values.secret) "248185566") | required "wrong")`,
		},
	} {
		t.Run(name, func(t *testing.T) {
			chart := charthost.Chart{Name: "app", Version: "1.0.0", Templates: map[string]string{
				"a.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: web}\ndata:\n  text: {{ " + tc.text + " | quote }}",
				// The twin renders this one as the chart does.
				"b.yaml": "apiVersion: v1\nkind: Service\nmetadata: {name: {{ .Release.Name | upper | b32enc }}}",
			}}
			r := Request{Version: Helm3, Archive: chart.Archive(), Release: manifest.Release{Namespace: "shop", Name: "web"}}
			var err error
			r.Values, r.Secrets, err = values.Compose([]values.Document{{Data: []byte("secret: " + tc.secret), Secret: true}}, nil, values.Options{})
			if tc.patch != "" {
				r.Patches, r.Secrets, _, err = patch.Parse([]values.Document{{Data: []byte("patches: [{patch: '" + tc.patch + "'}]"), Secret: true}})
			}
			if err != nil {
				t.Fatal(err)
			}
			result, err := Render(r, Outside{})
			if err != nil {
				t.Fatal(err)
			}
			text := values.Scalars(result.Objects[0].Object["data"])[0]
			if diff := cmp.Diff(tc.want, result.Secrets.ForObjects().String(text)); diff != "" {
				t.Errorf("%s (-want +got):\n%s", tc.reason, diff)
			}
			if name := result.Objects[1].GetName(); !tc.unverified && result.Secrets.ForObjects().String(name) != name {
				t.Errorf("the name %s depends on no secret, and is hidden", name)
			}
			if result.Secrets.Unverified != tc.unverified {
				t.Errorf("got unverified %t, want %t", result.Secrets.Unverified, tc.unverified)
			}
		})
	}
}
