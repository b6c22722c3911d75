package operate_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/release"
	helmtime "helm.sh/helm/v3/pkg/time"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

// switchable has the objects that values turn on.
const switchable = `
{{- with .Values.image }}
---
{apiVersion: apps/v1, kind: Deployment, metadata: {name: {{ $.Release.Name }} }, spec: {selector: {matchLabels: {a: b}},
  template: {metadata: {labels: {a: b}}, spec: {containers: [{name: main, image: {{ . }} }]}}}}
{{- end }}
{{- if .Values.claim }}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
{{- end }}
{{- with .Values.counter }}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: {{ . }} }, data: {revision: "{{ $.Release.Revision }}"}}
{{- end }}
{{- with .Values.refusal }}{{ fail . }}{{ end }}`

// A scene brings one Release to a reason.
type scene struct {
	name, spec, patch string
	// then, if set, is done once the Release has been Ready.
	then func(*harness.Release)
	// reason is that of Ready in the end, and cause what a trace then has to show.
	reason, cause string
}

func edit(forProvider string) func(*harness.Release) {
	return func(r *harness.Release) { r.Edit(forProvider) }
}

func patch(patch string) func(*harness.Release) {
	return func(r *harness.Release) { r.Patch(patch) }
}

// scenes returns them, and sets up what they need. The reasons that last only a moment are shown on the way.
func scenes(c *harness.Case) []scene {
	t := c.T
	silent := charthost.New(t, charthost.Options{})
	silent.Hang()
	plant(c, "adopted", "sample", release.StatusDeployed, time.Now())
	plant(c, "foreign", "other", release.StatusDeployed, time.Now())
	plant(c, "locked", "sample", release.StatusPendingInstall, time.Now())
	plant(c, "unlocked", "sample", release.StatusPendingInstall, time.Now().Add(-time.Hour))
	c.Control.Apply(t, `{apiVersion: helm.m.crossplane.io/v1beta1, kind: UpgradeBudget, metadata: {name: freeze}, spec: {selector: {matchLabels: {frozen: a}}, maxUnavailable: 0}}`)
	t.Cleanup(func() {
		c.Control.Delete(t, harness.Ref{APIVersion: harness.Namespaced.APIVersion(), Kind: "UpgradeBudget", Name: "freeze"})
	})
	gateway, err := harness.NewProxy(c.Target.Config())
	harness.Must(t, err)
	t.Cleanup(gateway.Close)
	c.ProviderConfigs("far", gateway.Kubeconfig())
	c.Kubelet(func(o *harness.Object) harness.Outcome {
		if strings.HasPrefix(o.GetName(), "lost-") && o.GetGeneration() > 1 {
			return harness.Failed
		}
		return harness.ByImage(o)
	})

	const change = `values: {message: new}`
	farConfig := `spec: {providerConfigRef: {name: far}}`
	return []scene{
		{name: "tested", spec: `test: {enabled: true}`, reason: "Available"},
		{name: "adopted", reason: "Available"},
		{name: "unlocked", reason: "Available"},
		{name: "retains", spec: `values: {claim: true}`, then: edit(`values: {claim: false}`), reason: "Available"},
		{name: "paused", reason: "Available", then: func(r *harness.Release) {
			r.Annotate("crossplane.io/paused", "true")
			r.Wait(harness.NotSynced("ReconcilePaused"))
		}},
		{name: "outage", patch: farConfig, then: func(*harness.Release) { gateway.Close() }, reason: "Available", cause: "connection refused"},
		{name: "off", then: edit(`installed: false`), reason: "NotInstalled"},

		{name: "download", spec: fmt.Sprintf(`chart: {url: "%s/sample.tgz"}`, silent.URL), reason: "ResolvingChart"},
		{name: "locked", reason: "Locked", cause: "waiting for someone else"},
		{name: "after", spec: `dependsOn: [{name: missing}]`, reason: "WaitingForRelease", cause: "does not exist"},
		{name: "object", spec: `waitFor: [{apiVersion: v1, kind: ConfigMap, name: missing}]`, reason: "WaitingForObject", cause: "missing"},
		{name: "wave", spec: `rollout: {after: {matchLabels: {wave: none}}}`, then: edit(change), reason: "WaitingForRollout", cause: "selects no other Release"},
		{name: "frozen", patch: `metadata: {labels: {frozen: a}}`, then: edit(change), reason: "WaitingForBudget", cause: "maxUnavailable is 0"},
		{name: "window", spec: `windows: [{schedule: "0 0 29 2 *", duration: 1m}]`, then: edit(change), reason: "WaitingForWindow", cause: "opens at"},
		{name: "details", patch: `spec: {writeConnectionSecretToRef: {name: out}, connectionDetails: [{apiVersion: v1, kind: ConfigMap,
			name: "details-${NS}", fieldPath: data.missing, toConnectionSecretKey: a}]}`, reason: "WaitingForConnectionDetails", cause: "data.missing"},
		{name: "plan", spec: `approval: Manual`, reason: "AwaitingApproval", cause: "not installed"},
		{name: "pinned", reason: "HeldAtRevision", cause: "held at revision 1", then: func(r *harness.Release) {
			r.Edit(change)
			r.Wait(harness.Ready)
			r.Annotate("helm.crossplane.io/rollback-to", "1")
		}},
		{name: "sick", spec: `{healthCheck: true, values: {image: hang}}`, reason: "Unhealthy", cause: "0 of 1 ready"},
		{name: "deleted", reason: "Deleting", then: func(r *harness.Release) {
			r.Patch(`metadata: {finalizers: [finalizer.managedresource.crossplane.io, example.org/hold]}`)
			r.Delete()
		}},

		{name: "input", spec: `valuesFrom: [{secretKeyRef: {name: missing}}]`, reason: "InvalidInput", cause: "missing does not exist"},
		{name: "config", patch: `spec: {providerConfigRef: {name: missing}}`, reason: "TargetUnavailable", cause: "ProviderConfig missing does not exist"},
		{name: "chart", spec: fmt.Sprintf(`chart: {url: %q}`, charthost.New(t, charthost.Options{}).Serve("page.tgz", []byte("<html>"))), reason: "ChartUnavailable", cause: "not a chart archive"},
		{name: "render", spec: `values: {refusal: set a password}`, reason: "OperationFailed", cause: "set a password"},
		{name: "hook", then: edit(`hooks: [{name: check, events: [PreApply], image: fail}]`), reason: "HookFailed", cause: "backoff limit"},
		{name: "retried", spec: `{wait: true, values: {image: fail}, remediation: {backoff: 1h}}`, reason: "ReleaseFailed", cause: "deadline exceeded"},
		{name: "gave-up", spec: `{values: {counter: Invalid}, remediation: {retries: 0}}`, reason: "RetriesExhausted", cause: "alphanumeric character"},
		{
			name: "lost", spec: `values: {image: good}`, reason: "RollbackFailed", cause: "deadline exceeded",
			then: edit(`{wait: true, waitTimeout: 1s, values: {image: new}, remediation: {strategy: Rollback, backoff: 1h}}`),
		},
		{name: "corrupt", reason: "CorruptRecord", cause: "gzip", then: func(r *harness.Release) {
			c.Target.Patch(t, c.Ref("v1", "Secret", "sh.helm.release.v1."+r.HelmName+".v1"), `data: {release: Z2FyYmFnZQ==}`)
		}},
		{name: "second", reason: "OwnedByAnotherRelease", cause: "belongs to", then: patch(`{metadata: {annotations: {crossplane.io/external-name: "tested-${NS}"}}, spec: {forProvider: {onMove: Orphan}}}`)},
		{name: "foreign", reason: "AdoptionHeld", cause: "other"},
		{name: "moved", then: patch(`metadata: {annotations: {crossplane.io/external-name: elsewhere}}`), reason: "MoveBlocked", cause: "elsewhere"},
		{name: "cycle", spec: `dependsOn: [{name: "cycle-${NS}"}]`, reason: "DependencyCycle", cause: "forms a cycle"},
		{name: "observer", patch: `spec: {managementPolicies: [Observe]}`, reason: "ForbiddenByPolicy", cause: "lack Create"},
		{
			name: "loop", reason: "TargetKeepsChanging", cause: "has changed after each of the last upgrades",
			spec: `{values: {counter: counter}, set: [{name: message, valueFrom: {targetFieldRef: {apiVersion: v1, kind: ConfigMap, name: counter, fieldPath: data.revision, optional: true}}}]}`,
		},
		{name: "fought", reason: "AnotherWriter", cause: "keeps changing the Helm release", then: func(r *harness.Release) {
			harness.Eventually(t, func() error {
				err := harness.NotReady("AnotherWriter")(r, r.Get())
				if record := c.Ref("v1", "Secret", "sh.helm.release.v1."+r.HelmName+".v1"); err != nil && c.Target.Get(t, record).Field("metadata.labels.status") == "deployed" {
					c.Target.Delete(t, record)
				}
				return err
			})
		}},
	}
}

// plant stores a first revision with no objects, as the Helm CLI would.
func plant(c *harness.Case, name, chartName string, state release.Status, at time.Time) {
	c.T.Helper()
	harness.Must(c.T, c.Target.HelmStorage(c.Namespace).Create(&release.Release{
		Name: name + "-" + c.Namespace, Namespace: c.Namespace, Version: 1,
		Chart: &chart.Chart{Metadata: &chart.Metadata{APIVersion: chart.APIVersionV2, Name: chartName, Version: "1.0.0"}},
		Info:  &release.Info{Status: state, FirstDeployed: helmtime.Time{Time: at}, LastDeployed: helmtime.Time{Time: at}},
	}))
}

// A played scene has every version of its Release, and the one at which it reached its reason.
type played struct {
	scene
	versions []*harness.Object
	last     *harness.Object
}

// play runs all scenes at once. Their Releases stay until the test ends.
func play(c *harness.Case) []played {
	all, chart := scenes(c), sample(c.T, switchable)
	releases, watches := make([]*harness.Release, len(all)), make([]func() []*harness.Object, len(all))
	for i, s := range all {
		watches[i] = c.Control.Watch(c.T, c.Ref(harness.Namespaced.APIVersion(), "Release", s.name+"-${NS}"), "0")
		releases[i] = c.Release(harness.Namespaced, s.name, chart, "spec: {forProvider: "+inline(s.spec)+"}", inline(s.patch))
	}
	for i, s := range all {
		if s.then != nil {
			releases[i].Wait(harness.Ready)
			s.then(releases[i])
		}
	}
	out := make([]played, len(all))
	for i, s := range all {
		p := played{scene: s}
		harness.Eventually(c.T, func() error {
			p.versions = append(p.versions, watches[i]()...)
			for _, o := range slices.Backward(p.versions) {
				if p.last = o; s.isReachedBy(o) {
					return nil
				}
			}
			return errors.Errorf("%s has not shown %s", s.name, s.reason)
		})
		out[i] = p
	}
	return out
}

func (s scene) isReachedBy(o *harness.Object) bool {
	ready := o.Condition("Ready")
	_, message := traced(o)
	return ready.Reason == s.reason && ready.ObservedGeneration == o.GetGeneration() && strings.Contains(message, s.cause)
}

// inline returns YAML that is on one line, or empty, as a map in braces.
func inline(yaml string) string {
	if strings.HasPrefix(yaml, "{") {
		return yaml
	}
	return "{" + yaml + "}"
}

// readyReasons returns those that the API declares for the condition Ready.
func readyReasons(t *testing.T) (reasons []string) {
	t.Helper()
	declaration := regexp.MustCompile(`(?m)^\s*(?:const )?Reason\w+ .*= (?:"|xpv2\.Reason)(\w+)`)
	for _, m := range declaration.FindAllStringSubmatch(readFile(t, "apis", "common", "conditions.go"), -1) {
		if ofDrifted := []string{"DriftDetected", "NoDrift", "NotDeployed"}; !slices.Contains(ofDrifted, m[1]) {
			reasons = append(reasons, m[1])
		}
	}
	if len(reasons) == 0 {
		t.Fatal("found no reason")
	}
	return reasons
}
