package helm

import (
	"context"
	"net/http"
	"time"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/internal/clients/helm/plan"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// These cases of TestClient are about CRDs of the crds folder that already exist.

// chartAsking returns a chart with a CRD, whose ConfigMap says whether templates saw an API.
func chartAsking(api, crd string) charthost.Chart {
	chart := chartOf(configMapDoc("saw", "{{ .Capabilities.APIVersions.Has `"+api+"` }}"))
	chart.Files = map[string]string{"crds/crd.yaml": crd}
	return chart
}

// previewSays checks what the plan of a chart from chartAsking would put in its ConfigMap.
func (f fixture) previewSays(chart charthost.Chart, want string) {
	f.t.Helper()
	var preview plan.Plan
	f.succeed(func(ctx context.Context, o Options) (err error) {
		preview, err = f.PreviewDeploy(ctx, Preview{Deployment: f.deployment(o, chart), Install: true})
		return err
	})
	if objs := preview.Objects; len(objs) != 1 || (&harness.Object{Unstructured: *objs[0].After}).Field("data.key") != want {
		f.t.Errorf("want a plan of one ConfigMap that says %s, got %+v", want, objs)
	}
}

// Another release, or an attempt that was interrupted, may have made the CRD a moment ago.
func waitsForACRDThatAnotherMade(f fixture) {
	// The server holds a CRD back while another has its kind.
	blocker := f.ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", "blockers.late.example")
	f.target.Apply(f.t, charthost.CRD("late.example", "Late", "blockers", "v1alpha1"))
	harness.Eventually(f.t, func() error {
		if f.target.Get(f.t, blocker).Field("status.acceptedNames.kind") != "Late" {
			return errors.New("the first CRD does not have the kind yet")
		}
		return nil
	})
	crd := charthost.CRD("late.example", "Late", "lates", "v1")
	f.target.Apply(f.t, crd)
	chart := chartAsking("late.example/v1/Late", crd)
	f.previewSays(chart, "true")

	f.proxy.Reset()
	op := f.start(f.to("", f.withChart(chart), func(d *Deployment) { d.Requested = time.Now() }))
	harness.Eventually(f.t, func() error {
		// One discovery comes before the CRD is written and one after. A third means that the install waits.
		if len(f.proxy.Requests(harness.Matching(http.MethodGet, "/version"))) < 3 && f.history().Absent() {
			return errors.New("the install neither waits for the CRD nor has gone past it")
		}
		return nil
	})
	f.target.Delete(f.t, blocker)
	<-op.Done()
	harness.Must(f.t, op.Err())
	f.holds(f.ref("v1", "ConfigMap", "saw"), "data.key", "true")
}

func goesOnWithAnOlderCRD(f fixture) {
	f.target.Apply(f.t, charthost.CRD("older.example", "Older", "olders", "v1"))
	chart := chartAsking("older.example/v2/Older", charthost.CRD("older.example", "Older", "olders", "v2"))
	f.previewSays(chart, "false")
	f.succeed(f.to("", f.withChart(chart)))
	f.holds(f.ref("v1", "ConfigMap", "saw"), "data.key", "false")
}
