package release

import (
	"context"
	"maps"
	"sync"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

var (
	kindSecret    = schema.GroupKind{Kind: "Secret"}
	kindConfigMap = schema.GroupKind{Kind: "ConfigMap"}
)

// A key names an object on the control plane.
type key struct {
	kind            schema.GroupKind
	namespace, name string
}

// data is the content of a Secret or ConfigMap. It is shared and must not be changed.
type data struct {
	uid             types.UID
	resourceVersion string
	values          map[string][]byte
}

// references knows which Releases have read which objects, so that a change to
// one wakes exactly those. It keeps the content of a Secret or ConfigMap only
// while a Release refers to it; of all others only names and versions are cached.
type references struct {
	live client.Reader
	// versions serves metadata. Without it, every read is live.
	versions     client.Reader
	cacheSecrets bool

	mu      sync.Mutex
	entries map[key]*reference
}

type reference struct {
	readers map[*memory]bool
	data    data
}

func newReferences(live, versions client.Reader, cacheSecrets bool) *references {
	return &references{live: live, versions: versions, cacheSecrets: cacheSecrets, entries: map[key]*reference{}}
}

// track has m woken when k changes. It comes before reading k, so that no change is missed.
func (r *references) track(m *memory, k key) *reference {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[k]
	if e == nil {
		e = &reference{readers: map[*memory]bool{}}
		r.entries[k] = e
	}
	if !e.readers[m] {
		e.readers[m] = true
		m.tracked = append(m.tracked, k)
	}
	return e
}

// release ends all tracking for m.
func (r *references) release(m *memory) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, k := range m.tracked {
		if delete(r.entries[k].readers, m); len(r.entries[k].readers) == 0 {
			delete(r.entries, k)
		}
	}
	// What changes from now on goes unseen.
	m.tracked, m.inputs = nil, nil
	m.edits.Add(1)
}

// changed wakes the readers of k.
func (r *references) changed(k key) {
	r.mu.Lock()
	defer r.mu.Unlock()
	e := r.entries[k]
	if e == nil {
		return
	}
	for m := range e.readers {
		if k.kind.Kind != kindRelease {
			m.edits.Add(1)
		}
		m.wake()
	}
}

// read returns the content of a Secret or ConfigMap.
func (r *references) read(ctx context.Context, m *memory, k key) (data, error) {
	e, name := r.track(m, k), client.ObjectKey{Namespace: k.namespace, Name: k.name}
	caches := r.versions != nil && (r.cacheSecrets || k.kind != kindSecret)
	if caches {
		r.mu.Lock()
		cached := e.data
		r.mu.Unlock()
		current := partialOf(k.kind)
		if cached.values != nil && r.versions.Get(ctx, name, current) == nil && current.ResourceVersion == cached.resourceVersion {
			return cached, nil
		}
	}

	d, err := r.fetch(ctx, k.kind, name)
	if caches {
		r.mu.Lock()
		e.data = d
		r.mu.Unlock()
	}
	return d, err
}

func (r *references) fetch(ctx context.Context, kind schema.GroupKind, name client.ObjectKey) (data, error) {
	values := map[string][]byte{}
	if kind == kindSecret {
		s := &corev1.Secret{}
		if err := r.live.Get(ctx, name, s); err != nil {
			return data{}, err
		}
		maps.Copy(values, s.Data)
		return data{uid: s.UID, resourceVersion: s.ResourceVersion, values: values}, nil
	}
	c := &corev1.ConfigMap{}
	if err := r.live.Get(ctx, name, c); err != nil {
		return data{}, err
	}
	maps.Copy(values, c.BinaryData)
	for k, v := range c.Data {
		values[k] = []byte(v)
	}
	return data{uid: c.UID, resourceVersion: c.ResourceVersion, values: values}, nil
}

func partialOf(kind schema.GroupKind) *metav1.PartialObjectMetadata {
	o := &metav1.PartialObjectMetadata{}
	o.SetGroupVersionKind(kind.WithVersion("v1"))
	return o
}
