package local_test

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	kerrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerhelm/provider-helm/cluster/local"
)

const widgets = `---
# Nothing but a comment.
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.org}
spec:
  group: example.org
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
  - {name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}
`

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, cond func() bool) {
	t.Helper()
	err := wait.PollUntilContextTimeout(t.Context(), 50*time.Millisecond, 2*time.Minute, true, func(context.Context) (bool, error) { return cond(), nil })
	if err != nil {
		t.Fatalf("waiting until %s: %v", what, err)
	}
}

func TestClusters(t *testing.T) {
	t.Parallel()
	ctx, crds := t.Context(), t.TempDir()
	must(t, os.WriteFile(filepath.Join(crds, "widgets.yaml"), []byte(widgets), 0o600))
	cp, err := local.Start(ctx)
	must(t, err)
	defer cp.Stop()
	a, err := cp.NewCluster(ctx, local.Options{CRDs: []string{crds}, Controllers: local.HasControllers()})
	must(t, err)
	b, err := cp.NewCluster(ctx, local.Options{})
	must(t, err)

	cfg, err := clientcmd.RESTConfigFromKubeConfig(a.Kubeconfig())
	must(t, err)
	ka, kb := kubernetes.NewForConfigOrDie(cfg), kubernetes.NewForConfigOrDie(b.Config())
	_, err = ka.Discovery().ServerResourcesForGroupVersion("example.org/v1")
	must(t, err)
	_, err = ka.CoreV1().Namespaces().Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "a"}}, metav1.CreateOptions{})
	must(t, err)

	cfg.Impersonate.UserName = "nobody"
	_, denied := kubernetes.NewForConfigOrDie(cfg).CoreV1().Namespaces().Get(ctx, "a", metav1.GetOptions{})
	_, absent := kb.CoreV1().Namespaces().Get(ctx, "a", metav1.GetOptions{})
	want := []metav1.StatusReason{metav1.StatusReasonForbidden, metav1.StatusReasonNotFound}
	if diff := cmp.Diff(want, []metav1.StatusReason{kerrors.ReasonForError(denied), kerrors.ReasonForError(absent)}); diff != "" {
		t.Errorf("RBAC must be on, and clusters must share nothing: -want +got:\n%s", diff)
	}

	t.Run("NamespaceDeletion", func(t *testing.T) {
		if !local.HasControllers() {
			t.Skip("kube-controller-manager is not installed")
		}
		must(t, ka.CoreV1().Namespaces().Delete(ctx, "a", metav1.DeleteOptions{}))
		eventually(t, "the namespace is gone", func() bool {
			_, err := ka.CoreV1().Namespaces().Get(ctx, "a", metav1.GetOptions{})
			return kerrors.IsNotFound(err)
		})
	})
}

func TestKilledParentLeavesNothing(t *testing.T) {
	t.Parallel()
	if os.Getenv("LOCAL_TEST_PARENT") != "" {
		cp, err := local.Start(t.Context())
		must(t, err)
		c, err := cp.NewCluster(t.Context(), local.Options{})
		must(t, err)
		fmt.Println(cp.Dir)
		fmt.Println(c.Config().Host[len("https://"):])
		time.Sleep(time.Minute)
		return
	}

	parent := exec.CommandContext(t.Context(), os.Args[0], "-test.run=^"+t.Name()+"$")
	parent.Env = append(os.Environ(), "LOCAL_TEST_PARENT=1")
	out, err := parent.StdoutPipe()
	must(t, err)
	must(t, parent.Start())
	lines := bufio.NewScanner(out)
	lines.Scan()
	dir := lines.Text()
	lines.Scan()
	left := func() [2]bool {
		_, statErr := os.Stat(dir)
		conn, dialErr := new(net.Dialer).DialContext(t.Context(), "tcp", lines.Text())
		if dialErr == nil {
			_ = conn.Close()
		}
		return [2]bool{statErr == nil, dialErr == nil}
	}
	if left() != [2]bool{true, true} {
		t.Fatalf("the control plane did not start: %s %s", dir, lines.Text())
	}

	must(t, parent.Process.Kill())
	_ = parent.Wait()
	eventually(t, "the folder and the server are gone", func() bool { return left() == [2]bool{} })
}
