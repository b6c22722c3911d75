package cluster

import (
	"context"
	"net/http"
	"sync"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/apis/common"
)

func TestPoolSharesByCredentials(t *testing.T) {
	server := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("Connect contacted the target") })
	p := newPool(t, Policy{})
	got := make([]*Connection, 8)
	var wg sync.WaitGroup
	for i := range got {
		wg.Go(func() { got[i] = connect(t, p, kubeconfig(server, "token: a")) })
	}
	wg.Wait()
	for _, c := range got {
		if c != got[0] {
			t.Fatal("the same credentials gave two connections")
		}
	}
	if connect(t, p, kubeconfig(server, "token: b")) == got[0] {
		t.Error("a rotated Secret gave the old connection")
	}
}

func TestPoolClosesIdleConnections(t *testing.T) {
	p := newPool(t, Policy{})
	p.timing.idle = 10 * time.Millisecond
	ctx, stop := context.WithCancel(t.Context())
	stopped := make(chan error)
	go func() { stopped <- p.Start(ctx) }()

	server := serve(t, echoAuthorization)
	held, idle := connect(t, p, kubeconfig(server, "token: held")), connect(t, p, kubeconfig(server, "token: idle"))
	held.Hold()
	held.Release()
	idle.Release()
	<-idle.Context().Done()
	if _, err := get(t.Context(), idle); err == nil {
		t.Error("a closed connection still sends requests")
	}
	if _, err := get(t.Context(), connect(t, p, kubeconfig(server, "token: idle"))); err != nil {
		t.Errorf("connecting again: %v", err)
	}

	stop()
	if err := <-stopped; err != nil {
		t.Fatal(err)
	}
	if _, err := get(t.Context(), held); err != nil {
		t.Errorf("a held connection must outlive idleness and shutdown: %v", err)
	}
	held.Release()
	if held.Context().Err() == nil {
		t.Error("the last release after shutdown left the connection open")
	}
}

func TestImpersonation(t *testing.T) {
	const user = "system:serviceaccount:default:deployer"
	ctx, cluster := t.Context(), realCluster(t)
	p := newPool(t, Policy{})
	p.own = cluster.Config()
	admin := connect(t, p, string(cluster.Kubeconfig())).Kubernetes()
	must(admin.RbacV1().Roles("default").Create(ctx, &rbacv1.Role{
		ObjectMeta: metav1.ObjectMeta{Name: "deployer"},
		Rules:      []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"configmaps"}, Verbs: []string{"list"}}},
	}, metav1.CreateOptions{}))
	must(admin.RbacV1().RoleBindings("default").Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: "deployer"},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: "deployer"},
		Subjects:   []rbacv1.Subject{{Kind: "ServiceAccount", Namespace: "default", Name: "deployer"}},
	}, metav1.CreateOptions{}))

	injected := common.ProviderConfigSpec{Credentials: common.ProviderCredentials{Source: xpv2.CredentialsSourceInjectedIdentity}}
	for _, spec := range []common.ProviderConfigSpec{secretSpec, injected} {
		read := secret(string(cluster.Kubeconfig()), "")
		c := must(p.Connect(ctx, spec, "", user, read))
		eventually(t, "the account may list ConfigMaps", func() bool {
			_, err := c.Kubernetes().CoreV1().ConfigMaps("default").List(ctx, metav1.ListOptions{})
			return err == nil
		})
		secrets := corev1.SchemeGroupVersion.WithResource("secrets")
		_, typedErr := c.Kubernetes().CoreV1().Secrets("").List(ctx, metav1.ListOptions{})
		_, dynamicErr := c.Dynamic().Resource(secrets).List(ctx, metav1.ListOptions{})
		_, metadataErr := c.Metadata().Resource(secrets).List(ctx, metav1.ListOptions{})
		_, warningErr := must(c.DynamicWithWarnings(func(string) {})).Resource(secrets).List(ctx, metav1.ListOptions{})
		for client, err := range map[string]error{"Kubernetes": typedErr, "Dynamic": dynamicErr, "Metadata": metadataErr, "DynamicWithWarnings": warningErr} {
			if !apierrors.IsForbidden(err) {
				t.Errorf("%s, %s: want Forbidden, got %v", spec.Credentials.Source, client, err)
			}
		}
		if _, err := must(p.Connect(ctx, spec, "", "", read)).Metadata().Resource(secrets).List(ctx, metav1.ListOptions{}); err != nil {
			t.Errorf("%s without impersonation: %v", spec.Credentials.Source, err)
		}
	}

	if _, err := p.Connect(ctx, secretSpec, "", user, secret(kubeconfig(nowhere, "as: limited"), "")); err == nil {
		t.Error("a service account replaced the user that the kubeconfig is limited to")
	}
}

func BenchmarkConnect(b *testing.B) {
	p, read := NewPool(nil, Policy{}), secret(kubeconfig(nowhere, "token: t"), "")
	for b.Loop() {
		must(p.Connect(b.Context(), secretSpec, "", "", read)).Release()
	}
}
