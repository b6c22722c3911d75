package apply

import (
	"cmp"
	"maps"
	"reflect"
	"slices"
	"strconv"

	"github.com/go-openapi/jsonpointer"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// An edit is a place where the live object does not say what the chart does. It
// may be no more than the server's default, or its spelling of the same value.
type edit struct {
	// path points into the live object, and chartPath into the chart's.
	path, chartPath string
	want, live      any
	// reported is the path that people are told: path or, for an item that is missing, that of its list.
	reported string
	// unit is the path of what a field manager owns in one piece: path, or a parent.
	unit string
	// chartChanged is true if the difference is the chart's doing: the baseline has
	// another value there, or the live one is from a revision that failed.
	chartChanged bool
	// filledIn is true if the chart has a placeholder there, and the live value is not the chart's own.
	filledIn bool
	// byServer is true if the server may have made the difference out of what the chart says.
	byServer bool
	// omitted is true if the chart does not set the field at all; see position.
	omitted bool
}

// A comparison holds a live object against the chart's.
type comparison struct {
	want  *manifest.Object
	shape shape
	// earlier are the versions that may have been applied. The first is the baseline.
	earlier []*manifest.Object
	// ignored are paths at which edits are told apart even within a larger one.
	ignored []string
	// controlled is the path from leftToController, if any.
	controlled string
}

// edits returns those of live, in a fixed order.
func (c comparison) edits(live *manifest.Object) []edit {
	var edits []edit
	c.keep(live, func(e edit) bool {
		edits = append(edits, e)
		return false
	})
	return edits
}

// keep returns the chart's object with the live value wherever keep returns true.
func (c comparison) keep(live *manifest.Object, keep func(edit) bool) *manifest.Object {
	versions := make([]any, len(c.earlier))
	for i, o := range c.earlier {
		versions[i] = manifest.FoldSecret(o).Object
	}
	folded := manifest.FoldSecret(c.want)
	fields := editWalk{comparison: c, keep: keep}.fields(position{shape: c.shape}, versions, folded.Object, live.Object)
	if folded != c.want {
		c.unfoldSecret(fields, folded.Object)
	}
	return &manifest.Object{Object: fields}
}

// unfoldSecret moves a Secret's keys back to stringData, where they came from, and
// leaves out those whose live value is kept. Server-side apply would otherwise own
// them in data, and remove them when the chart stops rendering them.
func (c comparison) unfoldSecret(fields, folded map[string]any) {
	data, _ := fields["data"].(map[string]any)
	wanted, _ := folded["data"].(map[string]any)
	plain, _ := c.want.Object["stringData"].(map[string]any)
	data, plain = maps.Clone(data), maps.Clone(plain)
	earlierData := fieldIn(contents(c.earlier), "data")
	for key := range plain {
		kept := data[key] != wanted[key]
		if kept {
			delete(plain, key)
		}
		// A key that an earlier version had in data would be removed if it were left out.
		if !kept || !anySet(fieldIn(earlierData, key)) {
			delete(data, key)
		}
	}
	fields["stringData"] = plain
	if delete(fields, "data"); len(data) > 0 {
		fields["data"] = data
	}
}

// An editWalk compares an object field by field, and asks keep about each edit.
type editWalk struct {
	comparison
	keep func(edit) bool
}

// touchesIgnored reports whether a place is ignored, in whole or in part.
func (w editWalk) touchesIgnored(at position) bool {
	return slices.ContainsFunc(w.ignored, func(p string) bool { return manifest.Within(p, at.path) || manifest.Within(at.path, p) })
}

// A position is where in an object a walk is.
type position struct {
	shape
	path, chartPath string
	// replaced is true within something that is written or removed whole, where a field
	// that the chart does not set is lost too.
	replaced bool
	// unit is the path of the outermost such thing, if any.
	unit string
	// omitted is true at such a field.
	omitted bool
	// missingFrom is the path of the list that lacks the item, if one does.
	missingFrom string
	// inSelector is true within a selector, which has no defaults.
	inSelector bool
}

func (p position) field(name string) position {
	step := "/" + jsonpointer.Escape(name)
	p.inSelector = p.inSelector || slices.Contains(p.strategies, wholeSelector)
	p.shape, p.omitted = p.shape.field(name), false
	p.path += step
	p.chartPath += step
	return p
}

func (p position) item(chartIndex, liveIndex int) position {
	if !p.sharedList() {
		p.replaced, p.unit = true, cmp.Or(p.unit, p.path)
	}
	p.shape, p.omitted = p.shape.item(), false
	p.path += "/" + strconv.Itoa(liveIndex)
	p.chartPath += "/" + strconv.Itoa(chartIndex)
	return p
}

// byServer reports whether a server may store live, given want: it adds defaults, leaves out zeros and
// unknown fields, fills in blanks, and has its own spelling of quantities.
func (p position) byServer(want, live any) bool {
	switch {
	case p.omitted:
		return !p.inSelector
	case p.unknown:
		return true
	case live == nil:
		return p.omitsZero && isZero(want)
	case want == "" || want == int64(0):
		// False is no blank: a field whose default is true is a pointer.
		return p.omitsZero
	default:
		return !isCollection(want) && p.t != reflect.TypeFor[string]() && storedAs(want, live)
	}
}

// value returns what to apply in place of want, and false if that is nothing.
func (w editWalk) value(at position, earlier []any, want, live any) (any, bool) {
	fields, isMap := live.(map[string]any)
	items, isList := live.([]any)
	switch want := want.(type) {
	case map[string]any:
		if isMap || live == nil && len(want) > 0 {
			kept := w.fields(at, earlier, want, fields)
			return kept, isMap || len(kept) > 0
		}
	case []any:
		if at.sharedList() && !at.replaced && (isList || live == nil) {
			return w.sharedItems(at, earlier, want, items), true
		}
		if isList {
			return w.atomicItems(at, earlier, want, items), true
		}
	case nil:
		if isMap && w.touchesIgnored(at) && !w.filledIn(at, earlier, want, live) {
			at.replaced = true
			if kept := w.fields(at, earlier, nil, fields); len(kept) > 0 {
				return kept, true
			}
			return nil, true
		}
	}
	return w.whole(at, earlier, want, live)
}

func hasOtherLength(n int) func(any) bool {
	return func(version any) bool {
		items, _ := version.([]any)
		return len(items) != n
	}
}

// whole is value for something that is kept or replaced in one piece.
func (w editWalk) whole(at position, earlier []any, want, live any) (any, bool) {
	if w.keeps(at, earlier, want, live) {
		return live, live != nil
	}
	return want, true
}

// keeps reports whether there is an edit at a place, and it is to be kept.
func (w editWalk) keeps(at position, earlier []any, want, live any) bool {
	if reflect.DeepEqual(want, live) && at.path != w.controlled {
		return false
	}
	isLive := func(version any) bool { return !reflect.DeepEqual(version, want) && storedAs(version, live) }
	baselineDiffers := len(earlier) > 0 && !reflect.DeepEqual(earlier[0], want)
	return w.keep(edit{
		path: at.path, chartPath: at.chartPath, reported: cmp.Or(at.missingFrom, at.path), unit: cmp.Or(at.unit, at.path),
		want: want, live: live, omitted: at.omitted,
		chartChanged: baselineDiffers || slices.ContainsFunc(earlier, isLive),
		filledIn:     w.filledIn(at, earlier, want, live),
		byServer:     at.byServer(want, live),
	})
}

func (w editWalk) filledIn(at position, earlier []any, want, live any) bool {
	if at.path == w.controlled {
		return true
	}
	isOwn := func(version any) bool {
		return !isPlaceholder(w.want, at.path, version) && (isCollection(version) || storedAs(version, live))
	}
	return live != nil && !at.omitted && isPlaceholder(w.want, at.path, want) && !slices.ContainsFunc(earlier, isOwn)
}

func (w editWalk) fields(at position, earlier []any, want, live map[string]any) map[string]any {
	closed := at.replaced || at.closedMap()
	if closed {
		at.unit = cmp.Or(at.unit, at.path)
	}
	out := make(map[string]any, len(want))
	for _, name := range slices.Sorted(maps.Keys(want)) {
		if value, ok := w.value(at.field(name), fieldIn(earlier, name), want[name], live[name]); ok {
			out[name] = value
		}
	}
	for _, name := range slices.Sorted(maps.Keys(live)) {
		// Elsewhere only a field that the chart drops is lost, with all that is in it.
		before := fieldIn(earlier, name)
		if _, wanted := want[name]; wanted || !closed && !anySet(before) {
			continue
		}
		extra := at.field(name)
		extra.omitted = true
		if value, _ := w.value(extra, before, nil, live[name]); value != nil {
			out[name] = value
		}
	}
	return out
}

func (w editWalk) sharedItems(at position, earlier []any, want, live []any) []any {
	out, before := make([]any, 0, len(want)), at.itemsIn(want, earlier)
	for i, j := range at.pairWithLive(want, live, earlier) {
		visit, place := w.value, at.item(i, j)
		if j < 0 {
			visit, place = w.whole, at.item(i, i)
			place.missingFrom = at.path
		}
		if value, ok := visit(place, before[i], want[i], itemAt(live, j)); ok {
			out = append(out, value)
		}
	}
	return out
}

// atomicItems is value for a list that has one owner. Its items are told apart by their places.
func (w editWalk) atomicItems(at position, earlier []any, want, live []any) []any {
	resized := len(live) != len(want) || slices.ContainsFunc(earlier, hasOtherLength(len(want)))
	if resized && w.keeps(at, earlier, want, live) {
		return live
	}
	if resized && !w.touchesIgnored(at) {
		return want
	}
	out := slices.Clone(want)
	for i := range live {
		before := make([]any, len(earlier))
		for n, version := range earlier {
			items, _ := version.([]any)
			before[n] = itemAt(items, i)
		}
		place := at.item(i, i)
		place.omitted = i >= len(want)
		if !place.omitted {
			out[i], _ = w.value(place, before, want[i], live[i])
		} else if w.keeps(place, before, nil, live[i]) {
			out = append(out, live[i])
		}
	}
	return out
}

// pathsOf returns the reported paths of some edits, without those that lie within another.
func pathsOf(edits []edit) (paths []string) {
	for _, e := range edits {
		for len(paths) > 0 && manifest.Within(paths[len(paths)-1], e.reported) {
			paths = paths[:len(paths)-1]
		}
		if len(paths) == 0 || !manifest.Within(e.reported, paths[len(paths)-1]) {
			paths = append(paths, e.reported)
		}
	}
	return paths
}
