package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/apis/cluster/v1beta1"
	"github.com/providerhelm/provider-helm/cluster/local"
)

// An example is what the demo puts on a cluster.
type example struct {
	cfg    *rest.Config
	client client.Client

	crds, configs []*unstructured.Unstructured
	release       *unstructured.Unstructured

	// namespace is the release's, if the demo created it.
	namespace *corev1.Namespace
}

func newExample(cfg *rest.Config, chartsURL string) (*example, error) {
	cfg.QPS, cfg.WarningHandler = -1, rest.NoWarnings{}
	c, err := client.New(cfg, client.Options{})
	if err != nil {
		return nil, errors.Wrap(err, "cannot build a client")
	}
	e := &example{cfg: cfg, client: c}
	if e.crds, err = local.Read(local.Path("package", "crds")); err != nil {
		return nil, err
	}
	objs, err := local.Read(
		local.Path("examples", "provider-config", "provider-config-incluster.yaml"),
		local.Path("examples", "release", "url.yaml"))
	if err != nil {
		return nil, err
	}
	// The rest of the in-cluster example is for a provider that runs in a Pod.
	for _, u := range objs {
		switch {
		case strings.HasSuffix(u.GetKind(), "ProviderConfig"):
			e.configs = append(e.configs, u)
		case u.GetKind() == "Release":
			e.release = u
		}
	}
	path := []string{"spec", "forProvider", "chart", "url"}
	url, _, _ := unstructured.NestedString(e.release.Object, path...)
	err = unstructured.SetNestedField(e.release.Object, strings.Replace(url, "http://"+exampleAddress, chartsURL, 1), path...)
	return e, errors.Wrap(err, "cannot set the chart's URL")
}

// installCRDs refuses a cluster that has a provider-helm of its own, whose
// Releases the demo's provider would start to manage too.
func (e *example) installCRDs(ctx context.Context) error {
	for _, crd := range e.crds {
		live := crd.DeepCopy()
		err := e.client.Get(ctx, client.ObjectKeyFromObject(crd), live)
		if kerrors.IsNotFound(err) {
			continue
		}
		if err != nil {
			return errors.Wrapf(err, "cannot reach the cluster at %s", e.cfg.Host)
		}
		if !slices.ContainsFunc(live.GetManagedFields(), func(f metav1.ManagedFieldsEntry) bool { return f.Manager == local.FieldManager }) {
			return errors.Errorf("the cluster already has %s, and a second provider would compete with the one that installed it: use another cluster, or leave KUBECONFIG_FILE out", crd.GetName())
		}
	}
	return local.InstallCRDs(ctx, e.cfg, local.Path("package", "crds"))
}

// create keeps any object that an earlier run left.
func (e *example) create(ctx context.Context) error {
	name, _, _ := unstructured.NestedString(e.release.Object, "spec", "forProvider", "namespace")
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}
	if e.client.Create(ctx, namespace) == nil { // Otherwise it exists, or the Release will say what is wrong.
		e.namespace = namespace
	}
	for _, u := range append(slices.Clone(e.configs), e.release) {
		if err := e.client.Create(ctx, u.DeepCopy()); client.IgnoreAlreadyExists(err) != nil {
			return errors.Wrapf(err, "cannot create %s %s", u.GetKind(), u.GetName())
		}
	}
	return nil
}

// state describes the Release in one line.
func (e *example) state(ctx context.Context) (line string, ready bool) {
	u, r := e.release.DeepCopy(), &v1beta1.Release{}
	if err := e.client.Get(ctx, client.ObjectKeyFromObject(u), u); err != nil {
		return err.Error(), false
	}
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(u.Object, r); err != nil {
		return err.Error(), false
	}
	c, at := r.GetCondition(xpv2.TypeReady), r.Status.AtProvider
	if c.Status == corev1.ConditionTrue {
		return fmt.Sprintf("Ready: %s %s, revision %d", at.Name, at.Version, at.Revision), true
	}
	if c.Reason == "" {
		return "Created", false
	}
	return strings.TrimSuffix(fmt.Sprintf("%s: %s", c.Reason, c.Message), ": "), false
}

// remove undoes create and installCRDs, while the provider still runs. Deleting
// the CRDs would uninstall Releases that the user has added, so those keep them.
func (e *example) remove(ctx context.Context, out io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, 2*time.Minute)
	defer cancel()
	if err := e.delete(ctx, e.release); err != nil {
		return err
	}
	for _, apiVersion := range []string{"helm.crossplane.io/v1beta1", "helm.m.crossplane.io/v1beta1"} {
		l := &metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: apiVersion, Kind: "ReleaseList"}}
		if err := e.client.List(ctx, l, client.Limit(1)); err != nil {
			return errors.Wrap(err, "cannot list Releases")
		}
		if len(l.Items) > 0 {
			fmt.Fprintf(out, "Leaving the CRDs and ProviderConfigs, because you have Releases of your own, such as %s\n", l.Items[0].Name)
			return nil
		}
	}
	// The garbage collector can take half a minute to learn of the new kinds.
	usages := &metav1.PartialObjectMetadata{TypeMeta: metav1.TypeMeta{APIVersion: e.release.GetAPIVersion(), Kind: "ProviderConfigUsage"}}
	if err := e.client.DeleteAllOf(ctx, usages); err != nil {
		return errors.Wrap(err, "cannot delete the example's ProviderConfigUsage")
	}
	if e.namespace != nil {
		if err := e.client.Delete(ctx, e.namespace); client.IgnoreNotFound(err) != nil {
			return errors.Wrap(err, "cannot delete the example's namespace")
		}
	}
	// A config's finalizer is released by counting usages, so those go last.
	last := func(u *unstructured.Unstructured) int { return strings.Count(u.GetName(), "usages.") }
	slices.SortStableFunc(e.crds, func(a, b *unstructured.Unstructured) int { return last(a) - last(b) })
	return e.delete(ctx, slices.Concat(e.configs, e.crds)...)
}

// delete deletes objects one after the other, waiting for each to be gone.
func (e *example) delete(ctx context.Context, objs ...*unstructured.Unstructured) error {
	for _, u := range objs {
		err := wait.PollUntilContextCancel(ctx, 100*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			err := e.client.Delete(ctx, u.DeepCopy())
			return kerrors.IsNotFound(err), client.IgnoreNotFound(err)
		})
		if err != nil {
			return errors.Wrapf(err, "cannot delete %s %s", u.GetKind(), u.GetName())
		}
	}
	return nil
}
