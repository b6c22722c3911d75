package render

import (
	"context"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/dynamic"
)

// A Lookup is the arguments of the template function lookup. Without a name it
// asks for a list. The namespace does not count for a cluster-scoped kind.
type Lookup struct{ APIVersion, Kind, Namespace, Name string }

// lookupClients gives both Helms the clients for lookup. It caches each result
// for the rest of the rendering.
type lookupClients struct {
	ask     func(Lookup) ([]byte, error)
	answers map[Lookup][]byte
}

func newLookupClients(ask func(Lookup) ([]byte, error)) lookupClients {
	return lookupClients{ask: ask, answers: map[Lookup][]byte{}}
}

func (c lookupClients) answer(l Lookup) ([]byte, error) {
	if answer, known := c.answers[l]; known {
		return answer, nil
	}
	answer, err := c.ask(l)
	if err == nil {
		c.answers[l] = answer
	}
	return answer, err
}

func (c lookupClients) GetClientFor(apiVersion, kind string) (client dynamic.NamespaceableResourceInterface, namespaced bool, err error) {
	return lookupClient{clients: c, lookup: Lookup{APIVersion: apiVersion, Kind: kind}}, true, nil
}

// A lookupClient has the three methods that lookup calls.
type lookupClient struct {
	dynamic.ResourceInterface
	clients lookupClients
	lookup  Lookup
}

func (c lookupClient) Namespace(namespace string) dynamic.ResourceInterface {
	c.lookup.Namespace = namespace
	return c
}

func (c lookupClient) Get(_ context.Context, name string, _ metav1.GetOptions, _ ...string) (*unstructured.Unstructured, error) {
	c.lookup.Name = name
	o := &unstructured.Unstructured{}
	return o, c.decode(o.UnmarshalJSON)
}

func (c lookupClient) List(context.Context, metav1.ListOptions) (*unstructured.UnstructuredList, error) {
	list := &unstructured.UnstructuredList{}
	return list, c.decode(list.UnmarshalJSON)
}

func (c lookupClient) decode(into func([]byte) error) error {
	answer, err := c.clients.answer(c.lookup)
	if err != nil {
		return err
	}
	if len(answer) == 0 {
		return kerrors.NewNotFound(schema.GroupResource{}, c.lookup.Name)
	}
	return into(answer)
}
