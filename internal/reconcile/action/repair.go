package action

import (
	"context"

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
	err = drift.Correct(ctx, j.client.Connection(), objs, j.Inputs.Ignore(), j.Seen.Drifts)
	return j.announce(err, "DriftCorrected", "Corrected drift: %s", j.Seen.Live.DriftMessage())
}
