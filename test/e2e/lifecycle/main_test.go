package lifecycle

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

const (
	requestedAt = "crossplane.io/reconcile-requested-at"
	approve     = "helm.crossplane.io/approve"

	// seldomPolled leaves events and timers as the only reasons for a pass.
	seldomPolled = `metadata: {annotations: {crossplane.io/poll-interval: 10m}}`
	observeOnly  = `spec: {managementPolicies: [Observe]}`

	// settle is how long a state has to hold to count as lasting.
	settle = 2 * harness.Poll
)

// Histories that many cases end in.
var (
	absent    = harness.History()
	installed = harness.History("deployed")
	upgraded  = harness.History("superseded", "deployed")
)

func TestMain(m *testing.M) { harness.Main(m) }

// chartAt returns the line of forProvider that names a chart's archive.
func chartAt(url string) string { return fmt.Sprintf("chart: {url: %q}\n", url) }

// serve publishes a chart on a host of its own, and returns the line that names it.
func serve(c *harness.Case, chart charthost.Chart) string {
	return chartAt(charthost.New(c.T, charthost.Options{}).Add(chart))
}

// sample is charthost's, with a template for each further object.
func sample(c *harness.Case, version string, objects ...string) charthost.Chart {
	chart := charthost.Sample("sample", version)
	for i, o := range objects {
		chart.Templates[fmt.Sprintf("%d.yaml", i)] = strings.ReplaceAll(c.Expand(o), "\t", "")
	}
	return chart
}

// addCorpus publishes a public chart, and returns the URL of its archive.
func addCorpus(t *testing.T, host *charthost.Host, name, version string) string {
	t.Helper()
	archive, err := os.ReadFile(harness.Corpus(t, "charts", name+"-"+version+".tgz"))
	harness.Must(t, err)
	return host.AddArchive(name, version, archive)
}

const deployment = `apiVersion: apps/v1
	kind: Deployment
	metadata: {name: web}
	spec:
	  replicas: 2
	  selector: {matchLabels: {app: web}}
	  template:
	    metadata: {labels: {app: web}}
	    spec: {containers: [{name: web, image: "web:1", resources: {requests: {cpu: 0.5}}}]}`

// customAPI is the API of a case's custom resources. CRDs are shared by all cases.
const customAPI = "${NS}.example.org/v1"

func crdOf(c *harness.Case, kind string, columns ...string) string {
	return crdIn(c.Namespace+".example.org", kind, strings.ToLower(kind)+"s", columns...)
}

// crdIn returns a CRD that takes any content. Its printer columns tell editions apart.
func crdIn(group, kind, plural string, columns ...string) string {
	for i, name := range columns {
		columns[i] = fmt.Sprintf("{name: %s, type: string, jsonPath: .spec.%[1]s}", name)
	}
	return fmt.Sprintf(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: %[3]s.%[1]s}, `+
		`spec: {group: %[1]s, scope: Namespaced, names: {kind: %[2]s, plural: %[3]s}, versions: [{name: v1, served: true, storage: true, `+
		`subresources: {status: {}}, additionalPrinterColumns: [%[4]s], `+
		`schema: {openAPIV3Schema: {type: object, x-kubernetes-preserve-unknown-fields: true}}}]}}`, group, kind, plural, strings.Join(columns, ", "))
}

func crdRef(c *harness.Case, kind string) harness.Ref {
	return c.Ref("apiextensions.k8s.io/v1", "CustomResourceDefinition", strings.ToLower(kind)+"s.${NS}.example.org")
}

// custom returns a custom resource named "one".
func custom(kind string) string {
	return `{apiVersion: "` + customAPI + `", kind: ` + kind + `, metadata: {name: one}, spec: {size: 1}}`
}

func customRef(c *harness.Case, kind string) harness.Ref {
	return c.Ref(c.Expand(customAPI), kind, "one")
}

// onTarget passes when a field of an object on the target is want. That of an
// object that does not exist is empty.
func onTarget(c *harness.Case, ref harness.Ref, path, want string) harness.Check {
	return func(*harness.Release, *harness.Object) error {
		if got := c.Target.Get(c.T, ref).Field(path); got != want {
			return errors.Errorf("%s: want %s = %q, got %q", ref, path, want, got)
		}
		return nil
	}
}

func exists(c *harness.Case, ref harness.Ref) harness.Check {
	return onTarget(c, ref, "metadata.name", ref.Name)
}

func missing(c *harness.Case, ref harness.Ref) harness.Check {
	return onTarget(c, ref, "metadata.name", "")
}

// atProvider passes when a field of status.atProvider decodes to want.
func atProvider[T any](field string, want T, opts ...cmp.Option) harness.Check {
	return func(_ *harness.Release, o *harness.Object) error {
		var got T
		if s := o.Field("status.atProvider." + field); s != "" {
			if err := json.Unmarshal([]byte(s), &got); err != nil {
				return errors.Wrapf(err, "cannot decode %s", field)
			}
		}
		if diff := cmp.Diff(want, got, opts...); diff != "" {
			return errors.Errorf("status.atProvider.%s: -want +got:\n%s", field, diff)
		}
		return nil
	}
}

// happened passes when events of a reason were recorded exactly n times.
func happened(reason string, n int32) harness.Check {
	return func(r *harness.Release, _ *harness.Object) error {
		var got int32
		for _, e := range r.Events() {
			if e.Reason == reason {
				got += e.Count
			}
		}
		if got != n {
			return errors.Errorf("want %d %s events, got %d", n, reason, got)
		}
		return nil
	}
}

// hides passes when a text is not in the Release, its events or the provider's log.
func hides(c *harness.Case, secret string) harness.Check {
	return func(r *harness.Release, o *harness.Object) error {
		if strings.Contains(fmt.Sprint(o, r.Events(), c.Provider.Log()), secret) {
			return errors.Errorf("%q is shown", secret)
		}
		return nil
	}
}

// sent passes when exactly n requests to the target have matched.
func sent(c *harness.Case, n int, match func(harness.Request) bool) harness.Check {
	return func(*harness.Release, *harness.Object) error {
		if got := c.Proxy.Requests(match); len(got) != n {
			return errors.Errorf("want %d such requests, got %v", n, got)
		}
		return nil
	}
}

// read passes once the provider has read a path on the target n times.
func read(c *harness.Case, n int, path string) harness.Check {
	return func(*harness.Release, *harness.Object) error {
		if got := len(c.Proxy.Requests(harness.Matching(http.MethodGet, path))); got < n {
			return errors.Errorf("want %d reads of %s, got %d", n, path, got)
		}
		return nil
	}
}

func writeOrDryRun(r harness.Request) bool { return r.Method != http.MethodGet }
