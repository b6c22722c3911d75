package action

import (
	"context"

	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/drift"
)

func (j *job) repair(ctx context.Context) error {
	if err := j.client.Confirm(ctx, j.options()); err != nil {
		return err
	}
	objs, err := j.client.Manifest(ctx, j.Decision.Release.History.Last())
	if err != nil {
		return err
	}
	a := apply.Applier{Conn: j.client.Connection(), Ignore: j.Inputs.Ignore(), DeleteData: j.options().DeleteData}
	err = drift.Correct(ctx, a, objs, j.Seen.Drifts)
	return j.announce(err, "DriftCorrected", "Corrected drift: %s", j.Seen.Live.DriftMessage())
}
