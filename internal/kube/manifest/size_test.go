package manifest

import (
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
)

func randomValue(r *rand.Rand, depth int) any {
	switch kind := r.IntN(5); {
	case depth > 0 && kind < 2:
		fields := map[string]any{}
		for range r.IntN(3) {
			fields[string(rune('a'+r.IntN(2)))] = randomValue(r, depth-1)
		}
		return fields
	case depth > 0 && kind == 2:
		items := []any{}
		for range r.IntN(3) {
			items = append(items, randomValue(r, depth-1))
		}
		return items
	default:
		return []any{nil, "1", int64(1), 1.0}[r.IntN(4)]
	}
}

func TestSharingChangesNoObject(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		o, earlier := &Object{Object: map[string]any{"a": randomValue(r, 3)}}, &Object{Object: map[string]any{"a": randomValue(r, 3)}}
		want, wantEarlier := o.DeepCopy(), earlier.DeepCopy()
		if size := Share(o, earlier); size > SizeOf(want.Object) || !reflect.DeepEqual(o, want) || !reflect.DeepEqual(earlier, wantEarlier) {
			t.Fatalf("sharing %v with %v gave %v and %v, and the size %d", want, wantEarlier, o, earlier, size)
		}
	}
}

func TestAVersionCostsOnlyWhatDiffers(t *testing.T) {
	version := func(label string) *Object {
		return &Object{Object: map[string]any{"label": label, "data": []any{strings.Repeat("x", 1<<20)}}}
	}
	if size := Share(version("new"), version("old")); size > 1<<10 {
		t.Errorf("a new label costs %d bytes", size)
	}
}
