package harness_test

import (
	"context"
	"net/http"
	"testing"

	"github.com/fluxcd/cli-utils/pkg/kstatus/status"
	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// The fault sweep means something only if faults do what they claim.
func TestProxy(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.OwnProvider, harness.Proxied)
	api := kubernetes.NewForConfigOrDie(c.Proxy.Config()).CoreV1().ConfigMaps(c.Namespace)
	create := func(name string) error {
		_, err := api.Create(context.Background(), &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}}, metav1.CreateOptions{})
		return err
	}
	exists := func(name string) bool { return c.Target.Get(t, c.Ref("v1", "ConfigMap", name)) != nil }

	type result struct {
		Reason metav1.StatusReason
		Exists bool
	}
	for name, tc := range map[string]struct {
		reason string
		fault  harness.Fault
		want   result
	}{
		"before": {"The request must not take effect.", harness.Fault{Status: http.StatusForbidden}, result{metav1.StatusReasonForbidden, false}},
		"after":  {"The request must take effect, yet fail.", harness.Fault{After: true}, result{metav1.StatusReasonInternalError, true}},
		"second": {"Only the Nth match must fail.", harness.Fault{Nth: 2}, result{Exists: true}},
		"other":  {"Only matches must fail.", harness.Fault{Match: harness.Matching("", "/secrets")}, result{Exists: true}},
	} {
		injection := c.Proxy.Inject(tc.fault)
		if diff := cmp.Diff(tc.want, result{kerrors.ReasonForError(create(name)), exists(name)}); diff != "" {
			t.Errorf("%s -want +got:\n%s", tc.reason, diff)
		}
		injection.Remove()
	}
	if got := c.Proxy.Requests(harness.IsWrite); len(got) != 4 {
		t.Errorf("want 4 recorded writes, got %v", got)
	}

	for name, after := range map[string]bool{"held-before": false, "held-after": true} {
		hang, done := c.Proxy.Inject(harness.Fault{Hang: true, After: after}), make(chan error)
		go func() { done <- create(name) }()
		harness.Eventually(t, func() error {
			if hang.Fired() == 0 {
				return errors.New("no request is held")
			}
			return nil
		})
		if exists(name) != after {
			t.Errorf("%s: exists while held: %t", name, !after)
		}
		hang.Remove()
		harness.Must(t, <-done)
	}

	c.Proxy.SetDown(true)
	if create("down") == nil {
		t.Error("a request passed while the proxy was down")
	}
	c.Proxy.SetDown(false)
	harness.Must(t, create("down"))
}

func TestKubeletSatisfiesKstatus(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.OwnProvider)
	c.Kubelet(harness.ByImage)
	for _, tc := range []struct {
		apiVersion, kind, image string
		want                    status.Status
	}{
		{"apps/v1", "Deployment", "good", status.CurrentStatus},
		{"apps/v1", "Deployment", "hang", status.InProgressStatus},
		{"apps/v1", "Deployment", "fail", status.FailedStatus},
		{"apps/v1", "StatefulSet", "good", status.CurrentStatus},
		{"apps/v1", "DaemonSet", "good", status.CurrentStatus},
		{"batch/v1", "Job", "good", status.CurrentStatus},
		{"batch/v1", "Job", "fail", status.FailedStatus},
		{"v1", "Pod", "good", status.CurrentStatus},
	} {
		containers := "containers: [{name: main, image: " + tc.image + "}]"
		spec := map[string]string{
			"apps/v1":  "{selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {" + containers + "}}}",
			"batch/v1": "{template: {spec: {restartPolicy: Never, " + containers + "}}}",
			"v1":       "{" + containers + "}",
		}[tc.apiVersion]
		c.Target.Apply(t, c.Expand(`
			apiVersion: `+tc.apiVersion+`
			kind: `+tc.kind+`
			metadata: {namespace: "${NS}", name: `+tc.image+`}
			spec: `+spec))
		harness.Eventually(t, func() error {
			got, err := status.Compute(&c.Target.Get(t, c.Ref(tc.apiVersion, tc.kind, tc.image)).Unstructured)
			if err == nil && got.Status != tc.want {
				return errors.Errorf("%s %s: want %s, got %s: %s", tc.kind, tc.image, tc.want, got.Status, got.Message)
			}
			return err
		})
	}
}
