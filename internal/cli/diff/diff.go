// Package diff shows plans to people: as unified diffs with secrets masked, for a terminal, a pull
// request or a program. It does no I/O of its own.
package diff

import (
	"fmt"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/redact"
)

// Details are a plan without its secrets.
type Details struct {
	// Summary is empty if the action touches no object and runs no hook.
	Summary  string   `json:"summary,omitempty"`
	Warnings []string `json:"warnings,omitempty"`
	Objects  []Object `json:"objects,omitempty"`
	Hooks    []Hook   `json:"hooks,omitempty"`
}

// An Object is what would happen to one; see plan.Object.
type Object struct {
	Action     plan.Action `json:"action"`
	APIVersion string      `json:"apiVersion"`
	Kind       string      `json:"kind"`
	Namespace  string      `json:"namespace,omitempty"`
	Name       string      `json:"name"`
	Paths      []string    `json:"paths,omitempty"`
	Reset      []string    `json:"reset,omitempty"`
	// Random are the paths that get a new value on every upgrade. Diff does not show them as changed.
	Random    []string `json:"random,omitempty"`
	Reason    string   `json:"reason,omitempty"`
	Refusal   string   `json:"refusal,omitempty"`
	Unchecked string   `json:"unchecked,omitempty"`
	Diff      string   `json:"diff,omitempty"`
}

func (o Object) ref() manifest.Ref {
	return manifest.Ref{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

// A Hook is one run of a hook. Diff shows a chart's hook at its first run.
type Hook struct {
	Event string `json:"event"`
	Kind  string `json:"kind"`
	Name  string `json:"name"`
	Diff  string `json:"diff,omitempty"`
}

// Of returns the details of a plan. secrets are those of both its sides, and clean redacts a message.
func Of(p plan.Plan, secrets redact.Found, clean func(string) string) (d Details, err error) {
	m := newMasker(secrets)
	all := func(texts []string, mask func(string) string) (out []string) {
		for _, text := range texts {
			out = append(out, mask(text))
		}
		return out
	}
	if d.Warnings = all(p.Warnings, clean); len(p.Objects)+len(p.Hooks) > 0 {
		d.Summary = p.Summary()
	}
	for _, o := range p.Objects {
		ref := o.Ref()
		shown := Object{
			Action: o.Action, APIVersion: ref.APIVersion, Kind: ref.Kind, Namespace: m.text(ref.Namespace), Name: m.text(ref.Name),
			Paths: all(o.Paths(), m.text), Reset: all(o.Reset, m.text),
			Reason: clean(o.Reason), Refusal: clean(o.Refusal), Unchecked: clean(o.Unchecked),
		}
		before, after, random := m.objects(o.Before, o.After)
		if shown.Diff, err = unified(shown.ref().String(), before, after); err != nil {
			return d, err
		}
		shown.Random = all(random, m.text)
		d.Objects = append(d.Objects, shown)
	}
	for _, h := range p.Hooks {
		shown := Hook{Event: h.Event, Kind: h.Kind, Name: m.text(h.Name)}
		if !slices.ContainsFunc(d.Hooks, func(earlier Hook) bool {
			return earlier.Kind == shown.Kind && earlier.Name == shown.Name && earlier.Diff != ""
		}) {
			for _, o := range h.Objects {
				_, masked, _ := m.objects(nil, manifest.FoldSecret(o))
				text, err := unified(fmt.Sprintf("%s %s", shown.Kind, shown.Name), nil, masked)
				if err != nil {
					return d, err
				}
				shown.Diff += text
			}
		}
		d.Hooks = append(d.Hooks, shown)
	}
	return d, nil
}

func unified(name string, before, after *manifest.Object) (string, error) {
	var texts [2]string
	for i, o := range []*manifest.Object{before, after} {
		var err error
		if o == nil {
			continue
		}
		if texts[i], err = format(o); err != nil {
			return "", err
		}
	}
	name = strings.Join(strings.Fields(name), " ")
	return udiff.Unified(name+" (live)", name+" (after)", texts[0], texts[1]), nil
}
