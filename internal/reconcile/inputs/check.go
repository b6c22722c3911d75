package inputs

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/crossplane/crossplane-runtime/v2/pkg/fieldpath"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"
	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/cosign"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// errNotGiven marks a Secret or ConfigMap that Check has not been given, and that may well exist.
var errNotGiven = errors.New("it is not among the files")

// partial is a control plane that knows only some of the Secrets and ConfigMaps.
type partial struct{ ControlPlane }

func (p partial) Data(ctx context.Context, k Key) (Data, error) {
	d, err := p.ControlPlane.Data(ctx, k)
	if kerrors.IsNotFound(err) {
		return d, errNotGiven
	}
	return d, err
}

// Check returns each mistake that would stop a first install of the Release, as far as that can be told
// with no cluster. A Secret or ConfigMap that cp lacks, and each field of the target, is taken to be sound.
func Check(ctx context.Context, cp ControlPlane, r Release, o Options) (_ Inputs, mistakes []error) {
	target := TargetObjects{}
	for ref := range r.TargetFields() {
		target[ref] = TargetObject{}
	}
	in := New(r, ReadWithTarget(ctx, partial{cp}, target, r, o, nil), o)
	_, configErr := ReadConfig(ctx, cp, r, r.Target())
	policyErr := managed.NewManagementPoliciesResolver(o.ManagementPolicies, r.GetManagementPolicies()).Validate()
	mistakes = slices.Concat([]error{ValidateTarget(r.Target()), configErr, policyErr}, in.mistakes, []error{r.checkSetNames(), r.checkSigners()})
	if refusal := in.Desired.Refusal(decide.Release{}); refusal != "" {
		mistakes = append(mistakes, errors.New(refusal))
	}
	for i, d := range r.ConnectionDetails {
		_, err := ParseDetail(d)
		mistakes = append(mistakes, errors.Wrapf(err, "connectionDetails[%d]", i))
	}
	return in, slices.DeleteFunc(mistakes, func(err error) bool { return err == nil })
}

// checkSetNames applies the entries of set whose value may be unknown, with one that every type takes.
func (v Release) checkSetNames() error {
	for i, s := range v.Params.Set {
		if s.ValueFrom == nil {
			continue
		}
		set := values.Set{Field: fmt.Sprintf("set[%d]", i), Name: s.Name, Type: s.Type, Value: "1", Referenced: true}
		if _, _, err := values.Compose(nil, []values.Set{set}, values.Options{}); err != nil {
			return err
		}
	}
	return nil
}

// checkSigners compiles the identities of a keyless signature.
func (v Release) checkSigners() error {
	spec := cmp.Or(v.Params.Chart.Verify, &v1beta1.Verify{}).Cosign
	if spec == nil || spec.Key != nil {
		return nil
	}
	_, err := cosign.New(cosign.Policy{Identities: cosignIdentities(spec)})
	return err
}

// ParseDetail checks a connection detail, and returns the segments of its fieldPath.
func ParseDetail(d common.ConnectionDetail) (fieldpath.Segments, error) {
	incomplete := d.APIVersion == "" || d.Kind == "" || d.Name == "" || d.FieldPath == ""
	if incomplete || len(validation.IsConfigMapKey(d.ToConnectionSecretKey)) > 0 {
		return nil, errors.New("set apiVersion, kind, name, fieldPath, and a toConnectionSecretKey that is valid in a Secret")
	}
	segments, err := fieldpath.Parse(d.FieldPath)
	return segments, errors.Wrap(err, "cannot parse fieldPath")
}
