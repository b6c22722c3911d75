package health

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/providerhelm/provider-helm/test/harness"
)

func TestStuckPods(t *testing.T) {
	t.Parallel()
	unreadySince := func(second int) string {
		return fmt.Sprintf(`phase: Running, conditions: [{type: Ready, status: "False", reason: ContainersNotReady, lastTransitionTime: "2020-01-01T00:00:0%dZ"}], `, second) +
			in(`state: {running: {startedAt: "2020-01-01T00:00:05Z"}}`)
	}
	type planted struct{ revision, status string }
	for name, tc := range map[string]struct {
		reason, current, update, spec string
		pods                          []planted
		foreign, unseen               bool
		want                          []string
	}{
		"RolledBack":  {reason: "Only the failed revision's goes.", current: "a", update: "a", pods: []planted{{"a", exited(1)}, {"b", exited(1)}}, want: []string{"db-1"}},
		"Corrected":   {reason: "The same holds on the way forward.", current: "a", update: "c", pods: []planted{{"a", exited(1)}, {"b", exited(1)}}, want: []string{"db-1"}},
		"Ready":       {reason: "The controller replaces a ready Pod.", current: "a", update: "a", pods: []planted{{"a", exited(1)}, {"b", isReady}}},
		"Retried":     {reason: "It would come back the same.", current: "a", update: "b", pods: []planted{{"a", isReady}, {"b", exited(1)}}},
		"FirstFailed": {reason: "The first revision is current though it never worked.", current: "a", update: "b", pods: []planted{{"a", exited(1)}}, want: []string{"db-0"}},
		"NeverReady":  {reason: "It need not crash for that.", current: "a", update: "b", pods: []planted{{"a", unreadySince(1)}}, want: []string{"db-0"}},
		"Busy":        {reason: "A Pod that has worked may be ready again.", current: "a", update: "b", pods: []planted{{"a", unreadySince(9)}}},
		"Partition": {
			reason: "Below it, a Pod keeps its revision.", current: "a", update: "b", spec: "updateStrategy: {rollingUpdate: {partition: 1}}",
			pods: []planted{{"a", exited(1)}, {"a", exited(1)}}, want: []string{"db-1"},
		},
		"OnDelete": {reason: "Deleting is the user's decision.", current: "a", update: "a", spec: "updateStrategy: {type: OnDelete, rollingUpdate: null}", pods: []planted{{"b", exited(1)}}},
		"Foreign":  {reason: "Its labels do not make a Pod this StatefulSet's.", current: "a", update: "a", foreign: true, pods: []planted{{"b", exited(1)}}},
		"Unseen":   {reason: "The controller would create it again from the old spec.", current: "a", update: "a", unseen: true, pods: []planted{{"b", exited(1)}}},
	} {
		t.Run(name, func(t *testing.T) {
			f := setUp(t)
			set := f.start(statefulSet)[0]
			f.Patch(t, harness.RefTo(set), "spec: {minReadySeconds: 1, "+tc.spec+"}")
			seen := 2
			if tc.unseen {
				seen = 1
			}
			f.setStatus(set, fmt.Sprintf("observedGeneration: %d, replicas: 2, currentRevision: %s, updateRevision: %s", seen, tc.current, tc.update))
			owner := set.DeepCopy()
			if tc.foreign {
				owner.SetUID("another")
			}
			for i, p := range tc.pods {
				f.plant(owner, fmt.Sprint("db-", i), "controller-revision-hash: "+p.revision, p.status)
			}

			pods, known, err := StuckPods(t.Context(), f.Conn, set)
			harness.Must(t, err)
			var got []string
			for _, pod := range pods {
				got = append(got, pod.Name)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" || known == tc.unseen {
				t.Errorf("%s\nknown is %t; -want +got:\n%s", tc.reason, known, diff)
			}
		})
	}
}
