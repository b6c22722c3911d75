package observe

import (
	"cmp"
	"context"
	"slices"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

const (
	maxObjects  = 200
	recentCount = 5
)

// summarize adds the summary to a release whose history has been read.
func (s *Snapshot) summarize(ctx context.Context, in inputs.Inputs, c *helm.Client, r decide.Release, saved decide.Saved) decide.Release {
	if len(r.History) == 0 {
		return r
	}
	m := summarizer{Snapshot: s, in: in, client: c, history: r.History}
	if saved.Recorded == nil || decide.SamePlace(*saved.Recorded, r.Place) {
		m.known = saved.Seen
	}
	record, err := c.Summary(ctx, r.History.Last())
	if err == nil {
		r.Summary, err = m.summary(ctx, record)
	}
	if err != nil {
		return s.unavailable(r.Place, err)
	}
	r.Values = decide.StoredValues{Hash: record.ValuesHash, Digits: record.Digits}
	if in.Err == nil && record.ValuesHash != in.ValuesHash {
		r.Values.Changed = inputs.Shorten(manifest.SomePaths(values.Diff(record.Values, in.Values)))
	}
	if r.Ended, err = m.ended(ctx, r.Summary.RevisionSummary); err != nil {
		return s.unavailable(r.Place, err)
	}
	return r
}

// A summarizer describes one history. Of the older records it decodes only those that known,
// the last summary, does not describe already.
type summarizer struct {
	*Snapshot
	in      inputs.Inputs
	client  *helm.Client
	history revision.History
	known   decide.Summary
}

func (m summarizer) summary(ctx context.Context, record *storage.Summary) (s decide.Summary, err error) {
	last := m.history.Last()
	if err := m.hideStoredSecrets(ctx); err != nil {
		return s, err
	}
	s.RevisionSummary = m.describe(last, record)
	s.OwnershipTaken = !m.history.Absent() && (m.known.OwnershipTaken || last.TookOwnership)
	if s.Deployed, err = m.deployed(ctx); err != nil {
		return s, err
	}
	if s.Recent, err = m.recent(ctx, record.Version); err != nil {
		return s, err
	}
	s.Objects, s.ObjectCount, err = m.objects(ctx)
	return s, err
}

// ended describes the last revision that has ended.
func (m summarizer) ended(ctx context.Context, last decide.RevisionSummary) (decide.RevisionSummary, error) {
	r := m.history.Ended()
	if r.Number == last.Revision {
		return last, nil
	}
	if m.knows(r) && m.known.Revision == r.Number {
		return m.known.RevisionSummary, nil
	}
	record, err := m.client.Summary(ctx, r)
	if err != nil {
		return last, err
	}
	return m.describe(r, record), nil
}

// knows reports whether the last summary saw a revision in its present state.
func (m summarizer) knows(r revision.Revision) bool {
	return slices.ContainsFunc(m.known.Recent, func(k common.Revision) bool { return k.Record == r.UID && k.State == string(r.State) })
}

// succeeded returns the revision that last succeeded. An uninstall that was called off leaves that
// one marked as failed, so until another is deployed the last summary knows better than the history.
func (m summarizer) succeeded() (revision.Revision, bool) {
	if _, ok := m.history.Deployed(); !ok && m.known.Deployed != nil {
		r, found := m.history.Live().Find(m.known.Deployed.Revision)
		if found && slices.ContainsFunc(m.known.Recent, func(k common.Revision) bool { return k.Record == r.UID }) {
			return r, true
		}
	}
	return m.history.Succeeded()
}

func (m summarizer) deployed(ctx context.Context) (*common.DeployedRevision, error) {
	r, ok := m.succeeded()
	if !ok {
		return nil, nil
	}
	if known := m.known.Deployed; known != nil && known.Revision == r.Number && m.knows(r) {
		return known, nil
	}
	record, err := m.client.Summary(ctx, r)
	if err != nil {
		return nil, err
	}
	return &common.DeployedRevision{Revision: r.Number, Version: record.Version, AppVersion: record.AppVersion, At: common.At(r.Created)}, nil
}

func (m summarizer) describe(r revision.Revision, record *storage.Summary) decide.RevisionSummary {
	known := m.known
	s := decide.RevisionSummary{
		Revision: r.Number, State: r.State, Chart: record.Chart, Version: record.Version, AppVersion: record.AppVersion,
		Digest: r.Digest, Commit: r.Commit, Address: r.Address, Patches: r.Patches, Engine: revision.EngineOf(r.Facts, record.ApplyMethod),
		Started: record.Started, Corrupt: record.Corrupt, IgnoredValues: r.IgnoredValues,
	}
	// Upstream keeps these two in status only, and its status lists no revisions.
	if unlabelled := r.Source+r.Patches+r.Digest == ""; unlabelled && (len(known.Recent) == 0 || known.Revision == r.Number) {
		s.Patches, s.Digest = known.Patches, known.Digest
	}
	switch {
	case r.Inputs != "":
		// The provider redacted it when it wrote it.
		s.Description = inputs.Shorten(record.Description)
	case r.State != revision.Failed || m.in.Err == nil:
		s.Description = m.Redactor.Clean(record.Description)
	case known.Revision == r.Number:
		s.Description = known.Description
	default:
		// Without the inputs there is no telling what in it is secret.
		s.Description = "see helm history"
	}
	switch {
	case !m.in.Params.ShowNotes || m.history.Absent():
	case m.in.Err == nil && record.ValuesHash == m.in.ValuesHash:
		// With other values than the revision's, there is no telling what in its notes is secret.
		s.Notes = m.Redactor.Clean(record.Notes)
	case known.Revision == r.Number:
		s.Notes = known.Notes
	}
	return s
}

// hideStoredSecrets extends the redactor by the secrets of the last and the deployed revision.
func (m summarizer) hideStoredSecrets(ctx context.Context) error {
	revisions := revision.History{m.history.Last()}
	if deployed, ok := m.history.Deployed(); ok && deployed.UID != revisions[0].UID {
		revisions = append(revisions, deployed)
	}
	for _, r := range revisions {
		record, err := m.client.Summary(ctx, r)
		if err != nil {
			return err
		}
		m.Redactor = m.Redactor.WithRevision(record, m.in.Content)
	}
	return nil
}

func (m summarizer) recent(ctx context.Context, lastVersion string) (out []common.Revision, err error) {
	known := m.known.Recent
	deployed, _ := m.succeeded()
	for _, r := range slices.Backward(m.history) {
		if len(out) >= recentCount && r.Number != deployed.Number {
			continue
		}
		entry := common.Revision{Revision: r.Number, State: string(r.State), Time: common.At(r.Created), Reason: inputs.Shorten(r.Reason), Record: r.UID}
		i := slices.IndexFunc(known, func(k common.Revision) bool { return k.Record == r.UID })
		switch {
		case len(out) == 0:
			entry.Version = lastVersion
		case i >= 0:
			// The Helm CLI drops annotations from a record that it supersedes.
			entry.Version, entry.Reason = known[i].Version, cmp.Or(entry.Reason, known[i].Reason)
		default:
			record, err := m.client.Summary(ctx, r)
			if err != nil {
				return nil, err
			}
			entry.Version = record.Version
		}
		entry.Reason = cmp.Or(entry.Reason, "made outside the provider")
		out = append(out, entry)
	}
	return out, nil
}

// objects lists those of the deployed revision.
func (m summarizer) objects(ctx context.Context) (objs []common.Object, count int, err error) {
	deployed, ok := m.history.Deployed()
	if !ok {
		return nil, 0, nil
	}
	if m.knows(deployed) {
		return m.known.Objects, m.known.ObjectCount, nil
	}
	if record, err := m.client.Summary(ctx, deployed); err != nil || record.Corrupt != "" {
		return nil, 0, err
	}
	refs, err := m.client.Objects(ctx, deployed)
	if err != nil {
		return nil, 0, err
	}
	if len(refs) > maxObjects {
		// If the namespace is deleted with the records in it, this list is all that tells of
		// the objects outside it. So those come first.
		inside := func(r manifest.Ref) bool { return r.Namespace == m.in.Desired.Target.Namespace }
		refs = slices.Concat(slices.DeleteFunc(slices.Clone(refs), inside), slices.DeleteFunc(slices.Clone(refs), func(r manifest.Ref) bool { return !inside(r) }))
	}
	for _, r := range refs[:min(len(refs), maxObjects)] {
		objs = append(objs, m.Redactor.Object(r))
	}
	return objs, len(refs), nil
}
