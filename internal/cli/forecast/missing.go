package forecast

import (
	"cmp"
	"slices"
	"strings"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// notYetKnown stands for a field that the target lacks. It is valid as a name, a label and a host.
const notYetKnown = "not-yet-known"

// withoutMissingFields returns a Release that does not wait for its targetFieldRefs. A missing
// single value becomes notYetKnown, and a missing document is left out.
func withoutMissingFields(v inputs.Release, target inputs.TargetObjects) inputs.Release {
	v.Params = *v.Params.DeepCopy()
	for _, s := range slices.Concat(v.Params.ValuesFrom, v.Params.PatchesFrom) {
		if s.TargetFieldRef != nil {
			s.TargetFieldRef.Optional = true
		}
	}
	for i, s := range v.Params.Set {
		ref := cmp.Or(s.ValueFrom, &v1beta1.Source{}).TargetFieldRef
		if ref == nil || ref.Optional {
			continue
		}
		object, _ := v.Locate(ref.TargetObjectRef) // The spec is valid, or it would not wait.
		if _, found := target[object].Fields[ref.FieldPath]; !found {
			value := strings.Replace(cmp.Or(s.Format, "%s"), "%s", notYetKnown, 1)
			v.Params.Set[i] = v1beta1.SetValue{SetValue: common.SetValue{Name: s.Name, Value: value, Type: values.TypeLiteral}}
		}
	}
	return v
}

// noteMissingFields marks a plan that was made withoutMissingFields. The real values may be accepted.
func noteMissingFields(p *plan.Plan) {
	p.Warnings = append(p.Warnings, "A field that the target lacks shows as "+notYetKnown+", or is left out if it is a whole document.")
	for i, o := range p.Objects {
		if o.Refusal != "" {
			p.Objects[i].Refusal, p.Objects[i].Unchecked = "", "it is refused while the target lacks a field: "+o.Refusal
		}
	}
}
