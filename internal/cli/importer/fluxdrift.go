package importer

import (
	"regexp"
	"slices"
	"strings"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/kustomize/api/types"
	"sigs.k8s.io/kustomize/kyaml/resid"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A fluxDrift is the field driftDetection of a HelmRelease.
type fluxDrift struct {
	Mode   string `json:"mode"`
	Ignore []struct {
		Paths []string `json:"paths"`
		// Target has regular expressions and selectors, as that of a patch does.
		Target common.PatchTarget `json:"target"`
	} `json:"ignore"`
}

// fluxDriftDetection returns the mode Correct only if all that Flux exempts is exempt, also in later
// revisions. lost are the HelmRelease's fields that are not carried over.
func (r *release) fluxDriftDetection(from fluxDrift, lost []string) *common.DriftDetection {
	if from.Mode != "warn" && from.Mode != "enabled" {
		return nil
	}
	d := &common.DriftDetection{Mode: common.DriftWarn}
	complete := !slices.ContainsFunc(lost, func(path string) bool { return strings.HasPrefix(path, "driftDetection.") })
	for i, rule := range from.Ignore {
		paths := slices.DeleteFunc(slices.Clone(rule.Paths), func(path string) bool { return !jsonPointer.MatchString(path) })
		if len(paths) < len(rule.Paths) {
			complete = false
			r.note("not carried over: driftDetection.ignore[%d].paths: write each as a JSON pointer, such as /spec/replicas", i)
		}
		if len(paths) == 0 {
			continue
		}
		targets, err := driftTargets(rule.Target, r.objects)
		if err != nil {
			complete = false
			r.note("not carried over: driftDetection.ignore[%d].target: %v", i, err)
		}
		for _, target := range targets {
			ignore := common.DriftIgnore{Paths: paths}
			if target != (common.DriftTarget{}) {
				ignore.Target = &target
			}
			d.Ignore = append(d.Ignore, ignore)
		}
	}
	switch {
	case from.Mode == "warn":
	case complete:
		d.Mode = common.DriftCorrect
	default:
		r.note("its drift is only reported, because a repair could undo what Flux left alone: check driftDetection.ignore, and then set the mode Correct")
	}
	return d
}

var jsonPointer = regexp.MustCompile(`^(/([^~]|~[01])*)?$`)

// driftTargets returns targets that together select what one of Flux's does. If there are none such, the
// error says so, and the targets name the deployed objects that Flux's selects.
func driftTargets(from common.PatchTarget, deployed []*manifest.Object) ([]common.DriftTarget, error) {
	selects, err := fluxSelector(from)
	if err != nil {
		return nil, errors.Wrap(err, "it is not valid")
	}
	// Literal targets have no version, and take a dot for a dot. Either could make them select otherwise.
	literal := literalTargets(from)
	differs := func(o *manifest.Object) bool {
		matches := func(t common.DriftTarget) bool { return new(manifest.Target(t)).Matches(manifest.RefTo(o)) }
		return slices.ContainsFunc(literal, matches) != selects(o)
	}
	if len(literal) > 0 && !slices.ContainsFunc(deployed, differs) {
		return literal, nil
	}
	var named []common.DriftTarget
	for _, o := range deployed {
		if selects(o) {
			named = append(named, common.DriftTarget{Group: o.GroupVersionKind().Group, Kind: o.GetKind(), Namespace: o.GetNamespace(), Name: o.GetName()})
		}
	}
	return named, errors.New("a Release has no patterns or selectors there, so it names the objects that match today")
}

func fluxSelector(t common.PatchTarget) (func(*manifest.Object) bool, error) {
	id := resid.ResId{Gvk: resid.Gvk{Group: t.Group, Version: t.Version, Kind: t.Kind}, Namespace: t.Namespace, Name: t.Name}
	patterns, err := types.NewSelectorRegex(&types.Selector{ResId: id})
	if err != nil {
		return nil, err
	}
	byLabels, err := labels.Parse(t.LabelSelector)
	if err != nil {
		return nil, err
	}
	byAnnotations, err := labels.Parse(t.AnnotationSelector)
	if err != nil {
		return nil, err
	}
	return func(o *manifest.Object) bool {
		kind := o.GroupVersionKind()
		return patterns.MatchGvk(resid.Gvk{Group: kind.Group, Version: kind.Version, Kind: kind.Kind}) &&
			patterns.MatchNamespace(o.GetNamespace()) && patterns.MatchName(o.GetName()) &&
			byLabels.Matches(labels.Set(o.GetLabels())) && byAnnotations.Matches(labels.Set(o.GetAnnotations()))
	}, nil
}

// literalTargets returns every combination of the names that a target's patterns list, or none
// if it has a selector or an open pattern.
func literalTargets(from common.PatchTarget) (targets []common.DriftTarget) {
	if from.LabelSelector != "" || from.AnnotationSelector != "" {
		return nil
	}
	for _, group := range alternatives(from.Group) {
		for _, kind := range alternatives(from.Kind) {
			for _, namespace := range alternatives(from.Namespace) {
				for _, name := range alternatives(from.Name) {
					targets = append(targets, common.DriftTarget{Group: group, Kind: kind, Namespace: namespace, Name: name})
				}
			}
		}
	}
	return targets
}

// listOfNames matches such as web, a|b and ^(?:a|b)$.
var listOfNames = regexp.MustCompile(`^\^?(?:\((?:\?:)?)?((?:[\w.:-]*\w\|)*[\w.:-]*\w)\)?\$?$`)

// alternatives returns the names that a valid pattern lists, or none if it is no plain list. The empty name is any.
func alternatives(pattern string) []string {
	if pattern == "" || pattern == ".*" {
		return []string{""}
	}
	if match := listOfNames.FindStringSubmatch(strings.ReplaceAll(pattern, `\.`, ".")); match != nil {
		return strings.Split(match[1], "|")
	}
	return nil
}
