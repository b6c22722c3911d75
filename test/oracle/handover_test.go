package oracle

import (
	"bytes"
	"fmt"
	"strings"
	"testing"

	helm4 "helm.sh/helm/v4/pkg/action"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/kube"
	"k8s.io/cli-runtime/pkg/genericclioptions"

	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/drift"
	"github.com/providerhelm/provider-helm/test/harness"
)

// Upstream v1.4 is Helm 4's library with this field manager and server-side apply.
// The state that upstream really wrote is taken over in test/e2e/deploy.
func init() { kube.ManagedFieldsManager = "provider-helm" }

func likeUpstream(p *program, a action) error {
	flags := genericclioptions.NewConfigFlags(false)
	flags.KubeConfig, flags.Namespace, flags.CacheDir = &p.kubeconfig, &p.namespace, new(p.t.TempDir())
	cfg := helm4.NewConfiguration()
	harness.Must(p.t, cfg.Init(flags, p.namespace, "secret"))
	chart, err := loader.LoadArchive(bytes.NewReader(a.chart))
	harness.Must(p.t, err)
	if a.verb == "install" {
		i := helm4.NewInstall(cfg)
		i.ReleaseName, i.Namespace, i.WaitStrategy, i.DisableOpenAPIValidation = releaseName, p.namespace, kube.HookOnlyStrategy, true
		_, err = i.Run(chart, nil)
		return err
	}
	u := helm4.NewUpgrade(cfg)
	u.Namespace, u.ServerSideApply, u.WaitStrategy, u.DisableOpenAPIValidation = p.namespace, "true", kube.HookOnlyStrategy, true
	_, err = u.Run(releaseName, chart, nil)
	return err
}

// edition returns a chart that changes a field of each object, and drops the one that
// the edition before it added and one that only the first edition's writer has set.
func edition(n int) action {
	once, fields := "", fmt.Sprintf("changes: v%d, only%[1]d: a", n)
	variables := fmt.Sprintf("{name: CHANGES, value: v%d}, {name: ONLY%[1]d}", n)
	for later := n + 1; later <= 4; later++ {
		fields, variables = fields+fmt.Sprintf(", until%d: a", later), variables+fmt.Sprintf(", {name: UNTIL%d}", later)
	}
	a := upgrade
	if n == 1 {
		a, once = install, "stringData: {once: a}, data: {user: YQ==},"
	}
	return a(configMap("a", fields), widget("settings: {"+fields+"}"), deployment("", "", "env: ["+variables+"],"),
		service(fmt.Sprintf("{port: %d}", 80+n)), secret("login", once+"type: Opaque"))
}

// Each writer takes a release from each of ours, and gives it back.
func TestHandOvers(t *testing.T) {
	t.Parallel()
	const clientSide, serverSide, upstream = "client-side", "server-side", "upstream"
	var pairs [][2]string
	for _, ours := range []string{clientSide, serverSide} {
		for _, other := range []string{string(harness.Helm3), string(harness.Helm4), upstream} {
			pairs = append(pairs, [2]string{ours, other}, [2]string{other, ours})
		}
	}
	for _, pair := range append(pairs, [2]string{clientSide, serverSide}, [2]string{serverSide, clientSide}) {
		t.Run(strings.Join(pair[:], "-to-"), func(t *testing.T) {
			t.Parallel()
			_, cluster := clusters(t)
			namespace := newNamespace(t, cluster)
			ours := newClient(t, revision.Engine{}, cluster, namespace)
			lost := false
			for n := 1; n <= 4; n++ {
				var err error
				switch writer, last := pair[(n-1)%2], pair[n%2]; writer {
				case clientSide, serverSide:
					ours.engine = revision.Engine{Helm: 3 + n/3, ServerSide: writer == serverSide}
					err = ours.do(edition(n))
				case upstream:
					err = likeUpstream(newProgram(t, harness.Helm4, cluster, namespace), edition(n))
				default:
					p := newProgram(t, harness.CLI(writer), cluster, namespace)
					if p.cli == harness.Helm4 && last == serverSide {
						// The row "Field manager" says why.
						p.flags = []string{"--server-side=false"}
					}
					err = p.do(edition(n))
				}
				if err != nil {
					t.Fatalf("edition %d: %v", n, err)
				}
				ours.holdsEdition()
				// The second edition drops the Secret's data. Helm itself then loses every key.
				lost = lost || n > 1 && !strings.HasSuffix(pair[(n-1)%2], "-side")
				if login := ours.get("v1", "Secret", "login"); n > 1 && !lost && login.Field("data") != `{"once":"YQ=="}` {
					t.Errorf("edition %d: want only the password that was rendered once, got %s", n, login.Field("data"))
				}
			}
		})
	}
}

func (c *client) holdsEdition() {
	c.t.Helper()
	asIfCreated(c)
	if found := c.drift(); found != "" {
		c.t.Errorf("got the drift %s", found)
	}
}

func TestConflictsAreForcedAndDriftIsRepairedServerSide(t *testing.T) {
	t.Parallel()
	_, cluster := clusters(t)
	c := newClient(t, engineOf(harness.Helm4), cluster, newNamespace(t, cluster))
	harness.Must(t, c.do(edition(1)))

	edit("ConfigMap", "a", "data: {changes: edited, only1: edited}")(c.place)
	cluster.Delete(t, harness.Ref{APIVersion: "apps/v1", Kind: "Deployment", Namespace: c.namespace, Name: "web"})
	cluster.Delete(t, harness.Ref{APIVersion: "v1", Kind: "Secret", Namespace: c.namespace, Name: "login"})
	drifts, err := drift.Detect(t.Context(), c.Connection(), c.deployed(), nil, drift.Shortcuts{})
	harness.Must(t, err)
	harness.Must(t, drift.Correct(t.Context(), apply.Applier{Conn: c.Connection()}, c.deployed(), drifts))
	harness.Must(t, c.do(edition(2)))
	c.holdsEdition()

	edit("ConfigMap", "a", "data: {changes: edited}")(c.place)
	if err := c.do(edition(3)); err == nil || !strings.Contains(err.Error(), ".data.changes") {
		t.Fatalf("got %v, want a conflict", err)
	}
	c.force = true
	harness.Must(t, c.do(edition(3)))
	c.holdsEdition()

	// A backup tool may restore an object as its own, or without field managers.
	restored := c.get("apps/v1", "Deployment", "web")
	cluster.Delete(t, harness.RefTo(&restored.Unstructured))
	restored.SetResourceVersion("")
	restored.SetManagedFields(nil)
	harness.Must(t, cluster.Client.Create(t.Context(), &restored.Unstructured))
	edit("ConfigMap", "a", "metadata: {managedFields: [{}]}")(c.place)
	c.force = false
	harness.Must(t, c.do(edition(4)))
	c.holdsEdition()
}
