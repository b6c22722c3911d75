package drift

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"maps"
	"sync"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
)

// A Cache remembers what Detect made of one release's objects, without their
// content. The zero value is ready, and it is safe for concurrent use. A nil
// Cache remembers nothing.
type Cache struct {
	mu      sync.Mutex
	version string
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

func (c *Cache) load(version string) map[manifest.Ref]checkResult {
	if c == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.version != version {
		return nil
	}
	return c.results
}

func (c *Cache) store(version string, results map[manifest.Ref]checkResult) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.version, c.results = version, results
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
func unchanged(ctx context.Context, conn *cluster.Connection, checked []object, known map[manifest.Ref]checkResult, live map[manifest.Ref]string) []bool {
	same := make([]bool, len(checked))
	if live != nil {
		for i, obj := range checked {
			same[i] = live[obj.id] != "" && live[obj.id] == known[obj.id].version
		}
		return same
	}
	members := map[collection][]int{}
	for i, obj := range checked {
		if _, ok := known[obj.id]; !ok {
			continue
		}
		if c, err := obj.collection(ctx, conn); err == nil && obj.comparableIn(c) {
			members[c] = append(members[c], i)
		}
	}

	var g errgroup.Group
	g.SetLimit(concurrentRequests)
	for c, indices := range members {
		g.Go(func() error {
			// The labels that all have keep other releases' objects out of the list.
			shared := labels.Set(checked[indices[0]].manifest.GetLabels())
			for _, i := range indices[1:] {
				own := checked[i].manifest.GetLabels()
				maps.DeleteFunc(shared, func(k, v string) bool { return own[k] != v })
			}
			versions := c.versions(ctx, conn, shared, checked[indices[0]].id.Name, len(indices))
			for _, i := range indices {
				same[i] = versions[checked[i].id.Name] == known[checked[i].id].version
			}
			return nil
		})
	}
	_ = g.Wait() // Nothing here fails.
	return same
}

// listSlack is how many objects of others a list may bring along.
const listSlack = 100

// versions returns, by name, the versions of count objects that have these
// labels, one of which is first. It may return others, or fewer.
func (c collection) versions(ctx context.Context, conn *cluster.Connection, shared labels.Set, first string, count int) map[string]string {
	client := conn.Metadata().Resource(c.resource).Namespace(c.namespace)
	if count == 1 {
		o, err := client.Get(ctx, first, metav1.GetOptions{})
		if err != nil {
			return nil
		}
		return map[string]string{first: manifest.Version(o)}
	}
	selector, err := labels.ValidatedSelectorFromSet(shared)
	if err != nil {
		return nil
	}
	list, err := client.List(ctx, metav1.ListOptions{LabelSelector: selector.String(), Limit: int64(count + listSlack)})
	if err != nil {
		return nil
	}
	versions := make(map[string]string, len(list.Items))
	for i := range list.Items {
		versions[list.Items[i].Name] = manifest.Version(&list.Items[i])
	}
	return versions
}
