package recovery

import (
	"testing"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestLoserDeletedAlongWithItsWinnerUninstallsNothing(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	winner := app(c, harness.ClusterScoped, "winner", ``, named("web"), `spec: {deletionPolicy: Orphan}`)
	winner.Wait(harness.Ready)
	loser := app(c, harness.Namespaced, "loser", ``, named("web"))
	loser.Wait(harness.NotReady("OwnedByAnotherRelease"), held)

	// The pause keeps it from taking over before it is deleted.
	loser.Annotate("crossplane.io/paused", "true")
	loser.Wait(harness.NotSynced("ReconcilePaused"))
	winner.Delete()
	winner.Wait(harness.Gone)
	loser.Delete()
	loser.Annotate("crossplane.io/paused", "false")
	loser.Wait(harness.Gone, harness.History("deployed"), objects(c, "main"))
}

func TestCorrectingAMistakenNameSparesTheReleaseThatHadIt(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	newer := appChart
	newer.Version = "2.0.0"
	c.Helm(harness.Helm3, "install", "theirs", charthost.New(t, charthost.Options{}).Add(newer))
	r := app(c, harness.Namespaced, "web", `onMove: Uninstall`, named("theirs"))
	r.Wait(harness.NotReady("AdoptionHeld"))

	r.Patch(named("ours"))
	r.Wait(harness.Ready, harness.Field("status.atProvider.target.name", "ours"), harness.History("deployed"), objects(c, "main"))
	if got := c.Target.HelmStates(t, c.Namespace, "theirs"); len(got) != 1 || got[0] != "deployed" {
		t.Errorf("their release is now %v", got)
	}
}

func TestRetriedUninstallSparesWhatAnOlderRevisionOnceHad(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	c.Kubelet(harness.ByImage)
	r := app(c, harness.Namespaced, "web", `values: {more: [db], job: {hook: pre-delete, image: fail}}`)
	r.Wait(harness.Ready, objects(c, "db", "main"))
	r.Edit(`values: {more: null}`)
	r.Wait(harness.Ready, objects(c, "main"))
	db := configMap(c, r, "db")
	c.Target.Apply(t, `{apiVersion: v1, kind: ConfigMap, metadata: {namespace: `+db.Namespace+`, name: `+db.Name+`}}`)
	theirs := sameObject(c, db)

	r.Delete()
	r.Wait(harness.NotSynced("-job"), harness.History("superseded", "uninstalling"))
	r.Edit(`skipHooks: true`)
	r.Wait(harness.Gone, nothing(c))
	r.Stays(0, theirs)
}

func TestMistypedConfigLeavesNoUsage(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	r := app(c, harness.Namespaced, "web", ``, `spec: {providerConfigRef: {name: mistyped}}`)
	r.Wait(harness.NotReady("TargetUnavailable", "mistyped"))
	if got := c.Control.List(t, c.Ref("helm.m.crossplane.io/v1beta1", "ProviderConfigUsage", ""), client.InNamespace(c.Namespace)); len(got) > 0 {
		t.Errorf("a usage that nothing would ever release:\n%s", got[0])
	}
	r.Delete()
	r.Wait(harness.Gone)
}
