package recovery

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestFailedInstallWithKeptHistoryIsRetriedAndUndone(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		reason string
		scope  harness.Scope
		byHand bool
	}{
		"Fresh":             {reason: "Each undone attempt leaves history that the next must get past.", scope: harness.Namespaced},
		"UninstalledByHand": {reason: "History that a person kept is no obstacle either.", scope: harness.ClusterScoped, byHand: true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Log(tc.reason)
			c := harness.New(t, harness.Proxied)
			var history []string
			if tc.byHand {
				c.Helm(harness.Helm3, "install", "web", chartURL)
				c.Helm(harness.Helm3, "uninstall", "web", "--keep-history")
				history = []string{"uninstalled"}
			}
			r := app(c, tc.scope, "web", `
				values: {fail: true}
				uninstall: {keepHistory: true}
				remediation: {strategy: Rollback, retries: 3, backoff: 100ms}`, named("web"))

			history = append(history, "uninstalled", "uninstalled", "uninstalled", "uninstalled")
			resting := harness.All(exhausted(4), harness.History(history...), objects(c))
			r.Wait(resting)
			r.Stays(settle, resting)
			for _, step := range []struct{ method, path string }{{http.MethodPost, "/configmaps"}, {http.MethodPost, "/services"}, {http.MethodDelete, "/configmaps"}} {
				if got := len(c.Proxy.Requests(harness.Matching(step.method, step.path))); got != 4 {
					t.Errorf("%s %s: want one for each of 4 attempts, got %d", step.method, step.path, got)
				}
			}
			for _, e := range r.Events() {
				if e.Type == "Warning" && !strings.Contains(e.Message, cause) {
					t.Errorf("an attempt failed for another reason than its values: %s", e.Message)
				}
			}

			r.Edit(`values: {fail: false}`)
			r.Wait(harness.Ready, attempts(0), harness.History(append(history, "deployed")...), objects(c, "main"))
		})
	}
}

func TestReleaseUninstalledByHandIsInstalledAgain(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.Namespaced, "web", ``)
	r.Wait(harness.Ready)
	c.Helm(harness.Helm3, "uninstall", r.HelmName, "--keep-history")
	r.Wait(harness.Ready, harness.Revision(2), harness.History("uninstalled", "deployed"), objects(c, "main"))
}

func TestFailedInstallStaysTrackedAndDeletionRemovesAllOfIt(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.ClusterScoped, "web", `{values: {fail: true, more: [a], hooks: [pre-install]}, remediation: {retries: 0}}`)
	r.Wait(exhausted(1), state("failed"), harness.Revision(1), harness.Field("status.atProvider.target.name", r.HelmName),
		harness.History("failed"), objects(c, "a", "main", "pre-install"))
	r.Edit(`values: {more: [b]}`)
	r.Wait(exhausted(1), harness.History("failed", "failed"))
	r.Delete()
	r.Wait(harness.Gone)
	r.Stays(0, nothing(c))
}

func TestRollbackOfFailedInstallLeavesNothingAndDoesNotLoop(t *testing.T) {
	t.Parallel()
	c := harness.New(t, harness.Proxied)
	r := app(c, harness.Namespaced, "web", `{values: {fail: true, hooks: [pre-install]}, remediation: {strategy: Rollback, backoff: 100ms}}`)
	r.Wait(exhausted(1), nothing(c))
	c.Proxy.Reset()
	r.Stays(settle, exhausted(1), nothing(c))
	if writes := c.Proxy.Requests(harness.IsWrite); len(writes) > 0 {
		t.Errorf("a resting Release wrote to the target: %v", writes)
	}
}

func TestDeletionDuringDownloadLeavesNothing(t *testing.T) {
	t.Parallel()
	c, slow := harness.New(t, harness.Proxied), charthost.New(t, charthost.Options{})
	url := slow.Add(appChart)
	slow.Hang()
	// The reason changes once a download has timed out, so every version is looked at.
	versions := c.Control.Watch(t, c.Ref(harness.Namespaced.APIVersion(), "Release", "web-${NS}"), "")
	r := c.Release(harness.Namespaced, "web", `chart: {url: "`+url+`"}`)
	harness.Eventually(t, func() error {
		if slow.Requests() == 0 {
			return errors.New("the download has not begun")
		}
		if !slices.ContainsFunc(versions(), func(o *harness.Object) bool { return harness.NotReady("ResolvingChart")(r, o) == nil }) {
			return errors.New("status has not shown the download")
		}
		return nil
	})
	r.Delete()
	r.Wait(harness.Gone)
	slow.Up()
	r.Stays(settle, nothing(c))
	if writes := c.Proxy.Requests(harness.IsWrite); len(writes) > 0 {
		t.Errorf("the target was written to: %v", writes)
	}
}

func TestInstallRecoversOnceItsNamespaceAppears(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		reason, spec string
		failing      harness.Check
	}{
		"OfTheRelease": {
			reason:  "No revision can be stored, so no retry is needed.",
			spec:    `{namespace: "${NS}-late", skipCreateNamespace: true, remediation: {retries: 0}, values: {hooks: [post-install, post-upgrade]}}`,
			failing: harness.All(harness.NotReady("OperationFailed"), harness.History(), attempts(0)),
		},
		"OfAnObject": {
			reason:  "The failed revisions are retried as installs, not as upgrades.",
			spec:    `{remediation: {backoff: 200ms}, values: {elsewhere: "${NS}-late", hooks: [post-install, post-upgrade]}}`,
			failing: harness.All(harness.NotReady("ReleaseFailed"), state("failed")),
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			t.Log(tc.reason)
			c := harness.New(t)
			r := app(c, harness.ClusterScoped, "web", tc.spec)
			r.Wait(tc.failing, harness.NotSynced(c.Expand("${NS}-late")))
			c.Target.Apply(t, c.Expand(`{apiVersion: v1, kind: Namespace, metadata: {name: "${NS}-late"}}`))
			r.Wait(harness.Ready, attempts(0), objects(c, "main", "post-install"))
		})
	}
}
