package plan

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

func object(t *testing.T, fields string) *manifest.Object {
	t.Helper()
	objs, err := manifest.Parse("---\n{apiVersion: v1, kind: Secret, " + fields + "}")
	if err != nil {
		t.Fatal(err)
	}
	return objs[0]
}

func TestInclude(t *testing.T) {
	for name, tc := range map[string]struct {
		reason, before, after string
		want                  []string
	}{
		"Null":   {reason: "Null says no more than absence does.", before: `a: 1`, after: `a: 1, data: null`},
		"Server": {reason: "What the server keeps is no change.", before: `metadata: {name: a, uid: x, generation: 1}, status: {a: 1}`, after: `metadata: {name: a, generation: 2}`},
		"Folded": {reason: "The server stores stringData as data.", before: `data: {a: eA==}`, after: `stringData: {a: x}`},
		"Fields": {
			reason: "Added, changed and removed fields are named by escaped pointers.",
			before: `data: {a/b: old, gone: x, same: x}`, after: `data: {a/b: new, same: x, z~: x}`, want: []string{"/data/a~1b", "/data/gone", "/data/z~0"},
		},
		"Lists": {
			reason: "An edited item is named, and an insertion is one change.",
			before: `a: [{v: 1}, {v: 2}], b: [1, 2]`, after: `a: [{v: 1}, {v: 3}], b: [0, 1, 2]`, want: []string{"/a/1/v", "/b"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var p Plan
			p.Include(Object{Action: Change, Before: object(t, tc.before), After: object(t, tc.after)})
			var got []string
			for _, o := range p.Objects {
				got = append(got, o.Paths()...)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" || len(p.Objects) != min(len(tc.want), 1) {
				t.Errorf("%s\n-want +got:\n%s", tc.reason, diff)
			}
		})
	}
}

func TestTheMostHarmfulComeFirstAndAllIsCounted(t *testing.T) {
	a, b := object(t, `metadata: {name: a}`), object(t, `metadata: {name: b}`)
	p := Plan{Hooks: make([]Hook, 2), Objects: []Object{
		{Action: Add, After: b}, {Action: Add, After: a}, {Action: Change, After: a, Reset: []string{"/x"}},
		{Action: Recreate, After: a}, {Action: Remove, Before: a}, {Action: Add, After: b, Refusal: "no"},
	}}
	p.Sort()
	got := []string{p.Summary()}
	for _, o := range p.Objects {
		got = append(got, string(o.Action)+" "+o.Ref().Name+o.Refusal)
	}
	want := []string{
		"3 to add, 1 to change, 1 to remove, 1 to recreate, 1 of them refused, 1 live edit to reset, 2 hooks to run",
		"Add bno", "Remove a", "Recreate a", "Change a", "Add a", "Add b",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
