package lifecycle

import (
	"net/http"
	"strings"
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestAJobThatExpiresAtOnceIsJudgedByItsEnd(t *testing.T) {
	t.Parallel()
	const job = `{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {HOOK}}, spec: {ttlSecondsAfterFinished: 0,
		template: {spec: {restartPolicy: Never, containers: [{name: c, image: i}]}}}}`
	failed := harness.All(harness.NotSynced("migrate", "backoff limit"), harness.History("failed"))
	for name, tc := range map[string]struct {
		hook    string
		outcome harness.Outcome
		want    harness.Check
	}{
		"FailedHook":    {hook: "helm.sh/hook: pre-install", outcome: harness.Failed, want: failed},
		"SucceededHook": {hook: "helm.sh/hook: pre-install", outcome: harness.Succeeded, want: harness.All(harness.Ready, installed)},
		"FailedJob":     {outcome: harness.Failed, want: failed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := harness.New(t, harness.Proxied)
			// The Job comes and goes before the provider hears that it was created.
			held := c.Proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPost, "/jobs"), After: true, Hang: true})
			chart := sample(c, "1.0.0", strings.Replace(job, "HOOK", tc.hook, 1))
			r := c.Release(harness.Namespaced, "web", serve(c, chart)+"waitForJobs: true\nremediation: {retries: 0}")
			c.SetOutcome("Job", "migrate", tc.outcome)
			c.Target.Delete(t, c.Ref("batch/v1", "Job", "migrate"), client.PropagationPolicy("Background"))
			held.Remove()
			r.Wait(tc.want)
		})
	}
}
