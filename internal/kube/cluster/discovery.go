package cluster

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/version"
	"k8s.io/client-go/discovery"
)

// discoveryTimeout limits a fetch. Callers share a fetch, so it uses none of their contexts.
const discoveryTimeout = time.Minute

// ErrAPIDown says that discovery fails for an aggregated API which may store objects.
var ErrAPIDown = errors.New("an aggregated API is down")

// APIs is what a cluster serves. It is shared, and must not be changed.
type APIs struct {
	Version version.Info
	// Versions is sorted, in the form of Helm's Capabilities: "group/version"
	// and "group/version/Kind".
	Versions []string
	// Partial is true if a group version is registered and does not answer. It is among
	// Versions, without its kinds.
	Partial bool
}

// A catalog is the immutable result of one fetch.
type catalog struct {
	apis    APIs
	started time.Time
	// kinds lists the versions of each kind, the preferred one first.
	kinds  map[schema.GroupKind][]meta.RESTMapping
	failed map[schema.GroupVersion]error
	// stored has each resource that is served, and is true for one whose objects can be listed and deleted.
	stored map[schema.GroupVersionResource]bool
}

type discoveryCache struct {
	client *discovery.DiscoveryClient

	mu      sync.Mutex
	latest  *catalog
	running *fetch
}

// A fetch is one run of discovery. Once done is closed, either err is set or the
// cache has a new catalog.
type fetch struct {
	done chan struct{}
	err  error
}

// APIs returns what the cluster serves, as of notBefore or later.
func (c *Connection) APIs(ctx context.Context, notBefore time.Time) (*APIs, error) {
	cat, err := c.catalog(ctx, notBefore)
	if err != nil {
		return nil, err
	}
	return &cat.apis, nil
}

// knownVersion returns the version of Kubernetes if a discovery has found it, and otherwise "".
func (c *Connection) knownVersion() string {
	d := &c.discovery
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.latest == nil {
		return ""
	}
	return d.latest.apis.Version.GitVersion
}

// RESTMapping returns the resource of a kind, in the preferred version if gvk
// has none. It asks the cluster again before it reports a miss. The error
// satisfies meta.IsNoMatchError only if the kind is definitely not served.
func (c *Connection) RESTMapping(ctx context.Context, gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	asked := time.Now()
	cat, err := c.catalog(ctx, time.Time{})
	if err != nil {
		return nil, err
	}
	if m, err := cat.mapping(gvk); err == nil {
		return m, nil
	}
	if cat, err = c.catalog(ctx, asked); err != nil {
		return nil, err
	}
	return cat.mapping(gvk)
}

// NamespacedKinds returns the preferred resource of each kind that a namespace can hold, as of
// notBefore or later. It returns ErrAPIDown if it cannot know them all.
func (c *Connection) NamespacedKinds(ctx context.Context, notBefore time.Time) ([]meta.RESTMapping, error) {
	cat, err := c.catalog(ctx, notBefore)
	if err != nil {
		return nil, err
	}
	for gv := range cat.failed {
		if !strings.HasSuffix(gv.Group, "metrics.k8s.io") {
			return nil, ErrAPIDown
		}
	}
	var all []meta.RESTMapping
	for _, versions := range cat.kinds {
		if preferred := versions[0]; preferred.Scope == meta.RESTScopeNamespace && cat.stored[preferred.Resource] {
			all = append(all, preferred)
		}
	}
	slices.SortFunc(all, func(a, b meta.RESTMapping) int { return strings.Compare(a.Resource.String(), b.Resource.String()) })
	return all, nil
}

// catalog returns the result of a fetch that started at or after notBefore.
func (c *Connection) catalog(ctx context.Context, notBefore time.Time) (*catalog, error) {
	if now := time.Now(); notBefore.After(now) {
		notBefore = now
	}
	for {
		cat, f := c.discovery.join(c.ctx, notBefore)
		if cat != nil {
			return cat, nil
		}
		select {
		case <-ctx.Done():
			return nil, errors.Wrap(context.Cause(ctx), "cannot discover the cluster's APIs")
		case <-f.done:
		}
		if f.err != nil {
			return nil, errors.Wrap(f.err, "cannot discover the cluster's APIs")
		}
	}
}

// join returns a fresh enough catalog, or else the one fetch to wait for.
func (d *discoveryCache) join(ctx context.Context, notBefore time.Time) (*catalog, *fetch) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.latest != nil && !d.latest.started.Before(notBefore) {
		return d.latest, nil
	}
	if d.running == nil {
		d.running = &fetch{done: make(chan struct{})}
		go d.run(ctx, d.running)
	}
	return nil, d.running
}

func (d *discoveryCache) run(ctx context.Context, f *fetch) {
	defer close(f.done)
	ctx, cancel := context.WithTimeout(ctx, discoveryTimeout)
	defer cancel()
	cat, err := discover(ctx, d.client)

	d.mu.Lock()
	defer d.mu.Unlock()
	d.running, f.err = nil, err
	if err == nil {
		d.latest = cat
	}
}

func discover(ctx context.Context, client *discovery.DiscoveryClient) (*catalog, error) {
	cat := &catalog{started: time.Now(), kinds: map[schema.GroupKind][]meta.RESTMapping{}, stored: map[schema.GroupVersionResource]bool{}}
	info, err := client.ServerVersionWithContext(ctx)
	if err != nil {
		return nil, err
	}
	cat.apis.Version = *info

	// The client's method of this name fetches again if any group fails.
	groups, lists, err := discovery.ServerGroupsAndResourcesWithContext(ctx, client)
	failed, partial := discovery.GroupDiscoveryFailedErrorGroups(err)
	if err != nil && !partial {
		return nil, err
	}
	cat.failed = failed
	for gv := range failed {
		cat.apis.Versions = append(cat.apis.Versions, gv.String())
	}
	cat.apis.Partial = len(failed) > 0

	resources := make(map[string][]metav1.APIResource, len(lists))
	for _, list := range lists {
		resources[list.GroupVersion] = list.APIResources
	}
	if len(resources["v1"]) == 0 {
		return nil, errors.New("the server lists no core API")
	}
	for _, g := range groups {
		for _, v := range preferredFirst(g) {
			cat.add(schema.GroupVersion{Group: g.Name, Version: v.Version}, resources[v.GroupVersion])
		}
	}
	slices.Sort(cat.apis.Versions)
	cat.apis.Versions = slices.Clip(slices.Compact(cat.apis.Versions))
	return cat, nil
}

func preferredFirst(g *metav1.APIGroup) []metav1.GroupVersionForDiscovery {
	i := slices.Index(g.Versions, g.PreferredVersion)
	if i <= 0 {
		return g.Versions
	}
	return slices.Concat(g.Versions[i:i+1], g.Versions[:i], g.Versions[i+1:])
}

func (c *catalog) add(gv schema.GroupVersion, resources []metav1.APIResource) {
	c.apis.Versions = append(c.apis.Versions, gv.String())
	for _, r := range resources {
		// Helm lists the kinds of subresources too.
		c.apis.Versions = append(c.apis.Versions, gv.String()+"/"+r.Kind)
		if strings.Contains(r.Name, "/") {
			continue
		}
		m := meta.RESTMapping{Resource: gv.WithResource(r.Name), GroupVersionKind: gv.WithKind(r.Kind), Scope: meta.RESTScopeRoot}
		if r.Namespaced {
			m.Scope = meta.RESTScopeNamespace
		}
		c.stored[m.Resource] = slices.Contains(r.Verbs, "list") && slices.Contains(r.Verbs, "delete")
		kind := m.GroupVersionKind.GroupKind()
		// If two resources of a version have the same kind, the last one wins, as in Helm.
		same := func(o meta.RESTMapping) bool { return o.GroupVersionKind == m.GroupVersionKind }
		c.kinds[kind] = append(slices.DeleteFunc(c.kinds[kind], same), m)
	}
}

// lacks reports whether a resource is definitely not served.
func (c *catalog) lacks(resource schema.GroupVersionResource) bool {
	_, served := c.stored[resource]
	return !served && c.failed[resource.GroupVersion()] == nil
}

func (c *catalog) mapping(gvk schema.GroupVersionKind) (*meta.RESTMapping, error) {
	wanted := func(version string) bool { return gvk.Version == "" || gvk.Version == version }
	for _, m := range c.kinds[gvk.GroupKind()] {
		if wanted(m.GroupVersionKind.Version) {
			return &m, nil
		}
	}
	for gv := range c.failed {
		if gv.Group == gvk.Group && wanted(gv.Version) {
			return nil, apierrors.NewServiceUnavailable(fmt.Sprintf("cannot tell whether the cluster serves %s: discovery of %q fails, so check its APIService", gvk.Kind, gvk.Group))
		}
	}
	missing := &meta.NoKindMatchError{GroupKind: gvk.GroupKind()}
	if gvk.Version != "" {
		missing.SearchedVersions = []string{gvk.Version}
	}
	return nil, missing
}
