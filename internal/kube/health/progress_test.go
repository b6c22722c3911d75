package health

import (
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestProgressChangesOnlyWhenAWaitIsInTrouble(t *testing.T) {
	objs, err := local.Decode([]byte("---\n" + configMap + "\n---\n" + `{apiVersion: apps/v1, kind: Deployment, metadata: {name: api, namespace: ns}}`))
	harness.Must(t, err)
	at := func(obj *unstructured.Unstructured, detail string, c cause) finding {
		return finding{obj: obj, state: pending(detail).of(obj), cause: c}
	}
	other, api := objs[0], objs[1]
	steps := []struct {
		reason string
		after  time.Duration
		open   []finding
		want   string
	}{
		{"The workload is named.", 0, []finding{at(other, "not found", cause{}), at(api, "0 of 3 ready", cause{})}, "Deployment ns/api and 1 more"},
		{"A Pod that starts is no news.", 50 * time.Second, []finding{at(api, "", cause{starting, "no probe passed"})}, "Deployment ns/api and 1 more"},
		{"Nor is a long wait that moves.", 50 * time.Second, []finding{at(api, "1 of 3 ready", cause{})}, "Deployment ns/api and 1 more"},
		{"One that stands still says where.", stalledAfter, []finding{at(api, "1 of 3 ready", cause{})}, "Deployment ns/api: 1 of 3 ready"},
		{"That is taken back when it is over.", time.Second, []finding{at(api, "2 of 3 ready", cause{})}, "Deployment ns/api"},
		{"A crash shows at once.", time.Second, []finding{at(api, "", cause{crashing, "exited"})}, "Deployment ns/api: exited"},
	}
	p, now := &rolloutProgress{}, time.Now()
	for _, s := range steps {
		now = now.Add(s.after)
		if got := p.describe(s.open, now); got != s.want {
			t.Errorf("%s\nwant %q, got %q", s.reason, s.want, got)
		}
	}
}
