//go:build crossplane

package crossplane

import (
	"fmt"
	"io"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// TestCircuitBreaker measures whether one new chart version opens Crossplane's default circuit breaker, for
// the waves example on each number of clusters in CLUSTERS. One canary goes first, and then all the others.
func TestCircuitBreaker(t *testing.T) {
	if os.Getenv("CLUSTERS") == "" {
		t.Skip("make bench-breaker runs this")
	}
	const cooldown, refill = 20 * time.Second, 100 * time.Second
	w := startControlPlane(t, "--circuit-breaker-cooldown="+cooldown.String())
	w.startProvider(t)
	w.startFunctions(t)
	// Every config leads to the same cluster, so each Helm release needs a name of its own.
	w.offer(t, "compositions/waves", "external-name: {{ quote $xr.metadata.name }}", `external-name: {{ print $xr.metadata.name "-" $cluster }}`)
	host := charthost.New(t, charthost.Options{})
	first, second := host.Add(podinfo("1.0.0")), host.Add(podinfo("1.1.0"))

	// Crossplane 2.3 starts a watch for each Release of the very first composite, and each watch spends tokens.
	w.connect(t, "only", w.staging)
	single := example(t, "compositions/waves/rollout.yaml", exampleChart, first, "[[canary], [europe], [america]]", "[[only]]")[0]
	w.control.ApplyObjects(t, single)
	w.waitFor(t, harness.RefTo(single), "Ready", metav1.ConditionTrue, "")

	var rollouts []harness.Ref
	for size := range strings.SplitSeq(os.Getenv("CLUSTERS"), ",") {
		n, err := strconv.Atoi(size)
		harness.Must(t, err)
		var clusters []string
		for i := range n {
			clusters = append(clusters, fmt.Sprint("cluster-", i))
			w.connect(t, clusters[i], w.staging)
		}
		rollout := example(t, "compositions/waves/rollout.yaml", exampleChart, first, "storefront", "on-"+size, "10m", "2s",
			"[[canary], [europe], [america]]", fmt.Sprintf("[[%s], [%s]]", clusters[0], strings.Join(clusters[1:], ",")))[0]
		w.control.ApplyObjects(t, rollout)
		rollouts = append(rollouts, harness.RefTo(rollout))
	}
	for _, r := range rollouts {
		w.waitFor(t, r, "Ready", metav1.ConditionTrue, "")
	}
	time.Sleep(cooldown + refill)

	for _, r := range rollouts {
		w.control.Patch(t, r, `metadata: {labels: {example.org/wake: up}}`)
		w.waitFor(t, r, "Responsive", metav1.ConditionTrue, "")
		versions := w.control.Watch(t, r, w.control.Get(t, r).GetResourceVersion())
		began, before := time.Now(), w.breakerEvents(t)
		w.control.Patch(t, r, fmt.Sprintf(`spec: {chartURL: %q}`, second))
		w.waitFor(t, r, "Ready", metav1.ConditionFalse, "")
		w.waitFor(t, r, "Ready", metav1.ConditionTrue, "")
		took := time.Since(began).Round(time.Second)
		time.Sleep(5 * time.Second) // The last wave's soak ends with a write too.
		opened := slices.ContainsFunc(versions(), func(o *harness.Object) bool { return o.Condition("Responsive").Status == metav1.ConditionFalse })
		t.Logf("%s clusters: Ready after %s and %d events; the breaker opened: %t", r.Name, took, w.breakerEvents(t)-before, opened)
	}
}

var breakerEventsSample = regexp.MustCompile(`(?m)^circuit_breaker_events_total\S* (\d+)$`)

// breakerEvents returns how many watch events have reached the breakers. Each costs a token.
func (w *world) breakerEvents(t *testing.T) (total int) {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, w.metrics, nil)
	harness.Must(t, err)
	response, err := http.DefaultClient.Do(request)
	harness.Must(t, err)
	text, err := io.ReadAll(response.Body)
	harness.Must(t, response.Body.Close())
	harness.Must(t, err)
	for _, sample := range breakerEventsSample.FindAllStringSubmatch(string(text), -1) {
		n, err := strconv.Atoi(sample[1])
		harness.Must(t, err)
		total += n
	}
	return total
}
