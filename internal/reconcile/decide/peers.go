package decide

import (
	"fmt"
	"slices"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// A Peer is another Release, as the control plane has it.
type Peer struct {
	Name string
	// Status is nil if the Release does not exist.
	Status     *common.ReleaseStatus
	Generation int64
	Goal       Goal
	// Pinned is true while it has the annotation rollback-to.
	Paused, Pinned bool
	// Target is where its spec puts the Helm release, and DependsOn the names in its dependsOn.
	Target    common.Target
	DependsOn []string
}

// ready returns the condition Ready, or the zero value if that is lost or speaks of an earlier spec.
// Unlike common.Describes, it does not trust upstream's, because others deploy on its word.
func (p Peer) ready() xpv2.Condition {
	if c := p.Status.GetCondition(xpv2.TypeReady); c.ObservedGeneration == p.Generation {
		return c
	}
	return xpv2.Condition{}
}

// Unmet says why the peer is not fit to depend on, or returns "".
func (p Peer) Unmet() string {
	switch {
	case p.Status == nil:
		return "does not exist"
	case p.Goal == Deleted:
		return "is being deleted"
	case p.Goal == NotInstalled:
		return "has installed: false"
	case p.ready().Status != corev1.ConditionTrue:
		return "is not Ready"
	default:
		return ""
	}
}

// HasRelease reports whether the peer has, or is making, a Helm release.
func (p Peer) HasRelease() bool {
	if p.Status == nil {
		return false
	}
	at := p.Status.AtProvider
	installed := at.Revision > 0 && at.State != string(revision.Uninstalled)
	runsHooks := at.Apply != nil && at.Apply.Phase == common.ApplyRunning
	return installed || runsHooks || p.Status.GetCondition(xpv2.TypeReady).Reason == common.ReasonInstalling
}

// Awaits returns the names of the Releases that the peer says it is waiting for.
func (p Peer) Awaits() []string {
	if p.Status == nil {
		return nil
	}
	switch ready, rollout := p.ready(), p.Status.AtProvider.Rollout; {
	case ready.Reason == "":
		return nil
	case rollout != nil && rollout.WaitingFor != "":
		return []string{rollout.WaitingFor}
	case ready.Reason == common.ReasonWaitingForRelease:
		return p.DependsOn
	default:
		return nil
	}
}

// Order is what dependsOn links a Release to.
type Order struct {
	// Dependencies are read for a Release that is to be present. Cycle names one among them, and is
	// looked for only while one is unmet.
	Dependencies []Peer
	Cycle        string
	// Dependents are read for one that is to be uninstalled. They lack those in a cycle with it.
	Dependents []Peer
}

// awaitDependencies returns the step that holds a deploy for dependsOn, if there is one.
func awaitDependencies(o Order) (Step, bool) {
	if o.Cycle != "" {
		return stall(common.ReasonDependencyCycle, "dependsOn forms a cycle, %s: remove one of its links", o.Cycle), true
	}
	for _, p := range o.Dependencies {
		if why := p.Unmet(); why != "" {
			return wait(common.ReasonWaitingForRelease, time.Time{}, "Release %s, which this one depends on, %s", p.Name, why), true
		}
	}
	return Step{}, false
}

// awaitDependents returns the step that holds an uninstall for the Releases that depend on this one, if there is one.
func awaitDependents(o Order) (Step, bool) {
	var names []string
	for _, p := range o.Dependents {
		if p.HasRelease() {
			names = append(names, p.Name)
		}
	}
	if len(names) == 0 {
		return Step{}, false
	}
	step := wait(common.ReasonWaitingForRelease, time.Time{}, "Release %s, which depends on this one, has to be uninstalled first", slices.Min(names))
	if len(names) > 1 {
		step.Message += fmt.Sprintf(", as do %d more", len(names)-1)
	}
	return step, true
}
