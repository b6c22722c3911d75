package decide

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/providerhelm/provider-helm/internal/chart/reference"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// Wanted is what a revision is compared with.
type Wanted struct {
	Reference reference.Reference
	// Chart is what the reference gave, if it has been downloaded.
	Chart *Chart
	// TooNew is true if that is other content under the deployed version, and younger than minAge.
	TooNew bool
	// Resumes is true if the revision has gone back from a chart that the reference had given since.
	Resumes bool
	Values  WantedValues
	// Refused is true if no revision may be made from the values and patches.
	Refused bool
	Engine  EngineChoice
	// These are as in revision.Facts.
	Owner, Source, Origin, Patches, Force, Metadata, Namespace, ValuesFiles string
}

// Deployed is a revision. On one without our facts about its chart, Patches and
// Digest are what upstream's status says.
type Deployed struct {
	revision.Facts
	Chart, Version string
	Values         StoredValues
	Engine         revision.Engine
	// Foreign is true if no revision of the release has an owner label.
	Foreign bool
}

// A Comparison says how a revision differs from the spec.
type Comparison struct {
	// Changes are the differences known so far, such as "chart URL changed".
	Changes []string
	// ChartDiffers is true if the first of them is the chart.
	ChartDiffers bool
	// NeedsChart is true when only a download can tell whether the chart differs.
	NeedsChart bool
	// Relabel is true when the revision's labels need to be written.
	Relabel bool
	// AdoptionRefusal says why a release that the provider never labelled must not be upgraded.
	AdoptionRefusal string
	// OtherChart says that the upgrade would put a chart of another name in its place.
	OtherChart string
}

// Matches reports whether the revision is known to be what the spec asks for.
func (c Comparison) Matches() bool { return len(c.Changes) == 0 && !c.NeedsChart }

// OtherDiffers reports whether anything but the chart differs.
func (c Comparison) OtherDiffers() bool {
	return len(c.Changes) > 1 || len(c.Changes) == 1 && !c.ChartDiffers
}

// compare runs IsUpToDate on a release's last revision, if the spec is to be deployed over one.
func compare(d *Desired, now time.Time, m *State, r Release) Comparison {
	if d.Goal != Present || d.RollbackTo != "" || d.Invalid != "" || r.OtherOwner != "" || r.History.Absent() || r.Summary.Corrupt != "" {
		return Comparison{}
	}
	last, labels := r.History.Last(), d.Labels
	have := Deployed{Facts: last.Facts, Chart: r.Summary.Chart, Version: r.Summary.Version, Values: r.Values, Engine: r.Summary.Engine, Foreign: r.History.Owner() == ""}
	have.Patches, have.Digest = r.Summary.Patches, r.Summary.Digest
	if have.Foreign && d.Imported != "" && d.Imported == d.ImportKey(last.UID) {
		have.Source, have.Origin, have.Patches, have.Metadata = labels.Source, labels.Origin, labels.Patches, labels.Metadata
		have.ValuesFiles = labels.ValuesFiles
	}
	want := Wanted{
		Reference: d.Reference, Chart: m.Chart, Values: d.Values, Refused: d.Refusal(r) != "", Engine: d.Engine,
		Owner: d.Owner, Source: labels.Source, Origin: labels.Origin, Patches: labels.Patches, Metadata: labels.Metadata, ValuesFiles: labels.ValuesFiles,
		Force: forceFor(d, r.History, m.SpentForce), Namespace: have.Namespace,
	}
	want.Resumes = keptRevision(d, r.History).Content != last.Content
	want.TooNew = !republishedUntil(d, now, r, m.Chart).IsZero()
	if d.KeepsNamespace {
		want.Namespace = labels.Namespace
	}
	return IsUpToDate(want, have)
}

// IsUpToDate says how a revision differs from what is wanted. It is up to date
// if there are no changes and the verdict needs no download.
func IsUpToDate(want Wanted, have Deployed) Comparison {
	c := Comparison{Changes: otherChanges(want, have)}
	refreshed := want.Chart != nil && want.Chart.Refreshed && !want.TooNew
	known := knownToMatch(want, have) && !refreshed && !want.Resumes
	switch {
	case known && (want.Chart == nil || len(c.Changes) == 0):
	case known:
		// The upgrade is due anyway, and has to say so if the deployed chart could not be had.
		if change := unaskedChange(want, have); change != "" {
			c.Changes, c.ChartDiffers = slices.Insert(c.Changes, 0, change), true
		}
	case want.Chart == nil:
		c.NeedsChart = true
	case !sameChart(want, have):
		c.Changes, c.ChartDiffers = slices.Insert(c.Changes, 0, chartChange(want, have)), true
		c.AdoptionRefusal = adoptionRefusal(want, have)
		if have.Chart != want.Chart.Name {
			c.OtherChart = fmt.Sprintf("adopting the release would replace its chart %s with %s", have.Chart, want.Chart.Name)
		}
	case len(c.Changes) > 0 && unaskedChange(want, have) != "":
		c.Changes, c.ChartDiffers = slices.Insert(c.Changes, 0, unaskedChange(want, have)), true
	default:
		c.Relabel = have.Source != want.Source || have.Digest != want.Chart.Digest || want.Resumes
	}
	if isForced(want, have) {
		c.AdoptionRefusal, c.OtherChart = "", ""
	}
	c.Relabel = c.Relabel || have.Source == "" || have.Owner != want.Owner || have.Namespace != want.Namespace
	return c
}

func isForced(want Wanted, have Deployed) bool { return want.Force != "" && want.Force != have.Force }

// otherChanges returns the differences in all but the chart.
func otherChanges(want Wanted, have Deployed) (changes []string) {
	if change := valuesChange(want, have); change != "" {
		changes = append(changes, change)
	}
	if want.ValuesFiles != have.ValuesFiles {
		changes = append(changes, "chart.valuesFiles changed")
	}
	if want.Patches != have.Patches {
		changes = append(changes, "patches changed")
	}
	if want.Metadata != have.Metadata {
		changes = append(changes, "commonMetadata changed")
	}
	changes = append(changes, want.Engine.Changes(have.Engine)...)
	if isForced(want, have) {
		changes = append(changes, "upgrade forced")
	}
	return changes
}

// unaskedChange says how the downloaded chart differs from the revision's, where that alone makes no upgrade.
func unaskedChange(want Wanted, have Deployed) string {
	switch chart := want.Chart; {
	case have.Content != "" && have.Content != chart.Identity():
		return "the deployed chart is gone from its host, so the chart changed too"
	case have.Commit == "" && chart.Commit != "":
		return fmt.Sprintf("the adopted chart is replaced by that of commit %.7s", chart.Commit)
	case have.Dependencies != "" && have.Dependencies != chart.Dependencies:
		return "the chart's dependencies have newer versions"
	default:
		return ""
	}
}

// valuesChange says how the values differ from a revision's, or is empty.
func valuesChange(want Wanted, have Deployed) string {
	switch {
	case want.Refused && have.InputChecks >= InputChecks:
		// The revision's input was accepted, so it was another one, even if Helm reads both alike.
		return "values or patches changed"
	case want.Refused && want.Values.Helm3Hash == have.Values.Hash:
		return ""
	case want.Values.Hash != have.Values.Hash:
		return "values changed: " + have.Values.Changed
	case want.Values.Digits != have.Values.Digits && have.InputChecks > 0:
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
	if have.Source == want.Source {
		return true
	}
	if !ref.Versioned() || !ref.Admits(have.Version) || ref.Digest != "" && ref.Digest != have.Digest {
		return false
	}
	if have.Source == "" {
		return ref.Name() == have.Chart
	}
	return have.Origin == want.Origin
}

func sameChart(want Wanted, have Deployed) bool {
	if have.Content != "" {
		return have.Content == want.Chart.Identity()
	}
	// A revision that was adopted with no download has no content hash. A chart of the same
	// name and version in another repository may differ from it.
	if have.Source != "" && have.Origin != want.Origin {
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
	case want.Resumes && !want.Chart.Refreshed:
		return "returning to the chart from before the rollback"
	case ref.InGit() && have.Source == want.Source:
		return fmt.Sprintf("the chart's files changed between commits %.7s and %.7s", have.Commit, want.Chart.Commit)
	case ref.InGit():
		return fmt.Sprintf("chart.git changed, and gives commit %.7s", want.Chart.Commit)
	case have.Source == want.Source && have.Version != want.Chart.Version:
		return "the chart reference now gives another version"
	case have.Source == want.Source:
		return "chart content changed"
	case ref.Digest != "" && ref.Digest != have.Digest:
		return "chart digest changed"
	case !ref.Versioned():
		return "chart URL changed"
	case have.Origin == want.Origin:
		return "chart version changed"
	default:
		return "chart repository or name changed"
	}
}
