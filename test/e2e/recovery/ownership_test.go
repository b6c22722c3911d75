package recovery

import (
	"strings"
	"testing"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestFirstReleaseKeepsTheHelmReleaseUntilItIsOrphaned(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	const spec = `values: {data: {by: first}}`
	first := app(c, harness.ClusterScoped, "first", spec, named("web"))
	first.Wait(harness.Ready)
	unharmed := harness.All(harness.History("deployed"), data(c, `{"by":"first"}`), sameObject(c, configMap(c, first, "main")))
	refused := harness.All(harness.NotReady("OwnedByAnotherRelease", first.Name), harness.NotSynced(first.Name))

	intruder := app(c, harness.ClusterScoped, "intruder", `values: {data: {by: intruder}}`, named("web"))
	intruder.Wait(refused, held)
	intruder.Delete()
	intruder.Wait(harness.Gone)
	first.Stays(0, harness.Ready, unharmed)

	observer := app(c, harness.Namespaced, "observer", spec, named("web"), `spec: {managementPolicies: [Observe]}`)
	observer.Wait(harness.Ready, harness.Revision(1))

	heir := app(c, harness.Namespaced, "heir", spec, named("web"))
	heir.Wait(refused)
	first.Patch(`spec: {deletionPolicy: Orphan}`)
	first.Delete()
	first.Wait(harness.Gone)
	heir.Wait(harness.Ready, harness.Revision(1), harness.Event("Adopted"))
	heir.Stays(settle, harness.Ready, unharmed)

	heir.Delete()
	heir.Wait(harness.Gone, nothing(c))
}

func TestReleasesCreatedTogetherAgreeOnOneOwner(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	winner := app(c, harness.Namespaced, "a", `values: {data: {by: a}}`, named("web"))
	loser := app(c, harness.ClusterScoped, "b", `values: {data: {by: b}}`, named("web"))
	harness.Eventually(t, func() error {
		winner, loser = loser, winner
		return harness.Ready(winner, winner.Get())
	})
	loser.Wait(harness.NotReady("OwnedByAnotherRelease", winner.Name))
	winner.Stays(settle, harness.Ready, harness.History("deployed"), data(c, `{"by":"`+winner.Name[:1]+`"}`))
}

func TestTheOwnerInAnotherNamespaceIsNotNamed(t *testing.T) {
	t.Parallel()
	c := harness.New(t)
	owner := app(c, harness.Namespaced, "confidential", "", named("web"))
	owner.Wait(harness.Ready)
	rival := app(c.InNamespace("rival"), harness.Namespaced, "rival", "namespace: "+c.Namespace, named("web"),
		"spec: {providerConfigRef: {kind: ClusterProviderConfig, name: "+c.Namespace+"}}")
	status := rival.Wait(harness.NotReady("OwnedByAnotherRelease", "another namespace")).Field("status")
	if strings.Contains(status, owner.Name) {
		t.Errorf("status names the owner: %s", status)
	}
}
