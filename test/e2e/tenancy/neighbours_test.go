package tenancy_test

import (
	"fmt"
	"net/http"
	"sync/atomic"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestEndlessTemplateHoldsUpNoOtherRelease(t *testing.T) {
	t.Parallel()
	c := ownProvider(t, harness.Proxied)
	c.StartProvider("--max-concurrent-operations=1")
	// The lookup shows that rendering has begun, and so holds the only slot.
	slow := c.Release(harness.Namespaced, "slow", served(t, sampleWith(
		`{{ $_ := lookup "v1" "ConfigMap" .Release.Namespace "rendering" }}{{ $l := until 10000 }}{{ range $l }}{{ range $l }}{{ range $l }}{{ end }}{{ end }}{{ end }}`)))
	harness.Eventually(t, func() error {
		if len(c.Proxy.Requests(harness.Matching(http.MethodGet, "/configmaps/rendering"))) == 0 {
			return errors.New("the template has not begun")
		}
		return nil
	})

	c.Release(harness.Namespaced, "web", served(t, sample())).Wait(harness.Ready)
	slow.Wait(harness.NotReady("Installing"), harness.History())
}

func TestSilentClusterHoldsUpNoOtherRelease(t *testing.T) {
	t.Parallel()
	const workers = 8
	c, chart := ownProvider(t, harness.Proxied), served(t, sample())
	c.ProviderConfigs("healthy", c.Target.Kubeconfig())
	reads := c.Proxy.Inject(harness.Fault{Hang: true, Match: harness.Matching("", "/namespaces/")})
	rest := c.Proxy.Inject(harness.Fault{Hang: true})
	var stuck []*harness.Release
	for i := range workers + 1 {
		stuck = append(stuck, c.Release(harness.Namespaced, fmt.Sprint("stuck", i), chart))
	}
	c.StartProvider(fmt.Sprint("--max-reconcile-rate=", workers))
	for _, r := range stuck {
		r.Wait(harness.Field("metadata.annotations[crossplane.io/external-name]", r.HelmName))
	}

	c.Release(harness.Namespaced, "web", chart, using("ProviderConfig", "healthy")).Wait(harness.Ready)
	if n := reads.Fired(); n == 0 || n >= workers {
		t.Errorf("%d passes waited for the silent cluster; want some, and fewer than the %d workers", n, workers)
	}

	reads.Remove()
	rest.Remove()
	for _, r := range stuck {
		r.Wait(harness.Ready)
	}
}

// The watch on Helm's records stays open, so only the reads of connection details meet the silence.
func TestClusterThatFallsSilentHoldsTwoWorkers(t *testing.T) {
	t.Parallel()
	c, chart := ownProvider(t, harness.Proxied), served(t, sample())
	c.ProviderConfigs("healthy", c.Target.Kubeconfig())
	c.StartProvider()
	var stuck []*harness.Release
	for i := range 6 {
		stuck = append(stuck, c.Release(harness.Namespaced, fmt.Sprint("stuck", i), chart,
			`spec: {connectionDetails: [{apiVersion: v1, kind: ConfigMap, name: "stuck`+fmt.Sprint(i)+`-${NS}", fieldPath: metadata.uid, toConnectionSecretKey: uid}]}`))
	}
	for _, r := range stuck {
		r.Wait(harness.Ready)
	}

	var waiting atomic.Int32
	silence := c.Proxy.Inject(harness.Fault{Respond: func(_ http.ResponseWriter, r *http.Request) {
		waiting.Add(1)
		defer waiting.Add(-1)
		<-r.Context().Done()
	}})
	twoWait := func() error {
		if n := waiting.Load(); n != 2 {
			return errors.Errorf("%d passes wait for the silent cluster, want 2", n)
		}
		return nil
	}
	c.Release(harness.Namespaced, "web", chart, using("ProviderConfig", "healthy")).Wait(harness.Ready)
	// By then every Release has been polled.
	harness.Consistently(t, 2*harness.Poll, func() error { return harness.Ready(stuck[0], stuck[0].Get()) })
	harness.Eventually(t, twoWait)
	harness.Consistently(t, 2*harness.Poll, twoWait)

	silence.Remove()
	c.Proxy.SetDown(true)
	c.Proxy.SetDown(false)
	for _, r := range stuck {
		r.Edit(`values: {changed: true}`)
	}
	for _, r := range stuck {
		r.Wait(harness.Ready, harness.Revision(2))
	}
}
