// Package validate finds the mistakes in manifests that need no cluster to be found. Package files
// refuses what an API server would, and the controller's own checks then run on what it admits.
package validate

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/cli/files"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide/budget"
	"github.com/providerhelm/provider-helm/internal/reconcile/hooks"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// A Result is the verdict on one object, or on a file that cannot be read. Each text starts with its file and line.
type Result struct {
	Errors, Warnings []string
}

// Check returns a Result for each of the Survey's entries.
func Check(ctx context.Context, s files.Survey, o inputs.Options) []Result {
	results, order := make([]Result, len(s.Entries)), newOrder(s.Entries)
	for i, e := range s.Entries {
		result := &results[i]
		if e.Err != nil {
			result.Errors = append(result.Errors, e.Err.Error())
		}
		var mistakes []error
		var warnings []string
		switch {
		case !e.Admitted:
		case e.Release != nil:
			mistakes, warnings = checkRelease(ctx, s, *e.Release, o)
			mistakes = append(mistakes, order.check(*e.Release))
		case e.GetKind() == inputs.KindBudget.Kind:
			mistakes = []error{checkBudget(e)}
		case e.GetKind() != "ProviderConfigUsage":
			mistakes = checkConfig(e)
		}
		for _, err := range mistakes {
			if err != nil {
				text := inputs.Shorten(err.Error())
				result.Errors = append(result.Errors, e.PlaceOf(text)+": "+text)
			}
		}
		// Two checks can come upon one mistake.
		result.Errors = unique(result.Errors)
		for _, text := range warnings {
			result.Warnings = append(result.Warnings, e.PlaceOf(text)+": warning: "+text)
		}
	}
	return results
}

func unique(texts []string) (out []string) {
	for _, text := range texts {
		if !slices.Contains(out, text) {
			out = append(out, text)
		}
	}
	return out
}

func checkRelease(ctx context.Context, cp inputs.ControlPlane, r inputs.Release, o inputs.Options) (mistakes []error, warnings []string) {
	in, mistakes := inputs.Check(ctx, cp, r, o)
	mistakes = append(mistakes, in.Patches.Try()...)
	for i, h := range hooks.Of(r.Params.Hooks) {
		mistakes = append(mistakes, errors.Wrapf(h.Check(), "hooks[%d]", i))
	}
	return mistakes, in.Warnings
}

func checkBudget(e files.Entry) error {
	var b v1beta1.UpgradeBudget
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(e.Object.Object, &b); err != nil {
		return err
	}
	_, err := budget.SelectorOf(b.Spec)
	return err
}

// checkConfig takes a ProviderConfig of any kind, because a ClusterProviderConfig has the fields of them all.
func checkConfig(e files.Entry) []error {
	var c v1beta1.ClusterProviderConfig
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(e.Object.Object, &c); err != nil {
		return []error{err}
	}
	mistakes := []error{errors.Wrap(cluster.CheckSource(c.Spec.Credentials), "credentials")}
	if id := c.Spec.Identity; id != nil {
		mistakes = append(mistakes, errors.Wrap(cluster.CheckSource(id.ProviderCredentials), "identity"))
	}
	return mistakes
}
