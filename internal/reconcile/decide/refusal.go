package decide

import (
	"cmp"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// InputChecks numbers the checks that give Refusals, and is noted on each revision whose input
// passed them. Raise it with a new check, so that what was deployed without it stays Ready.
const InputChecks = 1

// Refusals say why values or patches would not reach the chart as they were given. Unlike
// Desired.Invalid, they stop only a new revision: a release that is deployed stays Ready.
type Refusals struct {
	Always string
	// Helm3 is about input that only Helm 4 reads whole.
	Helm3 string
}

// For returns why no revision may be made with an engine, or "".
func (r Refusals) For(e revision.Engine) string {
	if e.Helm == 4 {
		return r.Always
	}
	return cmp.Or(r.Always, r.Helm3)
}

// engineFor returns the engine of r's next revision.
func (d Desired) engineFor(r Release) revision.Engine {
	if r.History.Absent() {
		return d.Engine.Next(revision.Engine{})
	}
	return d.Engine.Next(r.Summary.Engine)
}

// Refusal returns why r may get no new revision from this spec, or "".
func (d Desired) Refusal(r Release) string { return d.Refusals.For(d.engineFor(r)) }
