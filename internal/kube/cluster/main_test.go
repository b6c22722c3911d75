package cluster

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	xpv2 "github.com/crossplane/crossplane/apis/v2/core/v2"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/cluster/local"
)

var (
	controlPlane *local.ControlPlane
	// target is a real API server, started by the first test that needs it.
	target = sync.OnceValues(func() (_ *local.Cluster, err error) {
		if controlPlane, err = local.Start(context.Background()); err != nil {
			return nil, err
		}
		return controlPlane.NewCluster(context.Background(), local.Options{APIServerArgs: []string{"--enable-aggregator-routing"}})
	})
)

func TestMain(m *testing.M) {
	m.Run()
	if controlPlane != nil {
		controlPlane.Stop()
	}
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func realCluster(t *testing.T) *local.Cluster {
	t.Helper()
	c, err := target()
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func eventually(t *testing.T, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !done(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("timed out waiting until %s", what)
		}
	}
}

func fromSecret(key string) common.ProviderCredentials {
	return common.ProviderCredentials{
		Source: xpv2.CredentialsSourceSecret,
		CommonCredentialSelectors: xpv2.CommonCredentialSelectors{
			SecretRef: &xpv2.SecretKeySelector{SecretReference: xpv2.SecretReference{Namespace: "system", Name: "cluster"}, Key: key},
		},
	}
}

var secretSpec = common.ProviderConfigSpec{Credentials: fromSecret("kubeconfig")}

// secret serves the same Secret in every namespace.
func secret(kubeconfig, identity string) SecretReader {
	return func(context.Context, string, string) (map[string][]byte, error) {
		return map[string][]byte{"kubeconfig": []byte(kubeconfig), "identity": []byte(identity)}, nil
	}
}

// kubeconfig takes the fields of its cluster and its user in flow style.
func kubeconfig(cluster, user string) string {
	return fmt.Sprintf(`apiVersion: v1
kind: Config
current-context: main
contexts:
- {name: main, context: {cluster: main, user: main}}
clusters:
- {name: main, cluster: {%s}}
users:
- {name: main, user: {%s}}
`, cluster, user)
}

func newPool(t *testing.T, policy Policy) *Pool {
	t.Helper()
	p := NewPool(nil, policy)
	t.Cleanup(func() {
		for _, c := range p.connections {
			c.close()
		}
	})
	return p
}

func connect(t *testing.T, p *Pool, kubeconfig string) *Connection {
	t.Helper()
	return must(p.Connect(t.Context(), secretSpec, "", "", secret(kubeconfig, "")))
}

// serve starts a server, and returns the cluster fields that reach it.
func serve(t *testing.T, h http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewTLSServer(h)
	t.Cleanup(server.Close)
	return fmt.Sprintf("server: %q, insecure-skip-tls-verify: true", server.URL)
}

func echoAuthorization(w http.ResponseWriter, r *http.Request) {
	if strings.HasSuffix(r.URL.Path, "/selfsubjectreviews") {
		w.Header().Set("Content-Type", "application/json")
		_, _ = fmt.Fprintf(w, `{"apiVersion":"authentication.k8s.io/v1","kind":"SelfSubjectReview","status":{"userInfo":{"username":%q}}}`, r.Header.Get("Impersonate-User"))
		return
	}
	_, _ = fmt.Fprint(w, r.Header.Get("Authorization"))
}

func get(ctx context.Context, c *Connection) (string, error) {
	body, err := c.Kubernetes().CoreV1().RESTClient().Get().AbsPath("/").DoRaw(ctx)
	return string(body), err
}

// serveHTTP starts a server with no TLS, and returns its URL.
func serveHTTP(t *testing.T, h http.HandlerFunc) string {
	t.Helper()
	server := httptest.NewServer(h)
	t.Cleanup(server.Close)
	return server.URL
}
