package drift

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A Cache remembers what Detect made of one release's objects, without their
// content. The zero value is ready, and it is safe for concurrent use. A nil
// Cache remembers nothing.
type Cache struct {
	mu      sync.Mutex
	basis   string
	results map[manifest.Ref]checkResult // Replaced whole, never modified.
}

// A checkResult is the drift of one object.
type checkResult struct {
	// version and content identify the live object that was compared.
	version string
	content [sha256.Size]byte

	missing bool
	paths   []string
}

func (c *Cache) load(basis string) map[manifest.Ref]checkResult {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.basis != basis {
		return nil
	}
	return c.results
}

func (c *Cache) store(basis string, results map[manifest.Ref]checkResult) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.basis, c.results = basis, results
}

// contentOf hashes all of an object that an update of its status leaves alone.
func contentOf(live *unstructured.Unstructured) ([sha256.Size]byte, error) {
	content := maps.Clone(live.Object)
	delete(content, "status")
	if metadata, ok := content["metadata"].(map[string]any); ok {
		metadata = maps.Clone(metadata)
		delete(metadata, "resourceVersion")
		delete(metadata, "managedFields")
		content["metadata"] = metadata
	}
	data, err := json.Marshal(content)
	return sha256.Sum256(data), errors.Wrap(err, "cannot encode the live object")
}

// unchanged says of each object whether it is still as it was last checked, at
// one request for metadata per collection. It is only a short cut: an object
// that it cannot confirm, for whatever reason, is read in full.
func unchanged(ctx context.Context, conn *cluster.Connection, checked []object, known map[manifest.Ref]checkResult, live map[manifest.Ref]string) map[manifest.Ref]bool {
	if live == nil {
		isNew := func(obj object) bool { return known[obj.id].version == "" }
		live = readVersions(ctx, conn, slices.DeleteFunc(slices.Clone(checked), isNew))
	}
	same := map[manifest.Ref]bool{}
	for _, obj := range checked {
		same[obj.id] = live[obj.id] != "" && live[obj.id] == known[obj.id].version
	}
	return same
}

// readVersions returns the manifest.Version of each object that it can find.
func readVersions(ctx context.Context, conn *cluster.Connection, objs []object) map[manifest.Ref]string {
	var mu sync.Mutex
	live := map[manifest.Ref]string{}
	var g errgroup.Group
	g.SetLimit(concurrentRequests)
	for c, members := range byCollection(ctx, conn, objs) {
		g.Go(func() error {
			versions := versionsIn(ctx, c, members)
			mu.Lock()
			defer mu.Unlock()
			for _, obj := range members {
				live[obj.id] = versions[obj.id.Name]
			}
			return nil
		})
	}
	_ = g.Wait() // Nothing here fails.
	return live
}

// listSlack is how many objects of others a list may bring along.
const listSlack = 100

// versionsIn returns the versions of some members by name. It may return others, or fewer.
func versionsIn(ctx context.Context, c cluster.Collection, members []object) map[string]string {
	if len(members) == 1 {
		o, err := c.GetMetadata(ctx, members[0].id.Name)
		if err != nil {
			return nil
		}
		return map[string]string{o.Name: manifest.Version(o)}
	}
	selector, err := selectorOf(members)
	if err != nil {
		return nil
	}
	list, err := c.ListMetadataPage(ctx, metav1.ListOptions{LabelSelector: selector.String(), Limit: int64(len(members) + listSlack)})
	if err != nil {
		return nil
	}
	versions := make(map[string]string, len(list.Items))
	for i := range list.Items {
		versions[list.Items[i].Name] = manifest.Version(&list.Items[i])
	}
	return versions
}
