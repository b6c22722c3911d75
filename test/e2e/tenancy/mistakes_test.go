package tenancy_test

import (
	"strings"
	"testing"

	kerrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestATypoInAPatchIsRefusedAndAnUnusedKeyEarnsOneWarning(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	patches := func(key string) {
		c.ConfigMap("patches", map[string]string{"patch.yaml": key + `: [{target: {kind: ConfigMap}, patch: '[{"op": "add", "path": "/data/patched", "value": "yes"}]'}]`})
	}
	patches("patch")
	r := c.Release(harness.Namespaced, "web", served(t, sample())+`patchesFrom: [{configMapKeyRef: {name: patches}}]`)
	r.Wait(refused("patchesFrom[0]", "patches:"))

	patches("resources: []\npatches")
	r.Wait(harness.Ready, harness.Revision(1), harness.Event("Warning IgnoredInput", "patchesFrom[0]", "resources"))
	r.Stays(2*harness.Poll, harness.Ready)
	var warnings int32
	for _, e := range r.Events() {
		if e.Reason == "IgnoredInput" {
			warnings += e.Count
		}
	}
	if warnings != 1 {
		t.Errorf("want one warning, got %d", warnings)
	}
}

func TestContradictionsAreRefusedAtAdmission(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	const chart, paused = `chart: {url: "http://127.0.0.1/sample.tgz"}` + "\n", `metadata: {annotations: {crossplane.io/paused: "true"}}`
	const field = `targetFieldRef: {apiVersion: v1, kind: ConfigMap, name: a, fieldPath: data.a}`

	// An empty remedy means that the Release is accepted.
	for name, tc := range map[string]struct{ forProvider, remedy string }{
		"no-name":       {`chart: {repository: "http://127.0.0.1"}`, "set name"},
		"url-instead":   {`chart: {repository: "http://127.0.0.1", url: "http://127.0.0.1/sample.tgz"}`, ""},
		"observe-only":  {`chart: {repository: ""}`, ""},
		"refresh":       {`chart: {url: "http://127.0.0.1/sample.tgz", refreshInterval: 9s}`, "at least 10s"},
		"refresh-ok":    {`chart: {url: "http://127.0.0.1/sample.tgz", refreshInterval: 10s}`, ""},
		"keyring":       {`chart: {url: "http://127.0.0.1/sample.tgz", verify: {keyring: {}}}`, "set secretKeyRef"},
		"keyring-field": {`chart: {url: "http://127.0.0.1/sample.tgz", verify: {keyring: {` + field + `}}}`, "cannot come from the target"},
		"ca-field":      {chart + `caBundle: {` + field + `}`, "cannot come from the target"},
		"format":        {chart + `set: [{name: a, value: b, format: "%s"}]`, "needs valueFrom"},
		"soak":          {chart + `rollout: {soak: 1m}`, "needs after"},
		"apply":         {chart + `applyInterval: 0s`, "at least 1s"},
		"duration":      {chart + `remediation: {backoff: 1d}`, "remediation.backoff"},
		"keep":          {chart + `remediation: {keepLastFailure: true}`, "strategy: Rollback"},
		"keep-ok":       {chart + `remediation: {keepLastFailure: true, strategy: Rollback}`, ""},
		"account":       {chart + `serviceAccountName: "kube-system:admin"`, "serviceAccountName"},
		"divisor":       {chart + `hooks: [{name: a, events: [PreSync], image: a, env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: "1e-9"}}}]}]`, "set divisor"},
		"divisor-ok":    {chart + `hooks: [{name: a, events: [PreSync], image: a, env: [{name: A, valueFrom: {resourceFieldRef: {resource: limits.cpu, divisor: 1m}}}]}]`, ""},
		"retries":       {chart + `remediation: {retries: 1e19}`, "retries"},
		"hook-names":    {chart + `hooks: [{name: a, events: [PreSync], image: a}, {name: a, events: [PostSync], image: a}]`, "Duplicate"},
	} {
		for _, scope := range harness.Scopes {
			_, err := c.TryRelease(scope, name, tc.forProvider, paused)
			if tc.remedy == "" && err != nil || tc.remedy != "" && (!kerrors.IsInvalid(err) || !strings.Contains(err.Error(), tc.remedy)) {
				t.Errorf("%s, %s: want the remedy %q, got %v", name, scope, tc.remedy, err)
			}
		}
	}
}

func TestLargeNumbersDoNotStopTheProvider(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := c.Release(harness.Namespaced, "web", served(t, sample())+`remediation: {retries: 3000000000}`, `spec: {rollbackLimit: 3000000000}`)
	r.Wait(harness.Ready)
	c.Control.PatchStatus(t, r.Ref, `status: {failed: 3000000000, atProvider: {attempts: {count: 3000000000}}}`)
	r.Wait(harness.Field("status.failed", ""))
}

func TestStatusThatTheProviderCouldNotDecodeIsRefused(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := c.Release(harness.Namespaced, "web", `chart: {}`, `metadata: {annotations: {crossplane.io/paused: "true"}}`)
	config := c.Control.Get(t, c.Ref("helm.m.crossplane.io/v1beta1", "ProviderConfig", c.Namespace))
	for _, o := range []*harness.Object{r.Get(), config} {
		for at, valid := range map[string]bool{"2030-01-01T00:00:00Z": true, "2030-01-01t00:00:00z": false, "2030-01-01T00:00:00Ztail": false} {
			patch := `{"status": {"conditions": [{"type": "Own", "status": "True", "reason": "Own", "lastTransitionTime": "` + at + `"}]}}`
			err := c.Control.Client.Status().Patch(t.Context(), &o.Unstructured, client.RawPatch(types.MergePatchType, []byte(patch)))
			if valid && err != nil || !valid && !kerrors.IsInvalid(err) {
				t.Errorf("%s with the time %s: want valid=%t, got %v", o.GetKind(), at, valid, err)
			}
		}
	}
}

func TestNamespacedReleaseCannotNameAnotherNamespace(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	const ref = "{name: a, namespace: kube-system}"
	for _, forProvider := range []string{
		`{chart: {}, valuesFrom: [{secretKeyRef: ` + ref + `}]}`,
		`{chart: {}, patchesFrom: [{configMapKeyRef: ` + ref + `}]}`,
		`{chart: {}, set: [{name: a, valueFrom: {secretKeyRef: ` + ref + `}}]}`,
		`{chart: {}, caBundle: {secretKeyRef: ` + ref + `}}`,
		`{chart: {}, dependsOn: [` + ref + `]}`,
		`{chart: {pullSecretRef: ` + ref + `}}`,
		`{chart: {verify: {keyring: {secretKeyRef: ` + ref + `}}}}`,
	} {
		if _, err := c.TryRelease(harness.Namespaced, "web", forProvider); err == nil || !strings.Contains(err.Error(), `.namespace"`) {
			t.Errorf("%s: want its namespace refused, got %v", forProvider, err)
		}
	}
}
