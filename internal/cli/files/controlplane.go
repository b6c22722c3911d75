package files

import (
	"context"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// Data makes the Set a control plane that has nothing but what the files hold.
func (s *Set) Data(_ context.Context, k inputs.Key) (inputs.Data, error) {
	d, ok := s.data[k]
	if !ok {
		return d, kerrors.NewNotFound(schema.GroupResource{Resource: k.Kind.Kind}, k.Name)
	}
	return d, nil
}

// Releases lists none, because those in the files have no status for others to read.
func (*Set) Releases(context.Context, *inputs.Scope, ...client.ListOption) ([]inputs.Release, error) {
	return nil, nil
}

// Get reads a ProviderConfig. One that the files lack is empty, because with no cluster
// only its chartCredentials matter.
func (s *Set) Get(_ context.Context, k inputs.Key, into client.Object) error {
	o, ok := s.configs[k]
	if !ok {
		return nil
	}
	return errors.Wrap(runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, into), "cannot decode it")
}

// Over returns a control plane in which the Set's Secrets and ConfigMaps have been applied.
func (s *Set) Over(live inputs.ControlPlane) inputs.ControlPlane { return overlay{live, s} }

type overlay struct {
	inputs.ControlPlane
	files *Set
}

func (o overlay) Data(ctx context.Context, k inputs.Key) (inputs.Data, error) {
	stored, err := o.ControlPlane.Data(ctx, k)
	if d, ok := o.files.data[k]; ok {
		// The UID stays, as stored hashes are salted with it.
		return inputs.Data{UID: stored.UID, Values: d.Values}, nil
	}
	return stored, err
}
