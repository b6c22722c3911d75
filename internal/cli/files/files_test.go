package files

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"golang.org/x/text/encoding/unicode"

	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

const sample = `apiVersion: helm.m.crossplane.io/v1beta1
kind: Release
metadata:
  name: web
spec:
  forProvider:
    chart:
      url: https://charts.example/web-1.0.0.tgz
    wait: yes
    values:
      script: |
        one
        two
    valuesFrom:
      - secretKeyRef:
          name: login
---
apiVersion: v1
kind: Secret
metadata:
  name: login
data:
  values.yaml: YTogMQ==
`

func TestFilesAsPeopleSaveThemMeanTheSame(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(sample)
	if err != nil {
		t.Fatal(err)
	}
	indented := "- " + strings.ReplaceAll(strings.ReplaceAll(sample, "\n", "\n  "), "  ---\n  ", "- ")
	for name, text := range map[string]string{
		"Clean": sample, "CRLF": strings.ReplaceAll(sample, "\n", "\r\n"), "BOM": "\uFEFF" + sample, "UTF16": utf16,
		"Separators": "# About\n---\n---\n" + sample + "---\n# Nothing\n",
		"OtherKinds": "apiVersion: render.crossplane.io/v1beta1\nkind: Result\nmessage: fine\n---\n" + sample,
		"List":       "apiVersion: v1\nkind: List\nitems:\n" + indented,
		"Nulls":      strings.Replace(sample, "spec:\n", "status: {atProvider: {revision: 3}}\nspec:\n  providerConfigRef:\n", 1),
	} {
		t.Run(name, func(t *testing.T) {
			s, err := Parse("web.yaml", strings.NewReader(text), "shop")
			if err != nil || len(s.Wanted) != 1 {
				t.Fatalf("want one Release, got %v and %v", s.Wanted, err)
			}
			r := s.Wanted[0]
			c := inputs.Read(t.Context(), s, r, inputs.Options{}, nil)
			got := []any{c.Err, c.Values, r.Params.Wait, *r.Params.MaxHistory, r.Target().Namespace, r.Target().ProviderConfig, r.Status.AtProvider.Revision}
			if diff := cmp.Diff([]any{nil, map[string]any{"a": 1.0, "script": "one\ntwo\n"}, true, 20, "shop", "default", 0}, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestABadFileGivesItsNameLineAndField(t *testing.T) {
	for name, tc := range map[string]struct{ from, to, want string }{
		"UnknownField": {"wait:", "wiat:", "web.yaml:9: spec.forProvider.wiat: "},
		"Indentation":  {"    wait", "  wait", "web.yaml: invalid YAML (line 10"},
		"Type":         {"wait: yes", "waitTimeout: 300", "web.yaml:9: spec.forProvider.waitTimeout: "},
		"Enum":         {"wait: yes", "approval: manual", "web.yaml:9: spec.forProvider.approval: "},
		"InAList":      {"name: login\n---", "key: a\n---", "web.yaml:15: spec.forProvider.valuesFrom[0].secretKeyRef.name: Required"},
		"Label":        {"  name: web", "  name: web\n  labels: {wave: 1}", "web.yaml:5: metadata.labels"},
		"Version":      {"io/v1beta1", "io/v1", "web.yaml:1: apiVersion: "},
		"Kind":         {"kind: Release", "kind: release", "web.yaml:2: kind: "},
		"NoName":       {"  name: web", "  namespace: a", "web.yaml:3: metadata.name: "},
		"Base64":       {"YTogMQ==", "hunter2!", "web.yaml:23: data.values.yaml: "},
		"Twice":        {"---\n", "---\n" + sample + "---\n", "web.yaml:21: metadata.name: the same Release is also at web.yaml:1"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := Parse("web.yaml", strings.NewReader(strings.Replace(sample, tc.from, tc.to, 1)), "shop")
			if err == nil || !strings.HasPrefix(err.Error(), tc.want) || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("want an error that starts with %q, got %v", tc.want, err)
			}
		})
	}
}

func TestAFolderIsReadAsKubectlDoes(t *testing.T) {
	dir := t.TempDir()
	for path, name := range map[string]string{"a.yaml": "a", "b.yml": "b", "notes.txt": "c", "deeper/d.yaml": "d"} {
		path = filepath.Join(dir, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.Replace(sample, "web", name, 1)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for recursive, want := range map[bool]string{false: "ab", true: "abd"} {
		s, err := Read(Options{Paths: []string{dir}, Recursive: recursive})
		if err != nil {
			t.Fatal(err)
		}
		got := ""
		for _, r := range s.Wanted {
			got += r.GetName()
		}
		if got != want {
			t.Errorf("recursive %t: want the Releases %s, got %s", recursive, want, got)
		}
	}
}
