package cluster

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	"github.com/google/go-cmp/cmp"
	"helm.sh/helm/v3/pkg/action"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/cluster/local"
)

// counted connects to the real cluster and counts the requests made.
func counted(t *testing.T) (*Connection, *atomic.Int32) {
	t.Helper()
	var requests atomic.Int32
	p := newPool(t, Policy{})
	p.own = realCluster(t).Config()
	p.own.Wrap(func(next http.RoundTripper) http.RoundTripper {
		return roundTripper(func(r *http.Request) (*http.Response, error) {
			requests.Add(1)
			return next.RoundTrip(r)
		})
	})
	spec := common.ProviderConfigSpec{Credentials: common.ProviderCredentials{Source: xpv2.CredentialsSourceInjectedIdentity}}
	return must(p.Connect(t.Context(), spec, "", "", nil)), &requests
}

func create(t *testing.T, c *Connection, manifest string) {
	t.Helper()
	object := must(local.Decode([]byte(manifest)))[0]
	mapping := must(c.RESTMapping(t.Context(), object.GroupVersionKind()))
	must(c.Dynamic().Resource(mapping.Resource).Create(t.Context(), object, metav1.CreateOptions{}))
}

func TestDiscoveryIsShared(t *testing.T) {
	c, requests := counted(t)
	start := time.Now()
	var wg sync.WaitGroup
	for range 20 {
		wg.Go(func() { must(c.APIs(t.Context(), start)) })
	}
	wg.Wait()
	for gvk, want := range map[schema.GroupVersionKind]string{
		{Version: "v1", Kind: "Namespace"}:                                     "v1 namespaces root",
		{Group: "apps", Version: "v1", Kind: "Deployment"}:                     "v1 deployments namespace",
		{Group: "autoscaling", Kind: "HorizontalPodAutoscaler"}:                "v2 horizontalpodautoscalers namespace",
		{Group: "autoscaling", Version: "v1", Kind: "HorizontalPodAutoscaler"}: "v1 horizontalpodautoscalers namespace",
	} {
		m := must(c.RESTMapping(t.Context(), gvk))
		if got := fmt.Sprint(m.Resource.Version, " ", m.Resource.Resource, " ", m.Scope.Name()); got != want {
			t.Errorf("%v maps to %q, want %q", gvk, got, want)
		}
	}
	if got := requests.Load(); got != 3 {
		t.Errorf("made %d requests, want 3", got)
	}

	apis := must(c.APIs(t.Context(), time.Now()))
	if got := requests.Load(); got != 6 {
		t.Errorf("made %d requests after asking for a newer view, want 6", got)
	}
	want := []string(must(action.GetVersionSet(c.Kubernetes().Discovery())))
	slices.Sort(want)
	if diff := cmp.Diff(want, apis.Versions); diff != "" || apis.Version.Major != "1" {
		t.Errorf("version %v; APIs (-Helm +got):\n%s", apis.Version, diff)
	}
}

func TestRESTMappingFindsNewKinds(t *testing.T) {
	c, _ := counted(t)
	widget := schema.GroupVersionKind{Group: "example.org", Version: "v1", Kind: "Widget"}
	if _, err := c.RESTMapping(t.Context(), widget); !meta.IsNoMatchError(err) {
		t.Fatalf("want no match, got %v", err)
	}
	create(t, c, `apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]`)
	eventually(t, "the kind is found", func() bool {
		_, err := c.RESTMapping(t.Context(), widget)
		return err == nil
	})
}

// OpenShift lists the create-only processedtemplates before templates.
func TestLastResourceOfAKindWins(t *testing.T) {
	answers := map[string]string{
		"/version": `{}`,
		"/api":     `{"versions":["v1"]}`,
		"/api/v1":  `{"resources":[{"name":"pods","kind":"Pod"}]}`,
		"/apis":    `{"groups":[{"name":"t","preferredVersion":{"groupVersion":"t/v2","version":"v2"},"versions":[{"groupVersion":"t/v1","version":"v1"},{"groupVersion":"t/v2","version":"v2"}]}]}`,
	}
	resources := `{"resources":[{"name":"processedtemplates","kind":"Template"},{"name":"templates","kind":"Template"},{"name":"templates/status","kind":"Template"}]}`
	answers["/apis/t/v1"], answers["/apis/t/v2"] = resources, resources
	c := connect(t, newPool(t, Policy{}), kubeconfig(serve(t, func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprint(w, answers[r.URL.Path])
	}), ""))
	for version, want := range map[string]string{"": "v2 templates", "v1": "v1 templates"} {
		m := must(c.RESTMapping(t.Context(), schema.GroupVersionKind{Group: "t", Version: version, Kind: "Template"}))
		if got := m.Resource.Version + " " + m.Resource.Resource; got != want {
			t.Errorf("version %q maps to %q, want %q", version, got, want)
		}
	}
}

func TestDeadAPIService(t *testing.T) {
	c, _ := counted(t)
	create(t, c, `apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.dead.example.org}
spec: {group: dead.example.org, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {namespace: default, name: absent}}`)
	for _, version := range []string{"v1", ""} {
		eventually(t, "the group's kinds are unknown, not absent", func() bool {
			_, err := c.RESTMapping(t.Context(), schema.GroupVersionKind{Group: "dead.example.org", Version: version, Kind: "Metric"})
			return err != nil && !meta.IsNoMatchError(err)
		})
	}
	if !slices.Contains(must(c.APIs(t.Context(), time.Now())).Versions, "apps/v1/Deployment") {
		t.Error("the other groups are lost")
	}
	if _, err := c.RESTMapping(t.Context(), schema.GroupVersionKind{Group: "apps", Version: "v1", Kind: "Absent"}); !meta.IsNoMatchError(err) {
		t.Errorf("in a healthy group, want no match, got %v", err)
	}
}

func TestFailedDiscoveryIsNotAbsence(t *testing.T) {
	for _, status := range []int{http.StatusNotFound, http.StatusForbidden, http.StatusOK} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(status)
			_, _ = fmt.Fprint(w, "{}")
		})
		_, err := connect(t, newPool(t, Policy{}), kubeconfig(server, "")).RESTMapping(t.Context(), schema.GroupVersionKind{Version: "v1", Kind: "Secret"})
		if err == nil || meta.IsNoMatchError(err) || apierrors.IsNotFound(err) {
			t.Errorf("status %d: want an error that is no kind of absence, got %v", status, err)
		}
	}
}

func TestDiscoveryOutlivesAnAsker(t *testing.T) {
	c, requests := counted(t)
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, _ = c.APIs(cancelled, time.Time{})
	if _, err := c.APIs(t.Context(), time.Time{}); err != nil || requests.Load() != 3 {
		t.Errorf("want the first asker's fetch, got %d requests (error: %v)", requests.Load(), err)
	}
}
