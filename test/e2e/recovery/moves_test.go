package recovery

import (
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/test/harness"
)

// at runs checks against another Helm release than the one that the Release began with.
func at(c *harness.Case, namespace, name string, checks ...harness.Check) harness.Check {
	return func(r *harness.Release, o *harness.Object) error {
		moved := *r
		moved.HelmNamespace, moved.HelmName = c.Expand(namespace), name
		return errors.Wrapf(harness.All(checks...)(&moved, o), "at %s/%s", moved.HelmNamespace, name)
	}
}

func running(c *harness.Case) harness.Check {
	return harness.All(harness.History("deployed"), objects(c, "main"))
}

func TestMoveIsBlockedUntilItIsRevertedOrAllowed(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.Namespaced, "web", ``, named("old"))
	r.Wait(harness.Ready)
	blocked := harness.All(harness.NotReady("MoveBlocked", "onMove"), harness.NotSynced(), running(c), at(c, "${NS}", "new", nothing(c)),
		harness.Field("status.atProvider.target.name", "old"))

	r.Patch(named("new"))
	r.Wait(blocked)
	r.Stays(settle, blocked)
	r.Patch(named("old"))
	r.Wait(harness.Ready, running(c))

	r.Patch(named("new"))
	r.Wait(blocked)
	r.Edit(`onMove: Orphan`)
	r.Wait(harness.Ready, running(c), at(c, "${NS}", "new", running(c)), harness.Field("status.atProvider.target.name", "new"))
	r.Delete()
	r.Wait(harness.Gone, running(c), at(c, "${NS}", "new", nothing(c)))
}

func TestDeletingBlockedReleaseUninstallsTheOldOne(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.ClusterScoped, "web", ``, named("web"))
	r.Wait(harness.Ready)
	r.Edit(`namespace: "${NS}-new"`)
	r.Wait(harness.NotReady("MoveBlocked"))
	r.Delete()
	r.Wait(harness.Gone, nothing(c), at(c, "${NS}-new", "web", nothing(c)))
}

func TestMoveUninstallsBeforeItInstalls(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.ClusterScoped, "web", `{onMove: Uninstall, values: {job: {hook: pre-delete, image: slow}}}`, named("web"))
	r.Wait(harness.Ready)

	// The old release is not given up for a chart that cannot be had.
	r.Edit(`{namespace: "${NS}-new", chart: {url: "` + host.URL + `/missing-1.0.0.tgz"}}`)
	r.Wait(harness.NotReady("ChartUnavailable"), running(c))

	r.Edit(`chart: {url: "` + chartURL + `"}`)
	leaving := harness.All(harness.NotReady("Uninstalling"), harness.History("uninstalling"), at(c, "${NS}-new", "web", nothing(c)))
	r.Wait(leaving)
	r.Stays(settle, leaving)
	c.SetOutcome("Job", "web-job", harness.Succeeded)
	r.Wait(harness.Ready, nothing(c), at(c, "${NS}-new", "web", running(c)), harness.Field("status.atProvider.target.namespace", "${NS}-new"))
}

func TestMoveKeepsTheOldReleaseIfTheNewOneIsTaken(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r, other := app(c, harness.Namespaced, "web", `onMove: Uninstall`), app(c, harness.Namespaced, "other", ``)
	r.Wait(harness.Ready)
	other.Wait(harness.Ready)
	r.Patch(named(other.HelmName))
	r.Wait(harness.NotReady("MoveBlocked", other.Name), running(c))
	r.Delete()
	r.Wait(harness.Gone, nothing(c))
	other.Stays(0, harness.Ready, running(c))
}

func TestWhatIsNoMove(t *testing.T) {
	t.Parallel()
	t.Run("OldTargetIsEmpty", func(t *testing.T) {
		t.Parallel()
		c := harness.New(t)
		r := app(c, harness.ClusterScoped, "web", `{namespace: "${NS}-typo", skipCreateNamespace: true}`, named("web"))
		r.Wait(harness.NotReady("OperationFailed"), harness.Field("status.atProvider.target.namespace", "${NS}-typo"))
		r.Edit(`namespace: "${NS}"`)
		r.Wait(harness.Ready, at(c, "${NS}", "web", running(c)))
	})
	t.Run("AnotherConfigForTheSameCluster", func(t *testing.T) {
		t.Parallel()
		c := harness.New(t)
		r := app(c, harness.Namespaced, "web", `onMove: Uninstall`)
		r.Wait(harness.Ready)
		kept := sameObject(c, configMap(c, r, "main"))
		r.Patch(`spec: {providerConfigRef: {kind: ClusterProviderConfig}}`)
		r.Wait(harness.Ready, harness.Field("status.atProvider.target.providerConfigKind", "ClusterProviderConfig"), running(c), kept)
	})
	t.Run("AnotherChart", func(t *testing.T) {
		t.Parallel()
		c, renamed := harness.New(t), appChart
		renamed.Name = "renamed"
		r := app(c, harness.Namespaced, "web", ``)
		r.Wait(harness.Ready)
		r.Edit(`chart: {url: "` + host.Add(renamed) + `"}`)
		r.Wait(harness.Ready, harness.Field("status.atProvider.name", "renamed"), harness.History("superseded", "deployed"))
	})
}

func TestMoveBetweenClusters(t *testing.T) {
	t.Parallel()
	// The control cluster serves as the second target.
	onControl := func(c *harness.Case, r *harness.Release) harness.Check {
		return func(*harness.Release, *harness.Object) error {
			if c.Control.Get(c.T, configMap(c, r, "main")) == nil {
				return errors.New("the release is not on the second cluster")
			}
			return nil
		}
	}
	const second = `spec: {providerConfigRef: {name: "${NS}-second"}}`
	begin := func(t *testing.T, s harness.Scope) (*harness.Case, *harness.Release) {
		t.Helper()
		t.Parallel()
		c := harness.New(t, harness.Proxied)
		c.ProviderConfigs(c.Expand("${NS}-second"), c.Control.Kubeconfig())
		r := app(c, s, "web", ``)
		r.Wait(harness.Ready)
		return c, r
	}

	t.Run("OldConfigStaysInUse", func(t *testing.T) {
		c, r := begin(t, harness.ClusterScoped)
		r.Patch(second)
		r.Wait(harness.NotReady("MoveBlocked"))
		old := harness.Ref{APIVersion: r.APIVersion, Kind: "ProviderConfig", Name: c.Namespace}
		oldIsGone := func(*harness.Release, *harness.Object) error { return harness.Gone(r, c.Control.Get(t, old)) }
		c.Control.Delete(t, old)
		r.Stays(settle, not(oldIsGone, "the old ProviderConfig was let go"), running(c))
		r.Edit(`onMove: Uninstall`)
		r.Wait(harness.Ready, nothing(c), onControl(c, r), oldIsGone)
	})
	t.Run("OldClusterIsLost", func(t *testing.T) {
		c, r := begin(t, harness.Namespaced)
		c.Proxy.Close()
		r.Patch(second)
		r.Edit(`onMove: Uninstall`)
		r.Wait(harness.NotReady("MoveBlocked", "Orphan"), not(onControl(c, r), "installed before the old release is gone"))
		r.Edit(`onMove: Orphan`)
		r.Wait(harness.Ready, onControl(c, r), running(c))
	})
	t.Run("RebuiltBehindTheSameConfig", func(t *testing.T) {
		c, r := begin(t, harness.Namespaced)
		c.Secret(c.Namespace, map[string]string{"kubeconfig": string(c.Control.Kubeconfig())})
		r.Wait(harness.Ready, harness.Revision(1), onControl(c, r))
	})
}
