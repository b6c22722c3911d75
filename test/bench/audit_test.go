package main

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// Every figure of requests rests on this: each of a client's is counted once,
// and neither the benchmark's own nor the API server's are.
func TestRequestsAreCountedOnce(t *testing.T) {
	ctx := t.Context()
	c, err := startCluster(ctx, harness.ControlPlane(t))
	harness.Must(t, err)
	measured := kubernetes.NewForConfigOrDie(c.Config())
	services := measured.CoreV1().Services(home)
	service := &corev1.Service{ObjectMeta: metav1.ObjectMeta{Name: "web"}, Spec: corev1.ServiceSpec{Ports: []corev1.ServicePort{{Port: 80}}}}

	harness.Must(t, c.List(ctx, &corev1.SecretList{}))
	watch, err := services.Watch(ctx, metav1.ListOptions{})
	harness.Must(t, err)
	watch.Stop()
	_, err = measured.ServerVersion()
	harness.Must(t, err)
	_, _ = services.Get(ctx, service.Name, metav1.GetOptions{})
	for _, dryRun := range [][]string{{metav1.DryRunAll}, nil} {
		_, err = services.Create(ctx, service, metav1.CreateOptions{DryRun: dryRun})
		harness.Must(t, err)
	}

	want, got := tally{
		{verb: "watch", resource: "services"}:                1,
		{verb: "get", resource: "/version"}:                  1,
		{verb: "get", resource: "services", refusal: 404}:    1,
		{verb: "create", resource: "services", dryRun: true}: 1,
		{verb: "create", resource: "services"}:               1,
	}, tally{}
	harness.Eventually(t, func() error {
		more, err := c.audit.drain()
		harness.Must(t, err)
		for r, n := range more {
			// The wait for the server to be ready makes a varying number.
			if r.resource != "/readyz" && r.resource != "namespaces" {
				got[r] += n
			}
		}
		if diff := cmp.Diff(want, got); diff != "" {
			return errors.Errorf("requests: -want, +got:\n%s", diff)
		}
		return nil
	})
	if got.total() != 4 || got.writes() != 1 {
		t.Errorf("got %d requests and %d writes, want 4 and 1", got.total(), got.writes())
	}
}
