package decide

import (
	"fmt"

	"github.com/Masterminds/semver/v3"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// adoptionRefusal says why taking over a release must not change its chart unasked.
func adoptionRefusal(want Wanted, have Deployed) string {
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

// refuseAdoption returns the step that keeps a release from being upgraded unasked, if it must be.
// A forced upgrade overrides both refusals, and an edit of the spec the second.
func refuseAdoption(d *Desired, r *subject, m *State) (Step, bool) {
	switch c := r.comparison; {
	case c.OtherChart != "" && !r.ours:
		return stall(common.ReasonAdoptionHeld, "%s: correct the name, or set the annotation %s to go ahead", c.OtherChart, common.AnnotationForceUpgrade), true
	case c.AdoptionRefusal != "" && !editedSinceRefusal(d, m):
		return stall(common.ReasonAdoptionHeld, "%s: edit the spec, or set the annotation %s, to go ahead", c.AdoptionRefusal, common.AnnotationForceUpgrade), true
	default:
		return Step{}, false
	}
}

func editedSinceRefusal(d *Desired, m *State) bool {
	laterGeneration := m.AdoptionHeldAt != 0 && d.Generation > m.AdoptionHeldAt
	otherSpec := m.AdoptionHeldFor != "" && m.AdoptionHeldFor != d.SpecHash
	return laterGeneration || otherSpec
}

// forceFor returns the force-upgrade value that counts for a release. One that was spent on the
// Release's own is no consent to upgrade someone else's.
func forceFor(d *Desired, h revision.History, spent string) string {
	if h.Owner() != d.Owner && d.Labels.Force == spent {
		return ""
	}
	return d.Labels.Force
}

// ImportKey is the value of the annotation imported that vouches for the Helm record with this UID.
// Manifests hold it, so it must never change.
func (d Desired) ImportKey(record string) string {
	parts := []string{record, d.Labels.Source, d.Labels.Patches, d.Labels.Metadata}
	if d.Labels.ValuesFiles != "" {
		parts = append(parts, d.Labels.ValuesFiles)
	}
	return revision.Hash(parts...)
}
