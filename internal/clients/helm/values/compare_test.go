package values

import (
	"encoding/json"
	"math"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// roundTrip stores v as Helm does.
func roundTrip(t *testing.T, v Values) Values {
	t.Helper()
	var release struct {
		Config Values `json:"config,omitempty"`
	}
	release.Config = v
	data, err := json.Marshal(release)
	if err != nil {
		t.Fatal(err)
	}
	release.Config = nil
	if err := json.Unmarshal(data, &release); err != nil {
		t.Fatal(err)
	}
	return release.Config
}

// A change to these hashes would upgrade every release.
func TestHashIsFrozen(t *testing.T) {
	for want, v := range map[string]Values{
		"9ede968e005a23ff5274bc49ce2c8dcc24a90a8226252ab7ae8ebb4e20174d36": nil,
		"bfcdfb6537955bb44580651baaf5bea5929e3cf4a21bd29e12341e5080e14063": {"a": []any{nil, true, false, int64(1), 1.5, "é"}, "b": Values{}},
	} {
		if got := Hash(v); got != want {
			t.Errorf("Hash(%v) = %s, want %s", v, got, want)
		}
	}
}

func TestHashSurvivesStorage(t *testing.T) {
	for _, v := range []Values{
		{},
		{"a": int64(math.MaxInt64), "b": int64(1<<53 + 1), "c": 1e21, "d": math.Copysign(0, -1)},
		{"a": "<\xff\xfe>\u2028"},
		{"a": Values(nil), "b": []any(nil), "c": []any{}},
		{"a": 1, "b": []string{"x"}, "c": json.Number("1.0")},
	} {
		if stored := roundTrip(t, v); Hash(v) != Hash(stored) || len(Diff(v, stored)) > 0 {
			t.Errorf("%v differs from its stored form %v", v, stored)
		}
	}
}

func TestDiff(t *testing.T) {
	for reason, tc := range map[string]struct {
		before, after Values
		want          []string
	}{
		"numbers compare by value": {Values{"a": int64(1)}, Values{"a": 1.0}, nil},
		"a string is no number":    {Values{"a": "1"}, Values{"a": 1.0}, []string{"a"}},
		"null removes a default":   {nil, Values{"a": nil}, []string{"a"}},
		"an empty map is a value":  {Values{"a": Values{}}, nil, []string{"a"}},
		"a list is one value":      {Values{"l": []any{"ab", "c"}}, Values{"l": []any{"a", "bc"}}, []string{"l"}},
		"a map replaces a scalar":  {Values{"a": true}, Values{"a": Values{"b": true}}, []string{"a"}},
		"paths reach the leaves, sorted": {
			Values{"image": Values{"tag": "1", "name": "x"}, "old": Values{"a": true}},
			Values{"image": Values{"tag": "2", "name": "x"}, "labels": Values{"example.org/a": "b"}},
			[]string{"image.tag", `labels.example\.org/a`, "old.a"},
		},
	} {
		if diff := cmp.Diff(tc.want, Diff(tc.before, tc.after)); diff != "" {
			t.Errorf("%s (-want +got):\n%s", reason, diff)
		}
		if same := Hash(tc.before) == Hash(tc.after); same != (tc.want == nil) {
			t.Errorf("%s: Hash disagrees with Diff", reason)
		}
	}
}
