//go:build crossplane

package crossplane

import (
	"archive/tar"
	"crypto/x509"
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/pkg/errors"
	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

var providerRef = harness.Ref{APIVersion: "pkg.crossplane.io/v1", Kind: "Provider", Name: "provider-helm"}

func startRegistry(t *testing.T) string {
	t.Helper()
	s := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	t.Cleanup(s.Close)
	return s.Listener.Addr().String()
}

func (w *world) ours() string { return w.registry + "/ours/provider-helm:v1.5.0" }

// publish builds a package from a folder and pushes it, as `make publish` does.
// Crossplane asks registries for linux/amd64, so that is what the package says,
// though it holds a binary for this machine.
func (w *world) publish(t *testing.T, dir, ref string) {
	t.Helper()
	file := filepath.Join(t.TempDir(), "provider.xpkg")
	for _, args := range [][]string{
		{"build", "--platform=linux/amd64", "--binary=" + harness.ProviderBinary(t), "--package=" + dir, "--examples=" + local.Path("examples"), "--output=" + file},
		{"push", ref, file},
	} {
		if w.run(t, "xpkg", args...).ExitCode() != 0 {
			t.Fatalf("xpkg %s failed", args[0])
		}
	}
}

// pull returns an image's configuration and files.
func pull(t *testing.T, ref string) (v1.Config, map[string][]byte) {
	t.Helper()
	r, err := name.ParseReference(ref)
	harness.Must(t, err)
	img, err := remote.Image(r)
	harness.Must(t, err)
	config, err := img.ConfigFile()
	harness.Must(t, err)
	files := map[string][]byte{}
	for archive := tar.NewReader(mutate.Extract(img)); ; {
		h, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return config.Config, files
		}
		harness.Must(t, err)
		files["/"+h.Name], err = io.ReadAll(archive)
		harness.Must(t, err)
	}
}

// rollOut does a node's part for the Deployment that Crossplane makes for a
// package: it replaces the provider's process with the image's entrypoint, which
// gets the rights of the Deployment's ServiceAccount and no others. It returns
// that account, which must be wantAccount if that is set.
func (w *world) rollOut(t *testing.T, ref, wantAccount string) string {
	t.Helper()
	var account string
	harness.Eventually(t, func() error {
		// An ImageConfig changes the image of the old revision's Deployment too, before a new revision replaces it.
		var revision string
		for _, p := range w.control.List(t, providerRef) {
			if p.Field("status.resolvedPackage") == ref {
				revision = p.Field("status.currentRevision")
			}
		}
		account = ""
		all := w.control.List(t, harness.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: system})
		if len(all) == 1 && all[0].GetName() == revision && all[0].Field("spec.template.spec.containers[0].image") == ref {
			account = all[0].Field("spec.template.spec.serviceAccountName")
		}
		if account == "" || wantAccount != "" && account != wantAccount {
			return errors.Errorf("want one Deployment of %s, got %s for:\n%s", ref, all, w.control.List(t, providerRef))
		}
		if !w.allowed(t, account, "watch", "helm.m.crossplane.io", "releases") {
			return errors.Errorf("Crossplane has not given %s its role", account)
		}
		return nil
	})
	w.waitFor(t, w.onlyProvider(t), "Healthy", metav1.ConditionTrue, "")

	if w.provider != nil {
		w.provider.Terminate(t)
	}
	config, files := pull(t, ref)
	binary := filepath.Join(w.root.TempDir(), "provider")
	harness.Must(t, os.WriteFile(binary, files[config.Entrypoint[0]], 0o700))
	p := harness.StartProvider(w.root, w.control, harness.ProviderOptions{
		Binary:     binary,
		Kubeconfig: w.control.ServiceAccountKubeconfig(t, system, account),
		// The default, so that nothing here can rest on a poll.
		Args: []string{"--poll=10m"},
	})
	w.provider = p
	w.root.Cleanup(func() {
		if w.root.Failed() {
			w.root.Logf("The provider, as %s:\n%s", account, p.Tail(40))
		}
	})
	return account
}

func (w *world) onlyProvider(t *testing.T) harness.Ref {
	t.Helper()
	all := w.control.List(t, providerRef)
	if len(all) != 1 {
		t.Fatalf("want one Provider, got %s", all)
	}
	return harness.RefTo(&all[0].Unstructured)
}

func (w *world) allowed(t *testing.T, account, verb, group, resource string) bool {
	t.Helper()
	review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
		User:               "system:serviceaccount:" + system + ":" + account,
		ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: verb, Group: group, Resource: resource},
	}}
	harness.Must(t, w.control.Client.Create(t.Context(), review))
	return review.Status.Allowed
}

// noDenials fails if the provider has tried anything that Crossplane's role lacks.
func (w *world) noDenials(t *testing.T) {
	t.Helper()
	for line := range strings.Lines(w.provider.Log()) {
		if strings.Contains(line, "is forbidden: User") {
			t.Fatalf("the provider was denied something: %s", line)
		}
	}
}

func crd(name string) harness.Ref {
	return harness.Ref{APIVersion: "apiextensions.k8s.io/v1", Kind: "CustomResourceDefinition", Name: name}
}

func (w *world) waitForCRDs(t *testing.T) {
	t.Helper()
	crds, err := local.Read(harness.CRDs())
	harness.Must(t, err)
	for _, u := range crds {
		w.waitFor(t, crd(u.GetName()), "Established", metav1.ConditionTrue, "")
	}
}

// activate lets Crossplane create the cluster-scoped kinds too.
func (w *world) activate(t *testing.T) {
	t.Helper()
	w.control.Apply(t, `{apiVersion: apiextensions.crossplane.io/v1alpha1, kind: ManagedResourceActivationPolicy,
		metadata: {name: helm}, spec: {activate: ["*.helm.crossplane.io"]}}`)
}

// sample creates a Release of a small chart on the staging cluster.
func (w *world) sample(t *testing.T, s harness.Scope, name string) *harness.Release {
	t.Helper()
	c := &harness.Case{T: t, Namespace: "default", Control: w.control, Target: w.staging}
	ref := `{name: staging}`
	if s == harness.Namespaced {
		ref = `{kind: ClusterProviderConfig, name: staging}`
	}
	url := charthost.New(t, charthost.Options{}).Add(charthost.Sample("sample", "1.0.0"))
	r := c.Release(s, name, `chart: {url: "`+url+`"}`, `spec: {providerConfigRef: `+ref+`}`)
	r.Wait(harness.Ready, harness.History("deployed"))
	return r
}

func remove(releases ...*harness.Release) {
	for _, r := range releases {
		r.Delete()
		r.Wait(harness.Gone, harness.History())
	}
}

func (w *world) testInstall(t *testing.T) {
	w.publish(t, local.Path("package"), w.ours())
	config, files := pull(t, w.ours())
	type image struct {
		User            string
		Roots, Examples bool
	}
	got := image{
		User:     config.User,
		Roots:    x509.NewCertPool().AppendCertsFromPEM(files["/etc/ssl/certs/ca-certificates.crt"]),
		Examples: strings.Contains(string(files["/.up/examples.yaml"]), "kind: Release"),
	}
	if diff := cmp.Diff(image{User: "65532:65532", Roots: true, Examples: true}, got); diff != "" {
		t.Errorf("the image: -want +got:\n%s", diff)
	}

	w.control.Apply(t, fmt.Sprintf(`{apiVersion: pkg.crossplane.io/v1, kind: Provider, metadata: {name: provider-helm}, spec: {package: %q}}`, w.ours()))
	if account := w.rollOut(t, w.ours(), ""); w.allowed(t, account, "get", "", "namespaces") {
		t.Fatalf("%s has more rights than Crossplane gives", account)
	}

	// Safe start: the provider runs with one scope, and takes up the other once
	// it is activated.
	if w.control.Get(t, crd("releases.helm.crossplane.io")) != nil {
		t.Fatal("the cluster-scoped Release exists before it is activated")
	}
	w.waitFor(t, crd("releases.helm.m.crossplane.io"), "Established", metav1.ConditionTrue, "")
	w.storeKubeconfig(t, "default", "staging", w.staging)
	w.control.ApplyObjects(t, example(t, "provider-config/provider-config-kubeconfig.yaml")...)
	remove(w.sample(t, harness.Namespaced, "first"))

	w.activate(t)
	w.waitForCRDs(t)
	remove(w.sample(t, harness.ClusterScoped, "second"))
	w.noDenials(t)
}

// testInCluster comes last, because its example makes the provider an administrator.
func (w *world) testInCluster(t *testing.T) {
	w.control.ApplyObjects(t, example(t, "provider-config/provider-config-incluster.yaml")...)
	w.control.Patch(t, providerRef, `spec: {runtimeConfigRef: {name: provider-helm}}`)
	w.rollOut(t, w.ours(), "provider-helm")

	url := charthost.New(t, charthost.Options{}).Add(charthost.Sample("hello", "0.1.0"))
	release := example(t, "release/url.yaml", "http://127.0.0.1:8879/hello-0.1.0.tgz", url)[0]
	w.control.ApplyObjects(t, release)
	w.track(t, w.control, harness.RefTo(release)).Wait(harness.Ready, harness.History("deployed"))
}
