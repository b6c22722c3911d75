package helm

import (
	"context"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/kube"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/cli-runtime/pkg/resource"
	"k8s.io/client-go/rest"

	"github.com/providerhelm/provider-helm/internal/health"
)

// A kubeClient is the cluster as Helm sees it during one action.
type kubeClient struct {
	*session
	leftovers

	// built holds each manifest that was resolved, as Helm asks for one many times.
	built map[string][]object
	// planning lets a new manifest hold kinds that its CRDs have yet to bring.
	planning bool
	// target is the manifest to apply, once the action has made its revision.
	target []object

	// Helm reads each object that is new to the release, to check who owns it.
	// The answers say which were there before us.
	probe   *probe
	clients map[schema.GroupVersion]*rest.RESTClient

	// sighted holds, by identity, the resourceVersion at which each Job and Pod
	// was created or found. A wait that starts there cannot miss its end.
	sighted sync.Map
	// failing holds, by UID, the generation of each object that had failed before
	// it was applied. changed says whether applying made any difference.
	failing sync.Map
	changed atomic.Bool
}

var (
	_ kube.Interface                    = (*kubeClient)(nil)
	_ kube.InterfaceExt                 = (*kubeClient)(nil)
	_ kube.InterfaceThreeWayMerge       = (*kubeClient)(nil)
	_ kube.InterfaceDeletionPropagation = (*kubeClient)(nil)
)

func newKubeClient(s *session) *kubeClient {
	return &kubeClient{
		session: s,
		built:   map[string][]object{},
		probe:   &probe{next: s.conn.Config(s.ctx).Transport},
		clients: map[schema.GroupVersion]*rest.RESTClient{},
	}
}

// IsReachable asks nothing: the history was read a moment ago.
func (k *kubeClient) IsReachable() error { return nil }

// Build resolves a manifest. Helm sets validate for one that it is about to
// apply; from any other, kinds that are no longer served are left out.
func (k *kubeClient) Build(r io.Reader, validate bool) (list kube.ResourceList, err error) {
	defer guard(&err)
	var manifest strings.Builder
	if _, err := io.Copy(&manifest, r); err != nil {
		return nil, err
	}
	objs, err := k.build(manifest.String(), validate && !k.planning)
	if err != nil {
		return nil, err
	}
	for _, o := range objs {
		if o.mapping == nil {
			continue
		}
		client, err := k.restClient(o.mapping.GroupVersionKind.GroupVersion())
		if err != nil {
			return nil, err
		}
		list = append(list, &resource.Info{Client: client, Mapping: o.mapping, Namespace: o.GetNamespace(), Name: o.GetName(), Object: o.Unstructured})
	}
	return list, nil
}

func (k *kubeClient) build(manifest string, exact bool) ([]object, error) {
	objs, ok := k.built[manifest]
	inexact := func(o object) bool { return o.mapping == nil || o.mapping.GroupVersionKind != o.GroupVersionKind() }
	if ok && (!exact || !slices.ContainsFunc(objs, inexact)) {
		return objs, nil
	}
	// Not ctx: after a cancellation, a hook that has finished is still cleaned up.
	objs, err := k.resolve(k.hookCtx, manifest, exact)
	if err != nil {
		return nil, err
	}
	k.built[manifest] = objs
	return objs, nil
}

func (k *kubeClient) restClient(gv schema.GroupVersion) (*rest.RESTClient, error) {
	if c, ok := k.clients[gv]; ok {
		return c, nil
	}
	cfg := k.conn.Config(k.ctx)
	cfg.ContentConfig = resource.UnstructuredPlusDefaultContentConfig()
	cfg.GroupVersion, cfg.APIPath = &gv, "/apis"
	if gv.Group == "" {
		cfg.APIPath = "/api"
	}
	c, err := rest.RESTClientForConfigAndClient(cfg, &http.Client{Transport: k.probe})
	if err != nil {
		return nil, errors.Wrapf(err, "cannot create a client for %s", gv)
	}
	k.clients[gv] = c
	return c, nil
}

// existed reports whether Helm found o on the cluster before applying it.
func (k *kubeClient) existed(o object) bool {
	if o.mapping == nil {
		return false
	}
	c := k.clients[o.mapping.GroupVersionKind.GroupVersion()]
	if c == nil {
		return false
	}
	url := c.Get().NamespaceIfScoped(o.GetNamespace(), o.GetNamespace() != "").Resource(o.mapping.Resource.Resource).Name(o.GetName()).URL()
	_, ok := k.probe.found.Load(url.Path)
	return ok
}

// A probe notes the paths that were found.
type probe struct {
	next  http.RoundTripper
	found sync.Map
}

func (p *probe) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := p.next.RoundTrip(req)
	if err == nil && resp.StatusCode == http.StatusOK {
		p.found.Store(req.URL.Path, true)
	}
	return resp, err
}

func (k *kubeClient) sight(live *unstructured.Unstructured) {
	if health.Runs(live) {
		k.sighted.Store(identity(live), live.GetResourceVersion())
	}
}

// asSighted returns the objects, with the versions at which they were sighted.
func (k *kubeClient) asSighted(list kube.ResourceList) []*unstructured.Unstructured {
	objs := plain(objects(list))
	for i, o := range objs {
		if version, ok := k.sighted.Load(identity(o)); ok {
			objs[i] = o.DeepCopy()
			objs[i].SetResourceVersion(version.(string))
		}
	}
	return objs
}

// Create makes a hook's objects, or those of an install that found none.
func (k *kubeClient) Create(list kube.ResourceList) (res *kube.Result, err error) {
	defer guard(&err)
	return &kube.Result{}, k.each(k.ctx, objects(list), k.create)
}

// Update applies target. What Helm takes for the present state is ignored, as
// it leaves out the failed revisions.
func (k *kubeClient) Update(_, target kube.ResourceList, _ bool) (res *kube.Result, err error) {
	// Helm reads the result even on an error.
	res = &kube.Result{}
	defer guard(&err)
	if err := k.Operation.Work(); err != nil {
		return res, err
	}
	if err := k.each(k.ctx, objects(target), k.apply); err != nil {
		return res, err
	}
	return res, k.prune()
}

// UpdateThreeWayMerge is Update, whose every patch is three-way.
func (k *kubeClient) UpdateThreeWayMerge(original, target kube.ResourceList, force bool) (*kube.Result, error) {
	return k.Update(original, target, force)
}

// Delete removes a hook's objects. After a cancellation it still does so for
// the hook that was left to finish.
func (k *kubeClient) Delete(list kube.ResourceList) (*kube.Result, []error) {
	if err := k.each(k.hookCtx, objects(list), k.remove); err != nil {
		return nil, []error{err}
	}
	return &kube.Result{}, nil
}

// DeleteWithPropagationPolicy is the step of an uninstall between its hooks.
// Helm drops the error, so prune keeps it. Objects that are slow to go do not
// hold up the post-delete hooks, which may be what removes their finalizers.
func (k *kubeClient) DeleteWithPropagationPolicy(kube.ResourceList, metav1.DeletionPropagation) (*kube.Result, []error) {
	if err := k.prune(); err != nil && !k.lingering {
		return nil, []error{err}
	}
	return &kube.Result{}, nil
}

// Wait waits until the objects are ready.
func (k *kubeClient) Wait(list kube.ResourceList, timeout time.Duration) error {
	return k.await(func(report func(string)) error {
		return health.Wait(k.ctx, k.conn, k.asSighted(list), k.WaitForJobs, k.mayRecover, timeout, report)
	})
}

// mayRecover reports whether an object's failure is older than a change that may
// cure it, such as one to the ConfigMap of a Deployment.
func (k *kubeClient) mayRecover(live *unstructured.Unstructured) bool {
	generation, ok := k.failing.Load(live.GetUID())
	return ok && generation == live.GetGeneration() && k.changed.Load()
}

// WaitWithJobs is Wait, which knows from the options whether Jobs count.
func (k *kubeClient) WaitWithJobs(list kube.ResourceList, timeout time.Duration) error {
	return k.Wait(list, timeout)
}

// WatchUntilReady waits for a hook, which a cancellation leaves to finish.
func (k *kubeClient) WatchUntilReady(list kube.ResourceList, timeout time.Duration) error {
	return k.await(func(report func(string)) error {
		return health.WaitFinished(k.hookCtx, k.conn, k.asSighted(list), timeout, report)
	})
}

// WaitForDelete waits until a hook's objects are gone.
func (k *kubeClient) WaitForDelete(list kube.ResourceList, timeout time.Duration) error {
	return k.awaitGone(k.hookCtx, plain(objects(list)), timeout)
}

func (k *kubeClient) awaitGone(ctx context.Context, objs []*unstructured.Unstructured, timeout time.Duration) error {
	return k.await(func(report func(string)) error { return health.WaitGone(ctx, k.conn, objs, timeout, report) })
}

// await runs a wait, giving up the operation's slot once there is something to
// wait for.
func (k *kubeClient) await(wait func(report func(string)) error) (err error) {
	defer guard(&err)
	return wait(func(progress string) {
		k.Operation.Yield()
		k.Operation.Report(progress)
	})
}

// WaitAndGetCompletedPodPhase is part of Helm's interface, but no action calls it.
func (k *kubeClient) WaitAndGetCompletedPodPhase(string, time.Duration) (corev1.PodPhase, error) {
	return corev1.PodUnknown, errors.New("no action waits for a single Pod")
}

func objects(list kube.ResourceList) []object {
	objs := make([]object, len(list))
	for i, info := range list {
		objs[i] = object{Unstructured: info.Object.(*unstructured.Unstructured), mapping: info.Mapping}
	}
	return objs
}
