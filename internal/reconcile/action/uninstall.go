package action

import (
	"context"

	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

func (j *job) uninstall(ctx context.Context) error {
	x := j.Decision
	return j.announce(j.client.Uninstall(ctx, j.removal()), "Uninstalled", "Uninstalled %s/%s: %s", x.Release.Place.Namespace, x.Release.Place.Name, x.Message)
}

func (j *job) removal() helm.Removal {
	x, d := j.Decision, j.Inputs.Desired
	r := helm.Removal{Options: j.options(), Owner: d.Owner, KeepHistory: d.KeepHistory, Undo: x.Action == decide.Undo}
	r.Final = !r.Undo && d.Goal != decide.NotInstalled
	r.Lost.Count = x.LeftoverCount
	for _, o := range x.Leftovers {
		r.Lost.Listed = append(r.Lost.Listed, manifest.Ref(o))
	}
	return r
}
