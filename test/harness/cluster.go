package harness

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/pkg/errors"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/version"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/cluster/local"
)

// A Cluster is an API server with its administrator's uncached clients.
type Cluster struct {
	*local.Cluster

	// Client knows the built-in types; use unstructured objects for the rest.
	Client    client.Client
	Clientset *kubernetes.Clientset
}

// A Ref names an object. Namespace is ignored for a cluster-scoped kind.
type Ref struct{ APIVersion, Kind, Namespace, Name string }

// RefTo returns the name of an object.
func RefTo(u *unstructured.Unstructured) Ref {
	return Ref{APIVersion: u.GetAPIVersion(), Kind: u.GetKind(), Namespace: u.GetNamespace(), Name: u.GetName()}
}

func (r Ref) String() string { return r.Kind + " " + r.Namespace + "/" + r.Name }

func (r Ref) object() *unstructured.Unstructured {
	u := &unstructured.Unstructured{}
	u.SetAPIVersion(r.APIVersion)
	u.SetKind(r.Kind)
	u.SetNamespace(r.Namespace)
	u.SetName(r.Name)
	return u
}

func (r Ref) list() *unstructured.UnstructuredList {
	l := &unstructured.UnstructuredList{}
	l.SetAPIVersion(r.APIVersion)
	l.SetKind(r.Kind + "List")
	return l
}

// NewCluster starts an API server that ends with the test. That takes some
// seconds of CPU, so share one where you can.
func NewCluster(t testing.TB, o local.Options) *Cluster {
	t.Helper()
	c, err := StartCluster(o)
	Must(t, err)
	t.Cleanup(c.Stop)
	return c
}

// StartCluster starts an API server that ends with the package's tests.
func StartCluster(o local.Options) (*Cluster, error) {
	cp, err := controlPlane()
	if err != nil {
		return nil, err
	}
	c, err := cp.NewCluster(context.Background(), o)
	if err != nil {
		return nil, err
	}
	return withClients(c)
}

func withClients(cluster *local.Cluster) (*Cluster, error) {
	c := &Cluster{Cluster: cluster}
	var err error
	if c.Client, err = client.New(c.Config(), client.Options{}); err != nil {
		return nil, errors.Wrap(err, "cannot build a client")
	}
	c.Clientset, err = kubernetes.NewForConfig(c.Config())
	return c, errors.Wrap(err, "cannot build a clientset")
}

// Apply creates or updates, by server-side apply, each object of a YAML stream.
func (c *Cluster) Apply(t testing.TB, manifest string) {
	t.Helper()
	objs, err := local.Decode(dedent(manifest))
	Must(t, err)
	c.ApplyObjects(t, objs...)
}

// ApplyObjects is Apply for decoded objects. A field that the schema lacks is
// an error. It waits for each object's kind, which discovery lists some time after its CRD is made.
func (c *Cluster) ApplyObjects(t testing.TB, objs ...*unstructured.Unstructured) {
	t.Helper()
	for _, u := range objs {
		Eventually(t, func() error {
			_, err := c.Client.IsObjectNamespaced(u)
			return err
		})
		err := c.Client.Apply(context.Background(), client.ApplyConfigurationFromUnstructured(u.DeepCopy()), client.FieldOwner("test"), client.ForceOwnership)
		Must(t, errors.Wrapf(err, "cannot apply %s", RefTo(u)))
	}
}

// Get returns an object, or nil if it or its kind does not exist.
func (c *Cluster) Get(t testing.TB, r Ref) *Object {
	t.Helper()
	u := r.object()
	err := c.Client.Get(context.Background(), client.ObjectKeyFromObject(u), u)
	if kerrors.IsNotFound(err) || meta.IsNoMatchError(err) {
		return nil
	}
	Must(t, err)
	return &Object{*u}
}

// List returns the objects of r's kind in r's namespace, or in all if it has none.
func (c *Cluster) List(t testing.TB, r Ref, opts ...client.ListOption) []*Object {
	t.Helper()
	l := r.list()
	Must(t, c.Client.List(context.Background(), l, append(opts, client.InNamespace(r.Namespace))...))
	objs := make([]*Object, len(l.Items))
	for i := range l.Items {
		objs[i] = &Object{l.Items[i]}
	}
	return objs
}

// Watch follows an object, which need not exist yet, from a resource version or
// with "" from now. Each call of the result returns the versions that have
// arrived since the last, so that none goes unseen however briefly it stood.
func (c *Cluster) Watch(t testing.TB, r Ref, resourceVersion string) func() []*Object {
	t.Helper()
	watcher, err := client.NewWithWatch(c.Config(), client.Options{Mapper: c.Client.RESTMapper()})
	Must(t, err)
	w, err := watcher.Watch(t.Context(), r.list(), client.InNamespace(r.Namespace), client.MatchingFields{"metadata.name": r.Name},
		&client.ListOptions{Raw: &metav1.ListOptions{ResourceVersion: resourceVersion}})
	Must(t, err)
	t.Cleanup(w.Stop)
	// The server ends a watch that is not read.
	events := make(chan watch.Event, 10_000)
	go func() {
		defer close(events)
		for e := range w.ResultChan() {
			events <- e
		}
	}()
	return func() (versions []*Object) {
		t.Helper()
		for {
			select {
			case e := <-events:
				u, ok := e.Object.(*unstructured.Unstructured)
				if !ok {
					t.Fatalf("the watch of %s ended: %v", r, e.Object)
				}
				versions = append(versions, &Object{*u})
			default:
				return versions
			}
		}
	}
}

// Patch edits an object with a merge patch written in YAML: null removes a
// field, and a list replaces a list.
func (c *Cluster) Patch(t testing.TB, r Ref, patch string) {
	t.Helper()
	Must(t, c.Client.Patch(context.Background(), r.object(), mergePatch(t, patch), client.FieldValidation(metav1.FieldValidationStrict)))
}

// PatchStatus is Patch for the status subresource. The patch starts at `status:`.
func (c *Cluster) PatchStatus(t testing.TB, r Ref, patch string) {
	t.Helper()
	Must(t, c.Client.Status().Patch(context.Background(), r.object(), mergePatch(t, patch)))
}

func mergePatch(t testing.TB, patch string) client.Patch {
	t.Helper()
	return client.RawPatch(types.MergePatchType, toJSON(t, patch))
}

func toJSON(t testing.TB, doc string) []byte {
	t.Helper()
	b, err := yaml.YAMLToJSONStrict(dedent(doc))
	Must(t, errors.Wrapf(err, "cannot parse %q", doc))
	return b
}

// Delete asks for an object's deletion, and does not wait for it.
func (c *Cluster) Delete(t testing.TB, r Ref, opts ...client.DeleteOption) {
	t.Helper()
	Must(t, c.Client.Delete(context.Background(), r.object(), opts...))
}

// Events returns the events about objects of r's kind and name, oldest first.
func (c *Cluster) Events(t testing.TB, r Ref) []corev1.Event {
	t.Helper()
	l, err := c.Clientset.CoreV1().Events(r.Namespace).List(context.Background(), metav1.ListOptions{
		FieldSelector: fmt.Sprintf("involvedObject.kind=%s,involvedObject.name=%s,involvedObject.namespace=%s", r.Kind, r.Name, r.Namespace),
	})
	Must(t, err)
	slices.SortStableFunc(l.Items, func(a, b corev1.Event) int { return a.FirstTimestamp.Compare(b.FirstTimestamp.Time) })
	return l.Items
}

// ServiceAccountKubeconfig returns a kubeconfig with the rights of a
// ServiceAccount, which it creates if need be.
func (c *Cluster) ServiceAccountKubeconfig(t testing.TB, namespace, name string) []byte {
	t.Helper()
	ctx, accounts := context.Background(), c.Clientset.CoreV1().ServiceAccounts(namespace)
	_, err := accounts.Create(ctx, &corev1.ServiceAccount{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
	Must(t, client.IgnoreAlreadyExists(err))
	token, err := accounts.CreateToken(ctx, name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	Must(t, err)
	cfg := c.Config()
	cfg.BearerToken = token.Status.Token
	kubeconfig, err := local.Kubeconfig(cfg)
	Must(t, err)
	return kubeconfig
}

// purge removes an object at once, giving no controller the chance to act on
// its deletion.
func (c *Cluster) purge(t testing.TB, r Ref) {
	t.Helper()
	ctx := context.Background()
	release := mergePatch(t, `metadata: {finalizers: null, annotations: {crossplane.io/paused: "true"}}`)
	Must(t, client.IgnoreNotFound(c.Client.Patch(ctx, r.object(), release)))
	Must(t, client.IgnoreNotFound(c.Client.Delete(ctx, r.object())))
	// A pass that was under way may have put its finalizer back.
	Must(t, client.IgnoreNotFound(c.Client.Patch(ctx, r.object(), release)))
}

// MinorVersion returns the 34 of Kubernetes 1.34.
func (c *Cluster) MinorVersion(t testing.TB) uint {
	t.Helper()
	info, err := c.Clientset.ServerVersion()
	Must(t, err)
	return version.MustParse(info.GitVersion).Minor()
}

// NeedRatcheting skips the test on a server that does not ratchet the validation of custom resources by
// default. Such a server checks waitTimeout only when it changes, and refuses every write of an invalid object.
func (c *Cluster) NeedRatcheting(t testing.TB) {
	t.Helper()
	if c.MinorVersion(t) < 30 {
		t.Skip("needs Kubernetes 1.30")
	}
}
