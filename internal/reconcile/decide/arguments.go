package decide

import (
	"cmp"
	"fmt"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// Arguments are what the action's operation needs besides the spec and the step.
type Arguments struct {
	// Download is for Resolve.
	Download Download
	// Facts go on the revision that the action makes or adopts.
	Facts revision.Facts
	// BaseFacts, if set, go on the deployed revision before an Upgrade.
	BaseFacts *revision.Facts
	// Engine and TakeOwnership are for an action that renders the chart.
	Engine        revision.Engine
	TakeOwnership bool
	// Refreshed is true if the chart to deploy has changed under an unchanged reference.
	Refreshed bool
	// ClusterChanged is true for an Install on another cluster than the one that has the release.
	ClusterChanged bool
	// Leftovers are the objects of revisions whose records are lost, as far as status lists them.
	// LeftoverCount counts all. An uninstall removes them.
	Leftovers     []common.Object
	LeftoverCount int
	// EarlierHooks are the results that the step's HookRun already has.
	EarlierHooks []common.HookResult
}

// FirstInstall returns the arguments of a download and an install on a cluster that has nothing.
func FirstInstall(d Desired) Decision {
	r, step := &subject{Release: Release{Place: d.Target}}, resolve()
	return Decision{Step: step, Arguments: argumentsFor(&d, &Observed{}, r, &State{}, step), Release: &r.Release}
}

func argumentsFor(d *Desired, o *Observed, r *subject, m *State, step Step) Arguments {
	deployTo := r.Release
	if step.Action == DryRun {
		deployTo = o.Wanted
	}
	a := Arguments{Engine: d.engineFor(deployTo), TakeOwnership: d.TakeOwnership && !deployTo.Summary.OwnershipTaken}
	if d.Goal != Present && recordsLost(r, m) {
		a.Leftovers, a.LeftoverCount = m.Seen.Objects, m.Seen.ObjectCount
	}
	a.ClusterChanged = step.Action == Install && recordsLost(r, m) && m.ServerHash != "" && m.ServerHash != r.ServerHash
	if base, ok := r.History.Deployed(); ok && m.Chart != nil {
		a.Refreshed = m.Chart.Refreshed && base.Source == d.Labels.Source && base.Content != m.Chart.Identity()
	}
	if step.HookRun != nil {
		a.EarlierHooks = m.Hooks
	}

	switch step.Action {
	case Resolve:
		a.Download = download(d, o.Now, r, m)
	case Install, Upgrade:
		a.Facts, a.BaseFacts = deployFacts(d, r, m.Chart, step), upstreamFacts(r)
	case Adopt:
		a.Facts = adoptFacts(d, r, m.Chart)
	case Rollback:
		a.Facts = rollbackFacts(d, r, step)
	default:
	}
	return a
}

func deployFacts(d *Desired, r *subject, chart *Chart, step Step) revision.Facts {
	f := d.Labels
	f.Owner, f.Inputs, f.InputChecks = d.Owner, d.InputsHash, InputChecks
	f.Approved, f.Reason = step.Approved, step.Message
	f.Content, f.Digest, f.Commit = chart.Identity(), chart.Digest, chart.Commit
	f.Address, f.Dependencies = chart.Address, chart.Dependencies
	f.Force = cmp.Or(f.Force, r.last.Force)
	f.FirstInstall = step.Action == Install
	f.TookOwnership = d.TakeOwnership || r.Summary.OwnershipTaken
	if base, ok := r.History.Deployed(); ok {
		f.Base = base.Number
		if _, kept := r.History.Find(base.Base); kept && testFailed(d, base) {
			f.Base = base.Base
		}
	}
	if d.TestsGate() {
		f.Test = revision.TestPending
	}
	return f
}

func rollbackFacts(d *Desired, r *subject, step Step) revision.Facts {
	f := revision.Facts{Owner: d.Owner, Reason: fmt.Sprintf("rollback to revision %d: %s", step.Revision, step.Message)}
	if d.RollbackTo != "" {
		f.Inputs = pinInputs(d)
	} else {
		f.Inputs, f.Approved = d.InputsHash, r.last.Approved
	}
	return f
}

// upstreamFacts returns the last revision's facts with the patches and digest that only
// upstream's status knows, if it does. A rollback to that revision will need them.
func upstreamFacts(r *subject) *revision.Facts {
	f := r.last.Facts
	labelled := f.Patches == r.Summary.Patches && f.Digest == r.Summary.Digest
	if r.last.State != revision.Deployed || labelled {
		return nil
	}
	f.Patches, f.Digest = r.Summary.Patches, r.Summary.Digest
	return &f
}

// adoptFacts takes the downloaded chart, or nil.
func adoptFacts(d *Desired, r *subject, chart *Chart) revision.Facts {
	f, c := r.last.Facts, r.comparison
	if c.Matches() && f.Rollback {
		// The change that failed was taken back, so asking for it again is no retry.
		f.Approved = ""
	}
	if c.Matches() && c.Relabel {
		f.Digest = r.Summary.Digest
		// A chart that was downloaded for a change that has been taken back was not compared.
		compared := chart != nil && (chart.Refreshed || f.Source != d.Labels.Source)
		if compared && (f.Content == "" || f.Content == chart.Identity()) {
			// An adopted chart has only the name and version of the one in Git, so no commit is claimed for it.
			if f.Commit != "" {
				f.Commit = chart.Commit
			}
			f.Content, f.Digest = chart.Identity(), chart.Digest
		}
		if keptRevision(d, r.History).Content != r.last.Content {
			// The reference now gives the chart that the rollback went to, so there is none to return to.
			f.Rollback, f.Base = false, 0
		}
		f.Source, f.Origin, f.Patches, f.Metadata = d.Labels.Source, d.Labels.Origin, d.Labels.Patches, d.Labels.Metadata
		f.ValuesFiles = d.Labels.ValuesFiles
	}
	if f.Owner != d.Owner {
		// Remediation must not undo what another owner did.
		f.Base, f.Inputs, f.Approved = 0, "", ""
	}
	if f.Owner != d.Owner || !d.TestsGate() {
		f.FirstInstall, f.Adopted = false, nil
		if f.Test == revision.TestPending {
			f.Test = ""
		}
	}
	if c.Matches() && d.Labels.Force != "" {
		f.Force = d.Labels.Force
	}
	if d.KeepsNamespace {
		f.Namespace = d.Labels.Namespace
	}
	f.Owner, f.TookOwnership, f.Retained = d.Owner, r.Summary.OwnershipTaken, r.Retained
	return f
}
