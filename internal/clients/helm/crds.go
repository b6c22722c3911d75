package helm

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/providerhelm/provider-helm/internal/clients/helm/render"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

const (
	// crdTimeout bounds the wait until a new CRD is served.
	crdTimeout = time.Minute
	// concurrentCRDs is lower than for other objects: many large ones together can keep the server past its own deadline.
	concurrentCRDs = 4
)

// crdKinds holds, by the name of a file of CRDs, the kinds that each of its objects
// declares.
type crdKinds map[string][][]string

// declaredKinds remembers them by the chart's content, so that megabytes of schema
// are parsed once and not on every upgrade. Its values are never changed.
var declaredKinds, _ = lru.New[string, crdKinds](256)

// A crdWriter is the install that sees to a chart's CRDs through a connection.
type crdWriter struct {
	conn  *cluster.Connection
	chart string
}

// ensureCRDs writes the pending CRDs, and returns them with the cluster's APIs. Of many installs of one
// chart the first goes ahead, or each would parse, hold and send the same megabytes.
func (s *session) ensureCRDs(d Deployment, r render.Request) (pending []*manifest.Object, served render.Capabilities, err error) {
	if d.SkipCRDs || !d.Chart.HasCRDs {
		return nil, r.Capabilities, nil
	}
	if r.Install && !d.ReplaceCRDs && !s.isDry() {
		key, done := crdWriter{s.conn, d.Chart.Content}, make(chan struct{})
		if other, busy := s.factory.crdWriters.LoadOrStore(key, done); !busy {
			defer close(done)
			defer s.factory.crdWriters.Delete(key)
		} else if err := s.awaitCRDWriter(other.(chan struct{})); err != nil {
			return nil, served, err
		}
		// Another install may have discovered its new CRDs by now. This makes no request.
		if r.Capabilities, err = s.discover(s.ctx, d.Requested); err != nil {
			return nil, served, err
		}
	}
	if pending, err = s.pendingCRDs(d, r); err != nil {
		return nil, served, err
	}
	served, err = s.installCRDs(d, pending, r.Capabilities)
	return pending, served, err
}

// awaitCRDWriter holds no slot while it waits.
func (s *session) awaitCRDWriter(done <-chan struct{}) error {
	s.Operation.ReleaseSlot()
	select {
	case <-done:
	case <-s.ctx.Done():
	}
	return s.acquireSlot()
}

// pendingCRDs returns the objects of the chart's crds folders that may have to
// be written: all with ReplaceCRDs, else those whose kind is not served. Those
// of disabled subcharts are left out.
func (s *session) pendingCRDs(d Deployment, r render.Request) ([]*manifest.Object, error) {
	// An object that is no CRD declares nothing, and so is always pending.
	isPending := func(kinds []string) bool {
		return d.ReplaceCRDs || !slices.ContainsFunc(kinds, func(kind string) bool { return slices.Contains(r.Capabilities.APIVersions, kind) })
	}
	cached, _ := declaredKinds.Get(d.Chart.Content)
	var skip []string
	for name, objs := range cached {
		if !slices.ContainsFunc(objs, isPending) {
			skip = append(skip, name)
		}
	}
	files, err := s.workers.CRDs(s.ctx, r, skip, s.workerCallbacks(d, r))
	if err != nil {
		return nil, err
	}

	var pending []*manifest.Object
	parsed := crdKinds{}
	maps.Copy(parsed, cached)
	for _, file := range files {
		parsed[file.Name] = nil
		for _, o := range file.Objects {
			kinds := manifest.DeclaredKinds(o)
			if parsed[file.Name] = append(parsed[file.Name], kinds); isPending(kinds) {
				pending = append(pending, o)
			}
		}
	}
	declaredKinds.Add(d.Chart.Content, parsed)
	return pending, s.setServedNamespaces(s.ctx, pending)
}

// inCRDFolders returns the IDs of the objects in the chart's crds folders. It reads the chart only
// if a CRD is among the obsolete objects.
func (s *session) inCRDFolders(d Deployment, r render.Request, obsolete []*manifest.Object) (sets.Set[manifest.ID], error) {
	if !d.Chart.HasCRDs || !slices.ContainsFunc(obsolete, func(o *manifest.Object) bool { return manifest.Is(o, manifest.CRD) }) {
		return nil, nil
	}
	files, err := s.workers.CRDs(s.ctx, r, nil, s.workerCallbacks(d, r))
	if err != nil {
		return nil, err
	}
	var objs []*manifest.Object
	for _, file := range files {
		objs = append(objs, file.Objects...)
	}
	_, err = s.setNamespaces(s.ctx, objs)
	return idsOf(objs), err
}

// installCRDs writes the pending CRDs, and returns the cluster's APIs once the kinds
// of the live CRDs are among them. That covers a CRD that another release has just
// made, and does not wait for a version that an older one lacks.
func (s *session) installCRDs(d Deployment, pending []*manifest.Object, served render.Capabilities) (render.Capabilities, error) {
	if len(pending) == 0 {
		return served, nil
	}
	if s.isDry() {
		return s.forecastCRDs(d, pending, served)
	}
	var mu sync.Mutex
	var kinds []string
	a := s.applier(d.Engine, nil)
	write := func(ctx context.Context, o *manifest.Object) (err error) {
		var live *manifest.Object
		if d.ReplaceCRDs {
			live, err = a.Overwrite(ctx, o)
		} else {
			live, _, err = a.Create(ctx, o)
		}
		if err == nil {
			mu.Lock()
			defer mu.Unlock()
			kinds = append(kinds, manifest.DeclaredKinds(live)...)
		}
		return err
	}
	for group := range slices.Chunk(pending, concurrentCRDs) {
		if err := s.each(group, write); err != nil {
			return served, err
		}
	}
	return s.awaitServed(s.ctx, kinds)
}

// awaitServed returns the cluster's APIs once they include the given kinds.
func (s *session) awaitServed(ctx context.Context, kinds []string) (c render.Capabilities, err error) {
	missing := slices.Sorted(slices.Values(kinds))
	ctx, cancel := context.WithTimeout(ctx, crdTimeout)
	defer cancel()
	// The server takes a moment to serve a new CRD, so asking at once would waste requests.
	pace := wait.Backoff{Duration: 200 * time.Millisecond, Factor: 2, Steps: 4}
	err = pace.DelayFunc().Until(ctx, false, true, func(ctx context.Context) (done bool, err error) {
		c, err = apply.Retried(ctx, s.retrier, func() (render.Capabilities, error) {
			return s.discover(ctx, time.Now())
		})
		if err != nil {
			return false, err
		}
		missing = slices.DeleteFunc(missing, func(kind string) bool { return slices.Contains(c.APIVersions, kind) })
		return len(missing) == 0, nil
	})
	if err != nil && len(missing) > 0 {
		err = errors.Wrapf(err, "the chart's CRD for %s is not served", missing[0])
	}
	return c, err
}
