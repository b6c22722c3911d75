package helm

import (
	"context"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crossplane/crossplane-runtime/v2/pkg/logging"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pkg/errors"

	"github.com/providerhelm/provider-helm/cluster/local"
	"github.com/providerhelm/provider-helm/internal/clients/helm/revision"
	"github.com/providerhelm/provider-helm/internal/kube/manifest"
	"github.com/providerhelm/provider-helm/internal/schedule/operation"
	"github.com/providerhelm/provider-helm/test/charthost"
	"github.com/providerhelm/provider-helm/test/direct"
	"github.com/providerhelm/provider-helm/test/harness"
)

func TestMain(m *testing.M) { harness.Main(m) }

// The chart makes a ConfigMap for each name in the value objects. Before those
// it makes a Secret that the server refuses for "early", and after them a
// Deployment, which never gets ready, for "slow". The name INVALID is refused.
var testChart = charthost.Chart{Name: "test", Version: "1.0.0", Templates: map[string]string{"all.yaml": `
{{- range .Values.objects }}
---
{{- if eq . "early" }}
{apiVersion: v1, kind: Secret, metadata: {name: INVALID}}
{{- else if eq . "slow" }}
apiVersion: apps/v1
kind: Deployment
metadata: {name: slow}
spec:
  selector: {matchLabels: {app: slow}}
  template: {metadata: {labels: {app: slow}}, spec: {containers: [{name: a, image: a}]}}
{{- else }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ . }}
  {{- if eq . "kept" }}
  annotations: {helm.sh/resource-policy: keep}
  {{- end }}
{{- end }}
{{- end }}
`}}.Archive()

// A fixture is one release in a namespace of its own. Only the Client's requests
// pass through the proxy.
type fixture struct {
	*Client
	t      *testing.T
	target *harness.Cluster
	proxy  *harness.Proxy
	runner *operation.Runner
}

func TestClient(t *testing.T) {
	t.Parallel()
	target := harness.NewCluster(t, local.Options{})
	for name, test := range map[string]func(fixture){
		"cleans-up-after-failed-revisions":  cleansUpAfterFailedRevisions,
		"undoes-only-what-it-made":          undoesOnlyWhatItMade,
		"resumes-an-uninstall":              resumesAnUninstall,
		"does-nothing-on-a-stale-history":   doesNothingOnAStaleHistory,
		"records-a-cancellation":            recordsACancellation,
		"stops-when-its-revision-is-taken":  stopsWhenItsRevisionIsTaken,
		"survives-a-lost-answer":            survivesALostAnswer,
		"trims-history-but-not-the-working": trimsHistoryButNotTheWorking,
		"goes-on-after-a-refusal":           goesOnAfterARefusal,
		"lets-the-last-of-twins-win":        letsTheLastOfTwinsWin,
		"replaces-a-failed-attempts-job":    replacesAFailedAttemptsJob,
		"spares-an-adopted-job":             sparesAnAdoptedJob,
		"replaces-a-stuck-pod":              replacesAStuckPod,
		"waits-out-an-earlier-failure":      waitsOutAnEarlierFailure,
		"removes-through-another-version":   removesThroughAnotherVersion,
		"runs-post-delete-hooks-while-held": runsPostDeleteHooksWhileHeld,
		"hooks-delete-only-hooks":           hooksDeleteOnlyHooks,
		"spares-what-is-being-orphaned":     sparesWhatIsBeingOrphaned,
		"reruns-a-list-of-hooks":            rerunsAListOfHooks,
		"keeps-a-crd-that-moved":            keepsACRDThatMoved,
		"waits-for-a-crd-that-another-made": waitsForACRDThatAnotherMade,
		"goes-on-with-an-older-crd":         goesOnWithAnOlderCRD,
		"removes-leftovers":                 removesLeftovers,
		"remembers-every-failures-objects":  remembersEveryFailuresObjects,
		"rolls-back-to-the-base-facts":      rollsBackToTheBaseFacts,
		"queues-again-after-a-time-slice":   queuesAgainAfterATimeSlice,
		"says-why-it-does-not-recreate":     saysWhyItDoesNotRecreate,
		"recreates-each-kind":               recreatesEachKind,
		"recreates-with-what-the-old-holds": recreatesWithWhatTheOldHolds,
		"rolls-back-a-recreation":           rollsBackARecreation,
		"checks-claims-and-pods-first":      checksClaimsAndPodsFirst,
		"resumes-a-recreation":              resumesARecreation,
		"retries-a-recreated-job":           retriesARecreatedJob,
		"takes-fields-with-an-object":       takesFieldsWithAnObject,
		"creates-without-a-version":         createsWhereAResourceVersionIsRefused,
		"dry-runs-objects":                  dryRunsObjects,
		"dry-runs-the-namespace":            dryRunsTheNamespace,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			target.Apply(t, "{apiVersion: v1, kind: Namespace, metadata: {name: "+name+"}}")
			conn, proxy := direct.Connect(t, target)
			c := (&Factory{Process: "process", Heartbeat: 200 * time.Millisecond, Workers: direct.Workers}).Open(conn, "", name, "web", func() {})
			t.Cleanup(c.Close)
			test(fixture{c, t, target, proxy, operation.NewRunner(1, time.Hour, logging.NewNopLogger())})
		})
	}
}

type act func(context.Context, Options) error

func (f fixture) history() revision.History {
	f.t.Helper()
	h, err := f.ReadHistory(f.t.Context())
	harness.Must(f.t, err)
	return h
}

func (f fixture) start(do act) *operation.Operation {
	o := Options{History: f.history(), Timeout: harness.Timeout, Redact: func(s string) string { return s }, Warn: func(_, _ string) {}}
	return f.runner.Run(f.release.Name, func() {}, func(ctx context.Context, op *operation.Operation) error {
		o.Operation = op
		return do(ctx, o)
	})
}

func (f fixture) run(do act) error {
	op := f.start(do)
	<-op.Done()
	return op.Err()
}

func (f fixture) succeed(do act) {
	f.t.Helper()
	harness.Must(f.t, f.run(do))
}

func (f fixture) fail(do act) {
	f.t.Helper()
	if err := f.run(do); !errors.As(err, &FailedError{}) {
		f.t.Fatalf("got %v, want a failed revision", err)
	}
}

// to installs or upgrades to the given objects, and waits for them.
func (f fixture) to(objects string, edits ...func(*Deployment)) act {
	return func(ctx context.Context, o Options) error {
		install := o.History.Absent() || o.History.FirstInstall("us")
		d := Deployment{Options: o, Engine: revision.Engine{Helm: 3}, Chart: direct.Archive(f.t, testChart), Facts: revision.Facts{Owner: "us", Inputs: revision.Hash(objects), FirstInstall: install}}
		var list []any
		for name := range strings.FieldsSeq(objects) {
			list = append(list, name)
		}
		d.Wait, d.Values = true, map[string]any{"objects": list}
		for _, edit := range edits {
			edit(&d)
		}
		if install {
			return f.Install(ctx, d)
		}
		return f.Upgrade(ctx, d)
	}
}

func (f fixture) away(ctx context.Context, o Options) error {
	return f.Uninstall(ctx, Removal{Options: o, Owner: "us"})
}

// theirs makes a ConfigMap as someone else.
func (f fixture) theirs(name string) {
	f.target.Apply(f.t, "{apiVersion: v1, kind: ConfigMap, metadata: {namespace: "+f.release.Namespace+", name: "+name+"}}")
}

// expect checks the revisions' states and the ConfigMaps on the cluster.
func (f fixture) expect(states, objects string) {
	f.t.Helper()
	var names []string
	for _, o := range f.target.List(f.t, harness.Ref{APIVersion: "v1", Kind: "ConfigMap", Namespace: f.release.Namespace}) {
		names = append(names, o.GetName())
	}
	slices.Sort(names)
	want, got := [][]string{strings.Fields(states), strings.Fields(objects)}, [][]string{f.target.HelmStates(f.t, f.release.Namespace, f.release.Name), names}
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		f.t.Fatalf("states and objects: -want +got\n%s", diff)
	}
}

// waiting starts an install, and returns once it waits and has shown life.
func (f fixture) waiting() *operation.Operation {
	op := f.start(f.to("a slow"))
	var first time.Time
	harness.Eventually(f.t, func() error {
		last := f.store.Known().Last()
		if first.IsZero() {
			first = last.Heartbeat
		}
		if op.Progress() == "" || last.Process != "process" || !last.Heartbeat.After(first) {
			return errors.Errorf("no wait with a heartbeat: %+v", last)
		}
		return nil
	})
	return op
}

func cleansUpAfterFailedRevisions(f fixture) {
	f.succeed(f.to("a b kept"))
	f.fail(f.to("a c INVALID"))
	f.fail(f.to("a d INVALID"))
	f.expect("deployed failed failed", "a b c d kept")
	f.succeed(func(ctx context.Context, o Options) error { return f.Rollback(ctx, o, 1, revision.Facts{Owner: "us"}) })
	f.expect("superseded failed failed deployed", "a b kept")

	f.fail(f.to("a e INVALID"))
	f.succeed(f.to("a"))
	f.expect("superseded failed failed superseded failed deployed", "a kept")
	f.fail(f.to("a f INVALID"))
	f.succeed(f.away)
	f.expect("", "kept")
}

func undoesOnlyWhatItMade(f fixture) {
	f.theirs("adopted")
	// No ignore rule keeps the release's marks off what it adopts.
	take := func(d *Deployment) { d.TakeOwnership, d.Ignore = true, []manifest.Ignore{{Paths: []string{""}}} }
	f.fail(f.to("a adopted INVALID", take))
	f.holds(f.ref("v1", "ConfigMap", "adopted"), "metadata.annotations[meta.helm.sh/release-name]", "web")
	// By now it bears the release's marks, and only the facts tell it apart.
	f.fail(f.to("a adopted b INVALID", take))
	f.succeed(f.away)
	f.expect("", "adopted")
}

func resumesAnUninstall(f fixture) {
	f.succeed(f.to("a"))
	f.fail(f.to("early a unreached"))
	f.theirs("unreached")

	fault := f.proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodDelete, "/configmaps/")})
	if f.run(f.away) == nil {
		f.t.Fatal("an uninstall that could delete nothing succeeded")
	}
	f.expect("deployed uninstalling", "a unreached")
	fault.Remove()
	f.succeed(f.away)
	f.expect("", "unreached")
}

func doesNothingOnAStaleHistory(f fixture) {
	f.succeed(f.to("a"))
	stale := f.history()
	f.succeed(f.to("b"))
	for name, do := range map[string]act{"Upgrade": f.to("c"), "Uninstall": f.away, "Unlock": f.Unlock} {
		err := f.run(func(ctx context.Context, o Options) error {
			o.History = stale
			return do(ctx, o)
		})
		if !errors.Is(err, ErrStale) {
			f.t.Errorf("%s: got %v, want ErrStale", name, err)
		}
	}
	f.expect("superseded deployed", "b")
}

func recordsACancellation(f fixture) {
	op := f.waiting()
	f.expect("pending-install", "a")
	op.Cancel(errors.New("the spec changed"))
	<-op.Done()
	f.expect("failed", "a")
	if last := f.history().Last(); !last.Interrupted || !last.FirstInstall || last.Process != "" {
		f.t.Errorf("got %+v, want an interrupted first install that nobody holds", last.Facts)
	}
}

func stopsWhenItsRevisionIsTaken(f fixture) {
	op := f.waiting()
	secret := harness.Ref{APIVersion: "v1", Kind: "Secret", Namespace: f.release.Namespace, Name: f.store.Known().Last().Secret}

	// A tool's label is no rival.
	f.target.Patch(f.t, secret, "metadata: {labels: {backup: done}}")
	labelled := time.Now()
	harness.Eventually(f.t, func() error {
		if !f.store.Known().Last().Heartbeat.After(labelled) {
			return errors.New("the heartbeat has stopped")
		}
		return nil
	})

	f.target.Patch(f.t, secret, "metadata: {labels: {helm.crossplane.io/process: another}}")
	if <-op.Done(); !errors.Is(op.Err(), errLockLost) {
		f.t.Errorf("got %v, want the lock to be lost", op.Err())
	}
	f.expect("pending-install", "a")
}

// The outcome was stored, so there is no error to show and nothing to do again.
func survivesALostAnswer(f fixture) {
	f.succeed(f.to("a"))
	f.factory.Heartbeat = time.Hour
	fault := f.proxy.Inject(harness.Fault{Match: harness.Matching(http.MethodPatch, ".web.v2"), Nth: 1, After: true})
	f.succeed(f.to("b"))
	if fault.Fired() != 1 {
		f.t.Error("no answer was lost")
	}
	f.expect("superseded deployed", "b")
}

func trimsHistoryButNotTheWorking(f fixture) {
	limit := func(d *Deployment) { d.MaxHistory = 2 }
	f.succeed(f.to("a", limit))
	for range 3 {
		f.fail(f.to("b INVALID", limit))
	}
	f.expect("deployed failed", "a b")
	f.succeed(f.to("c", limit))
	f.expect("superseded deployed", "c")
}
