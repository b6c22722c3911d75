package decide

import (
	"cmp"
	"fmt"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// withArguments fills in what the operation for x needs.
func (s *situation) withArguments(x Decision) Decision {
	x.Release = s.subject()
	deployTo := s.Release
	if x.Action == DryRun {
		deployTo = s.Wanted
	}
	x.Engine, x.TakeOwnership = s.engineFor(deployTo), s.TakeOwnership && !deployTo.Summary.OwnershipTaken
	if s.Goal != Present && s.recordsLost() {
		x.Leftovers, x.LeftoverCount = s.Seen.Objects, s.Seen.ObjectCount
	}
	if base, ok := s.History.Deployed(); ok && s.Chart != nil {
		x.Refreshed = s.Chart.Refreshed && base.Source == s.Labels.Source && base.Content != s.Chart.Identity()
	}

	switch x.Action {
	case Resolve:
		x.Download = s.download()
	case Plan:
		if x.Plan.Action == common.OperationUninstall {
			break
		}
		if x.Plan.ToVersion = s.Chart.Version; s.Chart.Refreshed {
			x.Plan.RefreshedFor = s.planBasis()
		}
	case Install, Upgrade:
		x.Facts, x.BaseFacts = s.deployFacts(x), s.upstreamFacts()
	case Adopt:
		x.Facts = s.adoptFacts()
	case Rollback:
		x.Facts.Owner, x.Facts.Reason = s.Owner, fmt.Sprintf("rollback to revision %d: %s", x.Revision, x.Message)
	default:
	}
	if x.Apply != nil {
		s.nameChart(x.Apply)
		x.EarlierHooks = s.Hooks
	}
	return x
}

func (s *situation) deployFacts(x Decision) revision.Facts {
	f := s.Labels
	f.Owner, f.Inputs, f.Approved, f.Reason = s.Owner, s.InputsHash, x.Approved, x.Message
	f.Content, f.Digest, f.Commit, f.Force = s.Chart.Identity(), s.Chart.Digest, s.Chart.Commit, cmp.Or(f.Force, s.last.Force)
	f.InputChecks = InputChecks
	f.FirstInstall, f.TookOwnership = x.Action == Install, x.TakeOwnership || s.Summary.OwnershipTaken
	if base, ok := s.History.Deployed(); ok {
		f.Base = base.Number
		if _, kept := s.History.Find(base.Base); base.Test == revision.TestFailed && s.TestsGate() && kept {
			f.Base = base.Base
		}
	}
	if s.TestsGate() {
		f.Test = revision.TestPending
	}
	return f
}

// upstreamFacts returns the last revision's facts with the patches and digest that only
// upstream's status knows, if it does. A rollback to that revision will need them.
func (s *situation) upstreamFacts() *revision.Facts {
	f := s.last.Facts
	if s.last.State != revision.Deployed || f.Patches == s.Summary.Patches && f.Digest == s.Summary.Digest {
		return nil
	}
	f.Patches, f.Digest = s.Summary.Patches, s.Summary.Digest
	return &f
}

func (s *situation) adoptFacts() revision.Facts {
	f, c := s.last.Facts, s.Comparison
	matches := len(c.Changes) == 0 && !c.NeedsChart
	if matches && f.Rollback {
		// The change that failed was taken back, so asking for it again is no retry.
		f.Approved = ""
	}
	if matches && c.Relabel {
		f.Digest = s.Summary.Digest
		// A chart that was downloaded for a change that has been taken back was not compared.
		if s.Chart != nil && (s.Chart.Refreshed || f.Source != s.Labels.Source) {
			f.Content, f.Digest, f.Commit = s.Chart.Identity(), s.Chart.Digest, s.Chart.Commit
		}
		f.Source, f.Origin, f.Patches, f.Metadata = s.Labels.Source, s.Labels.Origin, s.Labels.Patches, s.Labels.Metadata
	}
	if f.Owner != s.Owner {
		// Remediation must not undo what another owner did.
		f.Base, f.Inputs, f.Approved = 0, "", ""
	}
	if f.Owner != s.Owner || !s.TestsGate() {
		f.FirstInstall, f.Adopted = false, nil
		if f.Test == revision.TestPending {
			f.Test = ""
		}
	}
	if matches && s.Labels.Force != "" {
		f.Force = s.Labels.Force
	}
	if s.KeepsNamespace {
		f.Namespace = s.Labels.Namespace
	}
	f.Owner, f.TookOwnership, f.Retained = s.Owner, s.Summary.OwnershipTaken, s.Retained
	return f
}
