package manifest

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParse(t *testing.T) {
	const (
		a = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}"
		b = "apiVersion: apps/v1\nkind: Deployment\nmetadata:\n  name: b\n  namespace: ns\n"
	)
	both := []string{"ConfigMap//a", "Deployment.apps/ns/b"}
	cases := map[string]struct {
		manifest string
		want     []string
		refused  bool
	}{
		"an empty manifest has no objects":        {},
		"empty documents are skipped":             {manifest: "---\n# Source: x\n---\nnull\n---\n" + a + "\n---\n\n---\n" + b + "---\n", want: both},
		"line ends do not matter":                 {manifest: strings.ReplaceAll("---\n"+a+"\n---\n"+b, "\n", "\r\n"), want: both},
		"nor does a byte-order mark":              {manifest: "\ufeff" + b, want: both[1:]},
		"a file of CRDs may be JSON":              {manifest: `{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "a"}}`, want: both[:1]},
		"a separator within text is text":         {manifest: b + "data:\n  x: |\n    ---\n    y\n", want: both[1:]},
		"a list is flattened":                     {manifest: "apiVersion: v1\nkind: List\nitems: [" + a + "]\n---\n" + b, want: both},
		"a typed list gives its items their type": {manifest: "apiVersion: v1\nkind: ConfigMapList\nitems: [{metadata: {name: a}}]\n", want: both[:1]},
		"a list whose loop gave nothing":          {manifest: "apiVersion: v1\nkind: ConfigMapList\nitems:\n"},
		"a kind may merely be named like one":     {manifest: "apiVersion: x.example/v1\nkind: AllowList\nmetadata: {name: c}\n", want: []string{"AllowList.x.example//c"}},
		"or merely have items":                    {manifest: b + "items: [1]\n", want: both[1:]},
		"broken YAML is refused":                  {manifest: b + "---\nx: [", refused: true},
		"a document that is no object":            {manifest: "- hunter2\n", refused: true},
		"an object without a kind":                {manifest: "apiVersion: v1\ndata: {x: hunter2}\n", refused: true},
		"a list of what are not objects either":   {manifest: "apiVersion: v1\nkind: List\nitems: [hunter2]\n", refused: true},
	}
	for reason, tc := range cases {
		objs, err := Parse(tc.manifest)
		if (err != nil) != tc.refused || err != nil && strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got the error %v; want one, which quotes no value: %t", reason, err, tc.refused)
		}
		var got []string
		for _, o := range objs {
			got = append(got, string(IDOf(o)))
		}
		if diff := cmp.Diff(tc.want, got); diff != "" {
			t.Errorf("%s: -want +got\n%s", reason, diff)
		}
	}
}

func TestParseKeepsLargeIntegers(t *testing.T) {
	objs, err := Parse("apiVersion: x.example/v1\nkind: Widget\nsize: 9007199254740993\n")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(any(int64(9007199254740993)), objs[0].Object["size"]); diff != "" {
		t.Errorf("-want +got\n%s", diff)
	}
}
