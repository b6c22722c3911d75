// Package status turns a decision into a Release's status and events, and reads the saved
// state back out of a status. It has no I/O and no clock.
package status

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/event"
	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
)

// The reasons of the events that a pass gives. Operations give their own.
const (
	ReasonIgnoredInput   event.Reason = "IgnoredInput"
	reasonError          event.Reason = "ReconcileError"
	reasonTestsFailed    event.Reason = "TestsFailed"
	reasonDrifted        event.Reason = "DriftDetected"
	reasonAbandoned      event.Reason = "Abandoned"
	reasonClusterChanged event.Reason = "ClusterChanged"
	reasonLeftAlone      event.Reason = "LeftAlone"
)

// A Report is what users are told of one pass.
type Report struct {
	Status *common.ReleaseStatus
	// Events tell of changes. Warnings are true on every pass, so each is to be sent only once.
	Events, Warnings []event.Event
}

// A reporter builds one Report.
type reporter struct {
	Report
	d decide.Desired
	o decide.Observed
	x decide.Decision
}

// Of returns the report on a decision. previous is the stored status, which is not changed.
func Of(previous *common.ReleaseStatus, d decide.Desired, o decide.Observed, x decide.Decision, saved decide.Saved) Report {
	r := &reporter{Report: Report{Status: Store(previous, saved)}, d: d, o: o, x: x}
	r.Status.ObservedGeneration = d.Generation
	r.ready()
	r.synced()
	if x.Release != nil && x.Action != decide.Blocked && !x.Follows() {
		r.Status.Synced = x.Ready == decide.ReadyFromObjects
		r.drift()
	}
	if x.Ready == decide.ReadyFromObjects {
		r.warnOfIgnored()
	}
	if x.LeftAlone != "" {
		r.Warnings = append(r.Warnings, warning(reasonLeftAlone, "Nothing was uninstalled: "+x.LeftAlone))
	}
	if x.ClusterChanged && x.Starts() {
		message := fmt.Sprintf("%s %s now leads to another cluster, so the release may still run on the old one: uninstall it there", d.Target.ProviderConfigKind, d.Target.ProviderConfig)
		r.Warnings = append(r.Warnings, warning(reasonClusterChanged, message))
	}
	if x.Action == decide.Abandon {
		r.Warnings = append(r.Warnings, warning(reasonAbandoned, x.Message))
	}
	return r.Report
}

func (r *reporter) ready() {
	x, deleted := r.x, r.d.Goal == decide.Deleted
	progress, live := cmp.Or(r.o.Progress, &decide.Progress{}).Message, cmp.Or(r.o.Live, &decide.Live{})
	notReady := func(reason xpv2.ConditionReason, message string) {
		r.set(xpv2.TypeReady, corev1.ConditionFalse, reason, message)
	}
	switch {
	case x.Action == decide.Nothing && deleted:
		notReady(common.ReasonDeleting, cmp.Or(x.LeftAlone, "the Helm release is gone"))
	case x.Action == decide.Nothing && r.d.Goal == decide.NotInstalled:
		r.set(xpv2.TypeReady, corev1.ConditionTrue, common.ReasonNotInstalled, "")
	case x.Ready == decide.ReadyFromObjects && live.NotReady != nil:
		notReady(live.NotReady.Reason, live.NotReady.Message)
	case x.Ready == decide.ReadyFromObjects:
		r.set(xpv2.TypeReady, corev1.ConditionTrue, common.ReasonAvailable, "")
	case x.Ready == decide.ReadyUnchanged:
		c := r.Status.GetCondition(xpv2.TypeReady)
		r.set(c.Type, c.Status, c.Reason, c.Message)
	case x.Error != nil && progress == "" && x.Action.Operates():
		notReady(x.Error.Reason, x.Error.Message)
	case deleted && x.Action == decide.Uninstall:
		notReady(common.ReasonDeleting, cmp.Or(progress, "uninstalling"))
	default:
		notReady(x.Reason, cmp.Or(progress, x.Message))
	}
}

// synced shows the failure, if there is one, and gives an event when it is new. It comes after ready,
// whose message it puts in the order for a trace if there is none.
func (r *reporter) synced() {
	failure, live := r.x.Failure, cmp.Or(r.o.Live, &decide.Live{})
	if r.x.Error != nil {
		failure = r.x.Error.Message
	}
	if failure == "" && live.Failed {
		failure = live.NotReady.Message
	}
	if failure = cmp.Or(failure, live.DriftError); failure == "" {
		r.set(xpv2.TypeSynced, corev1.ConditionTrue, xpv2.ReasonReconcileSuccess, "")
		ready := r.Status.GetCondition(xpv2.TypeReady)
		r.set(ready.Type, ready.Status, ready.Reason, causeLast(ready.Message))
		return
	}
	message := causeLast(failure)
	if r.Status.GetCondition(xpv2.TypeSynced).Message != message {
		r.Events = append(r.Events, warning(reasonError, failure))
	}
	r.set(xpv2.TypeSynced, corev1.ConditionFalse, xpv2.ReasonReconcileError, message)
}

// warnOfIgnored tells of what has no effect, although a user may expect one.
func (r *reporter) warnOfIgnored() {
	rel := r.x.Release
	if last := rel.History.Last(); last.Test == revision.TestFailed && r.d.Test.Enabled {
		r.Warnings = append(r.Warnings, warning(reasonTestsFailed, fmt.Sprintf("The tests of revision %d failed: %s; ignoreFailures allows that", last.Number, last.TestError)))
	}
	if r.d.Invalid == "" && r.d.May.Update && !r.x.Comparison.NeedsChart {
		if message := r.d.Reference.Disagreement(rel.Summary.Chart, rel.Summary.Version); message != "" {
			r.Warnings = append(r.Warnings, warning(ReasonIgnoredInput, message))
		}
	}
	if r.d.IdleHealthRules && !r.o.Selection.Any() {
		r.Warnings = append(r.Warnings, warning(ReasonIgnoredInput, "healthRules have no effect without wait, healthCheck or waitFor."))
	}
	for _, message := range cmp.Or(r.o.Live, &decide.Live{}).Warnings {
		r.Warnings = append(r.Warnings, warning(ReasonIgnoredInput, message))
	}
}

// set replaces a condition. Whoever stores it keeps the old transition time if its status is the same.
func (r *reporter) set(t xpv2.ConditionType, status corev1.ConditionStatus, reason xpv2.ConditionReason, message string) {
	c := xpv2.Condition{
		Type: t, Status: status, Reason: reason, Message: message,
		ObservedGeneration: r.d.Generation, LastTransitionTime: metav1.NewTime(r.o.Now.Truncate(time.Second)),
	}
	// SetConditions is not used, because it keeps an equal condition that names no generation.
	i := slices.IndexFunc(r.Status.Conditions, func(c xpv2.Condition) bool { return c.Type == t })
	if i < 0 {
		r.Status.Conditions = append(r.Status.Conditions, c)
		return
	}
	r.Status.Conditions[i] = c
}

func warning(reason event.Reason, message string) event.Event {
	return event.Event{Type: event.TypeWarning, Reason: reason, Message: message}
}
