// Package drift finds and repairs differences between a release's manifest and its live objects.
//
// It chooses and reads the objects, and remembers what it has seen. Package apply compares them: drift
// is the dry run of a client-side update to the deployed manifest, and a repair is the real run.
// Server-side apply is not used, because it refuses manifests that Helm accepts.
package drift

import (
	"context"
	"slices"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// AnnotationDetection exempts an object that has it set to "disabled", in the
// manifest or on the cluster.
const AnnotationDetection = "helm.crossplane.io/drift-detection"

// fluxDetection is Flux's label or annotation of the same meaning, which charts that came from Flux still have.
const fluxDetection = "helm.toolkit.fluxcd.io/driftDetection"

const (
	concurrentRequests = 8
	maxPaths           = 20
)

// A Drift is an object that differs from the manifest.
type Drift struct {
	manifest.Ref
	Missing bool
	// Paths are the JSON pointers that differ, never their values. There are at
	// most 20 entries; if more differ, the last says "and N more".
	Paths []string
}

// Shortcuts save requests. The zero value has Detect read every object.
type Shortcuts struct {
	// Basis identifies the objects and the ignore rules together. While it stays the same, an
	// object that has not changed since Cache last saw it is not compared again.
	Cache *Cache
	Basis string
	// Versions, unless nil, has the manifest.Version of each live object, which saves asking the server for them.
	Versions map[manifest.Ref]string
	// OnRead, if set, is shown each live object that is read, so that the caller need not read it
	// too. It is called from several goroutines, and must not change the object.
	OnRead func(live *manifest.Object)
}

// Detect returns the objects that have drifted, in the manifest's order, and
// changes nothing. An object whose API version is no longer served only has to exist.
func Detect(ctx context.Context, conn *cluster.Connection, objs []*unstructured.Unstructured, ignore []manifest.Ignore, s Shortcuts) ([]Drift, error) {
	checked, err := checkedObjects(objs, ignore)
	if err != nil {
		return nil, err
	}
	known := s.Cache.load(s.Basis)

	// One object's error does not cancel the others: what they show is kept, so
	// that the next check does not repeat their dry runs.
	results := make([]checkResult, len(checked))
	errs := make([]error, len(checked))
	var g errgroup.Group
	g.SetLimit(concurrentRequests)
	start := func(obj object, listed *manifest.Object) {
		g.Go(func() error {
			results[obj.index], errs[obj.index] = obj.check(ctx, conn, listed, known[obj.id], s.OnRead)
			return nil
		})
	}
	if len(known) == 0 {
		// Only the first check lists. Later ones read the few objects that have changed.
		withListed(ctx, conn, checked, start)
	} else {
		current := unchanged(ctx, conn, checked, known, s.Versions)
		for i, obj := range checked {
			if current[obj.id] {
				results[i] = known[obj.id]
			} else {
				start(obj, nil)
			}
		}
	}
	_ = g.Wait() // Errors are kept per object.

	var drifts []Drift
	judged := make(map[manifest.Ref]checkResult, len(checked))
	for i, obj := range checked {
		v := results[i]
		if errs[i] == nil && v.version != "" {
			judged[obj.id] = v
		}
		if v.missing || len(v.paths) > 0 {
			drifts = append(drifts, Drift{Ref: obj.id, Missing: v.missing, Paths: slices.Clone(v.paths)})
		}
	}
	s.Cache.store(s.Basis, judged)
	for i, err := range errs {
		if err != nil {
			return nil, errors.Wrapf(checked[i].withoutValues(err), "cannot check %s for drift", checked[i].id)
		}
	}
	return drifts, nil
}

// check finds the drift of one object. It reads the live one, unless that is given.
func (obj object) check(ctx context.Context, conn *cluster.Connection, live *manifest.Object, last checkResult, onRead func(*manifest.Object)) (v checkResult, err error) {
	if live == nil {
		live, err = obj.read(ctx, conn)
	}
	if live != nil {
		if onRead != nil {
			onRead(live)
		}
		v, err = obj.compare(ctx, conn, live, last)
	}
	if kerrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return checkResult{missing: !obj.expires()}, nil
	}
	return v, err
}

// read returns the live object, or nil if it exists only in another version of its API.
func (obj object) read(ctx context.Context, conn *cluster.Connection) (live *manifest.Object, err error) {
	err = conn.ReadServed(ctx, obj.manifest.GroupVersionKind(), func(mapping *meta.RESTMapping) (err error) {
		c := conn.CollectionOf(mapping, obj.id.Namespace)
		if !obj.comparableIn(c) {
			_, err = c.GetMetadata(ctx, obj.id.Name)
			return err
		}
		live, err = c.Get(ctx, obj.id.Name)
		return err
	})
	return live, err
}

// compare compares the live object, unless only its status has changed since the last check.
func (obj object) compare(ctx context.Context, conn *cluster.Connection, live *manifest.Object, last checkResult) (v checkResult, err error) {
	v.version = manifest.Version(live)
	switch v.content, err = contentOf(live); {
	case err != nil || obj.exempt(live):
	case v.content == last.content:
		v.paths = last.paths
	default:
		v.paths, err = apply.Applier{Conn: conn, Ignore: obj.ignore}.Drift(ctx, obj.manifest, live)
		v.paths = manifest.AtMost(maxPaths, v.paths)
	}
	return v, err
}
