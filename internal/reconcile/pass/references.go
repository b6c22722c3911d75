package pass

import (
	"context"
	"maps"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/internal/reconcile/inputs"
)

// references knows which Releases have read which objects, so that a change to one wakes exactly
// those. It keeps the content of a Secret or ConfigMap only while a Release refers to it.
type references struct {
	mu      sync.Mutex
	entries map[inputs.Key]*referenced
}

type referenced struct {
	readers map[*reads]bool
	// data is the content at resourceVersion.
	data            inputs.Data
	resourceVersion string
}

// reads is the inputs.ControlPlane of one Release.
type reads struct {
	*Shared
	wake func()
	// touched is set when a Secret, ConfigMap or ProviderConfig that was read may have changed.
	touched atomic.Bool
	// keys are the objects that were read. The references' lock guards them.
	keys []inputs.Key
}

// track has r woken when k changes. It comes before reading k, so that no change is missed.
func (refs *references) track(r *reads, k inputs.Key) *referenced {
	refs.mu.Lock()
	defer refs.mu.Unlock()
	e := refs.entries[k]
	if e == nil {
		e = &referenced{readers: map[*reads]bool{}}
		refs.entries[k] = e
	}
	if !e.readers[r] {
		e.readers[r], r.keys = true, append(r.keys, k)
	}
	return e
}

// untrack forgets all that r has read.
func (refs *references) untrack(r *reads) {
	refs.mu.Lock()
	defer refs.mu.Unlock()
	for _, k := range r.keys {
		if delete(refs.entries[k].readers, r); len(refs.entries[k].readers) == 0 {
			delete(refs.entries, k)
		}
	}
	r.keys = nil
	r.touched.Store(true)
}

// changed wakes the readers of k.
func (refs *references) changed(k inputs.Key) {
	refs.mu.Lock()
	defer refs.mu.Unlock()
	e := refs.entries[k]
	if e == nil {
		return
	}
	for r := range e.readers {
		if k.Kind.Kind != inputs.KindRelease && k.Kind != anyBudget.Kind {
			r.touched.Store(true)
		}
		r.wake()
	}
}

func (r *reads) Get(ctx context.Context, k inputs.Key, into client.Object) error {
	r.references.track(r, k)
	return r.cached.Get(ctx, client.ObjectKey{Namespace: k.Namespace, Name: k.Name}, into)
}

func (r *reads) Releases(ctx context.Context, s *inputs.Scope, opts ...client.ListOption) (releases []inputs.Release, err error) {
	if !r.hasScope(s) {
		return nil, nil
	}
	list := s.NewList()
	err = r.cached.List(ctx, list, opts...)
	for _, mg := range list.GetItems() {
		releases = append(releases, inputs.ReleaseOf(mg))
	}
	return releases, err
}

func (r *reads) Data(ctx context.Context, k inputs.Key) (inputs.Data, error) {
	refs, name := &r.references, client.ObjectKey{Namespace: k.Namespace, Name: k.Name}
	e := refs.track(r, k)
	if r.Versions == nil || !r.CacheSecrets && k.Kind == inputs.KindSecret {
		d, _, err := r.fetch(ctx, k.Kind, name)
		return d, err
	}
	refs.mu.Lock()
	d, version := e.data, e.resourceVersion
	refs.mu.Unlock()
	if current := PartialOf(k.Kind); version != "" && r.Versions.Get(ctx, name, current) == nil && current.ResourceVersion == version {
		return d, nil
	}
	d, version, err := r.fetch(ctx, k.Kind, name)
	refs.mu.Lock()
	defer refs.mu.Unlock()
	e.data, e.resourceVersion = d, version
	return d, err
}

func (r *reads) fetch(ctx context.Context, kind schema.GroupKind, name client.ObjectKey) (d inputs.Data, resourceVersion string, err error) {
	if kind == inputs.KindSecret {
		s := &corev1.Secret{}
		err = r.live.Get(ctx, name, s)
		return inputs.Data{UID: s.UID, Values: s.Data}, s.ResourceVersion, err
	}
	c, values := &corev1.ConfigMap{}, map[string][]byte{}
	err = r.live.Get(ctx, name, c)
	maps.Copy(values, c.BinaryData)
	for k, v := range c.Data {
		values[k] = []byte(v)
	}
	return inputs.Data{UID: c.UID, Values: values}, c.ResourceVersion, err
}

// PartialOf returns an empty object for the metadata of a Secret or a ConfigMap.
func PartialOf(kind schema.GroupKind) *metav1.PartialObjectMetadata {
	o := &metav1.PartialObjectMetadata{}
	o.SetGroupVersionKind(kind.WithVersion("v1"))
	return o
}
