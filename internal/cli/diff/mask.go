package diff

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/go-openapi/jsonpointer"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// changedMark follows a masked line that would otherwise look unchanged.
const changedMark = " (changed)"

// A masker hides secret text in objects.
type masker struct {
	// text hides all of it, and random only what the chart generates.
	text, random func(string) string
}

func newMasker(secrets redact.Found) masker {
	return masker{text: secrets.ForObjects().String, random: secrets.ForRandom().String}
}

// objects returns masked copies, and the paths whose random values change. Either object may be nil.
func (m masker) objects(before, after *manifest.Object) (_, _ *manifest.Object, random []string) {
	w := &maskWalk{masker: m, secret: manifest.Is(cmp.Or(after, before), manifest.Secret)}
	content := func(o *manifest.Object) any {
		if o == nil {
			return nil
		}
		return o.Object
	}
	object := func(v any) *manifest.Object {
		if fields, ok := v.(map[string]any); ok {
			return &manifest.Object{Object: fields}
		}
		return nil
	}
	b, a := w.values("", content(before), content(after))
	return object(b), object(a), w.changedRandom
}

// A maskWalk goes through two versions of an object side by side, so that a field which is
// masked in one is masked in the other too.
type maskWalk struct {
	masker
	secret        bool
	changedRandom []string
}

func (w *maskWalk) values(path string, before, after any) (b, a any) {
	if before != nil && after != nil && reflect.TypeOf(before) != reflect.TypeOf(after) && (!isScalar(before) || !isScalar(after)) {
		b, _ = w.values(path, before, nil)
		_, a = w.values(path, nil, after)
		return b, a
	}
	switch cmp.Or(reflect.TypeOf(after), reflect.TypeOf(before)) {
	case reflect.TypeFor[map[string]any]():
		return w.fields(path, before, after)
	case reflect.TypeFor[[]any]():
		return w.items(path, before, after)
	default:
		return w.scalars(path, before, after)
	}
}

func isScalar(v any) bool {
	switch v.(type) {
	case map[string]any, []any:
		return false
	}
	return true
}

func (w *maskWalk) fields(path string, before, after any) (b, a any) {
	from, hadMap := before.(map[string]any)
	to, hasMap := after.(map[string]any)
	maskedFrom, maskedTo := map[string]any{}, map[string]any{}
	names := slices.AppendSeq(slices.Collect(maps.Keys(from)), maps.Keys(to))
	slices.Sort(names)
	seen := map[string]int{}
	for _, name := range slices.Compact(names) {
		shown := w.text(name)
		// Two keys may look the same once they are masked.
		if seen[shown]++; seen[shown] > 1 {
			shown += fmt.Sprintf(" (%d)", seen[shown])
		}
		b, a := w.values(path+"/"+jsonpointer.Escape(name), from[name], to[name])
		if b != nil {
			maskedFrom[shown] = b
		}
		if a != nil {
			maskedTo[shown] = a
		}
	}
	if hadMap {
		b = maskedFrom
	}
	if hasMap {
		a = maskedTo
	}
	return b, a
}

// items pairs the items of two lists by their keys.
func (w *maskWalk) items(path string, before, after any) (b, a any) {
	from, hadList := before.([]any)
	to, hasList := after.([]any)
	unpaired, keys := map[string][]int{}, w.itemKeys(to, from)
	for i, key := range w.itemKeys(from, to) {
		unpaired[key] = append(unpaired[key], i)
	}
	maskedFrom, maskedTo := make([]any, len(from)), make([]any, len(to))
	for i, item := range to {
		at, k := path+"/"+strconv.Itoa(i), keys[i]
		if places := unpaired[k]; len(places) > 0 {
			maskedFrom[places[0]], maskedTo[i] = w.values(at, from[places[0]], item)
			unpaired[k] = places[1:]
		} else {
			_, maskedTo[i] = w.values(at, nil, item)
		}
	}
	for _, places := range unpaired {
		for _, i := range places {
			maskedFrom[i], _ = w.values(path+"/"+strconv.Itoa(i), from[i], nil)
		}
	}
	if hadList {
		b = maskedFrom
	}
	if hasList {
		a = maskedTo
	}
	return b, a
}

// itemKeys returns what each item of a list is paired by: its name, its masked text if the other
// list has that too, or else its place.
func (w *maskWalk) itemKeys(items, others []any) []string {
	texts := map[string]bool{}
	for _, other := range others {
		if text, ok := other.(string); ok {
			texts[w.text(text)] = true
		}
	}
	keys := make([]string, len(items))
	for i, item := range items {
		fields, _ := item.(map[string]any)
		name, hasName := fields["name"].(string)
		text, isText := item.(string)
		switch {
		case hasName:
			keys[i] = "name " + name
		case isText && texts[w.text(text)]:
			keys[i] = "text " + w.text(text)
		default:
			keys[i] = strconv.Itoa(i)
		}
	}
	return keys
}

func (w *maskWalk) scalars(path string, before, after any) (b, a any) {
	from, to := textOf(before), textOf(after)
	var maskedFrom, maskedTo string
	if w.secret && (strings.HasPrefix(path, "/data") || strings.HasPrefix(path, "/stringData")) {
		maskedFrom, maskedTo = w.data(from, to, before != nil && after != nil)
	} else {
		maskedFrom, maskedTo = w.lines(from, to)
	}
	if before != nil && from != to && strings.Contains(maskedTo, redact.RandomMask) {
		w.changedRandom = append(w.changedRandom, path)
	}
	// A number that is not masked stays a number.
	if b = before; before != nil && maskedFrom != from {
		b = maskedFrom
	}
	if a = after; after != nil && maskedTo != to {
		a = maskedTo
	}
	return b, a
}

func textOf(scalar any) string {
	switch scalar := scalar.(type) {
	case nil:
		return ""
	case float64:
		return strconv.FormatFloat(scalar, 'f', -1, 64)
	default:
		return fmt.Sprint(scalar)
	}
}

// data masks the data of a Secret, which is never shown.
func (w *maskWalk) data(before, after string, inBoth bool) (b, a string) {
	mask := redact.Mask
	from, to := w.withoutRandom(before), w.withoutRandom(after)
	if strings.Contains(cmp.Or(to, from), redact.RandomMask) && before != after {
		mask = redact.RandomMask
	}
	if inBoth && from != to {
		return mask, mask + changedMark
	}
	return mask, mask
}

// withoutRandom decodes the data of a Secret if it is text, and masks what is generated in it.
func (w *maskWalk) withoutRandom(data string) string {
	if plain, err := base64.StdEncoding.DecodeString(data); err == nil && utf8.Valid(plain) {
		data = string(plain)
	}
	return joinLines(mapLines(data, w.random))
}
