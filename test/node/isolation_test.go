//go:build node

package node

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// An isolation has one tenant do harm, and another deploy meanwhile. The provider runs as a Pod.
type isolation struct {
	*harness.Case
	// charts is the URL of the folder that has isolationCharts.
	charts string
}

func isolationCharts() map[string][]byte {
	return map[string][]byte{
		"sample.tgz":  charthost.Sample("sample", "1.0.0").Archive(),
		"counter.tgz": chartOf("counter", `{apiVersion: v1, kind: ConfigMap, metadata: {name: counter}, data: {revision: "{{ .Release.Revision }}"}}`).Archive(),
		"looping.tgz": chartOf("looping", `{{ $l := until 10000 }}{{ range $l }}{{ range $l }}{{ range $l }}{{ end }}{{ end }}{{ end }}`).Archive(),
	}
}

func (c isolation) chart(name string) string {
	return `chart: {url: "` + c.charts + name + `.tgz"}` + "\n"
}

// deployNeighbour installs and removes a Release of another tenant.
func (c isolation) deployNeighbour() {
	c.T.Helper()
	config := c.Expand("${NS}-neighbour")
	c.Control.Apply(c.T, `{apiVersion: `+harness.ClusterScoped.APIVersion()+`, kind: ProviderConfig, metadata: {name: `+config+`}, spec: {credentials: {source: InjectedIdentity}}}`)
	start := time.Now()
	r := c.Release(harness.ClusterScoped, "neighbour", c.chart("sample"), `spec: {providerConfigRef: {name: `+config+`}}`)
	r.Wait(harness.Ready)
	c.T.Logf("The neighbour was Ready within %s", time.Since(start).Round(100*time.Millisecond))
	r.Delete()
	r.Wait(harness.Gone)
}

// plant stores a revision of the Helm release that a Release of this name has.
func (c isolation) plant(name string, number int, status release.Status, fill func(*release.Release)) {
	c.T.Helper()
	record := &release.Release{
		Name: name + "-" + c.Namespace, Namespace: c.Namespace, Version: number, Info: &release.Info{Status: status},
		Chart: &chart.Chart{Metadata: &chart.Metadata{APIVersion: chart.APIVersionV2, Name: "sample", Version: "1.0.0"}},
	}
	fill(record)
	harness.Must(c.T, c.Target.HelmStorage(c.Namespace).Create(record))
}

// objectOfMaps returns an object with a list of so many small maps.
func objectOfMaps(name string, count int) string {
	return "---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: " + name + "}, list: [" + strings.Repeat("{a: b},", count) + "]}"
}

func (c isolation) largeRecords() {
	const many = 500_000
	var releases []*harness.Release
	for name, fill := range map[string]func(*release.Release){
		"manifest": func(r *release.Release) { r.Manifest = objectOfMaps("a", 40<<20/7) },
		"maps":     func(r *release.Release) { r.Manifest = objectOfMaps("a", many) },
		"aliases": func(r *release.Release) {
			r.Manifest = objectOfMaps("a", 0) + "\n---\n{a: &a " + strings.Repeat("x", 1<<20) + ", b: [" + strings.Repeat("*a,", 2000) + "]}"
		},
		"hook":   func(r *release.Release) { r.Hooks = []*release.Hook{{Manifest: objectOfMaps("a", many)}} },
		"values": func(r *release.Release) { r.Config = map[string]any{"a": make([]struct{}, 4*many)} },
		"chart":  func(r *release.Release) { r.Chart.Schema = make([]byte, 60<<20) },
	} {
		c.plant(name, 1, release.StatusDeployed, fill)
		releases = append(releases, c.Release(harness.ClusterScoped, name, c.chart("sample")))
	}
	c.deployNeighbour()
	for _, r := range releases {
		r.Wait(harness.NotReady("CorruptRecord", "limit of", "--render-memory", "delete the Secret"))
	}
	for _, r := range releases {
		c.Target.Delete(c.T, c.Ref("v1", "Secret", "sh.helm.release.v1."+r.HelmName+".v1"))
		r.Wait(harness.Ready)
	}
}

func (c isolation) largeValues() {
	maps := "a: [" + strings.Repeat("{a: b},", 140_000) + "]"
	c.ConfigMap("maps", map[string]string{"values.yaml": maps})
	const source = `{configMapKeyRef: {namespace: "${NS}", name: maps, key: values.yaml}}`
	releases := []*harness.Release{
		c.Release(harness.ClusterScoped, "large-values", c.chart("sample")+"valuesFrom: ["+strings.Repeat(source+",", 4)+"]"),
		c.Release(harness.ClusterScoped, "large-patches", c.chart("sample")+"patchesFrom: ["+source+"]"),
	}
	c.deployNeighbour()
	for _, r := range releases {
		r.Wait(harness.NotReady("InvalidInput", "limit of 80 MiB", "--render-memory"))
	}
}

func (c isolation) longHistory() {
	const count = 40
	for number := 1; number <= count; number++ {
		c.plant("history", number, release.StatusFailed, func(r *release.Release) { r.Manifest = objectOfMaps(fmt.Sprint("a", number), 20_000) })
	}
	r := c.Release(harness.ClusterScoped, "history", c.chart("sample"))
	c.deployNeighbour()
	r.Wait(harness.NotReady("limit of 52 MiB", "delete the Secrets"))
	for number := 1; number <= count; number++ {
		c.Target.Delete(c.T, c.Ref("v1", "Secret", fmt.Sprintf("sh.helm.release.v1.%s.v%d", r.HelmName, number)))
	}
	r.Annotate("crossplane.io/reconcile-requested-at", "now")
	r.Wait(harness.Ready)
}

// A plan compares a field that someone has edited with what each failed revision gave it.
func (c isolation) costlyQuantity() {
	r := c.Release(harness.ClusterScoped, "quantity", c.chart("sample")+"applyMethod: ServerSide\nhelmVersion: 4")
	r.Wait(harness.Ready)
	r.Edit(`approval: Manual`)
	r.Wait(harness.Ready)
	c.Target.Patch(c.T, c.Ref("v1", "ConfigMap", r.HelmName), `data: {message: edited}`)
	c.plant("quantity", 2, release.StatusFailed, func(failed *release.Release) {
		failed.Manifest = strings.Replace(r.History()[0].Manifest, `"hello"`, `"1e-999999999"`, 1)
	})
	c.deployNeighbour()
	r.Wait(harness.NotReady("AwaitingApproval"))
}

func (c isolation) feedback() {
	start := time.Now()
	r := c.Release(harness.ClusterScoped, "counter", c.chart("counter")+
		`set: [{name: a, valueFrom: {targetFieldRef: {apiVersion: v1, kind: ConfigMap, name: counter, fieldPath: data.revision, optional: true}}}]`)
	c.deployNeighbour()
	r.Wait(harness.NotReady("TargetKeepsChanging"))
	harness.Eventually(c.T, func() error {
		if len(r.History()) < 5 {
			return errors.New("the Release has not gone on after two delays")
		}
		return nil
	})
	c.T.Logf("The fifth revision came after %s", time.Since(start).Round(time.Second))
}

// Served in order of arrival, the neighbour would wait for all of these to pass the limit for quick charts.
func (c isolation) backlog() {
	var releases []*harness.Release
	for i := range 20 {
		releases = append(releases, c.Release(harness.ClusterScoped, fmt.Sprint("looping", i), c.chart("looping")))
	}
	for _, r := range releases {
		r.Wait(harness.NotReady("Installing"))
	}
	c.deployNeighbour()
	for _, r := range releases {
		r.Delete()
	}
}

func (c isolation) silentCluster() {
	toggleSilence := c.startRelay("${NS}-silent")
	c.ConfigMap("values", map[string]string{"values.yaml": "{}"})
	var releases []*harness.Release
	for i := range 8 {
		name := fmt.Sprint("silent", i)
		releases = append(releases, c.Release(harness.ClusterScoped, name,
			c.chart("sample")+`valuesFrom: [{configMapKeyRef: {namespace: "${NS}", name: values}}]`,
			`spec: {providerConfigRef: {name: "${NS}-silent"}, connectionDetails: [{apiVersion: v1, kind: ConfigMap, name: "`+name+`-${NS}", fieldPath: metadata.uid, toConnectionSecretKey: uid}]}`))
	}
	for _, r := range releases {
		r.Wait(harness.Ready)
	}
	toggleSilence()
	defer toggleSilence()
	// This starts a pass for each, and changes no value.
	c.ConfigMap("values", map[string]string{"values.yaml": "{}", "other": "key"})
	c.deployNeighbour()
	harness.Eventually(c.T, func() error {
		if n := c.activeWorkers(); n != 2 {
			return errors.Errorf("%d workers are busy, want 2", n)
		}
		return nil
	})
}

// startRelay makes ProviderConfigs that reach the API server through a Pod. Each call of the result
// stops the relay or lets it go on. Its connections stay open meanwhile.
func (c isolation) startRelay(config string) (toggle func()) {
	relay := c.InNamespace("relay")
	pod := relay.Ref("v1", "Pod", "relay")
	const (
		answer = `while read -r line && [ ${#line} -gt 1 ]; do :; done; printf "HTTP/1.0 204 No Content\r\n\r\n"`
		script = `setsid nc -ll -p 6443 -e nc $KUBERNETES_SERVICE_HOST $KUBERNETES_SERVICE_PORT & group=$!; ` +
			`while :; do for signal in STOP CONT; do nc -l -p 8080 -e sh -c '` + answer + `'; kill -$signal -$group; done; done`
	)
	startHelperPod(relay, pod.Name, `{emptyDir: {}, name: files}`, fmt.Sprintf(`command: [sh, -c, %q], readinessProbe: {exec: {command: ["true"]}}`, script))
	awaitField(relay, pod, "status.containerStatuses[0].ready", "true")

	kubeconfig, err := clientcmd.Load(c.Target.ServiceAccountKubeconfig(c.T, c.Namespace, "provider"))
	harness.Must(c.T, err)
	for _, cluster := range kubeconfig.Clusters {
		cluster.Server = "https://" + c.Target.Get(c.T, pod).Field("status.podIP") + ":6443"
		cluster.CertificateAuthorityData, cluster.InsecureSkipTLSVerify = nil, true
	}
	text, err := clientcmd.Write(*kubeconfig)
	harness.Must(c.T, err)
	c.ProviderConfigs(c.Expand(config), text)
	return func() {
		_, err := c.Target.Clientset.CoreV1().Pods(pod.Namespace).ProxyGet("http", pod.Name, "8080", "/", nil).DoRaw(c.T.Context())
		harness.Must(c.T, err)
	}
}

var activeWorkersMetric = regexp.MustCompile(`(?m)^controller_runtime_active_workers\{.*\} (\d+)$`)

// activeWorkers returns the number of passes that the provider is making.
func (c isolation) activeWorkers() (total int) {
	text, err := c.Target.Clientset.CoreV1().Pods(c.Namespace).ProxyGet("http", "provider", "8080", "/metrics", nil).DoRaw(c.T.Context())
	harness.Must(c.T, err)
	for _, match := range activeWorkersMetric.FindAllStringSubmatch(string(text), -1) {
		n, _ := strconv.Atoi(match[1]) // They are digits.
		total += n
	}
	return total
}

// testIsolation runs each case in turn.
func testIsolation(t *testing.T, c *harness.Case) {
	charts := serveFromPod(c.InNamespace("isolation"), isolationCharts())
	for _, tc := range []struct {
		name string
		run  func(isolation)
	}{
		{"records", isolation.largeRecords},
		{"values", isolation.largeValues},
		{"history", isolation.longHistory},
		{"quantity", isolation.costlyQuantity},
		{"feedback", isolation.feedback},
		{"backlog", isolation.backlog},
		{"silence", isolation.silentCluster},
	} {
		t.Run(tc.name, func(t *testing.T) {
			sub := *c
			sub.T = t
			tc.run(isolation{Case: &sub, charts: charts})
			requireProviderUnharmed(&sub, tc.name)
		})
	}
}
