// Package plan describes what an action would do to a release's objects. Plans in status and
// the command diff both show a Plan. The package does no I/O.
package plan

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// An Action is what happens to an object.
type Action string

// The actions, with those that can do the most harm first.
const (
	Remove   Action = "Remove"
	Recreate Action = "Recreate"
	Retain   Action = "Retain"
	Change   Action = "Change"
	Add      Action = "Add"
)

var byHarm = []Action{Remove, Recreate, Retain, Change, Add}

// An Object is what would happen to one object.
type Object struct {
	Action Action
	// Before is the live object, and nil for Add. After is nil for Remove. Both may hold secrets.
	Before, After *manifest.Object
	// Reset are the paths of live edits that would be undone. An object that someone has
	// deleted has the path "/".
	Reset []string
	// Reason says, for Retain, why the object is not deleted and how to remove it.
	Reason string
	// Refusal says why the action would fail on the object.
	Refusal string
	// Unchecked says why the server was not asked, if it was not. After is then an estimate.
	Unchecked string
}

// Ref names the object.
func (o Object) Ref() manifest.Ref { return manifest.RefTo(cmp.Or(o.After, o.Before)) }

// Paths returns the JSON pointers that differ. There are none for Add and Remove.
func (o Object) Paths() []string {
	if o.Before == nil || o.After == nil {
		return nil
	}
	return Differences(o.Before, o.After)
}

// A Hook is one run of a hook.
type Hook struct {
	// Event is Helm's, such as pre-upgrade, or for a Release's own hook the provider's, such as PreSync.
	Event, Kind, Name string
	// Objects are those that a chart's hook would create.
	Objects []*manifest.Object
}

// A Plan is all that an action would do.
type Plan struct {
	// Objects are those that would not stay as they are.
	Objects []Object
	// Hooks are in the order in which they would run.
	Hooks []Hook
	// Warnings are sentences about inputs that have no effect.
	Warnings []string
}

// Include adds an object, unless it would stay as it is. It reports whether it has.
func (p *Plan) Include(o Object) bool {
	o.Before, o.After = withoutServerFields(o.Before), withoutServerFields(o.After)
	if o.Action == Change && o.Refusal == "" && len(o.Paths()) == 0 {
		return false
	}
	p.Objects = append(p.Objects, o)
	return true
}

// Sort puts refusals first and additions last, so that a list which is cut short leaves out
// what can do the least harm.
func (p *Plan) Sort() {
	rank := func(o Object) int {
		if o.Refusal != "" {
			return -1
		}
		return slices.Index(byHarm, o.Action)
	}
	slices.SortFunc(p.Objects, func(x, y Object) int {
		a, b := x.Ref(), y.Ref()
		return cmp.Or(cmp.Compare(rank(x), rank(y)), cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name), cmp.Compare(a.APIVersion, b.APIVersion))
	})
}

// Summary counts what would happen.
func (p Plan) Summary() string {
	count, refused, reset := map[Action]int{}, 0, 0
	for _, o := range p.Objects {
		if count[o.Action]++; o.Refusal != "" {
			refused++
		} else {
			reset += len(o.Reset)
		}
	}
	summary := fmt.Sprintf("%d to add, %d to change, %d to remove", count[Add], count[Change], count[Remove])
	for _, part := range []struct {
		n         int
		one, many string
	}{
		{count[Recreate], "to recreate", "to recreate"}, {count[Retain], "to retain", "to retain"}, {refused, "of them refused", "of them refused"},
		{reset, "live edit to reset", "live edits to reset"}, {len(p.Hooks), "hook to run", "hooks to run"},
	} {
		switch {
		case part.n == 1:
			summary += ", 1 " + part.one
		case part.n > 1:
			summary += fmt.Sprintf(", %d %s", part.n, part.many)
		}
	}
	return summary
}
