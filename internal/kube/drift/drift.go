// Package drift finds and repairs differences between a release's manifest and
// its live objects, in the fields that the chart sets.
//
// The manifest is laid over the live object here, and if that changes nothing
// there is no drift. If it does, the API server is asked in a dry run what it
// would make of the change, because only it knows the defaults, canonical forms
// and admission rules that make two spellings the same. A repair is that same
// change, made for real. Server-side apply is not used: it refuses manifests
// that Helm accepts, and would make us an owner of every field.
package drift

import (
	"context"
	"fmt"
	"reflect"
	"slices"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/util/retry"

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
// changes nothing. A null or an empty list in the manifest sets nothing. An object
// whose API version is no longer served only has to exist.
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
		v, err = obj.compare(ctx, c.client(conn), last)
		return err
	})
	if kerrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return checkResult{missing: !obj.expires()}, nil
	}
	return v, err
}

// compare reads the live object and compares it, unless only its status has
// changed since the last check.
func (obj object) compare(ctx context.Context, client dynamic.ResourceInterface, last checkResult) (checkResult, error) {
	var v checkResult
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		live, err := client.Get(ctx, obj.id.Name, metav1.GetOptions{})
		if err != nil {
			return err
		}
		v = checkResult{version: manifest.Version(live), paths: last.paths}
		if v.content, err = contentOf(live); err != nil || v.content == last.content {
			return err
		}
		v.paths = nil
		if obj.exempt(live) {
			return nil
		}
		differences, result, err := obj.repair(ctx, client, live, []string{metav1.DryRunAll})
		if err != nil && !refused(err) {
			return err
		}
		v.paths = confirmed(differences, live, result)
		return nil
	})
	return v, err
}

// refused reports whether the server will not take a change however often it
// is asked, as with an immutable field or read-only credentials.
func refused(err error) bool {
	return kerrors.IsInvalid(err) || kerrors.IsForbidden(err) || kerrors.IsBadRequest(err)
}

// confirmed returns the paths that the dry run's result shows to differ, or
// without one, those that certainly differ.
func confirmed(differences []difference, live, result *unstructured.Unstructured) []string {
	var paths []string
	for _, d := range differences {
		differs := !d.maybeEqual
		if result != nil {
			differs = !reflect.DeepEqual(valueAt(live.Object, d.path), valueAt(result.Object, d.path))
		}
		if differs {
			paths = append(paths, d.path)
		}
	}
	if len(paths) > maxPaths {
		return append(slices.Clone(paths[:maxPaths-1]), fmt.Sprintf("and %d more", len(paths)-maxPaths+1))
	}
	return paths
}
