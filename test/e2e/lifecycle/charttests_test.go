package lifecycle

import (
	"net/http"
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

// testPod is a chart's test. With harness.ByImage, the message decides its result.
const testPod = `apiVersion: v1
	kind: Pod
	metadata: {name: check, annotations: {helm.sh/hook: test}}
	spec: {restartPolicy: Never, containers: [{name: check, image: "{{ .Values.message }}"}]}`

func testRuns(c *harness.Case, n int) harness.Check {
	return sent(c, n, harness.Matching(http.MethodPost, "/pods"))
}

// loseStatus does what a restore from backup does.
func loseStatus(c *harness.Case, r *harness.Release) {
	c.Control.PatchStatus(c.T, r.Ref, `status: null`)
}

func TestChartTestsRunOncePerRevision(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	r := c.Release(harness.Namespaced, "web", serve(c, sample(c, "1.0.0", testPod)))
	r.Wait(harness.Ready, installed, testRuns(c, 0))

	r.Patch(`spec: {managementPolicies: [Observe], forProvider: {test: {enabled: true}}}`)
	r.Wait(harness.Ready)
	r.Stays(harness.Poll, testRuns(c, 0))

	r.Patch(`spec: {managementPolicies: ["*"]}`)
	r.Wait(harness.NotReady("Testing"), testRuns(c, 1))
	c.Kubelet(harness.ByImage)
	r.Wait(harness.Ready, installed, harness.Event("TestsPassed", "revision 1"))

	loseStatus(c, r)
	r.Wait(harness.Ready, harness.Revision(1))
	r.Annotate(requestedAt, "1")
	r.Stays(settle, installed, testRuns(c, 1))

	r.Edit(`values: {message: second}`)
	r.Wait(harness.Ready, upgraded, harness.Event("TestsPassed", "revision 2"), testRuns(c, 2))
}

func TestAFailedChartTestGoesThroughRemediation(t *testing.T) {
	t.Parallel()
	failed := harness.All(harness.NotSynced("tests of revision", "check"), harness.NotReady("RetriesExhausted"))
	for name, tc := range map[string]struct {
		reason, spec, message string
		want                  harness.Check
		runs                  int
	}{
		"Retry": {
			reason: "A retry is a new revision, which is tested again.",
			spec:   `remediation: {retries: 1, backoff: 1s}`, message: "fail", runs: 3,
			want: harness.All(failed, harness.History("superseded", "superseded", "deployed")),
		},
		"Rollback": {
			reason: "The release returns to the revision that passed.",
			spec:   `remediation: {strategy: Rollback}`, message: "hello", runs: 2,
			want: harness.All(failed, harness.History("superseded", "superseded", "deployed"), harness.Event("RolledBack", "revision 1")),
		},
		"Ignored": {
			reason: "An ignored failure is told of, and changes nothing.",
			spec:   "remediation: {strategy: Rollback}\ntest: {ignoreFailures: true}", message: "fail", runs: 2,
			want: harness.All(harness.Ready, upgraded, harness.Event("Warning", "TestsFailed", "check")),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Log(tc.reason)
			c := harness.New(t, harness.Proxied)
			c.Kubelet(harness.ByImage)
			r := c.Release(harness.ClusterScoped, "web", serve(c, sample(c, "1.0.0", testPod))+`test: {enabled: true}`)
			r.Wait(harness.Ready, installed, testRuns(c, 1))

			r.Edit(tc.spec + "\nvalues: {message: fail}")
			end := harness.All(tc.want, testRuns(c, tc.runs), onTarget(c, c.Ref("v1", "ConfigMap", r.HelmName), "data.message", tc.message))
			r.Wait(end)
			r.Stays(settle, end)
		})
	}
}

func TestFiltersChooseAmongChartTests(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	c.Kubelet(harness.ByImage)
	failing := strings.NewReplacer("name: check,", "name: load,", "{{ .Values.message }}", "fail").Replace(testPod)
	r := c.Release(harness.Namespaced, "web", serve(c, sample(c, "1.0.0", testPod, failing))+`
		test: {enabled: true, filters: [{name: load}]}
		remediation: {retries: 0}`)
	r.Wait(harness.NotSynced("tests of revision 1", "load"), harness.NotReady("RetriesExhausted"), testRuns(c, 1))

	r.Edit(`test: {filters: [{name: load, exclude: true}]}`)
	r.Wait(harness.Ready, harness.Event("TestsPassed"), testRuns(c, 2))
}

func TestAFailedChartTestSurvivesALostStatus(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	c.Kubelet(harness.ByImage)
	r := c.Release(harness.Namespaced, "web", serve(c, sample(c, "1.0.0", testPod))+`
		values: {message: fail}
		test: {enabled: true}
		remediation: {retries: 0}`)
	failed := harness.All(harness.NotSynced("tests of revision 1", "check"), harness.NotReady("RetriesExhausted"), installed, testRuns(c, 1))
	r.Wait(failed)
	loseStatus(c, r)
	r.Wait(failed)

	r.Edit(`test: {ignoreFailures: true}`)
	r.Wait(harness.Ready, installed, testRuns(c, 1))
}
