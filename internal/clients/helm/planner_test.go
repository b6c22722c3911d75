package helm

import (
	"testing"

	"sigs.k8s.io/yaml"

	"github.com/providerhelm/provider-helm/internal/kube/apply"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestPlanner(t *testing.T) {
	const (
		ours   = "labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: web, meta.helm.sh/release-namespace: shop}"
		theirs = "labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: other, meta.helm.sh/release-namespace: shop}"
		going  = `, deletionTimestamp: "2026-01-01T00:00:00Z"`
	)
	job := func(metadata, status string) *manifest.Object {
		o := &manifest.Object{}
		harness.Must(t, yaml.Unmarshal([]byte("{apiVersion: batch/v1, kind: Job, metadata: {name: a, namespace: shop, "+metadata+"}, status: {"+status+"}}"), o))
		return o
	}
	want, failed := job("", ""), job(ours, `conditions: [{type: Failed, status: "True"}]`)
	deployed := &objectHistory{History: apply.History{Deployed: want}, established: true}
	attempted := &objectHistory{History: apply.History{Versions: []*manifest.Object{want}}}

	for reason, tc := range map[string]struct {
		planner   planner
		earlier   *objectHistory
		live      *manifest.Object
		immutable bool
		want      stepKind
		takes     bool
	}{
		"An absent object is created":                {want: create},
		"A deployed object is updated":               {earlier: deployed, live: job(ours, ""), want: update},
		"It is updated also without its marks":       {earlier: deployed, live: job("", ""), want: update},
		"An object with our marks is adopted":        {live: job(ours, ""), want: update},
		"An unmarked object is not":                  {live: job("", ""), want: refuse},
		"Nor is another release's":                   {live: job(theirs, ""), want: refuse},
		"takeOwnership takes it":                     {planner: planner{takeOwnership: true}, live: job(theirs, ""), want: update, takes: true},
		"One that another release has taken is left": {earlier: deployed, live: job(theirs, ""), want: leave},
		"A rollback leaves it too":                   {planner: planner{rollingBack: true}, live: job(theirs, ""), want: leave},
		"One that is being deleted is created again": {earlier: deployed, live: job(ours+going, ""), want: create},
		"The failed Job of an attempt runs again":    {earlier: attempted, live: failed, want: rerun},
		"A deployed Job that has failed does not":    {earlier: deployed, live: failed, want: update},
		"An immutable field is refused":              {earlier: deployed, live: job(ours, ""), immutable: true, want: refuse},
		"Unless recreation is asked for":             {planner: planner{recreateImmutable: true}, earlier: deployed, live: job(ours, ""), immutable: true, want: recreate},
		"Or only an attempt has made the Job":        {earlier: attempted, live: job(ours, ""), immutable: true, want: rerun},
	} {
		t.Run(reason, func(t *testing.T) {
			p := tc.planner
			p.release = manifest.Release{Namespace: "shop", Name: "web"}
			p.inventory = &inventory{objects: map[manifest.ID]objectHistory{}}
			p.present = p.inventory
			if tc.earlier != nil {
				p.inventory.objects[manifest.IDOf(want)] = *tc.earlier
			}
			got := p.plan(want, tc.live, false)
			if tc.immutable {
				got = p.planImmutable(got, apply.ImmutableError{})
			}
			if got.kind != tc.want || got.takes != tc.takes {
				t.Errorf("got step %d (takes: %t), want %d (takes: %t)", got.kind, got.takes, tc.want, tc.takes)
			}
		})
	}
}
