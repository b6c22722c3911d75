package inputs

import (
	"github.com/pkg/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/internal/kube/health/expr"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide/window"
)

func (r reader) parseWindows() error {
	for i, spec := range r.rel.Params.Windows {
		w, err := window.Parse(spec.Schedule, string(spec.Duration), spec.TimeZone)
		if err != nil {
			return errors.Errorf("windows[%d].%v", i, err)
		}
		r.windows = append(r.windows, w)
	}
	return nil
}

func (r reader) parseRollout() (err error) {
	spec := r.rel.Params.Rollout
	if spec == nil {
		return nil
	}
	r.rollout = &decide.Rollout{ID: spec.ID, Soak: decide.SoakOf(spec.Soak)}
	if spec.After == nil {
		return nil
	}
	if r.After, err = metav1.LabelSelectorAsSelector(spec.After); err != nil {
		return errors.Wrap(err, "rollout.after is not a label selector")
	}
	r.rollout.Follows, r.rollout.After = true, Shorten(r.After.String())
	return nil
}

func (r reader) checkWaitFor() error {
	for i, ref := range r.rel.Params.WaitFor {
		if _, err := r.rel.Locate(ref); err != nil {
			return errors.Wrapf(err, "waitFor[%d]", i)
		}
	}
	return nil
}

func (r reader) compileHealthRules() (err error) {
	params := r.rel.Params
	var specs []expr.Spec
	for _, rule := range params.HealthRules {
		specs = append(specs, expr.Spec(rule))
	}
	r.HealthRules, err = expr.Compile("healthRules", specs)
	return err
}
