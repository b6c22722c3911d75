package values

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"helm.sh/helm/v3/pkg/strvals"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

const password = "hunter2-hunter2"

func docs(texts ...string) []Document {
	out := make([]Document, len(texts))
	for i, text := range texts {
		out[i] = Document{Field: fmt.Sprintf("valuesFrom[%d]", i), Data: []byte(text)}
	}
	return out
}

func TestCompose(t *testing.T) {
	for reason, tc := range map[string]struct {
		docs []Document
		sets []Set
		want Values
	}{
		"no input is empty, not nil": {want: Values{}},
		"empty documents":            {docs: docs("", "# none\n", "---\n", "null", "{}"), want: Values{}},
		"maps merge and the rest replaces": {
			docs: docs("m: {a: 1, b: 1}\nl: [1, 2]\nz: {a: 1}\ns: x", `{"m":{"b":2},"l":[3],"z":null,"s":{"a":1}}`),
			want: Values{"m": Values{"a": 1.0, "b": 2.0}, "l": []any{3.0}, "z": nil, "s": Values{"a": 1.0}},
		},
		"a file saved on Windows": {
			docs: docs("# mine\r\n---\r\na: |\r\n  one\r\n  two\r\n"),
			want: Values{"a": "one\ntwo\n"},
		},
		"an override does not reach other aliases": {
			docs: docs("a: &x {k: 1}\nb: *x\nc: {<<: *x, j: 2}", "a: {k: 3}"),
			want: Values{"a": Values{"k": 3.0}, "b": Values{"k": 1.0}, "c": Values{"k": 1.0, "j": 2.0}},
		},
		"empty YAML documents hide nothing": {docs: docs("%YAML 1.1\n---\n# generated\n---\na: 1\n...\n"), want: Values{"a": 1.0}},
		"YAML documents merge, as in Helm 4": {
			docs: docs("m: {a: 1, b: 1}\n--- {m: {b: 2}}\n...\nc: 3", "d: 4\r---\re: |\r  ---\r"),
			want: Values{"m": Values{"a": 1.0, "b": 2.0}, "c": 3.0, "d": 4.0, "e": "---\n"},
		},
		"JSON is read as JSON": {
			docs: docs(`{"a": "\ud83d\ude00 \/ \\u0041 \" \u0000\n", "b": "` + "x\u0085y\x7f" + `"}`),
			want: Values{"a": "😀 / \\u0041 \" \x00\n", "b": "x\u0085y\x7f"},
		},
		"sets come last and in order": {
			docs: docs("a: {b: 1, c: 1}\nl: [x, w]"),
			sets: []Set{{Name: "a.b", Value: "2"}, {Name: "a.b", Value: "3"}, {Name: "l[1]", Value: "true"}},
			want: Values{"a": Values{"b": int64(3), "c": 1.0}, "l": []any{"x", true}},
		},
		"an inline value may set more keys": {sets: []Set{{Name: "a", Value: "1,b=null"}}, want: Values{"a": int64(1), "b": nil}},
		"brackets in a value are no index":  {sets: []Set{{Name: "a", Value: "x[99999]"}}, want: Values{"a": "x[99999]"}},
		"every type takes an escaped dot": {
			sets: []Set{{Name: `a\.b`, Value: "1", Type: TypeLiteral}, {Name: `c\.d`, Value: "1", Type: TypeJSON}},
			want: Values{"a.b": "1", "c.d": 1.0},
		},
		"an empty value makes its list item": {sets: []Set{{Name: "l[0].a"}}, want: Values{"l": []any{Values{"a": ""}}}},
	} {
		got, _, err := Compose(tc.docs, tc.sets, Options{})
		if diff := cmp.Diff(tc.want, got); diff != "" || err != nil {
			t.Errorf("%s: error %v (-want +got):\n%s", reason, err, diff)
		}
	}
}

func TestSetTypes(t *testing.T) {
	for _, tc := range []struct {
		kind, value string
		referenced  bool
		want        any
	}{
		{TypeAuto, "007", false, "007"},
		{TypeAuto, "1.5", false, "1.5"},
		{TypeAuto, "{a,1}", false, []any{"a", int64(1)}},
		{TypeAuto, "42", true, int64(42)},
		{TypeAuto, " x\n", true, " x\n"},
		{TypeAuto, `a\,b`, true, "a,b"},
		{TypeAuto, "{a,b}", true, []any{"a", "b"}},
		{TypeAuto, "pass,word", true, "pass,word"},
		{TypeAuto, "pass,admin=true", true, "pass,admin=true"},
		{TypeAuto, "pass,", true, "pass,"},
		{TypeAuto, `p\a,v=s`, true, `p\a,v=s`},
		{TypeAuto, "{pass", true, "{pass"},
		{TypeAuto, "{SHA}pass=", true, "{SHA}pass="},
		{TypeString, "true", false, "true"},
		{TypeString, "{1,2}", false, []any{"1", "2"}},
		{TypeString, "a,b=c", true, "a,b=c"},
		{TypeLiteral, "", false, ""},
		{TypeLiteral, "{a\\,\xff}\n", true, "{a\\,\xff}\n"},
		{TypeJSON, `{"a":[1,null]}` + "\n", true, Values{"a": []any{1.0, nil}}},
		{TypeJSON, "", false, nil},
	} {
		got, _, err := Compose(nil, []Set{{Name: "v", Value: tc.value, Type: tc.kind, Referenced: tc.referenced}}, Options{})
		if diff := cmp.Diff(Values{"v": tc.want}, got); diff != "" || err != nil {
			t.Errorf("%s %q: error %v (-want +got):\n%s", tc.kind, tc.value, err, diff)
		}
	}
}

func TestSecrets(t *testing.T) {
	in := docs("a: {b: overridden, l: [12345678901, true]}", "a: {b: public}")
	in[0].Secret = true
	_, got, err := Compose(in, []Set{
		{Name: "c", Value: `x\,y`, Referenced: true, Secret: true},
		{Name: "d", Value: `{"k":"v"}`, Type: TypeJSON, Referenced: true, Secret: true},
		{Name: "e", Value: "public", Referenced: true},
	}, Options{})
	want := []string{"overridden", "12345678901", `x\,y`, "x,y", `{"k":"v"}`, "v"}
	if diff := cmp.Diff(want, got, cmpopts.SortSlices(strings.Compare)); diff != "" || err != nil {
		t.Errorf("error %v (-want +got):\n%s", err, diff)
	}
}

func TestErrorsNameTheFieldAndHideSecrets(t *testing.T) {
	check := func(reason string, d []Document, s []Set) {
		t.Helper()
		if _, _, err := Compose(d, s, Options{}); err == nil || !strings.Contains(err.Error(), "field[1]") || strings.Contains(err.Error(), "hunter") {
			t.Errorf("%q: got %v", reason, err)
		}
	}
	for _, text := range []string{password, "- " + password, "a: *" + password, "a: &x 1\nb: *" + password, "a: !!int " + password, "a:\n\tb: " + password, "? [" + password + "]\n: 1", "a: .nan"} {
		check(text, []Document{{Field: "field[1]", Data: []byte(text), Secret: true}}, nil)
	}
	for _, s := range []Set{{Name: ""}, {Name: "a[0"}, {Name: "a[x]"}, {Name: "a[-1]"}, {Name: "a=b"}, {Name: `a\`}, {Name: "scalar.b"}, {Name: "a", Type: TypeJSON}, {Name: "a", Type: "Other"}} {
		s.Field, s.Value, s.Referenced, s.Secret = "field[1]", password+"]", true, true
		check(s.Name+s.Type, docs("scalar: 1"), []Set{s})
	}
	check("inline comma", nil, []Set{{Field: "field[1]", Name: "a", Value: "b,c"}})
}

func TestLimits(t *testing.T) {
	laughs := "a0: &a0 [x, x]\n"
	for i := 1; i < 40; i++ {
		laughs += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
	}
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	for reason, tc := range map[string]struct {
		docs []Document
		sets []Set
		max  int64
		ok   bool
	}{
		"at the size limit":           {docs: docs("a: 1", "b: 2"), max: 8, ok: true},
		"documents add up":            {docs: docs("a: 1", "b: 2"), max: 7},
		"sets count too":              {sets: []Set{{Name: "a", Value: "12345678"}}, max: 8},
		"nested aliases":              {docs: docs(laughs)},
		"one long string, many times": {docs: docs("a: &a " + strings.Repeat("x", 1<<19) + "\nb: [" + strings.Repeat("*a,", 1<<16) + "]")},
		"an anchor inside itself":     {docs: docs("a: &a [*a]")},
		"at the depth limit":          {docs: docs(nested(manifest.MaxDepth)), ok: true},
		"past the depth limit":        {docs: docs(nested(manifest.MaxDepth + 1))},
		"deep JSON":                   {sets: []Set{{Name: "a", Value: nested(manifest.MaxDepth + 1), Type: TypeJSON}}},
		"a deep name":                 {sets: []Set{{Name: "a" + strings.Repeat("[0]", 1<<18), Value: "1"}}},
		"at the index limit":          {sets: []Set{{Name: "a[1000]", Value: "1"}}, ok: true},
		"past the index limit":        {sets: []Set{{Name: "a[1001]", Type: TypeLiteral}}},
		"an escaped index":            {sets: []Set{{Name: `a[+6\0000]`, Value: "1"}}},
		"an index in a second key":    {sets: []Set{{Name: "a", Value: "{x},b[60000]=1"}}},
		"indexes add up":              {sets: []Set{{Name: "a", Value: "1" + strings.Repeat(",b[1000]=1", 1002)}}},
	} {
		_, _, err := Compose(tc.docs, tc.sets, Options{MaxBytes: tc.max})
		if tc.ok != (err == nil) || err != nil && !strings.Contains(err.Error(), "limit") {
			t.Errorf("%s: want accepted: %t, got %.300v", reason, tc.ok, err)
		}
	}
}

func TestCopy(t *testing.T) {
	build := func() Values { return Values{"l": []any{Values{"a": int64(1)}}, "empty": []any{}, "z": nil} }
	original := build()
	copied := Copy(original)
	if diff := cmp.Diff(original, copied); diff != "" {
		t.Fatalf("(-original +copy):\n%s", diff)
	}
	copied["l"].([]any)[0].(Values)["a"] = 2
	if diff := cmp.Diff(build(), original); diff != "" {
		t.Errorf("changing the copy changed the original:\n%s", diff)
	}
}

// A referenced value sets one key, to what Helm makes of it or else to itself.
func FuzzReferencedSet(f *testing.F) {
	for _, seed := range []string{"", "1", "a,b", `a\,b`, "a,b=c", "{a,b}", "{a},", "{a}b=c", `{a\}`, `a\`, "a,b[60000]=1", "\xff,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		got, _, err := Compose(nil, []Set{{Name: "v", Value: value, Referenced: true}}, Options{})
		if err != nil || len(got) != 1 {
			t.Fatalf("got %v, %v", got, err)
		}
		if whole, ok := got["v"].(string); ok && whole == value {
			return
		}
		if want, err := strvals.Parse("v=" + value); err != nil || !cmp.Equal(want, got) {
			t.Errorf("got %v, but Helm gives %v, %v", got, want, err)
		}
	})
}

// Whatever Compose accepts, Helm can store without changing its meaning.
func FuzzCompose(f *testing.F) {
	f.Add("a: {b: [1, 2.5, ~]}", "a.b[3].c", "9007199254740993")
	f.Add("a: &x {k: !!binary /w==}\nb: {<<: *x}", `b.k\.l`, "{x,null},c=")
	f.Add("1: -0.0\non: 2001-01-01", "a[0][1]", "\xff")
	f.Fuzz(func(t *testing.T, doc, name, value string) {
		for _, kind := range []string{TypeAuto, TypeString, TypeLiteral, TypeJSON} {
			v, _, err := Compose(docs(doc), []Set{{Name: name, Value: value, Type: kind}}, Options{})
			if err == nil && Hash(v) != Hash(roundTrip(t, v)) {
				t.Errorf("%s: %v changes in storage", kind, v)
			}
		}
	})
}
