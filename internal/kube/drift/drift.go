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
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// AnnotationDetection exempts an object that has it set to "disabled", in the
// manifest or on the cluster.
const AnnotationDetection = "helm.crossplane.io/drift-detection"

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

// Detect returns the objects that have drifted, in the manifest's order, and
// changes nothing. An object whose API version is no longer served only has to exist.
//
// The version identifies objs and ignore together. While it stays the same, an
// object that has not changed since cache last saw it is not compared again. live, unless
// nil, has the manifest.Version of each object, which saves asking the server for them.
func Detect(ctx context.Context, conn *cluster.Connection, objs []*unstructured.Unstructured, ignore []manifest.Ignore, cache *Cache, version string, live map[manifest.Ref]string) ([]Drift, error) {
	checked, err := checkedObjects(objs, ignore)
	if err != nil {
		return nil, err
	}
	known := cache.load(version)
	current := unchanged(ctx, conn, checked, known, live)

	// One object's error does not cancel the others: what they show is kept, so
	// that the next check does not repeat their dry runs.
	results := make([]checkResult, len(checked))
	errs := make([]error, len(checked))
	var g errgroup.Group
	g.SetLimit(concurrentRequests)
	for i, obj := range checked {
		if current[i] {
			results[i] = known[obj.id]
			continue
		}
		g.Go(func() error {
			results[i], errs[i] = obj.check(ctx, conn, known[obj.id])
			return nil
		})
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
	cache.store(version, judged)
	for i, err := range errs {
		if err != nil {
			return nil, errors.Wrapf(checked[i].withoutValues(err), "cannot check %s for drift", checked[i].id)
		}
	}
	return drifts, nil
}

// check finds the drift of one object, through whichever version of its API is served.
func (obj object) check(ctx context.Context, conn *cluster.Connection, last checkResult) (checkResult, error) {
	var v checkResult
	err := conn.ReadServed(ctx, obj.manifest.GroupVersionKind(), func(mapping *meta.RESTMapping) (err error) {
		c := obj.collectionAt(mapping)
		if !obj.comparableIn(c) {
			v = checkResult{}
			return c.find(ctx, conn, obj.id.Name)
		}
		v, err = obj.compare(ctx, conn, c, last)
		return err
	})
	if kerrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return checkResult{missing: !obj.expires()}, nil
	}
	return v, err
}

// compare reads the live object and compares it, unless only its status has
// changed since the last check.
func (obj object) compare(ctx context.Context, conn *cluster.Connection, c collection, last checkResult) (checkResult, error) {
	live, err := c.client(conn).Get(ctx, obj.id.Name, metav1.GetOptions{})
	if err != nil {
		return checkResult{}, err
	}
	v := checkResult{version: manifest.Version(live)}
	switch v.content, err = contentOf(live); {
	case err != nil || obj.exempt(live):
	case v.content == last.content:
		v.paths = last.paths
	default:
		v.paths, err = obj.applier(conn).Drift(ctx, obj.manifest, live)
		v.paths = manifest.AtMost(maxPaths, v.paths)
	}
	return v, err
}
