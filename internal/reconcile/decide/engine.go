package decide

import (
	"cmp"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
)

// EngineChoice is what a Release and the provider say of how to render and apply.
type EngineChoice struct {
	// Helm and Method are the spec's, and zero where it leaves them unset.
	Helm   int
	Method common.ApplyMethod
	// DefaultHelm is the provider's flag.
	DefaultHelm int
}

// Next returns the engine of the next revision, given that of the last, or the zero
// value if the release is not installed.
func (c EngineChoice) Next(last revision.Engine) revision.Engine {
	e := revision.Engine{Helm: cmp.Or(c.Helm, max(c.DefaultHelm, last.Helm)), ServerSide: last.ServerSide}
	switch {
	case c.Method != "":
		e.ServerSide = c.Method == common.ApplyServerSide
	case last == revision.Engine{}:
		e.ServerSide = e.Helm == 4
	}
	return e
}

// Changes says where the spec asks for another engine than a revision had. The
// provider's flag never does.
func (c EngineChoice) Changes(last revision.Engine) (changes []string) {
	if c.Helm != 0 && c.Helm != last.Helm {
		changes = append(changes, "helmVersion changed")
	}
	if c.Next(last).ServerSide != last.ServerSide {
		changes = append(changes, "applyMethod changed")
	}
	return changes
}
