package apply

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// Drift returns the paths at which an update to the deployed version would undo others' edits, or the
// server would not let it. It is a dry run, and makes no request if there are none to suspect. If the
// server refuses to judge, the result is an estimate.
func (a Applier) Drift(ctx context.Context, deployed, live *manifest.Object) ([]string, error) {
	a.DryRun = true
	o, err := a.update(ctx, deployed, live, onlyVersion(deployed))
	if kerrors.IsInvalid(err) || kerrors.IsForbidden(err) || kerrors.IsBadRequest(err) {
		o, err = a.Estimate(deployed, live, onlyVersion(deployed)), nil
	}
	return slices.Concat(o.Reset, o.Left), err
}

// Repair is the real run of Drift, and creates the object if live is nil. It then hands the fields to
// manager, unless that is "". Otherwise the next server-side upgrade would conflict on changing them,
// and could not remove them.
func (a Applier) Repair(ctx context.Context, deployed, live *manifest.Object, manager string) error {
	var o Outcome
	client, err := a.client(ctx, deployed)
	switch {
	case err != nil:
	case live == nil:
		o.Object, err = a.create(ctx, sendable(deployed))
	default:
		if err := a.checkScale(deployed, live, onlyVersion(deployed)); err != nil {
			return err
		}
		o, err = a.update(ctx, deployed, live, onlyVersion(deployed))
	}
	if err == nil && manager != "" {
		_, err = HandOver(ctx, client, o.Object, manager, sendable(deployed))
	}
	if err == nil && len(o.Left) > 0 {
		return errors.Errorf("%s cannot be changed", manifest.SomePaths(o.Left))
	}
	return err
}

func onlyVersion(o *manifest.Object) History {
	return History{Versions: []*manifest.Object{o}, Deployed: o}
}
