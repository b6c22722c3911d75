package pass

import (
	"fmt"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/clients/helm/values"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
	"github.com/providerhelm/provider-helm/internal/reconcile/observe"
)

// Wanted is what a revision is compared with.
type Wanted struct {
	Reference reference.Reference
	// Chart is what the reference gave, if it has been downloaded.
	Chart *decide.Chart

	Values values.Values
	// These are as in inputs.Content.
	ValuesHash, Helm3ValuesHash, Digits string
	// Refused is true if no revision may be made from the values and patches.
	Refused bool

	Patches string
	Engine  decide.EngineChoice
	// These are as in revision.Facts.
	Owner, Force, Metadata, Namespace string
}

// Deployed is a revision. On one without our facts about its chart, Patches and
// Digest are what upstream's status says.
type Deployed struct {
	revision.Facts
	*storage.Summary
	// Foreign is true if no revision of the release has an owner label.
	Foreign bool
}

// IsUpToDate says how a revision differs from what is wanted. It is up to date
// if there are no changes and the verdict needs no download.
func IsUpToDate(want Wanted, have Deployed) decide.Comparison {
	var c decide.Comparison
	switch {
	case knownToMatch(want, have) && (want.Chart == nil || !want.Chart.Refreshed):
	case want.Chart == nil:
		c.NeedsChart = true
	case !sameChart(want, have):
		c.Changes, c.Hold = append(c.Changes, chartChange(want, have)), hold(want, have)
		if have.Chart != want.Chart.Name {
			c.OtherChart = fmt.Sprintf("adopting the release would replace its chart %s with %s", have.Chart, want.Chart.Name)
		}
	default:
		c.Relabel = have.Source != revision.Hash(want.Reference.ID()) || have.Digest != want.Chart.Digest
	}
	if change := valuesChange(want, have); change != "" {
		c.Changes = append(c.Changes, change)
	}
	if want.Patches != have.Patches {
		c.Changes = append(c.Changes, "patches changed")
	}
	if want.Metadata != have.Metadata {
		c.Changes = append(c.Changes, "commonMetadata changed")
	}
	c.Changes = append(c.Changes, want.Engine.Changes(revision.EngineOf(have.Facts, have.ApplyMethod))...)
	if want.Force != "" && want.Force != have.Force {
		c.Changes, c.Hold, c.OtherChart = append(c.Changes, "upgrade forced"), "", ""
	}
	c.Relabel = c.Relabel || have.Source == "" || have.Owner != want.Owner || have.Namespace != want.Namespace
	return c
}

// valuesChange says how the values differ from a revision's, or is empty.
func valuesChange(want Wanted, have Deployed) string {
	switch {
	case want.Refused && have.InputChecks >= decide.InputChecks:
		// The revision's input was accepted, so it was another one, even if Helm reads both alike.
		return "values or patches changed"
	case want.Refused && want.Helm3ValuesHash == have.ValuesHash:
		return ""
	case want.ValuesHash != have.ValuesHash:
		return "values changed: " + manifest.SomePaths(values.Diff(have.Values, want.Values))
	case want.Digits != have.Digits && have.InputChecks > 0:
		// Only our own records are sure to have every digit: the Helm CLI rounds on a rollback.
		return "values changed: the last digits of a long integer"
	default:
		return ""
	}
}

// knownToMatch reports whether the revision is known, with no download, to hold a
// chart that the reference asks for.
func knownToMatch(want Wanted, have Deployed) bool {
	ref := want.Reference
	if have.Source == revision.Hash(ref.ID()) {
		return true
	}
	if !ref.Versioned() || !ref.Admits(have.Version) || ref.Digest != "" && ref.Digest != have.Digest {
		return false
	}
	if have.Source == "" {
		return ref.Name() == have.Chart
	}
	return have.Origin == revision.Hash(ref.Origin())
}

func sameChart(want Wanted, have Deployed) bool {
	if have.Content != "" {
		return have.Content == want.Chart.Identity()
	}
	// A revision that was adopted with no download has no content hash. A chart of the same
	// name and version in another repository may differ from it.
	if have.Source != "" && have.Origin != revision.Hash(want.Reference.Origin()) {
		return false
	}
	pinned := want.Reference.Digest
	return have.Chart == want.Chart.Name && strings.TrimPrefix(have.Version, "v") == strings.TrimPrefix(want.Chart.Version, "v") &&
		(pinned == "" || have.Digest == "" || pinned == have.Digest)
}

func chartChange(want Wanted, have Deployed) string {
	ref := want.Reference
	switch {
	case have.Source == "" && have.Foreign:
		return "the deployed chart is not the one in the spec"
	case have.Source == "":
		return "the chart was changed outside the provider"
	case ref.InGit() && have.Source == revision.Hash(ref.ID()):
		return fmt.Sprintf("the chart's files changed between commits %.7s and %.7s", have.Commit, want.Chart.Commit)
	case ref.InGit():
		return fmt.Sprintf("chart.git changed, and gives commit %.7s", want.Chart.Commit)
	case have.Source == revision.Hash(ref.ID()) && have.Version != want.Chart.Version:
		return "the chart reference now gives another version"
	case have.Source == revision.Hash(ref.ID()):
		return "chart content changed"
	case ref.Digest != "" && ref.Digest != have.Digest:
		return "chart digest changed"
	case !ref.Versioned():
		return "chart URL changed"
	case have.Origin == revision.Hash(ref.Origin()):
		return "chart version changed"
	default:
		return "chart repository or name changed"
	}
}

// hold says why taking over a release must not change its chart unasked.
func hold(want Wanted, have Deployed) string {
	if !have.Foreign {
		return ""
	}
	if want.Reference.Floating() {
		return fmt.Sprintf("adopting the release would follow %s from %s to %s", want.Reference, have.Version, want.Chart.Version)
	}
	from, errFrom := semver.NewVersion(have.Version)
	to, errTo := semver.NewVersion(want.Chart.Version)
	if errFrom == nil && errTo == nil && have.Chart == want.Chart.Name && to.LessThan(from) {
		return fmt.Sprintf("adopting the release would lower its chart from %s to %s", have.Version, want.Chart.Version)
	}
	return ""
}

// compare runs IsUpToDate on the wanted release's last revision, if there is one to compare.
func compare(in inputs.Inputs, seen observe.Snapshot, state decide.State) decide.Comparison {
	d, r := in.Desired, seen.Wanted
	if d.Goal != decide.Present || d.RollbackTo != "" || in.Err != nil || seen.Progress != nil || seen.Record == nil || r.History.Absent() || r.Summary.Corrupt != "" {
		return decide.Comparison{}
	}
	have := Deployed{Facts: r.History.Last().Facts, Summary: seen.Record, Foreign: r.History.Owner() == ""}
	have.Patches, have.Digest = r.Summary.Patches, r.Summary.Digest
	if have.Foreign && in.GetAnnotations()[common.AnnotationImported] == in.ImportKey(r.History.Last().UID) {
		have.Source, have.Origin, have.Patches, have.Metadata = d.Labels.Source, d.Labels.Origin, d.Labels.Patches, d.Labels.Metadata
	}
	want := Wanted{
		Reference: in.Chart, Chart: state.Chart, Values: in.Values, ValuesHash: in.ValuesHash, Engine: d.Engine,
		Owner: d.Owner, Patches: d.Labels.Patches, Force: state.Force(d, r.History), Metadata: d.Labels.Metadata, Namespace: have.Namespace,
	}
	want.Helm3ValuesHash, want.Digits, want.Refused = in.Helm3ValuesHash, in.Digits, d.Refusal(r) != ""
	if d.KeepsNamespace {
		want.Namespace = d.Labels.Namespace
	}
	c := IsUpToDate(want, have)
	for i, change := range c.Changes {
		c.Changes[i] = inputs.Shorten(change)
	}
	return c
}
