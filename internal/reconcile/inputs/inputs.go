// Package inputs turns a Release of either scope, and the objects that it refers to, into one
// value that nothing changes afterwards. It reads the control plane, and is handed what it
// needs of the target.
package inputs

import (
	"cmp"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/meta"
	"github.com/crossplane/crossplane-runtime/v2/pkg/reconciler/managed"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/worker"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

const defaultBackoff = 30 * time.Second

// Options are the provider's flags that bear on what a Release means.
type Options struct {
	// ManagementPolicies is true if spec.managementPolicies is honoured.
	ManagementPolicies bool
	// MultiTenant withholds the provider's own registry logins from namespaced Releases.
	MultiTenant bool
	// MaxValuesBytes bounds a Release's values.
	MaxValuesBytes int64
	// Workers, if set, bound the memory that parsing values and patches takes.
	Workers *worker.Pool
	// HelmVersion is the lowest that renders a Release which names none.
	HelmVersion int
}

// Inputs are all that a Release asks for.
type Inputs struct {
	Release
	*Content
	// Desired is the part that package decide reads.
	Desired decide.Desired
}

// New returns the inputs of a Release whose references Read has read.
func New(r Release, c *Content, o Options) Inputs {
	in, params, annotations := Inputs{Release: r, Content: c}, r.Params, r.GetAnnotations()
	// deletionPolicy is left out: it speaks of deleting the Release only.
	policy := managed.NewManagementPoliciesResolver(o.ManagementPolicies, r.GetManagementPolicies())
	uninstall := cmp.Or(params.Uninstall, &common.Uninstall{})
	request, _ := meta.GetReconcileRequest(r)
	d := decide.Desired{
		Owner: r.Owner(), Generation: r.GetGeneration(), Target: r.Target(), OnMove: params.OnMove,
		May: decide.Policy{Create: policy.ShouldCreate(), Update: policy.ShouldUpdate(), Delete: policy.ShouldDelete()},

		Reference: c.Chart, ChartName: params.Chart.Name, ChartVersion: params.Chart.Version,
		RefreshInterval: params.Chart.RefreshInterval.Or(0),
		// Removing the annotation is no new request.
		Request: cmp.Or(request, r.Status.LastHandledReconcileAt),

		Values:   decide.WantedValues{Hash: c.ValuesHash, Helm3Hash: c.Helm3ValuesHash, Digits: c.Digits},
		Imported: annotations[common.AnnotationImported],
		Labels: revision.Facts{
			Source: revision.Hash(c.Chart.ID()), Origin: revision.Hash(c.Chart.Origin()),
			Patches: c.Patches.SHA(), Metadata: revision.HashMetadata(&c.Metadata), Namespace: revision.HashMetadata(in.NamespaceMetadata()),
		},
		KeepsNamespace: !params.SkipCreateNamespace, TakeOwnership: params.TakeOwnership,
		Engine: decide.EngineChoice{Helm: params.HelmVersion, Method: params.ApplyMethod, DefaultHelm: o.HelmVersion},

		Remediation: remediation(params.Remediation, r.rollbackLimit), Timeout: c.Timeout,
		Test: *cmp.Or(params.Test, &common.Test{}), HealthCheck: params.HealthCheck,
		Drift:  cmp.Or(cmp.Or(params.DriftDetection, &common.DriftDetection{}).Mode, common.DriftDisabled),
		Manual: params.Approval == common.ApprovalManual, Approve: annotations[common.AnnotationApprove],

		TargetFields:    c.targetFields,
		WaitsForObjects: len(params.WaitFor) > 0, Windows: c.windows, Rollout: c.rollout,

		HasHooks: len(params.Hooks) > 0, HookInterval: params.ApplyInterval.Or(0),
		KeepHistory: uninstall.KeepHistory, AbandonAfter: uninstall.AbandonAfter.Or(0),
	}
	d.IdleHealthRules = len(params.HealthRules) > 0 && !params.Wait && !params.WaitForJobs && !params.HealthCheck && len(params.WaitFor) == 0
	if len(c.ValuesFiles) > 0 {
		d.Labels.ValuesFiles = revision.Hash(c.ValuesFiles...)
	}
	if force := annotations[common.AnnotationForceUpgrade]; force != "" {
		d.Labels.Force = revision.Hash(force)
	}
	if c.Err != nil {
		d.Invalid, d.InvalidReason = c.Redactor.Clean(c.Err.Error()), cmp.Or(c.unavailable, &decide.Problem{}).Reason
	}
	if c.altered != nil {
		d.Refusals.Always = c.Redactor.Clean(c.altered.Error())
	}
	if c.alteredByHelm3 != nil {
		d.Refusals.Helm3 = c.alteredByHelm3.Error()
	}
	switch {
	case meta.WasDeleted(r):
		d.Goal, d.DeletedAt = decide.Deleted, r.GetDeletionTimestamp().Time
		// The managed reconciler deletes nothing while there is a second finalizer.
		if all := meta.NonGCFinalizers(r); len(all) > 1 {
			d.Finalizers = slices.DeleteFunc(slices.Clone(all), func(f string) bool { return f == managed.FinalizerName })
		}
	case annotations[common.AnnotationRollbackTo] != "":
		d.RollbackTo = annotations[common.AnnotationRollbackTo]
	case !r.Installed():
		d.Goal = decide.NotInstalled
	}
	d.Keys = in.keys(d)
	in.Desired = d
	return in
}

// NamespaceMetadata returns that of the release's namespace, or nil if others create it.
func (v Release) NamespaceMetadata() *manifest.Metadata {
	if v.Params.SkipCreateNamespace {
		return nil
	}
	m := cmp.Or(v.Params.NamespaceMetadata, &common.NamespaceMetadata{})
	return &manifest.Metadata{Labels: m.Labels, Annotations: m.Annotations}
}

// Ignore returns the rules of driftDetection.ignore.
func (v Release) Ignore() (rules []manifest.Ignore) {
	for _, i := range cmp.Or(v.Params.DriftDetection, &common.DriftDetection{}).Ignore {
		rules = append(rules, manifest.Ignore{Paths: i.Paths, Target: (*manifest.Target)(i.Target)})
	}
	return rules
}

func remediation(r *common.Remediation, rollbackLimit *int) decide.Remediation {
	if r == nil && rollbackLimit != nil {
		return decide.Remediation{Rollback: true, Retries: max(*rollbackLimit, 0), Backoff: time.Second, KeepLastFailure: true}
	}
	r = cmp.Or(r, &common.Remediation{})
	out := decide.Remediation{Rollback: r.Strategy == common.StrategyRollback, Backoff: r.Backoff.Or(defaultBackoff), KeepLastFailure: r.KeepLastFailure}
	switch {
	case r.Retries != nil:
		out.Retries = *r.Retries
	case !out.Rollback:
		out.Retries = -1
	}
	return out
}
