package decide_test

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pkg/errors"
	"helm.sh/helm/v3/pkg/action"
	"helm.sh/helm/v3/pkg/chart"
	"helm.sh/helm/v3/pkg/chartutil"
	kubefake "helm.sh/helm/v3/pkg/kube/fake"
	"helm.sh/helm/v3/pkg/release"
	helmstorage "helm.sh/helm/v3/pkg/storage"
	"helm.sh/helm/v3/pkg/storage/driver"

	"github.com/providerhelm/provider-helm/apis/common"
	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/chart/source"
	"github.com/providerhelm/provider-helm/internal/clients/helm"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/clients/helm/storage"
	"github.com/providerhelm/provider-helm/internal/kube/cluster"
	"github.com/providerhelm/provider-helm/internal/reconcile/decide"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/direct"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

func helmRecord(name string, r revision.Revision) *release.Release {
	return &release.Release{
		Name: name, Namespace: "default", Version: r.Number, Info: &release.Info{Status: release.Status(r.State)},
		Chart: &chart.Chart{Metadata: &chart.Metadata{APIVersion: chart.APIVersionV2, Name: "model", Version: "1.0.0"}},
	}
}

// runSDK makes a call with Helm's own actions and storage.
func runSDK(t *testing.T, h revision.History, c call) error {
	t.Helper()
	cfg := &action.Configuration{
		Releases: helmstorage.Init(driver.NewMemory()), KubeClient: &kubefake.PrintingKubeClient{Out: io.Discard},
		Capabilities: chartutil.DefaultCapabilities, Log: func(string, ...any) {},
	}
	for _, r := range h {
		harness.Must(t, cfg.Releases.Create(helmRecord("web", r)))
	}
	ch := helmRecord("web", revision.Revision{}).Chart
	var err error
	switch c.action {
	case decide.Install:
		a := action.NewInstall(cfg)
		a.ReleaseName, a.Namespace, a.Replace = "web", "default", true
		_, err = a.Run(ch, nil)
	case decide.Upgrade:
		a := action.NewUpgrade(cfg)
		a.Namespace = "default"
		_, err = a.Run("web", ch, nil)
	case decide.Rollback:
		a := action.NewRollback(cfg)
		a.Version = c.to
		err = a.Run("web")
	case decide.Uninstall:
		a := action.NewUninstall(cfg)
		a.KeepHistory = c.keepHistory
		_, err = a.Run("web")
	default:
		_, err = action.NewReleaseTesting(cfg).Run("web")
	}
	return err
}

func TestModelRefusesWhatHelmRefuses(t *testing.T) {
	t.Parallel()
	states := []revision.State{
		revision.Deployed, revision.Failed, revision.Superseded, revision.Uninstalled, revision.Uninstalling,
		revision.PendingInstall, revision.PendingUpgrade, revision.PendingRollback, unknown,
	}
	calls := []call{
		{action: decide.Install}, {action: decide.Upgrade}, {action: decide.Rollback, to: 2},
		{action: decide.Uninstall}, {action: decide.Uninstall, keepHistory: true}, {action: decide.Test},
	}
	for length := range 4 {
		for history := range sequences(states, length) {
			var s store
			for _, state := range history {
				s.add(state, revision.Facts{}, record{})
			}
			for _, c := range calls {
				if err := runSDK(t, s.history, c); s.accepts(c) != (err == nil) {
					t.Fatalf("%s (keepHistory %t) after %v: the model accepts it: %t, Helm says: %v", c.action, c.keepHistory, history, s.accepts(c), err)
				}
			}
		}
	}
}

// The API server refuses an object whose name has capitals.
var modelChart = charthost.Chart{Name: "model", Version: "1.0.0", Templates: map[string]string{
	"object.yaml": `{{ if .Values.refused }}{{ fail "refused" }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata: {name: "{{ .Release.Name }}{{ if .Values.fails }}INVALID{{ end }}"}
`,
	"test.yaml": `
apiVersion: v1
kind: ConfigMap
metadata:
  name: "{{ .Release.Name }}-test{{ if .Values.failsTests }}INVALID{{ end }}"
  annotations: {helm.sh/hook: test}
`,
}}.Archive()

// runClient makes a call with the provider's Helm client.
func runClient(ctx context.Context, client *helm.Client, chart *source.Archive, o helm.Options, c call) error {
	d := helm.Deployment{Options: o, Engine: revision.Engine{Helm: 3}, Chart: chart, Facts: c.facts, Values: map[string]any{
		"refused": c.outcome == refused, "fails": c.outcome == fails, "failsTests": c.payload.flaw == failsTests,
	}}
	switch c.action {
	case decide.Install:
		return client.Install(ctx, d)
	case decide.Upgrade:
		return client.Upgrade(ctx, d)
	case decide.Rollback:
		return client.Rollback(ctx, o, c.to, c.facts)
	case decide.Adopt:
		return client.Adopt(ctx, o, c.facts, nil)
	case decide.Unlock:
		return client.Unlock(ctx, o)
	case decide.Test:
		return client.Test(ctx, o, c.facts.Inputs)
	default:
		return client.Uninstall(ctx, helm.Removal{Options: o, Owner: us, KeepHistory: c.keepHistory, Undo: c.action == decide.Undo})
	}
}

// Each kind of last revision starts a life, and each of its calls is made on the
// model and on a real API server.
func TestModelLeavesTheHistoryThatTheClientLeaves(t *testing.T) {
	t.Parallel()
	target := harness.NewCluster(t, local.Options{})
	spec := common.ProviderConfigSpec{Credentials: common.ProviderCredentials{Source: "InjectedIdentity"}}
	conn, err := cluster.NewPool(target.Config(), cluster.Policy{}).Connect(t.Context(), spec, "", "", nil)
	harness.Must(t, err)
	defer conn.Release()
	factory, runner := &helm.Factory{Process: "process", Heartbeat: time.Hour, Workers: direct.Workers}, operation.NewRunner(1, time.Hour, logging.NewNopLogger())
	same := gocmp.Options{cmpopts.EquateEmpty(), cmpopts.IgnoreFields(revision.Revision{},
		"Secret", "UID", "ResourceVersion", "Created", "Facts.Heartbeat", "Facts.TestError", "Facts.Adopted", "Facts.Helm", "Facts.Objects")}
	chart := direct.Archive(t, modelChart)

	covered := map[string]bool{}
	for i, last := range lastShapes {
		r, name := rand.New(rand.NewPCG(1, uint64(i))), fmt.Sprintf("life-%d", i)
		w := newWorld([]shape{pick(r, earlierShapes...), pick(r, earlierShapes...), last}, setting{changed: i%3 == 2, spec: decide.Desired{
			May: manage, Remediation: strategies[3], KeepHistory: i%2 == 0, Test: common.Test{Enabled: i%4 < 2},
		}})
		for _, rev := range w.history {
			encoded, err := json.Marshal(helmRecord(name, rev))
			harness.Must(t, err)
			record := &storage.Record{}
			harness.Must(t, json.Unmarshal(encoded, record))
			_, err = storage.New(conn, direct.Workers, "default", name).Create(t.Context(), record, rev.Facts)
			harness.Must(t, err)
		}
		client := factory.Open(conn, "", "default", name, func() {})
		h, err := client.ReadHistory(t.Context())
		harness.Must(t, err)

		w.mirror = func(c call) {
			before := describe(h)
			op := runner.Run(name, func() {}, func(ctx context.Context, op *operation.Operation) error {
				return runClient(ctx, client, chart, helm.Options{History: h, Operation: op, Timeout: harness.Timeout, Redact: func(s string) string { return s }}, c)
			})
			<-op.Done()
			got := succeeds
			if op.Err() != nil {
				got = refused
			}
			if errors.As(op.Err(), &helm.FailedError{}) {
				got = fails
			}
			h, err = client.ReadHistory(t.Context())
			harness.Must(t, err)
			if diff := gocmp.Diff(w.history, h, same); diff != "" || got != c.outcome {
				t.Fatalf("%s after %v %s in the model, and really %s (%v): -model +real\n%s", c.action, before, c.outcome, got, op.Err(), diff)
			}
			covered[fmt.Sprint(c.action, " ", c.outcome)] = true
		}
		w.settle()
		w.mend(payload{chart: "c1", values: "v2", flaw: pick(r, cannotApply, cannotRender, failsTests)})
		w.spec.Goal = decide.NotInstalled
		w.touch()
		w.settle()
		w.spec.Goal = decide.Present
		w.mend(payload{chart: "c1", values: "v3", flaw: cmp.Or(pick(r, sound, failsTests), pick(r, sound, cannotApply))})
		w.spec.Goal = decide.Deleted
		w.touch()
		w.settle()
		client.Close()
		if w.broken != "" {
			t.Errorf("after %+v: broken rule: %s", last, w.broken)
		}
	}
	for _, want := range []string{
		"Install succeeds", "Install fails", "Upgrade succeeds", "Upgrade fails", "Upgrade refused", "Rollback succeeds",
		"Undo succeeds", "Uninstall succeeds", "Adopt succeeds", "Unlock succeeds", "Test succeeds", "Test fails",
	} {
		if !covered[want] {
			t.Errorf("no life had a call %q", want)
		}
	}
}
