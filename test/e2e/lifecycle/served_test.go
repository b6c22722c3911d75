package lifecycle

import (
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestACustomResourceIsFoundOnceItsCRDIsBack(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	chart := sample(c, "1.0.0", custom("Widget"))
	chart.Files["crds/widget.yaml"] = crdOf(c, "Widget")
	r := c.Release(harness.Namespaced, "web", serve(c, chart))
	r.Wait(harness.Ready, installed)
	c.Target.Delete(t, crdRef(c, "Widget"))
	r.Wait(missing(c, crdRef(c, "Widget")))

	// Another release's install makes the connection forget the kind.
	c.Release(harness.Namespaced, "other", serve(c, sample(c, "1.0.0"))).Wait(harness.Ready)
	r.Edit(`healthCheck: true`)
	r.Wait(harness.NotReady("Unhealthy", "Widget one: not found"))

	c.Target.Apply(t, crdOf(c, "Widget"))
	r.Edit(`driftDetection: {mode: Correct}`)
	r.Wait(harness.Ready, installed, exists(c, customRef(c, "Widget")))
}
