package revision

// An Engine is how a revision is rendered and applied.
type Engine struct {
	// Helm is the major version of Helm: 3 or 4.
	Helm       int
	ServerSide bool
}

// The values of a record's apply_method.
const (
	serverSide = "ssa"
	clientSide = "csa"
)

// EngineOf returns that of a revision, given its record's apply_method. Only Helm 4
// and this provider write that field, and this provider also writes Facts.Helm.
func EngineOf(f Facts, applyMethod string) Engine {
	e := Engine{Helm: f.Helm, ServerSide: applyMethod == serverSide}
	switch {
	case e.Helm != 0:
	case applyMethod != "":
		e.Helm = 4
	default:
		e.Helm = 3
	}
	return e
}

// ApplyMethod returns the apply_method to store. As with the Helm 3 CLI, a
// client-side revision by Helm 3 has none.
func (e Engine) ApplyMethod() string {
	switch {
	case e.ServerSide:
		return serverSide
	case e.Helm == 4:
		return clientSide
	default:
		return ""
	}
}
