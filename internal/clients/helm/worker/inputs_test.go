package worker

import (
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/chart/index"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
)

func TestInputsThatCostTooMuchAreNeverParsedHere(t *testing.T) {
	t.Parallel()
	p := NewPool(Limits{Workers: 1, Memory: 80 << 20, Time: time.Minute})
	document := func(text string) []values.Document { return []values.Document{{Data: []byte(text)}} }
	maps := "[" + strings.Repeat("{},", 340_000) + "{}]"
	for name, tc := range map[string]struct {
		in   Inputs
		fits bool
	}{
		"values with a large dashboard": {Inputs{Values: document("a: |\n  " + maps)}, true},
		"values of many maps":           {Inputs{Values: document("a: " + maps)}, false},
		"a set of many maps":            {Inputs{Sets: []values.Set{{Name: "a", Value: maps, Type: values.TypeJSON}}}, false},
		"patches of many maps":          {Inputs{Patches: document("patches: " + maps)}, false},
	} {
		parsed := false
		err := p.Afford(t.Context(), tc.in, func() { parsed = true })
		if parsed != tc.fits || errors.As(err, &LimitError{}) == tc.fits {
			t.Errorf("%s: parsed: %t, with %v; want it to fit: %t", name, parsed, err, tc.fits)
		}
	}
}

func TestAnIndexIsParsedUnderTheLimits(t *testing.T) {
	t.Parallel()
	p := NewPool(Limits{Workers: 1, Memory: 80 << 20, Time: time.Minute})
	read := func(text string) *index.Index {
		x, err := index.Read(strings.NewReader(text), 32<<20)
		if err != nil {
			t.Fatal(err)
		}
		return x
	}
	aliased := read("entries:\n  a:\n  - &first\n    version: 1.0.0\n  b:\n  - *first\n")
	if _, err := p.ParseIndex(t.Context(), aliased.Chart("b")); !errors.Is(err, index.ErrNotSplit) {
		t.Errorf("got %v, want to be told to parse the whole", err)
	}
	if charts, err := p.ParseIndex(t.Context(), aliased.Whole()); err != nil || charts["b"][0].Version != "1.0.0" {
		t.Errorf("got %v and %v", charts, err)
	}
	large := read("{entries: {a: [" + strings.Repeat("{},", 5<<20) + "]}}")
	if _, err := p.ParseIndex(t.Context(), large.Whole()); !errors.As(err, &LimitError{}) {
		t.Errorf("got %v, want a limit", err)
	}
}
