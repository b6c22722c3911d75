// Package expr judges an object's health by a Release's own rules, which are written in CEL.
// It does no I/O, bounds what an expression can cost, and never quotes the object's content.
package expr

import (
	"fmt"
	"strings"

	"cel.dev/cel-go/common/types"
	"cel.dev/cel-go/interpreter"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A Spec is the text of one rule. InProgress and Failed may be empty.
type Spec struct{ APIVersion, Kind, InProgress, Failed, Current string }

// A Status is what a rule makes of an object.
type Status int

// The statuses.
const (
	InProgress Status = iota
	Failed
	Current
)

// Rules holds at most one rule for each kind. It is safe for concurrent use.
type Rules map[schema.GroupKind]Rule

// A Rule is its expressions, in the order in which they are tried.
type Rule []expression

type expression struct {
	*program
	// field names the expression in messages, and ifTrue is what it stands for.
	field  string
	ifTrue Status
}

// Compile returns the rules of the list that is called field. An error names the expression at
// fault, and the line and column in it.
func Compile(field string, specs []Spec) (Rules, error) {
	rules := Rules{}
	for i, s := range specs {
		entry := fmt.Sprintf("%s[%d]", field, i)
		version, err := schema.ParseGroupVersion(s.APIVersion)
		if err != nil || s.Kind == "" || s.Current == "" {
			return nil, errors.Errorf("%s is not valid: set kind, current, and an apiVersion such as example.org/v1", entry)
		}
		kind := version.WithKind(s.Kind).GroupKind()
		if rules[kind] != nil {
			return nil, errors.Errorf("%s is a second rule for %s: merge the two", entry, kind)
		}
		for _, part := range []struct {
			name, text string
			ifTrue     Status
		}{{"inProgress", s.InProgress, InProgress}, {"failed", s.Failed, Failed}, {"current", s.Current, Current}} {
			if part.text == "" {
				continue
			}
			p, err := compile(part.text)
			if err != nil {
				return nil, errors.Errorf("%s.%s has a mistake %v", entry, part.name, err)
			}
			rules[kind] = append(rules[kind], expression{program: p, field: entry + "." + part.name, ifTrue: part.ifTrue})
		}
	}
	return rules, nil
}

// For returns the rule for an object's kind, or nil.
func (r Rules) For(o *unstructured.Unstructured) Rule { return r[o.GroupVersionKind().GroupKind()] }

// Judge returns an object's status and, unless that is Current, why.
func (r Rule) Judge(live *unstructured.Unstructured) (Status, string) {
	if seen, ok := manifest.Integer(live, "status", "observedGeneration"); ok && seen != live.GetGeneration() {
		return InProgress, "its controller has not seen the latest change"
	}
	for _, e := range r {
		result, _, err := e.Eval(live.Object)
		switch {
		case err != nil:
			return e.explain(err)
		case result == types.True:
			return e.ifTrue, e.field + " is true"
		case result != types.False:
			return InProgress, e.field + " gives neither true nor false"
		}
	}
	return InProgress, r[len(r)-1].field + " is false"
}

// explain words an error anew, because CEL's own text can quote values, and those may be a Secret's.
func (e expression) explain(err error) (Status, string) {
	if errors.As(err, &interpreter.EvalCancelledError{}) {
		return Failed, e.field + " passed its limit on cost: make it read less of the object"
	}
	for _, prefix := range []string{"no such key: ", "no such attribute(s): "} {
		if name, ok := strings.CutPrefix(err.Error(), prefix); ok && strings.Contains(e.text, name) {
			return InProgress, fmt.Sprintf("%s reads %s, which is not there yet", e.field, name)
		}
	}
	var node int64
	if failure := (*types.Err)(nil); errors.As(err, &failure) {
		node = failure.NodeID()
	}
	return InProgress, fmt.Sprintf("%s meets a value that is missing, or of another type, %s", e.field, e.position(node))
}
