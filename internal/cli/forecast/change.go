package forecast

import (
	"bytes"
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/pkg/errors"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	apimeta "k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/namespaced/v1beta1"
	"github.com/providerhelm/provider-helm/internal/cli/files"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// An Input is the manifests to apply.
type Input struct {
	Files *files.Set
	// Base is what the files held before. An object that is only there would be deleted.
	Base []*manifest.Object
	// Namespace is that of the namespaced objects that name none.
	Namespace string
}

// A change is what an Input does to the control plane. Only afterwards is safe for concurrent use.
type change struct {
	*Forecaster
	Input
	// now is the control plane as it is.
	now inputs.ControlPlane
	// objects are those of the files, and removed those that only the base has.
	objects, removed map[inputs.Key]*manifest.Object
	// names are those of both, and composed holds the files' composed resources by their composite's name.
	names    sets.Set[string]
	composed map[string][]*manifest.Object
	// budgetsAfter are the UpgradeBudgets as the change leaves them.
	budgetsAfter map[string]v1beta1.UpgradeBudget

	// These remember the control plane's answers.
	namespaced map[schema.GroupKind]bool
	storedData map[inputs.Key]storedData
}

type storedData struct {
	inputs.Data
	err error
}

func (f *Forecaster) newChange(ctx context.Context, in Input) (c *change, err error) {
	c = &change{
		Forecaster: f, Input: in, now: f.passes.ControlPlane(), names: sets.New[string](), composed: map[string][]*manifest.Object{},
		namespaced: map[schema.GroupKind]bool{}, storedData: map[inputs.Key]storedData{},
	}
	for _, o := range slices.Concat(in.Files.Objects, in.Base) {
		c.names.Insert(o.GetName())
	}
	for _, o := range in.Files.Objects {
		if p, composed := partOf(o); composed {
			c.composed[p.composite] = append(c.composed[p.composite], o)
		}
	}
	if c.objects, err = c.byKey(in.Files.Objects); err != nil {
		return nil, err
	}
	if c.removed, err = c.byKey(in.Base); err != nil {
		return nil, err
	}
	maps.DeleteFunc(c.removed, func(k inputs.Key, _ *manifest.Object) bool { return c.objects[k] != nil })
	c.budgetsAfter, err = c.appliedBudgets(ctx)
	return c, err
}

func (c *change) byKey(objs []*manifest.Object) (map[inputs.Key]*manifest.Object, error) {
	all := map[inputs.Key]*manifest.Object{}
	for _, o := range objs {
		k, err := c.keyOf(o.GroupVersionKind().GroupKind(), o.GetNamespace(), o.GetName())
		if err != nil {
			return nil, err
		}
		all[k] = o
	}
	return all, nil
}

// keyOf returns the key under which the control plane would store an object.
func (c *change) keyOf(kind schema.GroupKind, namespace, name string) (inputs.Key, error) {
	namespaced, known := c.namespaced[kind]
	if !known {
		mapping, err := c.control.GetRESTMapper().RESTMapping(kind)
		if err != nil && !apimeta.IsNoMatchError(err) {
			return inputs.Key{}, errors.Wrapf(err, "cannot look up the kind %s", kind)
		}
		namespaced = err != nil || mapping.Scope.Name() == apimeta.RESTScopeNameNamespace
		c.namespaced[kind] = namespaced
	}
	if !namespaced {
		return inputs.Key{Kind: kind, Name: name}, nil
	}
	return inputs.Key{Kind: kind, Namespace: cmp.Or(namespace, c.Namespace), Name: name}, nil
}

// mayBearOnReleases reports whether the input has a rendered composite, or an object of a kind that Releases use.
func (c *change) mayBearOnReleases() bool {
	return slices.ContainsFunc(slices.Concat(c.Files.Objects, c.Base), func(o *manifest.Object) bool {
		kind := o.GroupVersionKind().GroupKind()
		isOurs := slices.ContainsFunc(inputs.Scopes, func(s *inputs.Scope) bool { return s.Group == kind.Group })
		return isOurs || isRendered(o) || kind == inputs.KindSecret || kind == inputs.KindConfigMap
	})
}

// changesData reports whether the change alters one entry of a Secret or ConfigMap, or any if entry is "".
// An object that cannot be read counts as altered.
func (c *change) changesData(ctx context.Context, k inputs.Key, entry string) bool {
	if c.objects[k] == nil && c.removed[k] == nil {
		return false
	}
	stored, known := c.storedData[k]
	if !known {
		stored.Data, stored.err = c.now.Data(ctx, k)
		c.storedData[k] = stored
	}
	wanted, _ := c.Files.Data(ctx, k) // One that is removed has no entries.
	switch {
	case client.IgnoreNotFound(stored.err) != nil:
		return true
	case entry != "":
		return !bytes.Equal(stored.Values[entry], wanted.Values[entry])
	default:
		return !maps.EqualFunc(stored.Values, wanted.Values, bytes.Equal)
	}
}

// createsSecret reports whether k is a Secret that is in the files, and not yet on the control plane.
func (c *change) createsSecret(ctx context.Context, k inputs.Key) bool {
	return k.Kind == inputs.KindSecret && c.changesData(ctx, k, "") && c.storedData[k].err != nil
}

// afterwards returns the control plane with the change's Secrets, ConfigMaps and ProviderConfigs.
// No connection may be made from it, so that a manifest cannot make this process run a program.
func (c *change) afterwards() inputs.ControlPlane { return withFiles{c.Files.Over(c.now), c} }

type withFiles struct {
	inputs.ControlPlane
	change *change
}

func (w withFiles) Data(ctx context.Context, k inputs.Key) (inputs.Data, error) {
	if w.change.removed[k] != nil {
		return inputs.Data{}, kerrors.NewNotFound(schema.GroupResource{Resource: k.Kind.Kind}, k.Name)
	}
	return w.ControlPlane.Data(ctx, k)
}

// Get still finds a ProviderConfig that is removed, because its finalizer keeps it while it is in use.
func (w withFiles) Get(ctx context.Context, k inputs.Key, into client.Object) error {
	if w.change.objects[k] != nil && k.Kind.Kind != inputs.KindRelease {
		return w.change.Files.Get(ctx, k, into)
	}
	return w.ControlPlane.Get(ctx, k, into)
}
