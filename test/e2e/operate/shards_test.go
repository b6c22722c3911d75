package operate_test

import (
	"encoding/json"
	"testing"

	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

const (
	inShardB = `metadata: {labels: {shard: b}}`
	installs = `provider_helm_operations_total{action="Install", result="success"}`
	managed  = `provider_helm_releases`
)

// startShards applies the example's Deployment and RBAC, and runs a process with
// the arguments and the account of each of its two shards. Polls are too rare
// to explain anything.
func startShards(c *harness.Case) (main, b *harness.Provider) {
	t := c.T
	c.Control.Apply(t, `{apiVersion: v1, kind: Namespace, metadata: {name: crossplane-system}}`)
	example, err := local.Read(local.Path("examples", "operating", "shards.yaml"), local.Path("examples", "operating", "rbac.yaml"))
	harness.Must(t, err)
	// The first is a DeploymentRuntimeConfig, which only Crossplane serves.
	c.Control.ApplyObjects(t, example[1:]...)

	start := func(o *harness.Object, account, pod string) *harness.Provider {
		var args []string
		harness.Must(t, json.Unmarshal([]byte(o.Field(pod+".containers[0].args")), &args))
		return c.StartProviderWith(harness.ProviderOptions{
			Args:       append(args, "--leader-election-namespace=crossplane-system", "--poll=10m"),
			Kubeconfig: c.Control.ServiceAccountKubeconfig(t, "crossplane-system", o.Field(account)),
		})
	}
	return start(&harness.Object{Unstructured: *example[0]}, "spec.serviceAccountTemplate.metadata.name", "spec.deploymentTemplate.spec.template.spec"),
		start(c.Control.Get(t, harness.RefTo(example[1])), "spec.template.spec.serviceAccountName", "spec.template.spec")
}

func TestShardsSplitReleasesAndStillRespectEachOther(t *testing.T) {
	t.Parallel()
	c, chart := ownProvider(t), sample(t)
	main, b := startShards(c)

	app := c.Release(harness.Namespaced, "app", chart+`dependsOn: [{name: "db-${NS}"}]`, inShardB)
	app.Wait(harness.NotReady("WaitingForRelease"), harness.History())
	db := c.Release(harness.Namespaced, "db", chart)
	app.Wait(harness.Ready)

	rival := c.Release(harness.ClusterScoped, "rival", chart, inShardB, `metadata: {annotations: {crossplane.io/external-name: "db-${NS}"}}`)
	rival.Wait(harness.NotReady("OwnedByAnotherRelease", db.Name))
	waitMetrics(t, main, map[string]float64{installs: 1, managed: 1})
	waitMetrics(t, b, map[string]float64{installs: 1, managed: 2})
	rival.Delete()
	rival.Wait(harness.Gone, harness.History("deployed"))

	holders := map[string]bool{}
	for _, lease := range c.Control.List(t, harness.Ref{APIVersion: "coordination.k8s.io/v1", Kind: "Lease", Namespace: "crossplane-system"}) {
		holders[lease.Field("spec.holderIdentity")] = true
	}
	if len(holders) != 2 || holders[""] {
		t.Errorf("want a lease for each shard, got the holders %v", holders)
	}

	db.Delete()
	db.Wait(harness.NotReady("WaitingForRelease", app.Name), harness.History("deployed"))
	app.Delete()
	db.Wait(harness.Gone, harness.History())
}

const hookJob = `
apiVersion: batch/v1
kind: Job
metadata: {name: migrate-{{ .Release.Revision }}, annotations: {helm.sh/hook: pre-upgrade}}
spec: {template: {spec: {restartPolicy: Never, containers: [{name: job, image: job}]}}}
`

// A chart's running hook is left to finish, which keeps the old shard's
// operation alive for as long as the test likes.
func TestRelabellingNeverLeavesTwoOperations(t *testing.T) {
	t.Parallel()
	c := ownProvider(t)
	main, b := startShards(c)
	r := c.Release(harness.ClusterScoped, "web", sample(t, hookJob)+"waitTimeout: 10m")
	r.Wait(harness.Ready)
	r.Edit(`values: {message: changed}`)
	harness.Eventually(t, func() error {
		if c.Target.Get(t, c.Ref("batch/v1", "Job", "migrate-2")) == nil {
			return errors.New("the hook has not begun")
		}
		return nil
	})

	r.Patch(inShardB)
	// Until the old shard has let go, a pass of its own can overwrite the status.
	waitMetrics(t, main, map[string]float64{managed: 0})
	waiting := harness.All(harness.NotReady("Locked", "another provider process"), harness.History("deployed", "pending-upgrade"))
	r.Wait(waiting)
	r.Stays(2*harness.Poll, waiting)

	c.Kubelet(harness.ByImage)
	r.Wait(harness.Ready, harness.History("superseded", "failed", "deployed"), harness.Field("status.atProvider.attempts", ""))
	waitMetrics(t, main, map[string]float64{`provider_helm_operations_total{action="Upgrade", result="cancelled"}`: 1})
	waitMetrics(t, b, map[string]float64{`provider_helm_operations_total{action="Upgrade", result="success"}`: 1})

	// At rest, a Release changes shards without a revision.
	r.Patch(`metadata: {labels: {shard: null}}`)
	waitMetrics(t, main, map[string]float64{managed: 1})
	waitMetrics(t, b, map[string]float64{managed: 0})
	r.Stays(harness.Poll, harness.Ready, harness.Revision(3))
}
