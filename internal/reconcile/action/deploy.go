package action

import (
	"context"
	"time"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/hooks"
)

// deployment returns what to install or upgrade to.
func (j *job) deployment() helm.Deployment {
	in, x := j.Inputs, j.Decision
	return helm.Deployment{
		Options: j.options(), Engine: x.Engine, TakeOwnership: x.TakeOwnership, Facts: x.Facts, BaseFacts: x.BaseFacts,
		Chart: j.Archive, Values: in.Values, ValuesFiles: in.ValuesFiles, Patches: in.Patches, CommonMetadata: in.Metadata,
		Namespace: in.NamespaceMetadata(), Requested: j.Seen.Now, Refreshed: x.Refreshed,
		SkipCRDs: in.Params.SkipCRDs, ReplaceCRDs: in.Params.CRDPolicy == common.CRDCreateReplace,
		SkipSchemaValidation: in.Params.SkipSchemaValidation,
		Secrets:              in.Redactor.Secrets(), OnSecrets: j.hide,
	}
}

func (j *job) deploy(ctx context.Context) error {
	d, x := j.deployment(), j.Decision
	if x.HookRun != nil {
		// A hook may have added the APIs that the chart looks for.
		d.Requested = time.Now()
	}
	have, versions := x.Release.Summary, d.Chart.Version
	if x.Action == decide.Install {
		return j.announce(j.client.Install(ctx, d), "Installed", "Installed %s %s (revision %d)", d.Chart.Name, versions, have.Revision+1)
	}
	if have.Version != versions {
		versions = have.Version + " → " + versions
	}
	return j.announce(j.client.Upgrade(ctx, d), "Upgraded", "Upgraded %s %s (revision %d): %s", d.Chart.Name, versions, have.Revision+1, x.Message)
}

// dryRun tries the new release of a move.
func (j *job) dryRun(ctx context.Context) error {
	return j.Seen.Client(j.Seen.Wanted.Place).CheckMove(ctx, j.movePreview())
}

// deployPreview returns the deployment of an install or an upgrade, to run dry.
func (j *job) deployPreview(op common.Operation) helm.Preview {
	before, _ := hooks.HookRun{Hooks: j.hooks(), Operation: op}.Due()
	return helm.Preview{Deployment: j.deployment(), Install: op == common.OperationInstall, AfterOwnHooks: len(before) > 0}
}

// moveOperation is how a move deploys its new release. The decision's own release is the old one.
func (j *job) moveOperation() common.Operation {
	if j.Seen.Wanted.History.Absent() {
		return common.OperationInstall
	}
	return common.OperationUpgrade
}

func (j *job) movePreview() helm.Preview {
	p, from, to := j.deployPreview(j.moveOperation()), j.Decision.Release.Place, j.Seen.Wanted
	p.History, p.Retained = to.History, to.Retained
	p.Replaces = manifest.Release{Namespace: from.Namespace, Name: from.Name}
	return p
}
