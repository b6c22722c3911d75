package inputs

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	namespaced "github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
)

// KindBudget is the kind UpgradeBudget.
var KindBudget = namespaced.SchemeGroupVersion.WithKind("UpgradeBudget")

// The kinds that hold data.
var (
	KindSecret    = schema.GroupKind{Kind: "Secret"}
	KindConfigMap = schema.GroupKind{Kind: "ConfigMap"}
)

// A Key names an object on the control plane.
type Key struct {
	Kind            schema.GroupKind
	Namespace, Name string
}

// Data is the content of a Secret or ConfigMap. It is shared and must not be changed.
type Data struct {
	UID    types.UID
	Values map[string][]byte
}

// A ControlPlane reads objects on behalf of one Release. In the controller, a change to
// an object that was read with Data or Get starts another pass for that Release.
type ControlPlane interface {
	// Data reads a Secret or a ConfigMap.
	Data(ctx context.Context, k Key) (Data, error)
	// Get reads a ProviderConfig or a Release.
	Get(ctx context.Context, k Key, into client.Object) error
	// Releases lists those of a scope. It returns none if the scope's kinds are not served.
	Releases(ctx context.Context, s *Scope, opts ...client.ListOption) ([]Release, error)
}
